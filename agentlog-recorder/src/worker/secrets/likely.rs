//! Picks out the events by which a session gets at a likely credential file.

use std::sync::LazyLock;

use agentlog_agents::sensitive::may_hold_credentials;
use agentlog_ledger::event::file::{Access, Location, Operation};
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::{ProcessId, Time};
use agentlog_patterns::container::is_guests;
use agentlog_patterns::path::file_name;
use regex::Regex;

pub struct Sighting {
    pub time: Time,
    pub process: Option<ProcessId>,
    /// The file that the line is about.
    pub path: String,
    /// Where it can be read. That differs after a move.
    pub now_at: String,
    /// The name that made it likely, which may be a symlink's.
    pub name: String,
    /// Its name only hints at a secret, so it gets a line only if it has one.
    pub is_long_shot: bool,
}

impl Sighting {
    pub fn of(event: &Event) -> Option<Self> {
        let (file, now_at) = match &event.fact {
            Fact::Open(open)
                if open.error.is_none() && open.access != Access::Write && !open.created =>
            {
                (&open.file, &open.file)
            }
            // Under its new name it could be read unnoticed.
            Fact::Change(change) if change.error.is_none() => match change.operation {
                Operation::Rename => (&change.file, change.target.as_ref()?),
                Operation::Link => (change.target.as_ref()?, &change.file),
                _ => return None,
            },
            _ => return None,
        };
        let path = file.real_path();
        let likely = names(file).find(|name| may_hold_credentials(name));
        let name = likely.or_else(|| names(file).find(|name| hints_at_secrets(name)))?;
        // What the worker would read there is not what the session did.
        let is_elsewhere = path.starts_with("/proc/") || is_guests(path);
        (!is_elsewhere).then(|| Self {
            time: event.time,
            process: event.process,
            path: path.into(),
            now_at: now_at.real_path().into(),
            name: name.into(),
            is_long_shot: likely.is_none(),
        })
    }
}

fn names(file: &Location) -> impl Iterator<Item = &str> {
    [file.real_path()].into_iter().chain(file.name.as_deref())
}

/// A file of settings, and not of source code, that often has a secret among them.
fn hints_at_secrets(path: &str) -> bool {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        let names = r"(?xi-u)
              (?: \.envrc | \.tfvars(?:\.json)? | \.s3cfg | \.boto | rclone\.conf | \.dev\.vars
                | \.yarnrc\.yml | gradle\.properties | kubeconfig )$
            | (?:^|[-_.]) (?: secrets? | credentials? | creds | token | api[-_]?key | service[-_]?account )
              (?: \.(?:json|ya?ml|toml|ini|conf|cfg|txt|properties|sh) )?$";
        Regex::new(names).expect("the expression is valid")
    });
    NAMES.is_match(file_name(path))
        && !path.contains("/node_modules/")
        && !path.contains("-packages/")
}
