//! `agentlog export`

use std::collections::{BTreeMap, HashSet};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use agentlog_ledger::store::{Session, Verified};
use agentlog_ledger::wording::{count, warn};
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use indicatif::ProgressBar;

use super::bundle::{self, BundleOptions};
use crate::analysis::Trust;
use crate::cli::{Global, report};
use crate::export::{self, Destination, Events, Filter, Transfer, dataset, progress, write_file};
use crate::present::timeline::FilterArgs;
use crate::present::{self};

#[derive(Args)]
#[command(after_help = "Examples:
  agentlog export --format html -o report.html
  agentlog export --all --since yesterday --kind exec,net --format csv -o events.csv
  agentlog export --all --format parquet -o s3://audit/agentlog
  agentlog export 7f3a --format bundle -o 7f3a.tar")]
pub struct Export {
    /// Each an id or the start of one, a name, a session's folder, or a bundle [default: last]
    #[arg(value_name = "SESSION")]
    sessions: Vec<String>,
    /// As `query` takes them
    #[arg(short = 's', long = "session", hide = true)]
    more_sessions: Vec<String>,
    /// Every session in the store that you can read
    #[arg(long)]
    all: bool,
    /// What to write
    #[arg(long, value_enum, ignore_case = true)]
    format: Format,
    /// A file, a folder, s3://BUCKET/PREFIX, or - for standard output
    #[arg(short, long, value_name = "PATH", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    bundle: BundleOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A report on one session, as one page that works offline
    Html,
    /// One JSON object for each ledger line
    Jsonl,
    /// The same rows, safe to open in a spreadsheet
    Csv,
    /// A folder of every view, partitioned by view, day and host
    Parquet,
    /// OCSF 1.8 events and findings, one a line
    Ocsf,
    /// JSON lines that Timesketch imports
    Timesketch,
    /// The terminal output that `run --transcript` kept, for asciinema
    Asciicast,
    /// An archive that verifies on any machine; in a folder, one for each session
    Bundle,
}

