//! The three lines that `run` ends with.

use std::io::{self, Write};

use anyhow::Result;

use super::{excerpt, findings, none, summary};
use crate::analysis::Database;
use crate::analysis::answer::summary::Record;
use crate::analysis::answer::{Finding, Severity};
use crate::present::count;
use crate::store::{Session, Verified};

/// Prints a session's verdict, its gravest finding and the command to type next, on stderr.
pub fn print_brief(session: Session) -> Result<()> {
    let id = session.id().short();
    let verified = Verified { report: session.check()?, session };
    let record = Record::of(&verified);
    let all = Finding::without_chains(&Database::open([verified])?)?;
    let gravest = all.iter().find(|it| it.stands() && it.severity > Severity::Low);
    let mut found = findings::tally(&all).unwrap_or_else(|| none(&record).to_owned());
    let mut next = format!("agentlog show {id}");
    if let Some(Finding { seq, summary, .. }) = gravest {
        found += &format!("; #{seq} {}", excerpt(summary, 120));
        next += &format!(", or agentlog why {id} {seq}");
    }
    let (verdict, events) =
        (excerpt(&summary::verdict(&record), 200), count(record.events, "event"));
    let text = format!(
        "agentlog: session {id}: {verdict}, {events}\nagentlog: findings: {found}\nagentlog: next: {next}"
    );
    Ok(writeln!(io::stderr(), "{text}")?)
}
