//! Lines that name bulk content stored beside the ledger.

use serde::{Deserialize, Serialize};

/// The next stretch of terminal output: one zstd frame in `contents/transcript.zst`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    pub offset: u64,
    pub length: u64,
    /// BLAKE3 of the frame. It opens with a random salt, so erased output cannot be guessed.
    pub hash: String,
}
