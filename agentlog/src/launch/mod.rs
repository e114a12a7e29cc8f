//! Starts an agent under a recorder, and leaves it exactly as it would have run without one.
//!
//! The agent is forked and held before its exec. Only the recorder is raised to root. Once that
//! has the opening lines on disk the agent is released, so nothing runs unrecorded.

mod attach;
mod copy;
mod editor;
mod held;
mod program;
pub mod raise;
mod stand_in;
mod supervise;
mod transcript;
mod tree;
mod user;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use agentlog_ledger::event::session::Command;
use agentlog_ledger::text::{from_os, printable};
use agentlog_recorder::protocol::{Notice, Opening, Request, VERSION};
use agentlog_sys::channel::Channel;
use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};

pub use self::attach::attach;
use self::held::Held;
pub use self::program::{CannotRun, find as find_program};
pub use self::stand_in::{become_agent, intercept as intercept_agent, launched_agent};
pub use self::supervise::Ending;
use self::user::RunAs;

/// The exit status of agentlog's own failures, as with `env`.
pub const OWN_FAILURE: u8 = 125;

/// The options that `run` and `attach` share.
#[derive(Args)]
pub struct Recording {
    /// A name by which other commands can find the session
    #[arg(long, value_parser = session_name)]
    pub name: Option<String>,
    /// The kernel's buffer for events not yet sealed: a size such as 64M
    #[arg(long, value_name = "SIZE", value_parser = ring_size)]
    pub ring_size: Option<u32>,
    /// How many processes can be followed at once; any more are counted as lost
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_processes: Option<u32>,
    /// Keep only hashes of tools' outputs and of instruction files; `why` cannot then quote them
    #[arg(long, env = "AGENTLOG_HASHES_ONLY", value_parser = clap::builder::FalseyValueParser::new())]
    pub hashes_only: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OnFailure {
    /// Say so, and let the command go on unrecorded
    Continue,
    /// Kill the command and every process that it started
    Stop,
}

pub struct Run {
    pub store: PathBuf,
    pub recording: Recording,
    pub user: Option<String>,
    pub on_failure: OnFailure,
    pub transcript: bool,
    pub authority: agentlog_agents::Options,
    pub argv: Vec<OsString>,
}

/// Begins a recording, with the command still held. If this fails, the command has not run.
/// Returns the session's id, and what runs the command to its end.
pub fn start(run: Run) -> Result<(String, impl FnOnce() -> Result<Ending>)> {
    let store = std::path::absolute(&run.store).context("cannot resolve the store's path")?;
    let cwd = std::env::current_dir()
        .context("the current directory is gone; change to one that exists")?;
    let user = RunAs::choose(run.user.as_deref())?;
    let authority = run.authority.load()?;
    let owner = user.identity.as_ref().map(|identity| identity.uid);
    let editor = authority.has_editor(&run.argv).then(|| editor::Tap::open(owner)).transpose();
    let editor = editor.context("cannot stand between the editor and the agent")?;
    let tapped = run.transcript.then(|| transcript::open(owner)).transpose();
    let (mut tap, plug) = tapped.context("cannot set up the transcript")?.unzip();
    let (agent, mut prepared) = Held::fork(&run.argv, &user, authority, &store, |agents_own| {
        drop(tap.take());
        plug.map_or(Ok(()), |plug| plug.connect(agents_own))
    })?;
    let editor = editor.map(|tap| tap.feed(&mut prepared)).transpose()?;
    let (feed, recorders_feed) = run.transcript.then(UnixStream::pair).transpose()?.unzip();
    prepared.fds.extend(recorders_feed.map(OwnedFd::from));

    let recorder = raise::recorder(&store)?;
    raise::revoke_sudo(user.identity.as_ref())?;
    let cwd = prepared.plan.moved_workspace.take().unwrap_or(cwd);
    let opening = Opening {
        command: Command {
            argv: run.argv.iter().map(from_os).collect(),
            cwd: from_os(cwd),
            name: run.recording.name.clone(),
            ..Command::default()
        },
        environment: std::env::vars_os()
            .map(|(name, value)| (from_os(name), from_os(value)))
            .collect(),
        home: prepared.home,
        launcher: from_os(own_path()?),
        passwordless_sudo: raise::sudo_needs_no_password(user.identity.as_ref()),
        transcript: run.transcript,
        hashes_only: run.recording.hashes_only,
        is_contained: false,
        plan: prepared.plan,
    };
    let session = begin(&recorder, &store, &run.recording, agent.as_fd(), opening, prepared.fds)?;
    let finish = move || {
        let _relay = editor.map(|(tap, feed)| tap.start(feed)).transpose()?;
        supervise::supervise(agent, recorder, tap.zip(feed.map(Channel::from)), run.on_failure)
    };
    Ok((session, finish))
}

/// Asks for a recording of `process`, and returns the session's id once it has begun.
fn begin(
    recorder: &Channel,
    store: &Path,
    recording: &Recording,
    process: BorrowedFd,
    opening: Opening,
    fds: Vec<OwnedFd>,
) -> Result<String> {
    let request = Request {
        version: VERSION.into(),
        store: from_os(store),
        attach: opening.command.attached,
        ring_size: recording.ring_size,
        max_processes: recording.max_processes,
        invoker: user::sudo_invoker(),
    };
    let fds: Vec<_> = fds.iter().map(AsFd::as_fd).collect();
    // A recorder that refuses hangs up early, and its reason is worth more than the broken pipe.
    let sent =
        recorder.send_with(&request, &[process]).and_then(|()| recorder.send_with(&opening, &fds));
    if let Err(error) = sent
        && !matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
    {
        return Err(error).context("cannot reach the recorder");
    }
    loop {
        match recorder.receive().context("cannot understand the recorder; reinstall agentlog")? {
            Some(Notice::Recording { session }) => return Ok(session),
            Some(Notice::Warning(message)) => warn(&message),
            Some(Notice::Failed(reason)) => bail!("{reason}"),
            _ => bail!("the recorder ended before it began to record; run `agentlog doctor`"),
        }
    }
}

fn own_path() -> Result<PathBuf> {
    std::env::current_exe().context("cannot find agentlog's own program; is /proc mounted?")
}

fn warn(message: &str) {
    say(&format!("warning: {message}"));
}

/// Prints one line on stderr, even while the agent has the terminal in raw mode.
fn say(message: &str) {
    use rustix::termios::{OutputModes, tcgetattr};
    let is_raw =
        tcgetattr(io::stderr()).is_ok_and(|mode| !mode.output_modes.contains(OutputModes::OPOST));
    let (before, after) = if is_raw { ("\r\n", "\r\n") } else { ("", "\n") };
    let line = format!("{before}agentlog: {}{after}", printable(message));
    // With stderr gone there is nobody left to tell.
    let _ = io::stderr().write_all(line.as_bytes());
}

fn session_name(name: &str) -> Result<String, &'static str> {
    match name {
        "" => Err("a name cannot be empty"),
        "last" => Err("`last` already means the newest session"),
        _ if name.len() > 200 => Err("a name has at most 200 bytes"),
        _ => Ok(name.to_owned()),
    }
}

fn ring_size(size: &str) -> Result<u32, &'static str> {
    agentlog_recorder::parse_size(size)
        .filter(|size| (4 << 10..=1 << 30).contains(size))
        .map(|size| size as u32)
        .ok_or("give a size from 4K to 1G, such as 64M")
}
