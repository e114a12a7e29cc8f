//! The records in the ring buffer.
//!
//! A record is a [`Header`] and a run of parts. A part is a [`Part`], its bytes, and padding to a
//! multiple of eight. A part that could not be read is left out.

use crate::plain;
use crate::state::Authority;

/// The most bytes of a name, a path or a message that are read at once.
pub const PIECE: usize = 4096;
/// The most bytes of arguments that are kept for one exec.
pub const MAX_ARGUMENTS: u64 = 512 * 1024;
/// The most bytes that are read from the start of a TCP connection to find its host name.
pub const MAX_GREETING: u32 = 4096;
/// How the names of container engines' sockets end.
pub const ENGINE_SOCKETS: [&[u8; 11]; 2] = [b"docker.sock", b"podman.sock"];

/// The only environment variables whose values leave the kernel. Each is `NAME=` as three words,
/// and the mask of the bytes that count.
pub type Variables = [[[u64; 3]; 2]; 32];
/// The most bytes of one `NAME=value` that are kept. The probe sends one more if there are more.
pub const MAX_VARIABLE: usize = 1024;

/// What a record reports.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "user", derive(zerocopy::TryFromBytes))]
pub enum Topic {
    Fork,
    /// A piece of the arguments of the `Exec` or failed call that follows from the same thread.
    Arguments,
    Exec,
    Exit,
    /// A system call that has returned.
    Call,
    /// An exec changed the process's identity.
    Raised,
    Signal,
    /// A TCP socket changed state, or was measured.
    Tcp,
    Greeting,
    DnsQuestion,
    DnsAnswer,
    /// An io_uring request, as the system call that it stands for, but with no result yet.
    UringSubmitted,
    UringCompleted,
    UringCounted,
    /// A write to a container engine. Its `Data` part is there only if it may be an HTTP head.
    EngineRequest,
    EngineResponse,
    /// One mount of a namespace that is not the recorder's. Its `Body` counts the steps that led to it.
    Mount,
}

#[repr(u16)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// The fixed part that the topic implies.
    Body,
    /// A [`Path`], then its components from the last to the first, each followed by `/`.
    /// The file itself, where the kernel has it.
    File,
    /// The same for the directory or descriptor that a name is relative to.
    Base,
    /// The same for where a bind mount's root is inside its file system.
    Source,
    /// The same for the process's root, when that is not the recorder's.
    Root,
    /// A string as the process passed it, without its NUL.
    Name,
    Data,
    Variable,
    Arguments,
    Identity,
    Socket,
    /// A `sockaddr`.
    Address,
    Request,
    /// The name passes through a link of `/proc`, and the `Base` is where that link leads.
    Link,
    /// One that a new program inherits. Its slot is in `STDIO_SLOTS`, or else `PIPE_SLOT`.
    Descriptor,
}

/// The slot of the working directory of an exec or a Unix address. Slots 0 to 2 are a call's operands.
pub const CWD_SLOT: u16 = 3;
/// The slot of what a script's name is relative to.
pub const SCRIPT_SLOT: u16 = 1;
/// The slots of descriptors 0, 1 and 2 of a new program, and that of the pipes above them.
pub const STDIO_SLOTS: [u16; 3] = [4, 5, 6];
pub const PIPE_SLOT: u16 = 7;

