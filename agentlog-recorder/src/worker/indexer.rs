//! Builds the index during a recording, from the sealed ledger and at low priority.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use agentlog_ledger::event::kernel::Event;
use agentlog_ledger::index::{Builder, Files, Part};
use agentlog_ledger::{Form, Reader};
use agentlog_sys::clock::Clock;
use anyhow::Result;

use crate::worker::{Lines, Observer};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long the close may wait. What is not indexed by then is slower to query, and no less there.
const PATIENCE: Duration = Duration::from_secs(1);
/// Fewer lines than this are as quick to read from the ledger.
const WORTH_A_PART: u64 = 1000;
const NICENESS: i32 = 10;

pub struct Indexer {
    clock: Clock,
    parts: Receiver<Part>,
    /// Dropped to ask for the last part.
    recording: Option<Sender<()>>,
}

impl Indexer {
    pub fn start(files: Files, clock: Clock) -> io::Result<Self> {
        let (recording, until) = mpsc::channel();
        let (written, parts) = mpsc::channel();
        thread::Builder::new().name("index".into()).spawn(move || {
            // On Linux this affects only the calling thread.
            let _ = rustix::process::setpriority_process(None, NICENESS);
            if let Err(error) = follow(files, &until, &written) {
                tracing::warn!("the rest of this session will have no index: {error:#}");
            }
        })?;
        Ok(Self { clock, parts, recording: Some(recording) })
    }
}

impl Observer for Indexer {
    fn event(&mut self, _: &Event, _: &mut Lines) {}

    fn tick(&mut self, lines: &mut Lines) {
        for part in self.parts.try_iter() {
            lines.seal(self.clock.now(), None, &part);
        }
    }

    fn finish(&mut self, lines: &mut Lines) {
        self.recording = None;
        let deadline = Instant::now() + PATIENCE;
        while let Ok(part) =
            self.parts.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            lines.seal(self.clock.now(), None, &part);
        }
    }
}

fn follow(files: Files, until: &Receiver<()>, written: &Sender<Part>) -> Result<()> {
    let mut ledger = Reader::new(files.ledger, Form::Whole);
    let mut part = Builder::default();
    loop {
        let is_last_look = until.recv_timeout(POLL_INTERVAL) != Err(RecvTimeoutError::Timeout);
        while let Some(block) = ledger.next_block()? {
            block.lines()?.iter().for_each(|(seq, line)| part.push(seq, line));
            if part.is_full() {
                written.send(part.write(&files.index)?)?;
                part = part.successor();
            }
        }
        if is_last_look {
            if part.count() >= WORTH_A_PART {
                written.send(part.write(&files.index)?)?;
            }
            return Ok(());
        }
    }
}
