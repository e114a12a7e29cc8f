//! Puts what `verify` found into words, and into records for scripts.

use std::collections::BTreeMap;
use std::io::{self, Write};

use agentlog_ledger::event::Time;
use agentlog_ledger::store::{Attestation, Inventory, Outcome, Proof};
use agentlog_ledger::text::printable;
use agentlog_ledger::wording::{count, thousands};
use agentlog_ledger::{Counts, Damage, Hash, Id, PublicKey, Report, Verdict};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

#[derive(Serialize)]
pub struct Record<'a> {
    session: Option<Id>,
    verdict: &'static str,
    events: Option<u64>,
    lost: Option<u64>,
    detail: &'a str,
    blocks: Option<u64>,
    started: Option<Timestamp>,
    ended: Option<Timestamp>,
    /// The last good block's hash.
    hash: Option<Hash>,
    signer: Option<PublicKey>,
    /// The trusted key's name and id.
    key: Option<String>,
    anchored: Option<u64>,
    lost_by_kind: Option<&'a Counts>,
    withheld: Option<&'a Counts>,
    shown_in_full: Option<Vec<&'a str>>,
    damage: Option<&'a Damage>,
    contents: Option<&'a Inventory>,
    timestamp: Option<Stamped<'a>>,
}

#[derive(Serialize)]
struct Stamped<'a> {
    block: u64,
    #[serde(flatten)]
    attestation: &'a Attestation,
}

impl Record<'_> {
    pub const BRIEF: [&'static str; 6] = ["session", "verdict", "events", "lost", "key", "detail"];
    pub const COLUMNS: [&'static str; 18] = [
        "session",
        "verdict",
        "events",
        "lost",
        "detail",
        "blocks",
        "started",
        "ended",
        "hash",
        "signer",
        "key",
        "anchored",
        "lost_by_kind",
        "withheld",
        "shown_in_full",
        "damage",
        "contents",
        "timestamp",
    ];
}

impl<'a> From<&'a Outcome> for Record<'a> {
    fn from(outcome: &'a Outcome) -> Self {
        let report = outcome.report.as_ref();
        let header = report.and_then(|report| report.header.as_ref());
        Self {
            session: outcome.session,
            verdict: outcome.standing.name(),
            events: report.map(|report| report.events),
            lost: report.map(|report| report.lost.total()),
            detail: &outcome.detail,
            blocks: report.map(Report::blocks),
            started: header.map(|header| header.started),
            ended: report.and_then(|report| wall_time(report, report.time)),
            hash: report.and_then(|report| Some(report.last?.hash)),
            signer: header.map(|header| header.signer),
            key: report.and_then(|report| Some(report.key.as_ref()?.label())),
            anchored: report.and_then(|report| report.anchored),
            lost_by_kind: report.map(|report| &report.lost),
            withheld: report.map(|report| &report.withheld),
            shown_in_full: report.map(shown_in_full),
            damage: report.and_then(|report| report.damage.as_ref()),
            contents: outcome.contents.as_ref(),
            timestamp: (outcome.proof.as_ref())
                .map(|it| Stamped { block: it.mark.index, attestation: &it.attestation }),
        }
    }
}

