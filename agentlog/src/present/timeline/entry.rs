//! One row of a timeline or an export: a line of the ledger, or something said about the lines.

use std::sync::Arc;

use agentlog_ledger::event::{self, Group, Line, Payload, ProcessId};
use agentlog_ledger::text::{is_plain, printable};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::describe::summary;
use super::narrator::{Actor, Narrator, Peer};

#[derive(Clone, Debug)]
pub struct Entry {
    pub session: Arc<str>,
    pub seq: u64,
    pub time: Timestamp,
    pub process: Option<ProcessId>,
    pub actor: Option<Actor>,
    pub peer: Option<Peer>,
    pub item: Item,
    pub weight: Weight,
}

/// How much an entry matters, as far as it tells by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Routine,
    /// It could change a finding, and would only crowd a person's screen.
    Telling,
    Notable,
    /// A credential was opened, or a file that runs later was changed, and not by its own program.
    Suspect,
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "nearly every entry is a line")]
pub enum Item {
    /// With the text that was sealed.
    Line(Line, Box<str>),
    Finding(Box<Finding>),
    /// Says that the record is not whole, in an export that has no other row to say it.
    Record {
        summary: String,
        data: Value,
    },
}

/// A row of `read/findings.sql`.
#[derive(Clone, Debug, Deserialize)]
pub struct Finding {
    pub seq: u64,
    time: Timestamp,
    process: Option<ProcessId>,
    /// Tells it from others with the same `seq`. One whose severity rises is shown again.
    pub key: String,
    pub rule: String,
    pub severity: String,
    pub summary: Option<String>,
    pub subject: Option<String>,
    pub technique: Option<String>,
    pub explanation: Option<String>,
    data: Value,
}

impl Entry {
    /// The narrator must be given a session's lines in order.
    pub fn of_line(narrator: &mut Narrator, seq: u64, text: &str) -> Self {
        let line = Line::parse(text);
        let (actor, peer) = narrator.read(seq, &line);
        let (session, time) = (narrator.session.clone(), narrator.wall_time(line.time));
        let process = line.process;
        let item = Item::Line(line, text.into());
        Self { session, seq, time, process, actor, peer, item, weight: Weight::Routine }
    }

    /// The narrator may be far ahead of the finding's line.
    pub fn of_finding(narrator: &Narrator, finding: Finding) -> Self {
        let Finding { seq, time, process, .. } = finding;
        let actor = process.and_then(|process| narrator.actor_at(process, seq));
        let weight = if finding.severity == "low" { Weight::Telling } else { Weight::Notable };
        let (session, item) = (narrator.session.clone(), Item::Finding(finding.into()));
        Self { session, seq, time, process, actor, peer: None, item, weight }
    }

    pub fn line(&self) -> Option<&Line> {
        if let Item::Line(line, _) = &self.item { Some(line) } else { None }
    }

    pub fn finding(&self) -> Option<&Finding> {
        if let Item::Finding(finding) = &self.item { Some(finding) } else { None }
    }

    pub fn payload(&self) -> Option<&Payload> {
        self.line().map(|line| &line.payload)
    }

    pub fn group(&self) -> Option<Group> {
        self.line()?.group()
    }

    pub fn error(&self) -> Option<&str> {
        self.line()?.error.as_deref()
    }

    pub fn program(&self) -> Option<&str> {
        self.actor.as_ref()?.program.name.as_deref()
    }

    pub fn kind(&self) -> &str {
        match &self.item {
            Item::Line(line, _) => &line.name,
            Item::Finding(_) => "finding",
            Item::Record { .. } => "record",
        }
    }

    /// All of it, with the fields that this release does not know. Only for output.
    pub fn data(&self) -> Value {
        match &self.item {
            Item::Line(_, text) => event::as_json(text),
            Item::Finding(finding) => finding.data.clone(),
            Item::Record { data, .. } => data.clone(),
        }
    }

    /// As [`Self::data`], without parsing a line that would be written again just as it is.
    pub fn data_to_write(&self) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Data<'a> {
            Sealed(&'a RawValue),
            Parsed(Value),
        }
        let sealed = match &self.item {
            Item::Line(Line { payload: Payload::Open(_), .. }, text) => Some(&**text),
            _ => None,
        };
        let sealed = sealed.filter(|text| is_plain(text) && !text.contains('\\'));
        let sealed = sealed.and_then(|text| serde_json::from_str(text).ok());
        sealed.map_or_else(|| Data::Parsed(self.data()), Data::Sealed)
    }

    pub fn summary(&self) -> String {
        match &self.item {
            Item::Line(line, _) => summary(line, self.peer.as_ref()),
            Item::Finding(finding) => {
                let Finding { severity, rule, summary, .. } = &**finding;
                let summary = summary.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
                printable(&format!("{} {rule}:{summary}", severity.to_uppercase())).into_owned()
            }
            Item::Record { summary, .. } => summary.clone(),
        }
    }
}
