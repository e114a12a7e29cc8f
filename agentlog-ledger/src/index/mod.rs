//! The index: a second copy of a ledger's lines, in a form that is quick to query.
//!
//! One file, `index`, holds a run of parts. Each covers a range of `seq`, and an `index` line in
//! the ledger seals its place and its hashes. Nothing else about the file is believed.
//! `docs/queries.md` gives the layout.

mod build;
mod files;
mod read;
mod shape;

pub use self::build::Builder;
pub use self::files::Files;
pub use self::read::Index;
pub use self::shape::Shapes;
pub use crate::event::ledger::{Part, Section};
use crate::event::{Group, Kind};

pub const FILE_NAME: &str = "index";
/// A part in any other format is ignored, and its lines are read from the ledger.
const FORMAT: u32 = 1;
/// Each part opens with the key of its hashes. It is not in the ledger, so that a bundle's reader
/// cannot use them to test guesses at withheld lines.
const KEY_BYTES: u64 = 32;

impl Part {
    /// Reads the `index` line at `seq`, which can vouch only for lines before it.
    pub fn parse(seq: u64, line: &str) -> Option<Self> {
        let part: Self = serde_json::from_str(line).ok()?;
        (part.format == FORMAT && part.first < part.end && part.end <= seq).then_some(part)
    }
}

/// Whether lines of this kind are rows of `files`.
pub fn is_file_kind(kind: &str) -> bool {
    kind == "open" || Kind::named(kind).is_some_and(|kind| kind.group() == Group::File)
}
