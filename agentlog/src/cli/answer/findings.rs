//! `agentlog findings`

use std::io::{self, Write};
use std::process::ExitCode;

use agentlog_ledger::wording::count;
use anyhow::Result;

use super::Question;
use crate::analysis::answer::rules::{Folder, Rule};
use crate::analysis::answer::summary::Record;
use crate::analysis::answer::{Finding, Severity};
use crate::cli::{Global, is_closed_pipe};
use crate::present::answer::{Line, Screen, findings, none};
use crate::present::{Format, print_records, warn_of_losses};

/// Apart from 1, which is any error, and 2, which is a mistake in the command line.
const FOUND: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: Question,
    /// Exit with 3 if a finding that is not silenced is this grave, or graver
    #[arg(long, value_enum, value_name = "SEVERITY", ignore_case = true)]
    fail_on: Option<Severity>,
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
    match print(args.question.format, &all, &Record::of(&database.sessions()[0])) {
        // `| head` must not turn a failing check into a passing one.
        Err(error) if !is_closed_pipe(&error) => return Err(error),
        _ => warn_of_losses(database.sessions()),
    }
    let Some(least) = args.fail_on else { return Ok(ExitCode::SUCCESS) };
    match all.iter().filter(|it| it.stands() && it.severity >= least).count() {
        0 => Ok(ExitCode::SUCCESS),
        failing => {
            let (failing, least) = (count(failing as u64, "finding"), least.name());
            let _ = writeln!(io::stderr(), "agentlog: {failing} of {least} severity or above");
            Ok(ExitCode::from(FOUND))
        }
    }
}

fn print(format: Format, all: &[Finding], record: &Record) -> Result<()> {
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
        ];
        columns.extend((format != Format::Csv).then_some("chain"));
        return print_records(format, &columns, all);
    }
    let mut screen = Screen::stdout();
    let tally = findings::tally(all).unwrap_or_else(|| none(record).to_owned());
    screen.line(&Line::new("FINDINGS", tally))?;
    findings::print(&mut screen, all)?;
    Ok(screen.finish()?)
}
