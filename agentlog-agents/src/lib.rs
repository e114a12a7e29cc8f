//! What agentlog knows of each agent, and the authority that a session is given.
//!
//! Each agent is one folder of `known`, behind one [`Agent`]. The modules before `known` below are
//! what such a folder is written with, and those after it serve every agent alike:
//!
//! ```text
//! rule, settings, places, excerpt, reader, answer, hook_format, wiring -> descriptor -> known
//! known -> sensitive -> area, messages, commands, inherited, policy, start -> plan
//! ```
//!
//! This crate is internal to agentlog, and can change in any release.

mod answer;
pub mod area;
pub mod client;
pub mod commands;
pub mod containers;
mod descriptor;
mod excerpt;
mod hook_format;
pub mod inherited;
mod known;
pub mod messages;
mod otlp;
pub mod places;
pub mod plan;
pub mod policy;
pub mod reader;
pub mod rule;
pub mod sensitive;
pub mod settings;
pub mod start;
mod wiring;

pub use descriptor::{Agent, Approvals, Autonomy};
pub use known::{ALL, HARNESS, acp, call_variables, daemon_of, is_daemon_socket};
pub use otlp::gunzip;
pub use plan::{Loaded, Options, Plan};
pub use wiring::{HOOK_PROGRAM, REDIRECT_QUERY};
