//! Codex CLI: its messages, its rules, and how a run is wired to report.

pub mod messages;
pub mod rules;
pub mod wiring;
