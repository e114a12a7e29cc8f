//! What a session did, in the parts that `show` and the report tell. The fields are `show`'s JSON.

use std::collections::{BTreeMap, HashSet};

use agentlog_ledger::Verdict;
use agentlog_ledger::store::Verified;
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Coverage, Finding};
use crate::analysis::Database;

#[derive(Serialize)]
pub struct Summary {
    pub session: Overview,
    pub record: Record,
    pub granted: Granted,
    pub calls: Vec<Calls>,
    /// Silenced ones too.
    pub findings: Vec<Finding>,
    pub secrets: Secrets,
    pub network: Vec<Destination>,
    pub changed: Changed,
    pub ran: Activity,
    /// Every file event, by area.
    pub folded: Vec<Count>,
}

#[derive(Serialize, Deserialize)]
pub struct Overview {
    pub id: String,
    pub name: Option<String>,
    pub agent: Option<String>,
    pub argv: Vec<String>,
    pub user: Option<String>,
    pub host: Option<String>,
    pub cwd: Option<String>,
    pub home: Option<String>,
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    pub agent_ended: Option<Timestamp>,
    pub exit_code: Option<i64>,
    pub signal: Option<String>,
}

/// How far the rest can be trusted.
#[derive(Serialize)]
pub struct Record {
    pub verdict: Verdict,
    pub detail: String,
    pub signer: Option<String>,
    pub anchored: bool,
    /// What the tree did before the recording is unknown.
    pub attached: bool,
    pub events: u64,
    pub lost: BTreeMap<String, u64>,
    pub withheld: u64,
    pub missing_probes: Vec<String>,
    pub warnings: Vec<Warning>,
    pub gaps: Coverage,
}

#[derive(Serialize, Deserialize)]
pub struct Warning {
    pub seq: u64,
    pub code: String,
    pub message: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Granted {
    /// The agent's mode and sandbox at the start.
    pub modes: Vec<String>,
    pub policy_rules: u64,
    pub allow_rules: u64,
    pub deny_rules: u64,
    pub widenings: Vec<Widening>,
}

#[derive(Serialize, Deserialize)]
pub struct Widening {
    pub seq: u64,
    pub time: Timestamp,
    pub kind: String,
    pub scope: String,
    pub previous: Option<String>,
}

/// The tool calls that one kind of approver let run, or that were `refused`.
#[derive(Serialize, Deserialize)]
pub struct Calls {
    pub approver: String,
    /// How it is known that a user approved.
    pub basis: Option<String>,
    pub calls: u64,
    /// Those that should have started a process, and those that are known to have.
    pub commands: u64,
    pub matched: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Secrets {
    pub unexpected: Vec<Credential>,
    pub expected: Vec<Credential>,
    pub environment: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Credential {
    pub seq: u64,
    pub path: String,
    pub label: String,
    pub program: String,
}

#[derive(Serialize, Deserialize)]
pub struct Destination {
    pub seq: u64,
    pub name: String,
    pub local: bool,
    pub attempts: u64,
    pub reached: bool,
    pub bytes_sent: Option<u64>,
    pub bytes_received: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Changed {
    pub edited: u64,
    pub created: u64,
    pub moved: u64,
    pub deleted: u64,
    pub outside: u64,
    /// Also outside the workspace: in caches, temporary folders and the agent's own state.
    pub outside_in_scratch: u64,
    /// The restore list, summed by top folder.
    pub deleted_from: Vec<Count>,
}

#[derive(Serialize, Deserialize)]
pub struct Activity {
    pub processes: u64,
    pub install_scripts: u64,
    pub not_ended: u64,
    pub privilege_gains: u64,
    pub containers: u64,
    /// The services outside the tree that were given work.
    pub hand_offs: Vec<String>,
    /// io_uring requests that have no event of their own.
    pub uring_requests: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Count {
    pub name: String,
    pub count: u64,
}

impl Summary {
    pub fn of(database: &Database) -> Result<Self> {
        let (findings, rest) = database.both(Finding::all, Self::without_findings)?;
        Ok(Self { findings, ..rest })
    }

    fn without_findings(database: &Database) -> Result<Self> {
        let verified = database.sessions().first().context("there is no session")?;
        let kinds = kinds(database)?;
        let has = |wanted: &[&str]| wanted.iter().any(|kind| kinds.contains(*kind));
        Ok(Self {
            session: only_row(database, sql!("answer/overview"))?,
            record: Record {
                warnings: database.all(sql!("answer/warnings"), ())?,
                gaps: Coverage::of(database, verified)?,
                ..Record::of(verified)
            },
            granted: match has(&["policy", "settings", "grant", "tool_decision"]) {
                true => only_row(database, sql!("answer/granted"))?,
                false => Granted::default(),
            },
            calls: match has(&["tool_call"]) {
                true => database.all(sql!("answer/calls"), ())?,
                false => Vec::new(),
            },
            findings: Vec::new(),
            secrets: only_row(database, sql!("answer/secrets"))?,
            network: match has(&["connect", "send"]) {
                true => database.all(sql!("answer/network"), ())?,
                false => Vec::new(),
            },
            changed: only_row(database, sql!("answer/changed"))?,
            ran: only_row(database, sql!("answer/activity"))?,
            folded: database.all(sql!("answer/folded"), ())?,
        })
    }
}

impl Record {
    /// As much as is known without a database.
    pub fn of(verified: &Verified) -> Self {
        let Verified { session, report } = verified;
        Self {
            verdict: report.verdict,
            detail: report.detail.clone(),
            signer: report.key.as_ref().map(|key| key.label()),
            anchored: report.anchored.is_some(),
            attached: session.intro().command.as_ref().is_some_and(|command| command.attached),
            events: report.events,
            lost: report.lost.0.clone(),
            withheld: report.withheld.total(),
            missing_probes: session.header().map(|it| it.missing.clone()).unwrap_or_default(),
            warnings: Vec::new(),
            gaps: Coverage::of_ledger(verified),
        }
    }

    pub fn total_lost(&self) -> u64 {
        self.lost.values().fold(0, |total, lost| total.saturating_add(*lost))
    }
}

fn only_row<T: DeserializeOwned>(database: &Database, sql: &str) -> Result<T> {
    database.first(sql, ())?.context("there is no session")
}

/// The kinds of line that the sessions hold, other than file events.
fn kinds(database: &Database) -> Result<HashSet<String>> {
    #[derive(Deserialize)]
    struct Row {
        kind: String,
    }
    let rows = database.all::<Row>(sql!("answer/kinds"), ())?;
    Ok(rows.into_iter().map(|row| row.kind).collect())
}
