//! Signals to outside processes, and which uses of the many-purpose calls matter.

use agentlog_common::call::Call;
use agentlog_common::field::Field;
use agentlog_common::record::{Invocation, Signal, Tag, Topic};
use agentlog_common::state::Loss;
use aya_ebpf::macros::{map, raw_tracepoint};
use aya_ebpf::maps::LruHashMap;
use aya_ebpf::programs::RawTracePointContext;

use crate::kernel::Address;
use crate::maps::{self, TREE};
use crate::process;
use crate::record::{Priority, Program, Record};
use crate::syscall::is;

const ESRCH: i64 = 3;
/// In place of a `siginfo`: the kernel itself is the sender.
const SEND_SIG_PRIV: u64 = 1;
const SI_USER: i32 = 0;
const SI_TKILL: i32 = -6;
const PTRACE_TRACEME: u32 = 0;
const PTRACE_ATTACH: u32 = 16;
const PTRACE_SEIZE: u32 = 0x4206;
const KEYCTL_READ: u32 = 11;
const PR_SET_SECCOMP: u32 = 22;
const SECCOMP_SET_MODE_FILTER: u32 = 1;
/// The `bpf` commands that load, attach, detach, pin or get hold of something, as bits.
/// The rest read and write maps, which programs do in floods.
const BPF_COMMANDS: u64 = bits(&[0, 5, 6, 7, 8, 9, 13, 14, 17, 28, 29, 30, 34]);

const BPF_NOEXIST: u64 = 1;

/// Who has read whose memory, and whether that was refused. A debugger does it in floods.
#[map]
static LOOKS: LruHashMap<[u32; 3], u8> = LruHashMap::with_max_entries(512, 0);

pub const fn bits(positions: &[u32]) -> u64 {
    match positions {
        [] => 0,
        [first, rest @ ..] => 1 << *first | bits(rest),
    }
}

#[inline(never)]
pub fn is_worth_recording(call: &Invocation, process: u32) -> bool {
    let [first, second, third, ..] = call.args;
    let (first, second, third) = (first as u32, second as u32, third as u32);
    // A signal that is sent shows in `signal_generate`, with its real target.
    let is_refused = call.result < 0 && call.result != -ESRCH;
    if is(call, Call::Kill) {
        is_refused && second != 0
    } else if is(call, Call::Tgkill) {
        is_refused && third != 0
    } else if is(call, Call::PidfdSendSignal) {
        (is_refused || third != 0) && second != 0
    } else if is(call, Call::Ptrace) {
        matches!(first, PTRACE_TRACEME | PTRACE_ATTACH | PTRACE_SEIZE)
    } else if is(call, Call::ProcessVmReadv) {
        is_first_look([process, first, is_refused.into()])
    } else if is(call, Call::Keyctl) {
        // With no buffer, it only asks for the size.
        first == KEYCTL_READ && call.args[2] != 0
    } else if is(call, Call::Prctl) {
        first == PR_SET_SECCOMP
    } else if is(call, Call::Seccomp) {
        first <= SECCOMP_SET_MODE_FILTER
    } else if is(call, Call::Bpf) {
        first < 64 && BPF_COMMANDS >> first & 1 != 0
    } else {
        true
    }
}

#[inline(always)]
fn is_first_look(look: [u32; 3]) -> bool {
    LOOKS.insert(look, 0, BPF_NOEXIST).is_ok()
}

/// Here the target is a task, whichever way the sender named it: pid, group, pidfd or `-1`.
#[raw_tracepoint(tracepoint = "signal_generate")]
fn signal_generate(context: RawTracePointContext) -> u32 {
    try_signal(context.arg(0), Address(context.arg(1)), Address(context.arg(2)));
    0
}

#[inline(always)]
fn try_signal(signal: u32, info: Address, target: Address) -> Option<()> {
    let sender = maps::current()?.number;
    // With no `info` a signal counts as the sender's own, and reads here as `SI_USER`.
    let is_from_a_process = info.0 != SEND_SIG_PRIV
        && matches!(info.get::<i32>(Field::SiginfoCode), SI_USER | SI_TKILL);
    let is_outside =
        TREE.get_ptr(target.get::<u32>(Field::TaskTgid)).is_none() && !process::has_ended(target);
    if is_from_a_process && is_outside {
        let record = Record::of(Program::Signal, sender)?;
        record.put(Tag::Body, Signal { signal, pid: maps::visible_pid(maps::pid_of(target)) });
        record.send(Topic::Signal, Priority::Vital, Loss::Reach);
    }
    Some(())
}
