//! Prunes sessions or erases their stored contents, and keeps the legal holds that forbid both.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::layout;
use super::log::Act;
use super::reader::Store;
use super::session::Session;
use super::writer::{self, StoreWriter};
use crate::contents;
use crate::format::{Id, Report, Verdict};

/// Sessions are logged this many at a time, as no recording can start while the store is locked.
const BATCH: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Session,
    Contents,
}

pub struct Rule {
    pub scope: Scope,
    /// Takes only sessions that ended before this.
    pub before: Option<Timestamp>,
    /// Takes sessions that fail verification too.
    pub unverified: bool,
}

/// A session that a rule takes in.
pub struct Candidate {
    pub id: Id,
    pub name: Option<String>,
    pub ended: Timestamp,
    pub verdict: Verdict,
    pub bytes: u64,
    pub spared: Option<Spared>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Spared {
    Held,
    Live,
    /// Removing it would destroy the evidence of tampering.
    Damaged,
}

/// Says what a rule would do to these sessions, and changes nothing.
pub fn plan(store: &Store, sessions: &[Session], rule: &Rule) -> Result<Vec<Candidate>> {
    let (holds, mut candidates) = (store.holds(), Vec::new());
    let is_old = |time| rule.before.is_none_or(|before| time < before);
    for session in sessions {
        let target = target(session.folder(), rule.scope);
        if !target.exists() || session.header().is_some_and(|header| !is_old(header.started)) {
            continue;
        }
        let report = session.check()?;
        let ended = ended(session, &report)?;
        let spared = [
            (holds.contains_key(&session.id()), Spared::Held),
            (report.live, Spared::Live),
            (report.verdict.exit_code() == 1 && !rule.unverified, Spared::Damaged),
        ];
        if is_old(ended) {
            candidates.push(Candidate {
                id: session.id(),
                name: session.name().map(str::to_owned),
                ended,
                verdict: report.verdict,
                bytes: size(&target)?,
                spared: spared.into_iter().find_map(|(applies, why)| applies.then_some(why)),
            });
        }
    }
    Ok(candidates)
}

/// When the last block was sealed, or for a damaged ledger when the file was last written.
fn ended(session: &Session, report: &Report) -> Result<Timestamp> {
    match report.header.as_ref().and_then(|header| header.wall_time(report.time)) {
        Some(time) if !report.verdict.is_damaged() => Ok(time),
        _ => Ok(session.ledger()?.metadata()?.modified()?.try_into()?),
    }
}

fn target(folder: &Path, scope: Scope) -> PathBuf {
    match scope {
        Scope::Session => folder.to_owned(),
        Scope::Contents => folder.join(contents::FOLDER),
    }
}

fn size(path: &Path) -> io::Result<u64> {
    let status = path.symlink_metadata()?;
    if !status.is_dir() {
        return Ok(status.len());
    }
    fs::read_dir(path)?.map(|entry| size(&entry?.path())).sum()
}

impl StoreWriter {
    /// Carries out a plan, sparing any session that has been put on hold since it was made.
    pub fn prune(&self, candidates: &mut [Candidate], scope: Scope) -> Result<()> {
        for batch in candidates.chunks_mut(BATCH) {
            // The entry goes first, so that a crash cannot make a pruned session look deleted.
            self.log_removals(batch, scope)?;
            for candidate in batch.iter().filter(|candidate| candidate.spared.is_none()) {
                let path = target(&self.folder(candidate.id), scope);
                remove(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        Ok(())
    }

    fn log_removals(&self, batch: &mut [Candidate], scope: Scope) -> Result<()> {
        let _lock = writer::lock(self.path())?;
        let mut log = self.read_log()?;
        let holds = log.holds();
        for candidate in batch.iter_mut().filter(|candidate| candidate.spared.is_none()) {
            let (session, verdict) = (candidate.id, candidate.verdict.to_string());
            match scope {
                _ if holds.contains_key(&session) => candidate.spared = Some(Spared::Held),
                Scope::Session => self.append(&mut log, Act::Tombstone { session, verdict })?,
                Scope::Contents => self.append(&mut log, Act::Erase { session })?,
            }
        }
        Ok(())
    }

    /// Places or lifts a legal hold, and says whether that changed anything.
    pub fn set_hold(&self, session: Id, held: bool) -> Result<bool> {
        let _lock = writer::lock(self.path())?;
        let mut log = self.read_log()?;
        let is_change = log.holds().contains_key(&session) != held;
        if is_change {
            let act = if held { Act::Hold { session } } else { Act::Release { session } };
            self.append(&mut log, act)?;
        }
        Ok(is_change)
    }
}

/// A session's ledger goes last, so that pruning again finishes what a crash left.
fn remove(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata()?.is_dir() {
        return fs::remove_file(path);
    }
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if entry.file_name() != layout::LEDGER {
            remove(&entry.path())?;
        }
    }
    fs::remove_dir_all(path)
}
