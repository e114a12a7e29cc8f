//! Checks sessions against the store log and against anchors, which also know the absent ones.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::inventory::Inventory;
use super::layout;
use super::log::Act;
use super::resolve::Store;
use super::session::Session;
use super::verified::Verified;
use crate::format::{self, Depth, Hash, Id, Keyring, Note, Report, Signed, Verdict, Witness};
use crate::wording::{count, warn};

/// What became of one session, or of the store log.
pub struct Outcome {
    pub session: Option<Id>,
    pub standing: Standing,
    pub detail: String,
    /// Absent if there was no ledger to read.
    pub report: Option<Report>,
    /// Absent too if the ledger is damaged.
    pub contents: Option<Inventory>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Verdict(Verdict),
    /// Gone, with a signed tombstone.
    Pruned,
    /// Gone, with none.
    Missing,
    /// In the store, but not in its log.
    Unlisted,
    /// The ledger is intact, but a stored file is not what it names.
    ContentsDamaged,
    /// There, but not the caller's to read.
    Unreadable,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Verdict(verdict) => verdict.name(),
            Self::Pruned => "pruned",
            Self::Missing => "missing",
            Self::Unlisted => "unlisted",
            Self::ContentsDamaged => "contents_damaged",
            Self::Unreadable => "unreadable",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Verdict(verdict) => verdict.exit_code(),
            Self::Pruned => 0,
            Self::Unreadable => 3,
            Self::Missing | Self::Unlisted | Self::ContentsDamaged => 1,
        }
    }
}

pub struct Audit {
    store: Store,
    notes: Vec<Note>,
}

impl Audit {
    pub fn new(store: Store, anchor_files: &[PathBuf]) -> Result<Self> {
        let mut notes = Vec::new();
        for path in anchor_files {
            let shown = path.display();
            let text = layout::read_text(path).with_context(|| format!("cannot read {shown}"))?;
            let (whole, torn): (Vec<_>, Vec<_>) =
                format::parse_notes(&text).partition(Option::is_some);
            ensure!(
                !whole.is_empty(),
                "{shown} holds no anchors; give the file that they were sent to"
            );
            if !torn.is_empty() {
                warn(&format!(
                    "skipped {} in {shown}",
                    count(torn.len() as u64, "malformed anchor")
                ));
            }
            notes.extend(whole.into_iter().flatten());
        }
        Ok(Self { store, notes })
    }

    /// Checks what a `SESSION` argument means, even if only the log or an anchor remembers it.
    pub fn one(&self, wanted: &str) -> Result<Outcome> {
        let error = match self.store.resolve(wanted) {
            Ok(session) => return self.present(&session),
            Err(error) => error,
        };
        let anchored = self.notes.iter().map(|note| note.claim.mark.session);
        let known = self.store.log().acts().filter_map(Act::session).chain(anchored);
        let known: BTreeSet<_> = known.filter(|id| id.to_string().starts_with(wanted)).collect();
        let only =
            known.first().filter(|id| known.len() == 1 && !wanted.is_empty() && self.is_gone(**id));
        only.and_then(|id| self.absent(*id)).ok_or(error)
    }

    /// Checks the store log, and then each session that it, the store or an anchor knows.
    pub fn all(&self) -> Result<Vec<Outcome>> {
        // Listed before the log is read, as a new session gets its folder first.
        let present = self.store.ids()?;
        let log = self.store.log();
        ensure!(
            !log.lines.is_empty()
                || self.store.id().is_some()
                || !present.is_empty()
                || !self.notes.is_empty(),
            "there is no store at {}; name one with --store",
            self.store.path().display()
        );
        // A fleet's anchor file also speaks of other stores. One that was wiped and set up anew
        // has another id, but its keys still carry the host's name.
        let (id, Keyring(own)) = (self.store.id(), self.store.listed_keys());
        let anchored = self.notes.iter().filter(|note| {
            id.is_none_or(|id| id == note.claim.store)
                || own.iter().any(|key| note.names(&key.name))
        });
        let mut ids: Vec<_> = log.acts().filter_map(Act::session).collect();
        ids.extend(anchored.map(|note| note.claim.mark.session).chain(present));
        let mut seen = BTreeSet::new();
        ids.retain(|id| seen.insert(*id));
        let sessions = ids.into_iter().filter_map(|id| self.filed(id));
        Ok(self.log_fault().into_iter().chain(sessions).collect())
    }

