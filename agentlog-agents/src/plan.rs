//! Prepares a run from inside the held process, which already has the agent's identity.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use agentlog_ledger::event::authority::{Inherited, Policy};
use agentlog_ledger::event::claim::{Agent, Channel};
use agentlog_ledger::text::{from_os, printable};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::inherited::{self, Environment};
use crate::policy::PolicyFile;
use crate::settings::Places;
use crate::wiring::{self, Wiring};
use crate::{claude, client, codex, gemini};

#[derive(clap::Args)]
#[group(id = "authority")]
pub struct Options {
    /// Seal a policy into the record, to compare what happens against. Nothing is enforced
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Say which agent the command is, when it is run through an alias or npx
    #[arg(long, value_name = "NAME")]
    agent: Option<Agent>,
    /// Do not set the agent up to report its tool calls and approvals
    #[arg(long)]
    no_wire: bool,
}

pub struct Loaded {
    policy: Option<PolicyFile>,
    agent: Option<Agent>,
    wire: bool,
}

/// What the worker needs to know. It comes from the caller, and is not yet scrubbed.
#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    pub agent: Option<Agent>,
    /// The agent's own arguments, as typed.
    pub arguments: Vec<String>,
    pub wired: Vec<Channel>,
    pub headless: bool,
    /// The user's own collector, to which the agent is sent on with each batch.
    pub redirect: Option<String>,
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
    /// Binds the listeners here, so that they are in the agent's network namespace.
    /// `added` gets the variables to add to the agent's environment.
    pub fn prepare(
        &self,
        argv: &mut Vec<OsString>,
        added: &mut Vec<(OsString, OsString)>,
        store: &Path,
    ) -> Result<(Plan, Vec<OwnedFd>)> {
        let environment: Environment = env::vars_os().chain(added.iter().cloned()).collect();
        let places = Places::new(&environment, env::current_dir().unwrap_or_default());
        let typed: Vec<_> = argv.iter().map(from_os).collect();
        let agent = self.agent.or_else(|| wiring::agent_named(typed.first()?));
        let start = agent.and_then(|agent| wiring::first_argument(agent, &typed));
        let mut plan = Plan {
            agent,
            arguments: start.map_or_else(Vec::new, |start| typed[start..].to_vec()),
            headless: !io::stdin().is_terminal() && !io::stdout().is_terminal(),
            inherited: Some(inherited::survey("/proc/self".as_ref(), &environment, places.roots())),
            policy: self.policy.as_ref().map(|policy| policy.resolve(places.roots())),
            ..Plan::default()
        };
        let hooks = client::bind_hooks(std::process::id());
        let mut listeners = vec![hooks.context("cannot listen for the agent's hooks")?.into()];

        if let Some(agent) = agent.filter(|_| self.wire) {
            let receiver = client::bind_otlp().ok();
            let address = receiver.as_ref().and_then(|receiver| receiver.local_addr().ok());
            let program = env::current_exe().context("cannot find agentlog's own path")?;
            let mut wiring = Wiring {
                arguments: start.map(|start| argv.split_off(start)),
                environment: &environment,
                places: &places,
                program: &program,
                store,
                endpoint: address.map(|address| format!("http://{address}")),
                added,
                wired: &mut plan.wired,
                redirect: &mut plan.redirect,
                notes: Vec::new(),
            };
            match agent {
                Agent::Claude => claude::wiring::wire(&mut wiring),
                Agent::Codex => codex::wiring::wire(&mut wiring),
                Agent::Gemini => gemini::wiring::wire(&mut wiring),
                Agent::Generic => {}
            }
            argv.extend(wiring.arguments.into_iter().flatten());
            for note in wiring.notes {
                let _ = writeln!(io::stderr(), "agentlog: {}", printable(&note));
            }
            listeners
                .extend(receiver.filter(|_| plan.wired.contains(&Channel::Otlp)).map(Into::into));
        }
        Ok((Plan { places: Some(places), ..plan }, listeners))
    }
}
