//! The report's prompts and tool calls, each call with all that it did.

use std::cmp::Reverse;
use std::collections::HashMap;

use agentlog_ledger::store::Session;
use agentlog_ledger::wording::{count, thousands};
use anyhow::Result;

use super::budget::{self, clip};
use super::diffs::{self, Patches};
use super::inquiry::Inquiry;
use super::parts::{Clock, Link, Statement};
use crate::analysis::Database;
use crate::analysis::answer::story::{self as told, Deed, Inside};
use crate::analysis::answer::{Absence, Coverage, Severity, Summary, Topic};
use crate::diff::{self, Filter};
use crate::present::answer::{call, chain, story};

const MOST_LISTED: usize = 25;
const MOST_OUTPUT_LINES: usize = 40;
/// Each call's diff takes a query.
const MOST_CALLS_WITH_DIFFS: usize = 200;
const MOST_DIFFS: usize = 8;
const MOST_DIFF_LINES: usize = 80;

pub struct Story {
    pub turns: Vec<Turn>,
    /// Prompts and calls.
    pub left_out: u64,
}

pub struct Turn {
    pub prompt: Option<Prompt>,
    pub calls: Vec<Call>,
}

pub struct Prompt {
    pub link: Link,
    pub time: String,
    pub text: String,
}

pub struct Call {
    pub number: u64,
    /// The severity of its gravest finding, or `refused`.
    pub tone: &'static str,
    pub time: String,
    pub words: String,
    /// Who allowed it, how long it took, and what it touched.
    pub notes: String,
    /// Absent if there was no room.
    pub body: Option<Body>,
}

pub struct Body {
    pub facts: Vec<Statement>,
    pub output: String,
    pub diffs: Vec<diffs::File>,
}

struct Teller<'a> {
    database: &'a Database,
    session: &'a Session,
    story: told::Story,
    insides: HashMap<String, Inside>,
    /// For a call's number, the findings whose act its output had asked for.
    steered: HashMap<u64, Vec<Statement>>,
    patches: Patches,
    coverage: Coverage,
}

impl Story {
    pub fn of(
        database: &Database,
        summary: &Summary,
        inquiry: &Inquiry,
        clock: Clock,
    ) -> Result<Self> {
        let teller = Teller::new(database, summary, inquiry)?;
        let mut deeds: Vec<_> = teller.story.deeds().map(|(deed, _)| deed).collect();
        deeds.sort_by_key(|deed| Reverse(teller.importance(deed)));
        let (mut rows, mut bodies) = (budget::CALLS, budget::CALL_BODIES);
        let (mut calls, mut diffs_left) = (HashMap::new(), MOST_CALLS_WITH_DIFFS);
        for deed in deeds {
            let mut call = teller.call(deed, clock);
            if !rows.spend_on([&call.time, &call.words, &call.notes, &String::new()]) {
                break;
            }
            let has_diff = diffs_left > 0 && deed.files.iter().any(|it| it.in_workspace);
            diffs_left -= usize::from(has_diff);
            call.body = Some(teller.body(deed, has_diff)?).filter(|body| {
                let facts = body.facts.iter().flat_map(Statement::texts);
                bodies.spend_on(
                    facts
                        .chain(body.diffs.iter().flat_map(diffs::File::texts))
                        .chain([&body.output]),
                )
            });
            calls.insert(call.number, call);
        }
        let (mut room, mut story) = (budget::PROMPTS, Self { turns: Vec::new(), left_out: 0 });
        for turn in &teller.story.turns {
            let prompt = turn.prompt.as_ref().map(|it| Prompt {
                link: Link::prompt(it.seq),
                time: clock.tell(it.time),
                text: lines(&it.text, 20),
            });
            let prompt = prompt.filter(|it| room.spend_on([&it.time, &it.text, &it.link.to]));
            let shown: Vec<_> =
                turn.deeds.iter().filter_map(|it| calls.remove(&it.call.number)).collect();
            let has_lost_prompt = turn.prompt.is_some() && prompt.is_none();
            story.left_out += (turn.deeds.len() - shown.len()) as u64 + u64::from(has_lost_prompt);
            if prompt.is_some() || !shown.is_empty() {
                story.turns.push(Turn { prompt, calls: shown });
            }
        }
        Ok(story)
    }
}

impl<'a> Teller<'a> {
    fn new(database: &'a Database, summary: &Summary, inquiry: &Inquiry) -> Result<Self> {
        let mut steered = HashMap::<_, Vec<_>>::new();
        for finding in summary.findings.iter().filter(|it| it.stands()) {
            if let Some(reader) = inquiry.mention(finding).and_then(|it| it.call.as_ref()) {
                let link = Link::finding(finding.seq, &finding.rule);
                let statement = Statement::linked("", link, clip(&finding.summary, 300));
                steered.entry(reader.number).or_default().push(statement);
            }
        }
        Ok(Self {
            database,
            session: &database.sessions()[0].session,
            story: told::Story::of(database, &summary.findings)?,
            insides: Inside::of(database, None)?
                .into_iter()
                .map(|it| (it.id.clone(), it))
                .collect(),
            steered,
            patches: Patches::new(MOST_DIFF_LINES),
            coverage: summary.record.gaps.clone(),
        })
    }