/// One session, for people.
pub fn describe(out: &mut impl Write, outcome: &Outcome) -> io::Result<()> {
    let mut line = |label: &str, text: &str| writeln!(out, "{label:<9} {}", printable(text));
    line("VERDICT", &format!("{}: {}", outcome.standing.name(), outcome.detail))?;
    if let Some(session) = outcome.session {
        line("SESSION", &session.to_string())?;
    }
    let Some(report) = &outcome.report else { return Ok(()) };
    if let Some(damage) = &report.damage {
        line("DAMAGE", &extent(report, damage))?;
    }
    let (events, blocks) = (count(report.events, "event"), count(report.blocks(), "block"));
    let until = wall_time(report, report.time).map(|time| format!(", up to {time:.0}"));
    line("CHECKED", &format!("{events} in {blocks}{}", until.unwrap_or_default()))?;
    match report.lost.total() {
        0 => line("LOST", "0")?,
        lost => line("LOST", &format!("{}: {}", thousands(lost), by_kind(&report.lost)))?,
    }
    match (&report.key, &report.header) {
        (Some(key), _) => line("KEY", &format!("{}, trusted", key.label()))?,
        (None, Some(header)) => line("KEY", &format!("{}, not trusted", header.signer))?,
        (None, None) => {}
    }
    match report.anchored {
        Some(block) if block + 1 == report.blocks() => {
            line("ANCHORED", "up to the last of those blocks")?
        }
        Some(block) => line("ANCHORED", &format!("up to block {block}"))?,
        None => line("ANCHORED", "no anchor was checked")?,
    }
    if let Some(proof) = &outcome.proof {
        line("TIME", &existence(report, proof))?;
    } else if outcome.has_unchecked_stamps {
        line("TIME", "it has timestamps; check them with --authority CERT")?;
    }
    if let Some(Inventory { intact, absent, damaged }) = &outcome.contents
        && intact + absent + damaged.len() as u64 > 0
    {
        let (intact, damaged) = (count(*intact, "file"), damaged.len());
        line(
            "CONTENTS",
            &format!("{intact} intact, {absent} erased or left out, {damaged} damaged"),
        )?;
    }
    if report.withheld.total() > 0 {
        line("WITHHELD", &by_kind(&report.withheld))?;
        line("IN FULL", &shown_in_full(report).join(", "))?;
    }
    match report.verdict {
        Verdict::Untrusted => {
            line("NEXT", "get `agentlog key export` from its host, and pass that as --key")
        }
        Verdict::Tampered | Verdict::Truncated => line(
            "NEXT",
            "keep a copy as it is; read commands take --unverified to show what is left",
        ),
        _ => Ok(()),
    }
}

/// `3 complete, 1 missing`.
pub fn tally(outcomes: &[Outcome]) -> String {
    let mut totals = BTreeMap::<_, u64>::new();
    for outcome in outcomes {
        *totals.entry(outcome.standing.name()).or_default() += 1;
    }
    let totals: Vec<_> = totals.iter().map(|(name, total)| format!("{total} {name}")).collect();
    if totals.is_empty() { "the store has no sessions".into() } else { totals.join(", ") }
}

/// A record that was forged later has a late token, so the delay is part of the answer.
fn existence(report: &Report, Proof { mark, attestation }: &Proof) -> String {
    let Attestation { time, authority } = attestation;
    if mark.index + 1 < report.blocks() {
        return format!("up to block {} it existed at {time:.0}, says {authority}", mark.index);
    }
    let delay = wall_time(report, report.time).map(|end| {
        let seconds = time.as_second() - end.as_second();
        let side = if seconds < 0 { "before" } else { "after" };
        format!(
            ", {:#} {side} its end by the host's clock",
            SignedDuration::from_secs(seconds.abs())
        )
    });
    format!("all of it existed at {time:.0}{}, says {authority}", delay.unwrap_or_default())
}

fn extent(report: &Report, damage: &Damage) -> String {
    let seqs = match damage.last_seq {
        Some(last) => format!("seq {} to {last}", damage.first_seq),
        None => format!("from seq {}", damage.first_seq),
    };
    let to = damage.to_time.and_then(|time| wall_time(report, time));
    match (wall_time(report, damage.from_time), to) {
        (Some(from), Some(to)) => format!("{seqs}, sealed between {from:.3} and {to:.3}"),
        (Some(from), None) => format!("{seqs}, sealed after {from:.3}"),
        (None, _) => seqs,
    }
}

fn shown_in_full(report: &Report) -> Vec<&str> {
    let kinds = report.shown.0.keys().filter(|kind| !report.withheld.0.contains_key(*kind));
    kinds.map(String::as_str).collect()
}

fn by_kind(counts: &Counts) -> String {
    let counts = counts.0.iter().map(|(kind, count)| format!("{} {kind}", thousands(*count)));
    counts.collect::<Vec<_>>().join(", ")
}

fn wall_time(report: &Report, time: Time) -> Option<Timestamp> {
    report.header.as_ref()?.wall_time(time)
}
