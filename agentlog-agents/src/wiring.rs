//! What setting any agent up to report has in common. No file of the user's is ever edited.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use agentlog_ledger::event::claim::Channel;
use agentlog_ledger::text::from_os;

use crate::places::{Environment, Places};

pub struct Wiring<'a> {
    /// The agent's own arguments, unless they are out of reach inside a shell script.
    pub arguments: Option<Vec<OsString>>,
    pub environment: &'a Environment,
    pub places: &'a Places,
    /// `agentlog` itself.
    pub program: &'a Path,
    /// The agent's settings files, the weakest first.
    pub settings_files: Vec<PathBuf>,
    /// Where the recorder keeps the settings that the agent accepts only from root.
    pub root_settings: PathBuf,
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
