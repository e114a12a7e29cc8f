//! The program that the recorder runs by hand, in its own context. It is attached to nothing.
//!
//! A recorder inside a pid namespace does not know the kernel's ids for its processes, so it
//! names them by descriptor and lets the kernel look.

use core::ffi::c_void;

use agentlog_common::field::Field;
use agentlog_common::state::command::{ADOPT, CALIBRATE, ENCLOSE, FULL, MEASURE};
use aya_ebpf::programs::RawTracePointContext;

use crate::kernel::{Address, current_task, file_of};
use crate::maps::{self, TREE};
use crate::record::{Program, Record};
use crate::{mounts, path, process, tcp};

// Not `#[raw_tracepoint]`, which discards the result.
#[unsafe(no_mangle)]
#[unsafe(link_section = "raw_tp")]
fn control(context: *mut c_void) -> u32 {
    let context = RawTracePointContext::new(context);
    let argument: u64 = context.arg(1);
    match context.arg(0) {
        CALIBRATE => calibrate().is_some().into(),
        ADOPT => adopt(argument),
        ENCLOSE => enclose(argument).is_some().into(),
        MEASURE => tcp::measure(Address(argument)).is_some().into(),
        _ => 0,
    }
}

#[inline(always)]
fn calibrate() -> Option<()> {
    let session = maps::session().filter(|session| session.pid_namespace == 0)?;
    let task = current_task();
    let pid = task.follow(Field::TaskPid);
    session.pid_level = pid.get::<u32>(Field::PidLevel).into();
    session.pid_namespace = maps::upid(pid, session.pid_level)[1];
    session.mount_namespace = task.follow(Field::TaskNamespaces).get(Field::NamespacesMount);
    session.root = path::root().read();
    Some(())
}

#[inline(always)]
fn pid_behind(descriptor: u64) -> Address {
    file_of(descriptor).follow(Field::FileInode).container(Field::ProcInode).follow(Field::ProcPid)
}

#[inline(always)]
fn enclose(descriptor: u64) -> Option<()> {
    let (session, pid) = (maps::session()?, pid_behind(descriptor));
    let level = pid.get::<u32>(Field::PidLevel).into();
    let [number, namespace] = maps::upid(pid, level);
    (number as u32 == 1 && level > session.pid_level).then(|| {
        (session.enclosure_level, session.enclosure) = (level, namespace);
    })
}

#[inline(always)]
fn adopt(descriptor: u64) -> u32 {
    let task = maps::task_of(pid_behind(descriptor));
    let tgid: u32 = task.get(Field::TaskTgid);
    if task.is_null() || tgid == 0 || TREE.get_ptr(tgid).is_some() {
        return 0;
    }
    let number = process::follow(task, [0; 2]);
    // Looked at afterwards: a process that ends from here on is seen by the exit probe.
    if process::has_ended(task) {
        process::forget(tgid);
        return 0;
    }
    let Some(process) = maps::entry(TREE.get_ptr_mut(tgid)) else { return FULL };
    if let Some(record) = Record::of(Program::Control, number) {
        mounts::send(record, process, task);
    }
    number
}
