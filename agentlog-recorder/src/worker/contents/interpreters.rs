//! Picks out the kernel events that concern scripts. This runs on the drain thread.
//!
//! For `sh x.sh` the kernel sees only a run of `sh`. The script is then the first file that this
//! process opens by the name of one of its first arguments.

use std::collections::HashMap;

use agentlog_ledger::event::file::{Access, Location, Operation};
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::{ProcessId, Time};
use agentlog_patterns::command::{Code, CommandLine};
use agentlog_patterns::path::file_name;

use super::rules::is_never_followed;

const EXTENSIONS: [&str; 11] =
    ["sh", "bash", "zsh", "py", "js", "cjs", "mjs", "ts", "pl", "rb", "sql"];
const MAX_NAME_BYTES: usize = 255;
const MAX_WAITING: usize = 1024;

#[derive(Debug, PartialEq)]
pub enum Sighting {
    Run {
        path: String,
        time: Time,
        process: ProcessId,
        /// The database client that runs it, if it holds statements.
        client: Option<String>,
    },
    /// It may be run and deleted in one breath.
    Written(String),
    /// The path no longer names the file that it did.
    Replaced(String),
}

#[derive(Default)]
pub struct Interpreters {
    /// The names that each interpreter's script may have, until it opens one.
    waiting: HashMap<ProcessId, Vec<String>>,
}

impl Interpreters {
    pub fn watch(&mut self, event: &Event) -> Option<Sighting> {
        let process = event.process?;
        let run = |file: &Location| Sighting::Run {
            path: file.real_path().into(),
            time: event.time,
            process,
            client: None,
        };
        match &event.fact {
            Fact::Exec(exec) if exec.error.is_none() => {
                self.waiting.remove(&process);
                if exec.interpreter.is_some() {
                    return Some(run(&exec.program));
                }
                let names = script_names(file_name(&exec.program.path), &exec.argv);
                if !names.is_empty() && self.waiting.len() < MAX_WAITING {
                    self.waiting.insert(process, names);
                }
                None
            }
            Fact::Open(open) if open.error.is_none() && open.access == Access::Read => {
                let names = self.waiting.get(&process)?;
                let opened = file_name(open.file.name.as_ref().unwrap_or(&open.file.path));
                // Node adds the extension that its argument lacks.
                let is_named = |name: &String| {
                    matches!(opened.strip_prefix(name.as_str()), Some("" | ".js" | ".cjs" | ".mjs"))
                };
                if open.flags.iter().any(|it| it == "directory") || !names.iter().any(is_named) {
                    return None;
                }
                self.waiting.remove(&process);
                Some(run(&open.file))
            }
            Fact::Open(open) if open.error.is_none() => likely(&open.file).map(Sighting::Written),
            Fact::Change(change) if change.error.is_none() => match change.operation {
                Operation::Unlink => likely(&change.file).map(Sighting::Replaced),
                Operation::Rename => likely(change.target.as_ref()?).map(Sighting::Written),
                _ => None,
            },
            Fact::Exit(_) => self.waiting.remove(&process).and(None),
            _ => None,
        }
    }
}

/// The path, if it is named like a script and is not part of a package.
fn likely(file: &Location) -> Option<String> {
    let path = file.real_path();
    let (_, extension) = path.rsplit_once('.')?;
    let is_packaged = |name: &str| name == "site-packages" || is_never_followed(name.as_bytes());
    (EXTENSIONS.contains(&extension) && !path.split('/').any(is_packaged)).then(|| path.into())
}

fn script_names(program: &str, argv: &[String]) -> Vec<String> {
    let line = CommandLine::parse(program, program, argv);
    let Some((_, Code::File(script))) = line.interpreted else { return Vec::new() };
    // An option that is not known to take a value leaves that value in the script's place.
    let later = line.arguments.iter().map(String::as_str).filter(|it| !it.starts_with('-'));
    let names = [script].into_iter().chain(later.take(3)).map(file_name);
    names.filter(|name| (1..=MAX_NAME_BYTES).contains(&name.len())).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_an_early_operand_unless_the_code_is_inline() {
        for (line, expected) in [
            ("dash -ex dir/x.sh", "x.sh"),
            ("bash -o pipefail x.sh -c y", "x.sh y"),
            ("python3.12 -u x.py", "x.py"),
            ("deno run --allow-net x.ts", "x.ts"),
            ("bash -lc x.sh", ""),
            ("python3 -m json.tool data", ""),
            ("perl -pi -e s/a/b/ data", ""),
            ("cat x.sh", ""),
        ] {
            let argv: Vec<_> = line.split(' ').map(String::from).collect();
            assert_eq!(script_names(&argv[0], &argv).join(" "), expected, "{line}");
        }
    }
}
