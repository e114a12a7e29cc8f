//! Finds which files changed, and compares their stored versions.

use std::collections::HashSet;

use agentlog_ledger::contents::MAX_FILE_BYTES;
use agentlog_ledger::event::version::{Content, Missed, Mode};
use agentlog_ledger::store::Session;
use agentlog_ledger::text::to_bytes;
use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::patch::{Binary, Blob, Patch, for_people};
use crate::analysis::{Database, sql};

#[derive(Default)]
pub struct Filter {
    /// A tool call's id.
    pub call: Option<String>,
    /// Absolute paths of files or folders. With none, every file counts.
    pub paths: Vec<String>,
    /// Only the files whose content at the start was lost.
    pub lost: bool,
}

pub struct FileDiff {
    /// Relative to the workspace.
    pub path: String,
    /// `created`, `modified` or `deleted`.
    pub change: String,
    /// The session was seen to open the file for writing, or to change it by name.
    pub witnessed: bool,
    pub patch: Result<Patch, Missed>,
}

impl FileDiff {
    /// The diff for people to read. It is not scrubbed.
    pub fn text(&self) -> Result<String, Missed> {
        let mut bytes = Vec::new();
        let patch = self.patch.as_ref().map_err(|reason| *reason)?;
        patch.write(&mut bytes, Binary::Summary).expect("writing to memory cannot fail");
        Ok(for_people(&bytes))
    }
}

/// The starting directory, with a slash at the end.
pub fn workspace(session: &Session) -> String {
    let cwd = session.intro().command.as_ref().map_or("", |command| &command.cwd);
    format!("{}/", cwd.trim_end_matches('/'))
}

/// What changed, in order of path. Contents are read as each file's turn comes.
pub fn diffs<'a>(
    database: &Database,
    session: &'a Session,
    filter: &Filter,
) -> Result<impl Iterator<Item = FileDiff> + use<'a>> {
    #[derive(Deserialize)]
    struct Row {
        path: String,
        change: String,
        witnessed: bool,
        before: Option<Content>,
        after: Option<Content>,
    }
    let parameters = json!({"session": session.id().to_string(), "call": filter.call});
    let mut rows: Vec<Row> = database.all(sql!("diff/files"), parameters)?;
    if !filter.paths.is_empty() {
        let is_below = |path: &str, top| std::path::Path::new(path).starts_with(top);
        rows.retain(|row| filter.paths.iter().any(|top| is_below(&row.path, top)));
    }
    if filter.lost {
        #[derive(Deserialize)]
        struct Lost {
            path: String,
        }
        let lost = database.all::<Lost>(sql!("diff/lost"), ())?;
        let lost: HashSet<_> = lost.into_iter().map(|row| row.path).collect();
        rows.retain(|row| lost.contains(&row.path));
    }
    let workspace = workspace(session);
    Ok(rows.into_iter().map(move |Row { path, change, witnessed, before, after }| {
        let path = path.strip_prefix(&workspace).unwrap_or(&path).to_owned();
        let blob = |content: Content| {
            Ok(Blob { bytes: read(session, &content)?, mode: content.mode.unwrap_or(Mode::File) })
        };
        let patch = after.map(blob).transpose().and_then(|after| {
            Ok(Patch::new(to_bytes(&path), before.map(blob).transpose()?, after))
        });
        FileDiff { path, change, witnessed, patch }
    }))
}

fn read(session: &Session, content: &Content) -> Result<Vec<u8>, Missed> {
    let hash = content.hash.as_ref().ok_or(content.missed.unwrap_or(Missed::Other))?;
    let bytes = session.stored(hash)?;
    // A bundle may come from anyone, and comparing takes many times a file's size in memory.
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(Missed::TooLarge) } else { Ok(bytes) }
}
