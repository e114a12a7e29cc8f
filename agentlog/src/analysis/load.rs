//! Fills the database with verified sessions and their lines, but for those about files.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use agentlog_ledger::index::{Index, Part, is_file_kind};
use agentlog_ledger::store::Verified;
use agentlog_ledger::{Verdict, kind_of};
use anyhow::{Context, Result};
use duckdb::{Appender, Connection, params};
use rustix::process::{Resource, getrlimit, setrlimit};

use super::progress::Step;
use super::{Database, in_parallel};

/// How many lines are read from a ledger at a time. The cores share such stretches.
const STRETCH: u64 = 32 << 10;
/// The end of an indexed ledger is short, so the search for its last part starts small.
const FIRST_LOOK: u64 = 1024;
/// Up to this many events, trying every pair is the quickest join.
const TOO_MANY_PAIRS: u64 = 5000;
const FITS_IN_MEMORY: u64 = 50_000;
/// Below this many, each query keeps to one thread, and the cores are shared by running several.
const FEW_EVENTS: u64 = 750_000;

/// A range of one session's lines, and where to get those about files.
pub(super) struct Stretch {
    /// Its place in [`Database::sessions`].
    pub session: usize,
    pub seqs: Range<u64>,
    /// The part that covers it, and the file that will hold the checked copy of its rows.
    pub indexed: Option<(Part, File)>,
}

impl Database {
    /// The views over these sessions, as far as each had come when it was verified.
    pub fn open(sessions: impl IntoIterator<Item = Verified>) -> Result<Self> {
        Self::open_with_outputs(sessions, &[])
    }

    /// As [`Self::open`], but `COPY … TO` may write these files.
    pub fn open_with_outputs(
        sessions: impl IntoIterator<Item = Verified>,
        outputs: &[PathBuf],
    ) -> Result<Self> {
        let _step = Step::begin("reading the ledger");
        let mut database = Self::unlocked()?;
        let mut seen = HashSet::new();
        database.sessions =
            sessions.into_iter().filter(|it| seen.insert(it.session.id())).collect();
        super::functions::register_texts(&database.connection, database.sessions.clone())?;
        database.load_sessions()?;
        let events: u64 = database.sessions.iter().map(|it| it.report.events).sum();
        if events > TOO_MANY_PAIRS {
            database.run_script(sql!("load/no_loops"))?;
        }
        if events > FITS_IN_MEMORY {
            database.bound_memory()?;
        }
        if events < FEW_EVENTS {
            database.run_script(sql!("load/one_thread"))?;
        }
        let numbered: Vec<_> = database.sessions.iter().enumerate().collect();
        let spare = Mutex::new(spare_descriptors());
        let stretches = database.on_each_core(&numbered, |connection, share| {
            let mut loader = Loader { table: connection.appender("loaded_lines")?, spare: &spare };
            let each = share.iter().map(|&(number, verified)| loader.load(number, verified));
            let stretches = each.collect::<Result<Vec<_>>>()?;
            loader.table.flush()?;
            Ok(stretches)
        })?;
        database.stretches = stretches.into_iter().flatten().flatten().collect();
        let copies = database.stretches.iter().filter_map(|it| it.indexed.as_ref());
        let copies = copies.map(|(_, copy)| path_of(copy));
        database.lock(&copies.chain(outputs.iter().cloned()).collect::<Vec<_>>())?;
        Ok(database)
    }

    pub fn sessions(&self) -> &[Verified] {
        &self.sessions
    }

    /// Gives each core a connection and a share of `items`.
    pub(super) fn on_each_core<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&Connection, &[T]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let connection = Mutex::new(self.connection.try_clone()?);
        in_parallel(items, |share| {
            let connection =
                connection.lock().unwrap_or_else(PoisonError::into_inner).try_clone()?;
            work(&connection, share)
        })
    }

    fn load_sessions(&self) -> Result<()> {
        let mut table = self.connection.appender("loaded_sessions")?;
        for Verified { session, report } in self.sessions() {
            let started = session.header().map(|header| header.started.as_nanosecond());
            table.append_row(params![
                session.id().to_string(),
                session.folder().to_string_lossy(),
                started.and_then(|nanoseconds| i64::try_from(nanoseconds).ok()),
                report.time,
                report.verdict.name(),
                report.events,
            ])?;
        }
        Ok(table.flush()?)
    }
}

