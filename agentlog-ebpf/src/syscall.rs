//! The one probe on system calls, which hands each to its family.
//!
//! It is on the exit alone. There the result is known, the arguments' pages are resident, and
//! calls that seccomp refused still pass by.

use agentlog_common::call::{Call, CallTable, Family, NUMBERS, RULES, Rule};
use agentlog_common::field::{Field, Registers};
use agentlog_common::record::{Invocation, TRAPPED};
use aya_ebpf::macros::raw_tracepoint;
use aya_ebpf::programs::RawTracePointContext;

use crate::features::Typed;
use crate::kernel::{current_task, fresh};
use crate::record::{Program, Record};
use crate::{file, maps, message, mounts, privilege, process, reach, socket};

#[unsafe(no_mangle)]
static CALLS: CallTable = [[0; 2]; NUMBERS];

#[unsafe(no_mangle)]
static REGISTERS: Registers = Registers {
    number: 0,
    result: 0,
    before_result: 0,
    native: [0; 6],
    compat: [0; 6],
    compat_word: 0,
    compat_bit: 0,
    x32_bit: 0,
};

/// x32 calls from here up take 32-bit structures.
const FIRST_X32_ONLY: u32 = 512;
const SIGSYS_PENDING: u64 = 1 << 30;

#[raw_tracepoint(tracepoint = "sys_exit")]
fn sys_exit(context: RawTracePointContext) -> u32 {
    try_sys_exit(&context, Typed::current_task());
    0
}

#[inline(always)]
fn try_sys_exit(context: &RawTracePointContext, task: Typed) -> Option<()> {
    let registers = task.registers(context);
    // This runs for every call on the machine, so the cheapest test comes first.
    let raw_number: u32 = registers.read(fresh(&REGISTERS.number).into());
    let number = raw_number & !fresh(&REGISTERS.x32_bit);
    let calls = CALLS.get(fresh(&(number as usize)))?;
    let status: u32 = task.read(fresh(&REGISTERS.compat_word).into());
    let compat = status & fresh(&REGISTERS.compat_bit) != 0;
    let call = if compat { fresh(&calls[1]) } else { fresh(&calls[0]) };
    if call == Call::Unrecorded as u8 {
        return None;
    }
    let process = maps::current()?;

    let record = Record::of(Program::Syscall, process.number)?;
    let invocation = &mut record.call;
    invocation.call = call;
    invocation.compat = (compat || (number != raw_number && number >= FIRST_X32_ONLY)).into();
    read_arguments(invocation, registers, compat);
    // A seccomp trap puts back what the result's register held before the call.
    if invocation.result as u32 == registers.read(fresh(&REGISTERS.before_result).into())
        && current_task().get::<u64>(Field::TaskPending) & SIGSYS_PENDING != 0
    {
        invocation.result = TRAPPED;
    }
    if call == Call::Socketcall as u8 {
        socket::unpack_socketcall(invocation)?;
    }

    match rule(record)?.family {
        Family::Send => message::send(record),
        Family::Receive => message::receive(record),
        Family::Open => file::open(record),
        Family::Operands if reach::is_worth_recording(&record.call, record.process) => {
            file::operands(record);
            // From here on its names mean other files, and it need not exec.
            if is(&record.call, Call::PivotRoot) {
                mounts::send(record, process, current_task());
            }
        }
        Family::Operands => {}
        Family::Exec => process::failed_exec(record),
        Family::Identity => privilege::call(record, process),
        Family::Socket => socket::call(record),
    }
    Some(())
}

#[inline(always)]
fn read_arguments(invocation: &mut Invocation, registers: Typed, compat: bool) {
    invocation.result = registers.read(fresh(&REGISTERS.result).into());
    (invocation.open_flags, invocation.file_mode) = (0, 0);
    if compat {
        // `int 0x80` from a 64-bit process leaves anything it likes in the upper halves.
        for (argument, offset) in invocation.args.iter_mut().zip(&REGISTERS.compat) {
            *argument = registers.read::<u64>(fresh(offset).into()) & 0xffff_ffff;
        }
        invocation.result = (invocation.result as i32).into();
    } else {
        for (argument, offset) in invocation.args.iter_mut().zip(&REGISTERS.native) {
            *argument = registers.read(fresh(offset).into());
        }
    }
}

/// The rule for the record's call.
#[inline(always)]
pub fn rule(record: &Record) -> Option<&'static Rule> {
    RULES.get(usize::from(fresh(&record.call.call)))
}

/// Whether an invocation is of this call.
#[inline(always)]
pub fn is(invocation: &Invocation, call: Call) -> bool {
    invocation.call == call as u8
}
