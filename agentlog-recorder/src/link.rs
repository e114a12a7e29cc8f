//! What the keeper and the worker say to each other.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, PoisonError};

use agentlog_ledger::Mark;
use agentlog_ledger::event::session::Warning;
use agentlog_sys::channel::Channel;
use agentlog_sys::credentials::Identity;
use serde::{Deserialize, Serialize};

use crate::protocol::Notice;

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

/// The process that a caller may have recorded.
pub struct Subject {
    pub pid: u32,
    pub pidfd: OwnedFd,
    pub identity: Identity,
    pub started_by: u32,
    pub attach: bool,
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

/// From the worker, which cannot itself open anything in `contents`.
#[derive(Serialize, Deserialize)]
pub enum FileRequest {
    Create(String),
    Open(String),
    OpenEarlier { workspace: String },
    Inherit(String),
    Publish { workspace: String, index: String },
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
