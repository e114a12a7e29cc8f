//! The commands that report and review what a session was granted.

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::Global;

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _global: &Global) -> Result<ExitCode> {
        match self {}
    }
}

/// Runs `agentlog hook` ahead of clap, whose exit status for a usage error would block the tool.
pub fn intercept_hook() -> Option<ExitCode> {
    None
}
