//! Bounds the memory that a large session's queries take, by letting DuckDB work on disk.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, io};

use anyhow::Result;
use serde_json::json;

use super::Database;
use super::database::explain;

/// `/tmp` is often in memory.
const DEFAULT_PARENT: &str = "/var/tmp";

/// A private folder. It holds evidence, so a child removes it however this process ends.
pub(super) struct Folder {
    path: PathBuf,
    remover: Child,
}

impl Folder {
    fn create() -> io::Result<Self> {
        let parent = env::var_os("TMPDIR").unwrap_or_else(|| DEFAULT_PARENT.into());
        let folder = tempfile::Builder::new()
            .prefix("agentlog-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        let remover = Command::new("/bin/sh")
            .args(["-c", r#"trap '' HUP INT TERM; read -r _; exec rm -rf -- "$0""#])
            .arg(folder.path())
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { path: folder.keep(), remover })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.remover.wait();
    }
}

impl Database {
    /// With nowhere to write, as on a read-only system, all stays in memory.
    pub(super) fn bound_memory(&mut self) -> Result<()> {
        let Ok(folder) = Folder::create() else { return Ok(()) };
        self.execute(sql!("load/spill_folder"), json!({ "path": folder.path }))?;
        self.spill = Some(folder.into());
        Ok(self.connection.execute_batch(sql!("load/bound_memory"))?)
    }

    /// Runs one statement. If that cannot work on disk it gets more memory, as no answer is worse.
    pub(super) fn with_room(&self, mut run: impl FnMut() -> duckdb::Result<()>) -> Result<()> {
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
