//! Matches patterns against the end of a path. The recorder asks this of every open.

use agentlog_patterns::path;
use agentlog_patterns::wildcard::Reach;
use regex::Regex;

/// A path is read backwards until no pattern can match, which is mostly within a few bytes.
/// But a pattern for all that is in a folder would have the whole path read, so those wait for a
/// quicker search to find the folder's name.
pub struct Anywhere {
    files: Regex,
    folders: Regex,
    in_folders: Regex,
}

impl Anywhere {
    pub fn new<'a>(patterns: impl Iterator<Item = &'a str>) -> Self {
        let tails = patterns.map(|pattern| pattern.trim_start_matches(['~', '*']));
        let (in_folders, files): (Vec<_>, Vec<_>) = tails.partition(|tail| tail.ends_with('*'));
        let names = |tail: &&str| path::names(tail, Reach::OneName);
        let literal = |tail: &&str| {
            let start = tail.split(['*', '?']).next().unwrap_or_default();
            regex::escape(start.trim_end_matches('/'))
        };
        Self {
            files: any_of(files.iter().map(names), "$"),
            folders: any_of(in_folders.iter().map(literal), ""),
            in_folders: any_of(in_folders.iter().map(names), "$"),
        }
    }

    pub fn is_match(&self, path: &str) -> bool {
        self.files.is_match(path) || self.folders.is_match(path) && self.in_folders.is_match(path)
    }
}

fn any_of(expressions: impl Iterator<Item = String>, end: &str) -> Regex {
    // The last is for when there are no others, and matches nothing.
    let all: Vec<_> = expressions.chain(["[a&&b]".into()]).collect();
    Regex::new(&format!("(?s)(?:{}){end}", all.join("|"))).expect("patterns are escaped")
}
