//! The kinds of line, and the groups of them, that a person can name.

use agentlog_ledger::event::{Group, Kind};

const GROUPS: [(&str, &[Group]); 7] = [
    ("file", &[Group::File]),
    ("write", &[Group::File]),
    ("process", &[Group::Process]),
    ("net", &[Group::Connection, Group::Socket, Group::Dns]),
    ("dns", &[Group::Dns]),
    ("tool", &[Group::Tool]),
    ("finding", &[]),
];

/// Whether lines of this kind can be of the kind or group that `--kind` names. Any line about a
/// file can be a `write`, and only the line itself tells.
pub fn is_of_kind(kind: &str, typed: &str) -> bool {
    let is_member =
        |groups: &[Group]| Kind::named(kind).is_some_and(|it| groups.contains(&it.group()));
    typed == kind || GROUPS.iter().any(|(name, groups)| *name == typed && is_member(groups))
}

/// Forgives capitals, hyphens and the names of the views. A slip would silently choose nothing.
pub fn parse_kind(typed: &str) -> Result<String, String> {
    let kind = typed.trim().to_lowercase().replace('-', "_");
    let kind = match kind.as_str() {
        "processes" => "process",
        "network" | "connections" => "net",
        "lookups" => "dns",
        other => other,
    };
    let groups = GROUPS.map(|(name, _)| name);
    let mut kinds: Vec<_> = Kind::ALL.iter().map(|kind| kind.name()).collect();
    kinds.sort_unstable();
    let mut known = groups.iter().chain(&kinds).copied();
    let found = known.find(|known| kind == *known || kind.strip_suffix('s') == Some(known));
    found.map(str::to_owned).ok_or_else(|| {
        format!("name a group ({}) or a kind ({})", groups.join(", "), kinds.join(", "))
    })
}
