//! `agentlog tail --all`: every session of a store, from a position that survives a restart.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use agentlog_ledger::Id;
use agentlog_ledger::store::{Place, Session, layout};
use agentlog_ledger::wording::warn;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::timeline::pause;
use crate::analysis::Trust;
use crate::cli::report;
use crate::present::timeline::{Position, Printer, Stream, StreamOptions};

const SCAN_INTERVAL: Duration = Duration::from_millis(100);

pub fn run(
    store: &Path,
    trust: &Trust,
    options: &StreamOptions,
    position_file: Option<&Path>,
    mut printer: Printer,
) -> Result<()> {
    let mut saved = position_file.map(Positions::load).transpose()?.unwrap_or_default();
    // Written at once, so that a file that cannot be kept is known before anything is printed.
    saved.save(position_file)?;
    let mut fleet =
        Fleet { store, trust, options, positions: saved.clone(), followed: Followed::default() };
    let mut scanned: Option<Instant> = None;
    loop {
        let is_due = scanned.is_none_or(|at| at.elapsed() >= SCAN_INTERVAL);
        if is_due {
            fleet.scan()?;
            scanned = Some(Instant::now());
        }
        let is_idle = fleet.print(&mut printer)?;
        // Saved only after printing: a crash can repeat an event, and never skips one.
        if (is_due || is_idle) && fleet.positions != saved {
            saved = fleet.positions.clone();
            saved.save(position_file)?;
        }
        if is_idle {
            pause()?;
        }
    }
}

struct Fleet<'a> {
    store: &'a Path,
    trust: &'a Trust,
    options: &'a StreamOptions,
    positions: Positions,
    followed: Followed,
}

#[derive(Default)]
struct Followed {
    seen: HashSet<Id>,
    live: Vec<Stream>,
    /// Ended sessions are told one at a time, oldest first.
    backlog: VecDeque<Session>,
    current: Option<Stream>,
}

impl Fleet<'_> {
    fn scan(&mut self) -> Result<()> {
        // Opened anew, as the store, its keys and its log can all come later than this command.
        let store = self.trust.store(self.store)?;
        let mut sessions = Vec::new();
        for id in store.ids()? {
            let has_ended = self.positions.sessions.get(&id).is_some_and(|position| position.ended);
            if !has_ended && self.followed.seen.insert(id) {
                sessions.extend(store.session(id).inspect_err(report));
            }
        }
        sessions.sort_by_key(|session| session.header().map(|header| header.counter));
        for session in sessions {
            match session.is_live() {
                true => self.followed.live.extend(self.open(session)),
                false => self.followed.backlog.push_back(session),
            }
        }
        Ok(())
    }

    /// One damaged session is reported, and does not stop the others.
    fn open(&self, session: Session) -> Option<Stream> {
        let position = self.positions.sessions.get(&session.id()).cloned().unwrap_or_default();
        let verified = session.verified(self.trust.unverified);
        verified.and_then(|it| Stream::open(it, self.options, position)).inspect_err(report).ok()
    }

    /// Gives each stream one turn, and says whether all were idle.
    fn print(&mut self, printer: &mut Printer) -> Result<bool> {
        if self.followed.current.is_none() {
            self.followed.current = self.followed.backlog.pop_front().and_then(|it| self.open(it));
        }
        let Followed { live, backlog, current, .. } = &mut self.followed;
        let mut is_idle = backlog.is_empty();
        for stream in current.iter_mut().chain(live.iter_mut()) {
            let id = stream.verified().session.id();
            match stream.poll() {
                Ok(entries) => {
                    printer.print(stream.verified(), entries)?;
                    self.positions.sessions.insert(id, stream.position.clone());
                    is_idle &= stream.is_idle;
                }
                Err(error) => {
                    report(&error.context(format!("session {}", id.short())));
                    stream.position.ended = true;
                }
            }
            for warning in stream.warnings.drain(..) {
                warn(&format!("session {}: {warning}", id.short()));
            }
        }
        live.retain(|stream| !stream.position.ended);
        current.take_if(|stream| stream.position.ended);
        Ok(is_idle)
    }
}

/// The content of the position file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Positions {
    sessions: BTreeMap<Id, Position>,
}

impl Positions {
    fn load(path: &Path) -> Result<Self> {
        let read = || -> Result<String> {
            let place = Place::at(path, None)?;
            let file = layout::optional(layout::open(path))?;
            // Whoever writes the position chooses which events are skipped.
            ensure!(!place.is_anothers()?, "another user wrote it; name a file that is root's");
            Ok(file.map(io::read_to_string).transpose()?.unwrap_or_default())
        };
        let text =
            read().with_context(|| format!("cannot keep the position in {}", path.display()))?;
        match text.trim_start_matches('\u{feff}').trim() {
            "" => Ok(Self::default()),
            text => serde_json::from_str(text).with_context(|| {
                format!("{} is not a position file; name a new one to start over", path.display())
            }),
        }
    }

    fn save(&self, path: Option<&Path>) -> Result<()> {
        let Some(path) = path else { return Ok(()) };
        let replace = || -> Result<()> {
            let text = serde_json::to_vec(self)?;
            Ok(Place::at(path, None)?.replace(layout::PRIVATE, |mut file| file.write_all(&text))?)
        };
        replace().with_context(|| format!("cannot keep the position in {}", path.display()))
    }
}
