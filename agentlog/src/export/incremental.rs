//! Sends sessions to a destination one at a time, so that a repeat run adds only what is new.

use std::io::Write;

use agentlog_ledger::store::Verified;
use agentlog_ledger::{Form, Verdict};
use anyhow::Result;

use super::Destination;

/// What became of one session.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Transfer {
    Added,
    Replaced,
    Kept,
    OutOfRange,
}

impl Transfer {
    pub fn words(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Replaced => "updated",
            Self::Kept => "already there",
            Self::OutOfRange => "outside the period",
        }
    }
}

/// Puts a session's bundle on the destination. `is_whole` is false if options withhold any of it.
///
/// Only a whole bundle of a sound, ended session is `ID.tar`, and that is never written twice.
pub fn add_bundle(
    destination: &Destination,
    Verified { session, report }: &Verified,
    is_whole: bool,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<Transfer> {
    let id = session.id();
    let (last, live) = (format!("{id}.tar"), format!("{id}.live.tar"));
    let name = match report.verdict {
        _ if !is_whole || session.form() == Form::Redacted => format!("{id}.redacted.tar"),
        Verdict::Complete | Verdict::Stopped | Verdict::Interrupted => last.clone(),
        verdict => format!("{id}.{verdict}.tar"),
    };
    let was_there = destination.has(&name)?;
    if was_there && name == last {
        return Ok(Transfer::Kept);
    }
    destination.put(&name, write)?;
    let was_live = name == last && destination.has(&live)?;
    if was_live {
        destination.remove(&live)?;
    }
    Ok(if was_there || was_live { Transfer::Replaced } else { Transfer::Added })
}
