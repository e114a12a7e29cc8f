//! What setting any agent up to report has in common. No file of the user's is ever edited.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use agentlog_ledger::event::claim::Channel;
use agentlog_ledger::text::from_os;

use crate::places::{Environment, Places};

/// The small program that hooks run, which is installed beside `agentlog`.
pub const HOOK_PROGRAM: &str = "agentlog-hook";
/// What follows this in the receiver's address is a collector to which each batch is sent on.
pub const REDIRECT_QUERY: &str = "then=";

/// A name below the store's `wiring` folder, and the file's text.
pub type WiringFile = (&'static str, String);

pub struct Wiring<'a> {
    /// The agent's own arguments, unless a launcher is yet to start it. In that case every program
    /// in the session gets what is set, so set only variables that no other program reads.
    pub arguments: Option<Vec<OsString>>,
    pub environment: &'a Environment,
    pub places: &'a Places,
    /// `agentlog` itself.
    pub program: &'a Path,
    /// The agent's settings files, the weakest first.
    pub settings_files: Vec<PathBuf>,
    /// Where the recorder keeps the agent's `wiring_files`.
    pub folder: PathBuf,
    /// The OTLP receiver's address, without a path.
    pub endpoint: Option<String>,
    pub added: Environment,
    pub wired: Vec<Channel>,
    /// What the user has to know or do.
    pub notes: Vec<String>,
    /// It asked for the arguments, and there were none.
    pub lacks_arguments: bool,
}

impl Wiring<'_> {
    pub fn variable(&self, name: &str) -> Option<String> {
        self.environment.get(OsStr::new(name)).map(from_os).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.added.insert(name.into(), value.into());
    }

    /// Adds to a variable that holds a list.
    pub fn append(&mut self, name: &str, separator: &str, item: impl AsRef<OsStr>) {
        let own = self.environment.get(OsStr::new(name)).filter(|own| !own.is_empty());
        let items: Vec<_> =
            own.map(OsString::as_os_str).into_iter().chain([item.as_ref()]).collect();
        self.set(name, items.join(OsStr::new(separator)));
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// The arguments as text. With `None`, the agent is wired again if it can be caught starting.
    pub fn typed(&mut self) -> Option<Vec<String>> {
        self.lacks_arguments = self.arguments.is_none();
        Some(self.arguments.as_ref()?.iter().map(from_os).collect())
    }

    pub fn insert(&mut self, at: usize, words: impl IntoIterator<Item = String>) {
        if let Some(arguments) = &mut self.arguments {
            arguments.splice(at..at, words.into_iter().map(Into::into));
        }
    }
}

/// The hook's program and arguments, given the path of `agentlog`.
pub fn hook_words(program: &Path, agent: &str) -> Vec<String> {
    let small = program.with_file_name(HOOK_PROGRAM);
    match small.is_file() {
        true => vec![small.to_string_lossy().into(), agent.into()],
        false => vec![program.to_string_lossy().into(), "hook".into(), agent.into()],
    }
}

/// The hook as a shell command. It is the same for every run, so that trusting it once lasts.
pub fn hook_command(program: &Path, agent: &str) -> String {
    shell_words::join(hook_words(program, agent))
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