plain! {
    pub struct Header {
        /// Nanoseconds on the boot clock.
        pub time: u64,
        pub process: u32,
        pub topic: u32,
    }

    pub struct Part {
        pub tag: u16,
        /// Which operand the part belongs to.
        pub slot: u16,
        pub length: u32,
    }

    pub struct Path {
        /// Of the whole path, which is more than the components given if it was cut.
        pub length: u32,
        /// How much of that lies below the file's own mount.
        pub in_mount: u32,
        /// 0 for the recorder's own.
        pub mount_namespace: u32,
        /// The file system, in the kernel's encoding. Set along with a `Source` part.
        pub device: u32,
        pub deleted: u16,
        /// The mount is in no namespace, as for a pipe or a memfd.
        pub detached: u16,
        /// The walk reached the top.
        pub finished: u32,
    }

    pub struct Link {
        /// Where in the name the link ends.
        pub end: u64,
    }

    /// All zeros if it is closed.
    pub struct Descriptor {
        pub inode: u64,
        /// For a Unix socket, the inode of the other end.
        pub peer: u64,
        /// The device that it stands for, in the kernel's encoding.
        pub device: u32,
        pub is_open: u16,
        /// Made by `pipe`, unlike a FIFO.
        pub is_pipe: u16,
        pub inode_mode: u16,
        pub file_mode: u16,
        /// For a socket.
        pub family: u32,
    }

    pub struct Invocation {
        pub args: [u64; 6],
        pub result: i64,
        /// For an open, the flags, wherever the call takes them.
        pub open_flags: u32,
        /// For an open, the `f_mode` of the file.
        pub file_mode: u16,
        pub call: u8,
        /// Pointers and longs are 32 bits wide.
        pub compat: u8,
    }

    pub struct Fork {
        pub clone_flags: u64,
        /// 0 if the process was put into the session's container from outside.
        pub parent: u32,
        pub pid: u32,
        pub inner_pid: u64,
    }

    pub struct Arguments {
        /// Of all the arguments with their NULs, or 0 if some could not be read.
        pub length: u64,
        pub thread: u32,
        /// In a piece, where it starts.
        pub offset: u32,
    }

    pub struct Exec {
        pub is_script: u64,
    }

    pub struct Exit {
        /// As `wait` reports it.
        pub status: u64,
    }

    /// The `Data` part beside it holds the groups.
    pub struct Identity {
        pub before: Authority,
        pub after: Authority,
        pub effective: u64,
        pub uid: u32,
        pub gid: u32,
        pub groups: u32,
        pub in_user_namespace: u32,
    }

    pub struct Signal {
        pub signal: u32,
        /// 0 if the recorder's pid namespace cannot see the target.
        pub pid: u32,
    }

    pub struct Socket {
        /// Its key in the `SOCKETS` map.
        pub key: u64,
        /// Unlike the key, this is not reused at once.
        pub inode: u64,
        pub local: [u8; 16],
        pub peer: [u8; 16],
        pub local_port: u16,
        pub peer_port: u16,
        pub family: u16,
        pub kind: u16,
        pub protocol: u16,
        pub state: u8,
        /// For a Unix socket, whether a process of the tree listens at the other end.
        pub peer_in_tree: u8,
        pub peer_pid: u32,
    }

    pub struct Tcp {
        pub inode: u64,
        pub sent: u64,
        pub received: u64,
        pub error: u32,
        pub old_state: u16,
        pub new_state: u16,
    }

    pub struct Message {
        /// The true length of what the `Data` part begins.
        pub length: u64,
    }

    pub struct Exchange {
        /// Of the write, or 0 if its bytes are not in the process's memory.
        pub length: u64,
        pub engine_uid: u64,
    }

    pub struct Request {
        pub key: u64,
        pub opcode: u32,
        /// The caller asked for no completion unless the request fails.
        pub silent: u32,
    }
}

/// The bits of [`Invocation::file_mode`] and [`Descriptor::file_mode`].
pub mod file_mode {
    pub const READ: u16 = 1;
    pub const WRITE: u16 = 2;
    pub const CREATED: u16 = 4;
}

/// The kernel's TCP states, as far as they matter here.
pub mod tcp {
    pub const ESTABLISHED: u16 = 1;
    pub const SYN_SENT: u16 = 2;
    pub const SYN_RECV: u16 = 3;
    pub const CLOSE: u16 = 7;
    pub const LISTEN: u16 = 10;
}

/// The result of a call that a seccomp filter answered with `SIGSYS`. No errno is this large.
pub const TRAPPED: i64 = -4096;
