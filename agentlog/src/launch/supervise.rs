//! Stands in for the running agent: passes signals down to it, and its stops and its end up.

use std::fs::File;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use agentlog_ledger::event::session::Survivor;
use agentlog_recorder::protocol::Notice;
use agentlog_sys::channel::{Channel, readable};
use agentlog_sys::signal::{self, Delivery, Signals};
use anyhow::Result;
use libc::c_int;
use rustix::process::{
    DumpableBehavior, Pid, WaitOptions, WaitStatus, getpgrp, getpid, getsid, set_child_subreaper,
    set_dumpable_behavior, wait,
};

use super::held::Held;
use super::transcript::{Relay, Tap};
use super::{OWN_FAILURE, OnFailure, say, tree, warn};

/// How the agent's first process ended.
#[derive(Clone, Copy)]
pub enum Ending {
    Exited(u8),
    Killed(c_int),
}

impl Ending {
    /// `None` if the process has only stopped.
    pub(super) fn of(status: WaitStatus) -> Option<Self> {
        let exited = status.exit_status().map(|status| Self::Exited(status as u8));
        exited.or(status.terminating_signal().map(Self::Killed))
    }

    /// Dies of the same signal or returns the same status, so that a shell sees no difference.
    pub fn mirror(self) -> u8 {
        match self {
            Self::Exited(status) => status,
            Self::Killed(signal) => {
                signal::suffer(signal);
                128 + signal as u8
            }
        }
    }
}

/// How long a recorder may take to close before the user is offered a way out.
const PATIENCE: Duration = Duration::from_secs(5);

struct Supervisor {
    agent: Pid,
    ending: Option<Ending>,
    /// Absent once it has nothing more to say.
    recorder: Option<Channel>,
    on_failure: OnFailure,
    relay: Option<Relay>,
    /// Why the recording failed while the agent ran.
    failure: Option<String>,
    /// The recorder, if this is pid 1 and so has inherited it.
    adopted: Vec<Pid>,
}

/// Releases the agent, and returns when it has ended and the recorder has accounted for it.
pub fn supervise(
    agent: Held,
    recorder: Channel,
    tap: Option<(Tap, Channel)>,
    on_failure: OnFailure,
) -> Result<Ending> {
    let mut signals = Signals::intercept()?;
    // The agent has this process's uid, and could otherwise act through it unrecorded.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    if on_failure == OnFailure::Stop {
        // Orphans then stay within reach.
        set_child_subreaper(Some(getpid()))?;
    }
    let relay = tap.map(|(tap, feed)| tap.start(feed)).transpose()?;
    let mut adopted = if getpid().is_init() { tree::children().collect() } else { Vec::new() };
    let (agent, recorder) = (agent.release(), Some(recorder));
    adopted.retain(|pid| *pid != agent);
    let mut supervisor =
        Supervisor { agent, ending: None, recorder, on_failure, relay, failure: None, adopted };
    let ending = loop {
        if let Some(ending) = supervisor.ending {
            break ending;
        }
        supervisor.wait(&signals, None)?;
        while let Some(delivery) = signals.take() {
            supervisor.pass_on(delivery);
        }
        supervisor.reap();
    };
    if let Some(relay) = supervisor.relay.take() {
        // Whatever reads the last output may take for ever, so Ctrl-C has to work.
        signals.give_back()?;
        drop(relay);
        signals = Signals::intercept()?;
    }
    // A full-screen agent may have drawn over the first telling.
    if let Some(failure) = &supervisor.failure {
        warn(&format!("the record of this run is incomplete: {failure}"));
    }
    supervisor.wait_for_recorder(&signals)?;
    signals.give_back()?;
    // Under `--on-failure stop`, a failure to seal the last events changes the ending too.
    Ok(supervisor.ending.unwrap_or(ending))
}

impl Supervisor {
    /// Waits for a signal or a notice, and acts on the notice.
    fn wait(&mut self, signals: &Signals, timeout: Option<Duration>) -> Result<()> {
        let recorder = self.recorder.as_ref().map(AsFd::as_fd);
        if let [_, true] = readable([Some(signals.as_fd()), recorder], timeout)? {
            self.hear_recorder();
        }
        Ok(())
    }

