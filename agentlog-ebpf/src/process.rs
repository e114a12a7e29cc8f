//! Follows the tree through forks, execs and exits.
//!
//! Membership is by descent and keyed by thread group, so it holds through threads, `setsid`,
//! reparenting and new namespaces. A session that is attached to a container also gets whatever is
//! put into its pid namespace from outside.

use agentlog_common::call::Call;
use agentlog_common::field::Field;
use agentlog_common::record::{CWD_SLOT, Exec, Exit, Fork, SCRIPT_SLOT, Tag, Topic};
use agentlog_common::state::{Loss, Process};
use aya_ebpf::helpers::bpf_get_current_pid_tgid;
use aya_ebpf::macros::raw_tracepoint;
use aya_ebpf::programs::RawTracePointContext;
use aya_log_ebpf::warn;

use crate::features::next_number;
use crate::kernel::{Address, current_task};
use crate::maps::{self, TREE};
use crate::record::{Priority, Program, Record};
use crate::{arguments, descriptors, file, mounts, path, privilege, proc_link, syscall};

const CLONE_THREAD: u64 = 0x1_0000;
const SIGNAL_GROUP_EXIT: u32 = 4;

/// Unlike `sched_process_fork`, this fires before the child can run, for every kind of task.
#[raw_tracepoint(tracepoint = "task_newtask")]
fn task_newtask(context: RawTracePointContext) -> u32 {
    try_fork(&context, Address(context.arg(0)), context.arg(1));
    0
}

#[inline(always)]
fn try_fork(context: &RawTracePointContext, child: Address, clone_flags: u64) -> Option<()> {
    if clone_flags & CLONE_THREAD != 0 {
        return None;
    }
    // Had the kernel skipped an exit, this pid's next owner would be taken for one of ours.
    forget(child.get(Field::TaskTgid));
    let pid = child.follow(Field::TaskPid);
    let (parent, mounts) = match maps::current() {
        Some(parent) => (parent.number, parent.mounts),
        None => is_enclosed(pid).then_some((0, [0; 2]))?,
    };
    let number = follow(child, mounts);
    if number == 0 {
        maps::count(Loss::Untracked);
        warn!(context, "the tracking map is full: a child of process {} is not followed", parent);
        return None;
    }
    let [inner_pid, _] = maps::upid(pid, pid.get::<u32>(Field::PidLevel).into());
    let inner_pid = inner_pid & u64::from(u32::MAX);
    let record = Record::of(Program::Fork, number)?;
    record.put(Tag::Body, Fork { clone_flags, parent, pid: maps::visible_pid(pid), inner_pid });
    record.send(Topic::Fork, Priority::Vital, Loss::Fork);
    Some(())
}

/// Whether a process is in the container that the session is attached to.
#[inline(always)]
fn is_enclosed(pid: Address) -> bool {
    let session = maps::session().filter(|session| session.enclosure != 0);
    session.is_some_and(|it| maps::number_in(pid, it.enclosure, it.enclosure_level) != 0)
}

/// Adds a task's process to the tree. Returns its number, or 0 if there is no room.
#[inline(always)]
pub fn follow(task: Address, mounts: [u64; 2]) -> u32 {
    let Some(session) = maps::session() else { return 0 };
    let Some(number) = next_number(&mut session.newest) else { return 0 };
    let process = Process {
        number,
        pid: maps::visible_pid(maps::pid_of(task)),
        authority: privilege::authority(task.follow(Field::TaskCred)),
        uring_closes: 0,
        mounts,
    };
    if TREE.insert(task.get::<u32>(Field::TaskTgid), process, 0).is_err() {
        return 0;
    }
    maps::add(&mut session.live, 1);
    process.number
}

#[inline(always)]
pub fn forget(tgid: u32) {
    if TREE.remove(tgid).is_ok() {
        count_down();
    }
}

#[inline(always)]
fn count_down() {
    if let Some(session) = maps::session() {
        maps::add(&mut session.live, -1);
    }
}

/// Whether a task's whole process has ended. Its leader may have gone long before.
#[inline(always)]
pub fn has_ended(task: Address) -> bool {
    task.follow(Field::TaskSignal).get::<u32>(Field::SignalLive) == 0
}

#[raw_tracepoint(tracepoint = "sched_process_exit")]
fn sched_process_exit(_: RawTracePointContext) -> u32 {
    try_exit(current_task());
    0
}

#[inline(always)]
fn try_exit(task: Address) -> Option<()> {
    let record = Record::of(Program::Exit, maps::current()?.number)?;
    if !has_ended(task) {
        return None;
    }
    // Two threads can both see the end. The one that removes the entry reports it.
    TREE.remove((bpf_get_current_pid_tgid() >> 32) as u32).ok()?;
    // The container ends with its first process, and another could get its namespace's address.
    if let Some(session) = maps::session().filter(|_| record.process == 1) {
        session.enclosure = 0;
    }
    let signal = task.follow(Field::TaskSignal);
    let status: u32 = if signal.get::<u32>(Field::SignalFlags) & SIGNAL_GROUP_EXIT != 0 {
        signal.get(Field::SignalExitCode)
    } else {
        task.get(Field::TaskExitCode)
    };
    record.put(Tag::Body, Exit { status: status.into() });
    record.send(Topic::Exit, Priority::Vital, Loss::Exit);
    // Last, so that a recorder that sees an empty tree finds every record in the ring.
    count_down();
    Some(())
}

#[raw_tracepoint(tracepoint = "sched_process_exec")]
fn sched_process_exec(context: RawTracePointContext) -> u32 {
    try_exec(Address(context.arg(2)));
    0
}

#[inline(always)]
fn try_exec(program: Address) -> Option<()> {
    let process = maps::current()?;
    let record = Record::of(Program::Exec, process.number)?;
    mounts::send(record, process, current_task());
    // The new program's own copy, which no other thread can have changed.
    let memory = current_task().follow(Field::TaskMm);
    arguments::send_range(record, memory.get(Field::MmArgStart), memory.get(Field::MmArgEnd));

    let name = program.follow(Field::ProgramName);
    let is_script = program.follow(Field::ProgramInterpreter) != name;
    record.put(Tag::Body, Exec { is_script: is_script.into() });
    record.open(Tag::Name, 0);
    let length = record.push_string(name.0, true).max(0) as u64;
    record.close();
    if is_script {
        let base = if file::is_absolute(record, length) { Address(0) } else { path::cwd() };
        proc_link::add_base(record, SCRIPT_SLOT, length, base);
    }
    path::add_file(record, Tag::File, 0, program.follow(Field::ProgramFile));
    path::add(record, Tag::Base, CWD_SLOT, path::cwd());
    path::add_root(record);
    descriptors::add(record);
    arguments::add_environment(record, memory.get(Field::MmEnvStart), memory.get(Field::MmEnvEnd));
    record.send(Topic::Exec, Priority::Vital, Loss::Exec);

    privilege::after_exec(record, process);
    Some(())
}

#[inline(never)]
pub fn failed_exec(record: &mut Record) {
    if record.call.result >= 0 {
        return;
    }
    let [_, second, third, ..] = record.call.args;
    let array = if syscall::is(&record.call, Call::Execve) { second } else { third };
    arguments::send_array(record, array);
    path::add(record, Tag::Base, CWD_SLOT, path::cwd());
    file::operands(record);
}
