//! Finds the program that a command names, as a shell would, and gives it its environment.
//!
//! Searching before the recording starts keeps a mistyped command from leaving a session, and
//! keeps the search's own misses out of the record.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use agentlog_agents::places::Environment;
use agentlog_agents::start::launcher::{holds_stand_in, is_always_on};
use agentlog_ledger::text::from_os;
use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

use super::OWN_FAILURE;

const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Why a command could not be started, with the exit status that `env` would give.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct CannotRun {
    pub status: u8,
    message: String,
}

impl CannotRun {
    pub(super) fn new(program: &Path, error: &io::Error) -> Self {
        let (status, advice) = match error.kind() {
            io::ErrorKind::NotFound if program.exists() => {
                (NOT_FOUND, "its interpreter is missing; check its `#!` line and line endings")
            }
            io::ErrorKind::NotFound => (NOT_FOUND, "check its spelling and PATH"),
            _ => (NOT_EXECUTABLE, "check that it is a program that this user may execute"),
        };
        Self { status, message: format!("cannot run `{}`: {error}; {advice}", from_os(program)) }
    }
}

impl From<anyhow::Error> for CannotRun {
    fn from(error: anyhow::Error) -> Self {
        Self { status: OWN_FAILURE, message: format!("{error:#}") }
    }
}

pub fn find(command: &OsStr) -> Result<PathBuf, CannotRun> {
    let name = Path::new(command);
    if command.as_encoded_bytes().contains(&b'/') {
        return executable(name.into());
    }
    let path = std::env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let mut refusal = None;
    for folder in std::env::split_paths(&path)
        .filter(|folder| !holds_stand_in(folder) && !is_always_on(folder))
    {
        // An empty entry means the current directory.
        let candidate = Path::new(".").join(folder).join(name);
        if candidate.is_file() {
            match executable(candidate) {
                Ok(program) => return Ok(program),
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
    }
    Err(refusal.unwrap_or_else(|| CannotRun {
        status: NOT_FOUND,
        message: format!("`{}`: command not found; check its spelling and PATH", from_os(name)),
    }))
}

/// How `wanted` differs from this process's environment. `None` removes a variable.
pub fn changes(wanted: &Environment) -> impl Iterator<Item = (OsString, Option<&OsStr>)> {
    let held: Environment = std::env::vars_os().collect();
    let removed = Vec::from_iter(held.keys().filter(|name| !wanted.contains_key(*name)).cloned());
    let set = wanted.iter().filter(move |(name, value)| held.get(*name) != Some(value));
    let set = set.map(|(name, value)| (name.clone(), Some(value.as_os_str())));
    removed.into_iter().map(|name| (name, None)).chain(set)
}

/// Makes `wanted` this process's environment, and leaves the order of the rest as it is.
pub fn adopt(wanted: &Environment) -> io::Result<()> {
    changes(wanted).try_for_each(|(name, value)| agentlog_sys::process::set_variable(&name, value))
}

fn executable(program: PathBuf) -> Result<PathBuf, CannotRun> {
    let allowed = match access(&program, Access::EXEC_OK) {
        Ok(()) if program.is_dir() => Err(rustix::io::Errno::ISDIR),
        allowed => allowed,
    };
    allowed.map_err(|errno| CannotRun::new(&program, &errno.into()))?;
    Ok(program)
}
