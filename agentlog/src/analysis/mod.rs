//! Loads verified ledgers into DuckDB and defines the views over them.
//!
//! `queries/README.md` says how to add a view, a macro or a named query.

/// The text of `queries/NAME.sql`.
macro_rules! sql {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../queries/", $name, ".sql"))
    };
}
pub(crate) use sql;

pub mod answer;
pub mod catalog;
mod database;
mod definitions;
mod follow;
mod functions;
mod harm;
#[cfg(test)]
mod index_tests;
mod known;
mod load;
mod load_files;
mod load_missing;
mod moment;
pub mod named;
pub mod progress;
mod refresh;
mod rows;
mod runs;
mod schedule;
mod selection;
mod spill;
mod words;

pub use database::Database;
pub use moment::Moment;
pub use refresh::{Audience, Refresher, Urgency, snapshot};
pub use rows::{Rows, time_value};
pub use selection::{OneSession, Selection, Trust, in_parallel, readable_sessions};
pub use words::is_blank;

type Fill = fn(&Database) -> anyhow::Result<()>;

/// Files of `queries/views/` that create an empty table, and the code that then fills it.
const FILLED_BY_CODE: &[(&str, Fill)] = &[
    ("arrivals", follow::fill),
    ("file_rows", Database::load_files),
    ("missing_lines", load_missing::fill),
    ("raised_findings", answer::rules::fill),
];
