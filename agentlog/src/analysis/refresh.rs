//! Asks one question again and again of a session that is still growing.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use agentlog_ledger::store::{Session, Verified};
use anyhow::{Result, ensure};

use super::Database;

const SHORTEST_REST: Duration = Duration::from_millis(250);

/// The views over a session as it is now. Its caller has already warned of any doubt.
pub fn snapshot(session: &Session) -> Result<Database> {
    let report = session.check()?;
    ensure!(!report.verdict.is_damaged(), "the ledger is {}: {}", report.verdict, report.detail);
    Database::open([Verified { session: session.clone(), report }])
}

/// Answers on a thread of its own, so that a slow question never holds up the events.
pub struct Refresher<T> {
    answers: Receiver<Result<T>>,
    worker: Option<(Sender<()>, JoinHandle<Option<()>>)>,
}

impl<T: Send + 'static> Refresher<T> {
    pub fn start(session: Session, ask: fn(&Database) -> Result<T>) -> Self {
        let (requests, waiting) = mpsc::channel();
        let (answer, answers) = mpsc::channel();
        let thread = thread::spawn(move || {
            let mut rested = Instant::now();
            loop {
                waiting.recv().ok()?;
                // One answer covers every request that comes before it is begun.
                loop {
                    match waiting.recv_timeout(rested.saturating_duration_since(Instant::now())) {
                        Ok(()) => {}
                        Err(RecvTimeoutError::Timeout) => break,
                        Err(RecvTimeoutError::Disconnected) => return None,
                    }
                }
                let began = Instant::now();
                answer.send(snapshot(&session).and_then(|database| ask(&database))).ok()?;
                // Watching should not take more than a quarter of the machine from the agent.
                rested = Instant::now() + (began.elapsed() * 3).max(SHORTEST_REST);
            }
        });
        Self { answers, worker: Some((requests, thread)) }
    }

    /// Says that the session has grown.
    pub fn request(&self) {
        if let Some((requests, _)) = &self.worker {
            // A worker that has gone gives no more answers, and the events go on without them.
            let _ = requests.send(());
        }
    }

    /// The newest answer since the last call.
    pub fn latest(&self) -> Option<Result<T>> {
        self.answers.try_iter().last()
    }
}

/// The process must not exit, and so unload DuckDB, under a query that is still running.
impl<T> Drop for Refresher<T> {
    fn drop(&mut self) {
        if let Some((requests, thread)) = self.worker.take() {
            drop(requests);
            let _ = thread.join();
        }
    }
}
