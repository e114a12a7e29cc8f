//! `agentlog run`

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use agentlog_ledger::store::Store;
use agentlog_ledger::text::printable;
use agentlog_sys::process::exit_at_once;
use clap::{Args, ValueHint};
use rustix::stdio::{dup2_stdin, dup2_stdout, stdin, stdout};

use crate::cli::{Global, report};
use crate::launch::{self, CannotRun, OWN_FAILURE, OnFailure, Recording, Run};
use crate::present::answer::print_brief;

pub const EXIT_STATUS: &str = "The exit status is the command's own, or 125 if agentlog failed, \
    126 if the command could not be run, or 127 if it was not found.";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    recording: Recording,
    /// Run the command as this user, a name or a uid, with the environment unchanged (root only)
    #[arg(long, value_hint = ValueHint::Username)]
    user: Option<String>,
    /// What to do with the command if recording fails
    #[arg(long, value_name = "ACTION", default_value = "continue")]
    on_failure: OnFailure,
    /// Also keep what the command prints, with secrets scrubbed; keystrokes are never kept
    #[arg(long)]
    transcript: bool,
    /// Leave out the closing summary; warnings are still printed
    #[arg(long, short)]
    quiet: bool,
    /// The user typed the agent's own name, so it runs even if it cannot be recorded
    #[arg(long, hide = true)]
    launched: bool,
    #[command(flatten)]
    authority: agentlog_agents::Options,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(global: &Global, arguments: Arguments) -> ExitCode {
    let Arguments { recording, user, on_failure, transcript, quiet, launched, authority, command } =
        arguments;
    // Starting may put pipes in their place, for an editor's agent.
    let streams = launched.then(|| [stdin(), stdout()].map(|it| it.try_clone_to_owned()));
    let (store, argv) = (global.store.clone(), command.clone());
    let started =
        launch::start(Run { store, recording, user, on_failure, transcript, authority, argv });
    let ended = match (started, streams) {
        (Err(error), Some([input, output])) if status_of(&error) == OWN_FAILURE => {
            report(&error.context(format!("THIS RUN OF {} IS NOT RECORDED", command[0].display())));
            let _ = (input.map(dup2_stdin), output.map(dup2_stdout));
            return launch::become_agent(&command[0].clone(), command);
        }
        (started, _) => started.and_then(|(session, finish)| Ok((session, finish()?))),
    };
    match ended {
        Ok((session, ending)) => {
            // A script that calls the agent did not ask for a summary.
            if !quiet && (!launched || io::stderr().is_terminal()) {
                summarise(&global.store, &session);
            }
            // The summary may have left a query running.
            exit_at_once(ending.mirror())
        }
        Err(error) => {
            report(&error);
            status_of(&error).into()
        }
    }
}

fn status_of(error: &anyhow::Error) -> u8 {
    error.downcast_ref().map_or(OWN_FAILURE, |error: &CannotRun| error.status)
}

/// The store may be set to keep a session from its user, and that is no failure of the run.
fn summarise(store: &Path, session: &str) {
    if let Err(error) = Store::open(store).resolve(session).and_then(print_brief) {
        let cause = printable(&format!("{error:#}")).into_owned();
        let _ = writeln!(io::stderr(), "agentlog: recorded session {session}; no summary: {cause}");
    }
}
