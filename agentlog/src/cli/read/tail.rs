//! `agentlog tail`

use std::io;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use super::tail_all;
use super::timeline::print_all;
use crate::analysis::{OneSession, progress};
use crate::cli::Global;
use crate::export::ocsf;
use crate::present::Format;
use crate::present::timeline::{FilterArgs, Position, Printer, Stream, StreamOptions};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: OneSession,
    /// Follow every session that you can read, new ones too, until interrupted
    #[arg(long, conflicts_with = "session")]
    all: bool,
    /// With --all, go on from where this file says, and keep it up to date
    #[arg(long, value_name = "FILE", requires = "all")]
    position: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: TailFormat,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum TailFormat {
    /// One line an event, for people
    #[default]
    Table,
    /// One array of objects, closed when the session ends
    Json,
    /// One object a line
    Jsonl,
    /// Safe to open in a spreadsheet
    Csv,
    /// One OCSF event a line
    Ocsf,
}

impl Args {
    fn printer(&self) -> io::Result<Printer> {
        let format = match self.format {
            TailFormat::Table => Format::Table,
            TailFormat::Json => Format::Json,
            TailFormat::Jsonl => Format::Jsonl,
            TailFormat::Csv => Format::Csv,
            TailFormat::Ocsf => {
                return Ok(Printer::export(|session, entries, mut out| {
                    ocsf::write(session, entries, &mut out)
                }));
            }
        };
        Printer::new(format, self.all)
    }
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let options = StreamOptions {
        filter: args.filter.clone(),
        follow: true,
        findings: true,
        bookkeeping: args.format != TailFormat::Table,
    };
    if args.all {
        ensure!(args.format != TailFormat::Json, "--all never ends; use --format jsonl");
        let printer = args.printer()?;
        let trust = &args.session.trust;
        return tail_all::run(&global.store, trust, &options, args.position.as_deref(), printer);
    }
    let verified = args.session.verified(&global.store)?;
    // A live session is judged while its lines are being printed.
    if verified.report.close.is_some() {
        progress::show();
    }
    let stream = Stream::open(verified, &options, Position::default())?;
    print_all(stream, args.printer()?).map(drop)
}
