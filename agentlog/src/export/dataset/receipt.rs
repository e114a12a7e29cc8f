//! Says how much of a session a data set holds, so that a repeat run adds only what is new.

use agentlog_ledger::event::is_default;
use agentlog_ledger::store::Verified;
use agentlog_ledger::{Id, PublicKey, Verdict};
use anyhow::{Context, Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::export::Destination;
use crate::present::timeline::FilterArgs;

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    #[serde(flatten)]
    pub scope: Scope,
    /// False while the files are being written.
    pub finished: bool,
    pub files: Vec<String>,
}

/// Which of a session's lines an export holds.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// Tells a session from another host's that has taken its id.
    signer: Option<PublicKey>,
    events: u64,
    verdict: String,
    /// The verdict gives no cause to doubt the lines.
    trusted: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    withheld: u64,
    /// Only a limit that falls inside the session.
    #[serde(default, skip_serializing_if = "is_default")]
    since: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    until: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    filters: Vec<String>,
}

#[derive(PartialEq)]
pub enum Step {
    Keep,
    Replace,
}

/// Why one session cannot be added, though others can.
#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    #[error("the data set holds another session under this id; run `agentlog verify --all`")]
    OtherSession,
    #[error("the data set has rows of it that this export lacks; export it whole, or elsewhere")]
    FewerRows,
    #[error("{0} is damaged; delete it to export the session anew")]
    DamagedReceipt(String),
}

impl Scope {
    /// `None` if the whole session lies outside the filter's times.
    pub fn of(Verified { session, report }: &Verified, filter: &FilterArgs) -> Option<Self> {
        let started = session.header().map_or(Timestamp::UNIX_EPOCH, |header| header.started);
        let length = SignedDuration::from_nanos(report.time.try_into().unwrap_or(i64::MAX));
        // Lines can be salvaged from beyond a tampered session's last sound block.
        let ended =
            started.checked_add(length).ok().filter(|_| report.verdict != Verdict::Tampered);
        let ended = ended.unwrap_or(Timestamp::MAX);
        let FilterArgs { since, until, kind, path, host, process, tool_call, notable } = filter;
        let [since, until] = [since, until].map(|moment| moment.map(|it| it.resolve(started)));
        if since.is_some_and(|since| since > ended) || until.is_some_and(|until| until <= started) {
            return None;
        }
        let named = [("kind", &kind[..]), ("path", path), ("host", host), ("process", process)];
        let named = named.into_iter().chain([("tool-call", tool_call.as_slice())]);
        let filters =
            named.flat_map(|(name, all)| all.iter().map(move |it| format!("{name}={it}")));
        let mut filters: Vec<_> = filters.chain(notable.then(|| "notable".into())).collect();
        filters.sort();
        Some(Self {
            signer: session.header().map(|header| header.signer),
            events: report.events,
            verdict: report.verdict.name().into(),
            trusted: report.verdict < Verdict::Untrusted,
            withheld: report.withheld.total(),
            since: since.filter(|&since| since > started),
            until: until.filter(|&until| until <= ended),
            filters,
        })
    }

    pub fn is_filtered(&self) -> bool {
        self.since.is_some() || self.until.is_some() || !self.filters.is_empty()
    }

    /// Whether this has every line that `other` has, on grounds as good.
    fn covers(&self, other: &Self) -> bool {
        let end = |scope: &Self| scope.until.unwrap_or(Timestamp::MAX);
        self.events >= other.events
            && self.trusted >= other.trusted
            && (self.withheld == 0 || self.withheld == other.withheld)
            && self.since <= other.since
            && end(self) >= end(other)
            && (self.filters.is_empty() || self.filters == other.filters)
    }
}

impl Receipt {
    pub fn load(destination: &Destination, id: Id) -> Result<Option<Self>> {
        let Some(bytes) = destination.get(&name(id))? else { return Ok(None) };
        let damaged = || Conflict::DamagedReceipt(name(id));
        let receipt: Self = serde_json::from_slice(&bytes).with_context(damaged)?;
        // These are the files that may be deleted, and others can write to a shared data set.
        let is_own = |file: &String| {
            file.starts_with("view=")
                && file.ends_with(&format!("/{id}.parquet"))
                && file.split('/').all(|part| part != "..")
        };
        ensure!(receipt.files.iter().all(is_own), damaged());
        Ok(Some(receipt))
    }

    pub fn save(&self, destination: &Destination, id: Id) -> Result<()> {
        destination.put(&name(id), |out| Ok(serde_json::to_writer_pretty(out, self)?))
    }

    /// What to do about a new export of the same session. It never costs the data set a row.
    pub fn step_to(
        &self,
        new: &Scope,
        files: &[String],
        destination: &Destination,
    ) -> Result<Step> {
        let old = &self.scope;
        ensure!(old.signer == new.signer, Conflict::OtherSession);
        if new.covers(old) {
            let is_current = new == old && self.files == files && self.is_whole(destination)?;
            return Ok(if is_current { Step::Keep } else { Step::Replace });
        }
        if old.covers(new) && self.is_whole(destination)? {
            return Ok(Step::Keep);
        }
        bail!(Conflict::FewerRows)
    }

    fn is_whole(&self, destination: &Destination) -> Result<bool> {
        self.files
            .iter()
            .try_fold(self.finished, |is_whole, name| Ok(is_whole && destination.has(name)?))
    }
}

/// Spark and Hive pass over a name that begins with an underscore.
fn name(id: Id) -> String {
    format!("_receipts/{id}.json")
}
