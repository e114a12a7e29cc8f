//! Fills the database from verified ledgers.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use duckdb::params;

use super::Database;
use super::selection::in_parallel;
use crate::store::Verified;

/// Whether lines of this kind are rows of `files`.
pub fn is_file_kind(kind: &str) -> bool {
    const CHANGES: [&str; 10] = [
        "unlink", "rename", "mkdir", "rmdir", "link", "symlink", "truncate", "chmod", "chown",
        "mknod",
    ];
    kind == "open" || CHANGES.contains(&kind)
}

impl Database {
    /// The views over these sessions, as far as each had come when it was verified.
    pub fn open(sessions: impl IntoIterator<Item = Verified>) -> Result<Self> {
        Self::open_with_outputs(sessions, &[])
    }

    /// As [`Self::open`], but `COPY … TO` may write these files.
    pub fn open_with_outputs(
        sessions: impl IntoIterator<Item = Verified>,
        outputs: &[PathBuf],
    ) -> Result<Self> {
        let mut database = Self::unlocked()?;
        let mut seen = HashSet::new();
        database.sessions.extend(sessions.into_iter().filter(|it| seen.insert(it.session.id())));
        database.lock(outputs)?;
        database.load_sessions()?;
        database.load_lines("loaded_lines", |kind| !is_file_kind(kind))?;
        Ok(database)
    }

    pub fn sessions(&self) -> &[Verified] {
        &self.sessions
    }

    pub(super) fn load_file_lines(&self) -> Result<()> {
        self.load_lines("loaded_file_lines", is_file_kind)
    }

    fn load_sessions(&self) -> Result<()> {
        let mut table = self.connection.appender("loaded_sessions")?;
        for Verified { session, report } in &self.sessions {
            let started = session.header().map(|header| header.started.as_nanosecond());
            table.append_row(params![
                session.id().to_string(),
                session.folder().to_string_lossy(),
                started.and_then(|nanoseconds| i64::try_from(nanoseconds).ok()),
                report.time,
                report.verdict.name(),
                report.events,
            ])?;
        }
        Ok(table.flush()?)
    }

    fn load_lines(&self, table: &str, is_wanted: fn(&str) -> bool) -> Result<()> {
        let connection = Mutex::new(self.connection.try_clone()?);
        in_parallel(&self.sessions, |share| {
            let connection = connection.lock().expect("cloning does not panic").try_clone()?;
            let mut table = connection.appender(table)?;
            for verified in share {
                let id = verified.session.id().to_string();
                for lines in verified.read()? {
                    for (seq, line) in lines.with_context(|| format!("session {id}"))?.iter() {
                        if let Some(kind) = line.split('"').nth(3).filter(|it| is_wanted(it)) {
                            table.append_row(params![id, seq, kind, line])?;
                        }
                    }
                }
            }
            Ok(table.flush()?)
        })
        .map(drop)
    }
}
