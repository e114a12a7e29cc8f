//! The commands that start and end a recording.

mod attach;
mod run;
mod stop;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::Global;

#[derive(Subcommand)]
pub enum Command {
    /// Run a command, and record it and every process that it starts
    #[command(after_help = run::EXIT_STATUS)]
    Run(run::Arguments),
    /// Record a running process and its descendants from now on (root only)
    Attach(attach::Arguments),
    /// End a recording, and leave its processes running (root only)
    Stop(stop::Arguments),
}

impl Command {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Run(arguments) => Ok(run::run(global, arguments)),
            Self::Attach(arguments) => attach::run(global, &arguments),
            Self::Stop(arguments) => stop::run(global, &arguments),
        }
    }
}
