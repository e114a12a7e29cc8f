//! `agentlog tree`

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::Question;
use crate::analysis::answer::Process;
use crate::cli::Global;
use crate::present::answer::Screen;
use crate::present::answer::tree::Tree;
use crate::present::{Format, print_records, warn_of_gaps};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: Question,
    /// Draw only this process and its descendants, by the number that `why` and `timeline` give
    #[arg(long, value_name = "N")]
    process: Option<u64>,
    /// Show every process, with no repeats folded
    #[arg(long)]
    expand: bool,
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let database = args.question.database(global)?;
    let mut processes = Process::all(&database)?;
    if let Some(root) = args.process {
        let mut kept = HashSet::new();
        processes.retain(|it| {
            (it.process == root || it.parent.is_some_and(|parent| kept.contains(&parent)))
                && kept.insert(it.process)
        });
        ensure!(
            !kept.is_empty(),
            "the session has no process {root}; give its number, not its pid"
        );
    }
    if args.question.format == Format::Table {
        let mut screen = Screen::stdout();
        Tree::new(&processes).print(&mut screen, !args.expand)?;
        screen.finish()?;
    } else {
        let columns = [
            "session",
            "process",
            "parent",
            "pid",
            "seq",
            "program",
            "argv",
            "exit_code",
            "signal",
            "role",
            "tool_call",
            "install_script",
            "written",
            "deleted",
            "hosts",
            "findings",
        ];
        print_records(args.question.format, &columns, &processes)?;
    }
    warn_of_gaps(database.sessions());
    Ok(())
}
