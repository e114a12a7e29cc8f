//! One session's entries and findings, verified and filtered, as far as it has come.

use std::collections::BTreeSet;
use std::mem;

use agentlog_ledger::Verdict;
use agentlog_ledger::event::{Group, Payload};
use agentlog_ledger::store::{Cursor, Verified};
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::entry::{Entry, Finding};
use super::filter::{Caused, Filter, FilterArgs};
use super::lookout::Lookout;
use super::narrator::Narrator;
use crate::analysis::{Audience, Database, Refresher, Urgency, snapshot, sql};

/// About how many lines one poll reads, so that one session cannot starve another.
const BATCH: usize = 8192;

#[derive(Clone)]
pub struct StreamOptions {
    pub filter: FilterArgs,
    /// Go on until the session ends.
    pub follow: bool,
    pub findings: bool,
    /// Heartbeats and `index` lines, which say nothing of the agent. `--kind` can ask for them too.
    pub bookkeeping: bool,
}

/// What has been handed out of one session.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub next_seq: u64,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    findings: BTreeSet<(u64, String)>,
    #[serde(default)]
    pub ended: bool,
}

pub struct Stream {
    verified: Verified,
    options: StreamOptions,
    cursor: Cursor,
    narrator: Narrator,
    lookout: Lookout,
    filter: Filter,
    /// The `seq` of the next line to read. A resumed stream reads earlier lines for their context.
    reached: u64,
    is_growing: bool,
    refresher: Option<Refresher<Vec<Finding>>>,
    /// Found, but ahead of the lines so far. The nearest is last.
    findings: Vec<Finding>,
    findings_failed: bool,
    pub position: Position,
    /// The last poll read nothing, so the next can wait.
    pub is_idle: bool,
    /// How soon the lines of the last poll should be judged.
    pub urgency: Option<Urgency>,
    /// For the caller to take and show. Filters do not apply to them.
    pub warnings: Vec<String>,
}

impl Stream {
    pub fn open(verified: Verified, options: &StreamOptions, position: Position) -> Result<Self> {
        let session = &verified.session;
        let started = session.header().map_or(Timestamp::UNIX_EPOCH, |header| header.started);
        // An untrusted session can be live too, and its verdict would not say so.
        let may_grow = verified.report.verdict == Verdict::Live || session.is_live();
        let is_growing = options.follow && may_grow && !verified.report.verdict.is_damaged();
        let mut options = options.clone();
        options.findings &= options.filter.kind.is_empty() || options.filter.names_kind("finding");
        options.bookkeeping |= !options.filter.kind.is_empty();
        let mut stream = Self {
            cursor: if is_growing { verified.follow() } else { verified.read() }?,
            narrator: Narrator::new(&session.id().to_string(), started),
            lookout: Lookout::new(session),
            filter: Filter::new(&options.filter, started),
            refresher: (is_growing && options.findings)
                .then(|| Refresher::start(session.clone(), Audience::Screen, findings)),
            reached: 0,
            is_growing,
            findings: Vec::new(),
            findings_failed: false,
            position,
            is_idle: false,
            urgency: None,
            warnings: Vec::new(),
            options,
            verified,
        };
        if !is_growing && (stream.options.findings || stream.options.filter.tool_call.is_some()) {
            let database = Database::open([stream.verified.clone()])?;
            stream.attribute(&database)?;
            if stream.options.findings {
                stream.take_findings(findings(&database));
            }
        }
        Ok(stream)
    }

    /// The entries that are ready. Ask again until the position says that the stream has ended.
    pub fn poll(&mut self) -> Result<Vec<Entry>> {
        // Asked first: whatever a recorder wrote before it went is then sure to be read.
        let is_last_look = !self.is_growing || !self.verified.session.is_live();
        let (entries, is_drained) = self.read()?;
        self.is_idle = entries.is_empty();
        if let Some(answer) = self.refresher.as_ref().and_then(Refresher::latest) {
            self.take_findings(answer);
        }
        self.urgency =
            entries.iter().filter(|it| !is_bookkeeping(it)).map(|it| it.weight.into()).max();
        if let Some(urgency) = self.urgency {
            self.refresher.iter().for_each(|it| it.request(urgency));
            if self.is_growing && self.options.filter.tool_call.is_some() {
                self.attribute(&snapshot(&self.verified.session)?)?;
            }
        }
        let mut shown = Vec::new();
        for entry in entries {
            self.pass(entry, &mut shown);
            self.release_findings(self.reached, &mut shown);
        }
        // Findings at the end can take a while, so the last lines do not wait for them.
        let has_ended = self.is_idle && is_drained && (is_last_look || self.cursor.is_closed());
        if has_ended && self.is_growing {
            self.conclude()?;
        }
        self.release_findings(if has_ended { u64::MAX } else { self.reached }, &mut shown);
        if has_ended && self.options.findings {
            self.position.findings.clear();
        }
        self.position.ended |= has_ended;
        self.is_idle &= !has_ended;
        Ok(shown)
    }

