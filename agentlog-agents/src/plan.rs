//! Prepares a run from inside the held process, which already has the agent's identity.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use agentlog_ledger::event::authority::{Inherited, Policy};
use agentlog_ledger::event::claim::Channel;
use agentlog_ledger::text::from_os;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::descriptor::Agent;
use crate::places::{Environment, Places};
use crate::policy::PolicyFile;
pub use crate::start::recording::places;
use crate::start::recording::{Recording, workspace};
use crate::start::{launcher, recognise};
use crate::wiring::has_flag;
use crate::{client, inherited, known};

#[derive(clap::Args)]
#[group(id = "authority")]
pub struct Options {
    /// Seal a policy into the record, to compare what happens against. Nothing is enforced
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Say which agent the command is or starts, where agentlog cannot tell
    #[arg(long, value_name = "NAME")]
    agent: Option<&'static Agent>,
    /// Do not set the agent up to report its tool calls and approvals
    #[arg(long)]
    no_wire: bool,
}

pub struct Loaded {
    policy: Option<PolicyFile>,
    agent: Option<&'static Agent>,
    wire: bool,
}

/// What the worker needs to know. It comes from the caller, and is not yet scrubbed.
#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    /// Its name.
    pub agent: Option<String>,
    /// The agent's own arguments as typed, if the command is the agent and not its launcher.
    pub arguments: Option<Vec<String>>,
    pub wired: Vec<Channel>,
    pub headless: bool,
    /// Where the agent's arguments send it to work, if that is not where it is started.
    pub moved_workspace: Option<PathBuf>,
    pub places: Option<Places>,
    pub inherited: Option<Inherited>,
    pub policy: Option<Policy>,
}

impl Options {
    pub fn load(&self) -> Result<Loaded> {
        let policy = self.policy.as_deref().map(PolicyFile::read).transpose()?;
        Ok(Loaded { policy, agent: self.agent, wire: !self.no_wire })
    }
}

impl Loaded {
    /// Whether an editor drives the command, over its stdin and stdout.
    pub fn has_editor(&self, argv: &[OsString]) -> bool {
        let words: Vec<_> = argv.iter().map(from_os).collect();
        let named = || words.iter().find_map(|word| Agent::of_program(word));
        let speaks = |agent: &Agent| has_flag(&words, agent.editor.options);
        self.wire
            && !io::stdin().is_terminal()
            && self.agent.or_else(named).is_some_and(|it| *it == known::acp::AGENT || speaks(it))
    }

    /// Binds the listeners here, so that they are in the agent's network namespace.
    /// `program` is the file that `argv` runs, and `environment` becomes what it is to be given.
    pub fn prepare(
        &self,
        program: &Path,
        argv: &mut Vec<OsString>,
        environment: &mut Environment,
        store: &Path,
    ) -> Result<(Plan, Vec<OwnedFd>)> {
        if self.wire {
            // This run may itself have been started by a recorded launcher.
            launcher::take_back(environment);
        }
        let typed: Vec<_> = argv.iter().map(from_os).collect();
        let direct = recognise::agent(&typed, program, self.agent);
        let started = direct.map(|(agent, start)| (agent, &typed[start..]));
        let places = places(environment, workspace(started));
        let is_moved = workspace(started) != workspace(None);
        let mut plan = Plan {
            agent: started.map(|(agent, _)| agent).or(self.agent).map(|agent| agent.name.into()),
            arguments: started.map(|(_, arguments)| arguments.to_vec()),
            moved_workspace: is_moved.then(|| places.workspace.clone()),
            headless: !io::stdin().is_terminal() && !io::stdout().is_terminal(),
            inherited: Some(inherited::survey("/proc/self".as_ref(), environment, places.roots())),
            policy: self.policy.as_ref().map(|policy| policy.resolve(places.roots())),
            ..Plan::default()
        };
        let hooks = client::bind_hooks(std::process::id());
        let mut listeners = vec![hooks.context("cannot listen for the agent's hooks")?.into()];

        if self.wire {
            let receiver = client::bind_otlp().ok();
            let address = receiver.as_ref().and_then(|receiver| receiver.local_addr().ok());
            let recording = Recording {
                program: env::current_exe().context("cannot find agentlog's own path")?,
                store: store.to_owned(),
                endpoint: address.map(|address| format!("http://{address}")),
                sockets: client::own_sockets(),
            };
            let wired = match direct {
                Some((agent, start)) => recording.wire(agent, (argv, start), environment),
                None => launcher::wire(recording, &typed, self.agent, environment, &places),
            };
            let is_wired = |channel: &Channel| wired.channels.contains(channel);
            plan.wired = [Channel::Hook, Channel::Otlp].into_iter().filter(is_wired).collect();
            // An agent that is caught starting is wired only then.
            let is_needed = is_wired(&Channel::Otlp) || direct.is_none() && !wired.added.is_empty();
            listeners.extend(receiver.filter(|_| is_needed).map(Into::into));
            environment.extend(wired.added);
        }
        Ok((Plan { places: Some(places), ..plan }, listeners))
    }
}