    /// The first line of the store log that is not signed or does not follow the one before.
    pub fn log_fault(&self) -> Option<Outcome> {
        let mut prev = Hash::ZERO;
        for (line, number) in self.store.log().lines.iter().zip(1..) {
            let (verdict, fault) = match &line.entry {
                None => (Verdict::Tampered, "is malformed"),
                Some(entry) if entry.prev != prev => {
                    (Verdict::Tampered, "does not follow the line before it")
                }
                Some(entry) if self.store.keys().find(&entry.signer).is_none() => {
                    (Verdict::Untrusted, "is not signed by a trusted key")
                }
                Some(_) if line.authentic(self.store.keys()).is_none() => {
                    (Verdict::Tampered, "has a wrong signature")
                }
                Some(_) => {
                    prev = line.hash();
                    continue;
                }
            };
            let detail = format!("line {number} of the store log {fault}");
            return Some(Outcome {
                session: None,
                standing: Standing::Verdict(verdict),
                detail,
                report: None,
                contents: None,
            });
        }
        None
    }

    fn filed(&self, id: Id) -> Option<Outcome> {
        if self.is_gone(id) {
            return self.absent(id);
        }
        let checked = self.store.session(id).and_then(|session| self.present(&session));
        let mut outcome = checked.unwrap_or_else(|error| Outcome {
            session: Some(id),
            // Being kept out is routine. A ledger that is open to the caller and unusable is not.
            standing: match std::fs::read_dir(self.store.folder(id)) {
                Ok(_) => Standing::Missing,
                Err(_) => Standing::Unreadable,
            },
            detail: format!("{error:#}"),
            report: None,
            contents: None,
        });
        let is_listed = self.store.entries(id).any(|entry| matches!(entry.act, Act::Start { .. }));
        let is_starting = outcome.standing == Standing::Verdict(Verdict::Live);
        if !is_listed && !is_starting && outcome.standing.exit_code() != 1 {
            outcome.standing = Standing::Unlisted;
            outcome.detail = "the store log has no signed entry for its start".into();
        }
        Some(outcome)
    }

    fn is_gone(&self, id: Id) -> bool {
        matches!(self.store.folder(id).join(layout::LEDGER).try_exists(), Ok(false))
    }

    fn present(&self, session: &Session) -> Result<Outcome> {
        let anchors = self.trusted(|note| match session.header() {
            Some(header) => note.claim.concerns(header),
            None => note.claim.mark.session == session.id(),
        });
        let witnesses: Vec<_> =
            anchors.map(|note| Witness { mark: note.claim.mark, is_anchor: true }).collect();
        if witnesses.is_empty() && !self.notes.is_empty() {
            warn(&format!("no trusted anchor names session {}", session.id().short()));
        }
        let report = session.check_against(&witnesses, Depth::Leaves)?;
        let verified = Verified { session: session.clone(), report };
        let is_damaged = verified.report.verdict.is_damaged();
        let contents = (!is_damaged).then(|| Inventory::take(&verified)).transpose()?;
        let report = verified.report;
        let (standing, detail) = match contents.as_ref().and_then(|it| it.damaged.first()) {
            Some(name) if report.verdict.exit_code() != 1 => (
                Standing::ContentsDamaged,
                format!("the ledger is {}, but {name} is not what it sealed", report.verdict),
            ),
            _ => (Standing::Verdict(report.verdict), report.detail.clone()),
        };
        let session = Some(session.id()).filter(|id| *id != Id::ZERO);
        Ok(Outcome { session, standing, detail, report: Some(report), contents })
    }

    /// `None` if nothing that is trusted says that the session ever existed.
    fn absent(&self, id: Id) -> Option<Outcome> {
        let tombstone = self.store.entries(id).find(|it| matches!(it.act, Act::Tombstone { .. }));
        let (standing, detail) = if let Some(entry) = tombstone {
            (Standing::Pruned, format!("pruned at {:.0}, with a signed tombstone", entry.time))
        } else {
            let logged = self.store.entries(id).next().map(|_| "the store log");
            let anchored =
                || self.trusted(|note| note.claim.mark.session == id).next().map(|_| "an anchor");
            let witness = logged.or_else(anchored)?;
            (Standing::Missing, format!("{witness} names it, but it is gone and has no tombstone"))
        };
        Some(Outcome { session: Some(id), standing, detail, report: None, contents: None })
    }

    fn trusted(&self, is_wanted: impl Fn(&Note) -> bool) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(move |note| is_wanted(note)).filter(|note| {
            let (signed, mark) = (note.signed(self.store.keys()), note.claim.mark);
            if signed == Signed::Falsely {
                let session = mark.session.short();
                warn(&format!(
                    "skipped an anchor for block {} of {session}: its signature is wrong",
                    mark.index
                ));
            }
            signed == Signed::Trusted
        })
    }
}
