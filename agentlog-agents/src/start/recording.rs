//! Wires one agent to the recording that it runs in.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use agentlog_ledger::event::claim::Channel;
use agentlog_ledger::text::{from_os, printable};
use serde::{Deserialize, Serialize};

use crate::descriptor::Agent;
use crate::places::{Environment, Places};
use crate::wiring::{Wiring, flag_values};
use crate::{client, known};

/// Where an agent reports to.
#[derive(Serialize, Deserialize)]
pub struct Recording {
    /// `agentlog` itself.
    pub program: PathBuf,
    pub store: PathBuf,
    /// The OTLP receiver's address, without a path.
    pub endpoint: Option<String>,
    /// The hook sockets of this recording and those around it.
    pub sockets: String,
}

/// What wiring adds to a run.
#[derive(Default)]
pub struct Wired {
    pub added: Environment,
    pub channels: Vec<Channel>,
}

/// Where the recorder keeps the files that wiring names.
pub fn folder(store: &Path) -> PathBuf {
    store.join("wiring")
}

/// The folders that `environment` chooses for any known agent.
pub fn places(environment: &Environment, workspace: PathBuf) -> Places {
    let variables = known::ALL.iter().flat_map(|agent| agent.settings.variables);
    Places::new(environment, workspace, variables.copied())
}

/// The current folder, unless an agent's arguments move its workspace.
pub fn workspace(started: Option<(&Agent, &[String])>) -> PathBuf {
    let current = std::env::current_dir().unwrap_or_default();
    let moved = started.and_then(|(agent, arguments)| {
        let (_, folder) = flag_values(arguments, agent.commands.workspace_options).pop()?;
        current.join(folder).canonicalize().ok()
    });
    moved.unwrap_or(current)
}

impl Recording {
    /// Wires the agent whose own arguments are `argv[start..]`, and says what could not be done.
    pub fn wire(
        &self,
        agent: &Agent,
        (argv, start): (&mut Vec<OsString>, usize),
        environment: &Environment,
    ) -> Wired {
        let typed: Vec<_> = argv[start..].iter().map(from_os).collect();
        let places = places(environment, workspace(Some((agent, &typed))));
        let mut wiring = self.wiring(agent, Some(argv.split_off(start)), environment, &places);
        argv.extend(wiring.arguments.take().into_iter().flatten());
        if wiring.wired.contains(&Channel::Otlp) {
            bypass_proxy(&mut wiring);
        }
        for note in &wiring.notes {
            let _ = writeln!(io::stderr(), "agentlog: {}", printable(note));
        }
        Wired { added: wiring.added, channels: wiring.wired }
    }

    pub(super) fn wiring<'a>(
        &'a self,
        agent: &Agent,
        arguments: Option<Vec<OsString>>,
        environment: &'a Environment,
        places: &'a Places,
    ) -> Wiring<'a> {
        let mut wiring = Wiring {
            arguments,
            environment,
            places,
            program: &self.program,
            settings_files: agent.settings_files(places, true),
            folder: folder(&self.store),
            endpoint: self.endpoint.clone(),
            added: Environment::new(),
            wired: Vec::new(),
            notes: Vec::new(),
            lacks_arguments: false,
        };
        (agent.wire)(&mut wiring);
        if wiring.wired.contains(&Channel::Hook) {
            wiring.set(client::SOCKETS_VARIABLE, &self.sockets);
        }
        wiring
    }
}

/// An exporter would otherwise send what is meant for loopback to the proxy, prompts and all.
fn bypass_proxy(wiring: &mut Wiring) {
    const PROXIES: [&str; 4] = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
    if PROXIES.iter().all(|name| wiring.variable(name).is_none()) {
        return;
    }
    // Programs differ in which spelling they read first, so neither may hide the other's list.
    for (name, other) in [("no_proxy", "NO_PROXY"), ("NO_PROXY", "no_proxy")] {
        match wiring.variable(name).or(wiring.variable(other)) {
            None => wiring.set(name, "127.0.0.1"),
            Some(list) if list.split(',').any(|it| matches!(it.trim(), "*" | "127.0.0.1")) => {}
            Some(list) => wiring.set(name, format!("{list},127.0.0.1")),
        }
    }
}
