//! Checks sessions against the store log and against anchors, which also know the absent ones.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::inventory::Inventory;
use super::layout;
use super::log::Act;
use super::reader::Store;
use super::session::Session;
use super::stamps::{Authority, Proof};
use super::verified::Verified;
use crate::format::{self, Depth, Hash, Id, Keyring, Note, Report, Signed, Verdict, Witness};
use crate::wording::{count, warn};

const UNTRUSTED: Standing = Standing::Verdict(Verdict::Untrusted);
const UNTRUSTED_ANCHORS: &str =
    "anchors are signed by a key that is not trusted; if it was the host's, pass it as --key";

/// What became of one session, or of the store log.
pub struct Outcome {
    pub session: Option<Id>,
    pub standing: Standing,
    pub detail: String,
    /// Absent if there was no ledger to read.
    pub report: Option<Report>,
    /// Absent too if the ledger is damaged.
    pub contents: Option<Inventory>,
    /// For the last sound block that a trusted timestamp authority vouches for.
    pub proof: Option<Proof>,
    /// The session has timestamps, and no authority was named to check them against.
    pub has_unchecked_stamps: bool,
}

impl Outcome {
    fn bare(session: Option<Id>, standing: Standing, detail: String) -> Self {
        Self {
            session,
            standing,
            detail,
            report: None,
            contents: None,
            proof: None,
            has_unchecked_stamps: false,
        }
    }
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
    /// Intact, but the authority that the caller named vouches for none of it.
    Unstamped,
    /// Complete, but that authority does not vouch for its end.
    PartlyStamped,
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
            Self::Unstamped => "unstamped",
            Self::PartlyStamped => "partly_stamped",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Verdict(verdict) => verdict.exit_code(),
            Self::Pruned => 0,
            Self::Unreadable | Self::PartlyStamped => 3,
            Self::Missing | Self::Unlisted | Self::ContentsDamaged | Self::Unstamped => 1,
        }
    }
}

pub struct Audit {
    store: Store,
    notes: Vec<Note>,
    authority: Option<Box<dyn Authority>>,
}

impl Audit {
    pub fn new(
        store: Store,
        anchor_files: &[PathBuf],
        authority: Option<Box<dyn Authority>>,
    ) -> Result<Self> {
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
        Ok(Self { store, notes, authority })
    }

    /// Checks what a `SESSION` argument means, even if only the log or an anchor remembers it.
    pub fn one(&self, wanted: &str) -> Result<Outcome> {
        let error = match self.store.resolve(wanted) {
            Ok(session) => return self.present(&session),
            Err(error) => error,
        };
        if let Some(fault) = self.store.link_fault() {
            return Ok(Outcome::bare(None, UNTRUSTED, fault));
        }
        let anchored = self.notes.iter().map(|note| note.claim.mark.session);
        let known = self.store.log().acts().filter_map(Act::session).chain(anchored);
        let known: BTreeSet<_> = known.filter(|id| id.to_string().starts_with(wanted)).collect();
        let only =
            known.first().filter(|id| known.len() == 1 && !wanted.is_empty() && self.is_gone(**id));
        only.and_then(|id| self.absent(*id)).ok_or(error)
    }

    /// Checks the store log, and then each session that it, the store or an anchor knows.
    pub fn all(&self) -> Result<Vec<Outcome>> {
        if let Some(fault) = self.store.link_fault() {
            return Ok(vec![Outcome::bare(None, UNTRUSTED, fault)]);
        }
        // Listed before the log is read, as a new session gets its folder first.
        let present = self.store.ids()?;
        let log = self.store.log();
        ensure!(
            !log.lines.is_empty()
                || self.store.id().is_some()
                || self.store.has_lost_its_log()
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
        let mut outcomes: Vec<_> = self.log_fault().into_iter().chain(sessions).collect();
        if outcomes.iter().all(|it| it.standing.exit_code() != 1) && self.trusts_no_anchor() {
            outcomes.push(Outcome::bare(None, UNTRUSTED, UNTRUSTED_ANCHORS.into()));
        }
        Ok(outcomes)
    }

    /// The log's loss, or its first line that is not signed or does not follow the one before.
    pub fn log_fault(&self) -> Option<Outcome> {
        if self.store.has_lost_its_log() {
            let detail = "the store log was deleted or emptied, so sessions may be gone unnoticed";
            return Some(Outcome::bare(None, Standing::Missing, detail.into()));
        }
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
            return Some(Outcome::bare(None, Standing::Verdict(verdict), detail));
        }
        None
    }

