//! Keeps versions of the workspace's files and of executed scripts, and turns them into patches.
//!
//! ```text
//! drain thread   collector -> touches -------> workspace thread: walk, baseline, workspace
//!                          -> interpreters --> scripts thread
//!                                                   | disk (reads as the agent), vault
//! keeper         shelf: SESSION/contents/HASH  <----+
//! readers        history -> patch
//! ```

mod baseline;
mod collector;
mod disk;
mod history;
mod index;
mod interpreters;
mod object;
mod patch;
mod rules;
mod scripts;
mod shelf;
mod touches;
mod vault;
mod walk;
mod workspace;

pub use collector::Collector;
pub use history::{FileDiff, Filter, diffs, read, read_at_start, workspace};
pub use object::named_by;
pub use patch::{Binary, for_people};
pub use shelf::{Shelf, Shelver};

/// The folder in a session for bulk content, which can be erased while the ledger still verifies.
pub const FOLDER: &str = "contents";
