//! Parses the command line and runs one command.

mod answer;
mod authority;
mod diff;
mod doctor;
mod enable;
mod evidence;
mod gate;
mod manual;
mod read;
mod record;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use agentlog_ledger::text::printable;
use clap::{Args, CommandFactory, Parser, Subcommand};

/// A flight recorder for AI agents: what a session was granted, and what it did.
#[derive(Parser)]
#[command(name = "agentlog", version, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

/// The options that every command takes.
#[derive(Args)]
pub struct Global {
    /// The folder that holds the sessions and the host key
    #[arg(
        long,
        global = true,
        env = "AGENTLOG_STORE",
        value_name = "DIR",
        default_value = agentlog_ledger::store::DEFAULT_PATH,
        display_order = 100
    )]
    pub store: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Record(record::Command),
    #[command(flatten)]
    Enable(enable::Command),
    #[command(flatten)]
    Read(read::Command),
    #[command(flatten)]
    Answer(answer::Command),
    /// Show what a session changed in its workspace, as a patch
    Diff(diff::Args),
    #[command(flatten)]
    Authority(authority::Command),
    #[command(flatten)]
    Evidence(evidence::Command),
    /// Check that this machine can record, by firing each probe
    Doctor(doctor::Args),
    #[command(flatten)]
    Manual(manual::Command),
    /// Send a session's alerts or fetch its timestamps, for the recorder that starts this
    #[command(hide = true)]
    Companion,
}

impl Command {
    /// Whether it waits for each query. The others draw the screen or print while one runs.
    fn only_answers(&self) -> bool {
        match self {
            Self::Answer(_) | Self::Diff(_) | Self::Authority(_) | Self::Evidence(_) => true,
            Self::Read(command) => {
                !matches!(command, read::Command::Tail(_) | read::Command::Watch(_))
            }
            Self::Record(_)
            | Self::Enable(_)
            | Self::Doctor(_)
            | Self::Manual(_)
            | Self::Companion => false,
        }
    }
}

/// Runs `agentlog`.
pub fn main() -> ExitCode {
    let launched = crate::launch::launched_agent();
    let as_hook = || launched.is_none().then(authority::intercept_hook)?;
    if let Some(status) = crate::launch::intercept_agent().or_else(as_hook) {
        return status;
    }
    let mut words: Vec<_> = std::env::args_os().collect();
    if let Some(agent) = launched {
        let run = ["agentlog", "run", "--launched", "--"].map(Into::into);
        words.splice(..words.len().min(1), run.into_iter().chain([agent.to_owned()]));
    }
    let Cli { global, command } = match Cli::try_parse_from(words) {
        Ok(cli) => cli,
        // The usual status for a usage error could be taken for the recorded command's own.
        Err(error) if error.use_stderr() && is_run() => {
            let _ = error.print();
            return crate::launch::OWN_FAILURE.into();
        }
        Err(error) => error.exit(),
    };
    if command.only_answers() {
        match std::env::var_os("AGENTLOG_LOG") {
            Some(_) => agentlog_recorder::install_diagnostics(),
            None => crate::analysis::progress::show(),
        }
    }
    let result = match command {
        Command::Record(command) => command.run(&global),
        Command::Enable(command) => command.run(&global),
        Command::Read(command) => command.run(&global),
        Command::Answer(command) => command.run(&global),
        Command::Diff(args) => diff::run(&global, &args),
        Command::Authority(command) => command.run(&global),
        Command::Evidence(command) => command.run(&global),
        Command::Doctor(command) => command.run(&global),
        Command::Manual(command) => command.run(),
        Command::Companion => crate::companion::run().map(|()| ExitCode::SUCCESS),
    };
    result.unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        report(&error);
        ExitCode::FAILURE
    })
}

fn is_run() -> bool {
    let matches = Cli::command().ignore_errors(true).try_get_matches();
    matches.is_ok_and(|matches| matches.subcommand_name() == Some("run"))
}

/// Prints an error with its causes. They may quote recorded text, so each line is escaped.
pub fn report(error: &anyhow::Error) {
    let message = format!("{error:#}");
    let lines: Vec<_> = message.split('\n').map(printable).collect();
    // With stderr gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "agentlog: {}", lines.join("\n"));
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
