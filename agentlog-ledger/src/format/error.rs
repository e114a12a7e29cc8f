//! What can go wrong while a ledger is written or read.

use std::io;

use serde::Serialize;

use crate::event::Time;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} the ledger")]
    Io { action: &'static str, source: io::Error },
    /// Nothing was written, and there is still room for a close.
    #[error("the disk that holds the ledger is full")]
    Full,
    #[error("the ledger is closed, or an earlier write or sync failed")]
    Ended,
    #[error("a ledger line must be one JSON object that starts with its kind")]
    BadLine,
    #[error("the session's first lines are too large for one block")]
    LongIntro,
    #[error("this ledger has format {0} and this agentlog reads format 1; upgrade agentlog")]
    Version(u32),
    #[error(transparent)]
    Damaged(#[from] Damage),
}

impl Error {
    pub(super) fn io<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> Self {
        move |source| Self::Io { action, source: source.into() }
    }
}

/// The first place at which a ledger fails a check.
#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[error("block {block} at byte {offset}: {flaw}")]
pub struct Damage {
    pub block: u64,
    pub offset: u64,
    pub first_seq: u64,
    /// Known only if the block's seal is authentic.
    pub last_seq: Option<u64>,
    /// When the block before was sealed.
    pub from_time: Time,
    /// Known only if the block's seal is authentic.
    pub to_time: Option<Time>,
    pub flaw: Flaw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    #[error("no seal starts here")]
    Frame,
    #[error("the block is beyond the format's limits")]
    Limit,
    #[error("the signature is wrong")]
    Signature,
    #[error("the block does not follow the one before it")]
    Order,
    #[error("the stored bytes do not match their seal")]
    Body,
    #[error("the lines do not match their seal")]
    Events,
    #[error("the lines are malformed")]
    Lines,
    #[error("there is data after the close")]
    AfterClose,
    #[error("a line that must be shown is withheld")]
    Withheld,
    #[error("the block is not the one that was anchored or logged")]
    Replaced,
}
