//! Follows the tool calls of a session, so that each report adds only what is new.
//!
//! Only reports from trusted senders get here.

use std::collections::HashMap;

use agentlog_agents::Approvals;
use agentlog_agents::reader::{End, Said};
use agentlog_ledger::event::authority::{Rule, Subject};
use agentlog_ledger::event::claim::{
    About, Approver, Ask, Basis, Call, CallResult, Channel, Decision, Grant, Prompt, Statement,
    Verdict,
};
use agentlog_ledger::event::{ProcessId, Time};

use super::lineage::{Kind, Lineage, Node};
use super::pairing::{Heard, Known, Pairing, RECENT, Thread};

const SECOND: Time = 1_000_000_000;

#[derive(Default)]
pub struct Calls {
    pairing: Pairing,
    modes: HashMap<(Thread, Subject), (Rule, Time)>,
    /// The agents and processes whose hooks work, which makes their telemetry's prompts and starts
    /// repeats.
    hooked: Vec<(&'static str, Option<ProcessId>)>,
    pub ended: Vec<(Time, String)>,
}

impl Calls {
    /// What a report adds to the record, each statement with the time that it speaks of.
    pub fn hear(&mut self, said: Said, heard: Heard) -> Vec<(Time, Statement)> {
        let speaker = (heard.agent.name, heard.reporter);
        if heard.channel == Channel::Hook && !self.hooked.contains(&speaker) {
            self.hooked.push(speaker);
        }
        let is_repeat = heard.channel == Channel::Otlp && self.hooked.contains(&speaker);
        let mut statements = Vec::new();
        let last = match said {
            Said::Notice(_) | Said::Prompt(_) if is_repeat => None,
            Said::Notice(notice) => {
                if matches!(&*notice.event, "turn_end" | "end") {
                    let known = self.pairing.known.iter_mut();
                    let theirs = known.filter(|call| call.opened.thread() == heard.thread());
                    theirs.for_each(|call| call.closed = call.closed.or(Some(heard.time)));
                }
                Some(Statement::Notice(notice))
            }
            Said::Prompt(prompt) => Some(Statement::Prompt(Prompt { prompt })),
            Said::Mode(rule) => self.mode(rule, heard).map(Statement::Grant),
            Said::Grant(grant) => Some(Statement::Grant(grant)),
            Said::Call(call) => self.call(call, heard).map(Statement::Call),
            Said::Ask { call, reason } => {
                // Telemetry can tell of the answer before the hook's question has been read.
                let awaited = |known: &Known| {
                    !known.asked && known.closed.is_none_or(|closed| heard.time <= closed)
                };
                let (index, about) = self.find_or_open(call, heard, awaited, &mut statements);
                self.pairing.known[index].asked = true;
                Some(Statement::Ask(Ask { about, reason, headless: heard.headless }))
            }
            Said::Outcome { call, decision, end } => {
                self.outcome(call, decision, end, heard, &mut statements);
                None
            }
            Said::Unrun { call, decision, end } => {
                self.unrun(call, decision, end, heard, &mut statements);
                None
            }
        };
        statements.extend(last.map(|statement| (heard.time, statement)));
        statements
    }

    fn call(&mut self, call: Call, heard: Heard) -> Option<Call> {
        let same = self.pairing.by_id(&call, heard).map(|index| &mut self.pairing.known[index]);
        match same.filter(|known| known.opened.thread() == heard.thread()) {
            // Telemetry overtook the hook, which says more.
            Some(known) if known.late && known.closed.is_none_or(|at| heard.time <= at) => {
                known.describe(&call);
                Some(Call { call: known.id.clone(), ..call })
            }
            Some(known) if known.closed.is_none() => None,
            _ => Some(self.pairing.open(call, heard)),
        }
    }

