//! `agentlog tail`

use std::path::PathBuf;

use anyhow::Result;

use super::tail_all;
use super::timeline::print_all;
use crate::analysis::OneSession;
use crate::cli::Global;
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
    format: Format,
    #[command(flatten)]
    filter: FilterArgs,
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let options = StreamOptions {
        filter: args.filter.clone(),
        follow: true,
        findings: true,
        bookkeeping: args.format != Format::Table,
    };
    if args.all {
        anyhow::ensure!(args.format != Format::Json, "--all never ends; use --format jsonl");
        let printer = Printer::new(args.format, true)?;
        let trust = &args.session.trust;
        return tail_all::run(&global.store, trust, &options, args.position.as_deref(), printer);
    }
    let stream =
        Stream::open(args.session.verified(&global.store)?, &options, Position::default())?;
    print_all(stream, Printer::new(args.format, false)?).map(drop)
}
