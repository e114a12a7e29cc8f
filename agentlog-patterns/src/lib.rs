//! Recognises things in the text that agents and people write: paths, hosts, commands and secrets.
//!
//! This crate is internal to agentlog, and can change in any release. It knows no agent.

pub mod command;
pub mod container;
pub mod escapes;
pub mod host;
pub mod path;
pub mod scrub;
pub mod shell;
pub mod wildcard;
pub mod worth;
