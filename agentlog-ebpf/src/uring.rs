//! io_uring requests, as the system calls that they stand for.
//!
//! A completion is not certain to fire, so the names are sent at submission. They are read from
//! the submission queue, whose layout is ABI, where each request type's own changes often.

use agentlog_common::call::{Call, Family};
use agentlog_common::field::Field;
use agentlog_common::record::{Invocation, Request, Tag, Topic};
use agentlog_common::state::Loss;
use aya_ebpf::macros::{map, raw_tracepoint};
use aya_ebpf::maps::LruHashMap;
use aya_ebpf::programs::RawTracePointContext;

use crate::kernel::{Address, file_of};
use crate::record::{Priority, Program, Record};
use crate::syscall::{is, rule};
use crate::{file, maps, socket};

const IORING_SETUP_SQE128: u32 = 1 << 10;
const IOSQE_FIXED_FILE: u8 = 1;
const IOSQE_CQE_SKIP_SUCCESS: u8 = 1 << 6;
const OP_CLOSE: u8 = 19;
/// The operations that neither change a file nor use the network, as bits: no-ops, syncs, polls,
/// timeouts, cancels, stats, advice, waits, buffer upkeep and reads of attributes.
const HARMLESS: u64 = {
    let opcodes =
        [0, 3, 6, 7, 8, 11, 12, 14, 15, 19, 20, 21, 24, 29, 31, 32, 43, 44, 50, 51, 52, 53, 59];
    crate::reach::bits(&opcodes)
};

#[repr(C)]
#[derive(Clone, Copy)]
struct Pending {
    /// With the ring, this tells a request from a later one at the same address.
    user_data: u64,
    ring: u64,
    closes: u64,
    process: u32,
    call: u8,
    /// The result of an open is an ordinary descriptor, not a slot of the ring's own table.
    gives_descriptor: bool,
    priority: Priority,
    _padding: u8,
}

/// By the request's address. One that is pushed out is reported as unconfirmed.
#[map]
static REQUESTS: LruHashMap<u64, Pending> = LruHashMap::with_max_entries(8192, 0);

/// Named `io_uring_submit_sqe` before Linux 6.4.
#[raw_tracepoint(tracepoint = "io_uring_submit_req")]
fn io_uring_submit(context: RawTracePointContext) -> u32 {
    try_submit(Address(context.arg(0)));
    0
}

#[inline(always)]
fn try_submit(request: Address) -> Option<()> {
    let process = maps::current()?;
    let _ = REQUESTS.remove(request.0);
    let opcode: u8 = request.get(Field::RequestOpcode);
    if opcode == OP_CLOSE {
        maps::add(&mut process.uring_closes, 1);
    }
    if opcode < 64 && HARMLESS >> opcode & 1 != 0 {
        return None;
    }
    let record = Record::of(Program::UringSubmit, process.number)?;
    let ring = request.follow(Field::RequestRing);
    let entry = newest_entry(ring);
    let [entry_opcode, flags]: [u8; 2] = entry.read();
    let silent = (flags & IOSQE_CQE_SKIP_SUCCESS).into();
    record.put(Tag::Request, Request { key: request.0, opcode: opcode.into(), silent });
    if entry_opcode != opcode || !translate(&mut record.call, opcode, entry) {
        record.send(Topic::UringCounted, Priority::Routine, Loss::Uring);
        return None;
    }

    let mut priority = Priority::Vital;
    if is(&record.call, Call::Connect) {
        let [descriptor, address, length, ..] = record.call.args;
        record.put(Tag::Body, record.call);
        if flags & IOSQE_FIXED_FILE == 0 {
            socket::add_numbers(record, socket::sock_of(file_of(descriptor)));
        }
        socket::add_address(record, address, length);
    } else {
        if rule(record)?.family == Family::Open {
            file::read_open_flags(&mut record.call);
            priority = file::open_priority(&record.call);
        }
        file::add_operands(record, true);
    }
    if record.send(Topic::UringSubmitted, priority, file::loss(record)) {
        let pending = Pending {
            user_data: request.get(Field::RequestUserData),
            ring: ring.0,
            closes: process.uring_closes,
            process: process.number,
            call: record.call.call,
            gives_descriptor: entry.plus(44).read::<u32>() == 0,
            priority,
            _padding: 0,
        };
        REQUESTS.insert(request.0, pending, 0).ok()?;
    }
    Some(())
}

