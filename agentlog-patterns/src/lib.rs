//! Recognises things in the text that agents and people write.
//!
//! This crate is internal to agentlog, and can change in any release. It knows no agent.

pub mod escapes;
pub mod scrub;
