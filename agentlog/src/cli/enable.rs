//! `agentlog enable` and `agentlog disable`

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use agentlog_agents::{HOOK_PROGRAM, containers};
use agentlog_ledger::store::DEFAULT_PATH;
use agentlog_ledger::text::{from_os, printable};
use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};

use super::Global;
use crate::enable::engines::{Engine, Plan};
use crate::enable::system::{self, Step};
use crate::enable::{Account, Change, docker_settings};

#[derive(Subcommand)]
pub enum Command {
    /// Record every known agent that you start from a new bash, zsh or fish, or sessions' containers
    Enable(Enable),
    /// Undo `enable`, and leave each file as it was
    Disable {
        /// Stop recording this engine's containers instead (root only)
        engine: Option<Engine>,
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
    /// Instead, record the containers that any session starts with this engine (root only)
    #[arg(conflicts_with_all = ["socket", "keep"])]
    engine: Option<Engine>,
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
            Self::Enable(options @ Enable { engine: Some(engine), .. }) => options.wrap(engine),
            Self::Enable(options) => options.run(&global.store),
            Self::Disable { engine: Some(engine), dry_run, .. } => unwrap(engine, dry_run),
            Self::Disable { dry_run, .. } => disable(dry_run),
        }
    }
}

impl Enable {
    /// Shows what would be done, and asks if it has to.
    fn goes_ahead(&self, changes: &[Change], steps: &[Step]) -> Result<bool> {
        show(changes, steps)?;
        let is_settled = self.dry_run || self.yes || (changes.is_empty() && steps.is_empty());
        ensure!(
            is_settled || (io::stdin().is_terminal() && agrees("Make these changes?")?),
            "nothing was changed; --yes makes these changes without asking"
        );
        Ok(!self.dry_run)
    }

    fn wrap(self, engine: Engine) -> Result<ExitCode> {
        act_as_root("enable", engine)?;
        let plan = engine.to_enable(&std::env::current_exe()?.with_file_name(HOOK_PROGRAM))?;
        if self.goes_ahead(&plan.changes, &[])? {
            Engine::journal()?.remember(&plan.changes)?;
            carry_out(&plan)?;
            say(
                "The containers that a session starts are recorded with it, from the next session on.",
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }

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

        if !self.goes_ahead(&changes, &steps)? {
            return Ok(ExitCode::SUCCESS);
        }
        let is_asked = !self.yes && io::stdin().is_terminal();
        account.journal.remember(&changes)?;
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

fn unwrap(engine: Engine, dry_run: bool) -> Result<ExitCode> {
    act_as_root("disable", engine)?;
    let plan = engine.to_disable()?;
    show(&plan.changes, &[])?;
    if !dry_run {
        carry_out(&plan)?;
        match plan.notes.is_empty() && !containers::is_enabled() {
            true => Engine::journal()?.forget()?,
            false => Engine::journal()?.tidy(),
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn act_as_root(verb: &str, engine: Engine) -> Result<()> {
    let command = format!("sudo agentlog {verb} {}", engine.name());
    ensure!(
        rustix::process::geteuid().is_root(),
        "this changes the whole machine; run `{command}`"
    );
    // Every user's Podman reads what is written.
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    Ok(())
}

/// Each change relies on those before it, so the first failure ends this.
fn carry_out(plan: &Plan) -> Result<()> {
    let (before, after) = plan.changes.split_at(plan.reload.as_ref().map_or(0, |it| it.0));
    before.iter().try_for_each(Change::make)?;
    if let Some((_, runtime)) = &plan.reload {
        say(match docker_settings::reload(runtime)? {
            true => "Docker has read its settings again. No container was disturbed.",
            false => "No running Docker was found. It reads its settings when it starts.",
        })?;
    }
    after.iter().try_for_each(Change::make)?;
    Ok(plan.notes.iter().try_for_each(|note| say(note))?)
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
        account.journal.forget()?;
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
    // A file may be changed in two steps, and only the last matters to its owner.
    for change in changes.chunk_by(|one, next| one.path() == next.path()).filter_map(<[_]>::last) {
        let path = from_os(change.path());
        match change {
            Change::Link { program, .. } => {
                say(&format!("link    {path} -> {}", from_os(program)))?
            }
            Change::Remove(_) => say(&format!("remove  {path}"))?,
            Change::Write { adds: None, .. } => say(&format!("restore {path}"))?,
            Change::Copy { .. } => say(&format!("save    {path}"))?,
            Change::Write { adds: Some(block), .. } | Change::Script { text: block, .. } => {
                let verb = if change.path().exists() && matches!(change, Change::Write { .. }) {
                    "add to"
                } else {
                    "write "
                };
                say(&format!("{verb}  {path}"))?;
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
