//! Finds where a name leads when it passes through one of a process's links in `/proc`, such as
//! `/proc/self/fd/3/name`. Only the probe can: the descriptor may be closed a moment later.

use agentlog_common::field::Field;
use agentlog_common::record::{Link, PIECE, Tag};

use crate::features::repeat;
use crate::kernel::{Address, CONTINUE, STOP, current_task, file_in, has, magic_of};
use crate::maps::{self, TREE, UPID};
use crate::path;
use crate::record::Record;

const PROC_SUPER_MAGIC: u64 = 0x9fa0;
const PROC_ROOT_INODE: u64 = 1;
/// The table of pids has 64 slots in a node, and a pid has at most 22 bits.
const PID_LEVELS: usize = 4;

/// The folders on the way to a link.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
enum Folder {
    Other,
    Root,
    Dev,
    Proc,
    Process,
    Threads,
    Thread,
    ProcessFiles,
    ThreadFiles,
}

/// One component of a name.
#[derive(Clone, Copy)]
#[repr(C)]
struct Component {
    /// The last eight bytes, which with the length tell apart all the names that matter.
    tail: u64,
    length: u64,
    /// `u64::MAX` unless it is all digits.
    number: u64,
}

impl Component {
    const EMPTY: Self = Self { tail: 0, length: 0, number: 0 };

    const fn of(name: &[u8]) -> Self {
        match name {
            [] => Self::EMPTY,
            [first @ .., last] => Self::of(first).and(*last),
        }
    }

    #[inline(always)]
    const fn and(self, byte: u8) -> Self {
        let digit = byte.wrapping_sub(b'0') as u64;
        let is_number = digit < 10 && self.number < 1 << 32;
        Self {
            tail: self.tail << 8 | byte as u64,
            length: self.length + 1,
            number: if is_number { self.number * 10 + digit } else { u64::MAX },
        }
    }
}

macro_rules! is {
    ($component:expr, $name:literal) => {{
        const NAME: Component = Component::of($name);
        $component.tail == NAME.tail && $component.length == NAME.length
    }};
}

#[repr(C)]
pub struct Scan {
    length: u64,
    component: Component,
    /// Whose folder of `/proc` the scan is in.
    task: Address,
    /// The `struct path` that the last link led to, and where in the name that link ends.
    target: Address,
    end: u64,
    folder: Folder,
}

/// Adds what the name in the last part is relative to: `base`, which is null for the process's
/// root, or else where a link in the name leads.
#[inline(always)]
pub fn add_base(record: &mut Record, slot: u16, length: u64, base: Address) {
    let scan = &mut record.scan;
    (scan.length, scan.component) = (length, Component::EMPTY);
    (scan.target, scan.end, scan.folder) = (base, 0, Folder::Root);
    if !base.is_null() {
        enter(scan, base);
    }
    if scan.folder != Folder::Other {
        repeat!(scan_step(record), length as u32 + 1, PIECE as u32 + 1);
    }
    let Scan { target, end, .. } = record.scan;
    if end != 0 {
        record.put_in(Tag::Link, slot, Link { end });
    }
    if !target.is_null() {
        path::add(record, Tag::Base, slot, target);
    }
}

#[inline(always)]
fn scan_step(index: u64, record: &mut Record) -> u64 {
    let byte = record.part_byte(index as usize).filter(|_| index < record.scan.length);
    let scan = &mut record.scan;
    if let Some(byte) = byte.filter(|byte| *byte != b'/') {
        scan.component = scan.component.and(byte);
        return CONTINUE;
    }
    let name = core::mem::replace(&mut scan.component, Component::EMPTY);
    if name.length == 0 || is!(name, b".") {
        return CONTINUE;
    }
    let target = link(scan, name);
    if target.is_null() {
        scan.folder = subfolder(scan, name);
    } else {
        (scan.target, scan.end) = (target, index);
        enter(scan, target);
    }
    if scan.folder == Folder::Other { STOP } else { CONTINUE }
}

/// The `struct path` that a component leads to, or null if it is no link.
#[inline(always)]
fn link(scan: &Scan, name: Component) -> Address {
    let mut task = scan.task;
    let descriptor = match scan.folder {
        Folder::Process | Folder::Thread if may_look_at(task) => {
            let fs = task.follow(Field::TaskFs);
            return match () {
                () if is!(name, b"cwd") => member(fs, Field::FsCwd),
                () if is!(name, b"root") => member(fs, Field::FsRoot),
                () if is!(name, b"exe") => {
                    member(task.follow(Field::TaskMm).follow(Field::MmProgram), Field::FilePath)
                }
                () => Address(0),
            };
        }
        Folder::ProcessFiles | Folder::ThreadFiles if may_look_at(task) => name.number,
        Folder::Dev => {
            task = current_task().follow(Field::TaskLeader);
            match () {
                () if is!(name, b"stdin") => 0,
                () if is!(name, b"stdout") => 1,
                () if is!(name, b"stderr") => 2,
                () => return Address(0),
            }
        }
        _ => return Address(0),
    };
    member(file_in(task, descriptor), Field::FilePath)
}

