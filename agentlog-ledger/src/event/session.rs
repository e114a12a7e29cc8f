//! Lines about the recording itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ProcessId, Word, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub boot_id: String,
    pub kernel: String,
    pub arch: String,
}

/// Whom the agent runs as.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct User {
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    pub uid: u32,
    pub gid: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub groups: Vec<u32>,
    /// The agent's `HOME`, with symlinks resolved.
    #[serde(default, skip_serializing_if = "is_default")]
    pub home: Option<String>,
    /// The uid that asked for the recording.
    pub started_by: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub argv: Vec<String>,
    /// The starting directory, which is the session's workspace.
    pub cwd: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The first process, as the kernel told the keeper. In 0.1.0 only `adopt` has it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pid: Option<u32>,
    /// The tree was already running, so its earlier history is unknown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attached: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scrubbed: bool,
}

/// How to recognise the recorder, and so attempts on it, in the other lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recorder {
    pub pids: Vec<u32>,
    pub store: String,
    /// The paths of `agentlog` and `agentlog-recorder`.
    pub programs: Vec<String>,
    pub ring_size: u32,
}

/// Something that limits how far the record can be trusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub code: Word,
    pub message: String,
}

/// The first process ended. The recording goes on while others survive it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentExit {
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: Option<i32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub signal: Option<Word>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub survivors: Vec<Survivor>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Survivor {
    pub process: ProcessId,
    pub pid: u32,
    pub exe: String,
}

/// Events that happened since the last such line and are not in the ledger.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lost {
    /// By the kind of line that each would have been. `untracked` counts processes that could
    /// not be followed, and `skipped` counts probe runs that the kernel left out.
    pub counts: BTreeMap<Word, u64>,
}
