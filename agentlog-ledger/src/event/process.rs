//! The lives of processes. Threads belong to their process and have no lines of their own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::file::{Access, Location};
use super::net::SocketId;
use super::{ProcessId, Word, is_default};

/// A process that existed before the recording: the held agent, or one that `attach` found. Or one
/// that came from outside the tree, to do the work of a container that is the session's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Adopt {
    pub pid: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<ProcessId>,
    /// These three come from `/proc`, and only for `attach`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exe: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub argv: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cwd: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scrubbed: bool,
}

/// The line's `process` is the child.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub parent: ProcessId,
    /// In the recorder's pid namespace, like every `pid`.
    pub pid: u32,
    /// The pid that the child sees, where that differs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inner_pid: Option<u32>,
    /// The namespaces made for the child.
    #[serde(default, skip_serializing_if = "is_default")]
    pub namespaces: Vec<Word>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exec {
    /// The program that was asked for. For a script, that is the script.
    #[serde(flatten)]
    pub program: Location,
    /// As the new program sees it, so a script's begins with its interpreter.
    pub argv: Vec<String>,
    /// Present when `argv` is not whole: its true size in bytes, or 0 if that is not known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub argv_cut: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scrubbed: bool,
    #[serde(default)]
    pub cwd: String,
    /// The program that the kernel ran in a script's place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub interpreter: Option<String>,
    /// Only the variables that name a tool call or an npm package, or make a program load code.
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    /// The program is a memfd and was never on a disk.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from_memory: bool,
    /// Descriptors 0, 1 and 2, if the exec worked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stdio: Vec<Stream>,
    /// The pipes on higher descriptors.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pipes: Vec<Pipe>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<Word>,
}

impl Exec {
    /// The file that the kernel ran.
    pub fn exe(&self) -> &str {
        self.interpreter.as_ref().unwrap_or(&self.program.path)
    }

    /// The path by which the program was asked for, unless that only names a descriptor.
    pub fn called(&self) -> &str {
        let is_named = |name: &&String| !name.starts_with("/proc/") && !name.starts_with("/dev/");
        // A runtime runs a copy of itself from a mount that is in no tree, and so has no path.
        let origin = self.program.origin.as_ref().filter(|_| self.program.cut.is_some());
        self.program.name.as_ref().filter(is_named).or(origin).unwrap_or(&self.program.path)
    }
}

/// What one of a program's standard streams is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Stream {
    /// Both ends have the same inode number.
    Pipe {
        id: u64,
    },
    /// A Unix socket, by the inode numbers of this end and the other.
    Unix {
        id: u64,
        #[serde(default, skip_serializing_if = "is_default")]
        peer: Option<u64>,
    },
    /// Any other socket. It has no number unless the tree connected or accepted it.
    Socket {
        #[serde(default, skip_serializing_if = "is_default")]
        socket: Option<SocketId>,
    },
    /// By its path in the recorder's view, where that is known. A named FIFO is a file.
    File {
        path: String,
    },
    Terminal,
    Null,
    Closed,
    #[serde(other)]
    Other,
}

/// One end of a pipe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pipe {
    pub id: u64,
    pub access: Access,
}

/// The last thread of a process ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: Option<i32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub signal: Option<Word>,
}
