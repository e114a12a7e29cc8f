//! The program that the recorder runs by hand, in its own context. It is attached to nothing.
//!
//! A recorder inside a pid namespace does not know the kernel's ids for its processes, so it
//! names them by descriptor and lets the kernel look.

use core::ffi::c_void;

use agentlog_common::field::Field;
use agentlog_common::state::command::{ADOPT, CALIBRATE, FULL, MEASURE};
use aya_ebpf::programs::RawTracePointContext;

use crate::kernel::{Address, current_task, file_of};
use crate::maps::{self, TREE, UPID};
use crate::{path, process, tcp};

// Not `#[raw_tracepoint]`, which discards the result.
#[unsafe(no_mangle)]
#[unsafe(link_section = "raw_tp")]
fn control(context: *mut c_void) -> u32 {
    let context = RawTracePointContext::new(context);
    let argument: u64 = context.arg(1);
    match context.arg(0) {
        CALIBRATE => calibrate().is_some().into(),
        ADOPT => adopt(argument),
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
    session.pid_namespace = pid.at(Field::PidNumbers).plus(session.pid_level * UPID + 8).read();
    session.mount_namespace = task.follow(Field::TaskNamespaces).get(Field::NamespacesMount);
    session.root = path::root().read();
    Some(())
}

#[inline(always)]
fn adopt(descriptor: u64) -> u32 {
    let inode = file_of(descriptor).follow(Field::FileInode);
    let task = maps::task_of(inode.container(Field::ProcInode).follow(Field::ProcPid));
    let tgid: u32 = task.get(Field::TaskTgid);
    if task.is_null() || tgid == 0 || TREE.get_ptr(tgid).is_some() {
        return 0;
    }
    let number = process::follow(task);
    // Looked at afterwards: a process that ends from here on is seen by the exit probe.
    if process::has_ended(task) {
        process::forget(tgid);
        return 0;
    }
    if number == 0 { FULL } else { number }
}
