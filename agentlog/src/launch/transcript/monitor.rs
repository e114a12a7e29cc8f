//! Leads the session of the agent's own terminal, and looks like the agent to the launcher.
//!
//! The agent cannot lead it: the kernel ignores Ctrl-Z for a group that has no parent in its
//! session, and hangs up on everything in the foreground when the leader exits.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use agentlog_sys::channel::readable;
use agentlog_sys::process::{fork, live_as_child};
use agentlog_sys::signal::{self, Signals};
use rustix::process::{
    DumpableBehavior, Pid, WaitOptions, getpid, ioctl_tiocsctty, set_dumpable_behavior, setpgid,
    setsid, waitpid,
};
use rustix::termios::tcsetpgrp;

use crate::launch::{Ending, OWN_FAILURE};

/// Forks. The child returns, as the terminal's foreground job, and the parent stays to monitor it.
pub fn interpose(terminal: &OwnedFd, agents_own: &[BorrowedFd]) -> io::Result<()> {
    setsid()?;
    ioctl_tiocsctty(terminal)?;
    let signals = Signals::intercept()?;
    let Some(agent) = fork()? else {
        setpgid(None, None)?;
        tcsetpgrp(terminal, getpid())?;
        return signals.give_back();
    };
    signal::reset(libc::SIGCHLD);
    live_as_child(agents_own, || {
        let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        let ending = monitor(agent, &signals).unwrap_or(Ending::Exited(OWN_FAILURE));
        let _ = tcsetpgrp(terminal, getpid());
        ending.mirror()
    })
}

fn monitor(agent: Pid, signals: &Signals) -> io::Result<Ending> {
    loop {
        match waitpid(Some(agent), WaitOptions::NOHANG | WaitOptions::UNTRACED)? {
            Some((_, status)) => match Ending::of(status) {
                Some(ending) => return Ok(ending),
                None => signal::suffer(libc::SIGSTOP),
            },
            None => drop(readable([Some(signals.as_fd())], None)?),
        }
        while let Some(delivery) = signals.take() {
            let _ = match delivery.signal {
                libc::SIGCHLD => Ok(()),
                // A terminal or a shell would have sent these to the whole job.
                signal @ (libc::SIGHUP
                | libc::SIGINT
                | libc::SIGQUIT
                | libc::SIGTSTP
                | libc::SIGCONT) => signal::send_to_group(agent, signal),
                signal => signal::send(agent, signal),
            };
        }
    }
}
