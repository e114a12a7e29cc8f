//! Stores the scripts that are run: any in the workspace, and those written since the start.
//!
//! The recorder hears of a run only after it has begun, and by then the script may be deleted. So
//! it keeps a hold on the last few files that were written under a script's name.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;

use agentlog_ledger::contents::Stamp;
use agentlog_ledger::event::version::{Content, Missed, Mode, Script};
use agentlog_ledger::text::{self, to_bytes};

use super::disk::{self, Handle, as_path};
use super::storage::Storage;

const MAX_HELD: usize = 64;
const MAX_REMEMBERED: usize = 1024;

pub struct Scripts {
    workspace: PathBuf,
    store: PathBuf,
    /// When the session began, as in a [`Stamp`].
    started: i64,
    storage: Storage,
    held: VecDeque<(String, Handle)>,
    /// What was last reported of each path, and the stamp if that vouches for it.
    reported: HashMap<String, (Option<Stamp>, Content)>,
}

impl Scripts {
    pub fn new(workspace: PathBuf, store: PathBuf, started: i64, storage: Storage) -> Self {
        Self { workspace, store, started, storage, held: VecDeque::new(), reported: HashMap::new() }
    }

    pub fn hold(&mut self, path: String) {
        self.release(&path);
        if let Ok(handle) = Handle::new(&to_bytes(&path))
            && handle.is_on_local_disk()
        {
            self.held.truncate(MAX_HELD - 1);
            self.held.push_front((path, handle));
        }
    }

    pub fn release(&mut self, path: &str) {
        self.held.retain(|(held, _)| held != path);
    }

    /// The line for a run at `time`, unless it would say nothing new.
    pub fn capture(&mut self, path: String, time: i64) -> Option<Script> {
        let (stamp, content, stale) = match self.read(&path, time) {
            Ok(read) => read?,
            // As with `#!/usr/bin/env sh`, one run can be heard of twice.
            Err(_) if self.reported.get(&path).is_some_and(|it| it.1.missed.is_some()) => {
                return None;
            }
            Err(reason) => (None, reason.into(), false),
        };
        if self.reported.len() >= MAX_REMEMBERED {
            self.reported.clear();
        }
        let last = self.reported.insert(path.clone(), (stamp, content.clone()));
        let is_news = stale || last.is_none_or(|(_, last)| last != content);
        is_news.then_some(Script { path, content, stale })
    }

    /// What a script or a file of statements holds, wherever it lies.
    pub fn text(&self, path: &str) -> Option<String> {
        let named = Handle::new(&to_bytes(path)).ok();
        let handle = named.as_ref().or(self.held_as(path))?;
        Some(text::from_edited(&handle.read(&handle.stamp().ok()?).ok()?))
    }

    fn held_as(&self, path: &str) -> Option<&Handle> {
        self.held.iter().find(|(held, _)| held == path).map(|(_, handle)| handle)
    }

    fn read(
        &mut self,
        text: &str,
        time: i64,
    ) -> Result<Option<(Option<Stamp>, Content, bool)>, Missed> {
        let path = to_bytes(text);
        let named = Handle::new(&path);
        let held = self.held_as(text);
        let handle = named.as_ref().or_else(|reason| held.ok_or(*reason))?;
        let stamp = handle.stamp()?;
        let is_wanted =
            as_path(&path).starts_with(&self.workspace) || stamp.changed >= self.started;
        if !is_wanted
            || as_path(&path).starts_with(&self.store)
            || self.reported.get(text).is_some_and(|(last, _)| *last == Some(stamp))
        {
            return Ok(None);
        }
        match stamp.mode() {
            Some(Mode::File | Mode::Executable) => {}
            Some(Mode::Symlink) => return Err(Missed::Gone),
            None => return Ok(None),
        }
        let vouching = stamp.is_settled().then_some(stamp);
        let bytes = handle.read(&stamp);
        // Deleting a file moves its `changed` too.
        let written = if named.is_ok() { stamp.changed } else { stamp.modified };
        let stale = (time..=disk::now()).contains(&written);
        let draft = self.storage.draft(&path, &stamp, bytes.as_deref().map_err(|reason| *reason));
        Ok(Some((vouching, self.storage.commit(draft), stale)))
    }
}
