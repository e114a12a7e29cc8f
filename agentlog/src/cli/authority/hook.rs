//! `agentlog hook`: an agent obeys its hooks' output and status, so this one has neither.

use std::io::{self, IsTerminal, Read};
use std::panic;
use std::process::ExitCode;

use agentlog_agents::Agent;
use agentlog_agents::client::{self, MAX_MESSAGE};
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

/// With no known agent the message is still sent, so that the recorder counts the mistake.
fn forward(agent: Option<&Agent>) -> ExitCode {
    panic::set_hook(Box::new(|_| {}));
    let _ = panic::catch_unwind(|| {
        let mut stdin = io::stdin().lock();
        if stdin.is_terminal() {
            return;
        }
        let mut message = Vec::new();
        // One byte over the limit tells the recorder that there was more.
        let _ = stdin.by_ref().take(MAX_MESSAGE as u64 + 1).read_to_end(&mut message);
        client::send("hook", agent.map_or("unknown", |agent| agent.name), &message);
        // The agent must not be left writing to a closed pipe.
        let _ = io::copy(&mut stdin, &mut io::sink());
    });
    ExitCode::SUCCESS
}
