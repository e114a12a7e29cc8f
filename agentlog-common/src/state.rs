//! What the probes keep in maps, and the commands that the recorder sends them.

use crate::plain;

macro_rules! losses {
    ($($name:ident = $kind:literal,)+) => {
        /// One counter of events that did not reach the recorder.
        #[repr(u8)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Loss {
            $($name,)+
        }

        impl Loss {
            /// In the order of the variants: the kind of line that each would have been.
            pub const KINDS: &[&str] = &[$($kind,)+];
        }
    };
}

losses! {
    Fork = "fork",
    Exec = "exec",
    Exit = "exit",
    Open = "open",
    Unlink = "unlink",
    Rename = "rename",
    Mkdir = "mkdir",
    Rmdir = "rmdir",
    Link = "link",
    Symlink = "symlink",
    Truncate = "truncate",
    Chmod = "chmod",
    Chown = "chown",
    Mknod = "mknod",
    Connect = "connect",
    Send = "send",
    Listen = "listen",
    Accept = "accept",
    Outcome = "outcome",
    Traffic = "traffic",
    ServerName = "server_name",
    DnsQuestion = "dns_question",
    DnsAnswer = "dns_answer",
    Privilege = "privilege",
    Reach = "reach",
    Uring = "uring",
    Untracked = "untracked",
    UntrackedSocket = "untracked_socket",
    EngineRequest = "engine_request",
    Mount = "mount_table",
}

plain! {
    /// The one entry of the `SESSION` map.
    pub struct Session {
        /// The number of the newest process.
        pub newest: u64,
        pub live: u64,
        /// The recorder's own pid namespace, mount namespace and root, as kernel addresses.
        pub pid_namespace: u64,
        pub pid_level: u64,
        pub mount_namespace: u64,
        pub root: [u64; 2],
        /// The pid namespace of the container that the session is attached to, or 0.
        pub enclosure: u64,
        pub enclosure_level: u64,
        pub lost: [u64; Loss::KINDS.len()],
    }

    /// An entry of the `TREE` map, whose key is the kernel's own thread group id.
    pub struct Process {
        pub number: u32,
        /// In the recorder's pid namespace.
        pub pid: u32,
        /// As last seen, so that an exec can tell whether it raised them.
        pub authority: Authority,
        /// How many closes the process has submitted to io_uring.
        pub uring_closes: u64,
        /// The mount namespace whose mounts were last sent for it, and its count of changes then.
        pub mounts: [u64; 2],
    }

    pub struct Authority {
        pub euid: u32,
        pub egid: u32,
        /// The permitted set, or nothing inside a user namespace.
        pub host_capabilities: u64,
    }
}

/// The first argument of the `control` program, which the recorder runs in its own context.
pub mod command {
    /// Only shows that the program can be run.
    pub const NOTHING: u64 = 0;
    /// Learn the caller's namespaces and root.
    pub const CALIBRATE: u64 = 1;
    /// Follow the process whose `/proc` folder is open as the second argument.
    /// Returns its number, or 0 if it has ended or is followed already.
    pub const ADOPT: u64 = 2;
    /// Report the byte counts of the TCP socket whose key is the second argument.
    /// Returns 0 if the socket has closed.
    pub const MEASURE: u64 = 3;
    /// As for `ADOPT`. If that is the first process of a container, follow all that is started in
    /// its pid namespace, and return 1.
    pub const ENCLOSE: u64 = 4;

    /// What `ADOPT` returns when the tracking map has no room.
    pub const FULL: u32 = u32::MAX;
}
