//! What agents report about themselves, and the authority they were given.
//!
//! This crate is internal to agentlog, and can change in any release.

mod claude;
pub mod client;
mod codex;
mod gemini;
mod generic;
pub mod hooks;
pub mod inherited;
pub mod otlp;
pub mod plan;
pub mod policy;
mod protobuf;
pub mod report;
pub mod rule;
pub mod settings;
pub mod shell;
mod wiring;

pub use gemini::wiring::install as install_wiring;
pub use plan::{Loaded, Options, Plan};
