//! Writes the formats that have one event a line, straight from the verified ledger.

use std::io::Write;

use agentlog_ledger::store::Verified;
use agentlog_ledger::wording::warn;
use anyhow::{Context, Result};
use indicatif::ProgressBar;
use serde_json::{Value, json};

use super::{gaps, ocsf, timesketch};
use crate::analysis::time_value;
use crate::present::rows::RowWriter;
use crate::present::timeline::{Entry, FilterArgs, Position, Stream, StreamOptions};
use crate::present::{Format, json};

/// The last is there only when a session has lines withheld.
const COLUMNS: [&str; 14] = [
    "session", "seq", "time", "host", "username", "process", "pid", "program", "kind", "summary",
    "error", "verdict", "data", "withheld",
];

/// The events that an export has chosen. Each writer returns how many it wrote.
#[derive(Clone, Copy)]
pub struct Events<'a> {
    pub sessions: &'a [Verified],
    pub filter: &'a FilterArgs,
    pub progress: &'a ProgressBar,
}

impl Events<'_> {
    /// One row for each ledger line. Findings are rows only where the filter names them.
    pub fn write_rows(self, format: Format, out: impl Write) -> Result<u64> {
        let is_redacted = self.sessions.iter().any(|it| gaps::withheld(&it.report).is_some());
        let width = COLUMNS.len() - usize::from(!is_redacted);
        let mut rows = RowWriter::new(out, format, &COLUMNS[..width])?;
        let mut written = 0;
        for verified in self.sessions {
            let options = self.options(self.filter.names_kind("finding"), true);
            let write = |entry| Ok(rows.write(&row(verified, entry)[..width])?);
            written += self.each_or_gaps(verified, &options, write)?;
        }
        rows.finish()?;
        Ok(written)
    }

    pub fn write_ocsf(self, mut out: impl Write) -> Result<u64> {
        let write = |verified| {
            let mapper = ocsf::Mapper::new(verified);
            let write = |entry| Ok(json::write_line(&mut out, &mapper.event(&entry))?);
            self.each_or_gaps(verified, &self.options(true, false), write)
        };
        self.sessions.iter().map(write).sum()
    }

    pub fn write_timesketch(self, mut out: impl Write) -> Result<u64> {
        let write = |verified| {
            let write = |it| Ok(json::write_line(&mut out, &timesketch::event(verified, &it))?);
            self.each_or_gaps(verified, &self.options(true, false), write)
        };
        self.sessions.iter().map(write).sum()
    }

    pub(super) fn options(self, findings: bool, bookkeeping: bool) -> StreamOptions {
        StreamOptions { filter: self.filter.clone(), follow: false, findings, bookkeeping }
    }

    /// As [`Self::each`], but a record that is not whole always gives a row.
    fn each_or_gaps(
        self,
        verified: &Verified,
        options: &StreamOptions,
        mut take: impl FnMut(Entry) -> Result<()>,
    ) -> Result<u64> {
        let taken = self.each(verified, options, &mut take)?;
        if taken == 0 {
            gaps::entry(verified).map_or(Ok(()), take)?;
        }
        Ok(taken)
    }

    /// Hands over the chosen entries of one session, and returns their number.
    pub(super) fn each(
        self,
        verified: &Verified,
        options: &StreamOptions,
        mut take: impl FnMut(Entry) -> Result<()>,
    ) -> Result<u64> {
        let session = || format!("session {}", verified.session.id().short());
        let stream = Stream::open(verified.clone(), options, Position::default());
        let mut stream = stream.with_context(session)?;
        let (before, mut taken) = (self.progress.position(), 0);
        while !stream.position.ended {
            for entry in stream.poll().with_context(session)? {
                take(entry)?;
                taken += 1;
            }
            self.progress.set_position(before.saturating_add(stream.position.next_seq));
            for warning in stream.warnings.drain(..) {
                self.progress.suspend(|| warn(&format!("{}: {warning}", session())));
            }
        }
        Ok(taken)
    }
}

fn row(Verified { session, report }: &Verified, entry: Entry) -> [Value; COLUMNS.len()] {
    let intro = session.intro();
    [
        json!(*entry.session),
        json!(entry.seq),
        time_value(entry.time),
        json!(intro.host.as_ref().map(|host| &host.name)),
        json!(intro.user.as_ref().map(|user| &user.name)),
        json!(entry.process),
        json!(entry.actor.as_ref().map(|actor| actor.pid)),
        json!(entry.program()),
        json!(entry.kind()),
        entry.summary().into(),
        entry.error().into(),
        json!(report.verdict),
        entry.data(),
        json!(gaps::withheld(report)),
    ]
}
