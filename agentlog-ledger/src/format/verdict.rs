//! What a check of a ledger concludes.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::error::Damage;
use super::keys::NamedKey;
use super::lines::{Close, Counts, Header};
use super::reader::Passed;
use super::seal::Mark;
use crate::event::Time;

/// From best to worst. The worst that applies wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Complete,
    Stopped,
    Live,
    Interrupted,
    EndUnproven,
    Untrusted,
    Truncated,
    Tampered,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Stopped => "stopped",
            Self::Live => "live",
            Self::Interrupted => "interrupted",
            Self::EndUnproven => "end_unproven",
            Self::Untrusted => "untrusted",
            Self::Truncated => "truncated",
            Self::Tampered => "tampered",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Complete => 0,
            Self::Stopped | Self::Live | Self::Interrupted => 3,
            Self::EndUnproven | Self::Untrusted | Self::Truncated | Self::Tampered => 1,
        }
    }

    /// Whether read commands refuse the data unless given `--unverified`.
    pub fn is_damaged(self) -> bool {
        self >= Self::Truncated
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A verdict and its grounds. The figures cover the blocks that passed.
#[derive(Clone, Debug)]
pub struct Report {
    pub verdict: Verdict,
    /// Why, in a sentence without its full stop.
    pub detail: String,
    /// A recorder held the ledger when the check began.
    pub live: bool,
    pub header: Option<Header>,
    /// The trusted key that signed it.
    pub key: Option<NamedKey>,
    pub(super) passed: Arc<Vec<Passed>>,
    pub last: Option<Mark>,
    /// When the last block was sealed.
    pub time: Time,
    /// Lines of every kind, withheld ones included.
    pub events: u64,
    pub lost: Counts,
    pub close: Option<Close>,
    pub damage: Option<Damage>,
    /// The last block that an anchor confirms.
    pub anchored: Option<u64>,
    pub withheld: Counts,
    /// Not counted at [`super::Depth::Seals`].
    pub shown: Counts,
    /// For each kind in `shown`, the first `seq` of each block that has it.
    pub blocks_with: BTreeMap<String, Vec<u64>>,
}

impl Report {
    pub fn blocks(&self) -> u64 {
        self.last.map_or(0, |last| last.index + 1)
    }
}
