//! agentlog, a flight recorder for AI agents on Linux.
//!
//! The programs are the interface: this library exports only their entry points. A module uses
//! only those to its left:
//!
//! ```text
//! scratch -> analysis -> diff -> present -> export -> cli
//! present, timestamp -> companion ------------------^
//! launch -> doctor, enable -------------------------^
//! ```

mod analysis;
mod cli;
mod companion;
mod diff;
mod doctor;
mod enable;
mod export;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod launch;
mod present;
mod scratch;
mod timestamp;

pub use agentlog_recorder::main as recorder_main;

pub use cli::main as cli_main;
