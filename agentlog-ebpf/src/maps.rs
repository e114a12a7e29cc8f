//! The session's state: which processes are in the tree, and what was lost.

use core::intrinsics::{AtomicOrdering, atomic_xadd};

use agentlog_common::field::Field;
use agentlog_common::state::{Loss, Process, Session};
use aya_ebpf::macros::map;
use aya_ebpf::maps::{Array, HashMap};

use crate::features::Typed;
use crate::kernel::{Address, offset};

#[map]
static SESSION: Array<Session> = Array::with_max_entries(1, 0);

/// The loader sets the size.
#[map]
pub static TREE: HashMap<u32, Process> = HashMap::with_max_entries(1, 0);

/// Turns a map's answer into a reference.
#[inline(always)]
pub fn entry<T>(pointer: Option<*mut T>) -> Option<&'static mut T> {
    // SAFETY: a map's value stays allocated while the program runs. Fields that several CPUs
    // count in are changed only through `add`.
    pointer.map(|pointer| unsafe { &mut *pointer })
}

#[inline(always)]
pub fn session() -> Option<&'static mut Session> {
    entry(SESSION.get_ptr_mut(0))
}

/// The running process, if it is in the tree.
#[inline(always)]
pub fn current() -> Option<&'static mut Process> {
    entry(TREE.get_ptr_mut(Typed::current_task().read::<u32>(offset(Field::TaskTgid))))
}

/// With its result unused, this is an instruction that every kernel has.
#[inline(always)]
pub fn add(counter: &mut u64, amount: i64) {
    // SAFETY: a reference is valid and aligned.
    unsafe { atomic_xadd::<u64, u64, { AtomicOrdering::Relaxed }>(counter, amount as u64) };
}

#[inline(never)]
pub fn count(loss: Loss) {
    // Read back, or the compiler drops a bounds check that the verifier wants.
    let index = crate::kernel::fresh(&(loss as usize));
    if let Some(counter) = session().and_then(|session| session.lost.get_mut(index)) {
        add(counter, 1);
    }
}

/// The size of a `struct upid`: a pid's number in one namespace, then that namespace.
pub const UPID: u64 = 16;

/// A `struct pid`'s number in the recorder's pid namespace, or 0 if it has none there.
#[inline(never)]
pub fn visible_pid(pid: Address) -> u32 {
    let Some(session) = session() else { return 0 };
    number_in(pid, session.pid_namespace, session.pid_level)
}

/// A `struct pid`'s number in the namespace at this level, or 0 if it has none there.
#[inline(always)]
pub fn number_in(pid: Address, namespace: u64, level: u64) -> u32 {
    let [number, found] = upid(pid, level);
    let deep_enough = u64::from(pid.get::<u32>(Field::PidLevel)) >= level;
    if deep_enough && found == namespace { number as u32 } else { 0 }
}

/// A `struct pid`'s number and namespace at one level.
#[inline(always)]
pub fn upid(pid: Address, level: u64) -> [u64; 2] {
    pid.at(Field::PidNumbers).plus(level * UPID).read()
}

/// The task that has a `struct pid`, or null.
#[inline(always)]
pub fn task_of(pid: Address) -> Address {
    let link = pid.follow(Field::PidTasks);
    if link.is_null() { link } else { link.container(Field::TaskPidLinks) }
}

/// The `struct pid` of a task's process.
#[inline(always)]
pub fn pid_of(task: Address) -> Address {
    task.follow(Field::TaskLeader).follow(Field::TaskPid)
}
