//! What a ledger line can say, how lines are sealed and verified, and where sessions live.
//!
//! This crate is internal to agentlog, and can change in any release. It knows no eBPF, no agent
//! and no DuckDB.

pub mod contents;
pub mod event;
mod format;
mod id;
pub mod index;
mod keys;
pub mod store;
pub mod text;
pub mod tree;
pub mod wording;

pub use format::*;
