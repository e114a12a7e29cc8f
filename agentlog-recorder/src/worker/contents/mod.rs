//! Keeps versions of the workspace's files and of executed scripts.
//!
//! ```text
//! drain thread   collector -> touches -------> workspace thread: walk, baseline, workspace
//!                          -> interpreters --> scripts thread
//!                                                   | disk (reads as the agent), storage
//! keeper         SESSION/contents/HASH <- folder <--+
//! ```

mod baseline;
mod collector;
pub mod disk;
mod folder;
mod interpreters;
mod rules;
mod scripts;
mod storage;
mod touches;
mod walk;
mod workspace;

pub use collector::Collector;
pub use folder::Folder;
pub use touches::real_path;
