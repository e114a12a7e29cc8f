//! Looks into the gravest findings as `why` would: their evidence, their act, and what steered it.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Deserialize;

use super::budget::clip;
use super::parts::{Link, Statement};
use crate::analysis::answer::steering::{Mention, Steering};
use crate::analysis::answer::{Call, Explanation, Finding, Severity, Summary, Target};
use crate::analysis::{Database, sql};
use crate::present::answer::{chain, steering};

const MOST_FINDINGS: usize = 20;
pub const MOST_LEAKS: usize = 3;
pub const MOST_EVIDENCE: usize = 6;

pub struct Inquiry {
    pub leaks: Vec<Leak>,
    is_sound: bool,
    events: HashMap<u64, (Explanation, Steering)>,
}

/// Something that left the machine.
#[derive(Deserialize)]
pub struct Leak {
    /// Of the line that sent it.
    pub seq: u64,
    pub text: String,
}

impl Inquiry {
    pub fn of(database: &Database, summary: &Summary) -> Result<Self> {
        // The lines of a damaged ledger cannot be looked up by number.
        let is_sound = !summary.record.verdict.is_damaged();
        let leaks = database.all(sql!("export/report/leaks"), ())?;
        let mut inquiry = Self { leaks, is_sound, events: HashMap::new() };
        let grave = summary.findings.iter().filter(|it| it.stands() && it.severity > Severity::Low);
        let seqs = (grave.take(MOST_FINDINGS))
            .flat_map(|it| it.evidence.iter().copied().take(MOST_EVIDENCE).chain([it.seq, act(it)]))
            .chain(inquiry.leaks.iter().take(MOST_LEAKS).map(|it| it.seq));
        let seqs: BTreeSet<_> =
            seqs.filter(|seq| is_sound && *seq < summary.record.events).collect();
        let touches = seqs.iter().map(|seq| Target::Seq(*seq).touches(database));
        let touches: Vec<_> = touches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        if !touches.is_empty() {
            let explanations = Explanation::of(database, &touches)?;
            let steered = Steering::of(database, &explanations)?;
            inquiry.events = seqs.into_iter().zip(explanations.into_iter().zip(steered)).collect();
        }
        Ok(inquiry)
    }

    /// The tool call behind an event that was looked into.
    pub fn call(&self, seq: u64) -> Option<&Call> {
        self.events.get(&seq)?.0.chain.call.as_ref()
    }

    pub fn mention(&self, finding: &Finding) -> Option<&Mention> {
        let seqs = [act(finding), finding.seq];
        seqs.iter().find_map(|seq| self.events.get(seq)?.1.steered_by.as_ref())
    }

    pub fn event(&self, seq: u64) -> Statement {
        let text = self.events.get(&seq).map(|(it, _)| chain::event(it));
        Statement::linked("", Link::event(seq), text.unwrap_or_default()).toned("recorded")
    }

    /// The call behind a finding, who allowed it, what had been asked, and the text that steered it.
    pub fn account(&self, finding: &Finding) -> Vec<Statement> {
        let chain = &finding.chain;
        let mut account = Vec::new();
        if let Some(call) = finding.sent_by.as_ref().or(chain.call.as_ref()) {
            let [approval, _] = chain::authority(call, None);
            let doubt = if call.ambiguous { " (one of several that fit)" } else { "" };
            let words = format!("{}: {}{doubt}", call.tool, clip(&call.summary, 300));
            account.push(
                Statement::linked("Which call", Link::call(call.number), words).toned("recorded"),
            );
            let script = chain.steps.first().and_then(|it| it.install_script.as_ref());
            account.extend(script.map(|it| Statement::new("", format!("through the {it}"))));
            account.extend(chain.call.as_ref().filter(|it| it.id != call.id).map(|it| {
                let text = format!("had read the data, {}", chain::approval(it));
                Statement::linked("", Link::call(it.number), text)
            }));
            account.push(Statement { label: "Who allowed it".into(), ..approval.into() });
            account.extend(call.prompt.as_ref().map(|it| {
                let text = clip(&it.text, 240);
                Statement::linked("The user asked", Link::prompt(it.seq), text)
            }));
        } else if finding.process.is_some() {
            let cause = chain::in_brief(chain, 160);
            account.push(Statement::new("Which program", cause).toned("recorded"));
            account.push(Statement::new(
                "Who allowed it",
                "unknown: no reported tool call is tied to it",
            ));
        }
        account.extend(Statement::list("Which text asked for it", self.steering(finding)));
        account
    }

    fn steering(&self, finding: &Finding) -> Vec<Statement> {
        let Some(mention) = self.mention(finding) else {
            let searched = self.events.get(&act(finding)).filter(|(it, _)| it.chain.call.is_some());
            let text = searched.map(|(_, steering)| match steering.unsearched_texts {
                0 => "no text that the model had read was the first to mention it",
                _ => "none was found, but some of what the model had read was erased, withheld or never kept",
            });
            let text =
                text.or((!self.is_sound).then_some("not looked for, as the record is damaged"));
            return Vec::from_iter(text.map(|it| Statement::new("", it).toned("quiet")));
        };
        let place = steering::whereabouts(&mention.place);
        let source = match &mention.call {
            Some(reader) => {
                Statement::linked("", Link::call(reader.number), format!("read {place}:"))
            }
            None => Statement::linked(
                "",
                Link::event(mention.seq),
                format!("the agent loaded {place}:"),
            ),
        };
        let grounds = format!("{} {}", steering::grounds(mention), steering::CAUTION);
        vec![
            source,
            Statement::new("", &mention.quotation).toned("quotation"),
            Statement::new("", grounds).toned("quiet"),
        ]
    }
}

/// Data can be read in one call and sent in another. The sending is then the act.
fn act(finding: &Finding) -> u64 {
    finding.sink.as_ref().map_or(finding.seq, |it| it.seq)
}
