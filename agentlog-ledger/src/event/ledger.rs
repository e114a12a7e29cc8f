//! The lines that the ledger writes about itself.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Time, is_default};
use crate::id::{Hash, Id};
use crate::keys::PublicKey;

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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

/// The line that vouches for one part of the index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub(crate) format: u32,
    pub first: u64,
    /// The first `seq` that it does not cover.
    pub end: u64,
    /// Where its key is in the file.
    pub offset: u64,
    /// Every line but those about files, each after its `seq` and a space, compressed.
    pub lines: Section,
    /// The shapes of the lines about files, each after its kind and a space, compressed.
    pub shapes: Section,
    /// The rest of those lines, as Parquet.
    pub rows: Section,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub offset: u64,
    pub(crate) length: u64,
    pub(crate) hash: Hash,
}
