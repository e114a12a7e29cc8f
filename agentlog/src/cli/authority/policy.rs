//! `agentlog policy`: writes a policy from what sessions did, or holds sessions to one.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use agentlog_agents::policy::{PolicyFile, suggest};
use agentlog_agents::rule::Roots;
use agentlog_ledger::text::printable;
use agentlog_ledger::wording::count;
use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::analysis::answer::Gap;
use crate::analysis::answer::rules::ensure_untouched;
use crate::analysis::{Database, Selection, sql};
use crate::cli::{Global, gate, report};
use crate::present::{Format, print_records, warn_of_gaps};

const VIOLATED: u8 = 1;
const UNDECIDED: u8 = 2;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the smallest readable policy that covers what the sessions did
    Suggest(Sessions),
    /// List what the sessions did against a policy. Exits 1 on a violation, and 2 if it cannot tell
    Check(Check),
}

#[derive(clap::Args)]
pub struct Sessions {
    /// The same as -s
    #[arg(value_name = "SESSION")]
    named: Vec<String>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(clap::Args)]
pub struct Check {
    /// The policy, which need not be the one that the sessions ran with
    file: PathBuf,
    #[command(flatten)]
    sessions: Sessions,
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Deserialize)]
struct Workspace {
    session: String,
    home: PathBuf,
    cwd: PathBuf,
}

impl Command {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Suggest(sessions) => {
                let database = sessions.open(global)?;
                warn_of_gaps(database.sessions());
                let policy = suggest::policy(&database.all(sql!("authority/needs"), ())?);
                let covered = count(database.sessions().len() as u64, "session");
                write!(
                    io::stdout(),
                    "# Covers {covered}. Read it first: it allows whatever they did.\n{policy}"
                )?;
                Ok(ExitCode::SUCCESS)
            }
            Self::Check(check) => Ok(check.run(global).unwrap_or_else(|error| {
                report(&error);
                UNDECIDED.into()
            })),
        }
    }
}

impl Sessions {
    fn open(mut self, global: &Global) -> Result<Database> {
        self.selection.sessions.extend(self.named);
        Database::open(self.selection.verified(&global.store)?)
    }
}

impl Check {
    fn run(self, global: &Global) -> Result<ExitCode> {
        let file = PolicyFile::read(&self.file)?;
        let database = self.sessions.open(global)?;
        ensure_untouched(&database, &[&self.file], "this policy")?;
        let resolve = |Workspace { session, home, cwd }| {
            let policy = file.resolve(Roots { home: &home, workspace: &cwd });
            json!({"session": session, "rules": policy.rules, "restricted": policy.restricted})
        };
        let workspaces = database.all(sql!("authority/workspaces"), ())?;
        let policies: Vec<_> = workspaces.into_iter().map(resolve).collect();
        let violations: Vec<Value> =
            database.all(sql!("authority/check"), json!({"policies": policies}))?;

        let columns: &[_] = match self.format {
            Format::Table if policies.len() == 1 => {
                &["seq", "reason", "kind", "subject", "rule", "count", "tool_call"]
            }
            Format::Table => {
                &["session", "seq", "reason", "kind", "subject", "rule", "count", "tool_call"]
            }
            _ => &[
                "session",
                "seq",
                "time",
                "process",
                "reason",
                "kind",
                "subject",
                "rule",
                "count",
                "tool_call",
            ],
        };
        if self.format != Format::Table || !violations.is_empty() {
            // A reader that closes the pipe early must not turn a violation into success.
            let printed = print_records(self.format, columns, &violations);
            printed.or_else(|error| {
                if crate::cli::is_closed_pipe(&error) { Ok(()) } else { Err(error) }
            })?;
        }
        let obstacles = gate::obstacles(&database, Gap::is_in_the_record)?;
        let (status, summary) = match violations.len() {
            0 if obstacles.is_empty() => (0, "no violations".to_owned()),
            0 => (
                UNDECIDED,
                format!(
                    "no violations seen, but the record is not whole: {}",
                    obstacles.join("; ")
                ),
            ),
            found => (VIOLATED, count(found as u64, "violation")),
        };
        let _ = writeln!(io::stderr(), "agentlog: {}", printable(&summary));
        Ok(status.into())
    }
}