impl Export {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        self.check_options()?;
        let sessions = self.resolve(&global.store)?;
        self.protect(&sessions, &global.store)?;
        let is_shipment = match self.format {
            Format::Parquet => true,
            Format::Bundle => self.all || sessions.len() > 1 || export::names_folder(&self.output),
            _ => false,
        };
        if is_shipment {
            return self.ship(sessions);
        }
        let verify = |session: Session| self.trust.verify(session);
        let sessions = sessions.into_iter().map(verify).collect::<Result<Vec<_>>>()?;
        let written = write_file(&self.output, |out| self.write(&sessions, out))?;
        if written == Some(0) {
            warn("no event matches, so the export is empty; times are in UTC");
        }
        Ok(ExitCode::SUCCESS)
    }

    /// An option that a format would ignore is refused, as its user counts on it to hide something.
    fn check_options(&self) -> Result<()> {
        let FilterArgs { path, host, process, tool_call, kind, notable, .. } = &self.filter;
        let has_subject = *notable
            || tool_call.is_some()
            || [path, host, process].iter().any(|it| !it.is_empty());
        let plain = self.bundle.redaction(Filter::default());
        match self.format {
            Format::Bundle if has_subject || kind.iter().any(|kind| kind == "write") => bail!(
                "a bundle is chosen by whole kinds and by time; use --kind, --since, --until or \
                 --redact-path"
            ),
            Format::Bundle if self.output == Path::new("-") && io::stdout().is_terminal() => {
                bail!("a bundle is not text; name a file with -o")
            }
            Format::Bundle => {}
            _ if !plain.is_empty() || !plain.contents => {
                bail!(
                    "--redact-kind, --redact-path, --redact-time and --no-contents are only for bundles"
                )
            }
            Format::Html | Format::Asciicast
                if has_subject || !self.kinds_and_times().is_empty() =>
            {
                bail!("this format shows a whole session; leave out the filters")
            }
            _ => {}
        }
        Ok(())
    }

    fn kinds_and_times(&self) -> Filter {
        Filter {
            kinds: self.filter.kind.clone(),
            since: self.filter.since,
            until: self.filter.until,
        }
    }

    /// Each session once.
    fn resolve(&self, store: &Path) -> Result<Vec<Session>> {
        let wanted = self.sessions.iter().chain(&self.more_sessions);
        let mut sessions = self.trust.sessions(store, self.all, wanted)?;
        let mut seen = HashSet::new();
        sessions.retain(|session| seen.insert(session.id()));
        Ok(sessions)
    }

    /// A slip of the hand must not replace the evidence with its export.
    fn protect(&self, sessions: &[Session], store: &Path) -> Result<()> {
        let Ok(output) = std::path::absolute(&self.output) else { return Ok(()) };
        let existing = output.ancestors().find_map(|path| path.canonicalize().ok());
        let is_local = self.output != Path::new("-") && !self.output.starts_with("s3:");
        let Some(output) = existing.filter(|_| is_local) else { return Ok(()) };
        let mut sources = sessions.iter().map(Session::folder).chain([store]);
        ensure!(
            !sources.any(|source| source.canonicalize().is_ok_and(|it| output.starts_with(it))),
            "{} is part of the record itself; name another file",
            self.output.display()
        );
        Ok(())
    }

    /// Returns the number of events, for a format that has one a line.
    fn write(&self, sessions: &[Verified], mut out: &mut dyn Write) -> Result<Option<u64>> {
        let is_on_screen = self.output == Path::new("-") && io::stdout().is_terminal();
        let progress = if is_on_screen { ProgressBar::hidden() } else { progress::bar(sessions) };
        let events = Events { sessions, filter: &self.filter, progress: &progress };
        let only = || match sessions {
            [only] => Ok(only),
            _ => bail!("this format holds one session; `agentlog sessions` lists them"),
        };
        match self.format {
            Format::Jsonl => events.write_rows(present::Format::Jsonl, out).map(Some),
            Format::Csv => events.write_rows(present::Format::Csv, out).map(Some),
            Format::Ocsf => events.write_ocsf(out).map(Some),
            Format::Timesketch => events.write_timesketch(out).map(Some),
            Format::Html => export::report::write(only()?, out).map(|()| None),
            Format::Asciicast => export::asciicast::write(only()?, &mut out).map(|()| None),
            Format::Bundle => {
                let redaction = self.bundle.redaction(self.kinds_and_times());
                bundle::write(only()?, &redaction, out).map(|()| None)
            }
            Format::Parquet => unreachable!("a data set is transfer"),
        }
    }

    /// Each session stands alone here, so a damaged one is reported and holds up no other.
    fn ship(&self, sessions: Vec<Session>) -> Result<ExitCode> {
        let (destination, wanted) = (Destination::open(&self.output)?, sessions.len());
        let verify = |session: Session| self.trust.verify(session).inspect_err(report);
        let sessions: Vec<_> = sessions.into_iter().flat_map(verify).collect();
        let progress = progress::bar(&sessions);
        let events = Events { sessions: &sessions, filter: &self.filter, progress: &progress };
        let mut totals = BTreeMap::new();
        for verified in &sessions {
            let end = progress.position().saturating_add(verified.report.events);
            let transfer = self.ship_one(&destination, events, verified);
            match transfer.with_context(|| format!("session {}", verified.session.id().short())) {
                Ok(transfer) => *totals.entry(transfer).or_insert(0) += 1,
                Err(error) if error.is::<dataset::Conflict>() => {
                    progress.suspend(|| report(&error))
                }
                Err(error) => return Err(error),
            }
            progress.set_position(end);
        }
        drop(progress);

        let failed = wanted - totals.values().sum::<usize>();
        let totals =
            totals.iter().map(|(transfer, number)| format!("{number} {}", transfer.words()));
        let failures = (failed > 0).then(|| format!("{failed} not exported"));
        let parts = [count(wanted as u64, "session")].into_iter().chain(totals).chain(failures);
        let _ = writeln!(io::stderr(), "agentlog: {}", parts.collect::<Vec<_>>().join(", "));
        Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn ship_one(
        &self,
        destination: &Destination,
        events: Events,
        verified: &Verified,
    ) -> Result<Transfer> {
        if self.format == Format::Parquet {
            return dataset::add(destination, events, verified);
        }
        let redaction = self.bundle.redaction(self.kinds_and_times());
        let is_whole = redaction.is_empty() && redaction.contents;
        export::add_bundle(destination, verified, is_whole, |out| {
            bundle::write(verified, &redaction, out)
        })
    }
}
