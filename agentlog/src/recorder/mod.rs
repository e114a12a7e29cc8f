//! The privileged process that records one session.

use std::process::ExitCode;

/// Runs `agentlog-recorder`.
pub fn main() -> ExitCode {
    ExitCode::FAILURE
}
