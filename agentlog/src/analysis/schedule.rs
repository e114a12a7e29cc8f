//! Gives each connection the next file of `queries/views/` that is ready, so that none waits while
//! there is other work.

use std::collections::{HashMap, HashSet};
use std::sync::{Condvar, Mutex, PoisonError};

use anyhow::{Result, anyhow, bail};

use super::catalog::{NEEDS, SqlFile};

enum State {
    Running,
    Done,
    Failed(String),
}

#[derive(Default)]
pub(super) struct Schedule {
    states: Mutex<HashMap<&'static str, State>>,
    change: Condvar,
}

/// The right to run one file. Dropping it tells the other connections how that went.
pub(super) struct Turn<'a> {
    schedule: &'a Schedule,
    pub file: SqlFile,
    /// Its name, after those of the files that it is run for.
    pub trail: Vec<&'static str>,
    pub outcome: Result<()>,
}

impl Schedule {
    pub fn has_done(&self, files: &[SqlFile]) -> bool {
        let states = self.states.lock().unwrap_or_else(PoisonError::into_inner);
        files.iter().all(|file| matches!(states.get(file.name), Some(State::Done)))
    }

    /// Gives nothing once all that is `wanted` exists. Code that fills a table runs queries of its
    /// own, and those must not wait for the files that are `under_way` because of it.
    pub fn next(&self, wanted: &[SqlFile], under_way: &[&str]) -> Result<Option<Turn<'_>>> {
        let mut states = self.states.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let mut search =
                Search { states: &states, under_way, trail: Vec::new(), blocked: HashSet::new() };
            match search.among(wanted)? {
                Found::Nothing => return Ok(None),
                Found::Ready(file) => {
                    let (trail, outcome) = (search.trail, Err(anyhow!("{} panicked", file.name)));
                    states.insert(file.name, State::Running);
                    return Ok(Some(Turn { schedule: self, file, trail, outcome }));
                }
                Found::Blocked => {
                    states = self.change.wait(states).unwrap_or_else(PoisonError::into_inner);
                }
            }
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let state = match &self.outcome {
            Ok(()) => State::Done,
            Err(error) => State::Failed(format!("{error:#}")),
        };
        let states = &self.schedule.states;
        states.lock().unwrap_or_else(PoisonError::into_inner).insert(self.file.name, state);
        self.schedule.change.notify_all();
    }
}

enum Found {
    Nothing,
    Ready(SqlFile),
    /// All that is left waits for a file that another connection is running.
    Blocked,
}

struct Search<'a> {
    states: &'a HashMap<&'static str, State>,
    under_way: &'a [&'a str],
    trail: Vec<&'static str>,
    blocked: HashSet<&'static str>,
}

impl Search<'_> {
    fn among(&mut self, files: &[SqlFile]) -> Result<Found> {
        let mut found = Found::Nothing;
        for file in files {
            match self.states.get(file.name) {
                Some(State::Done) => continue,
                Some(State::Failed(message)) => bail!("{message}"),
                _ if self.under_way.contains(&file.name) || self.trail.contains(&file.name) => {
                    continue;
                }
                None if !self.blocked.contains(file.name) => {
                    self.trail.push(file.name);
                    match self.among(&NEEDS[file.name])? {
                        Found::Nothing => return Ok(Found::Ready(*file)),
                        Found::Blocked => self.blocked.extend(self.trail.pop()),
                        ready @ Found::Ready(_) => return Ok(ready),
                    }
                }
                Some(State::Running) | None => {}
            }
            found = Found::Blocked;
        }
        Ok(found)
    }
}
