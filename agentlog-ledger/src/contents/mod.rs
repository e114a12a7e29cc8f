//! The formats of what is stored beside a ledger, which can be erased while it still verifies.

pub mod object;
mod stamp;
pub mod start_index;

pub use stamp::Stamp;

/// Where they are in a session's folder.
pub const FOLDER: &str = "contents";
/// The largest file whose versions are kept.
pub const MAX_FILE_BYTES: u64 = 4 << 20;
/// The largest input or output of a tool that is kept.
pub const MAX_TEXT_BYTES: usize = 16 << 20;

pub const TRANSCRIPT: &str = "transcript.zst";
/// A frame is cut once it reaches this size, so it can exceed it by one piece of output.
pub const FRAME_BYTES: usize = 1 << 20;
pub const MAX_FRAME_BYTES: usize = 4 * FRAME_BYTES;
