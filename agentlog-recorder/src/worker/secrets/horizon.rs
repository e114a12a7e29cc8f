//! Holds text back from the scrubber until the files that were opened before it have been read.
//!
//! A message or terminal output does not come through the kernel's ring, so it can overtake the
//! open of the file whose secret it repeats.

use std::sync::Arc;

use agentlog_ledger::event::Time;
use agentlog_sys::clock::Clock;
use tokio::sync::{Mutex, watch};

/// The time up to which the scrubber knows what the session has opened.
#[derive(Clone)]
pub struct Horizon {
    clock: Clock,
    time: watch::Sender<Time>,
    /// It is fair, so those who wait go on in the order in which they came.
    turns: Arc<Mutex<()>>,
}

impl Horizon {
    pub fn new(clock: Clock) -> Self {
        Self { clock, time: watch::Sender::new(0), turns: Arc::default() }
    }

    pub fn has_passed(&self, time: Time) -> bool {
        *self.time.borrow() >= time
    }

    /// Waits until it has passed the present moment.
    pub async fn catch_up(&self) {
        let now = self.now();
        let _turn = self.turns.lock().await;
        // This holds a sender itself, so the wait cannot fail.
        let _ = self.time.subscribe().wait_for(|time| *time >= now).await;
    }

    pub(super) fn now(&self) -> Time {
        self.clock.now()
    }

    pub(super) fn advance(&self, time: Time) {
        self.time.send_modify(|known| *known = time.max(*known));
    }
}
