//! Writes the smallest readable policy that covers what sessions did.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use agentlog_ledger::event::authority::Subject;
use agentlog_ledger::text::is_deceptive;
use serde::Deserialize;

use super::KEYS;
use crate::rule;
use crate::sensitive;

/// A folder is named in place of its entries once it has this many.
const CROWD: usize = 4;
/// The same, for a folder in the home that is known to hold credentials.
const SENSITIVE_CROWD: usize = 12;

/// One thing that a session needed.
#[derive(Deserialize)]
pub struct Need {
    kind: Subject,
    subject: String,
    home: String,
    cwd: String,
}

/// A path by its parts, of which the first is `.`, `~`, or empty for the root.
type Parts = Vec<String>;

pub fn policy(needs: &[Need]) -> String {
    let of = |kind| needs.iter().filter(move |need| need.kind == kind);
    let places: BTreeSet<_> = needs.iter().map(|need| (&*need.home, &*need.cwd)).collect();
    // Naming one of these would take in a whole home, or the workspace's neighbours.
    let too_wide: BTreeSet<_> =
        places.into_iter().flat_map(|(home, cwd)| enclosing(home, cwd)).collect();
    let written = |need: &Need| parts(&need.subject, &need.home, &need.cwd);
    let write = fold(of(Subject::Write).map(written).collect(), &too_wide);
    let unwritten = of(Subject::Read).map(written).filter(|path| !is_below(path, &write));
    let read = fold(unwritten.collect(), &too_wide);

    let mut text = String::new();
    for (key, subject) in KEYS {
        let entries: BTreeSet<String> = match subject {
            Subject::Read => read.iter().map(|path| path.join("/")).collect(),
            Subject::Write => write.iter().map(|path| path.join("/")).collect(),
            Subject::Host => of(subject).map(|need| host(&need.subject)).collect(),
            _ => of(subject).map(|need| need.subject.trim().replace('\u{fffd}', "*")).collect(),
        };
        let lines: String =
            entries.iter().map(|entry| format!("\n    {},", quoted(entry))).collect();
        let _ = writeln!(text, "\n{key} = [{lines}{}]", if lines.is_empty() { "" } else { "\n" });
    }
    text
}

fn enclosing(home: &str, cwd: &str) -> Vec<Parts> {
    let folders = [parts(home, "", ""), parts(cwd, "", ""), parts(cwd, home, "")];
    let prefixes =
        |path: &Parts| (1..=path.len()).map(|end| path[..end].to_vec()).collect::<Vec<_>>();
    let is_home = (home == cwd || cwd == "/").then(|| vec![".".to_owned()]);
    folders.iter().flat_map(prefixes).chain([vec!["~".to_owned()]]).chain(is_home).collect()
}

fn parts(path: &str, home: &str, cwd: &str) -> Parts {
    let below = |base: &str| {
        let rest = path.strip_prefix(base).filter(|_| base.len() > 1)?;
        (rest.is_empty() || rest.starts_with('/')).then_some(rest)
    };
    let (start, rest) = match (below(cwd), below(home)) {
        (Some(rest), _) if cwd.len() >= home.len() || below(home).is_none() => (".", rest),
        (_, Some(rest)) => ("~", rest),
        _ => ("", path),
    };
    // A name that a policy cannot spell is covered by its folder.
    let spellable = |name: &&str| {
        !matches!(*name, "" | "." | "..")
            && name.trim() == *name
            && !name.contains(['\u{fffd}', '{'])
    };
    let names = rest.split('/').skip(1).take_while(spellable);
    let mut parts: Parts = [start].into_iter().chain(names).map(str::to_owned).collect();
    if start.is_empty() && parts.len() > 2 && parts[1] == "proc" {
        "*".clone_into(&mut parts[2]);
    }
    parts
}

fn is_below(path: &Parts, folders: &BTreeSet<Parts>) -> bool {
    (1..=path.len()).any(|end| folders.contains(&path[..end]))
}

