//! Decides whether a caller may have what it asks for.

use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use agentlog_ledger::text::from_bytes;
use agentlog_sys::channel::{Channel, Frame, readable};
use agentlog_sys::process::Peer;
use agentlog_sys::status::{Status, pid_of};
use anyhow::{Context, Result, ensure};

use super::probes::Settings;
use crate::link::Subject;
use crate::probes::Probes;
use crate::protocol::{Request, VERSION};

/// Probes take kernel memory, so only root may ask for more than this.
const MAX_RING_SIZE: u32 = 256 << 20;
const MAX_PROCESSES: u32 = 1 << 20;

/// Reads a request. Returns its subject, and the opening that only the worker may parse.
pub fn admit(launcher: &Channel, caller: Peer, store: &Path) -> Result<(Subject, Settings, Frame)> {
    let mut frame = launcher.receive_frame()?.context("the launcher sent no request")?;
    let request: Request = frame.parse().context("the request is malformed; reinstall agentlog")?;
    ensure!(
        request.version == VERSION,
        "agentlog is version {} and agentlog-recorder is {VERSION}; install them together",
        request.version
    );
    let store = from_bytes(store.as_os_str().as_bytes());
    ensure!(
        Path::new(&request.store) == Path::new(&*store),
        "this recorder writes only to {store}; leave out --store and AGENTLOG_STORE"
    );
    ensure!(
        std::fs::read_link("/proc/self")? == Path::new(&std::process::id().to_string()),
        "/proc shows another pid namespace; mount this one's own, as `unshare --mount-proc` does"
    );
    let pidfd = frame.descriptors.pop().context("the request names no process")?;
    let pid = pid_of(pidfd.as_fd()).context("the process to record is not running")?;
    let status = Status::read(pid).context("the process to record has ended")?;
    let defaults = Settings::default();
    let settings = Settings {
        ring_size: request.ring_size.unwrap_or(defaults.ring_size),
        max_processes: request.max_processes.unwrap_or(defaults.max_processes),
    };
    let mut started_by = caller.uid;
    if caller.uid == 0 {
        started_by = request.invoker.unwrap_or(0);
    } else {
        ensure!(!request.attach, "only root can attach to a running process");
        check_ownership(caller, pid, &status)?;
        ensure!(
            settings.ring_size <= MAX_RING_SIZE && settings.max_processes <= MAX_PROCESSES,
            "only root can ask for a --ring-size over {}M or --max-processes over {MAX_PROCESSES}",
            MAX_RING_SIZE >> 20
        );
    }
    let opening = launcher.receive_frame()?.context("the launcher ended early")?;
    let (identity, attach) = (status.identity, request.attach);
    Ok((Subject { pid, pidfd, identity, started_by, attach }, settings, opening))
}

/// The worker will read files as this process can, so it must have nothing that its caller lacks.
fn check_ownership(caller: Peer, pid: u32, status: &Status) -> Result<()> {
    // With a transcript, the monitor of the agent's terminal stands between the two.
    let grandparent = Status::read(status.parent).map(|parent| parent.parent).ok();
    ensure!(
        caller.pid != 0
            && (status.parent == caller.pid || grandparent == Some(caller.pid))
            && status.uids.iter().all(|&uid| uid == caller.uid)
            && status.gids.iter().all(|&gid| gid == caller.gid),
        "process {pid} is not the caller's own child with the caller's ids"
    );
    let view = |process: &str| {
        ["ns/mnt", "root"].map(|link| std::fs::read_link(format!("/proc/{process}/{link}")).ok())
    };
    ensure!(
        view(&pid.to_string()) == view("self"),
        "the command is in a chroot or a mount namespace that the recorder is outside of; run \
         `sudo agentlog` there"
    );
    Ok(())
}

impl Subject {
    /// Loads the probes and has them follow this process.
    pub(super) fn follow(&self, settings: &Settings) -> Result<Probes> {
        let mut probes = Probes::load(settings)?;
        if self.attach { probes.adopt_tree(self.pid) } else { probes.adopt_held(self.pid) }?;
        // A pid is not reused while its process lives. So if that still holds now, everything
        // done by number so far was done to the process behind the pidfd.
        let [has_ended] = readable([Some(self.pidfd.as_fd())], Some(Duration::ZERO))?;
        ensure!(!has_ended, "process {} ended before the recording began", self.pid);
        Ok(probes)
    }
}
