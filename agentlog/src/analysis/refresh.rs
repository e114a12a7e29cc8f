//! Asks one question again and again of a session that is still growing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use agentlog_ledger::store::{Session, Verified};
use anyhow::{Result, ensure};

use super::Database;

/// Lines come a block at a time, and one act can span two blocks. So a question waits for a lull.
const LULL: Duration = Duration::from_millis(130);
const LONGEST_WAIT: Duration = Duration::from_millis(300);
const PAUSE: Duration = Duration::from_secs(2);
const LONGEST_FLOOD: Duration = Duration::from_secs(120);
/// In the long run, answering takes one part in this many of the time.
const SHARE: u32 = 4;
/// How far it may run ahead of that share.
const CREDIT: Duration = Duration::from_secs(20);

/// How soon new lines call for a new answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// When there is time to spare.
    Routine,
    /// Now, unless answering has taken more than its share.
    Notable,
    /// Now, even if that means giving up an answer that is under way.
    Pressing,
}

/// The views over a session as it is now. Its caller has already warned of any doubt.
pub fn snapshot(session: &Session) -> Result<Database> {
    let report = session.check()?;
    ensure!(!report.verdict.is_damaged(), "the ledger is {}: {}", report.verdict, report.detail);
    Database::open([Verified { session: session.clone(), report }])
}

/// Answers on a thread of its own, so that a slow question never holds up the events.
pub struct Refresher<T> {
    answers: Receiver<Result<T>>,
    state: Arc<State>,
    worker: Option<(Sender<Urgency>, JoinHandle<Option<()>>)>,
}

#[derive(Default)]
struct State {
    give_up: Arc<AtomicBool>,
    /// Such an answer is always finished, or a stream of pressing lines would allow none.
    is_pressed: AtomicBool,
}

impl<T: Send + 'static> Refresher<T> {
    pub fn start(session: Session, ask: fn(&Database) -> Result<T>) -> Self {
        let (requests, waiting) = mpsc::channel();
        let (answer, answers) = mpsc::channel();
        let state = Arc::<State>::default();
        let shared = state.clone();
        let thread = thread::spawn(move || {
            // When all the work so far will have been paid for with rest.
            let mut even = Instant::now();
            loop {
                let urgency = wait(&waiting, even)?;
                shared.is_pressed.store(urgency == Urgency::Pressing, Ordering::SeqCst);
                shared.give_up.store(false, Ordering::SeqCst);
                let began = Instant::now();
                let outcome = snapshot(&session).and_then(|database| {
                    database.give_up_when(shared.give_up.clone());
                    ask(&database)
                });
                if outcome.is_ok() || !shared.give_up.load(Ordering::SeqCst) {
                    answer.send(outcome).ok()?;
                }
                even = even.clamp(began, began + CREDIT) + began.elapsed() * SHARE;
            }
        });
        Self { answers, state, worker: Some((requests, thread)) }
    }

    /// Says that the session has grown.
    pub fn request(&self, urgency: Urgency) {
        if urgency == Urgency::Pressing && !self.state.is_pressed.load(Ordering::SeqCst) {
            self.state.give_up.store(true, Ordering::SeqCst);
        }
        if let Some((requests, _)) = &self.worker {
            // A worker that has gone gives no more answers, and the events go on without them.
            let _ = requests.send(urgency);
        }
    }

    /// The newest answer since the last call.
    pub fn latest(&self) -> Option<Result<T>> {
        self.answers.try_iter().last()
    }
}

/// Gathers requests until an answer is due, which then covers them all.
fn wait(requests: &Receiver<Urgency>, even: Instant) -> Option<Urgency> {
    let mut urgency = requests.recv().ok()?;
    let [mut first, mut last, mut routine] = [Instant::now(); 3];
    loop {
        let settled = (last + LULL).min(first + LONGEST_WAIT);
        let due = match urgency {
            // Such lines seldom change an answer, so they wait for a pause, or for other lines.
            Urgency::Routine => even.max((routine + PAUSE).min(first + LONGEST_FLOOD)),
            Urgency::Notable => even.checked_sub(CREDIT).map_or(settled, |it| it.max(settled)),
            Urgency::Pressing => settled,
        };
        let Some(left) = due.checked_duration_since(Instant::now()) else { return Some(urgency) };
        match requests.recv_timeout(left) {
            Ok(next) if next > urgency => {
                (urgency, first, last) = (next, Instant::now(), Instant::now())
            }
            Ok(Urgency::Routine) => routine = Instant::now(),
            Ok(_) => last = Instant::now(),
            Err(RecvTimeoutError::Timeout) => return Some(urgency),
            Err(RecvTimeoutError::Disconnected) => return None,
        }
    }
}

/// The process must not exit, and so unload DuckDB, under a query that is still running.
impl<T> Drop for Refresher<T> {
    fn drop(&mut self) {
        if let Some((requests, thread)) = self.worker.take() {
            drop(requests);
            self.state.give_up.store(true, Ordering::SeqCst);
            let _ = thread.join();
        }
    }
}
