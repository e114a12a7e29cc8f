//! What the keeper and the worker say to each other.

use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::channel::Channel;
use super::protocol::Notice;
use crate::event::session::Warning;
use crate::ledger::Mark;

/// From the keeper.
#[derive(Serialize, Deserialize)]
pub enum Order {
    Seal(Warning),
    /// Close the ledger, although the tree has not ended.
    Stop(Reason),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Reason {
    /// `agentlog stop`, or a shutdown.
    Asked,
    Quota,
}

/// From the worker.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// For the launcher.
    Notice(Notice),
    /// This block is on the disk.
    Durable(Mark),
    /// The last word for the launcher, to be passed on once the store is in order.
    Outcome(Notice),
}

/// The worker's way to the keeper, from any of its threads.
#[derive(Clone)]
pub struct Reporter(Arc<Mutex<Channel>>);

impl Reporter {
    pub fn new(keeper: Channel) -> Self {
        Self(Arc::new(Mutex::new(keeper)))
    }

    /// A keeper that has gone is noticed where its orders are read.
    pub fn report(&self, report: &Report) {
        let _ = self.0.lock().unwrap_or_else(PoisonError::into_inner).send(report);
    }
}
