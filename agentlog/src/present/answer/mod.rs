//! Puts a responder's answers into words, and lays them out on a terminal.

mod brief;
pub mod call;
pub mod chain;
pub mod findings;
mod screen;
pub mod steering;
pub mod story;
pub mod summary;
pub mod tree;

use agentlog_ledger::text::printable;
use jiff::Timestamp;

pub use self::brief::print_brief;
pub use self::screen::{Line, Screen, Tone};
use super::shorten;

/// `09:14:03`, in UTC.
pub fn clock(time: Timestamp) -> String {
    time.strftime("%H:%M:%S").to_string()
}

/// Recorded text, safe to print and at most this wide.
fn excerpt(text: &str, columns: usize) -> String {
    shorten(&printable(text), columns).into_owned()
}

/// `a, b, c and 2 more`.
fn first_few(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {} more", agentlog_ledger::wording::thousands(more as u64)),
    }
}

pub fn with_tilde(path: &str, home: Option<&str>) -> String {
    let home = home.map(|home| home.trim_end_matches('/'));
    // A container's home would read as the host's.
    let home =
        home.filter(|home| !home.is_empty() && agentlog_patterns::container::split(home).is_none());
    match home.and_then(|home| path.strip_prefix(home)) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("~{rest}"),
        _ => path.to_owned(),
    }
}
