//! The privileged process that records one session.

pub mod channel;
mod lines;
mod link;
mod observer;
pub mod protocol;
pub mod status;

use std::process::ExitCode;

pub use self::lines::Lines;
pub use self::observer::{Clock, Context, Observer};

/// Runs `agentlog-recorder`.
pub fn main() -> ExitCode {
    ExitCode::FAILURE
}
