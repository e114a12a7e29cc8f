//! The worker's loop: moves events from the kernel into the ledger until the recording is over.

use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use agentlog_ledger::Close;
use agentlog_ledger::event::Time;
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::process::Exit;
use agentlog_ledger::event::session::{AgentExit, Survivor};
use agentlog_sys::channel::{Channel, readable};
use agentlog_sys::clock::Clock;
use anyhow::{Result, anyhow};

use super::{Context, Lines, Lookout, Observer, Runtimes};
use crate::link::{Order, Reason};
use crate::protocol::{Notice, QUOTA_EXCEEDED};
use crate::worker::capture::{BATCH, Capture};

/// A process that ends this soon after the agent was on its way out, and is no survivor.
const GRACE: Duration = Duration::from_millis(250);
const SURVIVORS_NAMED: usize = 5;

pub struct Drain {
    capture: Capture,
    runtimes: Option<Runtimes>,
    sink: Sink,
    clock: Clock,
    agent: Agent,
}

struct Sink {
    lines: Lines,
    lookout: Lookout,
    /// The time of the last event.
    latest: Time,
    observers: Vec<Box<dyn Observer>>,
    agent_exit: Option<Exit>,
}

#[derive(Clone, Copy, PartialEq)]
enum Agent {
    Running,
    EndedAt(Instant),
    /// Its `agent_exit` line is sealed.
    Accounted,
}

enum End {
    TreeEnded,
    Ordered(Reason),
    KeeperGone,
    LedgerFailed,
}

impl Drain {
    pub fn new(
        capture: Capture,
        runtimes: Option<Runtimes>,
        lines: Lines,
        lookout: Lookout,
        observers: Vec<Box<dyn Observer>>,
        context: &Context,
    ) -> Self {
        let sink = Sink { lines, lookout, latest: 0, observers, agent_exit: None };
        Self { capture, runtimes, sink, clock: context.clock, agent: Agent::Running }
    }

    /// Returns the last word for the launcher.
    pub fn run(mut self, orders: &Channel, agent: &OwnedFd) -> Result<Notice> {
        let end = self.follow(orders, agent)?;
        self.capture.finish(&mut |event| self.sink.take(event));
        self.sink.lookout.finish(&mut self.sink.lines);
        // An observer may take its time, and the news of a failure must not wait for that.
        if !matches!(end, End::LedgerFailed | End::Ordered(Reason::Quota)) {
            self.sink.each_observer(|observer, lines| {
                lines.flush();
                observer.finish(lines);
            });
        }
        if matches!(end, End::TreeEnded) && self.agent != Agent::Accounted {
            self.sink.seal_agent_exit(self.clock, Vec::new());
        }
        let (reason, outcome) = match end {
            End::TreeEnded => (Some(Close::ENDED), Notice::Complete),
            End::Ordered(Reason::Asked) => (Some("stop"), Notice::Stopped),
            End::Ordered(Reason::Quota) => (Some("quota"), Notice::Failed(QUOTA_EXCEEDED.into())),
            End::KeeperGone | End::LedgerFailed => (None, Notice::Failed("it was cut off".into())),
        };
        self.sink.lines.end(reason).map_err(|error| match error {
            agentlog_ledger::Error::Full => {
                anyhow!("{error}; free some space, as with `agentlog prune`")
            }
            error => anyhow!("{:#}; check the store's disk", anyhow!(error)),
        })?;
        Ok(outcome)
    }

