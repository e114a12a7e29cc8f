//! Stores what the model read and wrote: each tool's whole input and output, and its instructions.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use agentlog_agents::sensitive::{gives_orders, may_hold_credentials};
use agentlog_ledger::contents::MAX_TEXT_BYTES;
use agentlog_ledger::event::claim::{Excerpt, Statement};
use agentlog_ledger::event::file::Access;
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::text::{Role, Text};
use agentlog_ledger::event::version::{Content, Missed};
use agentlog_ledger::event::{ProcessId, Time};
use agentlog_ledger::text::{from_os, to_bytes};
use agentlog_patterns::scrub::Scrubber;

use super::disk::{self, as_path};
use super::storage::Storage;
use crate::worker::{Context, Lines};

const BUDGET: u64 = 512 << 20;
const MAX_WAITING_BYTES: usize = 64 << 20;
/// What a job weighs apart from its text.
const JOB_BYTES: usize = 16 << 10;
const MAX_REMEMBERED: usize = 4096;
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Texts {
    /// Dropped to end the thread.
    jobs: Option<Sender<Job>>,
    done: Receiver<Job>,
    waiting_bytes: Arc<AtomicUsize>,
    hashes_only: bool,
}

struct Job {
    time: Time,
    process: Option<ProcessId>,
    /// Its content is still to be filled in, from `whole` or from its path.
    line: Text,
    whole: Option<Arc<str>>,
}

impl Job {
    fn weight(&self) -> usize {
        JOB_BYTES + self.whole.as_deref().map_or(0, str::len)
    }
}

impl Texts {
    pub fn start(context: &Context) -> io::Result<Self> {
        let ((jobs, waiting), (finished, done)) = (mpsc::channel::<Job>(), mpsc::channel());
        let waiting_bytes = Arc::new(AtomicUsize::new(0));
        let (scrubber, hashes_only) = (context.scrubber.clone(), context.hashes_only);
        let storage = Storage::new(context.files.clone(), scrubber.clone(), BUDGET)?;
        let mut store = Store { storage, scrubber, hashes_only, loaded: HashMap::new() };
        let bytes = waiting_bytes.clone();
        super::spawn("texts", 0, move || {
            for mut job in waiting {
                let weight = job.weight();
                if store.fill_in(&mut job) {
                    // This fails only once the recording is over.
                    let _ = finished.send(job);
                }
                bytes.fetch_sub(weight, Relaxed);
            }
        })?;
        Ok(Self { jobs: Some(jobs), done, waiting_bytes, hashes_only })
    }

    /// Takes the whole texts out of a statement that is believed, before it is sealed.
    pub fn take(
        &mut self,
        time: Time,
        process: Option<ProcessId>,
        statement: &mut Statement,
        lines: &mut Lines,
    ) {
        let (call, input, output) = match statement {
            Statement::Call(call) => (Some(&call.call), Some(&mut call.input), None),
            Statement::Result(it) => {
                (it.about.call.as_ref(), it.input.as_mut(), it.output.as_mut())
            }
            Statement::Notice(notice) if notice.event == "instructions" => {
                let path = notice.detail.as_deref().filter(|path| path.starts_with('/'));
                return path.into_iter().for_each(|path| self.load(time, process, path, lines));
            }
            _ => return,
        };
        for (role, excerpt) in [(Role::Input, input), (Role::Output, output)] {
            let Some(excerpt) = excerpt.filter(|it| it.size > 0) else { continue };
            let whole = excerpt.whole.take();
            let content = if whole.is_some() { Content::default() } else { withheld(excerpt) };
            if self.hashes_only && role == Role::Output {
                excerpt.withhold();
            }
            let line = Text { role, call: call.cloned(), path: None, content };
            self.submit(Job { time, process, line, whole }, lines);
        }
    }

    /// The instruction file that an event opens for reading, if it does.
    pub fn instructions_in(event: &Event) -> Option<&str> {
        let Fact::Open(open) = &event.fact else { return None };
        let path = open.file.real_path();
        let is_read = open.access == Access::Read && open.error.is_none();
        (is_read && [path].into_iter().chain(open.file.name.as_deref()).any(gives_orders))
            .then_some(path)
    }

    /// Stores an instruction file that the agent has loaded.
    pub fn load(&mut self, time: Time, process: Option<ProcessId>, path: &str, lines: &mut Lines) {
        let line = Text { role: Role::Instructions, path: Some(path.into()), ..Text::default() };
        self.submit(Job { time, process, line, whole: None }, lines);
    }

    pub fn tick(&mut self, lines: &mut Lines) {
        self.done.try_iter().for_each(|job| lines.seal(job.time, job.process, &job.line));
    }

    pub fn finish(&mut self, lines: &mut Lines) {
        self.jobs = None;
        let deadline = Instant::now() + PATIENCE;
        while let Ok(job) =
            self.done.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            lines.seal(job.time, job.process, &job.line);
        }
    }

    fn submit(&mut self, job: Job, lines: &mut Lines) {
        match self.jobs.as_ref().filter(|_| self.waiting_bytes.load(Relaxed) < MAX_WAITING_BYTES) {
            Some(jobs) => {
                self.waiting_bytes.fetch_add(job.weight(), Relaxed);
                let _ = jobs.send(job);
            }
            None => lines.seal(
                job.time,
                job.process,
                &Text { content: Missed::Busy.into(), ..job.line },
            ),
        }
    }
}

fn withheld(excerpt: &Excerpt) -> Content {
    Content { fingerprint: Some(excerpt.fingerprint.clone()), ..Missed::Credential.into() }
}

struct Store {
    storage: Storage,
    scrubber: Arc<Scrubber>,
    hashes_only: bool,
    /// The last content of each instruction file, for each process that loaded it.
    loaded: HashMap<(Option<ProcessId>, String), Content>,
}

impl Store {
    /// Returns whether the line has anything new to say.
    fn fill_in(&mut self, job: &mut Job) -> bool {
        if let Some(whole) = job.whole.take() {
            job.line.content = self.keep(&whole);
        }
        let Some(path) = &mut job.line.path else { return true };
        // A reported name may be a symlink's.
        if let Ok(real) = as_path(&to_bytes(path)).canonicalize() {
            *path = from_os(real);
        }
        let real = to_bytes(path);
        let content = match disk::stamp(&real) {
            Ok(stamp) if stamp.is_folder() => return false,
            _ if may_hold_credentials(path) => Missed::Credential.into(),
            stamp => match stamp.and_then(|stamp| disk::read(&real, &stamp)) {
                Ok(bytes) => {
                    self.keep(&self.scrubber.clone().text(&String::from_utf8_lossy(&bytes)))
                }
                Err(reason) => reason.into(),
            },
        };
        if self.loaded.len() >= MAX_REMEMBERED {
            self.loaded.clear();
        }
        let last = self.loaded.insert((job.process, path.clone()), content.clone());
        job.line.content = content;
        last.is_none_or(|last| last != job.line.content)
    }

    fn keep(&mut self, scrubbed: &str) -> Content {
        let reason = match scrubbed.len() {
            _ if self.hashes_only => Missed::NotKept,
            ..=MAX_TEXT_BYTES => return self.storage.keep_scrubbed(scrubbed),
            _ => Missed::TooLarge,
        };
        let fingerprint = Some(self.scrubber.fingerprint(scrubbed.as_bytes()));
        Content { size: Some(scrubbed.len() as u64), fingerprint, ..reason.into() }
    }
}
