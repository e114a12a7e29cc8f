//! The worker's end of the ledger: seals lines, and makes them durable from another thread.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use agentlog_ledger::event::session::Warning;
use agentlog_ledger::event::{Body, ProcessId, Time, Word};
use agentlog_ledger::{Error, Syncer, Writer};
use agentlog_sys::clock::Clock;

use crate::link::{Report, Reporter};
use crate::protocol::Notice;

const SYNC_INTERVAL: Duration = Duration::from_secs(1);
/// So few that they fit the launcher's socket unread, and a stopped launcher holds up nobody.
const WARNINGS_SHOWN: usize = 16;

/// Sealing never fails for its caller. The first failure is kept, and ends the recording.
pub struct Lines {
    writer: Writer,
    clock: Clock,
    keeper: Reporter,
    warnings: usize,
    failure: Option<Error>,
    syncing: JoinHandle<Result<(), Error>>,
    /// Dropped to ask for the last sync.
    keep_syncing: mpsc::Sender<()>,
}

impl Lines {
    pub(super) fn new(writer: Writer, clock: Clock, keeper: Reporter) -> io::Result<Self> {
        let (keep_syncing, until) = mpsc::channel();
        let (syncer, reporter) = (writer.syncer(), keeper.clone());
        let syncing = thread::Builder::new().name("sync".into()).spawn(move || {
            while until.recv_timeout(SYNC_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                sync(&syncer, &reporter)?;
            }
            sync(&syncer, &reporter)
        })?;
        Ok(Self { writer, clock, keeper, warnings: 0, failure: None, syncing, keep_syncing })
    }

    pub fn seal(&mut self, time: Time, process: Option<ProcessId>, body: &impl Body) {
        let result = self.writer.push(time, process, body);
        self.note(result);
    }

    /// Seals a warning, and shows it to the user at once.
    pub fn warn(&mut self, code: impl Into<Word>, message: impl Into<String>) {
        let warning = Warning { code: code.into(), message: message.into() };
        self.seal(self.clock.now(), None, &warning);
        self.warnings += 1;
        if self.warnings <= WARNINGS_SHOWN {
            self.tell(Notice::Warning(warning.message));
        }
    }

    pub(super) fn tell(&self, notice: Notice) {
        self.keeper.report(&Report::Notice(notice));
    }

    /// Seals the open block if it is due.
    pub(super) fn tick(&mut self) {
        let result = self.writer.tick(self.clock.now());
        self.note(result);
    }

    /// Seals the open block now, so that readers can see it.
    pub(super) fn flush(&mut self) {
        let result = self.writer.flush();
        self.note(result);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.is_some() || self.syncing.is_finished()
    }

    /// Makes everything durable. With a `reason` the ledger is closed, and without one it is left
    /// to read as `interrupted`.
    pub(super) fn end(mut self, reason: Option<&str>) -> Result<(), Error> {
        self.flush();
        let reason = match self.failure {
            Some(Error::Full) => Some("disk_full"),
            Some(_) => None,
            None if self.syncing.is_finished() => Some("sync_failed"),
            None => reason,
        };
        if let Some(reason) = reason {
            let result = self.writer.close(self.clock.now(), reason);
            self.note(result.map(drop));
        }
        drop(self.keep_syncing);
        let synced = self.syncing.join().unwrap_or(Err(Error::Ended));
        self.failure.map_or(synced, Err)
    }

    fn note(&mut self, result: Result<(), Error>) {
        if let Err(error) = result {
            self.failure.get_or_insert(error);
        }
    }
}

fn sync(syncer: &Syncer, keeper: &Reporter) -> Result<(), Error> {
    if let Some(mark) = syncer.sync()? {
        keeper.report(&Report::Durable(mark));
    }
    Ok(())
}
