//! `agentlog enable` and `agentlog disable`

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use agentlog_ledger::store::DEFAULT_PATH;
use agentlog_ledger::text::{from_os, printable};
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};

use super::Global;
use crate::enable::system::{self, Step};
use crate::enable::{Account, Change};

#[derive(Subcommand)]
pub enum Command {
    /// Record every known agent that you start from a new bash, zsh or fish
    Enable(Enable),
    /// Undo `enable`, and leave each file as it was
    Disable {
        /// Say what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Accepted for symmetry with `enable`; nothing is asked
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Enable {
    /// Make the changes without asking. This alone turns on neither the socket nor deletion
    #[arg(long, short)]
    yes: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also turn on the system socket and join its group, so that no start asks for a password
    #[arg(long)]
    socket: bool,
    /// Also delete, once a day, every user's sessions that are older than this, such as 90d or 1y
    #[arg(long, value_name = "AGE", value_parser = age)]
    keep: Option<String>,
}

impl Command {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Enable(options) => options.run(&global.store),
            Self::Disable { dry_run, .. } => disable(dry_run),
        }
    }
}

impl Enable {
    fn run(self, store: &Path) -> Result<ExitCode> {
        let mut account = Account::own()?;
        let store = Some(std::path::absolute(store)?).filter(|it| it != Path::new(DEFAULT_PATH));
        let is_served = store.is_none() && system::has_systemd();
        ensure!(
            is_served || !self.socket && self.keep.is_none(),
            "--socket and --keep need systemd, and the store {DEFAULT_PATH}"
        );
        let changes = account.to_enable(&std::env::current_exe()?, store.as_deref())?;
        let user = agentlog_sys::accounts::Account::by_uid(rustix::process::geteuid().as_raw())
            .and_then(|it| it.name.into_string().ok());
        let socket = || user.as_deref().map(Step::socket).context("your user id has no account");
        let mut steps = Vec::from_iter(self.keep.as_deref().map(Step::keep));
        steps.extend(self.socket.then(socket).transpose()?);

        show(&changes, &steps)?;
        let is_asked = !self.yes && io::stdin().is_terminal();
        let has_work = !changes.is_empty() || !steps.is_empty();
        if self.dry_run {
            return Ok(ExitCode::SUCCESS);
        } else if has_work && !self.yes && !(is_asked && agrees("Make these changes?")?) {
            bail!("nothing was changed; --yes makes these changes without asking");
        }
        account.remember(&changes)?;
        let status = make(&changes);

        let lacks_socket = is_served && !self.socket && system::needs_socket();
        if lacks_socket
            && is_asked
            && agrees("Start recordings without a password? This needs root once.")?
        {
            steps.push(socket()?);
        } else if lacks_socket {
            say("Each start needs sudo. `agentlog enable --socket` ends that.")?;
        }
        let lacks_timer = is_served && self.keep.is_none() && system::retention().is_empty();
        if lacks_timer && is_asked && agrees("Delete every user's sessions after 90 days?")? {
            steps.push(Step::keep("90d"));
        } else if lacks_timer {
            say(
                "Nothing is ever deleted. `agentlog enable --keep 90d` deletes older sessions daily.",
            )?;
        }
        steps.iter().try_for_each(Step::take)?;
        if status == ExitCode::SUCCESS {
            say(
                "Agents that you start from a new shell are recorded. `agentlog doctor` there lists them.",
            )?;
        }
        Ok(status)
    }
}

fn disable(dry_run: bool) -> Result<ExitCode> {
    let account = Account::own()?;
    let changes = account.to_disable()?;
    show(&changes, &[])?;
    if dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    let status = make(&changes);
    if status == ExitCode::SUCCESS {
        account.forget()?;
        say("Agents are recorded only under `agentlog run`. Stored sessions stay.")?;
    }
    for age in system::retention() {
        say(&format!(
            "The machine still deletes old sessions. `sudo systemctl disable --now agentlog-prune@{age}.timer` ends that."
        ))?;
    }
    Ok(status)
}

fn show(changes: &[Change], steps: &[Step]) -> io::Result<()> {
    for change in changes {
        let path = from_os(change.path());
        match change {
            Change::Link { program, .. } => {
                say(&format!("link    {path} -> {}", from_os(program)))?
            }
            Change::Remove(_) => say(&format!("remove  {path}"))?,
            Change::Write { adds: None, .. } => say(&format!("restore {path}"))?,
            Change::Write { adds: Some(block), .. } => {
                say(&format!("add to  {path}"))?;
                block.trim().lines().try_for_each(|line| say(&format!("          {line}")))?;
            }
        }
    }
    let commands = steps.iter().flat_map(|step| &step.0);
    commands.clone().try_for_each(|words| say(&format!("as root {}", shell_words::join(words))))?;
    if changes.is_empty() && steps.is_empty() { say("There is nothing to change.") } else { Ok(()) }
}

/// One file that cannot be written, as under a dotfile manager, does not hold up the rest.
fn make(changes: &[Change]) -> ExitCode {
    let failures = changes.iter().filter_map(|change| change.make().err());
    let failed = failures.inspect(super::report).count();
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn agrees(question: &str) -> Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn say(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(line))
}

/// It becomes part of a unit's name.
fn age(age: &str) -> Result<String> {
    super::evidence::cutoff(age)?;
    ensure!(age.bytes().all(|it| it.is_ascii_alphanumeric()), "write it as one word, such as 90d");
    Ok(age.to_owned())
}
