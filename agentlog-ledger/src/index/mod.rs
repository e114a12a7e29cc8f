//! The index: a second copy of a ledger's lines, in a form that is quick to query.
//!
//! One file, `index`, holds a run of parts. Each covers a range of `seq`, and an `index` line in
//! the ledger seals its place and its hashes. Nothing else about the file is believed.
//! `docs/queries.md` gives the layout.

mod build;
mod files;
mod read;
mod shape;

use serde::{Deserialize, Serialize};

pub use self::build::Builder;
pub use self::files::Files;
pub use self::read::Index;
pub use self::shape::Shapes;
use crate::event::kinds;
use crate::format::Hash;

pub const FILE_NAME: &str = "index";
/// A part in any other format is ignored, and its lines are read from the ledger.
const FORMAT: u32 = 1;
/// Each part opens with the key of its hashes. It is not in the ledger, so that a bundle's reader
/// cannot use them to test guesses at withheld lines.
const KEY_BYTES: u64 = 32;

kinds! { Part => "index" }

/// The line that vouches for one part.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    format: u32,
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

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Section {
    pub offset: u64,
    length: u64,
    hash: Hash,
}

impl Part {
    /// Reads the `index` line at `seq`, which can vouch only for lines before it.
    pub fn parse(seq: u64, line: &str) -> Option<Self> {
        let part: Self = serde_json::from_str(line).ok()?;
        (part.format == FORMAT && part.first < part.end && part.end <= seq).then_some(part)
    }
}

/// Whether lines of this kind are rows of `files`.
pub fn is_file_kind(kind: &str) -> bool {
    const CHANGES: [&str; 10] = [
        "unlink", "rename", "mkdir", "rmdir", "link", "symlink", "truncate", "chmod", "chown",
        "mknod",
    ];
    kind == "open" || CHANGES.contains(&kind)
}
