//! The system calls that are recorded, and how to read each one's arguments.
//!
//! Nothing here depends on the architecture. The loader maps call numbers to [`Call`]s.

use crate::state::Loss;

/// Call numbers at or above this are not recorded.
pub const NUMBERS: usize = 1024;

/// For each call number, the [`Call`] of a native caller and that of a 32-bit one.
pub type CallTable = [[u8; 2]; NUMBERS];

/// Stands in for an argument's index: the call has no such argument.
pub const NONE: u8 = 0xff;
/// In place of a descriptor: the name is relative to the working directory.
pub const CWD: u8 = 0xfe;

/// A file that a call acts on, as the indexes of its descriptor and name arguments.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub descriptor: u8,
    pub name: u8,
}

const fn at(descriptor: u8, name: u8) -> Operand {
    Operand { descriptor, name }
}
const fn path(name: u8) -> Operand {
    at(CWD, name)
}
const fn fd(descriptor: u8) -> Operand {
    at(descriptor, NONE)
}
const fn text(name: u8) -> Operand {
    at(NONE, name)
}

/// Which probe code handles a call.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Open,
    /// The arguments and the operands say it all.
    Operands,
    Exec,
    Identity,
    Socket,
    Send,
    Receive,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub family: Family,
    /// What to count if the record does not fit.
    pub loss: Loss,
    pub operands: [Operand; 3],
}

const fn rule(family: Family, loss: Loss, given: &[Operand]) -> Rule {
    let mut operands = [at(NONE, NONE); 3];
    let mut index = 0;
    while index < given.len() {
        operands[index] = given[index];
        index += 1;
    }
    Rule { family, loss, operands }
}

macro_rules! calls {
    ($($name:ident: $family:ident, $loss:ident, [$($operand:expr),*];)+) => {
        #[repr(u8)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Call {
            $($name,)+
        }

        impl Call {
            pub const ALL: &[Call] = &[$(Call::$name,)+];
        }

        /// Indexed by [`Call`].
        pub static RULES: [Rule; Call::ALL.len()] =
            [$(rule(Family::$family, Loss::$loss, &[$($operand),*]),)+];
    };
}

calls! {
    // Zero, so that a table of zeros records nothing.
    Unrecorded: Operands, Reach, [];

    Open: Open, Open, [path(0)];
    Creat: Open, Open, [path(0)];
    Openat: Open, Open, [at(0, 1)];
    Openat2: Open, Open, [at(0, 1)];
    OpenByHandle: Open, Open, [fd(0)];

    Unlink: Operands, Unlink, [path(0)];
    Unlinkat: Operands, Unlink, [at(0, 1)];
    Rmdir: Operands, Rmdir, [path(0)];
    Rename: Operands, Rename, [path(0), path(1)];
    Renameat: Operands, Rename, [at(0, 1), at(2, 3)];
    Renameat2: Operands, Rename, [at(0, 1), at(2, 3)];
    Mkdir: Operands, Mkdir, [path(0)];
    Mkdirat: Operands, Mkdir, [at(0, 1)];
    Link: Operands, Link, [path(1), path(0)];
    Linkat: Operands, Link, [at(2, 3), at(0, 1)];
    Symlink: Operands, Symlink, [path(1), text(0)];
    Symlinkat: Operands, Symlink, [at(1, 2), text(0)];
    Truncate: Operands, Truncate, [path(0)];
    Truncate64: Operands, Truncate, [path(0)];
    Ftruncate: Operands, Truncate, [fd(0)];
    Ftruncate64: Operands, Truncate, [fd(0)];
    Chmod: Operands, Chmod, [path(0)];
    Fchmod: Operands, Chmod, [fd(0)];
    Fchmodat: Operands, Chmod, [at(0, 1)];
    Chown: Operands, Chown, [path(0)];
    Chown16: Operands, Chown, [path(0)];
    Lchown: Operands, Chown, [path(0)];
    Lchown16: Operands, Chown, [path(0)];
    Fchown: Operands, Chown, [fd(0)];
    Fchown16: Operands, Chown, [fd(0)];
    Fchownat: Operands, Chown, [at(0, 1)];
    Mknod: Operands, Mknod, [path(0)];
    Mknodat: Operands, Mknod, [at(0, 1)];

    Execve: Exec, Exec, [path(0)];
    Execveat: Exec, Exec, [at(0, 1)];

    Setuid: Identity, Privilege, [];
    Setgid: Identity, Privilege, [];
    Setreuid: Identity, Privilege, [];
    Setregid: Identity, Privilege, [];
    Setresuid: Identity, Privilege, [];
    Setresgid: Identity, Privilege, [];
    Setfsuid: Identity, Privilege, [];
    Setfsgid: Identity, Privilege, [];
    Setgroups: Identity, Privilege, [];
    Capset: Identity, Privilege, [];

    // 32-bit x86 passes its socket calls through this one, which the probe unpacks.
    Socketcall: Socket, Connect, [];
    Connect: Socket, Connect, [];
    Bind: Socket, Listen, [];
    Listen: Socket, Listen, [];
    Accept: Socket, Accept, [];
    Write: Send, Send, [];
    Writev: Send, Send, [];
    Send: Send, Send, [];
    Sendto: Send, Send, [];
    Sendmsg: Send, Send, [];
    Sendmmsg: Send, Send, [];
    Sendfile: Send, Send, [];
    Splice: Send, Send, [];
    Read: Receive, DnsAnswer, [];
    Readv: Receive, DnsAnswer, [];
    Recvfrom: Receive, DnsAnswer, [];
    Recvmsg: Receive, DnsAnswer, [];
    Recvmmsg: Receive, DnsAnswer, [];

    Kill: Operands, Reach, [];
    Tgkill: Operands, Reach, [];
    Sigqueue: Operands, Reach, [];
    Tgsigqueue: Operands, Reach, [];
    PidfdSendSignal: Operands, Reach, [];
    PidfdGetfd: Operands, Reach, [];
    Ptrace: Operands, Reach, [];
    ProcessVmReadv: Operands, Reach, [];
    Keyctl: Operands, Reach, [];
    ProcessVmWritev: Operands, Reach, [];
    Mount: Operands, Reach, [path(1), text(0), text(2)];
    Umount: Operands, Reach, [path(0)];
    MoveMount: Operands, Reach, [at(2, 3), at(0, 1)];
    OpenTree: Operands, Reach, [at(0, 1)];
    Fsopen: Operands, Reach, [at(NONE, NONE), at(NONE, NONE), text(0)];
    MountSetattr: Operands, Reach, [at(0, 1)];
    PivotRoot: Operands, Reach, [path(0)];
    Chroot: Operands, Reach, [path(0)];
    Unshare: Operands, Reach, [];
    Setns: Operands, Reach, [];
    Bpf: Operands, Reach, [];
    InitModule: Operands, Reach, [];
    FinitModule: Operands, Reach, [fd(0)];
    DeleteModule: Operands, Reach, [at(NONE, NONE), at(NONE, NONE), text(0)];
    Seccomp: Operands, Reach, [];
    Prctl: Operands, Reach, [];
    LandlockRestrictSelf: Operands, Reach, [];
}

impl Call {
    #[inline(always)]
    pub fn from_index(index: u8) -> Option<Self> {
        Self::ALL.get(usize::from(index)).copied()
    }
}
