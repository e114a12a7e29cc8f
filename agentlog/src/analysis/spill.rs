//! Bounds the memory that a large session's queries take, by letting DuckDB work on disk.

use anyhow::Result;
use serde_json::json;

use super::Database;
use super::database::explain;
use crate::scratch::Scratch;

impl Database {
    /// With nowhere to write, as on a read-only system, all stays in memory.
    pub(super) fn bound_memory(&mut self) -> Result<()> {
        let Ok(folder) = Scratch::create() else { return Ok(()) };
        self.execute(sql!("load/spill_folder"), json!({ "path": folder.path() }))?;
        self.spill = Some(folder.into());
        Ok(self.connection.execute_batch(sql!("load/bound_memory"))?)
    }

    /// Runs one statement. If that cannot work on disk it gets more memory, as no answer is worse.
    pub(super) fn with_room<T>(&self, mut run: impl FnMut() -> duckdb::Result<T>) -> Result<T> {
        match run() {
            Err(error) if self.spill.is_some() && error.to_string().contains("Out of Memory") => {
                tracing::debug!("lifting the limit on memory: {error}");
                self.connection.execute_batch(sql!("load/free_memory")).and_then(|()| run())
            }
            outcome => outcome,
        }
        .map_err(explain)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    use std::path::PathBuf;

    use serde_json::Value;

    use super::*;

    fn cramped() -> (Database, PathBuf) {
        let mut database = Database::unlocked().unwrap();
        database.bound_memory().unwrap();
        database.lock(&[]).unwrap();
        database.execute("SET memory_limit = '40MiB'", ()).unwrap();
        let path = database.spill.as_ref().unwrap().path().to_owned();
        (database, path)
    }

    #[test]
    fn what_does_not_fit_goes_to_a_private_folder_that_is_removed() {
        let (database, path) = cramped();
        database
            .execute("CREATE TABLE big AS SELECT hash(range) FROM range(10000000)", ())
            .unwrap();
        assert_ne!(fs::read_dir(&path).unwrap().count(), 0);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        drop(database);
        assert!(!path.exists());
    }

    #[test]
    fn the_folder_is_no_way_to_other_files() {
        let (database, path) = cramped();
        let up = "/..".repeat(path.components().count());
        let read = format!("FROM read_text('{}{up}/etc/passwd')", path.display());
        assert!(database.execute(&read, ()).unwrap_err().to_string().contains("Permission"));
    }

    #[test]
    fn what_cannot_work_on_disk_gets_more_memory() {
        let (database, _) = cramped();
        let sql = "SELECT len(list(range)) FROM range(10000000)";
        let row = database.rows(sql, ()).unwrap().next().unwrap().unwrap();
        assert_eq!(Value::from(row), json!([10_000_000]));
    }
}
