//! The agent's first process, between its fork and its exec.
//!
//! It already has the agent's identity, so what it learns about its own authority, and the
//! settings that it reads, are exactly what the agent will have.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use agentlog_agents::{Loaded, Plan};
use agentlog_sys::channel::Channel;
use agentlog_sys::{process, signal};
use anyhow::{Context, Result};
use rustix::process::{Pid, PidfdFlags, getpid, pidfd_open};
use serde::{Deserialize, Serialize};

use super::program::{self, CannotRun};
use super::user::{RunAs, real_home};
use super::{OWN_FAILURE, say};

/// Dropping this, or the launcher's death, ends the process without running the command.
pub struct Held {
    /// The launcher's child: this process, or the monitor of its terminal.
    pid: Pid,
    pidfd: OwnedFd,
    gate: Channel,
}

/// What the held process found out and set up.
#[derive(Serialize, Deserialize)]
pub struct Prepared {
    pub home: Option<String>,
    pub plan: Plan,
    #[serde(skip)]
    pub fds: Vec<OwnedFd>,
}

#[derive(Serialize, Deserialize)]
struct Release;

impl Held {
    pub fn fork(
        argv: &[OsString],
        user: &RunAs,
        authority: Loaded,
        store: &Path,
        plug_in: impl FnOnce(&[BorrowedFd]) -> io::Result<()>,
    ) -> Result<(Self, Prepared)> {
        let (gate, inside) = Channel::pair()?;
        let Some(pid) = process::fork().context("cannot start a process")? else {
            process::live_as_child(&[gate.as_fd()], || {
                let mut argv = argv.to_vec();
                let prepared = plug_in(&[inside.as_fd()])
                    .context("cannot give the command its terminal")
                    .map_err(CannotRun::from)
                    .and_then(|()| prepare(&mut argv, user, authority, store));
                wait_and_execute(&inside, prepared, &argv)
            })
        };
        drop(inside);
        // Left ignored, this would make the kernel discard the agent's exit status.
        signal::reset(libc::SIGCHLD);
        let frame = gate.receive_frame()?.context("the command's process died before it began")?;
        let mut prepared = frame.parse::<Result<Prepared, CannotRun>>()??;
        prepared.fds = frame.descriptors;
        let pidfd = prepared.fds.pop().context("too many files are open")?;
        Ok((Self { pid, pidfd, gate }, prepared))
    }

    /// Lets the command run.
    pub fn release(self) -> Pid {
        // If the process was killed meanwhile, waiting for it will say so.
        let _ = self.gate.send(&Release);
        self.pid
    }
}

impl AsFd for Held {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pidfd.as_fd()
    }
}

fn prepare(
    argv: &mut Vec<OsString>,
    user: &RunAs,
    authority: Loaded,
    store: &Path,
) -> Result<(PathBuf, Prepared), CannotRun> {
    user.assume()?;
    let program = program::find(&argv[0])?;
    let mut environment = std::env::vars_os().collect();
    let (plan, mut fds) = authority.prepare(&program, argv, &mut environment, store)?;
    let pidfd = pidfd_open(getpid(), PidfdFlags::empty());
    fds.push(pidfd.context("this kernel has no pidfd_open; agentlog needs Linux 5.10 or later")?);
    program::adopt(&environment).context("cannot set the agent's environment")?;
    let home = std::env::var_os("HOME").as_deref().map(real_home);
    Ok((program, Prepared { home, plan, fds }))
}

fn wait_and_execute(
    gate: &Channel,
    prepared: Result<(PathBuf, Prepared), CannotRun>,
    argv: &[OsString],
) -> u8 {
    let fds = prepared.iter().flat_map(|(_, prepared)| &prepared.fds).map(AsFd::as_fd);
    let report = prepared.as_ref().map(|(_, prepared)| prepared);
    let released = gate.send_with(&report, &fds.collect::<Vec<_>>()).and_then(|()| gate.receive());
    let (Ok(Some(Release)), Ok((program, _))) = (released, prepared) else {
        return OWN_FAILURE;
    };
    signal::restore_sigpipe();
    let error = process::execute(&program, argv);
    let failure = CannotRun::new(&program, &error);
    say(&failure.to_string());
    failure.status
}
