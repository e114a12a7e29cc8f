//! A reader's side of a store: the keys that it trusts, the store log and the sessions' ids.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::log::{self, Act, Entry, Log};
use super::ownership::{self, Missing, root_owned};
use super::place::Place;
use super::{layout, writer};
use crate::format::{Id, Keyring};
use crate::wording::{count, warn};

/// A store as a reader sees it, with the keys that the reader trusts. It need not exist.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    root: PathBuf,
    keys: Keyring,
    /// Why no key is trusted, if none is.
    key_fault: Option<String>,
    log: OnceLock<IndexedLog>,
}

/// A session that counts against a user's quota.
pub struct Charge {
    pub folder: PathBuf,
    pub can_grow: bool,
}

struct IndexedLog {
    log: Log,
    lines_of: HashMap<Id, Vec<usize>>,
}

impl Store {
    /// Trusts the store's own keys, if root owns their whole path. An agent can point
    /// `AGENTLOG_STORE` at a forgery.
    pub fn open(path: &Path) -> Self {
        match own_keys(path) {
            Ok(keys) => Self::with_keys(path, keys),
            Err(error) => Self::new(path, Keyring::default(), Some(format!("{error:#}"))),
        }
    }

    /// Trusts these keys and no others.
    pub fn with_keys(path: &Path, keys: Keyring) -> Self {
        Self::new(path, keys, None)
    }

    /// Trusts the keys in these files, or the store's own if there are no files.
    pub fn trusting(path: &Path, key_files: &[PathBuf]) -> Result<Self> {
        let mut keys = Vec::new();
        for file in key_files {
            let read = || Ok::<_, anyhow::Error>(layout::read_text(file)?.parse()?);
            let Keyring(more) = read().with_context(|| format!("cannot use {}", file.display()))?;
            ensure!(
                !more.is_empty(),
                "{} holds no key; `agentlog key export` prints one",
                file.display()
            );
            keys.extend(more);
        }
        Ok(if keys.is_empty() { Self::open(path) } else { Self::with_keys(path, Keyring(keys)) })
    }

    fn new(path: &Path, keys: Keyring, key_fault: Option<String>) -> Self {
        Self(Arc::new(Shared { root: path.to_owned(), keys, key_fault, log: OnceLock::new() }))
    }

    pub fn path(&self) -> &Path {
        &self.0.root
    }

    /// Why root will not go to the store, if another user's link is on the way.
    pub(super) fn link_fault(&self) -> Option<String> {
        let error = Place::of_input(self.path()).err()?;
        (error.kind() == ErrorKind::InvalidInput).then(|| error.to_string())
    }

    /// Absent if no store has been set up here.
    pub fn id(&self) -> Option<Id> {
        layout::read_text(&self.path().join(layout::STORE_ID)).ok()?.trim().parse().ok()
    }

    /// What a user's quota covers. No ledger is read, as the worker that writes one is not root.
    pub fn charged_to(&self, user: u32) -> Result<Vec<Charge>> {
        let closed = self.log().acts().filter(|act| matches!(act, Act::Close { .. }));
        let closed: BTreeSet<_> = closed.filter_map(Act::session).collect();
        let charge = |id| Charge { folder: self.folder(id), can_grow: !closed.contains(&id) };
        let payer = |folder: &Path| match layout::read_text(&folder.join(layout::STARTED_BY)) {
            Ok(uid) => uid.trim().parse().ok(),
            // Sessions of 0.1.0 have no such file.
            Err(_) => ownership::shared_with(folder),
        };
        let charges = self.ids()?.into_iter().map(charge);
        Ok(charges.filter(|charge| payer(&charge.folder) == Some(user)).collect())
    }

    /// The keys that the store says are its own, trusted or not.
    pub(super) fn listed_keys(&self) -> Keyring {
        writer::public_keys(self.path()).unwrap_or_default()
    }

    /// The sessions under a legal hold, and since when.
    pub fn holds(&self) -> BTreeMap<Id, Timestamp> {
        self.log().holds()
    }

    pub fn keys(&self) -> &Keyring {
        &self.0.keys
    }

    pub fn key_fault(&self) -> Option<&str> {
        self.0.key_fault.as_deref()
    }

    /// The ids of all sessions, whether or not the caller can read them. No ledger is opened.
    pub fn ids(&self) -> Result<Vec<Id>> {
        let folder = self.path().join(layout::SESSIONS);
        let entries =
            layout::optional(Place::of_input(&folder).and_then(|_| fs::read_dir(&folder)))
                .with_context(|| format!("cannot list {}", folder.display()))?;
        let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut ids: Vec<Id> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
        ids.sort();
        Ok(ids)
    }

    pub(super) fn folder(&self, id: Id) -> PathBuf {
        self.path().join(layout::SESSIONS).join(id.to_string())
    }

    /// An answer from the sessions that are left must not pass for one from all of them.
    pub fn warn_of_deletions(&self) -> Result<()> {
        if self.has_lost_its_log() {
            warn(
                "the store has lost its log, so sessions may be gone; run `agentlog verify --all`",
            );
        }
        let mut gone = BTreeSet::new();
        for act in self.log().acts() {
            match act {
                Act::Start { session, .. } => gone.insert(*session),
                Act::Tombstone { session, .. } => gone.remove(session),
                _ => false,
            };
        }
        // Listed after the log was read, as a new session gets its folder first.
        let gone = &gone - &BTreeSet::from_iter(self.ids()?);
        if !gone.is_empty() {
            let gone = count(gone.len() as u64, "session");
            warn(&format!(
                "the store has lost {gone} with no tombstone; run `agentlog verify --all`"
            ));
        }
        Ok(())
    }

    /// Whether the log is gone now, or was found gone by a recorder that then began another.
    pub(super) fn has_lost_its_log(&self) -> bool {
        log::is_lost(self.path()) || self.log().acts().any(|act| *act == Act::LogLost)
    }

    /// The store log as it was when first needed. One that cannot be read counts as empty.
    pub(super) fn log(&self) -> &Log {
        &self.indexed_log().log
    }

    /// What a trusted key has signed about one session, in order.
    pub(super) fn entries(&self, session: Id) -> impl Iterator<Item = &Entry> {
        let IndexedLog { log, lines_of } = self.indexed_log();
        let lines = lines_of.get(&session).into_iter().flatten();
        lines.filter_map(|at| log.lines[*at].authentic(self.keys()))
    }

    fn indexed_log(&self) -> &IndexedLog {
        self.0.log.get_or_init(|| {
            let log = Log::read(self.path()).unwrap_or_default();
            let mut lines_of = HashMap::<_, Vec<_>>::new();
            for (at, line) in log.lines.iter().enumerate() {
                if let Some(session) = line.entry.as_ref().and_then(|entry| entry.act.session()) {
                    lines_of.entry(session).or_default().push(at);
                }
            }
            IndexedLog { log, lines_of }
        })
    }
}

fn own_keys(store: &Path) -> Result<Keyring> {
    let path = store.join(layout::PUBLIC_KEYS);
    if path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        bail!("{} has no host key", store.display());
    }
    let keys = root_owned(&path, Missing::Refuse)
        .and_then(|path| Ok(layout::read_text(&path)?.parse::<Keyring>()?));
    keys.with_context(|| format!("{} is not trusted", path.display()))
}