struct Loader<'a> {
    table: Appender<'a>,
    spare: &'a Mutex<u64>,
}

impl Loader<'_> {
    /// Works back from the end, because the line that vouches for a part comes after that part:
    /// in a later one, or in the ledger's own last lines.
    fn load(&mut self, session: usize, verified: &Verified) -> Result<Vec<Stretch>> {
        let id = verified.session.id().to_string();
        let is_salvaged = verified.report.verdict == Verdict::Tampered;
        let index = Index::open(verified);
        let (mut stretches, mut parts) = (Vec::new(), BTreeMap::<u64, Part>::new());
        let mut end = if is_salvaged { u64::MAX } else { verified.report.events };
        let mut look = if index.is_some() { FIRST_LOOK } else { STRETCH };
        while end > 0 {
            let part = parts.remove(&end);
            let text = part.as_ref().and_then(|part| index.as_ref()?.lines(part));
            let (mut first, mut lines, mut indexed) = (end.saturating_sub(look), Vec::new(), None);
            if let (Some(part), Some(text)) = (part, text) {
                let numbered = text.split_terminator('\n').filter_map(|row| row.split_once(' '));
                lines.extend(
                    numbered.filter_map(|(seq, line)| Some((seq.parse().ok()?, line.into()))),
                );
                first = part.first;
                indexed = self.blank_copy().map(|copy| (part, copy));
            } else {
                first = if is_salvaged { 0 } else { first };
                look = (look * 4).min(STRETCH);
                read_ledger(verified, first..end, |seq, kind, line| {
                    lines.extend((!is_file_kind(kind)).then(|| (seq, line.to_owned())));
                    Ok(())
                })?;
            }
            let vouching = lines.iter().filter(|(_, line): &&(u64, String)| {
                index.is_some() && kind_of(line.as_bytes()) == Some("index")
            });
            parts.extend(
                vouching.filter_map(|(seq, line)| Part::parse(*seq, line)).map(|it| (it.end, it)),
            );
            if indexed.is_none() {
                // The look may have reached back into a part.
                first = parts.range(first..end).next_back().map_or(first, |(end, _)| *end);
            }
            for (seq, line) in lines.iter().filter(|(seq, _)| *seq >= first) {
                self.table.append_row(params![id, seq, kind_of(line.as_bytes()), line])?;
            }
            stretches.push(Stretch { session, seqs: first..end, indexed });
            end = first;
        }
        stretches.reverse();
        Ok(stretches)
    }

    fn blank_copy(&self) -> Option<File> {
        let mut spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        *spare = spare.checked_sub(1)?;
        Index::blank_copy()
    }
}

/// Visits the `seq`, kind and text of each line in a range.
pub(super) fn read_ledger(
    verified: &Verified,
    seqs: Range<u64>,
    mut visit: impl FnMut(u64, &str, &str) -> Result<()>,
) -> Result<()> {
    for lines in verified.read()?.skip_to(seqs.start) {
        let lines = lines.with_context(|| format!("session {}", verified.session.id().short()))?;
        for (seq, line) in lines.iter().filter(|(seq, _)| seqs.contains(seq)) {
            visit(seq, kind_of(line.as_bytes()).unwrap_or_default(), line)?;
        }
        if lines.iter().next_back().is_some_and(|(last, _)| last >= seqs.end - 1) {
            break;
        }
    }
    Ok(())
}

pub(super) fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// How many parts can be held open. Any more are read from their ledgers.
fn spare_descriptors() -> u64 {
    if !std::path::Path::new("/proc/self/fd").exists() {
        return 0;
    }
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Nofile, limit);
    // DuckDB opens each once more.
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).saturating_sub(128) / 4
}
