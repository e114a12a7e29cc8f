//! The JSON from which the page draws its timeline and answers searches.

use agentlog_ledger::event::Line;
use agentlog_ledger::store::Verified;
use agentlog_ledger::wording::thousands;
use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::budget::{self, Budget, clip};
use super::findings::Findings;
use super::parts::Clock;
use crate::analysis::{Database, sql};
use crate::present::answer::chain;
use crate::present::timeline::summary;

/// How finely the file events are counted over time.
const BUCKETS: u64 = 2000;

pub struct Data {
    /// Safe inside a `script` element.
    pub json: String,
    pub timeline_left_out: u64,
    pub search_left_out: u64,
}

/// A row of any of the queries here, which put what matters most first.
#[derive(Deserialize)]
struct Item {
    seq: u64,
    time: Timestamp,
    total: u64,
    ended: Option<Timestamp>,
    /// A class of the timeline, or the program that acted.
    tag: Option<String>,
    text: Option<String>,
    argv: Option<Vec<String>>,
    real_name: Option<String>,
    data: Option<Value>,
    times: Option<u64>,
    note: Option<String>,
}

impl Item {
    fn words(&self) -> String {
        let words = match (&self.argv, &self.data) {
            (Some(argv), _) => chain::command(argv, self.real_name.as_deref()),
            (_, Some(data)) => {
                let line = Line::parse(&data.to_string());
                format!("{} {}", line.name, summary(&line, None))
            }
            _ => self.text.clone().unwrap_or_default(),
        };
        let repeats = self.times.filter(|&times| times > 1);
        clip(&words, 300)
            + &repeats.map(|it| format!(" ({} times)", thousands(it))).unwrap_or_default()
    }
}

/// Items as `[seq, start, end, tag, words, note]`, and the number that did not fit.
struct List {
    items: Vec<Value>,
    left_out: u64,
}

impl List {
    fn of(database: &Database, sql: &str, mut budget: Budget, clock: Clock) -> Result<Self> {
        let (mut items, mut total) = (Vec::new(), 0);
        for item in database.rows(sql, ())?.deserialize::<Item>() {
            let item = item?;
            let short = |text: &Option<String>| clip(text.as_deref().unwrap_or_default(), 120);
            let (start, end) = (clock.at(item.time), item.ended.map(|ended| clock.at(ended)));
            let row =
                json!([item.seq, start, end, short(&item.tag), item.words(), short(&item.note)]);
            total = item.total;
            if !budget.spend(embed(&row).len() + 1) {
                break;
            }
            items.push(row);
        }
        Ok(Self { left_out: total.saturating_sub(items.len() as u64), items })
    }
}

impl Data {
    pub fn of(
        database: &Database,
        verified: &Verified,
        findings: &Findings,
        clock: Clock,
    ) -> Result<Self> {
        let list = |sql, budget| List::of(database, sql, budget, clock);
        let grants = list(sql!("export/report/track_grants"), budget::TRACK)?;
        let calls = list(sql!("export/report/track_calls"), budget::TRACK)?;
        let processes = list(sql!("export/report/track_processes"), budget::PROCESSES)?;
        let network = list(sql!("export/report/track_network"), budget::TRACK)?;
        let lines = list(sql!("export/report/search_lines"), budget::SEARCH)?;
        let files = list(sql!("export/report/search_files"), budget::SEARCH)?;
        let mut room = budget::TRACK;
        let findings = findings.cards.iter().map(|card| {
            let at = card.place.at;
            json!([card.place.seq, at, at, card.level, clip(&card.summary, 300), ""])
        });
        let findings = findings.take_while(|row| room.spend(embed(row).len()));

        let bucket = (verified.report.time / 1000 / BUCKETS).max(1);
        let counts = database.rows(sql!("export/report/track_files"), json!({"bucket": bucket}))?;
        let json = embed(&json!({
            "started": clock.0.as_microsecond() as f64 / 1000.0,
            "home": verified.session.intro().user.as_ref().and_then(|it| it.home.as_ref()).map(|it| clip(it, 4096)),
            "length": verified.report.time as f64 / 1e6,
            "findings": findings.collect::<Vec<_>>(),
            "grants": grants.items,
            "calls": calls.items,
            "processes": processes.items,
            "network": network.items,
            "bucket": bucket as f64 / 1000.0,
            "counts": counts.take(2 * BUCKETS as usize).collect::<Result<Vec<_>>>()?,
            "events": ([lines.items, files.items].concat()),
        }));
        Ok(Self {
            json,
            timeline_left_out: [grants, calls, processes, network]
                .iter()
                .map(|it| it.left_out)
                .sum(),
            search_left_out: lines.left_out + files.left_out,
        })
    }
}

/// Only a `<` can end a `script` element, or open a comment in it.
fn embed(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}
