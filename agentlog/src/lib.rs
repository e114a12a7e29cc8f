//! agentlog, a flight recorder for AI agents on Linux.
//!
//! The programs are the interface: this library exports only their entry points.
//! Data flows one way through the modules:
//!
//! ```text
//! kernel tracepoints -> capture -> event -> ledger -> analysis -> present
//! agent hooks, OTel  -> agents  ---^                          \-> export
//! ```

mod agents;
mod analysis;
mod capture;
mod cli;
mod contents;
mod doctor;
mod event;
mod export;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod index;
mod launch;
mod ledger;
mod present;
mod recorder;
mod scrub;
mod store;
mod sys;

pub use cli::main as cli_main;
pub use recorder::main as recorder_main;
