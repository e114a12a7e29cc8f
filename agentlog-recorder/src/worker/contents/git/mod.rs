//! Learns what git could give back: the state of each file at the start, and lost history at the end.
//!
//! A repository's settings and hooks can run any program, and the agent can write them. So git is
//! never run, and its files are read like any other of the agent's.

mod history;
mod index;
mod objects;
mod repository;
mod states;

use std::time::{Duration, Instant};

use agentlog_ledger::event::harm::{self, Orphan};
use agentlog_ledger::event::version::{Missed, Moment};
use agentlog_ledger::text::from_bytes;

use self::repository::{Repository, Tip};
use super::baseline::Entries;

/// How long each of the two looks may go on.
const PATIENCE: Duration = Duration::from_secs(2);

/// The repositories that hold the workspace's files.
pub struct Git {
    known: Vec<Known>,
}

struct Known {
    line: harm::Repository,
    top: Vec<u8>,
    /// Its branches and stashes at the start.
    tips: Vec<Tip>,
}

impl Git {
    /// Gives each of `entries` its state, as far as that can be learnt in time.
    pub fn start(root: &[u8], entries: &mut Entries) -> Self {
        let deadline = Instant::now() + PATIENCE;
        let tops = states::sort_into_repositories(root, entries);
        let known = tops.iter().map(|top| {
            let mut line = harm::Repository { path: from_bytes(top).into(), ..Default::default() };
            let mut tips = Vec::new();
            let read = Repository::open(top, deadline).and_then(|repository| {
                line.head = repository.head.as_ref().map(hex::encode);
                tips.extend(repository.tips.iter().filter(|tip| tip.is_own()).cloned());
                states::mark(&repository, &tops, entries)
            });
            line.missed = read.err();
            Known { line, top: top.clone(), tips }
        });
        Self { known: known.collect() }
    }

    pub fn at_start(&self) -> impl Iterator<Item = harm::Repository> {
        self.known.iter().map(|known| known.line.clone())
    }

    pub fn at_end(&self) -> impl Iterator<Item = (harm::Repository, Vec<Orphan>)> {
        let deadline = Instant::now() + PATIENCE;
        self.known.iter().map(move |Known { line, top, tips }| {
            let mut head = None;
            let found = Repository::open(top, deadline).and_then(|repository| {
                head = repository.head.as_ref().map(hex::encode);
                history::orphans(&repository, tips)
            });
            let missed: Option<Missed> = found.as_ref().err().copied().or(line.missed);
            let path = line.path.clone();
            (
                harm::Repository { path, moment: Moment::End, head, missed },
                found.unwrap_or_default(),
            )
        })
    }
}

#[cfg(test)]
mod tests;
