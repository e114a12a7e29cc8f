//! Asks one question again and again of a session that is still growing.

use std::mem;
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
/// In lines a second. The machine is then busy with the agent's own work.
const FLOOD: f64 = 1000.0;
const SHARE_IN_FLOOD: u32 = 25;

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

/// Who waits for the answers.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// It shows each line as it comes, so in a flood its answers can be rare.
    Screen,
    Alerts,
}

/// How long the work so far has to be paid for with rest.
#[derive(Clone, Copy)]
struct Debt {
    even: Instant,
    /// Owed only as long as lines keep coming.
    even_in_flood: Instant,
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
    pub fn start(session: Session, audience: Audience, ask: fn(&Database) -> Result<T>) -> Self {
        let (requests, waiting) = mpsc::channel();
        let (answer, answers) = mpsc::channel();
        let state = Arc::<State>::default();
        let shared = state.clone();
        let thread = thread::spawn(move || {
            let mut debt = Debt { even: Instant::now(), even_in_flood: Instant::now() };
            let (mut lines, mut counted) = (None, Instant::now());
            loop {
                let urgency = wait(&waiting, debt)?;
                shared.is_pressed.store(urgency == Urgency::Pressing, Ordering::SeqCst);
                shared.give_up.store(false, Ordering::SeqCst);
                let (began, before) = (Instant::now(), lines);
                let outcome = snapshot(&session).and_then(|database| {
                    database.give_up_when(shared.give_up.clone());
                    lines = Some(database.sessions()[0].report.events);
                    ask(&database)
                });
                if outcome.is_ok() || !shared.give_up.load(Ordering::SeqCst) {
                    answer.send(outcome).ok()?;
                }
                let new = lines.zip(before).map_or(0, |(now, before)| now.saturating_sub(before));
                let span = began - mem::replace(&mut counted, began);
                let yields =
                    audience == Audience::Screen && new as f64 > FLOOD * span.as_secs_f64();
                debt = Debt {
                    even: debt.even.clamp(began, began + CREDIT) + began.elapsed() * SHARE,
                    even_in_flood: began
                        + began.elapsed() * if yields { SHARE_IN_FLOOD } else { 0 },
                };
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
fn wait(requests: &Receiver<Urgency>, Debt { even, even_in_flood }: Debt) -> Option<Urgency> {
    let mut urgency = requests.recv().ok()?;
    let [mut first, mut last, mut any] = [Instant::now(); 3];
    loop {
        let settled = (last + LULL).min(first + LONGEST_WAIT);
        let rested = even_in_flood.min(any + PAUSE);
        let due = match urgency {
            // Such lines seldom change an answer, so they wait for a pause, or for other lines.
            Urgency::Routine => even.max(rested).max((any + PAUSE).min(first + LONGEST_FLOOD)),
            Urgency::Notable => {
                even.checked_sub(CREDIT).unwrap_or(settled).max(settled).max(rested)
            }
            Urgency::Pressing => settled,
        };
        let Some(left) = due.checked_duration_since(Instant::now()) else { return Some(urgency) };
        let request = requests.recv_timeout(left);
        any = Instant::now();
        match request {
            Ok(next) if next > urgency => (urgency, first, last) = (next, any, any),
            Ok(Urgency::Routine) => {}
            Ok(_) => last = any,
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