    fn filed(&self, id: Id) -> Option<Outcome> {
        if self.is_gone(id) {
            return self.absent(id);
        }
        let checked = self.store.session(id).and_then(|session| self.present(&session));
        let mut outcome = checked.unwrap_or_else(|error| {
            // Being kept out is routine. A ledger that is open to the caller and unusable is not.
            let is_open = std::fs::read_dir(self.store.folder(id)).is_ok();
            let standing = if is_open { Standing::Missing } else { Standing::Unreadable };
            Outcome::bare(Some(id), standing, format!("{error:#}"))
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
        let concerns = |note: &Note| match session.header() {
            Some(header) => note.claim.concerns(header),
            None => note.claim.mark.session == session.id(),
        };
        let anchors = self.trusted(concerns);
        let mut witnesses: Vec<_> =
            anchors.map(|note| Witness { mark: note.claim.mark, is_anchor: true }).collect();
        if witnesses.is_empty() && !self.notes.is_empty() {
            warn(&format!("no trusted anchor names session {}", session.id().short()));
        }
        let is_forged = |note: &&Note| note.signed(self.store.keys()) == Signed::Falsely;
        if let forged @ 1.. = self.notes.iter().filter(|it| concerns(it)).filter(is_forged).count()
        {
            warn(&format!("skipped {} with a false signature", count(forged as u64, "anchor")));
        }
        let last_anchor = witnesses.iter().map(|it| it.mark.index).max();
        let checked = self.authority.as_deref().map(|it| session.proofs(it)).transpose()?;
        let (proofs, refusal) = checked.unwrap_or_default();
        witnesses.extend(proofs.iter().map(|it| Witness { mark: it.mark, is_anchor: true }));
        let mut report = session.check_against(&witnesses, Depth::Leaves)?;
        // A token travels with the session, so it is no copy that was kept elsewhere.
        report.anchored = report.anchored.min(last_anchor);
        let proof = (proofs.into_iter().filter(|it| it.mark.index < report.blocks()))
            .max_by_key(|it| (it.mark.index, Reverse(it.attestation.time)));
        if report.verdict.exit_code() != 1
            && (self.has_untrusted(concerns) || self.trusts_no_anchor())
        {
            report.detail = format!("the ledger is {}, but {UNTRUSTED_ANCHORS}", report.verdict);
            report.verdict = Verdict::Untrusted;
        }
        let verified = Verified { session: session.clone(), report };
        let is_damaged = verified.report.verdict.is_damaged();
        let contents = (!is_damaged).then(|| Inventory::take(&verified)).transpose()?;
        let report = verified.report;
        let damaged = contents.as_ref().and_then(|it| it.damaged.first());
        let flaw = match (damaged, &proof) {
            _ if report.verdict.exit_code() == 1 => None,
            (Some(name), _) => {
                Some((Standing::ContentsDamaged, format!("{name} is not what it sealed")))
            }
            (_, None) if self.authority.is_some() => Some((
                Standing::Unstamped,
                refusal.map_or("it has no timestamp".into(), |why| {
                    format!("its timestamp is refused: {why}")
                }),
            )),
            (_, Some(proof)) if report.verdict == Verdict::Complete && !proof.mark.closed => {
                Some((
                    Standing::PartlyStamped,
                    format!("no timestamp vouches for what follows block {}", proof.mark.index),
                ))
            }
            _ => None,
        };
        let (standing, detail) = match flaw {
            Some((standing, why)) => {
                (standing, format!("the ledger is {}, but {why}", report.verdict))
            }
            None => (Standing::Verdict(report.verdict), report.detail.clone()),
        };
        let has_unchecked_stamps =
            self.authority.is_none() && session.stamps().is_ok_and(|it| !it.is_empty());
        let session = Some(session.id()).filter(|id| *id != Id::ZERO);
        Ok(Outcome {
            session,
            standing,
            detail,
            report: Some(report),
            contents,
            proof,
            has_unchecked_stamps,
        })
    }

    /// `None` if nothing says that the session ever existed.
    fn absent(&self, id: Id) -> Option<Outcome> {
        let tombstone = self.store.entries(id).find(|it| matches!(it.act, Act::Tombstone { .. }));
        let names_it = |note: &Note| note.claim.mark.session == id;
        let gone = |witness| format!("{witness} names it, but it is gone and has no tombstone");
        let (standing, detail) = if let Some(entry) = tombstone {
            (Standing::Pruned, format!("pruned at {:.0}, with a signed tombstone", entry.time))
        } else if self.store.entries(id).next().is_some() {
            (Standing::Missing, gone("the store log"))
        } else if self.trusted(names_it).next().is_some() {
            (Standing::Missing, gone("an anchor"))
        } else if self.has_untrusted(names_it) {
            (UNTRUSTED, format!("it is gone, and {UNTRUSTED_ANCHORS}"))
        } else {
            return None;
        };
        Some(Outcome::bare(Some(id), standing, detail))
    }

    /// Whoever forges a store gives it a new key, which leaves the true anchors untrusted.
    fn has_untrusted(&self, is_wanted: impl Fn(&Note) -> bool) -> bool {
        self.notes.iter().any(|note| is_wanted(note) && self.is_by_another_key(note))
    }

    fn trusts_no_anchor(&self) -> bool {
        !self.notes.is_empty() && self.notes.iter().all(|note| self.is_by_another_key(note))
    }

    fn is_by_another_key(&self, note: &Note) -> bool {
        note.signed(self.store.keys()) == Signed::ByAnotherKey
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
