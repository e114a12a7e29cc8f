//! Sends sessions to a shelf one at a time, so that a repeat run adds only what is new.

use std::io::Write;

use anyhow::Result;

use super::Shelf;
use crate::ledger::{Form, Verdict};
use crate::store::Verified;

/// What became of one session.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shipped {
    Added,
    Replaced,
    Kept,
    OutOfRange,
}

impl Shipped {
    pub fn words(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Replaced => "updated",
            Self::Kept => "already there",
            Self::OutOfRange => "outside the period",
        }
    }
}

/// Puts a session's bundle on the shelf. `is_whole` is false if options withhold any of it.
///
/// Only a whole bundle of a sound, ended session is `ID.tar`, and that is never written twice.
pub fn add_bundle(
    shelf: &Shelf,
    Verified { session, report }: &Verified,
    is_whole: bool,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<Shipped> {
    let id = session.id();
    let (last, live) = (format!("{id}.tar"), format!("{id}.live.tar"));
    let name = match report.verdict {
        _ if !is_whole || session.form() == Form::Redacted => format!("{id}.redacted.tar"),
        Verdict::Complete | Verdict::Stopped | Verdict::Interrupted => last.clone(),
        verdict => format!("{id}.{verdict}.tar"),
    };
    let was_there = shelf.has(&name)?;
    if was_there && name == last {
        return Ok(Shipped::Kept);
    }
    shelf.put(&name, write)?;
    let was_live = name == last && shelf.has(&live)?;
    if was_live {
        shelf.remove(&live)?;
    }
    Ok(if was_there || was_live { Shipped::Replaced } else { Shipped::Added })
}
