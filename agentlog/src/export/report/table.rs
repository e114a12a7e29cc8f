//! The report's tables. Each is a query of `seq`, `time`, `tone`, `total` and the columns to show.

use std::iter::repeat_n;

use agentlog_ledger::wording::thousands;
use anyhow::{Context, Result};
use serde_json::Value;

use super::budget::{self, clip};
use super::parts::{Clock, Link, Place};
use crate::analysis::{Database, sql};

const SHARED_COLUMNS: usize = 4;

pub struct Tables {
    pub secrets: Table,
    pub grants: Table,
    pub inherited: Table,
    pub hosts: Table,
    pub lookups: Table,
    pub changed: Table,
}

pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
    pub left_out: u64,
}

pub struct Row {
    /// It is made from the table's name and the first cell.
    pub id: String,
    pub place: Place,
    pub tone: String,
    pub cells: Vec<Cell>,
}

pub struct Cell {
    pub text: String,
    pub class: &'static str,
    /// The numbers of tool calls, in place of a text.
    pub calls: Vec<u64>,
}

impl Tables {
    pub fn of(database: &Database, clock: Clock) -> Result<Self> {
        let table = |name, sql| Table::of(database, name, sql, clock);
        Ok(Self {
            secrets: table("secret", sql!("export/report/secrets"))?,
            grants: table("grant", sql!("export/report/grants"))?,
            inherited: table("inherited", sql!("export/report/inherited"))?,
            hosts: table("host", sql!("export/report/hosts"))?,
            lookups: table("lookup", sql!("export/report/lookups"))?,
            changed: table("file", sql!("export/report/changed"))?,
        })
    }
}

impl Table {
    /// Keeps the query's first rows, which are those that matter most, and shows them by time.
    fn of(database: &Database, name: &str, sql: &str, clock: Clock) -> Result<Self> {
        let answer = database.rows(sql, ())?;
        let columns = answer.columns()[SHARED_COLUMNS..].to_vec();
        let (mut budget, mut rows, mut total) = (budget::TABLE, Vec::new(), 0);
        for values in answer {
            let mut values = values?;
            let cells = values.split_off(SHARED_COLUMNS);
            let shared = serde_json::from_value(values.into()).context("a row has no place")?;
            let (seq, time, tone, all): (u64, _, Option<String>, u64) = shared;
            let id = Link::named(name, cells[0].as_str().unwrap_or_default()).to;
            let cells = cells.iter().zip(&columns).map(|(it, name)| Cell::of(it, name, clock));
            let (place, tone) = (clock.place(seq, time), tone.unwrap_or_default());
            let row = Row { id, place, tone, cells: cells.collect() };
            total = all;
            let texts = row.cells.iter().flat_map(|it| repeat_n(&it.text, it.calls.len().max(1)));
            if !budget.spend_on(texts.chain([&row.place.time, &row.tone])) {
                break;
            }
            rows.push(row);
        }
        rows.sort_by(|one, other| one.place.at.total_cmp(&other.place.at));
        Ok(Self { columns, left_out: total.saturating_sub(rows.len() as u64), rows })
    }
}

impl Cell {
    /// A column's name says which cells hold a time, and which hold text that a process chose.
    fn of(value: &Value, column: &str, clock: Clock) -> Self {
        const RECORDED: [&str; 7] =
            ["Path", "Input", "Scope", "Destination", "Name", "Answers", "Credential"];
        let text = value.as_str().unwrap_or_default();
        let (text, class) = match (value.as_u64(), text.parse()) {
            (Some(number), _) => (thousands(number), "number"),
            (_, Ok(time)) if column == "Until" => (clock.tell(time), "word"),
            _ if RECORDED.contains(&column) => (clip(text, 600), "recorded"),
            _ => (clip(text, 200), "word"),
        };
        let calls = value.as_array().into_iter().flatten().filter_map(Value::as_u64).collect();
        Self { text, class, calls }
    }
}
