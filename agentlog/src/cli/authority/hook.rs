//! `agentlog hook`: an agent obeys its hooks' output and status, so this one has neither.

use std::process::ExitCode;

use agentlog_agents::{Agent, client};

#[derive(clap::Args)]
pub struct Args {
    /// Whose format the message is in
    agent: &'static Agent,
}

impl Args {
    pub fn run(self) -> ExitCode {
        forward(Some(self.agent))
    }
}

/// Runs the hook ahead of clap, whose exit status for a usage error would block the tool.
pub fn intercept() -> Option<ExitCode> {
    let mut words = Vec::new();
    let mut arguments = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = arguments.next() {
        if word == "--store" {
            arguments.next();
        } else if !word.starts_with("--store=") {
            words.push(word);
        }
    }
    let (command, rest) = words.split_first()?;
    let wants_help = matches!(rest, [flag] if flag == "-h" || flag == "--help");
    let agent = rest.first().and_then(|name| Agent::find(name));
    (command == "hook" && !wants_help).then(|| forward(agent))
}

fn forward(agent: Option<&Agent>) -> ExitCode {
    client::forward_hook(agent.map(|agent| agent.name));
    ExitCode::SUCCESS
}
