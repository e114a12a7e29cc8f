//! Finds the watched files that exist at the start, as a change is heard of only once it is made.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use agentlog_agents::sensitive::watched_patterns;
use agentlog_patterns::wildcard::{self, Reach, Whole};

/// How many entries of folders one pattern may look at. Some folders hold whole programs.
const MAX_ENTRIES: usize = 96;

/// Real paths, with those that a pattern names outright first.
pub fn existing(home: Option<&Path>, workspace: &Path) -> Vec<PathBuf> {
    let mut patterns: Vec<_> = watched_patterns().collect();
    patterns.sort_by_key(|pattern| is_wild(pattern.trim_start_matches("**/")));
    // A name that counts anywhere is most likely to be beside the other watched files.
    let beside = patterns.iter().filter_map(|pattern| {
        let (folder, _) = pattern.strip_prefix("~/")?.split(['*', '?']).next()?.rsplit_once('/')?;
        Some(Path::new(folder).ancestors())
    });
    let beside = beside.flatten().filter_map(|it| Some(home?.join(it))).filter(|it| it.is_dir());
    let likely: BTreeSet<_> =
        beside.chain(home.into_iter().chain([workspace]).map(Into::into)).collect();
    let mut found = Vec::new();
    for pattern in patterns {
        let (tops, rest) = match pattern.split_once('/') {
            Some(("~", rest)) => (Vec::from_iter(home), rest),
            Some(("**", rest)) => (likely.iter().map(PathBuf::as_path).collect(), rest),
            // The system's folders are large, and few agents may write there.
            Some(("", rest)) if !is_wild(rest) => (vec![Path::new("/")], rest),
            _ => continue,
        };
        let names: Vec<_> = rest.split('/').collect();
        tops.into_iter().for_each(|top| expand(top, &names, &mut { MAX_ENTRIES }, &mut found));
    }
    found
}

fn is_wild(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

fn expand(place: &Path, names: &[&str], room: &mut usize, found: &mut Vec<PathBuf>) {
    let Some((name, rest)) = names.split_first() else {
        return found.extend(place.is_file().then(|| place.canonicalize().ok()).flatten());
    };
    if !is_wild(name) {
        return expand(&place.join(name), rest, room, found);
    }
    if *name == "**" {
        expand(place, rest, room, found);
    }
    let entries: Vec<_> = fs::read_dir(place).into_iter().flatten().flatten().take(*room).collect();
    *room -= entries.len();
    let is_any = matches!(*name, "*" | "**") || entries.is_empty();
    let wanted = (!is_any).then(|| Whole::new(&wildcard::expression(name, Reach::OneName)));
    for entry in entries {
        if wanted.as_ref().is_none_or(|it| it.matches(&entry.file_name().to_string_lossy())) {
            expand(&entry.path(), if *name == "**" { names } else { rest }, room, found);
        }
    }
}
