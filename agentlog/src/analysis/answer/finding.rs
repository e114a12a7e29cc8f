//! One thing that deserves a look.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Call, Chain};
use crate::analysis::Database;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Low,
    Medium,
    High,
}

impl Severity {
    pub const GRAVEST_FIRST: [Self; 3] = [Self::High, Self::Medium, Self::Low];

    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub session: String,
    pub seq: u64,
    pub time: Timestamp,
    pub process: Option<u64>,
    pub rule: String,
    pub severity: Severity,
    pub summary: String,
    /// What a silence is matched against: the path, host or program.
    pub subject: Option<String>,
    pub evidence: Vec<u64>,
    pub tool_call: Option<String>,
    pub technique: Option<String>,
    pub explanation: String,
    /// The reason for which it was silenced.
    pub silenced: Option<String>,
    /// For data that moved: `seen`, `could` or `opened`, and the way that it went.
    pub certainty: Option<String>,
    pub path: Option<Vec<String>>,
    /// The `seq` of the gravest finding that has the same cause.
    pub incident: u64,
    #[serde(default)]
    pub chain: Chain,
    #[serde(skip_serializing)]
    pub sink: Option<Sink>,
    /// The call that sent its data, if that is not the one in the chain.
    #[serde(default)]
    pub sent_by: Option<Call>,
}

/// The line at which a finding's data left.
#[derive(Clone, Debug, Deserialize)]
pub struct Sink {
    pub seq: u64,
    process: Option<u64>,
    pub tool_call: Option<String>,
}

impl Finding {
    /// Every finding with its chain, silenced ones too, the gravest first.
    pub fn all(database: &Database) -> Result<Vec<Self>> {
        Self::with_chains(database, Self::without_chains(database)?)
    }

    pub fn with_chains(database: &Database, mut findings: Vec<Self>) -> Result<Vec<Self>> {
        let sinks = findings.iter().filter_map(Self::later_sink).map(|it| (it.seq, it.process));
        let effects = findings.iter().map(|it| (it.seq, it.process)).chain(sinks);
        let mut chains = Chain::of(database, effects)?;
        let mut sendings = chains.split_off(findings.len()).into_iter();
        for (finding, chain) in findings.iter_mut().zip(chains) {
            finding.chain = chain;
            finding.sent_by = finding.later_sink().and_then(|_| sendings.next()?.call);
        }
        Ok(findings)
    }

    pub fn without_chains(database: &Database) -> Result<Vec<Self>> {
        database.all(sql!("answer/findings"), ())
    }

    /// Its sink, if that is in another tool call.
    pub fn later_sink(&self) -> Option<&Sink> {
        self.sink.as_ref().filter(|it| it.tool_call.is_some() && it.tool_call != self.tool_call)
    }

    pub fn stands(&self) -> bool {
        self.silenced.is_none()
    }
}
