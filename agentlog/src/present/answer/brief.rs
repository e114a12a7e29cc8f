//! The three lines that `run` ends with.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use agentlog_ledger::event::{Group, Kind};
use agentlog_ledger::store::{Session, Verified};
use agentlog_ledger::wording::count;
use anyhow::Result;
use serde_json::Value;

use super::{excerpt, findings, summary};
use crate::analysis::Database;
use crate::analysis::answer::summary::Record;
use crate::analysis::answer::{Coverage, Finding, Severity};

/// Beside the recording's own lines, these tell only of one process's start and end.
const FRAME: [Kind; 6] =
    [Kind::Inherited, Kind::Adopt, Kind::Program, Kind::Exit, Kind::Snapshot, Kind::Repository];
const SYSTEM: [&str; 6] =
    ["/usr/", "/bin/", "/lib", "/etc/ld.so.", "/etc/locale.", "/etc/localtime"];

/// How long a person waits for the prompt.
const PATIENCE: Duration = Duration::from_millis(800);
/// A script's log should not depend on how busy the machine is, so it waits for a ledger this small.
const SMALL_LEDGER: u64 = 256 << 10;

/// Prints a session's verdict, its gravest finding and the command to type next, on stderr.
///
/// It leaves out what would take long, and may return while a thread is still in DuckDB.
pub fn print_brief(session: Session) -> Result<()> {
    let id = session.id().short();
    let mut rows = [
        format!("session {id}: recorded"),
        "the findings take longer to work out".into(),
        format!("next: agentlog show {id}"),
    ];
    let is_hurried =
        io::stderr().is_terminal() || session.ledger()?.metadata()?.len() > SMALL_LEDGER;
    let deadline = is_hurried.then(|| Instant::now() + PATIENCE);
    let (sender, updates) = mpsc::channel();
    thread::spawn(move || {
        let update = |row, text| drop(sender.send(Ok((row, text))));
        work_out(session, update).unwrap_or_else(|error| drop(sender.send(Err(error))));
    });
    let left = || deadline.map_or(Duration::MAX, |it| it.saturating_duration_since(Instant::now()));
    while let Ok(update) = updates.recv_timeout(left()) {
        let (row, text): (usize, String) = update?;
        rows[row] = text;
    }
    Ok(io::stderr().write_all(rows.map(|row| format!("agentlog: {row}\n")).concat().as_bytes())?)
}

/// Gives each row's number and its text, as soon as that is known.
fn work_out(session: Session, update: impl Fn(usize, String)) -> Result<()> {
    let id = session.id().short();
    let verified = Verified { report: session.check()?, session };
    let record = Record::of(&verified);
    let verdict = excerpt(&summary::verdict(&record), 200);
    update(0, format!("session {id}: {verdict}, {}", count(record.events, "event")));
    // Running the rules would take many times as long as such a command did.
    if record.gaps.is_whole() && only_read_system_files(&verified)? {
        update(1, "one process, which only read system files".into());
    } else {
        let database = Database::open([verified.clone()])?;
        let all = Finding::without_chains(&database)?;
        let tally = findings::tally_within(&all, &Coverage::of(&database, &verified)?);
        match all.iter().find(|it| it.stands() && it.severity > Severity::Low) {
            Some(Finding { seq, summary, .. }) => {
                update(1, format!("findings: {tally}; #{seq} {}", excerpt(summary, 120)));
                update(2, format!("next: agentlog show {id}, or agentlog why {id} {seq}"));
            }
            None => update(1, format!("findings: {tally}")),
        }
    }
    Ok(())
}

fn only_read_system_files(verified: &Verified) -> Result<bool> {
    let is_routine = |line: Value| {
        let path = line["path"].as_str().unwrap_or_default();
        let is_system =
            SYSTEM.iter().any(|start| path.starts_with(start)) && !path.contains("/../");
        line["kind"].as_str().and_then(Kind::named).is_some_and(|kind| match kind {
            Kind::Exec => is_system,
            Kind::Open => is_system && line["access"] == "read" && line["created"].is_null(),
            // Without a path, it lists the environment.
            Kind::Secrets => path.is_empty(),
            _ => {
                matches!(kind.group(), Group::Session | Group::Bookkeeping) || FRAME.contains(&kind)
            }
        })
    };
    for lines in verified.read()? {
        if !lines?.iter().all(|(_, line)| serde_json::from_str(line).is_ok_and(is_routine)) {
            return Ok(false);
        }
    }
    Ok(true)
}
