//! What agents report about themselves, and the authority they were given.
//!
//! ```text
//! before the exec:  plan, wiring, inherited, policy
//! while recording:  client -> listen -> hooks, otlp -> report -> intake (lineage, calls, watch)
//! ```

mod calls;
mod claude;
pub mod client;
mod codex;
mod distrust;
mod gemini;
mod generic;
mod hooks;
mod inherited;
mod intake;
mod lineage;
mod listen;
mod otlp;
mod plan;
pub mod policy;
mod protobuf;
mod report;
pub mod rule;
mod settings;
mod shell;
mod start;
mod watch;
mod wiring;

pub use gemini::wiring::install as install_wiring;
pub use listen::bind_hooks;
pub use plan::{Loaded, Options, Plan};
pub use start::start;
#[cfg(any(test, fuzzing))]
pub use {hooks::read as read_hook, otlp::read as read_otlp, report::Reader};
