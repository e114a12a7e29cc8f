//! Asks one question again and again of a session that is still growing.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Database;
use crate::store::{Session, Verified};

/// The views over a session as it is now. Its caller has already warned of any doubt.
pub fn snapshot(session: &Session) -> Result<Database> {
    let report = session.check()?;
    ensure!(!report.verdict.is_damaged(), "the ledger is {}: {}", report.verdict, report.detail);
    Database::open([Verified { session: session.clone(), report }])
}

/// Answers on a thread of its own, so that a slow question never holds up the events.
pub struct Refresher<T> {
    requests: SyncSender<()>,
    answers: Receiver<Result<T>>,
}

impl<T: Send + 'static> Refresher<T> {
    pub fn start(session: Session, ask: fn(&Database) -> Result<T>) -> Self {
        let (requests, waiting) = mpsc::sync_channel(1);
        let (answer, answers) = mpsc::channel();
        thread::spawn(move || {
            for () in waiting {
                let began = Instant::now();
                if answer.send(snapshot(&session).and_then(|database| ask(&database))).is_err() {
                    break;
                }
                // Watching should not take more than a quarter of the machine from the agent.
                thread::sleep((began.elapsed() * 3).max(Duration::from_millis(250)));
            }
        });
        Self { requests, answers }
    }

    /// Says that the session has grown.
    pub fn request(&self) {
        // A request that is already waiting covers this one.
        let _ = self.requests.try_send(());
    }

    /// The newest answer since the last call.
    pub fn latest(&self) -> Option<Result<T>> {
        self.answers.try_iter().last()
    }
}
