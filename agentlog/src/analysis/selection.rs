//! The options by which read commands name their sessions, and say how far to trust them.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{panic, thread};

use agentlog_ledger::store::{Session, Store, Verified};
use agentlog_ledger::wording::{count, warn};
use anyhow::Result;
use clap::Args;

use super::progress::Step;

#[derive(Args, Clone, Default)]
pub struct Trust {
    /// Trust the public keys in this file, in place of the store's
    #[arg(long, value_name = "FILE", display_order = 90)]
    pub key: Option<PathBuf>,
    /// Read whatever is left of a tampered or truncated session
    #[arg(long, display_order = 91)]
    pub unverified: bool,
}

impl Trust {
    pub fn store(&self, path: &Path) -> Result<Store> {
        Store::trusting(path, self.key.as_slice())
    }

    /// Refuses a damaged session, and warns of a doubtful one.
    pub fn verify(&self, session: Session) -> Result<Verified> {
        let _step = Step::begin("checking the seals");
        session.verified(self.unverified)
    }

    /// With `all` every readable session, then those that are `wanted`. With neither, the last.
    pub fn sessions<'a>(
        &self,
        store: &Path,
        all: bool,
        wanted: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<Session>> {
        let store = self.store(store)?;
        let mut sessions = if all { readable_sessions(&store)? } else { Vec::new() };
        for wanted in wanted {
            sessions.push(store.resolve(wanted)?);
        }
        if !all && sessions.is_empty() {
            sessions.push(store.resolve("last")?);
        }
        Ok(sessions)
    }
}

/// `[SESSION]`, for a command about one session.
#[derive(Args)]
pub struct OneSession {
    /// An id or the start of one, a name, a session's folder, or a bundle
    #[arg(default_value = "last")]
    pub session: String,
    #[command(flatten)]
    pub trust: Trust,
}

impl OneSession {
    pub fn verified(&self, store: &Path) -> Result<Verified> {
        self.trust.verify(self.trust.store(store)?.resolve(&self.session)?)
    }
}

/// `[-s SESSION]... [--all]`, for a command about any number.
#[derive(Args)]
pub struct Selection {
    /// An id or the start of one, a name, a session's folder, or a bundle; repeat it for several
    /// [default: last]
    #[arg(short, long = "session", value_name = "SESSION")]
    pub sessions: Vec<String>,
    /// Every session in the store that you can read
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub trust: Trust,
}

impl Selection {
    /// Refuses if any session is damaged, and warns of each doubtful one.
    pub fn verified(&self, store: &Path) -> Result<Vec<Verified>> {
        let sessions = self.trust.sessions(store, self.all, &self.sessions)?;
        let verify = |session: &Session| self.trust.verify(session.clone());
        let shares =
            in_parallel(&sessions, |share| share.iter().map(verify).collect::<Result<Vec<_>>>())?;
        Ok(shares.into_iter().flatten().collect())
    }
}

/// Every session that the caller can read, with a warning if that is not all of them.
pub fn readable_sessions(store: &Store) -> Result<Vec<Session>> {
    store.warn_of_deletions()?;
    let known = store.ids()?.len();
    let sessions = store.sessions()?;
    if let hidden @ 1.. = known.saturating_sub(sessions.len()) {
        let hidden = count(hidden as u64, "session");
        warn(&format!("left out {hidden} that you cannot read; try `sudo agentlog verify --all`"));
    }
    Ok(sessions)
}

pub(super) fn cores() -> usize {
    // Asking reads several files of `/proc` and `/sys`.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    *CORES
}

/// Gives each core a share of `items`, and returns their results in order.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&[T]) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(cores()).max(1));
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        let results = workers.into_iter().map(thread::ScopedJoinHandle::join);
        results.map(|result| result.unwrap_or_else(|cause| panic::resume_unwind(cause))).collect()
    })
}
