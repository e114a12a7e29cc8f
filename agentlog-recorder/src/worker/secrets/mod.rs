//! Learns the secrets that the session could hold, before any text that might repeat them is kept.
//!
//! ```text
//! drain thread    an open ----> inspecting thread: reads the file, and teaches the scrubber
//!                 an exec or a lookup waits for that thread, and is then scrubbed
//! other threads   a message or terminal output waits for the `Horizon`, and is then scrubbed
//! ```

mod horizon;
mod inspect;
mod likely;

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use agentlog_ledger::event::Time;
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::secrets::Secrets;
use agentlog_ledger::event::version::Missed;
use agentlog_patterns::scrub::Scrubber;

pub use self::horizon::Horizon;
use self::inspect::Inspector;
pub use self::inspect::learn_environment;
use self::likely::Sighting;
use super::{Context, Lines};

/// How long the drain waits for a disk. After that it goes on until the disk has caught up.
const PATIENCE: Duration = Duration::from_millis(500);
const MAX_WAITING: usize = 4096;

pub struct Lookout {
    scrubber: Arc<Scrubber>,
    horizon: Horizon,
    sightings: Sender<Sighting>,
    /// One for each sighting, with a line if there is news.
    answers: Receiver<(Sighting, Option<Secrets>)>,
    /// The files that are still to be answered for.
    waiting: HashSet<String>,
    is_overdue: bool,
}

impl Lookout {
    pub fn start(context: &Context) -> io::Result<Self> {
        let (sightings, sighted) = mpsc::channel::<Sighting>();
        let (answer, answers) = mpsc::channel();
        let mut inspector =
            Inspector::new(context.scrubber.clone(), context.user.home.clone().unwrap_or_default());
        thread::Builder::new().name("secrets".into()).spawn(move || {
            for sighting in sighted {
                let line = inspector.inspect(&sighting);
                // This fails only once the recording is over.
                let _ = answer.send((sighting, line));
            }
        })?;
        let (scrubber, horizon) = (context.scrubber.clone(), context.horizon.clone());
        Ok(Self {
            scrubber,
            horizon,
            sightings,
            answers,
            waiting: HashSet::new(),
            is_overdue: false,
        })
    }

    /// Takes each of the kernel's events in order, before it is sealed.
    pub fn scrub(&mut self, event: &mut Event, lines: &mut Lines) {
        match &mut event.fact {
            Fact::Exec(exec) => {
                let scrubber = self.caught_up(lines);
                exec.scrubbed |= scrubber.argv(&mut exec.argv);
                for (name, value) in &mut exec.env {
                    if let Cow::Owned(scrubbed) = scrubber.named(name, value) {
                        *value = scrubbed;
                        exec.scrubbed = true;
                    }
                }
            }
            Fact::Adopt(adopt) => adopt.scrubbed |= self.scrubber.argv(&mut adopt.argv),
            Fact::Question(question) => self.caught_up(lines).host_name(&mut question.name),
            Fact::ServerName(server) => self.caught_up(lines).host_name(&mut server.host),
            Fact::Answer(answer) => {
                let names = answer.answers.iter_mut().chain([&mut answer.name]);
                names.for_each(|name| self.scrubber.host_name(name));
            }
            _ => Sighting::of(event).into_iter().for_each(|it| self.look_at(it, lines)),
        }
    }

    /// Every event up to `time` has been through [`Self::scrub`].
    pub fn drained(&mut self, time: Time, lines: &mut Lines) {
        self.caught_up(lines);
        self.horizon.advance(time);
    }

    /// After the last event. Nothing waits for the horizon from here on.
    pub fn finish(&mut self, lines: &mut Lines) {
        self.is_overdue = false;
        self.drained(Time::MAX, lines);
        for path in self.waiting.drain() {
            lines.seal(self.horizon.now(), None, &too_busy(path));
        }
    }

    fn look_at(&mut self, sighting: Sighting, lines: &mut Lines) {
        if self.waiting.contains(&sighting.path) {
            // The look that is under way may have come before a change.
            self.caught_up(lines);
        }
        if self.waiting.len() >= MAX_WAITING {
            lines.seal(sighting.time, sighting.process, &too_busy(sighting.path));
        } else if self.waiting.insert(sighting.path.clone()) {
            let _ = self.sightings.send(sighting);
        }
    }

    /// The scrubber, once it knows what the files opened so far hold.
    fn caught_up(&mut self, lines: &mut Lines) -> &Scrubber {
        let mut deadline = None;
        while !self.waiting.is_empty() {
            let patience = if self.is_overdue { Duration::ZERO } else { PATIENCE };
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + patience);
            let left = deadline.saturating_duration_since(Instant::now());
            let Ok((sighting, line)) = self.answers.recv_timeout(left) else { break };
            self.waiting.remove(&sighting.path);
            line.inspect(|line| lines.seal(sighting.time, sighting.process, line));
        }
        let was_overdue = std::mem::replace(&mut self.is_overdue, !self.waiting.is_empty());
        if self.is_overdue && !was_overdue {
            tracing::warn!("a credential file is slow to read, so its values are not yet scrubbed");
        }
        &self.scrubber
    }
}

fn too_busy(path: String) -> Secrets {
    Secrets { path: Some(path), held: Vec::new(), missed: Some(Missed::Busy) }
}
