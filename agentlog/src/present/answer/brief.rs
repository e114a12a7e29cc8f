//! The three lines that `run` ends with.

use std::io::{self, Write};

use agentlog_ledger::store::{Session, Verified};
use agentlog_ledger::wording::count;
use anyhow::Result;
use serde_json::Value;

use super::{excerpt, findings, summary};
use crate::analysis::Database;
use crate::analysis::answer::summary::Record;
use crate::analysis::answer::{Coverage, Finding, Severity};

/// Kinds of line that tell of the recording, or of one process's start and end.
const FRAME: [&str; 15] = [
    "header",
    "host",
    "user",
    "command",
    "recorder",
    "warning",
    "inherited",
    "intake",
    "adopt",
    "exit",
    "agent_exit",
    "heartbeat",
    "snapshot",
    "repository",
    "close",
];
const SYSTEM: [&str; 6] =
    ["/usr/", "/bin/", "/lib", "/etc/ld.so.", "/etc/locale.", "/etc/localtime"];

/// Prints a session's verdict, its gravest finding and the command to type next, on stderr.
pub fn print_brief(session: Session) -> Result<()> {
    let id = session.id().short();
    let verified = Verified { report: session.check()?, session };
    let record = Record::of(&verified);
    let mut next = format!("agentlog show {id}");
    // Running the rules would take many times as long as such a command did.
    let found = if record.gaps.is_whole() && only_read_system_files(&verified)? {
        "one process, which only read system files".to_owned()
    } else {
        let database = Database::open([verified.clone()])?;
        let all = Finding::without_chains(&database)?;
        let tally = findings::tally_within(&all, &Coverage::of(&database, &verified)?);
        match all.iter().find(|it| it.stands() && it.severity > Severity::Low) {
            Some(Finding { seq, summary, .. }) => {
                next += &format!(", or agentlog why {id} {seq}");
                format!("findings: {tally}; #{seq} {}", excerpt(summary, 120))
            }
            None => format!("findings: {tally}"),
        }
    };
    let (verdict, events) =
        (excerpt(&summary::verdict(&record), 200), count(record.events, "event"));
    let rows = [format!("session {id}: {verdict}, {events}"), found, format!("next: {next}")];
    Ok(io::stderr().write_all(rows.map(|row| format!("agentlog: {row}\n")).concat().as_bytes())?)
}

fn only_read_system_files(verified: &Verified) -> Result<bool> {
    let is_routine = |line: Value| {
        let path = line["path"].as_str().unwrap_or_default();
        let is_system =
            SYSTEM.iter().any(|start| path.starts_with(start)) && !path.contains("/../");
        match line["kind"].as_str().unwrap_or_default() {
            "exec" => is_system,
            "open" => is_system && line["access"] == "read" && line["created"].is_null(),
            kind => FRAME.contains(&kind),
        }
    };
    for lines in verified.read()? {
        if !lines?.iter().all(|(_, line)| serde_json::from_str(line).is_ok_and(is_routine)) {
            return Ok(false);
        }
    }
    Ok(true)
}