/// The queue entry that the kernel took last.
#[inline(always)]
fn newest_entry(ring: Address) -> Address {
    let mask = ring.get::<u32>(Field::RingSize).wrapping_sub(1);
    let mut index = ring.get::<u32>(Field::RingHead).wrapping_sub(1) & mask;
    let indexes = ring.follow(Field::RingIndexes);
    if !indexes.is_null() {
        index = indexes.plus(u64::from(index) * 4).read::<u32>() & mask;
    }
    let size = if ring.get::<u32>(Field::RingFlags) & IORING_SETUP_SQE128 != 0 { 128 } else { 64 };
    ring.follow(Field::RingEntries).plus(u64::from(index) * size)
}

/// Fills in the call that a request stands for, if there is one.
#[inline(never)]
fn translate(invocation: &mut Invocation, opcode: u8, entry: Address) -> bool {
    let [head, second, first, tail]: [u64; 4] = entry.read();
    let (descriptor, length, flags) = (head >> 32, tail & 0xffff_ffff, tail >> 32);
    let (call, args) = match opcode {
        16 => (Call::Connect, [descriptor, first, second, 0, 0, 0]),
        18 => (Call::Openat, [descriptor, first, flags, length, 0, 0]),
        28 => (Call::Openat2, [descriptor, first, second, 0, 0, 0]),
        35 => (Call::Renameat2, [descriptor, first, length, second, flags, 0]),
        36 => (Call::Unlinkat, [descriptor, first, flags, 0, 0, 0]),
        37 => (Call::Mkdirat, [descriptor, first, length, 0, 0, 0]),
        38 => (Call::Symlinkat, [first, descriptor, second, 0, 0, 0]),
        39 => (Call::Linkat, [descriptor, first, length, second, flags, 0]),
        _ => return false,
    };
    *invocation = Invocation { call: call as u8, args, ..Invocation::default() };
    true
}

#[raw_tracepoint(tracepoint = "io_uring_complete")]
fn io_uring_complete(context: RawTracePointContext) -> u32 {
    try_complete(Address(context.arg(1)));
    0
}

#[inline(always)]
fn try_complete(request: Address) -> Option<()> {
    let pending = *maps::entry(REQUESTS.get_ptr_mut(request.0))?;
    REQUESTS.remove(request.0).ok()?;
    if pending.ring != request.get::<u64>(Field::RequestRing)
        || pending.user_data != request.get::<u64>(Field::RequestUserData)
    {
        return None;
    }
    let record = Record::of(Program::UringComplete, pending.process)?;
    let result = i64::from(request.get::<i32>(Field::RequestResult));
    record.call = Invocation { call: pending.call, result, ..Invocation::default() };
    record.put(Tag::Request, Request { key: request.0, ..Request::default() });
    // Workers are threads of the owner. After a close, the descriptor may be another file's.
    let owner = maps::current().filter(|process| process.number == pending.process);
    if is(&record.call, Call::Connect) {
        socket::add(record, socket::sock_of(request.follow(Field::RequestFile)), true);
    } else if rule(record)?.family == Family::Open
        && result >= 0
        && pending.gives_descriptor
        && owner.is_some_and(|owner| owner.uring_closes == pending.closes)
    {
        file::add_opened(record, file_of(result as u64));
    }
    record.put(Tag::Body, record.call);
    // If this does not fit, the request is still recorded, as unconfirmed.
    record.offer(Topic::UringCompleted, pending.priority);
    Some(())
}
