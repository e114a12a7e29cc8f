//! Output for people, and the formats that every read command shares.

pub mod answer;
pub mod json;
pub mod rows;
mod table;
pub mod timeline;
pub mod watch;

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use rows::{Format, print_records, print_rows};

use crate::event::text::printable;
use crate::store::Verified;

/// Tells the user something on stderr, without ending the command.
pub fn warn(message: &str) {
    // With stderr gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "agentlog: warning: {}", printable(message));
}

/// With any loss, an empty answer means "none seen", so every answer says so.
pub fn warn_of_losses(sessions: &[Verified]) {
    let losses = sessions.iter().map(|verified| verified.report.lost.total());
    if let lost @ 1.. = losses.fold(0, u64::saturating_add) {
        let lost = count(lost, "event");
        warn(&format!("the recording lost {lost}, so rows may be missing; see the `losses` view"));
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

/// `1 file`, `2 files`, `1,288 files`. A noun that ends in `s` takes `es`.
pub fn count(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", thousands(number))
}

/// `101,340`.
pub fn thousands(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        more => format!("{},{:03}", thousands(more), number % 1000),
    }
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
