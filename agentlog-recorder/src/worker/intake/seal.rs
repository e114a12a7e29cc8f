//! Seals each message with the kernel's word on who sent it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use agentlog_agents::client::Receipt;
use agentlog_agents::commands::Run;
use agentlog_agents::messages::Report;
use agentlog_agents::{Agent, Approvals};
use agentlog_ledger::event::claim::{Claim, Discarded, Flag, Sender};
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::net::{Connection, Operation};
use agentlog_ledger::event::{ProcessId, Time};
use agentlog_sys::clock::Clock;
use jiff::Timestamp;
use tokio::sync::{Semaphore, mpsc};

use super::calls::Calls;
use super::editor::Sources;
use super::lineage::{Lineage, digest};
use super::listen::{MAX_CONNECTIONS, Message, Peer, UNFINISHED};
use super::pairing::Heard;
use super::settings_watch::SettingsWatch;
use super::unreliable;
use crate::worker::contents::Texts;
use crate::worker::{Lines, Observer};

const SECOND: Time = 1_000_000_000;
const MESSAGES_PER_TICK: usize = 256;

pub struct Intake {
    pub(super) clock: Clock,
    pub(super) queue: mpsc::Receiver<Message>,
    pub(super) connections: Arc<Semaphore>,
    pub(super) lineage: Lineage,
    pub(super) watch: SettingsWatch,
    pub(super) texts: Texts,
    /// The session has no terminal.
    pub(super) no_terminal: bool,
    /// The command is no agent itself, so any that it starts is known only once it runs.
    pub(super) is_launcher: bool,
    pub(super) state: State,
}

#[derive(Default)]
pub(super) struct State {
    calls: Calls,
    sources: Sources,
    /// Reporters that said themselves that no person is there.
    headless: Vec<Option<ProcessId>>,
    /// One for each flag and for none, so that a flood from a tool cannot silence its agent.
    budgets: [Budget; 3],
    /// The agents whose daemon the user has been warned of.
    warned: Vec<&'static Agent>,
    /// The first process of each agent that a launcher started.
    launched: HashSet<ProcessId>,
    discarded: Discarded,
    next_count: Time,
}

/// Lets a burst of reports through, and after it a steady rate.
#[derive(Default)]
struct Budget {
    spent_until: Time,
}

impl Budget {
    fn allows(&mut self, now: Time, per_second: Time) -> bool {
        const BURST_SECONDS: Time = 20;
        let spent_until = self.spent_until.max(now) + SECOND / per_second;
        let allowed = spent_until <= now + BURST_SECONDS * SECOND;
        if allowed {
            self.spent_until = spent_until;
        }
        allowed
    }
}

impl Intake {
    /// A message is queued only once the drain has passed it, so its sender is known by now.
    /// Returns whether there were any.
    fn seal_queued(&mut self, lines: &mut Lines) -> bool {
        let queued = std::iter::from_fn(|| self.queue.try_recv().ok());
        let messages: Vec<_> = queued.take(MESSAGES_PER_TICK).collect();
        let has_any = !messages.is_empty();
        for mut message in messages {
            let answer = message.receipt.take();
            let receipt = self.seal(message, lines);
            // The sender need not have waited.
            let _ = answer.map(|answer| answer.send(receipt));
        }
        has_any
    }

    fn seal(&mut self, message: Message, lines: &mut Lines) -> Receipt {
        let found = self.lineage.sender(message.peer);
        let process = found.map(|(process, _)| process);
        let time = found.and_then(|(_, connected)| connected).unwrap_or(message.received);
        let (flag, receipt, per_second) = match process {
            None if !message.sure => return Receipt::OutsideSession,
            None => (Some(Flag::OutsideSession), Receipt::OutsideSession, 5),
            Some(process) if self.state.calls.contain(process, &self.lineage) => {
                (Some(Flag::InsideToolCall), Receipt::InsideToolCall, 10)
            }
            Some(_) => (None, Receipt::Sealed, 500),
        };
        let reports = match message.reports {
            Ok(reports) => reports,
            Err(reason) => return self.discard(reason),
        };
        let reporter = process.and_then(|process| self.lineage.reporter(process));
        let (sender_pid, sender_uid) = match message.peer {
            Peer::Process { pid, uid } => (pid, Some(uid)),
            Peer::Port(_) | Peer::Relay => {
                (process.and_then(|process| self.lineage.pid(process)), None)
            }
        };
        let sender = Sender {
            sender_pid,
            sender_uid,
            reporter: reporter.map(|(reporter, _)| reporter),
            flag,
        };
        let mut receipt = receipt;
        for mut report in reports {
            if flag.is_none() && self.state.sources.is_repeat(&report, message.channel) {
                continue;
            }
            let budget = &mut self.state.budgets[flag.map_or(0, |flag| flag as usize + 1)];
            if !budget.allows(message.received, per_second) {
                receipt = self.discard("flood");
                continue;
            }
            let (agent, channel) = (report.agent, message.channel);
            let heard = Heard {
                agent,
                channel,
                time: report.at.map_or(time, |at| self.session_time(at).min(message.received)),
                reporter: sender.reporter,
                conversation: report.conversation.as_deref().map(digest),
                headless: flag.is_none()
                    && self.is_headless(
                        &report,
                        &sender,
                        reporter.is_some_and(|(_, node)| node.is_headless(agent)),
                    ),
            };
            let statements = if flag.is_some() {
                vec![(heard.time, unreliable::unpaired(report.said))]
            } else {
                self.watch.include(agent, false, time, lines);
                self.state.sources.warn_of_editors_work(&report.said, lines);
                if heard.headless {
                    unreliable::remove_person(&mut report.said, agent);
                }
                self.state.calls.hear(report.said, heard)
            };
            for (at, mut statement) in statements {
                if flag.is_none() {
                    self.texts.take(at, process, &mut statement, lines);
                }
                let (sender, conversation) = (sender.clone(), report.conversation.clone());
                let at = Some(at).filter(|at| *at != time);
                lines.seal(
                    time,
                    process,
                    &Claim {
                        agent: agent.name.into(),
                        channel,
                        sender,
                        conversation,
                        at,
                        statement,
                    },
                );
            }
        }
        receipt
    }

