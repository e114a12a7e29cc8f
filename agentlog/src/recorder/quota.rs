//! Limits the disk space that one user's sessions take, where users record without sudo.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::store::Store;

pub const EXCEEDED: &str =
    "this user's sessions have filled their disk quota; ask root to run `agentlog prune`";

pub struct Quota {
    limit: u64,
    /// What the user's finished sessions take.
    settled: u64,
    /// The user's sessions that can still grow.
    growing: Vec<PathBuf>,
}

impl Quota {
    pub fn new(store: &Path, user: u32, limit: u64) -> Result<Self> {
        let mut quota = Self { limit, settled: 0, growing: Vec::new() };
        for session in Store::open(store).sessions()? {
            if session.intro().user.as_ref().is_some_and(|owner| owner.started_by == user) {
                if session.is_live() {
                    quota.include(session.folder());
                } else {
                    quota.settled += disk_usage(session.folder());
                }
            }
        }
        Ok(quota)
    }

    pub fn include(&mut self, session: &Path) {
        self.growing.push(session.to_owned());
    }

    pub fn is_exceeded(&self) -> bool {
        self.settled + self.growing.iter().map(|path| disk_usage(path)).sum::<u64>() >= self.limit
    }
}

fn disk_usage(path: &Path) -> u64 {
    let own = path.symlink_metadata().map_or(0, |metadata| metadata.blocks() * 512);
    let entries = path.read_dir().into_iter().flatten().flatten();
    own + entries.map(|entry| disk_usage(&entry.path())).sum::<u64>()
}
