//! Finds the sessions in a store, and the one that a `SESSION` argument means.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;

use super::log::{Act, Entry, Log};
use super::ownership::{Missing, root_owned};
use super::session::Session;
use super::source::Source;
use super::{layout, writer};
use crate::format::{Id, Keyring};
use crate::text;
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

    /// Absent if no store has been set up here.
    pub fn id(&self) -> Option<Id> {
        layout::read_text(&self.path().join(layout::STORE_ID)).ok()?.trim().parse().ok()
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
        let entries = layout::optional(fs::read_dir(&folder))
            .with_context(|| format!("cannot list {}", folder.display()))?;
        let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut ids: Vec<Id> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
        ids.sort();
        Ok(ids)
    }

    /// The sessions that the caller can read, oldest first. Only block 0 of each is read.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        let mut sessions: Vec<_> =
            self.ids()?.into_iter().flat_map(|id| self.session(id)).collect();
        // By counter, which a step of the clock cannot reorder.
        sessions.sort_by_key(|session| session.header().map(|it| (it.counter, it.started)));
        Ok(sessions)
    }

    pub fn session(&self, id: Id) -> Result<Session> {
        Session::open(self, Source::Folder(self.folder(id)), Some(id))
    }

    pub(super) fn folder(&self, id: Id) -> PathBuf {
        self.path().join(layout::SESSIONS).join(id.to_string())
    }

    /// Takes `last`, an id or the start of one, a name, or the path of a session or a bundle.
    ///
    /// The store is tried before the working directory, where an agent can plant a look-alike.
    pub fn resolve(&self, wanted: &str) -> Result<Session> {
        if wanted == "last" {
            return self.last();
        }
        if let Ok(id) = wanted.parse::<Id>()
            && self.folder(id).exists()
        {
            return self.session(id);
        }
        let path = Path::new(wanted);
        if wanted.contains('/') && path.exists() {
            return self.at_path(path);
        }
        let mut ids = self.ids()?;
        ids.retain(|id| !wanted.is_empty() && id.to_string().starts_with(wanted));
        // A short name may begin some id by chance, but no name may hide an id as it is printed.
        let is_printed_id = ids.first().is_some_and(|id| wanted.starts_with(&id.short()));
        let is_named = |session: &Session| session.name() == Some(wanted);
        if !is_printed_id && let Some(session) = self.sessions()?.into_iter().rfind(is_named) {
            return Ok(session);
        }
        match ids[..] {
            [id] => self.session(id),
            [] if path.exists() => self.at_path(path),
            [] => Err(self.unknown(wanted)),
            _ => bail!("{} sessions start with {wanted}; give more of the id", ids.len()),
        }
    }

    /// An answer from the sessions that are left must not pass for one from all of them.
    pub fn warn_of_deletions(&self) -> Result<()> {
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

    fn last(&self) -> Result<Session> {
        self.warn_of_deletions()?;
        let mut sessions = self.sessions()?;
        let here = std::env::current_dir().unwrap_or_default();
        let here = text::from_bytes(here.as_os_str().as_encoded_bytes());
        // A session too damaged to say where it began must not be passed over in silence.
        let newest_logged =
            self.log().acts().filter_map(|act| act.mark()).filter(|it| it.index == 0).last();
        let is_newest =
            |session: &Session| newest_logged.is_some_and(|it| it.session == session.id());
        let unreadable = sessions.iter().position(|it| it.header().is_none() && is_newest(it));
        let started_here = sessions.iter().rposition(|session| {
            session.intro().command.as_ref().is_some_and(|command| command.cwd == here)
        });
        match unreadable.or(started_here).or(sessions.len().checked_sub(1)) {
            Some(at) => Ok(sessions.swap_remove(at)),
            None => match self.ids()?.first() {
                Some(id) if fs::read_dir(self.folder(*id)).is_ok() => self.session(*id),
                Some(_) => {
                    bail!("you cannot read any session in {}; try with sudo", self.path().display())
                }
                None => bail!(
                    "there is no session in {}; record one with `agentlog run -- COMMAND`",
                    self.path().display()
                ),
            },
        }
    }

    fn at_path(&self, path: &Path) -> Result<Session> {
        let source = Source::at(path)?;
        let id = source.path().file_name().and_then(|name| name.to_str()?.parse().ok());
        let is_filed =
            |id: &Id| self.folder(*id).canonicalize().is_ok_and(|it| it == source.path());
        let filed_as = id.filter(is_filed);
        Session::open(self, source, filed_as)
    }

    fn unknown(&self, wanted: &str) -> anyhow::Error {
        let pruned = self.log().acts().filter(|act| matches!(act, Act::Tombstone { .. }));
        let mut pruned = pruned.filter_map(Act::session).filter(|_| !wanted.is_empty());
        if let Some(id) = pruned.find(|id| id.to_string().starts_with(wanted)) {
            return anyhow!("session {id} was pruned; `agentlog verify {}` says when", id.short());
        }
        anyhow!(
            "no session matches `{wanted}` in {}; `agentlog sessions` lists them",
            self.path().display()
        )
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
