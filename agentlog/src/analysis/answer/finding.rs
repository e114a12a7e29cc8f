//! One thing that deserves a look.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Chain;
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
}

impl Finding {
    /// Every finding with its chain, silenced ones too, the gravest first.
    pub fn all(database: &Database) -> Result<Vec<Self>> {
        Self::with_chains(database, Self::without_chains(database)?)
    }

    pub fn with_chains(database: &Database, mut findings: Vec<Self>) -> Result<Vec<Self>> {
        let chains = Chain::of(database, findings.iter().map(|it| (it.seq, it.process)))?;
        for (finding, chain) in findings.iter_mut().zip(chains) {
            finding.chain = chain;
        }
        Ok(findings)
    }

    pub fn without_chains(database: &Database) -> Result<Vec<Self>> {
        database.all(sql!("answer/findings"), ())
    }

    pub fn stands(&self) -> bool {
        self.silenced.is_none()
    }
}