    /// Takes findings that the caller asked for itself, and gives the new ones that are due.
    pub fn add_findings(&mut self, findings: Vec<Finding>) -> Vec<Entry> {
        let mut shown = Vec::new();
        self.findings = findings;
        self.release_findings(
            if self.position.ended { u64::MAX } else { self.reached },
            &mut shown,
        );
        shown
    }

    /// The session as last verified, which at the end of the stream is its final state.
    pub fn verified(&self) -> &Verified {
        &self.verified
    }

    fn read(&mut self) -> Result<(Vec<Entry>, bool)> {
        let mut entries = Vec::new();
        while entries.len() < BATCH {
            match self.cursor.next_lines() {
                Ok(Some(lines)) => {
                    for (seq, line) in lines.iter() {
                        let mut entry = Entry::of_line(&mut self.narrator, seq, line);
                        entry.weight = self.lookout.weigh(&entry);
                        entries.push(entry);
                    }
                }
                Ok(None) => return Ok((entries, true)),
                // The blocks before the damage are sound. The next poll meets it again.
                Err(_) if self.is_growing && !entries.is_empty() => break,
                Err(error) => return Err(error),
            }
        }
        Ok((entries, false))
    }

    fn pass(&mut self, entry: Entry, shown: &mut Vec<Entry>) {
        self.reached = entry.seq.saturating_add(1);
        let (is_new, before) = (entry.seq >= self.position.next_seq, shown.len());
        let loss = matches!(entry.payload(), Some(Payload::Lost(_))).then(|| entry.summary());
        if self.options.bookkeeping || !is_bookkeeping(&entry) {
            self.filter.pass(entry, shown);
        }
        if !is_new && self.is_resumed() {
            shown.truncate(before);
        } else if let Some(loss) = loss.filter(|_| shown.len() == before) {
            self.warnings.push(format!("the recording lost events here: {loss}"));
        }
        self.position.next_seq = self.position.next_seq.max(self.reached);
    }

    /// Salvaged blocks can come in any order, and none of them has been seen before.
    fn is_resumed(&self) -> bool {
        self.verified.report.verdict != Verdict::Tampered
    }

    fn attribute(&mut self, database: &Database) -> Result<()> {
        let Some(id) = &self.options.filter.tool_call else { return Ok(()) };
        let caused: Option<Caused> = database.first(sql!("read/caused"), json!({ "id": id }))?;
        ensure!(
            caused.is_some() || self.options.follow,
            "the session has no tool call `{id}`; `agentlog calls` lists them"
        );
        self.filter.caused = caused.unwrap_or_default();
        Ok(())
    }

    fn take_findings(&mut self, answer: Result<Vec<Finding>>) {
        match answer {
            Ok(findings) => self.findings = findings,
            Err(_) if mem::replace(&mut self.findings_failed, true) => {}
            Err(error) => self.warnings.push(format!("findings are not shown: {error:#}")),
        }
    }

    fn release_findings(&mut self, before: u64, shown: &mut Vec<Entry>) {
        while let Some(finding) = self.findings.pop_if(|it| it.seq < before) {
            let is_new = self.position.findings.insert((finding.seq, finding.key.clone()));
            let entry = Entry::of_finding(&self.narrator, finding);
            if is_new && self.filter.passes_finding(&entry) {
                shown.push(entry);
            }
        }
    }

    /// Judges the whole ledger once more, as a cut or a change behind the cursor would not show.
    fn conclude(&mut self) -> Result<()> {
        let report = self.verified.session.check().context("cannot check the ended session")?;
        let finding = format!("the session is {}: {}", report.verdict, report.detail);
        ensure!(!report.verdict.is_damaged(), "{finding}\nrun `agentlog verify` on it");
        if report.verdict != Verdict::Complete {
            self.warnings.push(finding);
        }
        self.verified.report = report;
        if self.refresher.take().is_some() {
            self.take_findings(
                Database::open([self.verified.clone()]).and_then(|it| findings(&it)),
            );
        }
        Ok(())
    }
}

fn is_bookkeeping(entry: &Entry) -> bool {
    entry.group() == Some(Group::Bookkeeping)
}

pub fn findings(database: &Database) -> Result<Vec<Finding>> {
    database.all(sql!("read/findings"), ())
}
