//! `agentlog-recorder`, which records one session as two processes.
//!
//! ```text
//! launcher <-> keeper <-> worker <- the kernel's ring, hooks, telemetry
//!  (user)      (root)   (nobody's)  -> the ledger
//! ```
//!
//! The keeper loads the probes, holds the host key and creates files in the store. It never sees
//! an event. The worker, forked before any thread exists, handles everything that the agent can
//! influence, with no privilege. When either ends, so does the other.
//!
//! This crate is internal to agentlog, and can change in any release.

mod keeper;
mod link;
mod probes;
pub mod protocol;
mod size;
mod worker;

pub use keeper::{check_kernel_types, command, install_diagnostics, keeper_of, main};
pub use size::parse_size;
pub use worker::capture::{Decoder, Mounts};
