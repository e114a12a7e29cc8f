//! Turns the stored versions of a session's files into patches.

mod history;
mod patch;

pub use history::{FileDiff, Filter, diffs, workspace};
pub use patch::{Binary, for_people};
