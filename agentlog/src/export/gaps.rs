//! What an export says of a record that is not whole. For a whole one it says nothing.

use agentlog_ledger::store::Verified;
use agentlog_ledger::wording::thousands;
use agentlog_ledger::{Counts, Report, Verdict};
use serde_json::{Value, json};

use crate::present::timeline::{Entry, Item, Weight};

/// The number of lines of each kind that a bundle withholds, if it withholds any.
pub fn withheld(report: &Report) -> Option<&Counts> {
    Some(&report.withheld).filter(|counts| counts.total() > 0)
}

/// For a format that has one place for what is said of the whole file.
pub fn statement(report: &Report) -> Option<Value> {
    let Report { verdict, withheld, lost, .. } = report;
    let is_whole = *verdict == Verdict::Complete && withheld.total() == 0 && lost.total() == 0;
    (!is_whole).then(|| json!({"verdict": verdict, "withheld": withheld, "lost": lost}))
}

/// The row for a session that gave no other, where an empty file would pass for "nothing happened".
pub fn entry(Verified { session, report }: &Verified) -> Option<Entry> {
    let data = statement(report)?;
    let [withheld, lost] = [&report.withheld, &report.lost].map(|it| thousands(it.total()));
    let summary = format!(
        "no event matches, but the record is not whole: {}, {withheld} withheld, {lost} lost",
        report.verdict
    );
    Some(Entry {
        weight: Weight::Notable,
        session: session.id().to_string().into(),
        seq: report.events,
        time: session.header().and_then(|it| it.wall_time(report.time)).unwrap_or_default(),
        process: None,
        actor: None,
        peer: None,
        item: Item::Record { summary, data },
    })
}
