//! `agentlog verify`

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use agentlog_ledger::store::{Audit, Authority, Outcome, Store};
use anyhow::Result;
use clap::Args;

use super::verdicts::{self, Record};
use crate::analysis::progress::Step;
use crate::cli::Global;
use crate::present::{Format, json, print_records};
use crate::timestamp::Certificates;

#[derive(Args)]
#[command(after_help = "\
Exit status:
  0  complete, or pruned with a tombstone
  3  intact, but not the whole story: stopped, live, interrupted, unreadable, partly_stamped
  1  not to be relied on: tampered, truncated, untrusted, end_unproven, missing, unlisted,
     contents_damaged, unstamped")]
pub struct Verify {
    /// An id or the start of one, a name, a session folder, a bundle, or `last`
    #[arg(default_value = "last")]
    session: String,
    /// Check the store log, and every session against it
    #[arg(long, conflicts_with = "session")]
    all: bool,
    /// Trust the keys in this file, one a line, in place of the store's own
    #[arg(long, value_name = "FILE")]
    key: Vec<PathBuf>,
    /// Also check against the anchors in this file
    #[arg(long, value_name = "FILE")]
    anchor: Vec<PathBuf>,
    /// Also require RFC 3161 timestamps from the authority that has this certificate, or from one
    /// that it vouches for
    #[arg(long, value_name = "CERT")]
    authority: Vec<PathBuf>,
    /// How to print the result; for one session, `json` is one object
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Verify {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        agentlog_sys::memory::keep_freed_buffers();
        let authority: Option<Box<dyn Authority>> = match &self.authority[..] {
            [] => None,
            files => Some(Box::new(Certificates::read(files)?)),
        };
        let audit =
            Audit::new(Store::trusting(&global.store, &self.key)?, &self.anchor, authority)?;
        let step = Step::begin("checking every line");
        let outcomes = if self.all { audit.all()? } else { vec![audit.one(&self.session)?] };
        drop(step);
        // A reader that closes the pipe must not turn a bad verdict into success.
        if let Err(error) = self.print(&outcomes)
            && error.downcast_ref::<io::Error>().is_none_or(|it| it.kind() != ErrorKind::BrokenPipe)
        {
            return Err(error);
        }
        let codes = outcomes.iter().map(|outcome| outcome.standing.exit_code());
        Ok(codes.filter(|code| *code != 0).min().unwrap_or(0).into())
    }

    fn print(&self, outcomes: &[Outcome]) -> Result<()> {
        let records = outcomes.iter().map(Record::from);
        let out = &mut io::stdout();
        match (self.format, outcomes) {
            (Format::Table, [only]) if !self.all => verdicts::describe(out, only)?,
            (Format::Json, [only]) if !self.all => json::write_line(out, &Record::from(only))?,
            (Format::Table, _) => {
                print_records(self.format, &Record::BRIEF, records)?;
                writeln!(io::stderr(), "agentlog: {}", verdicts::tally(outcomes))?;
            }
            _ => print_records(self.format, &Record::COLUMNS, records)?,
        }
        Ok(())
    }
}
