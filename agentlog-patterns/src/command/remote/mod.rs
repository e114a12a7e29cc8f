//! Recognises the commands that change another system, or that send statements to a database.

mod database;
mod http;
mod push;
mod service;
mod statements;
mod tokens;

use serde::Serialize;
use url::Url;

pub(super) use self::database::clients;
pub use self::database::{Feed, feeds, names_client};
pub use self::statements::{Statements, read_statements};
use super::CommandLine;
use crate::shell;
use crate::worth::is_among;

/// These run the rest of their line somewhere else, where no probe sees it.
const CARRIERS: &str = "docker docker-compose fly flyctl heroku kubectl oc podman";
const SSH_VALUED: &str = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w";
/// A carried command begins within this many words.
const MAX_CARRIER_WORDS: usize = 24;

/// How much a command takes away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Harm {
    /// It makes a table or a database, which is then the session's own.
    Creates,
    /// It adds or updates.
    Changes,
    /// It removes chosen rows, or a thing that is usually made again.
    Removes,
    Destroys,
}

impl Harm {
    pub fn name(self) -> &'static str {
        match self {
            Self::Creates => "creates",
            Self::Changes => "changes",
            Self::Removes => "removes",
            Self::Destroys => "destroys",
        }
    }
}

impl From<Harm> for &str {
    fn from(harm: Harm) -> Self {
        harm.name()
    }
}

/// One thing that a command asks of another system.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Act {
    pub harm: Harm,
    /// Absent if the command line says it best.
    pub statement: Option<String>,
    /// The one table or database that a statement is about, in lower case.
    pub object: Option<String>,
}

/// What a command asks, and of whom, as far as its words tell.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Remote {
    pub acts: Vec<Act>,
    pub is_database: bool,
    pub host: Option<String>,
    /// The database's name, or with `is_file` its path as it was typed.
    pub name: Option<String>,
    pub is_file: bool,
    /// The files of statements that it is given, as they were typed.
    pub files: Vec<String>,
}

impl Remote {
    pub fn of(line: &CommandLine) -> Option<Self> {
        let is_rehearsal = |word: &String| {
            word.starts_with("--dry-run") && !word.ends_with("=false") && !word.ends_with("=none")
        };
        if line.has_any("--help --dryrun --what-if") || line.arguments.iter().any(is_rehearsal) {
            return None;
        }
        Self::direct(line).or_else(|| Self::carried(line))
    }

    fn direct(line: &CommandLine) -> Option<Self> {
        [database::of, http::of, push::of, service::of].iter().find_map(|of| of(line))
    }

    /// As in `docker exec db psql …` and `ssh db 'dropdb shop'`.
    fn carried(line: &CommandLine) -> Option<Self> {
        let within = |words: &[String]| {
            let starts = 0..words.len().min(MAX_CARRIER_WORDS);
            let lines = starts.map(|at| CommandLine::of_words(&words[at..]));
            let found = lines.filter_map(|line| match line.shell_script() {
                Some(script) => shell::commands(script)
                    .iter()
                    .filter_map(|it| Self::direct(&CommandLine::of_words(&it.words)))
                    .max_by_key(Self::harm),
                None => Self::direct(&line),
            });
            found.max_by_key(Self::harm)
        };
        if line.program == "ssh" {
            let host = *line.operands(SSH_VALUED).first()?;
            let rest = line.arguments.iter().skip_while(|word| *word != host).skip(1);
            let commands = shell::commands(&Vec::from_iter(rest.map(String::as_str)).join(" "));
            let found = commands.iter().filter_map(|it| within(&it.words).or(removal(&it.words)));
            let host = host.rsplit('@').next().map(str::to_owned);
            return found.max_by_key(Self::harm).map(|it| Self { host, is_file: false, ..it });
        }
        let start = line.arguments.iter().position(|word| is_among(word, "exec run ssh"));
        let found = within(&line.arguments[start.filter(|_| is_among(line.program, CARRIERS))?..])?;
        Some(Self { is_file: false, ..found })
    }

    fn doing(harm: Harm) -> Self {
        Self { acts: vec![Act { harm, statement: None, object: None }], ..Self::default() }
    }

    pub fn harm(&self) -> Option<Harm> {
        self.acts.iter().map(|act| act.harm).max()
    }
}

/// `rm` and its like, on a machine whose files the record does not show.
fn removal(words: &[String]) -> Option<Remote> {
    let line = CommandLine::of_words(words.strip_prefix(&["sudo".to_owned()]).unwrap_or(words));
    let operands = line.operands("");
    let is_scratch = !operands.is_empty() && operands.iter().all(|path| path.starts_with("/tmp/"));
    let is_wholesale = match line.program {
        "rm" => {
            line.has_any("-r -R --recursive") || line.arguments.iter().any(|it| it.contains('*'))
        }
        "find" => line.arguments.iter().any(|word| word == "-delete" || word == "rm"),
        "dd" => {
            line.arguments.iter().any(|word| word.starts_with("of=/dev/") && word != "of=/dev/null")
        }
        "shred" | "truncate" | "wipefs" => true,
        program if program.starts_with("mkfs") => true,
        _ => return None,
    };
    let harm = if is_wholesale && !is_scratch { Harm::Destroys } else { Harm::Removes };
    (is_wholesale || line.program == "rm").then(|| Remote::doing(harm))
}

/// A URL whose password may have been scrubbed into what no URL can hold.
fn parse_url(text: &str) -> Option<Url> {
    let (scheme, rest) = text.split_once("://")?;
    let authority = &rest[..rest.find('/').unwrap_or(rest.len())];
    Url::parse(&format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])).ok()
}

#[cfg(test)]
mod tests;
