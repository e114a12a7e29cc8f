//! The signed, hash-chained file that holds a session. `docs/ledger-format.md` specifies it.

mod block;
mod error;
mod frames;
mod head;
mod id;
mod keys;
mod lines;
mod reader;
mod seal;
mod syncer;
mod verdict;
mod verify;
mod writer;

pub use block::{Block, Lines};
pub use error::Error;
pub use head::Head;
pub use id::{Hash, Id, random};
pub use keys::{Keyring, NamedKey, PublicKey, SecretKey};
pub use lines::{Close, Counts, Header};
pub use reader::{Form, Reader, Salvage};
pub use seal::Mark;
pub use syncer::Syncer;
pub use verdict::{Report, Verdict};
pub use verify::{Depth, Ending, Evidence, Witness, verify};
pub use writer::Writer;
