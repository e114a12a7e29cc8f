//! The lines that the ledger itself writes, and the little it needs to know of the others.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::id::Id;
use super::keys::PublicKey;
use crate::event::{Time, is_default, kinds};

const MAX_KIND: usize = 32;

kinds! {
    Header => "header",
    Heartbeat => "heartbeat",
    Close => "close",
}

/// The first line. A bundle cannot withhold it, so it says nothing private.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub session: Id,
    pub store: Id,
    /// The session's number in its store, from 1.
    pub counter: u64,
    pub signer: PublicKey,
    /// The wall time at which the session's clock read zero.
    pub started: Timestamp,
    /// The recorder's version.
    pub recorder: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attached: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub missing: Vec<String>,
}

impl Header {
    /// When a line or a seal with this time was made, unless that is beyond the calendar.
    pub fn wall_time(&self, time: Time) -> Option<Timestamp> {
        self.started.checked_add(Duration::from_nanos(time)).ok()
    }
}

/// Seals a silence.
#[derive(Serialize)]
pub struct Heartbeat {}

/// The last line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Close {
    pub reason: String,
    /// The lines before this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub totals: Counts,
    /// The sum of the `lost` lines.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lost: Counts,
}

impl Close {
    /// The only reason that makes a session `complete`: the whole tree had ended.
    pub const ENDED: &str = "ended";
}

/// Numbers of lines, by kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts(pub BTreeMap<String, u64>);

impl Counts {
    pub fn add(&mut self, kind: &str, count: u64) {
        match self.0.get_mut(kind) {
            Some(total) => *total = total.saturating_add(count),
            None if count == 0 => {}
            None => drop(self.0.insert(kind.to_owned(), count)),
        }
    }

    /// Counts each kind once. They come in runs, so this beats adding them one by one.
    pub fn add_each(&mut self, kinds: &[&str]) {
        for run in kinds.chunk_by(|one, next| std::ptr::eq(*one, *next) || one == next) {
            self.add(run[0], run.len() as u64);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (kind, count) in &other.0 {
            self.add(kind, *count);
        }
    }

    pub fn total(&self) -> u64 {
        self.0.values().fold(0, |total, count| total.saturating_add(*count))
    }
}

/// What a `lost` line counts.
pub fn lost_counts(line: &[u8]) -> Option<Counts> {
    #[derive(Deserialize)]
    struct Lost {
        counts: Counts,
    }
    serde_json::from_slice(line).ok().map(|lost: Lost| lost.counts)
}

/// The kind with which a line must start.
#[inline]
pub fn kind_of(line: &[u8]) -> Option<&str> {
    let rest = line.strip_prefix(br#"{"kind":""#)?;
    // Nine lines in ten, and every line is asked several times.
    if rest.starts_with(br#"open""#) {
        return Some("open");
    }
    let kind = &rest[..rest.iter().position(|&byte| byte == b'"')?];
    str::from_utf8(kind).ok().filter(|kind| is_kind(kind))
}

pub fn is_kind(word: &str) -> bool {
    (1..=MAX_KIND).contains(&word.len())
        && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// Whether a bundle has to show lines of this kind.
pub fn must_be_shown(kind: &str) -> bool {
    matches!(kind, "header" | "lost" | "close")
}

/// The lines of a text that ends in a newline.
pub fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).map(move |end| {
        let line = &text[start..end];
        start = end + 1;
        line
    })
}
