//! The commands that report and review what a session was granted.

mod grant;
mod grants;
mod hook;
mod policy;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

pub use self::hook::intercept as intercept_hook;
use super::Global;

#[derive(Subcommand)]
pub enum Command {
    /// Show what a session was granted, and who widened it when
    Grants(grants::Args),
    /// Write a policy from sessions, or check sessions against one
    #[command(subcommand)]
    Policy(policy::Command),
    /// Report a permission that a harness gave or took away, from inside a recording
    Grant(grant::Args),
    /// Pass an agent's hook message on stdin to the recording. Prints nothing and always exits 0
    Hook(hook::Args),
}

impl Command {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Grants(args) => args.run(global),
            Self::Policy(command) => command.run(global),
            Self::Grant(args) => args.run(),
            Self::Hook(args) => Ok(args.run()),
        }
    }
}
