//! Follows the tool calls of a session, so that each later report lands on the right one.
//!
//! The same call is often heard of twice, from a hook and then from telemetry, and some have no
//! id at all. Only reports from trusted senders get here.

use std::collections::{HashMap, VecDeque};

use agentlog_agents::reader::{End, Said};
use agentlog_agents::{Agent, Approvals, messages};
use agentlog_ledger::event::authority::{Rule, Subject};
use agentlog_ledger::event::claim::{
    About, Ask, Call, CallResult, Channel, Decision, Grant, Prompt, Statement, Verdict,
};
use agentlog_ledger::event::{ProcessId, Time};

use super::lineage::{Kind, Lineage, Node, digest};

const MAX_CALLS: usize = 20_000;
/// How far back a report with no id, or a process, is compared with calls.
const RECENT: usize = 512;

/// The circumstances of a report.
#[derive(Clone, Copy)]
pub struct Heard {
    pub agent: &'static Agent,
    pub channel: Channel,
    pub time: Time,
    pub reporter: Option<ProcessId>,
    /// The conversation, for an agent that runs several side by side.
    pub thread: Option<u64>,
    pub headless: bool,
}

struct Known {
    /// In the ledger. It differs from `given` when the agent gave none, or used one twice.
    id: String,
    given: String,
    agent: &'static Agent,
    reporter: Option<ProcessId>,
    thread: Option<u64>,
    tool: String,
    server: Option<String>,
    input: String,
    target: Option<u64>,
    names_credential: bool,
    started: Time,
    /// Set by its result, its refusal or the end of the turn.
    closed: Option<Time>,
    asked: bool,
    decided: bool,
    ended: bool,
}

impl Known {
    fn is_of(&self, heard: Heard) -> bool {
        self.reporter == heard.reporter && self.thread == heard.thread
    }
}

#[derive(Default)]
pub struct Calls {
    known: VecDeque<Known>,
    count: usize,
    modes: HashMap<(&'static str, Option<u64>, Subject), (Rule, Time)>,
    /// Agents whose hooks work, which makes their telemetry's prompts and starts repeats.
    hooked: Vec<&'static Agent>,
    pub ended: Vec<(Time, String)>,
}

/// A digest of the command, path or host that a call is about.
fn target(call: &Call) -> Option<u64> {
    call.command.as_ref().or(call.paths.first()).or(call.host.as_ref()).map(|text| digest(text))
}

impl Calls {
    /// What a report adds to the record, each statement with the time that it speaks of.
    pub fn hear(&mut self, said: Said, heard: Heard) -> Vec<(Time, Statement)> {
        if heard.channel == Channel::Hook && !self.hooked.contains(&heard.agent) {
            self.hooked.push(heard.agent);
        }
        let is_repeat = heard.channel == Channel::Otlp && self.hooked.contains(&heard.agent);
        let mut statements = Vec::new();
        let last = match said {
            Said::Notice(_) | Said::Prompt(_) if is_repeat => None,
            Said::Notice(notice) => {
                if matches!(&*notice.event, "turn_end" | "end") {
                    let theirs = self.known.iter_mut().filter(|call| call.is_of(heard));
                    theirs.for_each(|call| call.closed = call.closed.or(Some(heard.time)));
                }
                Some(Statement::Notice(notice))
            }
            Said::Prompt(prompt) => Some(Statement::Prompt(Prompt { prompt })),
            Said::Mode(rule) => self.mode(rule, heard).map(Statement::Grant),
            Said::Grant(grant) => Some(Statement::Grant(grant)),
            Said::Call(call) => {
                let is_open = |index: &usize| {
                    self.known[*index].closed.is_none() && self.known[*index].is_of(heard)
                };
                let repeated = self.by_id(&call, heard).filter(is_open);
                repeated.is_none().then(|| Statement::Call(self.open(call, heard)))
            }
            Said::Ask { call, reason } => {
                let awaited =
                    |known: &Known| !known.asked && !known.decided && known.closed.is_none();
                let (index, about) = self.find_or_open(call, heard, awaited, &mut statements);
                self.known[index].asked = true;
                Some(Statement::Ask(Ask { about, reason, headless: heard.headless }))
            }
            Said::Outcome { call, decision, end } => {
                self.outcome(call, decision, end, heard, &mut statements);
                None
            }
        };
        statements.extend(last.map(|statement| (heard.time, statement)));
        statements
    }

    fn mode(&mut self, rule: Rule, heard: Heard) -> Option<Grant> {
        let key = (heard.agent.name, heard.thread, rule.subject);
        // Telemetry can trail a hook that has already told of a later mode.
        if self.modes.get(&key).is_some_and(|(_, since)| heard.time < *since) {
            return None;
        }
        let before = self.modes.insert(key, (rule.clone(), heard.time)).map(|(before, _)| before);
        (before.as_ref() != Some(&rule)).then(|| Grant {
            rules: vec![rule],
            revoked: Vec::from_iter(before),
            ..Grant::default()
        })
    }

