//! Changes of identity, and calls that reach beyond the tree or confine it.

use serde::{Deserialize, Serialize};

use super::{ProcessId, Word, is_default};

/// The identity after a call, whether or not it worked. Ids are the host's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Privilege {
    /// `setuid` and its family, `setgroups`, `capset`, or `exec` of a program that raised them.
    pub call: Word,
    /// The ids as passed, with -1 for "unchanged".
    #[serde(default, skip_serializing_if = "is_default")]
    pub requested: Vec<i64>,
    pub uid: u32,
    pub euid: u32,
    pub gid: u32,
    pub egid: u32,
    /// Only for `setgroups`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub groups: Option<Vec<u32>>,
    /// The true number of groups, present only when `groups` was cut.
    #[serde(default, skip_serializing_if = "is_default")]
    pub groups_cut: Option<u32>,
    /// The effective set, such as `CAP_NET_RAW`.
    pub capabilities: Vec<Word>,
    /// The capabilities count only inside a user namespace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub user_namespace: bool,
    /// The short id of the container that the process is in, whose accounts these ids stand for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub container: Option<String>,
    /// The process became root, or has capabilities on the host that it did not have before.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gained: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<Word>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reach {
    /// `signal`, `ptrace`, `process_vm_writev`, `pidfd_getfd`, `mount`, `umount`, `move_mount`,
    /// `open_tree`, `fsopen`, `mount_setattr`, `pivot_root`, `chroot`, `unshare`, `setns`, `bpf`,
    /// `load_module`, `unload_module`, `seccomp` or `landlock`.
    pub call: Word,
    /// The signal, request, command, file system or namespaces.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub target_pid: Option<u32>,
    /// Set when the target is known to be in the tree.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target_process: Option<ProcessId>,
    /// The target is known not to be in the tree.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outside: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: Option<String>,
    /// What was mounted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<Word>,
}

/// io_uring requests that can change a file or use the network, and have no line of their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Uring {
    pub op: Word,
    pub count: u64,
}
