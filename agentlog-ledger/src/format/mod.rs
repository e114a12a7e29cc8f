//! The signed, hash-chained file that holds a session. `docs/ledger-format.md` specifies it.

mod anchor;
mod block;
mod error;
mod frames;
mod head;
mod lines;
mod reader;
mod seal;
mod syncer;
#[cfg(test)]
mod tests;
mod verdict;
mod verify;
mod writer;

pub use anchor::{Anchor, Note, Signed, parse_notes};
pub use block::{Block, Lines};
pub use error::{Damage, Error};
pub use frames::{expands_within, starts_with_seal};
pub use head::Head;
pub use id::{Hash, Id, random};
pub use keys::{Keyring, NamedKey, PublicKey, SecretKey};
pub use lines::{Close, Counts, Header, kind_of, must_be_shown};
pub use reader::{Form, Reader, Salvage};
pub use seal::Mark;
pub use syncer::Syncer;
pub use verdict::{Report, Verdict};
pub use verify::{Depth, Ending, Evidence, Witness, verify};
pub use writer::Writer;

use crate::{id, keys};
