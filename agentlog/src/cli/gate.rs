//! Decides whether a check that found nothing may pass.

use agentlog_ledger::wording::warn;
use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::analysis::answer::{Coverage, Gap};
use crate::analysis::{Database, sql};

/// Returns the gaps that are `barring`, each in words, and warns of the others that hide acts.
pub fn obstacles(database: &Database, barring: impl Fn(&Gap) -> bool) -> Result<Vec<String>> {
    let mut obstacles = Vec::from_iter(
        database.sessions().is_empty().then(|| "there is no session to check".into()),
    );
    for verified in database.sessions() {
        for gap in Coverage::of(database, verified)?.gaps() {
            let words = format!("session {}: {gap}", verified.session.id().short());
            match gap {
                _ if barring(gap) => obstacles.push(words),
                // A plain command has none.
                Gap::NoToolCalls => {}
                _ => warn(&words),
            }
        }
    }
    Ok(obstacles)
}

/// For an answer that would read as "it did not happen" if it were empty.
pub fn warn_of_hand_offs(database: &Database) -> Result<()> {
    #[derive(Deserialize)]
    struct Row {
        service: String,
    }
    if database.first::<IgnoredAny>(sql!("answer/has_hand_offs"), ())?.is_some() {
        for Row { service } in database.all(sql!("answer/hand_offs"), ())? {
            warn(&format!("what {service} did on request is unseen, so rows may be missing"));
        }
    }
    Ok(())
}
