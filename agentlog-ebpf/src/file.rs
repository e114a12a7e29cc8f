//! Opens, and the calls that act on files by name or descriptor.

use agentlog_common::call::{CWD, Call, NONE, Operand};
use agentlog_common::field::Field;
use agentlog_common::record::{Invocation, Tag, Topic, file_mode};
use agentlog_common::state::Loss;

use crate::features::repeat;
use crate::kernel::{Address, CONTINUE, STOP, file_of, fresh, read_user};
use crate::record::{Priority, Record};
use crate::syscall::{is, rule};
use crate::{path, proc_link};

const AT_FDCWD: i32 = -100;
const AT_REMOVEDIR: u64 = 0x200;
const O_WRONLY: u32 = 0o1;
const O_RDWR: u32 = 0o2;
const O_CREAT: u32 = 0o100;
const O_TRUNC: u32 = 0o1000;
const RESOLVE_IN_ROOT: u64 = 0x10;
const FMODE_CREATED: u32 = 1 << 20;

#[inline(never)]
pub fn open(record: &mut Record) {
    read_open_flags(&mut record.call);
    let result = record.call.result;
    let file = if result >= 0 { file_of(result as u64) } else { Address(0) };
    if !file.is_null() {
        add_opened(record, file);
    }
    add_operands(record, file.is_null());
    record.send(Topic::Call, open_priority(&record.call), Loss::Open);
}

/// Sends a call with its arguments and operands.
#[inline(always)]
pub fn operands(record: &mut Record) {
    add_operands(record, true);
    record.send(Topic::Call, Priority::Vital, loss(record));
}

#[inline(always)]
pub fn loss(record: &Record) -> Loss {
    if is(&record.call, Call::Unlinkat) && record.call.args[2] & AT_REMOVEDIR != 0 {
        return Loss::Rmdir;
    }
    rule(record).map_or(Loss::Reach, |rule| rule.loss)
}

#[inline(always)]
pub fn read_open_flags(call: &mut Invocation) {
    call.open_flags = if is(call, Call::Open) {
        call.args[1] as u32
    } else if is(call, Call::Creat) {
        O_WRONLY | O_CREAT | O_TRUNC
    } else if is(call, Call::Openat2) {
        let [flags, _mode, resolve]: [u64; 3] = read_user(call.args[2]);
        // The recorder has no use for the struct's size, but must know where `/` is.
        call.args[3] = resolve & RESOLVE_IN_ROOT;
        flags as u32
    } else {
        call.args[2] as u32
    };
}

#[inline(always)]
pub fn open_priority(call: &Invocation) -> Priority {
    let changes = call.open_flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC) != 0
        || call.file_mode & (file_mode::WRITE | file_mode::CREATED) != 0;
    if changes { Priority::Vital } else { Priority::Routine }
}

/// Adds the file that an open returned.
#[inline(always)]
pub fn add_opened(record: &mut Record, file: Address) {
    let mode: u32 = file.get(Field::FileMode);
    let created = if mode & FMODE_CREATED != 0 { file_mode::CREATED } else { 0 };
    record.call.file_mode = mode as u16 & (file_mode::READ | file_mode::WRITE) | created;
    path::add_file(record, Tag::File, 0, file);
}

/// Adds the call and its names, and with `bases` what those are relative to.
#[inline(never)]
pub fn add_operands(record: &mut Record, bases: bool) {
    record.put(Tag::Body, record.call);
    if bases {
        repeat!(name_and_base(record), 3, 3);
    } else if let Some(operand) = operand(record, 0) {
        add_name(record, operand, 0);
    }
    path::add_root(record);
}

#[inline(always)]
fn name_and_base(slot: u64, record: &mut Record) -> u64 {
    let Some(operand) = operand(record, slot) else { return STOP };
    let length = add_name(record, operand, slot);
    if operand.descriptor == NONE {
        return CONTINUE;
    }
    let is_rooted_at_base = is(&record.call, Call::Openat2) && record.call.args[3] != 0;
    let descriptor = argument(record, operand.descriptor);
    let base = if is_absolute(record, length) && !is_rooted_at_base {
        Address(0)
    } else if operand.descriptor == CWD || descriptor as i32 == AT_FDCWD {
        path::cwd()
    } else {
        file_of(descriptor).at(Field::FilePath)
    };
    proc_link::add_base(record, slot as u16, length, base);
    CONTINUE
}

/// Whether the name of this length in the last part is absolute.
#[inline(always)]
pub fn is_absolute(record: &Record, length: u64) -> bool {
    length > 0 && record.part_byte(0) == Some(b'/')
}

#[inline(always)]
fn operand(record: &Record, slot: u64) -> Option<Operand> {
    rule(record)?.operands.get(fresh(&(slot as usize))).copied()
}

#[inline(always)]
fn argument(record: &Record, index: u8) -> u64 {
    record.call.args.get(fresh(&usize::from(index))).copied().unwrap_or(0)
}

/// Returns the name's length. No name, or a null one, is given as an empty one.
#[inline(always)]
fn add_name(record: &mut Record, operand: Operand, slot: u64) -> u64 {
    if operand.name == NONE && operand.descriptor == NONE {
        return 0;
    }
    let name = argument(record, operand.name);
    record.open(Tag::Name, slot as u16);
    let length = if name == 0 { 0 } else { record.push_string(name, false) };
    if length < 0 {
        record.abandon();
        return 0;
    }
    record.close();
    length as u64
}
