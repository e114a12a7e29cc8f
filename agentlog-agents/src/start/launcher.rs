//! Wires the agents that a script, a Makefile or an SDK may go on to start.
//!
//! An agent that can be wired by variables of its own gets those. One that needs arguments is
//! caught as it starts, by a stand-in on `PATH` or by a script that Node loads first. The
//! launcher's additions are then taken back, and it is wired as if it had been run directly.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use agentlog_ledger::text::from_os;
use serde::{Deserialize, Serialize};

use super::recording::{Recording, Wired, folder};
use crate::descriptor::Agent;
use crate::known;
use crate::places::{Environment, Places};
use crate::wiring::WiringFile;

/// Holds a `Handover`. `preload.cjs` reads it too.
const VARIABLE: &str = "AGENTLOG_WIRING";
const PRELOAD: &str = "preload.cjs";
const STAND_INS: &str = "stand-ins";
/// The end of the folder in which `agentlog enable` keeps a link for each agent.
pub const ALWAYS_ON: &str = "agentlog/launchers";

/// What a launcher's environment says to whatever catches an agent starting.
#[derive(Serialize, Deserialize)]
struct Handover {
    recording: Recording,
    /// The programs that Node is to catch.
    scripts: Vec<String>,
    changes: BTreeMap<String, Change>,
}

#[derive(Serialize, Deserialize)]
enum Change {
    /// This text was added to whatever the variable held.
    Added(String),
    Replaced {
        before: String,
        after: String,
    },
}

/// The files that the recorder keeps in the store, given the path of `agentlog`.
pub fn files(program: &Path) -> impl Iterator<Item = WiringFile> {
    let own = known::ALL.iter().flat_map(|agent| (agent.wiring_files)(program));
    own.chain([(PRELOAD, include_str!("preload.cjs").to_owned())])
}

/// The links to `agentlog` that the recorder keeps beside those files. Each has a folder to itself,
/// so that `PATH` gains no program that was not on it.
pub fn stand_ins() -> impl Iterator<Item = PathBuf> {
    let programs = known::ALL.iter().flat_map(|agent| agent.programs);
    programs.map(|name| [STAND_INS, name, name].iter().collect())
}

pub fn holds_stand_in(path_entry: &Path) -> bool {
    path_entry.parent().is_some_and(|all| all.ends_with(folder("".as_ref()).join(STAND_INS)))
}

pub fn is_always_on(path_entry: &Path) -> bool {
    path_entry.ends_with(ALWAYS_ON)
}

/// With no sign of any agent, the environment stays exactly as it is.
pub fn wire(
    recording: Recording,
    argv: &[String],
    given: Option<&Agent>,
    environment: &Environment,
    places: &Places,
) -> Wired {
    let (mut wired, mut path, mut scripts) = (Wired::default(), Vec::new(), Vec::new());
    let is_expected = |agent: &&&Agent| {
        given == Some(**agent) || may_be_started(agent, argv, environment, places)
    };
    for agent in known::ALL.iter().filter(is_expected) {
        let wiring = recording.wiring(agent, None, environment, places);
        if wiring.lacks_arguments {
            let installed = agent.programs.iter().filter(|name| is_on_path(name, environment));
            path.extend(installed.map(|name| wiring.folder.join(STAND_INS).join(name)));
            if wiring.wired.is_empty() {
                scripts.extend(agent.programs.iter().map(|name| name.to_string()));
            }
        }
        wired.added.extend(wiring.added);
        wired.channels.extend(wiring.wired);
    }
    let mut put_first = |name: &str, ours: OsString, separator: &str| {
        let items = [Some(ours), environment.get(OsStr::new(name)).cloned()];
        let items: Vec<_> = items.into_iter().flatten().collect();
        wired.added.insert(name.into(), items.join(OsStr::new(separator)));
    };
    if let Some(ours) = std::env::join_paths(path).ok().filter(|ours| !ours.is_empty()) {
        put_first("PATH", ours, ":");
    }
    if !scripts.is_empty() {
        // Node reads quotes and backslashes here as JSON does.
        let file =
            serde_json::Value::from(folder(&recording.store).join(PRELOAD).to_string_lossy());
        put_first("NODE_OPTIONS", format!("--require {file}").into(), " ");
    }
    if !wired.added.is_empty() {
        let changes = wired
            .added
            .iter()
            .map(|(name, after)| (from_os(name), Change::between(environment.get(name), after)));
        let handover = Handover { recording, scripts, changes: changes.collect() };
        wired.added.extend(serde_json::to_string(&handover).map(|it| (VARIABLE.into(), it.into())));
    }
    wired
}

/// Takes back what `wire` added, and keeps what the launcher has changed since.
pub fn take_back(environment: &mut Environment) -> Option<Recording> {
    let handover = environment.remove(OsStr::new(VARIABLE))?;
    let Handover { recording, changes, .. } = serde_json::from_str(handover.to_str()?).ok()?;
    for (name, change) in changes {
        let name = OsString::from(name);
        let Some(now) = environment.get(&name).and_then(|it| it.to_str()) else { continue };
        match change.undo(now) {
            before if before.is_empty() => environment.remove(&name),
            before => environment.insert(name, before.into()),
        };
    }
    Some(recording)
}

impl Change {
    fn between(before: Option<&OsString>, after: &OsStr) -> Self {
        let (before, after) = (before.map(from_os).unwrap_or_default(), from_os(after));
        match after.strip_suffix(&before).or(after.strip_prefix(&before)) {
            Some(added) => Self::Added(added.to_owned()),
            None => Self::Replaced { before, after },
        }
    }

    fn undo(self, now: &str) -> String {
        match self {
            Self::Added(text) => now.replacen(&text, "", 1),
            Self::Replaced { before, after } if after == now => before,
            Self::Replaced { .. } => now.to_owned(),
        }
    }
}

/// Whether the command names the agent, or this user has it installed, set up or logged in.
fn may_be_started(
    agent: &Agent,
    argv: &[String],
    environment: &Environment,
    places: &Places,
) -> bool {
    let is_mentioned = |name: &str| argv.iter().any(|word| word.contains(name));
    let mut variables = agent.commands.login_variables.iter().chain(agent.settings.variables);
    let mut state =
        agent.files.state.iter().map(|it| places.roots().absolute(it.trim_end_matches('*')));
    agent.programs.iter().any(|name| is_mentioned(name) || is_on_path(name, environment))
        || variables.any(|name| environment.contains_key(OsStr::new(name)))
        || state.any(|path| path.exists())
}

fn is_on_path(name: &str, environment: &Environment) -> bool {
    let mut folders =
        environment.get(OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths);
    folders.any(|folder| !is_always_on(&folder) && folder.join(name).is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn taking_back_keeps_what_the_launcher_changed() {
        for (before, after, now, undone) in [
            (None, "ours", "ours", ""),
            (Some("/bin"), "/ours:/bin", "/own:/ours:/bin", "/own:/bin"),
            (Some("a"), "a,ours", "a,ours,b", "a,b"),
            (Some("{1}"), "{1,2}", "{1,2}", "{1}"),
            (Some("{1}"), "{1,2}", "{3}", "{3}"),
        ] {
            let change = Change::between(before.map(OsString::from).as_ref(), after.as_ref());
            assert_eq!(change.undo(now), undone, "{now}");
        }
    }
}