    fn unrun(
        &mut self,
        call: Call,
        decision: Option<Decision>,
        end: End,
        heard: Heard,
        statements: &mut Vec<(Time, Statement)>,
    ) {
        let known = self.pairing.by_id(&call, heard).map(|index| &self.pairing.known[index]);
        if known.is_some_and(|known| known.ended.is_some()) {
            return;
        }
        // It asked, and nobody was there to say yes.
        let unanswered = known.filter(|known| known.asked && heard.headless).map(|_| Decision {
            decision: Verdict::Refused,
            approver: Approver::Automatic,
            basis: Basis::Inferred,
            ..Decision::default()
        });
        let decision = decision.or(unanswered).filter(|_| known.is_none_or(|known| !known.decided));
        self.outcome(call, decision, Some(end), heard, statements);
    }

    fn mode(&mut self, rule: Rule, heard: Heard) -> Option<Grant> {
        // A harness may report from any number of processes.
        let is_harness = heard.agent.reports.approvals == Approvals::Stated;
        let thread = Heard { reporter: heard.reporter.filter(|_| !is_harness), ..heard }.thread();
        let key = (thread, rule.subject);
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
        let awaited = |known: &Known| match known.ended {
            _ if decision.is_some() => !known.decided,
            None => known.closed.is_none(),
            // Telemetry got there first. Its call's own hook ran within moments of that.
            Some(channel) => {
                channel != heard.channel && known.closed.is_some_and(|at| heard.time <= at + SECOND)
            }
        };
        let (index, about) = self.find_or_open(call.clone(), began, awaited, statements);
        let known = &mut self.pairing.known[index];
        if let Some(decision) = decision {
            known.decided = true;
            if decision.decision == Verdict::Refused {
                known.closed = known.closed.or(Some(heard.time));
            }
            let decision = Decision { about: about.clone(), ..decision };
            statements.push((heard.time, Statement::Decision(decision)));
        }
        // A hook gives the output and telemetry may not, so the hook's result is never a repeat of it.
        let is_news = |end: &End| match (known.ended, heard.channel) {
            (None, Channel::Otlp) => known.late || end.failed || end.output.is_some(),
            (None, _) | (Some(Channel::Otlp), Channel::Hook) => true,
            (Some(_), _) => false,
        };
        if let Some(End { mut output, failed, .. }) = end.filter(is_news) {
            // A result need not repeat its call's input.
            if let Some(output) = output.as_mut().filter(|_| known.names_credential) {
                output.withhold();
            }
            (known.ended, known.closed) = (Some(heard.channel), Some(heard.time));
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
            if heard.channel != Channel::Otlp && self.ended.len() < RECENT {
                self.ended.push((heard.time, known.id.clone()));
            }
        }
    }

    fn find_or_open(
        &mut self,
        call: Call,
        heard: Heard,
        awaited: impl Fn(&Known) -> bool,
        statements: &mut Vec<(Time, Statement)>,
    ) -> (usize, About) {
        let (index, ambiguous) = match self.pairing.find(&call, heard, awaited) {
            // Telemetry can give the decision first, and the input only with the result.
            Some((index, _))
                if self.pairing.known[index].input.is_empty() && call.input.size > 0 =>
            {
                let known = &mut self.pairing.known[index];
                let late = heard.channel == Channel::Otlp;
                let call = Call { call: known.id.clone(), late, ..call };
                known.describe(&call);
                statements.push((heard.time, Statement::Call(call)));
                (index, false)
            }
            Some(found) => found,
            None => {
                let call = self.pairing.open(Call { late: true, ..call }, heard);
                statements.push((heard.time, Statement::Call(call)));
                (self.pairing.known.len() - 1, false)
            }
        };
        (index, About { call: Some(self.pairing.known[index].id.clone()), ambiguous })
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
        let earlier = self.pairing.known.iter().rev().filter(|call| call.opened.time <= node.began);
        earlier.take(RECENT).any(|call| {
            let Heard { agent, reporter, .. } = call.opened;
            let is_harness = agent.reports.approvals == Approvals::Stated;
            let is_below = || lineage.upwards(process).skip(1).any(|(it, _)| Some(it) == reporter);
            // A wrapper can change, but a shell that the agent starts during a call is the call's.
            let is_its_shell = node.kind == Kind::Shell
                && !is_harness
                && call.closed.is_none_or(|closed| node.began <= closed);
            call.runs(node.command) || is_its_shell && is_below()
        })
    }
}