#[inline(always)]
fn member(parent: Address, field: Field) -> Address {
    if parent.is_null() { parent } else { parent.at(field) }
}

#[inline(always)]
fn subfolder(scan: &mut Scan, name: Component) -> Folder {
    use Folder::*;
    if is!(name, b"..") {
        return match scan.folder {
            Other => Other,
            Root | Dev | Proc => Root,
            Process => Proc,
            Threads | ProcessFiles => Process,
            Thread => Threads,
            ThreadFiles => Thread,
        };
    }
    let (folder, task) = match scan.folder {
        Root if is!(name, b"proc") => return Proc,
        Root if is!(name, b"dev") => return Dev,
        Process if is!(name, b"task") => return Threads,
        Process if is!(name, b"fd") => return ProcessFiles,
        Thread if is!(name, b"fd") => return ThreadFiles,
        Dev if is!(name, b"fd") => (ProcessFiles, current_task().follow(Field::TaskLeader)),
        Proc if is!(name, b"self") => (Process, current_task().follow(Field::TaskLeader)),
        Proc if is!(name, b"thread-self") => (Thread, current_task()),
        Proc | Threads if name.number != u64::MAX => {
            (if scan.folder == Proc { Process } else { Thread }, task_with_pid(name.number))
        }
        _ => return Other,
    };
    scan.task = task;
    folder
}

/// Goes on from a `struct path`, which may itself be on the way to a link.
#[inline(never)]
fn enter(scan: &mut Scan, path: Address) {
    let [mount, dentry]: [u64; 2] = path.read();
    let inode = Address(dentry).follow(Field::DentryInode);
    scan.folder = if magic_of(inode) != PROC_SUPER_MAGIC {
        let [root_mount, root]: [u64; 2] = path::root().read();
        if mount == root_mount && dentry == root { Folder::Root } else { Folder::Other }
    } else if inode.get::<u64>(Field::InodeNumber) == PROC_ROOT_INODE {
        Folder::Proc
    } else {
        scan.task = maps::task_of(inode.container(Field::ProcInode).follow(Field::ProcPid));
        let [_, name] = Address(dentry).get::<[u64; 2]>(Field::DentryName);
        match Address(name).read::<u32>().to_le_bytes() {
            [b'f', b'd', 0, _] => Folder::ProcessFiles,
            [b't', b'a', b's', b'k'] => Folder::Threads,
            [b'1'..=b'9', ..] => Folder::Process,
            _ => Folder::Other,
        }
    };
}

/// The ledger must not show a user the files of another user's process, which `/proc` would not.
#[inline(never)]
fn may_look_at(task: Address) -> bool {
    let user = |task: Address| task.follow(Field::TaskCred).get::<u32>(Field::CredEuid);
    let caller = user(current_task());
    caller == 0 || caller == user(task) || TREE.get_ptr(task.get::<u32>(Field::TaskTgid)).is_some()
}

/// Looks in the caller's own pid namespace. Gives null if there is no such task.
#[inline(never)]
fn task_with_pid(number: u64) -> Address {
    if !has(Field::NamespacePids) {
        return Address(0);
    }
    let own = current_task().follow(Field::TaskPid);
    let upid = u64::from(own.get::<u32>(Field::PidLevel)) * UPID;
    let [_, namespace]: [u64; 2] = own.at(Field::PidNumbers).plus(upid).read();
    let mut entry = Address(namespace).follow(Field::NamespacePids);
    for _ in 0..PID_LEVELS {
        // An entry that is a node has 2 in its low bits.
        if entry.0 & 3 != 2 {
            break;
        }
        let node = Address(entry.0 - 2);
        let slot = number >> (node.get::<u8>(Field::NodeShift) & 63) & 63;
        entry = Address(node.at(Field::NodeSlots).plus(slot * 8).read());
    }
    // A number beyond the table has wrapped around to another's slot.
    let found: u32 = entry.at(Field::PidNumbers).plus(upid).read();
    if u64::from(found) == number { maps::task_of(entry) } else { Address(0) }
}