    /// A harness can ask a person by other means than a terminal, so only its own word counts.
    fn is_headless(&mut self, report: &Report, sender: &Sender, by_arguments: bool) -> bool {
        let known = self.state.headless.contains(&sender.reporter);
        if report.headless && !known {
            self.state.headless.push(sender.reporter);
        }
        known
            || report.headless
            || report.agent.reports.approvals != Approvals::Stated
                && (self.no_terminal && !self.state.sources.has_editor || by_arguments)
    }

    fn session_time(&self, at: Timestamp) -> Time {
        let ago = Timestamp::now().duration_since(at).as_nanos().max(0);
        self.clock.now().saturating_sub(ago.try_into().unwrap_or(Time::MAX))
    }

    fn discard(&mut self, reason: &'static str) -> Receipt {
        *self.state.discarded.counts.entry(reason.into()).or_default() += 1;
        Receipt::Discarded
    }

    fn seal_counts(&mut self, now: Time, lines: &mut Lines) {
        if !self.state.discarded.counts.is_empty() {
            lines.seal(now, None, &std::mem::take(&mut self.state.discarded));
            self.state.next_count = now + SECOND;
        }
    }

    /// Seals the settings of an agent that a launcher starts. One that an agent starts grants nothing.
    fn note_launch(&mut self, run: &Run, (process, time): (ProcessId, Time), lines: &mut Lines) {
        let Some(agent) = run.agent() else { return };
        let launched = &mut self.state.launched;
        if self.lineage.upwards(process).all(|(above, _)| !launched.contains(&above))
            && !self.state.calls.contain(process, &self.lineage)
        {
            launched.insert(process);
            self.watch.include(agent, true, time, lines);
            self.watch.seal_arguments(agent, run.line.arguments, Some((process, time)), lines);
        }
    }

    fn warn_of_daemon(&mut self, connection: &Connection, lines: &mut Lines) {
        let is_outside =
            connection.operation == Operation::Connect && connection.outside_pid.is_some();
        let agent = is_outside.then(|| agentlog_agents::daemon_of(&connection.address)).flatten();
        let Some(agent) = agent.filter(|agent| !self.state.warned.contains(agent)) else { return };
        self.state.warned.push(agent);
        let or = agent.commands.daemon_advice.map(|it| format!(", or {it}")).unwrap_or_default();
        let message = format!(
            "the agent connected to its daemon at {}, which is outside the recording. Work that \
             the daemon does is not recorded: stop it{or}",
            connection.address
        );
        lines.warn("agent_daemon", message);
    }
}

impl Observer for Intake {
    fn ended_calls(&mut self) -> Vec<(Time, String)> {
        std::mem::take(&mut self.state.calls.ended)
    }

    fn event(&mut self, event: &Event, lines: &mut Lines) {
        self.lineage.event(event);
        if let (Fact::Exec(exec), Some(process)) = (&event.fact, event.process)
            && self.is_launcher
            && exec.error.is_none()
        {
            self.note_launch(&Run::of(exec), (process, event.time), lines);
        }
        self.watch.event(event);
        if let (Some(path), Some(process)) = (Texts::instructions_in(event), event.process)
            && !self.state.calls.contain(process, &self.lineage)
        {
            self.texts.load(event.time, event.process, path, lines);
        }
        if let Fact::Connection(connection) = &event.fact {
            self.warn_of_daemon(connection, lines);
        }
    }

    fn tick(&mut self, lines: &mut Lines) {
        self.seal_queued(lines);
        let now = self.clock.now();
        self.watch.tick(now, false, lines);
        self.texts.tick(lines);
        if now >= self.state.next_count {
            self.seal_counts(now, lines);
        }
    }

    fn finish(&mut self, lines: &mut Lines) {
        // A hook does not wait to be heard, so its message can outlive the whole tree.
        // One that has begun to arrive gets longer, since scrubbing a large one takes a while.
        let (began, [for_connects, for_messages]) =
            (Instant::now(), [2, 15].map(Duration::from_secs));
        loop {
            let expected = self.lineage.unmatched_connects() > 0 && began.elapsed() < for_connects
                || self.connections.available_permits() < MAX_CONNECTIONS;
            let idle = !self.seal_queued(lines);
            if (idle && !expected) || began.elapsed() > for_messages {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        for _ in 0..MAX_CONNECTIONS - self.connections.available_permits() + self.queue.len() {
            self.discard(UNFINISHED);
        }
        let now = self.clock.now();
        self.watch.tick(now, true, lines);
        self.texts.finish(lines);
        self.seal_counts(now, lines);
    }
}
