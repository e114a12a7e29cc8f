//! Prepares a run from inside the held process, which already has the agent's identity.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use agentlog_ledger::event::authority::{Inherited, Policy};
use agentlog_ledger::event::claim::Channel;
use agentlog_ledger::text::{from_os, printable};
use agentlog_patterns::command::CommandLine;
use agentlog_patterns::path::file_name;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::descriptor::Agent;
use crate::places::{Environment, Places};
use crate::policy::PolicyFile;
use crate::wiring::Wiring;
use crate::{client, inherited, known};

/// Programs whose first plain argument, or two, name the agent.
const RUNNERS: &[&str] = &["npx", "pnpx", "bunx", "node", "bun", "python3", "python", "sh", "bash"];

#[derive(clap::Args)]
#[group(id = "authority")]
pub struct Options {
    /// Seal a policy into the record, to compare what happens against. Nothing is enforced
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Say which agent the command is, when it is run through an alias or npx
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
        let places = places(&environment, env::current_dir().unwrap_or_default());
        let typed: Vec<_> = argv.iter().map(from_os).collect();
        let agent = self.agent.or_else(|| Agent::of_program(typed.first()?));
        let start = agent.and_then(|agent| first_argument(agent, &typed));
        let mut plan = Plan {
            agent: agent.map(|agent| agent.name.into()),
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
                settings_files: agent.settings_files(&places, true),
                root_settings: agent.root_settings_file(store),
                endpoint: address.map(|address| format!("http://{address}")),
                added,
                wired: &mut plan.wired,
                redirect: &mut plan.redirect,
                notes: Vec::new(),
            };
            (agent.wire)(&mut wiring);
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

/// The folders that `environment` chooses for any known agent.
pub fn places(environment: &Environment, workspace: PathBuf) -> Places {
    let variables = known::ALL.iter().flat_map(|agent| agent.settings.variables);
    Places::new(environment, workspace, variables.copied())
}

/// Where the agent's own arguments begin in a command line.
fn first_argument(agent: &Agent, argv: &[String]) -> Option<usize> {
    if CommandLine::of_words(argv).shell_script().is_some() {
        return None;
    }
    let is_plain = |word: &String| !word.starts_with('-');
    let named = argv.iter().position(|word| !word.contains([' ', '=']) && agent.is_named(word));
    let program = match file_name(argv.first()?) {
        runner if RUNNERS.contains(&runner) => argv[1..].iter().position(is_plain)? + 1,
        "env" | "timeout" | "nice" | "npm" | "pnpm" | "yarn" | "mise" => named?,
        _ => 0,
    };
    Some(program + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_agent_behind_a_runner() {
        let agent = known::ALL[0];
        for (line, start) in [
            ("NAME exec NAME", Some(1)),
            ("my-alias exec", Some(1)),
            ("npx -y @maker/NAME@1.2 exec", Some(3)),
            ("env A=/x/NAME /opt/NAME exec", Some(3)),
            ("sh -c 'NAME exec'", None),
        ] {
            assert_eq!(
                first_argument(
                    agent,
                    &shell_words::split(&line.replace("NAME", agent.name)).unwrap()
                ),
                start,
                "{line}"
            );
        }
    }
}
