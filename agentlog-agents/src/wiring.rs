//! What setting any agent up to report has in common. No file of the user's is ever edited.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use agentlog_ledger::event::claim::{Agent, Channel};
use agentlog_ledger::text::from_os;

use crate::inherited::Environment;
use crate::settings::Places;
use crate::shell::{self, base_name};

/// Programs whose first plain argument, or two, name the agent.
const RUNNERS: &[&str] = &["npx", "pnpx", "bunx", "node", "bun", "python3", "python", "sh", "bash"];

pub struct Wiring<'a> {
    /// The agent's own arguments, unless they are out of reach inside a shell script.
    pub arguments: Option<Vec<OsString>>,
    pub environment: &'a Environment,
    pub places: &'a Places,
    /// `agentlog` itself.
    pub program: &'a Path,
    pub store: &'a Path,
    /// The OTLP receiver's address, without a path.
    pub endpoint: Option<String>,
    pub added: &'a mut Vec<(OsString, OsString)>,
    pub wired: &'a mut Vec<Channel>,
    pub redirect: &'a mut Option<String>,
    /// What the user has to know or do.
    pub notes: Vec<String>,
}

impl Wiring<'_> {
    pub fn variable(&self, name: &str) -> Option<String> {
        self.environment.get(OsStr::new(name)).map(from_os).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.added.push((name.into(), value.into()));
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// The arguments as text, or `None` with a note when none can be added.
    pub fn typed(&mut self) -> Option<Vec<String>> {
        if self.arguments.is_none() {
            self.note(
                "the agent cannot be given arguments inside `sh -c`, so its tool calls may not be \
                 recorded. Run it directly, or from a script that passes \"$@\" on",
            );
        }
        Some(self.arguments.as_ref()?.iter().map(from_os).collect())
    }

    pub fn insert(&mut self, at: usize, words: impl IntoIterator<Item = String>) {
        if let Some(arguments) = &mut self.arguments {
            arguments.splice(at..at, words.into_iter().map(Into::into));
        }
    }
}

/// The hook as a shell command. It is the same for every run, so that trusting it once lasts.
pub fn hook_command(program: &Path, agent: &str) -> String {
    format!("{} hook {agent}", shell_words::quote(&program.to_string_lossy()))
}

/// The agent that a program or an npm package is.
pub fn agent_named(word: &str) -> Option<Agent> {
    match base_name(word).split(['@', '.']).next()? {
        "claude" | "claude-code" => Some(Agent::Claude),
        "codex" => Some(Agent::Codex),
        "gemini" | "gemini-cli" => Some(Agent::Gemini),
        _ => None,
    }
}

/// Where the agent's own arguments begin in a command line.
pub fn first_argument(agent: Agent, argv: &[String]) -> Option<usize> {
    if shell::script(argv).is_some() {
        return None;
    }
    let is_plain = |word: &String| !word.starts_with('-');
    let named =
        argv.iter().position(|word| !word.contains([' ', '=']) && agent_named(word) == Some(agent));
    let program = match base_name(argv.first()?) {
        runner if RUNNERS.contains(&runner) => argv[1..].iter().position(is_plain)? + 1,
        "env" | "timeout" | "nice" | "npm" | "pnpm" | "yarn" | "mise" => named?,
        _ => 0,
    };
    Some(program + 1)
}

/// Each value given to one of `flags`, with the position of the argument that holds it.
pub fn flag_values<'a>(arguments: &'a [String], flags: &[&str]) -> Vec<(usize, &'a str)> {
    let options = arguments.iter().take_while(|word| *word != "--").enumerate();
    let value = |(at, word): (usize, &'a String)| match word.split_once('=') {
        Some((flag, value)) if flags.contains(&flag) => Some((at, value)),
        _ if flags.contains(&word.as_str()) => Some((at + 1, arguments.get(at + 1)?.as_str())),
        _ => None,
    };
    options.filter_map(value).collect()
}

pub fn has_flag(arguments: &[String], flags: &[&str]) -> bool {
    arguments.iter().take_while(|word| *word != "--").any(|word| flags.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_agent_behind_a_runner() {
        for (line, start) in [
            ("codex exec codex", Some(1)),
            ("my-alias exec", Some(1)),
            ("npx -y @openai/codex@1.2 exec", Some(3)),
            ("env A=/x/codex /opt/codex exec", Some(3)),
            ("sh -c 'codex exec'", None),
        ] {
            assert_eq!(
                first_argument(Agent::Codex, &shell_words::split(line).unwrap()),
                start,
                "{line}"
            );
        }
    }
}
