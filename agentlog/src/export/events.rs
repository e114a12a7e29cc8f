//! Writes the formats that have one event a line, straight from the verified ledger.

use std::io::{self, Write};
use std::sync::mpsc;
use std::{mem, panic, thread};

use agentlog_ledger::Verdict;
use agentlog_ledger::event::ProcessId;
use agentlog_ledger::store::Verified;
use agentlog_ledger::wording::warn;
use anyhow::{Context, Result};
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::{Value, json};

use super::{gaps, ocsf, timesketch};
use crate::analysis::{in_parallel, time_value};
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
    pub fn write_rows(self, format: Format, mut out: impl Write) -> Result<u64> {
        let is_redacted = self.sessions.iter().any(|it| gaps::withheld(&it.report).is_some());
        let options = self.options(self.filter.names_kind("finding"), true);
        if format == Format::Jsonl {
            return self.write_lines(&mut out, &options, |verified, entries, out| {
                entries
                    .iter()
                    .try_for_each(|it| json::write_line(out, &row(verified, it, is_redacted)))
            });
        }
        let columns = &COLUMNS[..COLUMNS.len() - usize::from(!is_redacted)];
        let mut rows = RowWriter::new(out, format, columns)?;
        let written = self.each_or_gaps(&options, |verified, entries| {
            entries.iter().try_for_each(|entry| {
                let mut row = serde_json::to_value(row(verified, entry, is_redacted))?;
                Ok(rows.write(&Vec::from_iter(columns.iter().map(|name| row[name].take())))?)
            })
        })?;
        rows.finish()?;
        Ok(written)
    }

    pub fn write_ocsf(self, mut out: impl Write) -> Result<u64> {
        let write =
            |verified: &_, entries: &_, out: &mut Vec<u8>| ocsf::write(verified, entries, out);
        self.write_lines(&mut out, &self.options(true, false), write)
    }

    pub fn write_timesketch(self, mut out: impl Write) -> Result<u64> {
        self.write_lines(&mut out, &self.options(true, false), |verified, entries, out| {
            entries
                .iter()
                .try_for_each(|it| json::write_line(out, &timesketch::event(verified, it)))
        })
    }

    /// Shares the formatting among the cores, as that is most of an export's time.
    fn write_lines(
        self,
        out: &mut impl Write,
        options: &StreamOptions,
        format: impl Fn(&Verified, &[Entry], &mut Vec<u8>) -> io::Result<()> + Sync,
    ) -> Result<u64> {
        self.each_or_gaps(options, |verified, entries| {
            let texts = in_parallel(&entries, |share| {
                let mut text = Vec::new();
                Ok(format(verified, share, &mut text).map(|()| text)?)
            })?;
            Ok(texts.iter().try_for_each(|text| out.write_all(text))?)
        })
    }

    pub(super) fn options(self, findings: bool, bookkeeping: bool) -> StreamOptions {
        StreamOptions { filter: self.filter.clone(), follow: false, findings, bookkeeping }
    }

    /// As [`Self::each`] for every session, but a record that is not whole always gives a row.
    fn each_or_gaps(
        self,
        options: &StreamOptions,
        mut take: impl FnMut(&Verified, Vec<Entry>) -> Result<()>,
    ) -> Result<u64> {
        let of_session = |verified| {
            let taken = self.each(verified, options, |entries| take(verified, entries))?;
            if taken == 0 {
                take(verified, Vec::from_iter(gaps::entry(verified)))?;
            }
            Ok(taken)
        };
        self.sessions.iter().map(of_session).sum()
    }

    /// Hands over the chosen entries of one session in batches, and returns their number.
    pub(super) fn each(
        self,
        verified: &Verified,
        options: &StreamOptions,
        mut take: impl FnMut(Vec<Entry>) -> Result<()>,
    ) -> Result<u64> {
        let session = || format!("session {}", verified.session.id().short());
        let (before, mut taken) = (self.progress.position(), 0);
        let (sender, batches) = mpsc::sync_channel(1);
        let read = move || {
            let mut stream = Stream::open(verified.clone(), options, Position::default())?;
            while !stream.position.ended {
                let batch =
                    (stream.poll()?, stream.position.next_seq, mem::take(&mut stream.warnings));
                if sender.send(batch).is_err() {
                    break;
                }
            }
            anyhow::Ok(())
        };
        // The next batch is read while this one is written.
        thread::scope(|scope| {
            let reader = scope.spawn(read);
            for (entries, reached, warnings) in batches {
                taken += entries.len() as u64;
                take(entries)?;
                self.progress.set_position(before.saturating_add(reached));
                for warning in warnings {
                    self.progress.suspend(|| warn(&format!("{}: {warning}", session())));
                }
            }
            reader
                .join()
                .unwrap_or_else(|cause| panic::resume_unwind(cause))
                .with_context(session)?;
            Ok(taken)
        })
    }
}

/// Its fields are [`COLUMNS`].
#[derive(Serialize)]
struct Row<'a, Data> {
    session: &'a str,
    seq: u64,
    time: Value,
    host: Option<&'a str>,
    username: Option<&'a str>,
    process: Option<ProcessId>,
    pid: Option<u32>,
    program: Option<&'a str>,
    kind: &'a str,
    summary: String,
    error: Option<&'a str>,
    verdict: Verdict,
    data: Data,
    #[serde(skip_serializing_if = "Option::is_none")]
    withheld: Option<Value>,
}

fn row<'a>(
    Verified { session, report }: &'a Verified,
    entry: &'a Entry,
    is_redacted: bool,
) -> impl Serialize {
    let intro = session.intro();
    Row {
        session: &entry.session,
        seq: entry.seq,
        time: time_value(entry.time),
        host: intro.host.as_ref().map(|host| &*host.name),
        username: intro.user.as_ref().and_then(|user| user.name.as_deref()),
        process: entry.process,
        pid: entry.actor.as_ref().and_then(|actor| actor.pid),
        program: entry.program(),
        kind: entry.kind(),
        summary: entry.summary(),
        error: entry.error(),
        verdict: report.verdict,
        data: entry.data_to_write(),
        withheld: is_redacted.then(|| json!(gaps::withheld(report))),
    }
}