    fn wait_for_recorder(&mut self, signals: &Signals) -> Result<()> {
        let since = Instant::now();
        let mut can_leave = false;
        while self.recorder.is_some() {
            if !can_leave && since.elapsed() > PATIENCE {
                say("waiting for the recorder to seal the last events; Ctrl-C leaves it to finish");
                can_leave = true;
            }
            self.wait(signals, Some(PATIENCE))?;
            while let Some(Delivery { signal, .. }) = signals.take() {
                if can_leave && matches!(signal, libc::SIGINT | libc::SIGTERM | libc::SIGHUP) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            if pid != self.agent {
                continue;
            }
            self.ending = Ending::of(status);
            // Without a terminal, `SIGSTOP` is not job control: whoever sent it will wake the
            // agent alone.
            match status.stopping_signal() {
                Some(libc::SIGSTOP) if File::open("/dev/tty").is_err() => {}
                Some(signal) => self.stop(signal),
                None => {}
            }
        }
    }

    fn stop(&self, signal: c_int) {
        match &self.relay {
            // The user's terminal stopped nobody, so the rest of the job has yet to hear.
            Some(relay) if relay.has_terminal() => {
                relay.suspended(|| {
                    let _ = signal::send_to_group(getpgrp(), libc::SIGTSTP);
                    signal::suffer(libc::SIGTSTP);
                });
                let _ = signal::send(self.agent, libc::SIGCONT);
            }
            _ => signal::suffer(signal),
        }
    }

    fn pass_on(&self, Delivery { signal, sender }: Delivery) {
        if self.ending.is_some() {
            return;
        }
        if let (libc::SIGWINCH, Some(relay)) = (signal, &self.relay) {
            relay.resize();
        }
        let has_own_terminal = self.relay.as_ref().is_some_and(Relay::has_terminal);
        let agent_missed_it = match sender {
            // A signal from the tree was meant for the whole group, or for the agent's parent.
            Some(sender) => {
                sender != std::process::id() && !tree::descends_from(sender, self.agent)
            }
            None if has_own_terminal => !matches!(signal, libc::SIGCHLD | libc::SIGWINCH),
            // The terminal signals the whole group, except that only a leader hears it hang up.
            None => {
                matches!(signal, libc::SIGHUP | libc::SIGCONT) && getsid(None) == Ok(getpid())
                    || signal == libc::SIGALRM
            }
        };
        if agent_missed_it {
            let _ = signal::send(self.agent, signal);
        }
    }

    fn hear_recorder(&mut self) {
        let Some(recorder) = self.recorder.take() else { return };
        match recorder.receive() {
            Ok(Some(Notice::Warning(message))) => {
                warn(&message);
                self.recorder = Some(recorder);
            }
            Ok(Some(Notice::Survivors { count, first })) => {
                if !getpid().is_init() {
                    return say(&survivors(count, &first, "still recorded"));
                }
                // They would die with pid 1 anyway, and so would the recorder, before the close.
                say(&survivors(count, &first, "ended with the container"));
                if tree::kill_descendants(&self.adopted).is_empty() {
                    self.recorder = Some(recorder);
                }
            }
            // The recorder has yet to deliver the last anchor and alerts, and then hangs up.
            Ok(Some(Notice::Complete)) if getpid().is_init() => {
                while let Ok(Some(Notice::Warning(message))) = recorder.receive() {
                    warn(&message);
                }
            }
            Ok(Some(Notice::Complete)) => {}
            Ok(Some(Notice::Stopped)) => warn("root stopped the recording; the rest is unrecorded"),
            Ok(Some(Notice::Failed(reason))) => self.fail(reason),
            _ => self.fail("the recorder died".into()),
        }
    }

    fn fail(&mut self, reason: String) {
        if self.on_failure == OnFailure::Stop {
            let refused = tree::kill_descendants(&self.adopted);
            self.ending = Some(Ending::Exited(OWN_FAILURE));
            say(&format!("RECORDING FAILED: {reason}. The command and its processes were killed."));
            for pid in refused {
                warn(&format!("pid {} belongs to another user, and still runs", pid.as_raw_pid()));
            }
        } else {
            say(&format!(
                "RECORDING FAILED: {reason}. What was sealed is safe, but whatever still runs is \
                 NOT recorded. `--on-failure stop` would have ended it."
            ));
            self.failure = Some(reason);
        }
    }
}

fn survivors(count: usize, first: &[Survivor], fate: &str) -> String {
    let mut names: Vec<_> =
        first.iter().map(|survivor| format!("{} (pid {})", survivor.exe, survivor.pid)).collect();
    if count > first.len() {
        names.push(format!("{} more", count - first.len()));
    }
    let subject = if count == 1 { "process" } else { "processes" };
    format!("{count} {subject} outlived the command, {fate}: {}", names.join(", "))
}
