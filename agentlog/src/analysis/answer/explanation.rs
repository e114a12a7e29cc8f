//! Finds the events that a person asks about, and explains each.

use agentlog_ledger::event::{self, Line};
use agentlog_ledger::store::Verified;
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Chain, Finding, Severity};
use crate::analysis::Database;

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Seq(u64),
    /// `.env` and `drop.example` look alike, so a name is tried as both.
    PathOrHost(String),
}

impl From<&str> for Target {
    fn from(typed: &str) -> Self {
        let seq = typed.strip_prefix('#').unwrap_or(typed).parse();
        seq.map_or_else(|_| Self::PathOrHost(typed.into()), Self::Seq)
    }
}

/// The first of the like events of one process.
#[derive(Deserialize)]
pub struct Touch {
    seq: u64,
    times: u64,
}

impl Target {
    /// Changes come before reads, and both before failures.
    pub fn touches(&self, database: &Database) -> Result<Vec<Touch>> {
        match self {
            Self::Seq(seq) => Ok(vec![Touch { seq: *seq, times: 1 }]),
            Self::PathOrHost(typed) => {
                let literal = typed.split(['/', '*', '?', '~']).filter(|part| *part != ".");
                let needle = literal.max_by_key(|part| part.len()).unwrap_or_default();
                database.all(sql!("answer/touches"), json!({ "typed": typed, "needle": needle }))
            }
        }
    }
}

#[derive(Serialize)]
pub struct Explanation {
    pub seq: u64,
    pub time: Timestamp,
    pub process: Option<u64>,
    pub kind: String,
    /// The ledger's line.
    pub data: Value,
    /// How many like it the process made.
    pub times: u64,
    pub connection: Option<Connection>,
    pub chain: Chain,
    /// Those that have it as evidence.
    pub findings: Vec<Finding>,
    /// It, or anything else that its tool call did, raised a finding above `low`.
    #[serde(skip)]
    pub is_alarming: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Connection {
    pub address: String,
    pub port: Option<u64>,
    pub host: Option<String>,
    pub outcome: String,
    pub bytes_sent: Option<u64>,
    pub bytes_received: Option<u64>,
}

impl Explanation {
    pub fn of(database: &Database, touches: &[Touch]) -> Result<Vec<Self>> {
        let verified = database.sessions().first().context("there is no session")?;
        let entries = touches.iter().map(|touch| entry(verified, touch.seq));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        let chains = Chain::of(database, entries.iter().map(|it| (it.seq, it.process)))?;
        let findings = Finding::all(database)?;
        let explain = |((entry, chain), touch): ((Entry, Chain), &Touch)| {
            let line = json!({ "seq": entry.seq, "socket": entry.line.payload.socket() });
            let cites = |finding: &&Finding| finding.evidence.contains(&entry.seq);
            let call = chain.call.as_ref().map(|call| &call.id);
            let is_alarming = (findings.iter().filter(|it| it.severity > Severity::Low))
                .any(|it| cites(&it) || call.is_some() && it.tool_call.as_ref() == call);
            Ok(Self {
                is_alarming,
                seq: entry.seq,
                time: entry.time,
                process: entry.process,
                kind: entry.line.name.into(),
                times: touch.times,
                connection: database.first(sql!("answer/peer"), line)?,
                chain,
                findings: findings.iter().filter(cites).cloned().collect(),
                data: entry.data,
            })
        };
        entries.into_iter().zip(chains).zip(touches).map(explain).collect()
    }
}

struct Entry {
    seq: u64,
    time: Timestamp,
    process: Option<u64>,
    line: Line,
    data: Value,
}

fn entry(verified: &Verified, wanted: u64) -> Result<Entry> {
    let lines = verified.read()?.skip_to(wanted).next_lines()?;
    let line = lines.iter().flat_map(|lines| lines.iter()).find(|(seq, _)| *seq == wanted);
    let (id, last) = (verified.session.id(), verified.report.events.saturating_sub(1));
    let (_, line) = line.with_context(|| {
        format!(
            "session {} has no event #{wanted} to show; its last is #{last}\n\
             name the session first, as in `agentlog why SESSION {wanted}`",
            id.short()
        )
    })?;
    let (data, line) = (event::as_json(line), Line::parse(line));
    let time = verified.session.header().and_then(|header| header.wall_time(line.time));
    let process = line.process.map(Into::into);
    Ok(Entry { seq: wanted, time: time.unwrap_or_default(), process, line, data })
}
