//! Notices the files that are given to a database client, and picks out their statements.
//!
//! The ledger gets the statements, as stored contents can be erased and findings rest on it alone.

use std::collections::VecDeque;

use agentlog_agents::commands::Run;
use agentlog_ledger::event::ProcessId;
use agentlog_ledger::event::file::Access;
use agentlog_ledger::event::harm::Statement;
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::process::Exec;
use agentlog_patterns::command::remote::{self, Remote};
use agentlog_patterns::path::file_name;
use agentlog_patterns::scrub::Scrubber;

use super::interpreters::Sighting;

const MAX_EXPECTED: usize = 32;
/// Parsing a longer command would hold the drain up.
const MAX_COMMAND_BYTES: usize = 16 << 10;

/// This runs on the drain thread.
#[derive(Default)]
pub struct Clients {
    expected: VecDeque<Expected>,
}

/// A file that a command names. Its client may open it, or else a shell or `cat`.
struct Expected {
    name: String,
    client: String,
    /// The command's process.
    process: ProcessId,
}

impl Clients {
    pub fn watch(&mut self, event: &Event) -> Option<Sighting> {
        match &event.fact {
            Fact::Exec(exec) if exec.error.is_none() => {
                let process = event.process?;
                for (client, path) in given_files(exec) {
                    let name = file_name(&path).to_owned();
                    self.expected.truncate(MAX_EXPECTED - 1);
                    self.expected.push_front(Expected { name, client, process });
                }
                None
            }
            Fact::Open(open) if open.error.is_none() && open.access == Access::Read => {
                let opened = || file_name(open.file.name.as_ref().unwrap_or(&open.file.path));
                let at = self.expected.iter().position(|it| it.name == opened())?;
                let Expected { client, process, .. } = self.expected.remove(at)?;
                let path = open.file.real_path().into();
                Some(Sighting::Run { path, time: event.time, process, client: Some(client) })
            }
            Fact::Exit(_) => {
                self.expected.retain(|it| Some(it.process) != event.process);
                None
            }
            _ => None,
        }
    }
}

/// Each client that a command runs, with each file that it is to read.
fn given_files(exec: &Exec) -> Vec<(String, String)> {
    let is_short = exec.argv.iter().map(String::len).sum::<usize>() <= MAX_COMMAND_BYTES;
    if !is_short || !exec.argv.iter().any(|word| remote::names_client(word)) {
        return Vec::new();
    }
    let run = Run::of(exec);
    let own = Remote::of(&run.line).map(|remote| (run.line.program.to_owned(), remote.files));
    let fed = run.script.iter().flat_map(|script| remote::feeds(script));
    let given = own.into_iter().chain(fed.map(|feed| (feed.client, feed.statements.files)));
    given
        .flat_map(|(client, files)| files.into_iter().map(move |it| (client.clone(), it)))
        .collect()
}

/// The statements of a file that `client` runs, or else those that a shell script feeds to any.
pub fn find(
    path: &str,
    client: Option<&str>,
    text: impl FnOnce() -> Option<String>,
    scrubber: &Scrubber,
) -> Vec<Statement> {
    let is_wanted = client.is_some() || path.ends_with("sh") || !file_name(path).contains('.');
    let Some(text) = is_wanted.then(text).flatten() else { return Vec::new() };
    // Before a statement is cut short, which could leave a secret that is no longer known as one.
    let scrubbed = || scrubber.text(&text);
    let found = match client {
        Some(client) => vec![(client.to_owned(), remote::read_statements(client, &scrubbed()))],
        None if is_shell_script(path, &text) && remote::names_client(&text) => {
            remote::feeds(&scrubbed()).into_iter().map(|it| (it.client, it.statements)).collect()
        }
        None => Vec::new(),
    };
    let lines = found.into_iter().flat_map(|(client, statements)| {
        statements.acts.into_iter().map(move |act| Statement {
            path: path.into(),
            client: client.clone(),
            harm: act.harm.name().into(),
            statement: act.statement.unwrap_or_default(),
            object: act.object,
        })
    });
    lines.collect()
}

fn is_shell_script(path: &str, text: &str) -> bool {
    let mut first_words = text.lines().take(1).flat_map(str::split_whitespace);
    path.ends_with("sh") || text.starts_with("#!") && first_words.any(|it| it.ends_with("sh"))
}
