//! Decides whether a check that found nothing may pass.

use agentlog_ledger::wording::warn;
use anyhow::Result;

use crate::analysis::Database;
use crate::analysis::answer::{Coverage, Gap};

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
