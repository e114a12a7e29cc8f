//! The agents that agentlog knows. No other module names one.

pub mod acp;
mod claude;
mod codex;
mod copilot;
mod gemini;
mod generic;
mod opencode;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::descriptor::Agent;

pub static ALL: &[&Agent] = &[
    &claude::AGENT,
    &codex::AGENT,
    &gemini::AGENT,
    &opencode::AGENT,
    &copilot::AGENT,
    &acp::AGENT,
    HARNESS,
];

/// Stands for any program that reports in agentlog's own format.
pub static HARNESS: &Agent = &generic::AGENT;

impl Agent {
    /// By its name in the ledger.
    pub fn find(name: &str) -> Option<&'static Self> {
        ALL.iter().copied().find(|agent| agent.name.eq_ignore_ascii_case(name))
    }

    /// The agent that a path, a program's name or an npm package is.
    pub fn of_program(word: &str) -> Option<&'static Self> {
        ALL.iter().copied().find(|agent| agent.is_named(word))
    }
}

impl ValueEnum for &'static Agent {
    fn value_variants<'a>() -> &'a [Self] {
        ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let value = PossibleValue::new(self.name);
        Some(if self.programs.is_empty() { value.help(self.title) } else { value })
    }
}

/// The variables that hold a tool call's id.
pub fn call_variables() -> impl Iterator<Item = &'static str> {
    ALL.iter().filter_map(|agent| agent.commands.call_variable)
}

/// The agent whose Unix socket this is, going by the folders on its path.
pub fn daemon_of(address: &str) -> Option<&'static Agent> {
    let owner = |name: &str| {
        let stem = name.trim_start_matches(['.', '@']).split(['-', '.']).next();
        let has_folder =
            |agent: &&Agent| agent.commands.daemon_folder.is_some_and(|it| name.starts_with(it));
        stem.and_then(Agent::of_program).or_else(|| ALL.iter().copied().find(has_folder))
    };
    address.rsplit('/').find_map(owner)
}

pub fn is_daemon_socket(address: &str) -> bool {
    daemon_of(address).is_some()
}
