//! Takes the SHA-256 of each program that is run, once for each version of it.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::time::{Duration, Instant};

use agentlog_ledger::contents::Stamp;
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::version::{Missed, Program};
use agentlog_ledger::event::{ProcessId, Time};
use agentlog_ledger::text::to_bytes;
use agentlog_sys::clock::Clock;
use sha2::{Digest, Sha256};

use super::disk::{self, Handle};
use super::spawn;
use crate::worker::{Lines, Observer};

const MAX_BYTES: u64 = 1 << 30;
const MAX_WAITING: usize = 4096;
const MAX_REMEMBERED: usize = 1 << 14;
/// How long the end of a recording waits for the hashes that are still to come.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Hasher {
    /// Dropped to end the thread.
    runs: Option<SyncSender<Run>>,
    hashed: Receiver<(Run, Program)>,
}

struct Run {
    time: Time,
    process: Option<ProcessId>,
    path: String,
    /// The path names this very file in the recorder's view.
    is_in_view: bool,
}

impl Hasher {
    pub fn start(clock: Clock) -> io::Result<Self> {
        let (runs, waiting) = mpsc::sync_channel::<Run>(MAX_WAITING);
        let (results, hashed) = mpsc::channel();
        spawn("programs", 0, move || {
            let mut reported = HashMap::new();
            for run in waiting {
                let file = run.open(clock);
                let version = file.as_ref().map(|(_, stamp)| *stamp).map_err(|missed| *missed);
                if reported.len() >= MAX_REMEMBERED {
                    reported.clear();
                }
                if reported.insert(run.path.clone(), version) != Some(version) {
                    let line = run.line(file.and_then(|(handle, stamp)| sha256(&handle, &stamp)));
                    let _ = results.send((run, line));
                }
            }
        })?;
        Ok(Self { runs: Some(runs), hashed })
    }
}

impl Run {
    /// The file, if it is still as it was when it ran.
    fn open(&self, clock: Clock) -> Result<(Handle, Stamp), Missed> {
        let path = Some(to_bytes(&self.path)).filter(|_| self.is_in_view).ok_or(Missed::Gone)?;
        let handle = Handle::new(&path)?;
        let stamp = handle.stamp()?;
        if stamp.changed > disk::wall(clock, self.time) {
            return Err(Missed::Overtaken);
        }
        Ok((handle, stamp))
    }

    fn line(&self, sha256: Result<String, Missed>) -> Program {
        Program { path: self.path.clone(), missed: sha256.clone().err(), sha256: sha256.ok() }
    }
}

fn sha256(handle: &Handle, stamp: &Stamp) -> Result<String, Missed> {
    if stamp.size > MAX_BYTES {
        return Err(Missed::TooLarge);
    }
    let (mut file, mut hash) = (handle.open()?.take(stamp.size), Sha256::new());
    let mut buffer = vec![0; 1 << 17];
    while let length @ 1.. = file.read(&mut buffer).map_err(|_| Missed::Unreadable)? {
        hash.update(&buffer[..length]);
    }
    let after = handle.stamp()?;
    let is_same = (after.size, after.modified) == (stamp.size, stamp.modified);
    is_same.then(|| hex::encode(hash.finalize())).ok_or(Missed::Overtaken)
}

impl Observer for Hasher {
    fn event(&mut self, event: &Event, lines: &mut Lines) {
        let (Fact::Exec(exec), Some(runs)) = (&event.fact, &self.runs) else { return };
        if exec.error.is_some() {
            return;
        }
        let file = &exec.program;
        let run = Run {
            time: event.time,
            process: event.process,
            path: file.real_path().to_owned(),
            is_in_view: !file.deleted
                && (file.mount_ns.is_none() || file.origin.is_some() || file.container.is_some()),
        };
        if let Err(TrySendError::Full(run)) = runs.try_send(run) {
            lines.seal(run.time, run.process, &run.line(Err(Missed::Busy)));
        }
    }

    fn tick(&mut self, lines: &mut Lines) {
        self.hashed.try_iter().for_each(|(run, line)| lines.seal(run.time, run.process, &line));
    }

    fn finish(&mut self, lines: &mut Lines) {
        self.runs = None;
        let deadline = Instant::now() + PATIENCE;
        let left = || deadline.saturating_duration_since(Instant::now());
        while let Ok((run, line)) = self.hashed.recv_timeout(left()) {
            lines.seal(run.time, run.process, &line);
        }
    }
}
