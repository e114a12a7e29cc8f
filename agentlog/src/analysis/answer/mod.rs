//! A responder's answers as data: findings, the chains behind them, the summary and the tree.
//!
//! Each takes a database of one session. Text in them is as recorded, and not yet `printable`.

mod chain;
mod explanation;
mod finding;
pub mod rules;
pub mod summary;
mod tree;

use std::collections::HashSet;

use anyhow::Result;
use serde::Deserialize;

use super::Database;

pub use chain::{Call, Chain, Step};
pub use explanation::{Connection, Explanation, Target};
pub use finding::{Finding, Severity};
pub use summary::Summary;
pub use tree::Process;

/// The kinds of line that the sessions hold, other than file events.
fn kinds(database: &Database) -> Result<HashSet<String>> {
    #[derive(Deserialize)]
    struct Row {
        kind: String,
    }
    let rows = database.all::<Row>(sql!("answer/kinds"), ())?;
    Ok(rows.into_iter().map(|row| row.kind).collect())
}
