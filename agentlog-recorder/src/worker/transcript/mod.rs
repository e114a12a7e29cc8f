//! Scrubs the terminal output that the launcher relays, stores it, and seals its hashes.
//!
//! The file is a run of zstd frames. Each holds a line of salt and then asciicast events, one a
//! line: `[seconds, "o", "output"]` or `[seconds, "r", "COLUMNSxROWS"]`.

mod holdback;

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use agentlog_ledger::Id;
use agentlog_ledger::contents::{FRAME_BYTES, TRANSCRIPT};
use agentlog_ledger::event::Time;
use agentlog_ledger::event::content::Transcript;
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_patterns::scrub::Scrubber;
use agentlog_sys::channel::{Channel, readable};
use agentlog_sys::clock::Clock;

use self::holdback::Holdback;
use super::{Context, Horizon, Lines, Observer, yield_to_the_drain};
use crate::protocol::Feed;

const FRAME_AGE: Duration = Duration::from_secs(1);
/// Output must not be a way to fill the disk that the ledger needs.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// How much output may wait for the horizon before the agent has to wait too.
const MAX_EARLY_BYTES: usize = 8 << 20;
const HORIZON_POLL: Duration = Duration::from_millis(5);
/// How long the launcher has to pass on the last output of an agent that has ended.
const LAST_OUTPUT: Duration = Duration::from_secs(10);

pub struct Transcriber {
    frames: Receiver<io::Result<Transcript>>,
    feed: Arc<Channel>,
    clock: Clock,
    agent_has_ended: bool,
}

impl Transcriber {
    pub fn start(feed: Channel, context: &Context) -> io::Result<Self> {
        let (sealed, frames) = mpsc::channel();
        let file = context.files.create(TRANSCRIPT)?;
        let mut store = Store { file, length: 0, events: Vec::new(), opened: None, sealed };
        let (feed, scrubber, clock) = (Arc::new(feed), context.scrubber.clone(), context.clock);
        let (source, horizon) = (feed.clone(), context.horizon.clone());
        thread::Builder::new().name("transcript".into()).spawn(move || {
            yield_to_the_drain();
            if let Err(error) = transcribe(&source, &scrubber, &horizon, clock, &mut store) {
                let _ = store.sealed.send(Err(error));
            }
            // Otherwise the launcher would wait for room to write, and the agent with it.
            source.stop_receiving();
        })?;
        Ok(Self { frames, feed, clock, agent_has_ended: false })
    }

    fn seal(&self, frame: io::Result<Transcript>, lines: &mut Lines) {
        match frame {
            Ok(frame) => lines.seal(self.clock.now(), None, &frame),
            Err(error) => {
                lines.warn("transcript_cut", format!("the transcript ends here: {error}"))
            }
        }
    }
}

impl Observer for Transcriber {
    fn event(&mut self, event: &Event, _: &mut Lines) {
        self.agent_has_ended |= event.process == Some(1) && matches!(event.fact, Fact::Exit(_));
    }

    fn tick(&mut self, lines: &mut Lines) {
        self.frames.try_iter().for_each(|frame| self.seal(frame, lines));
    }

    fn finish(&mut self, lines: &mut Lines) {
        if !self.agent_has_ended {
            self.feed.stop_receiving();
        }
        let deadline = Instant::now() + LAST_OUTPUT;
        loop {
            match self.frames.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(frame) => self.seal(frame, lines),
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {
                    return self
                        .seal(Err(io::Error::other("the last output came too late")), lines);
                }
            }
        }
    }
}

fn transcribe(
    feed: &Channel,
    scrubber: &Scrubber,
    horizon: &Horizon,
    clock: Clock,
    store: &mut Store,
) -> io::Result<()> {
    let mut streams = [Holdback::default(), Holdback::default()];
    // Messages that the horizon has yet to pass.
    let (mut early, mut early_bytes) = (VecDeque::<(Time, Vec<u8>)>::new(), 0);
    let mut is_open = true;
    while is_open || !early.is_empty() {
        if store.opened.is_some_and(|opened| opened.elapsed() >= FRAME_AGE) {
            store.write_frame()?;
        }
        let pause = early.front().map(|_| HORIZON_POLL).or(store.opened.map(|_| FRAME_AGE / 4));
        let source = (is_open && early_bytes < MAX_EARLY_BYTES).then(|| feed.as_fd());
        if readable([source], pause)? == [true] {
            match feed.receive_frame() {
                Ok(Some(message)) => {
                    early_bytes += message.bytes.len();
                    early.push_back((clock.now(), message.bytes));
                }
                _ => is_open = false,
            }
        }
        while let Some((time, message)) = early.pop_front_if(|(time, _)| horizon.has_passed(*time))
        {
            early_bytes -= message.len();
            match Feed::decode(&message).ok_or(io::ErrorKind::InvalidData)? {
                Feed::Size { columns, rows } => {
                    store.add(time, "r", &format!("{columns}x{rows}"))?
                }
                Feed::Output { is_stderr, bytes } => {
                    for (time, text) in streams[usize::from(is_stderr)].push(time, bytes, scrubber)
                    {
                        store.add(time, "o", &text)?;
                    }
                }
            }
        }
    }
    for (time, text) in streams.into_iter().flat_map(|stream| stream.finish(scrubber)) {
        store.add(time, "o", &text)?;
    }
    store.write_frame()
}

struct Store {
    file: File,
    length: u64,
    /// The open frame, and when it was begun.
    events: Vec<u8>,
    opened: Option<Instant>,
    sealed: Sender<io::Result<Transcript>>,
}

impl Store {
    fn add(&mut self, time: Time, code: &str, data: &str) -> io::Result<()> {
        if self.opened.is_none() {
            self.opened = Some(Instant::now());
            writeln!(self.events, "\"{}\"", Id::random())?;
        }
        serde_json::to_writer(&mut self.events, &((time / 1_000) as f64 / 1e6, code, data))?;
        self.events.push(b'\n');
        if self.events.len() >= FRAME_BYTES { self.write_frame() } else { Ok(()) }
    }

    fn write_frame(&mut self) -> io::Result<()> {
        if self.opened.take().is_none() {
            return Ok(());
        }
        let frame = zstd::bulk::compress(&std::mem::take(&mut self.events), 1)?;
        let (offset, length) = (self.length, frame.len() as u64);
        if offset + length > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("it has reached {} MiB", MAX_FILE_BYTES >> 20)));
        }
        self.file.write_all(&frame)?;
        // The ledger must not name a frame that a power cut could take away.
        self.file.sync_data()?;
        self.length += length;
        let hash = blake3::hash(&frame).to_string();
        let _ = self.sealed.send(Ok(Transcript { offset, length, hash }));
        Ok(())
    }
}