    fn follow(&mut self, orders: &Channel, agent: &OwnedFd) -> Result<End> {
        let mut last_event = Instant::now();
        loop {
            let began = self.clock.now();
            self.runtimes.iter_mut().for_each(Runtimes::accept);
            let drained = self.capture.drain(&mut |event| self.sink.take(event));
            if let Some(runtimes) = self.runtimes.as_mut().filter(|_| drained < BATCH) {
                runtimes.answer(&mut self.capture);
            }
            self.sink.tick(if drained < BATCH { began } else { self.sink.latest });
            if self.sink.lines.has_failed() {
                return Ok(End::LedgerFailed);
            }
            if self.agent != Agent::Running && self.capture.is_empty() {
                while self.capture.drain(&mut |event| self.sink.take(event)) == BATCH {}
                if !self.capture.expects_restart() {
                    return Ok(End::TreeEnded);
                }
            }
            let is_caught_up = drained < BATCH || self.sink.agent_exit.is_some();
            if is_caught_up && matches!(self.agent, Agent::EndedAt(at) if at.elapsed() > GRACE) {
                self.name_survivors();
            }
            if drained > 0 {
                last_event = Instant::now();
            }
            let pause = pause(drained, last_event.elapsed());
            let agent = (self.agent == Agent::Running).then(|| agent.as_fd());
            let sources = [Some(orders.as_fd()), agent, self.runtimes.as_ref().map(AsFd::as_fd)];
            let [has_order, has_ended, _] = readable(sources, Some(pause))?;
            if has_ended {
                self.agent = Agent::EndedAt(Instant::now());
            }
            if has_order {
                match orders.receive() {
                    Ok(Some(Order::Seal(it))) => self.sink.lines.warn(it.code, it.message),
                    Ok(Some(Order::Stop(reason))) => return Ok(End::Ordered(reason)),
                    Ok(None) | Err(_) => return Ok(End::KeeperGone),
                }
            }
        }
    }

    fn name_survivors(&mut self) {
        let survivors = self.capture.survivors();
        let count @ 1.. = survivors.len() else { return };
        let first = survivors.iter().take(SURVIVORS_NAMED).cloned().collect();
        self.sink.seal_agent_exit(self.clock, survivors);
        self.sink.lines.flush();
        self.sink.lines.tell(Notice::Survivors { count, first });
        self.agent = Agent::Accounted;
    }
}

/// The kernel wakes nobody, as that would slow every recorded call. So the ring is polled, less
/// often the longer it has been empty. The default ring holds far more than the longest pause.
fn pause(drained: usize, quiet_for: Duration) -> Duration {
    let millis = match (drained, quiet_for.as_millis()) {
        (BATCH.., _) => 0,
        (_, quiet @ ..2_000) => quiet.clamp(2, 20),
        _ => 60,
    };
    Duration::from_millis(millis as u64)
}

impl Sink {
    fn take(&mut self, mut event: Event) {
        self.lookout.scrub(&mut event, &mut self.lines);
        if let (Fact::Exit(exit), Some(1)) = (&event.fact, event.process) {
            self.agent_exit = Some(exit.clone());
        }
        if event.process.is_some() {
            self.latest = event.time;
        }
        self.lines.seal(event.time, event.process, &event.fact);
        for observer in &mut self.observers {
            observer.event(&event, &mut self.lines);
        }
    }

    /// Every event up to `drained` has been taken.
    fn tick(&mut self, drained: Time) {
        self.lookout.drained(drained, &mut self.lines);
        self.each_observer(|observer, lines| observer.tick(lines));
        self.lines.tick();
    }

    /// Gives each observer its turn, and tells all of them of the tool calls that it saw end.
    fn each_observer(&mut self, turn: impl Fn(&mut dyn Observer, &mut Lines)) {
        for index in 0..self.observers.len() {
            turn(&mut *self.observers[index], &mut self.lines);
            for (time, call) in self.observers[index].ended_calls() {
                self.observers.iter_mut().for_each(|observer| observer.call_ended(time, &call));
            }
        }
    }

    fn seal_agent_exit(&mut self, clock: Clock, survivors: Vec<Survivor>) {
        let Exit { code, signal } = self.agent_exit.take().unwrap_or_default();
        self.lines.seal(clock.now(), Some(1), &AgentExit { code, signal, survivors });
    }
}
