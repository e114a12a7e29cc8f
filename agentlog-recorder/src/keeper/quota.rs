//! Limits the disk space that one user's sessions take, where users record without sudo.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use agentlog_ledger::Id;
use agentlog_ledger::store::Store;
use anyhow::Result;

pub struct Quota {
    store: PathBuf,
    user: u32,
    limit: u64,
    /// The sessions that the store held when these two were last worked out.
    counted: Vec<Id>,
    /// What the user's finished sessions take.
    settled: u64,
    /// The user's sessions that can still grow.
    growing: Vec<PathBuf>,
}

impl Quota {
    pub fn new(store: &Path, user: u32, limit: u64) -> Self {
        let store = store.to_owned();
        Self { store, user, limit, counted: Vec::new(), settled: 0, growing: Vec::new() }
    }

    pub fn is_exceeded(&mut self) -> bool {
        if let Err(error) = self.recount() {
            tracing::warn!("cannot work out the quota: {error:#}");
        }
        self.settled + self.growing.iter().map(|path| disk_usage(path)).sum::<u64>() >= self.limit
    }

    /// Sessions that start after this one count too, or each could fill the quota in turn.
    fn recount(&mut self) -> Result<()> {
        let store = Store::open(&self.store);
        let ids = store.ids()?;
        if ids == self.counted {
            return Ok(());
        }
        let charges = store.charged_to(self.user)?.into_iter();
        let (growing, settled): (Vec<_>, Vec<_>) = charges.partition(|charge| charge.can_grow);
        self.settled = settled.iter().map(|charge| disk_usage(&charge.folder)).sum();
        self.growing = growing.into_iter().map(|charge| charge.folder).collect();
        self.counted = ids;
        Ok(())
    }
}

fn disk_usage(path: &Path) -> u64 {
    let own = path.symlink_metadata().map_or(0, |metadata| {
        // A file that several sessions share is charged to each in part.
        metadata.blocks() * 512 / if metadata.is_dir() { 1 } else { metadata.nlink().max(1) }
    });
    let entries = path.read_dir().into_iter().flatten().flatten();
    own + entries.map(|entry| disk_usage(&entry.path())).sum::<u64>()
}
