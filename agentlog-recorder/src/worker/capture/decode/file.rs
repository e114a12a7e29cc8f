//! Opens and file changes, whichever call made them.

use agentlog_common::call::Call;
use agentlog_common::record::{Tag, file_mode};
use agentlog_ledger::event::Word;
use agentlog_ledger::event::file::{Access, Change, Location, Open, Operation};
use agentlog_ledger::text;

use super::Syscall;
use super::location::{Effort, LastLink, Places};
use crate::worker::capture::names;

/// Which argument of `truncate64` holds the low half of the length. Arm aligns the pair.
const LENGTH64_LOW: usize = if cfg!(target_arch = "x86_64") { 1 } else { 2 };

pub fn open(syscall: &Syscall, places: &mut Places) -> Open {
    let Syscall { raw, invocation, .. } = *syscall;
    let (flags, mode) = (invocation.open_flags as i32, invocation.file_mode);
    // The file's own mode where there is one, as `openat2`'s flags are in the caller's memory.
    let access = match (mode & file_mode::READ != 0, mode & file_mode::WRITE != 0) {
        (true, true) => Access::ReadWrite,
        (true, false) => Access::Read,
        (false, true) => Access::Write,
        (false, false) => match flags & (libc::O_RDONLY | libc::O_WRONLY | libc::O_RDWR) {
            _ if flags & libc::O_PATH != 0 => Access::Read,
            libc::O_RDONLY => Access::Read,
            libc::O_WRONLY => Access::Write,
            _ => Access::ReadWrite,
        },
    };
    let is_tmpfile = flags & libc::O_TMPFILE == libc::O_TMPFILE;
    let name = raw.bytes(Tag::Name, 0).filter(|_| !is_tmpfile);
    let file = places.resolved(raw, name).unwrap_or_else(|| {
        let is_probing = access == Access::Read && invocation.result < 0;
        operand(syscall, places, 0, if is_probing { Effort::Routine } else { Effort::Full })
    });
    let known = [
        (libc::O_CREAT, "create"),
        (libc::O_EXCL, "exclusive"),
        (libc::O_TRUNC, "truncate"),
        (libc::O_APPEND, "append"),
        (libc::O_PATH, "path"),
        if is_tmpfile { (libc::O_TMPFILE, "tmpfile") } else { (libc::O_DIRECTORY, "directory") },
    ];
    Open {
        file,
        access,
        flags: names::flags(flags, &known),
        created: mode & file_mode::CREATED != 0 || (is_tmpfile && invocation.result >= 0),
        error: syscall.error(),
        unconfirmed: syscall.unconfirmed,
    }
}

/// An empty name means the descriptor's own file, unless the kernel refused it as a name.
pub fn operand(syscall: &Syscall, places: &mut Places, slot: u16, effort: Effort) -> Location {
    let name = syscall.raw.bytes(Tag::Name, slot);
    let mut location = places.join(syscall.raw, slot, name, last_link(syscall, slot), effort);
    if name == Some(b"") && (syscall.failed_with(libc::ENOENT) || is_open(syscall.call)) {
        location.unresolved = true;
        location.path.push('/');
    }
    location
}

fn last_link(syscall: &Syscall, slot: u16) -> LastLink {
    use Call::*;
    let is_followed = match syscall.call {
        Unlink | Unlinkat | Rmdir | Rename | Renameat | Renameat2 | Mkdir | Mkdirat | Mknod
        | Mknodat | Link | Symlink | Symlinkat | Lchown | Lchown16 => false,
        Linkat => slot == 1 && syscall.int(4) & libc::AT_SYMLINK_FOLLOW != 0,
        Fchownat | Execveat => syscall.int(4) & libc::AT_SYMLINK_NOFOLLOW == 0,
        _ => syscall.invocation.open_flags as i32 & libc::O_NOFOLLOW == 0,
    };
    if is_followed { LastLink::Followed } else { LastLink::ActedOn }
}

fn is_open(call: Call) -> bool {
    matches!(call, Call::Open | Call::Creat | Call::Openat | Call::Openat2 | Call::OpenByHandle)
}

pub fn change(syscall: &Syscall, places: &mut Places) -> Option<Change> {
    let args = syscall.invocation.args;
    let mut change = Change {
        file: operand(syscall, places, 0, Effort::Full),
        error: syscall.error(),
        unconfirmed: syscall.unconfirmed,
        ..Change::default()
    };
    let mode = |index: usize| Some(format!("{:04o}", args[index] & 0o7777));
    // All ones means "leave it as it is".
    let owners = |first: usize, all_ones: u32| {
        let id = |index: usize| Some(args[index] as u32 & all_ones).filter(|id| *id != all_ones);
        (id(first), id(first + 1))
    };
    change.operation = match syscall.call {
        Call::Unlinkat if syscall.int(2) & libc::AT_REMOVEDIR != 0 => Operation::Rmdir,
        Call::Rmdir => Operation::Rmdir,
        Call::Unlink | Call::Unlinkat => Operation::Unlink,
        Call::Rename | Call::Renameat | Call::Renameat2 => {
            if syscall.call == Call::Renameat2 {
                change.flags = names::flags(syscall.int(4), &[(1, "no_replace"), (2, "exchange")]);
            }
            change.target = Some(operand(syscall, places, 1, Effort::Full));
            Operation::Rename
        }
        Call::Link | Call::Linkat => {
            change.target = Some(operand(syscall, places, 1, Effort::Full));
            Operation::Link
        }
        Call::Symlink | Call::Symlinkat => {
            change.target = Some(link_text(syscall.raw.bytes(Tag::Name, 1)));
            Operation::Symlink
        }
        Call::Mkdir | Call::Mkdirat => {
            change.mode = mode(if syscall.call == Call::Mkdir { 1 } else { 2 });
            Operation::Mkdir
        }
        Call::Mknod | Call::Mknodat => {
            let index = if syscall.call == Call::Mknod { 1 } else { 2 };
            (change.mode, change.flags) = (mode(index), vec![file_type(args[index] as u32)]);
            Operation::Mknod
        }
        Call::Chmod | Call::Fchmod | Call::Fchmodat => {
            change.mode = mode(if syscall.call == Call::Fchmodat { 2 } else { 1 });
            Operation::Chmod
        }
        Call::Chown
        | Call::Lchown
        | Call::Fchown
        | Call::Chown16
        | Call::Lchown16
        | Call::Fchown16
        | Call::Fchownat => {
            (change.uid, change.gid) = match syscall.call {
                Call::Fchownat => owners(2, u32::MAX),
                Call::Chown16 | Call::Lchown16 | Call::Fchown16 => owners(1, u16::MAX.into()),
                _ => owners(1, u32::MAX),
            };
            Operation::Chown
        }
        Call::Truncate | Call::Ftruncate => {
            change.length = Some(args[1]);
            Operation::Truncate
        }
        Call::Truncate64 | Call::Ftruncate64 => {
            change.length = Some(args[LENGTH64_LOW] | args[LENGTH64_LOW + 1] << 32);
            Operation::Truncate
        }
        _ => return None,
    };
    Some(change)
}

fn link_text(name: Option<&[u8]>) -> Location {
    Location {
        path: name.map_or("…".into(), text::from_bytes).into_owned(),
        unresolved: true,
        cut: name.is_none().then_some(0),
        ..Location::default()
    }
}

fn file_type(mode: u32) -> Word {
    Word::from(match mode & libc::S_IFMT {
        libc::S_IFIFO => "fifo",
        libc::S_IFCHR => "character_device",
        libc::S_IFBLK => "block_device",
        libc::S_IFSOCK => "socket",
        _ => "regular",
    })
}