    fn outcome(
        &mut self,
        call: Call,
        decision: Option<Decision>,
        end: Option<End>,
        heard: Heard,
        statements: &mut Vec<(Time, Statement)>,
    ) {
        let took =
            end.as_ref().map_or(0, |end| end.took.as_nanos().try_into().unwrap_or(Time::MAX));
        let began = Heard { time: heard.time.saturating_sub(took), ..heard };
        let awaited = |known: &Known| {
            if decision.is_some() { !known.decided } else { !known.ended && known.closed.is_none() }
        };
        let (index, about) = self.find_or_open(call.clone(), began, awaited, statements);
        let known = &mut self.known[index];
        if let Some(decision) = decision {
            known.decided = true;
            if decision.decision == Verdict::Refused {
                known.closed = known.closed.or(Some(heard.time));
            }
            let decision = Decision { about: about.clone(), ..decision };
            statements.push((heard.time, Statement::Decision(decision)));
        }
        if let Some(End { mut output, failed, .. }) = end.filter(|_| !known.ended) {
            // A result need not repeat its call's input.
            if let Some(output) = output.as_mut().filter(|_| known.names_credential) {
                output.withhold();
            }
            (known.ended, known.closed) = (true, Some(heard.time));
            // Telemetry spells an input its own way, so only a hook's can be compared.
            let rewritten = heard.channel == Channel::Hook
                && call.input.size > 0
                && call.input.fingerprint != known.input;
            let (input, command) =
                if rewritten { (Some(call.input), call.command) } else { (None, None) };
            statements.push((
                heard.time,
                Statement::Result(CallResult { about, output, failed, input, command }),
            ));
            if heard.channel == Channel::Hook && self.ended.len() < RECENT {
                self.ended.push((heard.time, known.id.clone()));
            }
        }
    }

    fn by_id(&self, call: &Call, heard: Heard) -> Option<usize> {
        let is_it = |known: &Known| known.given == call.call && known.agent == heard.agent;
        let own = self.known.iter().rposition(|known| is_it(known) && known.is_of(heard));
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
            let mut fitting = recent
                .filter(|(_, known)| known.agent == heard.agent && awaited(known) && fits(known));
            let (index, oldest) = fitting.next()?;
            let overlaps = |(_, next): (usize, &Known)| {
                oldest.closed.is_none_or(|closed| next.started < closed)
            };
            Some((index, fitting.next().is_some_and(overlaps)))
        })
    }

    fn find_or_open(
        &mut self,
        call: Call,
        heard: Heard,
        awaited: impl Fn(&Known) -> bool,
        statements: &mut Vec<(Time, Statement)>,
    ) -> (usize, About) {
        let found = match call.call.is_empty() {
            true => self.by_likeness(&call, heard, awaited),
            false => self.by_id(&call, heard).map(|index| (index, false)),
        };
        let (index, ambiguous) = match found {
            // Telemetry can give the decision first, and the input only with the result.
            Some((index, _)) if self.known[index].input.is_empty() && call.input.size > 0 => {
                let known = &mut self.known[index];
                (known.input, known.target) = (call.input.fingerprint.clone(), target(&call));
                let late = heard.channel == Channel::Otlp;
                statements.push((
                    heard.time,
                    Statement::Call(Call { call: known.id.clone(), late, ..call }),
                ));
                (index, false)
            }
            Some(found) => found,
            None => {
                statements.push((
                    heard.time,
                    Statement::Call(self.open(Call { late: true, ..call }, heard)),
                ));
                (self.known.len() - 1, false)
            }
        };
        (index, About { call: Some(self.known[index].id.clone()), ambiguous })
    }

    fn open(&mut self, call: Call, heard: Heard) -> Call {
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
        self.known.push_back(Known {
            id: id.clone(),
            given: call.call.clone(),
            agent: heard.agent,
            reporter: heard.reporter,
            thread: heard.thread,
            tool: call.tool.clone(),
            server: call.server.clone(),
            input: call.input.fingerprint.clone(),
            target: target(&call),
            names_credential: messages::names_credential(&call),
            started: heard.time,
            closed: None,
            asked: false,
            decided: false,
            ended: false,
        });
        Call { call: id, ..call }
    }

    /// Whether a process descends from one that a tool call started.
    pub fn contain(&self, sender: ProcessId, lineage: &Lineage) -> bool {
        lineage
            .upwards(sender)
            .any(|(process, node)| node.in_call || self.started(process, node, lineage))
    }

    fn started(&self, process: ProcessId, node: Node, lineage: &Lineage) -> bool {
        if node.kind == Kind::Fork {
            return false;
        }
        let earlier = self.known.iter().rev().filter(|call| call.started <= node.began);
        earlier.take(RECENT).any(|call| {
            // A wrapper can change, but a shell that the agent starts during a call is the call's.
            let is_its_shell = node.kind == Kind::Shell
                && call.agent.reports.approvals != Approvals::Stated
                && call.closed.is_none_or(|closed| node.began <= closed)
                && lineage.upwards(process).skip(1).any(|(above, _)| Some(above) == call.reporter);
            call.target == Some(node.command) || is_its_shell
        })
    }
}
