//! What the keeper and the worker say to each other.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::channel::Channel;
use super::protocol::Notice;
use crate::event::session::Warning;
use crate::ledger::Mark;

/// One side's ends of the channels between the two.
pub struct Link {
    pub orders: Channel,
    pub reports: Channel,
    pub files: Channel,
}

impl Link {
    pub fn pair() -> io::Result<(Self, Self)> {
        let (orders, reports, files) = (Channel::pair()?, Channel::pair()?, Channel::pair()?);
        Ok((
            Self { orders: orders.0, reports: reports.0, files: files.0 },
            Self { orders: orders.1, reports: reports.1, files: files.1 },
        ))
    }
}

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
