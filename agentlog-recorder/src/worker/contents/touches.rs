//! Notes which paths the session may have changed, in the workspace or among the watched files.
//! This runs on the drain thread.

use std::collections::BTreeMap;
use std::mem;

use agentlog_agents::sensitive::may_be_watched;
use agentlog_ledger::event::file::{Location, Operation};
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::{ProcessId, Time};

use super::rules::is_never_followed;

const MAX_PATH_BYTES: usize = 1 << 20;
const MAX_BYTES: usize = 2 << 20;
const MAX_WATCHED: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch {
    pub time: Time,
    pub process: ProcessId,
    /// What the earliest touch shows of the path's past.
    pub existed: Existed,
    /// It was renamed, so if it is a folder, everything below it has moved.
    pub is_deep: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Existed {
    Yes,
    No,
    Perhaps,
}

/// The touches between two snapshots.
#[derive(Default)]
pub struct Touches {
    /// As the ledger writes them.
    pub paths: BTreeMap<String, Touch>,
    /// The last touch in each folder, of those for which `paths` had no room.
    pub folders: BTreeMap<String, Touch>,
    /// Some were lost or did not fit, so only a walk can find every change.
    pub is_partial: bool,
    /// The files that may be watched ones, by real path, each with the name that it was reached by.
    pub watched: BTreeMap<String, (String, Touch)>,
    bytes: usize,
}

impl Touches {
    fn add_watched(&mut self, file: &Location, touch: Touch) {
        let path = file.real_path();
        let Some(name) =
            file.name.as_deref().into_iter().chain([path]).find(|it| may_be_watched(it))
        else {
            return;
        };
        if let Some((_, known)) = self.watched.get_mut(path) {
            *known = Touch { existed: known.existed, ..touch };
        } else if self.watched.len() < MAX_WATCHED && !file.deleted {
            self.watched.insert(path.into(), (name.into(), touch));
        }
    }

    fn add(&mut self, path: String, touch: Touch) {
        const OVERHEAD: usize = 96;
        if let Some(known) = self.paths.get_mut(&path) {
            let is_deep = known.is_deep || touch.is_deep;
            *known = Touch { existed: known.existed, is_deep, ..touch };
        } else if self.bytes < MAX_PATH_BYTES {
            self.bytes += path.len() + OVERHEAD;
            self.paths.insert(path, touch);
        } else {
            self.is_partial = true;
            let folder = &path[..path.rfind('/').unwrap_or(0).max(1)];
            if let Some(known) = self.folders.get_mut(folder) {
                *known = touch;
            } else if self.bytes < MAX_BYTES {
                self.bytes += folder.len() + OVERHEAD;
                self.folders.insert(folder.into(), touch);
            }
        }
    }
}

pub struct Watcher {
    /// The workspace, with a slash at the end.
    prefix: String,
    /// From the current drain. Some may be later than the end of a call that is reported next.
    fresh: Vec<(String, Touch)>,
    pub touches: Touches,
}

impl Watcher {
    pub fn new(workspace: &str) -> Self {
        let prefix = format!("{}/", workspace.trim_end_matches('/'));
        Self { prefix, fresh: Vec::new(), touches: Touches::default() }
    }

    pub fn watch(&mut self, event: &Event) {
        let mut note = |file: &Location, existed, is_deep| {
            let Some(process) = event.process else { return };
            let touch = Touch { time: event.time, process, existed, is_deep };
            self.touches.add_watched(file, touch);
            if let Some(path) = self.inside(file) {
                self.fresh.push((path, touch));
            }
        };
        match &event.fact {
            Fact::Open(open) if open.error.is_none() && open.writes() => {
                note(&open.file, if open.created { Existed::No } else { Existed::Yes }, false);
            }
            Fact::Change(change) if change.error.is_none() => {
                let (file, target) = match change.operation {
                    Operation::Unlink | Operation::Truncate => (Existed::Yes, None),
                    // These may be of a folder.
                    Operation::Chmod | Operation::Chown => (Existed::Perhaps, None),
                    Operation::Rename => (Existed::Yes, Some(Existed::Perhaps)),
                    // The existing file can now be written under its other name.
                    Operation::Link => (Existed::No, Some(Existed::Yes)),
                    Operation::Symlink | Operation::Mknod => (Existed::No, None),
                    Operation::Mkdir | Operation::Rmdir => return,
                };
                let is_deep = change.operation == Operation::Rename;
                note(&change.file, file, is_deep);
                if let (Some(location), Some(existed)) = (&change.target, target) {
                    note(location, existed, is_deep);
                }
            }
            Fact::Lost(_) => self.touches.is_partial = true,
            _ => {}
        }
    }

    /// Moves the fresh touches up to `time` into `touches`.
    pub fn settle(&mut self, time: Time) {
        for (path, touch) in mem::take(&mut self.fresh) {
            if touch.time <= time {
                self.touches.add(path, touch);
            } else {
                self.fresh.push((path, touch));
            }
        }
    }

    fn inside(&self, file: &Location) -> Option<String> {
        let names = file.real_path().strip_prefix(&self.prefix).filter(|_| !file.deleted)?;
        let names: Vec<_> = names.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let is_left_out = |name: &&str| *name == ".." || is_never_followed(name.as_bytes());
        (!names.is_empty() && !names.iter().any(is_left_out))
            .then(|| format!("{}{}", self.prefix, names.join("/")))
    }
}
