//! Turns the stored versions of a session's files into patches.

mod history;
mod patch;

pub use history::{FileDiff, Filter, diffs, read, read_at_start, workspace};
pub use patch::{Binary, for_people};
