//! `agentlog timeline`

use std::io::{self, Write};
use std::time::{Duration, Instant};
use std::{slice, thread};

use agentlog_ledger::wording::warn;
use anyhow::Result;

use crate::analysis::OneSession;
use crate::analysis::progress::QUIET;
use crate::cli::Global;
use crate::export::progress;
use crate::present::Format;
use crate::present::timeline::{FilterArgs, Position, Printer, Stream, StreamOptions};

/// A block is sealed within 100 ms, so an event is printed well within 250.
pub const POLL_INTERVAL: Duration = Duration::from_millis(25);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: OneSession,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    filter: FilterArgs,
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let is_for_people = args.format == Format::Table;
    let options = StreamOptions {
        filter: args.filter.clone(),
        follow: false,
        findings: is_for_people || args.filter.names_kind("finding"),
        bookkeeping: !is_for_people,
    };
    let stream =
        Stream::open(args.session.verified(&global.store)?, &options, Position::default())?;
    if print_all(stream, Printer::new(args.format, false)?)? == 0 && is_for_people {
        let has_time = args.filter.since.is_some() || args.filter.until.is_some();
        let hint = if has_time { "; times are in UTC" } else { "" };
        writeln!(io::stderr(), "No event matches{hint}.")?;
    }
    Ok(())
}

/// Prints a stream to its end, and returns the number of entries.
pub fn print_all(mut stream: Stream, mut printer: Printer) -> Result<usize> {
    let (mut printed, mut silent_since, mut bar) = (0, Instant::now(), None);
    while !stream.position.ended {
        let entries = stream.poll()?;
        // A filter can pass nothing for a long way, which must not look like an empty answer.
        let reached = stream.position.next_seq;
        let is_catching_up = reached < stream.verified().report.events && !stream.position.ended;
        if !is_catching_up || !entries.is_empty() || !stream.warnings.is_empty() {
            (silent_since, bar) = (Instant::now(), None);
        } else if silent_since.elapsed() > QUIET {
            let sessions = slice::from_ref(stream.verified());
            bar.get_or_insert_with(|| progress::bar(sessions)).set_position(reached);
        }
        printed += entries.len();
        printer.print(stream.verified(), entries)?;
        stream.warnings.drain(..).for_each(|warning| warn(&warning));
        if stream.is_idle {
            pause()?;
        }
    }
    printer.finish()?;
    Ok(printed)
}

/// Waits for more to be sealed. With nothing to write, only this would notice a closed pipe.
pub fn pause() -> io::Result<()> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    thread::sleep(POLL_INTERVAL);
    let stdout = io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    match poll(&mut watched, Some(&Timespec::default())) {
        Ok(1..) => Err(io::ErrorKind::BrokenPipe.into()),
        _ => Ok(()),
    }
}
