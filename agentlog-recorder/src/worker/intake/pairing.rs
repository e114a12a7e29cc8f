//! Remembers the tool calls of a session, and finds the one that a later report is about.
//!
//! The same call is often heard of twice, from a hook and from telemetry, in either order, and some
//! have no id at all.

use std::collections::VecDeque;

use agentlog_agents::commands::without_shell;
use agentlog_agents::{Agent, messages};
use agentlog_ledger::event::claim::{Call, Channel};
use agentlog_ledger::event::{ProcessId, Time};

use super::lineage::digest;

const MAX_CALLS: usize = 20_000;
/// How far back a report with no id, or a process, is compared with calls.
pub const RECENT: usize = 512;

/// The circumstances of a report.
#[derive(Clone, Copy)]
pub struct Heard {
    pub agent: &'static Agent,
    pub channel: Channel,
    pub time: Time,
    pub reporter: Option<ProcessId>,
    /// A digest of the agent's id for the conversation.
    pub conversation: Option<u64>,
    pub headless: bool,
}

impl Heard {
    /// The part of a session that has a mode and turns of its own.
    pub fn thread(self) -> Thread {
        let conversation = self.conversation.filter(|_| self.agent.reports.parallel_conversations);
        (self.agent.name, self.reporter, conversation)
    }

    /// Two runs of one agent differ in both their process and their conversation.
    fn is_same_run(self, other: Self) -> bool {
        let talks_apart = self.conversation.zip(other.conversation).is_some_and(|(a, b)| a != b);
        self.agent == other.agent && (self.reporter == other.reporter || !talks_apart)
    }
}

pub type Thread = (&'static str, Option<ProcessId>, Option<u64>);

pub struct Known {
    /// In the ledger. It differs from `given` when the agent gave none, or used one twice.
    pub id: String,
    given: String,
    pub opened: Heard,
    tool: String,
    server: Option<String>,
    /// The fingerprint of its input.
    pub input: String,
    target: Option<u64>,
    /// A digest of its command as the arguments of a program.
    arguments: Option<u64>,
    pub names_credential: bool,
    /// It was first heard of by some other report than its start.
    pub late: bool,
    /// Set by its result, its refusal or the end of the turn.
    pub closed: Option<Time>,
    pub asked: bool,
    pub decided: bool,
    /// The channel that gave its result.
    pub ended: Option<Channel>,
}

impl Known {
    /// Takes in what a report says that the call is.
    pub fn describe(&mut self, call: &Call) {
        (self.tool, self.server) = (call.tool.clone(), call.server.clone());
        (self.input, self.target) = (call.input.fingerprint.clone(), target(call));
        self.arguments = call.command.as_deref().and_then(without_shell).map(|it| digest(&it));
        self.names_credential |= messages::names_credential(call);
        self.late = call.late;
    }

    /// Takes the digest of what a process ran.
    pub fn runs(&self, command: u64) -> bool {
        [self.target, self.arguments].contains(&Some(command))
    }
}

/// A digest of the command, path or host that a call is about.
fn target(call: &Call) -> Option<u64> {
    call.command.as_ref().or(call.paths.first()).or(call.host.as_ref()).map(|text| digest(text))
}

#[derive(Default)]
pub struct Pairing {
    pub known: VecDeque<Known>,
    count: usize,
}

impl Pairing {
    /// The place of a report's call in `known`, and whether another fits as well.
    pub fn find(
        &self,
        call: &Call,
        heard: Heard,
        awaited: impl Fn(&Known) -> bool,
    ) -> Option<(usize, bool)> {
        match call.call.is_empty() {
            true => self.by_likeness(call, heard, awaited),
            false => self.by_id(call, heard).map(|index| (index, false)),
        }
    }

    pub fn by_id(&self, call: &Call, heard: Heard) -> Option<usize> {
        let is_it = |known: &Known| known.given == call.call && known.opened.is_same_run(heard);
        let is_own = |known: &Known| is_it(known) && known.opened.thread() == heard.thread();
        let own = self.known.iter().rposition(is_own);
        own.or_else(|| self.known.iter().rposition(is_it)).filter(|_| !call.call.is_empty())
    }

    /// Without an id, the oldest call that awaits such a report and fits it best.
    fn by_likeness(
        &self,
        call: &Call,
        heard: Heard,
        awaited: impl Fn(&Known) -> bool,
    ) -> Option<(usize, bool)> {
        let same_tool = |known: &Known| call.tool.is_empty() || known.tool == call.tool;
        let tests: [&dyn Fn(&Known) -> bool; 3] = [
            &|known| same_tool(known) && known.input == call.input.fingerprint,
            &|known| known.target.is_some() && known.target == target(call),
            &|known| same_tool(known) && known.server == call.server && target(call).is_none(),
        ];
        tests.into_iter().find_map(|fits| {
            let recent =
                self.known.iter().enumerate().skip(self.known.len().saturating_sub(RECENT));
            let mut fitting = recent.filter(|(_, known)| {
                known.opened.is_same_run(heard) && awaited(known) && fits(known)
            });
            let (index, oldest) = fitting.next()?;
            let overlaps = |(_, next): (usize, &Known)| {
                oldest.closed.is_none_or(|closed| next.opened.time < closed)
            };
            Some((index, fitting.next().is_some_and(overlaps)))
        })
    }

    /// Returns the call under its id in the ledger. It is then the last of `known`.
    pub fn open(&mut self, call: Call, heard: Heard) -> Call {
        self.count += 1;
        let id = match call.call.as_str() {
            "" => format!("call-{}", self.count),
            given if self.known.iter().any(|known| known.id == given) => {
                format!("{given}#{}", self.count)
            }
            given => given.to_owned(),
        };
        if self.known.len() == MAX_CALLS {
            self.known.pop_front();
        }
        let mut known = Known {
            id: id.clone(),
            given: call.call.clone(),
            opened: heard,
            tool: String::new(),
            server: None,
            input: String::new(),
            target: None,
            arguments: None,
            names_credential: false,
            late: false,
            closed: None,
            asked: false,
            decided: false,
            ended: None,
        };
        known.describe(&call);
        self.known.push_back(known);
        Call { call: id, ..call }
    }
}
