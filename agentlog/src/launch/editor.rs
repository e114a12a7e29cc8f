//! Stands between an editor and its agent, to pass a copy of each line to the recorder.
//!
//! The bytes go on as they come, whatever they are. Nothing here parses them, or waits for the
//! recorder or for the end of a line.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use agentlog_agents::acp::{Entry, Side};
use agentlog_agents::client::MAX_MESSAGE;
use agentlog_ledger::event::claim::Channel;
use agentlog_sys::signal::Signals;
use jiff::Timestamp;
use rustix::fs::{Uid, fchown};
use rustix::stdio::{dup2_stdin, dup2_stdout, stdin, stdout};

use super::copy::copy;
use super::held::Prepared;

/// How far the recorder may fall behind before lines are counted and left out.
const MAX_BACKLOG: usize = 4 * MAX_MESSAGE;

/// The two streams, each as its source and its destination.
pub struct Tap {
    input: (File, File),
    output: (File, File),
}

impl Tap {
    /// Puts pipes in the place of this process's stdin and stdout, for the agent to inherit.
    /// `owner` is whom the agent will run as, if that changes.
    pub fn open(owner: Option<u32>) -> io::Result<Self> {
        let (from_editor, to_editor) =
            (stdin().try_clone_to_owned()?, stdout().try_clone_to_owned()?);
        let ((agents_input, to_agent), (from_agent, agents_output)) = (io::pipe()?, io::pipe()?);
        // So that the agent can open /dev/stdin and /dev/stdout.
        fchown(&agents_input, owner.map(Uid::from_raw), None)?;
        fchown(&agents_output, owner.map(Uid::from_raw), None)?;
        dup2_stdin(agents_input)?;
        dup2_stdout(agents_output)?;
        Ok(Self {
            input: (from_editor.into(), OwnedFd::from(to_agent).into()),
            output: (OwnedFd::from(from_agent).into(), to_editor.into()),
        })
    }

    /// Call once the agent has its pipes. Returns the launcher's end of the recorder's feed too.
    pub fn feed(self, prepared: &mut Prepared) -> io::Result<(Self, UnixStream)> {
        // Each side then sees the other close, and nothing of agentlog's can reach the protocol.
        let null = File::options().read(true).write(true).open("/dev/null")?;
        dup2_stdin(&null)?;
        dup2_stdout(&null)?;
        let (ours, recorders) = UnixStream::pair()?;
        prepared.plan.wired.push(Channel::Acp);
        prepared.fds.push(recorders.into());
        Ok((self, ours))
    }

    pub fn start(self, mut feed: UnixStream) -> io::Result<Relay> {
        let Self { input, output } = self;
        let (agent_ended, agent_runs) = io::pipe()?;
        let (entries, queue) = mpsc::channel();
        let backlog = Arc::new(AtomicUsize::new(0));
        let lines = |from| Lines {
            from,
            line: Vec::new(),
            is_oversized: false,
            entries: entries.clone(),
            backlog: backlog.clone(),
        };
        let (asked, answered) = (lines(Side::Editor), lines(Side::Agent));

        // The threads inherit this, and so take none of the signals that are the agent's.
        let signals = Signals::intercept()?;
        // The agent's input polls as ready once nothing in the session can read it any more.
        thread::Builder::new().spawn(move || asked.pass(&input, &input.1))?;
        let output = thread::Builder::new().spawn(move || answered.pass(&output, &agent_ended))?;
        // The feed ends when both directions have, so that neither cuts the other short.
        thread::Builder::new().spawn(move || {
            for entry in queue {
                // The recorder reports its own failures.
                let _ = feed.write_all(&entry);
                backlog.fetch_sub(entry.len(), Ordering::Relaxed);
            }
        })?;
        signals.give_back()?;
        Ok(Relay { agent_runs: Some(agent_runs), output: Some(output) })
    }
}

/// Gathers one side's bytes into lines.
struct Lines {
    from: Side,
    line: Vec<u8>,
    is_oversized: bool,
    entries: mpsc::Sender<Vec<u8>>,
    backlog: Arc<AtomicUsize>,
}

impl Lines {
    fn pass(mut self, (source, destination): &(File, File), agent_ended: impl AsFd) {
        // A line is queued before it is passed on, so that its answer cannot overtake it.
        // The close is what ends a last line, so the streams stay open until that is queued too.
        copy(source, destination, agent_ended, |bytes| self.take(bytes));
        self.end_line();
    }

    fn take(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let text = piece.strip_suffix(b"\n").unwrap_or(piece);
            self.is_oversized |= self.line.len() + text.len() > MAX_MESSAGE;
            if !self.is_oversized {
                self.line.extend_from_slice(text);
            }
            if text.len() < piece.len() {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        let entry = if std::mem::take(&mut self.is_oversized) {
            Entry::Oversized
        } else if line.trim_ascii().is_empty() {
            return;
        } else if self.backlog.load(Ordering::Relaxed) > MAX_BACKLOG {
            Entry::Flood
        } else {
            Entry::Line { from: self.from, at: Timestamp::now(), line: &line }
        };
        let entry = entry.encode();
        self.backlog.fetch_add(entry.len(), Ordering::Relaxed);
        let _ = self.entries.send(entry);
    }
}

/// The copying, while it goes on. Dropping it passes on the agent's last output.
pub struct Relay {
    agent_runs: Option<PipeWriter>,
    output: Option<JoinHandle<()>>,
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.agent_runs = None;
        let _ = self.output.take().map(JoinHandle::join);
    }
}
