//! An exec's arguments and its few recorded environment variables.
//!
//! Arguments can outgrow a record, so they go ahead of their exec in pieces.

use agentlog_common::record::{
    Arguments, MAX_ARGUMENTS, MAX_VARIABLE, PIECE, Tag, Topic, Variables,
};
use aya_ebpf::helpers::bpf_get_current_pid_tgid;

use crate::features::repeat;
use crate::kernel::{CONTINUE, STOP, read_user_word};
use crate::record::{Priority, Record};

/// More strings than fit in the 6 MiB that the kernel allows an exec, at eight bytes a pointer.
const MAX_STRINGS: u32 = 1 << 20;
const MAX_PIECES: u32 = (MAX_ARGUMENTS / PIECE as u64) as u32;

#[repr(C)]
pub struct Strings {
    cursor: u64,
    end: u64,
    /// The `argv` array, and how far into it the walk is.
    array: u64,
    index: u64,
    /// Bytes seen, and bytes that reached the ring.
    length: u64,
    sent: u64,
    /// Nothing more is kept: the limit was reached, or a piece did not fit.
    full: u32,
    /// The cursor is in the middle of a string.
    midway: u32,
}

impl Strings {
    #[inline(always)]
    fn new(cursor: u64, end: u64, array: u64) -> Self {
        Self { cursor, end, array, index: 0, length: 0, sent: 0, full: 0, midway: 0 }
    }
}

/// Sends the arguments that a new program starts with.
#[inline(always)]
pub fn send_range(record: &mut Record, start: u64, end: u64) {
    record.strings = Strings::new(start, end, 0);
    record.strings.length = end - start;
    repeat!(range_step(record), MAX_PIECES, MAX_PIECES);
    begin_record(record);
}

#[inline(always)]
fn range_step(_: u64, record: &mut Record) -> u64 {
    let Strings { cursor, end, .. } = record.strings;
    begin_piece(record);
    if cursor >= end || !record.push_user(cursor, end - cursor) {
        return STOP;
    }
    record.strings.cursor += PIECE as u64;
    if send_piece(record) { CONTINUE } else { STOP }
}

/// Sends the arguments of an exec that failed, from the caller's own `argv`.
#[inline(always)]
pub fn send_array(record: &mut Record, array: u64) {
    record.strings = Strings::new(0, 0, array);
    begin_piece(record);
    repeat!(array_step(record), MAX_STRINGS, MAX_STRINGS);
    if record.strings.full == 0 {
        send_piece(record);
    }
    begin_record(record);
}

#[inline(always)]
fn array_step(_: u64, record: &mut Record) -> u64 {
    let compat = record.call.compat != 0;
    let strings = &mut record.strings;
    if strings.midway == 0 {
        strings.cursor = read_user_word(strings.array, strings.index, compat);
        strings.index += 1;
        if strings.cursor == 0 {
            return STOP;
        }
    }
    let cursor = strings.cursor;
    let mut length = record.push_string(cursor, false);
    if length < 0 {
        record.strings.length = 0;
        return STOP;
    }
    record.strings.midway = (length == PIECE as i64).into();
    if record.strings.midway == 0 {
        record.push(0_u8);
        length += 1;
    }
    record.strings.cursor += length as u64;
    record.strings.length += length as u64;
    if record.strings.full != 0 {
        // Go on only to learn the true length.
        record.pop(length as usize);
    } else if record.part_length() >= PIECE {
        record.strings.full = (!send_piece(record) || record.strings.sent >= MAX_ARGUMENTS).into();
        begin_piece(record);
    }
    CONTINUE
}

/// Both a piece and the exec itself begin by saying how far the arguments have got.
#[inline(always)]
fn begin_record(record: &mut Record) {
    let Strings { length, sent, .. } = record.strings;
    let thread = bpf_get_current_pid_tgid() as u32;
    record.clear();
    record.put(Tag::Arguments, Arguments { length, thread, offset: sent as u32 });
}

#[inline(never)]
fn begin_piece(record: &mut Record) {
    begin_record(record);
    record.open(Tag::Data, 0);
}

/// A piece that does not fit is no loss of its own: its exec is flagged as cut.
#[inline(always)]
fn send_piece(record: &mut Record) -> bool {
    let length = record.part_length() as u64;
    record.close();
    let sent = record.offer(Topic::Arguments, Priority::Vital);
    if sent {
        record.strings.sent += length;
    }
    sent
}

#[inline(always)]
pub fn add_environment(record: &mut Record, start: u64, end: u64) {
    record.strings = Strings::new(start, end, 0);
    repeat!(environment_step(record), MAX_STRINGS, MAX_STRINGS);
}

#[inline(always)]
fn environment_step(_: u64, record: &mut Record) -> u64 {
    let Strings { cursor, end, midway, .. } = record.strings;
    if cursor >= end {
        return STOP;
    }
    record.open(Tag::Variable, 0);
    let length = record.push_string(cursor, false);
    if midway == 0 && length > 0 && record.part_start().is_some_and(|start| is_recorded(start)) {
        record.pop((length as usize).saturating_sub(MAX_VARIABLE + 1));
        record.close();
    } else {
        record.abandon();
    }
    record.strings.midway = (length == PIECE as i64).into();
    record.strings.cursor += length as u64 + u64::from(length != PIECE as i64);
    if length < 0 { STOP } else { CONTINUE }
}

/// The loader fills this in.
#[unsafe(no_mangle)]
static VARIABLES: Variables = [[[0; 3]; 2]; _];

#[inline(always)]
fn is_recorded(start: &[u64; 3]) -> bool {
    // SAFETY: it is a static. The read is volatile, or the compiler would use the zeroes above.
    let read = |word: &u64| unsafe { core::ptr::read_volatile(word) };
    VARIABLES.iter().any(|[words, mask]| {
        (0..3).fold(0, |differs, at| differs | (start[at] & read(&mask[at]) ^ read(&words[at])))
            == 0
    })
}
