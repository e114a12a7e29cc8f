//! The report's diffs: scrubbed, as a report travels further than the store, and cut to size.

use agentlog_ledger::random;
use agentlog_ledger::store::Verified;
use agentlog_patterns::scrub::Scrubber;
use anyhow::Result;

use super::budget::{self, clip};
use super::parts::Link;
use crate::analysis::Database;
use crate::diff::{self, FileDiff};

const MOST_FILES: usize = 300;
const MOST_LINES: usize = 400;
const LONGEST_LINE: usize = 400;

pub struct Diffs {
    pub files: Vec<File>,
    pub has_more: bool,
}

pub struct File {
    pub id: String,
    pub path: String,
    pub change: String,
    pub added: u64,
    pub removed: u64,
    /// Why there is no patch, or less than all of it.
    pub note: Option<String>,
    pub runs: Vec<Run>,
}

/// Lines of one kind that follow each other.
pub struct Run {
    pub class: &'static str,
    pub text: String,
}

impl Diffs {
    pub fn of(database: &Database, verified: &Verified) -> Result<Self> {
        let patches = Patches::new(MOST_LINES);
        let (mut budget, mut files) = (budget::DIFFS, Vec::new());
        for diff in diff::diffs(database, &verified.session, &diff::Filter::default())? {
            let file = patches.file(&diff);
            if files.len() == MOST_FILES || !budget.spend_on(file.texts()) {
                return Ok(Self { files, has_more: true });
            }
            files.push(file);
        }
        Ok(Self { files, has_more: false })
    }
}

pub struct Patches {
    scrubber: Scrubber,
    most_lines: usize,
}

impl File {
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.runs.iter().map(|run| &run.text).chain(&self.note).chain([&self.path, &self.change])
    }
}

impl Patches {
    pub fn new(most_lines: usize) -> Self {
        Self { scrubber: Scrubber::new(random()), most_lines }
    }

    pub fn file(&self, diff: &FileDiff) -> File {
        let text = diff.text().unwrap_or_default();
        let text = self.scrubber.text(&text);
        // The heading above the patch says what the lines before its first hunk would.
        let mut lines = text.find("\n@@").map_or(&*text, |at| &text[at + 1..]).lines();
        let mut runs: Vec<Run> = Vec::new();
        for line in lines.by_ref().take(self.most_lines) {
            let class = match line.bytes().next() {
                Some(b'+') => "added",
                Some(b'-') => "removed",
                Some(b'@') => "hunk",
                _ => "same",
            };
            let text = clip(&line.replace('\t', "    "), LONGEST_LINE) + "\n";
            match runs.last_mut() {
                Some(run) if run.class == class => run.text += &text,
                _ => runs.push(Run { class, text }),
            }
        }
        let cut = match lines.count() {
            0 => None,
            more => Some(format!("{more} more lines are left out; `agentlog diff` has them all")),
        };
        let (added, removed) = diff.patch.as_ref().map_or((0, 0), |patch| patch.counts());
        let missed = diff.patch.as_ref().err().map(|why| format!("No diff: {}.", why.explain()));
        let doubt =
            if diff.witnessed { "" } else { ", though the session was not seen to write it" };
        File {
            id: Link::named("diff", &diff.path).to,
            path: clip(&diff.path, 600),
            change: diff.change.clone() + doubt,
            added,
            removed,
            note: missed.or(cut),
            runs,
        }
    }
}
