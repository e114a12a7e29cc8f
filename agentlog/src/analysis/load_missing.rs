//! Finds where lines are missing from a redacted or damaged ledger.

use agentlog_ledger::Verdict;
use agentlog_ledger::store::Verified;
use anyhow::Result;
use duckdb::params;

use super::Database;

/// Whether lines are missing from anywhere but the end.
pub fn has_holes(verified: &Verified) -> bool {
    verified.report.withheld.total() > 0 || verified.report.verdict == Verdict::Tampered
}

/// Fills `missing_lines`.
pub fn fill(database: &Database) -> Result<()> {
    let mut table = database.connection.appender("missing_lines")?;
    for verified in database.sessions().iter().filter(|it| has_holes(it)) {
        let session = verified.session.id().to_string();
        for (kind, first, end) in holes(verified)? {
            table.append_row(params![session, kind, first, end - 1])?;
        }
    }
    Ok(table.flush()?)
}

/// Each run of missing lines, with their kind if that is known.
fn holes(verified: &Verified) -> Result<Vec<(Option<String>, u64, u64)>> {
    let (mut holes, mut next) = (Vec::<(Option<String>, u64, u64)>::new(), 0);
    for lines in verified.read()? {
        let lines = lines?;
        let mut withheld = lines.withheld();
        for shown in lines.iter().map(|(seq, _)| Some(seq)).chain([None]) {
            while shown.is_none_or(|seq| next < seq)
                && let Some(kind) = withheld.next()
            {
                match holes.last_mut() {
                    Some((Some(last), _, end)) if last == kind && *end == next => *end += 1,
                    _ => holes.push((Some(kind.into()), next, next + 1)),
                }
                next += 1;
            }
            if let Some(seq) = shown {
                holes.extend((next < seq).then_some((None, next, seq)));
                next = seq + 1;
            }
        }
    }
    Ok(holes)
}
