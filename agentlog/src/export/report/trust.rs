//! The top of the report: the verdict, what limits it, and whose session this is.

use agentlog_ledger::Verdict;
use agentlog_ledger::store::Verified;
use agentlog_ledger::wording::{count, thousands};

use super::parts::{Statement, class};
use crate::analysis::answer::{Gap, Summary};
use crate::present::answer::{Tone, summary};
use crate::present::shell_words;

/// A session can have any number of warnings.
const MOST_LIMITS: usize = 12;

pub struct Trust {
    pub tone: &'static str,
    /// A word that stays in sight, if the record is not whole.
    pub flag: Option<&'static str>,
    pub headline: String,
    pub grounds: String,
    pub limits: Vec<Statement>,
    pub identity: Vec<Statement>,
    /// What an auditor compares with the output of `verify`.
    pub seal: Vec<Statement>,
}

impl Trust {
    pub fn of(verified: &Verified, summary: &Summary) -> Self {
        let mut lines = summary::trust(summary);
        let verdict = lines.remove(0);
        let more = lines.len().saturating_sub(MOST_LIMITS) as u64;
        let more = (more > 0).then(|| Statement::new("", count(more, "more warning")));
        Self {
            tone: if verdict.tone == Tone::Plain { "sound" } else { class(verdict.tone) },
            flag: flag(summary),
            headline: headline(summary),
            grounds: Statement::from(verdict).text,
            limits: lines.into_iter().take(MOST_LIMITS).map(Into::into).chain(more).collect(),
            identity: identity(summary),
            seal: seal(verified, summary),
        }
    }
}

fn flag(Summary { record, .. }: &Summary) -> Option<&'static str> {
    match record.verdict {
        Verdict::Complete if record.withheld > 0 => Some("redacted"),
        Verdict::Complete => {
            record.gaps.gaps().iter().any(Gap::is_in_the_record).then_some("has gaps")
        }
        Verdict::EndUnproven => Some("end not proven"),
        verdict => Some(verdict.name()),
    }
}

fn headline(Summary { record, .. }: &Summary) -> String {
    let state = match record.verdict {
        Verdict::Complete if record.gaps.is_whole() => "is complete and verified",
        Verdict::Complete if record.withheld > 0 => "is verified, but redacted",
        Verdict::Complete => "is verified, and has gaps",
        Verdict::Stopped => "is verified, and stops before the session's end",
        Verdict::Live => "is verified so far, and the session is still running",
        Verdict::Interrupted => "is verified, and was interrupted",
        Verdict::EndUnproven => "may have been cut: its end is not proven",
        Verdict::Untrusted => "is not signed by a trusted key",
        Verdict::Truncated => "has been cut short",
        Verdict::Tampered => "has been tampered with",
    };
    format!("The record {state}")
}

fn identity(Summary { session, record, .. }: &Summary) -> Vec<Statement> {
    let time = |time: jiff::Timestamp| time.strftime("%F %T UTC").to_string();
    let ended = match (record.verdict, session.ended) {
        (Verdict::Complete, Some(ended)) => time(ended),
        (Verdict::Live, _) => "not yet".into(),
        _ => "unknown, as the record cannot prove it".into(),
    };
    let status = session.signal.as_ref().map(|signal| format!("killed by {signal}"));
    known([
        ("command", Some(shell_words(&session.argv)).filter(|it| !it.is_empty())),
        ("folder", session.cwd.clone()),
        ("user", session.user.clone()),
        ("host", session.host.clone()),
        ("started", session.started.map(time)),
        ("ended", Some(ended)),
        ("status", status.or(session.exit_code.map(|code| format!("exit {code}")))),
    ])
}

fn seal(Verified { report, session: source }: &Verified, summary: &Summary) -> Vec<Statement> {
    let Summary { session, record, .. } = summary;
    let stamps = source.stamps().ok().filter(|it| !it.is_empty());
    let stamps = stamps.map(|it| format!("{}, which `verify --authority CERT` checks", it.len()));
    let lost = record.lost.iter().map(|(kind, lost)| format!("{} {kind}", thousands(*lost)));
    let lost = Some(lost.collect::<Vec<_>>().join(", ")).filter(|lost| !lost.is_empty());
    known([
        ("session", Some(session.id.clone())),
        ("verdict", Some(format!("{}: {}", record.verdict, record.detail))),
        ("trusted key", report.key.as_ref().map(ToString::to_string)),
        (
            "events",
            Some(format!("{} in {}", thousands(record.events), count(report.blocks(), "block"))),
        ),
        ("lost", lost),
        ("last block", report.last.map(|last| last.hash.to_string())),
        ("timestamps", stamps),
        ("recorder", report.header.as_ref().map(|header| format!("agentlog {}", header.recorder))),
    ])
}

fn known<const N: usize>(facts: [(&str, Option<String>); N]) -> Vec<Statement> {
    facts.into_iter().filter_map(|(label, text)| Some(Statement::new(label, text?))).collect()
}
