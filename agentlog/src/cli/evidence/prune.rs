//! `agentlog prune`

use std::process::ExitCode;

use agentlog_ledger::store::retention::{self, Candidate, Rule, Scope, Spared};
use agentlog_ledger::store::{Audit, Store};
use agentlog_ledger::wording::warn;
use anyhow::{Context, Result, bail, ensure};
use clap::{ArgGroup, Args};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde_json::{Value, json};

use crate::cli::Global;
use crate::present::{Format, print_records};

const COLUMNS: [&str; 7] = ["session", "name", "ended", "verdict", "bytes", "action", "reason"];

#[derive(Args)]
#[command(group = ArgGroup::new("which").args(["sessions", "older_than"]).required(true).multiple(true))]
pub struct Prune {
    /// Only these sessions
    #[arg(value_name = "SESSION")]
    sessions: Vec<String>,
    /// Only sessions that ended longer ago than this, such as 90d, 6mo or 1y
    #[arg(long, value_name = "AGE", value_parser = cutoff)]
    older_than: Option<Timestamp>,
    /// Erase the stored file contents, and keep the ledgers
    #[arg(long)]
    contents_only: bool,
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Go on even where a session or the store log fails verification
    #[arg(long)]
    unverified: bool,
    /// How to print the sessions
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Prune {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let store = Store::open(&global.store);
        let keeper = (!self.dry_run).then(|| super::existing_keeper(&store)).transpose()?;
        if let Some(fault) =
            Audit::new(store.clone(), &[], None)?.log_fault().filter(|_| !self.unverified)
        {
            bail!(
                "{}, so a legal hold may be lost; look into it, then pass --unverified",
                fault.detail
            );
        }
        let sessions = match self.sessions.is_empty() {
            true => store.sessions()?,
            false => super::filed_sessions(&store, &self.sessions)?,
        };
        let scope = if self.contents_only { Scope::Contents } else { Scope::Session };
        let rule = Rule { scope, before: self.older_than, unverified: self.unverified };
        let mut candidates = retention::plan(&store, &sessions, &rule)?;
        if let Some(keeper) = keeper {
            keeper.prune(&mut candidates, scope)?;
        }
        print_records(self.format, &COLUMNS, candidates.iter().map(|it| self.record(it)))?;

        let spared = || candidates.iter().filter_map(|candidate| candidate.spared);
        let is_damaged = spared().any(|why| why == Spared::Damaged);
        if is_damaged {
            warn("sessions that fail verification were kept; pass --unverified to take them too");
        }
        let is_refused = !self.sessions.is_empty() && spared().next().is_some();
        Ok(if is_damaged || is_refused { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn record(&self, candidate: &Candidate) -> Value {
        let action = match (candidate.spared, self.dry_run, self.contents_only) {
            (Some(_), ..) => "kept",
            (None, true, true) => "would_erase",
            (None, true, false) => "would_prune",
            (None, false, true) => "erased",
            (None, false, false) => "pruned",
        };
        json!({
            "session": candidate.id,
            "name": candidate.name,
            "ended": format!("{:.0}", candidate.ended),
            "verdict": candidate.verdict,
            "bytes": candidate.bytes,
            "action": action,
            "reason": candidate.spared.map(|why| match why {
                Spared::Held => "hold",
                Spared::Live => "live",
                Spared::Damaged => "unverified",
            }),
        })
    }
}

/// The moment that long ago.
pub fn cutoff(age: &str) -> Result<Timestamp> {
    // Taking twelve months for twelve minutes would remove nearly everything.
    let mut units = age.split(|it: char| !it.is_alphabetic());
    ensure!(
        !units.any(|unit| unit.eq_ignore_ascii_case("m")),
        "write `mo` for months, or `min` for minutes"
    );
    let span = age.parse::<Span>().ok().filter(|span| !span.is_negative());
    let span = span.context("write an age such as 12h, 90d, 6mo or 1y")?;
    Ok(Timestamp::now().to_zoned(TimeZone::UTC).checked_sub(span)?.timestamp())
}