/// Replaces crowds of entries by their folder, from the deepest folders up.
fn fold(mut paths: BTreeSet<Parts>, too_wide: &BTreeSet<Parts>) -> BTreeSet<Parts> {
    for depth in (1..paths.iter().map(Vec::len).max().unwrap_or(0)).rev() {
        let mut entries: BTreeMap<&[String], usize> = BTreeMap::new();
        for path in paths.iter().filter(|path| path.len() > depth) {
            *entries.entry(&path[..depth]).or_default() += 1;
        }
        entries.retain(|folder, count| {
            paths.contains(*folder) || (!too_wide.contains(*folder) && *count >= crowd(folder))
        });
        let folders: BTreeSet<Parts> = entries.into_keys().map(<[_]>::to_vec).collect();
        paths.retain(|path| path.len() <= depth || !folders.contains(&path[..depth]));
        paths.extend(folders);
    }
    paths
}

fn crowd(folder: &[String]) -> usize {
    let text = folder.join("/") + "/";
    match text.strip_prefix("~/") {
        // Names there are random, and would differ in the next run.
        _ if matches!(&*text, "/tmp/" | "/var/tmp/" | "/dev/shm/") => 1,
        _ if text.starts_with('/') && folder.len() <= 2 => usize::MAX,
        Some(_) if sensitive::is_credential_folder(&text) => SENSITIVE_CROWD,
        _ => CROWD,
    }
}

/// Without its port, which a lookup does not have and a local server changes.
fn host(subject: &str) -> String {
    let is_port = |(_, port): &(&str, &str)| port.parse::<u16>().is_ok();
    let name = subject.rsplit_once(':').filter(is_port).map_or(subject, |(name, _)| name);
    if name == "[::1]"
        || name.parse().is_ok_and(|address: std::net::Ipv4Addr| address.is_loopback())
    {
        return "localhost".to_owned();
    }
    let domains = name.match_indices('.').map(|(dot, _)| format!("*{}", &name[dot..]));
    let mut spellings = [name.to_owned()].into_iter().chain(domains);
    spellings.find(|text| rule::host(text).is_ok()).unwrap_or_else(|| "*".to_owned())
}

/// A TOML string that is also safe to print.
fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if is_deceptive(character) => format!("\\U{:08x}", u32::from(character)),
        _ => character.to_string(),
    };
    format!(
        "\"{}\"",
        if text.is_empty() { "/".to_owned() } else { text.chars().map(escape).collect() }
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn suggested(needs: &[(Subject, &str)]) -> Value {
        let need = |&(kind, subject): &(Subject, &str)| Need {
            kind,
            subject: subject.to_owned(),
            home: "/home/a".into(),
            cwd: "/home/a/w".into(),
        };
        let text = policy(&needs.iter().map(need).collect::<Vec<_>>());
        assert!(!text.contains('\x1b'));
        toml::from_str(&text).unwrap()
    }

    #[test]
    fn crowds_fold_but_never_into_the_home() {
        let paths =
            ["w/out/1", "w/out/2", "w/out/x/3", "w/out/4", "w/a\x1b\"", ".a", ".b", ".c", ".d"];
        let paths = paths.map(|path| format!("/home/a/{path}"));
        let mut needs: Vec<_> = paths.iter().map(|path| (Subject::Write, path.as_str())).collect();
        needs.extend([
            (Subject::Write, "/tmp/cc81x.o"),
            (Subject::Read, "/home/a/w/out/1"),
            (Subject::Read, "/home/a/.ssh/id_rsa"),
            (Subject::Read, "/proc/71/environ"),
            (Subject::Host, "127.0.0.1:4312"),
            (Subject::Host, "api.example:443"),
            (Subject::Host, "a b.drop.example"),
        ]);
        let expected = json!({
            "read": ["/proc/*/environ", "~/.ssh/id_rsa"],
            "write": ["./a\x1b\"", "./out", "/tmp", "~/.a", "~/.b", "~/.c", "~/.d"],
            "egress": ["*.drop.example", "api.example", "localhost"],
            "commands": [],
        });
        assert_eq!(suggested(&needs), expected);
    }
}