    /// When there is no room for all, the greatest are kept.
    fn importance(&self, deed: &Deed) -> (Option<Severity>, bool) {
        let steered = self.steered.contains_key(&deed.call.number).then_some(Severity::High);
        let has_a_say = deed.call.decision == "refused" || deed.call.approver == "user";
        (gravest(deed).max(steered), has_a_say)
    }

    fn call(&self, deed: &Deed, clock: Clock) -> Call {
        let number = deed.call.number;
        let counted = |total: u64, noun| if total > 0 { count(total, noun) } else { String::new() };
        let mut notes = vec![
            chain::approval(&deed.call),
            story::lasted(deed),
            counted(deed.files_changed, "file"),
            counted(deed.hosts.len() as u64, "host"),
            counted(deed.findings.len() as u64, "finding"),
        ];
        notes.extend(
            self.steered.contains_key(&number).then(|| "read a text that matches a finding".into()),
        );
        notes.retain(|it| !it.is_empty());
        let refused = if deed.call.decision == "refused" { "refused" } else { "" };
        Call {
            number,
            tone: gravest(deed).map_or(refused, Severity::name),
            time: clock.tell(deed.call.time),
            words: clip(&story::words(&self.story, &deed.call), 400),
            notes: notes.join(" · "),
            body: None,
        }
    }

    fn body(&self, deed: &Deed, has_diff: bool) -> Result<Body> {
        let Deed { call, prompt_seq, .. } = deed;
        let inside = self.insides.get(&call.id);
        let output = inside.and_then(|it| it.output(self.session));
        let findings = deed.findings.iter().map(|it| {
            let text = format!("{}: {}", it.severity.name(), clip(&it.summary, 300));
            Statement::linked("", Link::finding(it.seq, &it.rule), text)
        });
        let programs = inside.into_iter().flat_map(|it| &it.programs).map(|it| {
            Statement::linked("", Link::event(it.seq), call::program(it)).toned("recorded")
        });
        let files = deed.files.iter().map(|it| {
            Statement::linked("", Link::event(it.seq), story::file(&self.story, it))
                .toned("recorded")
        });
        let hosts = deed.hosts.iter().map(|it| {
            Statement::linked("", Link::named("host", &it.name).saying(story::host(it)), "")
        });
        let withheld = |topic| {
            let is_withheld = self.coverage.absence(topic) == Absence::Withheld;
            is_withheld
                .then(|| Statement::new("", "lines about this are withheld").toned("caution"))
        };
        let [approval, _] = chain::authority(call, None);
        let facts = [
            list("Findings", findings, deed.findings.len() as u64),
            list(
                "Its output matches",
                self.steered.get(&call.number).into_iter().flatten().cloned(),
                0,
            ),
            list("Followed", prompt_seq.map(|seq| Statement::linked("", Link::prompt(seq), "")), 0),
            vec![
                Statement::linked("Reported", Link::event(call.seq), clip(&call.summary, 2000))
                    .toned("recorded"),
                approval.into(),
                Statement::new("Took", call::outcome(deed)),
            ],
            list(
                "Ran",
                programs.chain(withheld(Topic::Processes)),
                inside.map_or(0, |it| it.programs_run),
            ),
            list("Changed", files.chain(withheld(Topic::Files)), deed.files_changed),
            list("Contacted", hosts.chain(withheld(Topic::Network)), deed.hosts.len() as u64),
            vec![Statement::new("Output", call::about_output(output.as_ref()))],
        ];
        let filter = Filter { call: Some(call.id.clone()), ..Filter::default() };
        let diffs =
            has_diff.then(|| diff::diffs(self.database, self.session, &filter)).transpose()?;
        Ok(Body {
            facts: facts.concat(),
            output: output.map(|it| lines(&it.text, MOST_OUTPUT_LINES)).unwrap_or_default(),
            diffs: diffs
                .into_iter()
                .flatten()
                .take(MOST_DIFFS)
                .map(|it| self.patches.file(&it))
                .collect(),
        })
    }
}

fn gravest(deed: &Deed) -> Option<Severity> {
    deed.findings.iter().map(|it| it.severity).filter(|it| *it > Severity::Low).max()
}

fn list(label: &str, items: impl IntoIterator<Item = Statement>, total: u64) -> Vec<Statement> {
    let mut shown = Statement::list(label, items.into_iter().take(MOST_LISTED));
    if let more @ 1.. = total.saturating_sub(shown.len() as u64) {
        shown.push(Statement::new("", format!("and {} more", thousands(more))));
    }
    shown
}

/// The first lines of a recorded text.
fn lines(text: &str, most: usize) -> String {
    let mut lines = text.lines();
    let shown = lines.by_ref().take(most).map(|it| clip(&it.replace('\t', "    "), 400));
    let shown = Vec::from_iter(shown).join("\n");
    match lines.count() {
        0 => shown,
        more => format!("{shown}\n… and {}", count(more as u64, "more line")),
    }
}
