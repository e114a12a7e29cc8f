//! `agentlog findings`

use std::io::{self, Write};
use std::process::ExitCode;

use agentlog_ledger::text::printable;
use agentlog_ledger::wording::count;
use anyhow::Result;

use super::Question;
use crate::analysis::answer::rules::{Folder, Rule};
use crate::analysis::answer::{Coverage, Finding, Severity};
use crate::cli::{Global, gate, is_closed_pipe};
use crate::present::answer::{Line, Screen, findings};
use crate::present::{Format, print_records, warn_of_gaps};

/// Apart from 1, which is any error, and 2, which is a mistake in the command line.
const FOUND: u8 = 3;
const CANNOT_TELL: u8 = 4;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: Question,
    /// Exit with 3 if a finding that is not silenced is this grave, or graver, and with 4 if the
    /// record is redacted, unfinished, empty or untrusted
    #[arg(long, value_enum, value_name = "SEVERITY", ignore_case = true)]
    fail_on: Option<Severity>,
    /// With --fail-on, judge only what such a record shows, and pass if that is clean
    #[arg(long)]
    allow_partial: bool,
    /// Describe the rules
    #[arg(long, conflicts_with_all = ["fail_on", "session"])]
    list: bool,
}

pub fn run(global: &Global, args: &Args) -> Result<ExitCode> {
    if args.list {
        let folders = [Folder::of_store(&global.store)?, args.question.folder()?];
        let rules = Rule::built_in().chain(folders.into_iter().flatten().flat_map(|it| it.rules));
        let columns = ["rule", "severity", "technique", "explanation"];
        return print_records(args.question.format, &columns, rules).map(|()| ExitCode::SUCCESS);
    }
    let database = args.question.database(global)?;
    let all = Finding::all(&database)?;
    match print(args.question.format, &all, &Coverage::of(&database, &database.sessions()[0])?) {
        // `| head` must not turn a failing check into a passing one.
        Err(error) if !is_closed_pipe(&error) => return Err(error),
        _ => {}
    }
    let Some(least) = args.fail_on else {
        warn_of_gaps(database.sessions());
        return Ok(ExitCode::SUCCESS);
    };
    let obstacles = gate::obstacles(&database, |gap| gap.bars_a_pass() && !args.allow_partial)?;
    let (status, reason) = match all.iter().filter(|it| it.stands() && it.severity >= least).count()
    {
        0 if obstacles.is_empty() => return Ok(ExitCode::SUCCESS),
        0 => (
            CANNOT_TELL,
            format!(
                "cannot tell: {}. Pass --allow-partial to judge only what is there",
                obstacles.join("; ")
            ),
        ),
        failing => (
            FOUND,
            format!("{} of {} severity or above", count(failing as u64, "finding"), least.name()),
        ),
    };
    let _ = writeln!(io::stderr(), "agentlog: {}", printable(&reason));
    Ok(status.into())
}

fn print(format: Format, all: &[Finding], coverage: &Coverage) -> Result<()> {
    if format != Format::Table {
        let mut columns = vec![
            "session",
            "seq",
            "time",
            "process",
            "rule",
            "severity",
            "summary",
            "subject",
            "evidence",
            "tool_call",
            "technique",
            "explanation",
            "silenced",
            "certainty",
            "path",
            "incident",
        ];
        columns.extend(["chain", "sent_by"].into_iter().filter(|_| format != Format::Csv));
        return print_records(format, &columns, all);
    }
    let mut screen = Screen::stdout();
    let tally = findings::tally_within(all, coverage);
    screen.line(&Line::new("FINDINGS", tally))?;
    findings::print(&mut screen, all)?;
    Ok(screen.finish()?)
}
