//! Finds and ends the launcher's descendants.

use std::time::Duration;

use agentlog_sys::status::Status;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};

/// Whether `pid` is `ancestor` or was started by it.
pub fn descends_from(pid: u32, ancestor: Pid) -> bool {
    std::iter::successors(Some(pid), |&pid| Some(Status::read(pid).ok()?.parent))
        .any(|pid| pid == ancestor.as_raw_pid() as u32)
}

/// Kills every descendant of a subreaper but the `spared` children and theirs, and returns those
/// that it was not allowed to.
///
/// Only children are signalled, as their pids cannot be reused before they are reaped. Their own
/// children then become ours, and go in the next round.
pub fn kill_descendants(spared: &[Pid]) -> Vec<Pid> {
    loop {
        let (killed, refused): (Vec<_>, Vec<_>) = children()
            .filter(|it| !spared.contains(it))
            .partition(|&child| kill_process(child, Signal::KILL).is_ok());
        if killed.is_empty() {
            return refused;
        }
        std::thread::sleep(Duration::from_millis(1));
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    }
}

pub fn children() -> impl Iterator<Item = Pid> {
    let own_pid = getpid().as_raw_pid() as u32;
    std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(move |&pid| Status::read(pid).is_ok_and(|status| status.parent == own_pid))
        .filter_map(|pid| Pid::from_raw(pid as i32))
}
