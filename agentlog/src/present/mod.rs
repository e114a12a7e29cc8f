//! Output for people, and the formats that every read command shares.

pub mod answer;
pub mod json;
pub mod patch;
pub mod rows;
mod table;
pub mod timeline;
pub mod watch;

use std::borrow::Cow;

use agentlog_ledger::store::Verified;
use agentlog_ledger::wording::{count, warn};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::analysis::answer::{Coverage, Gap};
pub use rows::{Format, print_records, print_rows};

/// With any gap, an empty answer means "none seen", so every answer says so.
pub fn warn_of_gaps(sessions: &[Verified]) {
    let coverage: Vec<_> = sessions.iter().map(Coverage::of_ledger).collect();
    // Opening a session warns of damage and of withheld lines.
    let is_untold = |gap: &&Gap| match gap {
        Gap::Unfinished { verdict } => verdict.exit_code() != 1,
        gap => matches!(gap, Gap::Lost { .. }),
    };
    let mut gaps = coverage.iter().filter_map(|it| it.gaps().iter().rfind(is_untold));
    match (gaps.next(), gaps.count()) {
        (None, _) => {}
        (Some(gap), 0) => warn(&format!("{gap}, so rows may be missing")),
        (Some(gap), more) => warn(&format!(
            "{gap}, and {} with gaps, so rows may be missing",
            count(more as u64, "more session")
        )),
    }
}

/// Joins arguments, with quotes wherever a boundary would otherwise be lost. Not yet `printable`.
pub fn shell_words<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-+=/.,:@%^".contains(c);
    let quote = |word: S| match word.as_ref() {
        word if !word.is_empty() && word.chars().all(is_plain) => word.to_owned(),
        word => format!("'{}'", word.replace('\'', r"'\''")),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// `312 B`, `18 KB`, `1.4 MB`.
pub fn bytes(number: u64) -> String {
    let mut size = number as f64;
    for unit in ["B", "KB", "MB", "GB"] {
        if size < 999.5 {
            let decimals = usize::from(unit != "B" && size < 9.95);
            return format!("{size:.decimals$} {unit}");
        }
        size /= 1000.0;
    }
    format!("{size:.1} TB")
}

/// Cuts `printable` text to this many columns, and ends it with `…` if anything was cut.
pub fn shorten(text: &str, columns: usize) -> Cow<'_, str> {
    if text.width() <= columns {
        return text.into();
    }
    let mut used = 1;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
