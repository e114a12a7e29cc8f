//! Stands between the agent and its output, to pass a copy to the recorder.
//!
//! If stdout is a terminal the agent gets a new one of its own, and otherwise pipes. What is
//! typed goes only to the agent.

mod monitor;
mod terminal;

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use agentlog_recorder::protocol::Feed;
use agentlog_sys::channel::Channel;
use rustix::fs::{Uid, fchown, fstat};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout, stderr, stdin, stdout};

use self::terminal::Terminal;
use super::copy::copy;

/// The launcher's side, before the agent starts.
pub struct Tap {
    terminal: Option<Arc<Terminal>>,
    streams: Vec<Stream>,
}

/// The agent's side: what takes the place of its stdin, stdout and stderr.
pub struct Plug {
    standard: [Option<OwnedFd>; 3],
    terminal: Option<OwnedFd>,
}

struct Stream {
    source: File,
    destination: File,
    is_stderr: bool,
}

/// `owner` is whom the agent will run as, if that changes.
pub fn open(owner: Option<u32>) -> io::Result<(Tap, Plug)> {
    let mut tap = Tap { terminal: None, streams: Vec::new() };
    let mut plug = Plug { standard: [None, None, None], terminal: None };
    let output = if stdout().is_terminal() {
        let (terminal, inner) = Terminal::open()?;
        tap.add(terminal.master()?, stdout(), false)?;
        tap.terminal = Some(Arc::new(terminal));
        plug.standard[0] = stdin().is_terminal().then(|| inner.try_clone()).transpose()?;
        plug.terminal = Some(inner.try_clone()?);
        inner
    } else {
        tap.add_pipe(stdout(), false)?
    };
    // Two streams that end in one place stay one, which keeps their order.
    let identity = |stream| fstat(stream).map(|status| (status.st_dev, status.st_ino));
    let is_merged = identity(stdout())? == identity(stderr())?;
    let errors = if is_merged { output.try_clone()? } else { tap.add_pipe(stderr(), true)? };
    for stream in [&output, &errors] {
        // So that the agent can open /dev/stdout.
        fchown(stream, owner.map(Uid::from_raw), None)?;
    }
    plug.standard[1] = Some(output);
    plug.standard[2] = Some(errors);
    Ok((tap, plug))
}

impl Plug {
    /// Call in the newly forked process. With a terminal, this returns in a child of it.
    pub fn connect(self, agents_own: &[BorrowedFd]) -> io::Result<()> {
        let [input, output, errors] = self.standard;
        input.map(dup2_stdin).transpose()?;
        output.map(dup2_stdout).transpose()?;
        errors.map(dup2_stderr).transpose()?;
        self.terminal.map_or(Ok(()), |terminal| monitor::interpose(&terminal, agents_own))
    }
}

impl Tap {
    fn add(&mut self, source: File, destination: BorrowedFd, is_stderr: bool) -> io::Result<()> {
        let destination = destination.try_clone_to_owned()?.into();
        self.streams.push(Stream { source, destination, is_stderr });
        Ok(())
    }

    fn add_pipe(&mut self, destination: BorrowedFd, is_stderr: bool) -> io::Result<OwnedFd> {
        let (source, input) = io::pipe()?;
        self.add(OwnedFd::from(source).into(), destination, is_stderr)?;
        Ok(input.into())
    }

    /// Starts to copy. Signals must already be blocked, as the threads inherit that.
    pub fn start(self, feed: Channel) -> io::Result<Relay> {
        let (agent_ended, agent_runs) = io::pipe()?;
        let feed = Feeder(Arc::new(Mutex::new(feed)));
        let mut threads = Vec::new();
        if let Some(terminal) = self.terminal.clone() {
            terminal.take_over();
            let until = agent_ended.try_clone()?;
            threads.push(thread::Builder::new().spawn(move || terminal.pass_keys(&until))?);
        }
        let mut relay =
            Relay { terminal: self.terminal, feed, threads, agent_runs: Some(agent_runs) };
        relay.resize();
        for stream in self.streams {
            let (feed, until) = (relay.feed.clone(), agent_ended.try_clone()?);
            relay.threads.push(thread::Builder::new().spawn(move || stream.copy(&feed, &until))?);
        }
        Ok(relay)
    }
}

impl Stream {
    fn copy(self, feed: &Feeder, agent_ended: &PipeReader) {
        let Self { source, destination, is_stderr } = self;
        copy(&source, &destination, agent_ended, |bytes| {
            feed.send(&Feed::Output { is_stderr, bytes })
        });
    }
}

#[derive(Clone)]
struct Feeder(Arc<Mutex<Channel>>);

impl Feeder {
    /// The recorder reports its own failures, and the agent's output must flow regardless.
    fn send(&self, feed: &Feed) {
        let _ =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).send_bytes(&feed.encode(), &[]);
    }
}

/// The copying, while it goes on. Dropping it passes on the last output and frees the terminal.
pub struct Relay {
    terminal: Option<Arc<Terminal>>,
    feed: Feeder,
    threads: Vec<JoinHandle<()>>,
    agent_runs: Option<PipeWriter>,
}

impl Relay {
    /// Whether the agent has a terminal of its own, and so hears nothing from the user's.
    pub fn has_terminal(&self) -> bool {
        self.terminal.is_some()
    }

    pub fn resize(&self) {
        if let Some((columns, rows)) = self.terminal.as_ref().and_then(|it| it.copy_size()) {
            self.feed.send(&Feed::Size { columns, rows });
        }
    }

    /// Gives the terminal back to the shell while `stopped` runs.
    pub fn suspended(&self, stopped: impl FnOnce()) {
        if let Some(terminal) = &self.terminal {
            terminal.lend(stopped);
        }
        self.resize();
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.agent_runs = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
