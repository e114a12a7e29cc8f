//! Wires an agent that a recorded launcher is starting.
//!
//! Under an agent's name on `PATH`, `agentlog` goes on to become that agent, unless it is there to
//! begin a recording. As `agentlog wire`, it
//! tells Node's preloaded script what to change.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use agentlog_agents::places::Environment;
use agentlog_agents::start::launcher;
use agentlog_agents::{Agent, client};
use agentlog_sys::{process, signal};
use anyhow::Context;
use serde_json::json;

use super::program::{self, CannotRun};
use super::say;

/// Runs ahead of clap, as the arguments are the agent's.
pub fn intercept() -> Option<ExitCode> {
    let mut argv: Vec<_> = env::args_os().collect();
    let folder = called().parent()?;
    if launcher::holds_stand_in(folder)
        || launcher::is_always_on(folder) && client::is_in_recording()
    {
        return Some(become_agent(called().file_name()?, argv));
    }
    if launcher::is_always_on(folder) {
        return None;
    }
    if argv.get(1)? != "wire" {
        return None;
    }
    let agent = Agent::of_program(argv.get(2)?.to_str()?)?;
    argv.drain(..2);
    let environment = wire(Some(agent), &mut argv);
    let argv: Vec<_> = argv.iter().map(|word| word.to_string_lossy()).collect();
    let changes: Vec<_> = program::changes(&environment)
        .map(|(name, value)| json!([name.to_string_lossy(), value.map(OsStr::to_string_lossy)]))
        .collect();
    let answered = serde_json::to_writer(io::stdout(), &json!({"argv": argv, "changes": changes}));
    Some(answered.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

/// The agent that the user means, if this program was started by a link that `enable` made.
pub fn launched_agent() -> Option<&'static OsStr> {
    called().file_name().filter(|_| called().parent().is_some_and(launcher::is_always_on))
}

fn called() -> &'static Path {
    Path::new(OsStr::from_bytes(rustix::param::linux_execfn().to_bytes()))
}

/// Returns only if the agent cannot be run.
pub fn become_agent(name: &OsStr, argv: Vec<OsString>) -> ExitCode {
    let Err(failure) = execute(name, argv);
    say(&failure.to_string());
    failure.status.into()
}

fn execute(name: &OsStr, mut argv: Vec<OsString>) -> Result<std::convert::Infallible, CannotRun> {
    let program = program::find(name)?;
    let environment = wire(name.to_str().and_then(Agent::of_program), &mut argv);
    program::adopt(&environment).context("cannot set the agent's environment")?;
    signal::restore_sigpipe();
    Err(CannotRun::new(&program, &process::execute(&program, &argv)))
}

/// Returns the agent's environment. Outside a recording, nothing changes.
fn wire(agent: Option<&Agent>, argv: &mut Vec<OsString>) -> Environment {
    let mut environment = env::vars_os().collect();
    if let Some((agent, recording)) = agent.zip(launcher::take_back(&mut environment)) {
        let start = argv.len().min(1);
        let wired = recording.wire(agent, (argv, start), &environment);
        environment.extend(wired.added);
    }
    environment
}
