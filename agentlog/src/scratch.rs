//! A private folder for evidence that is being worked on. A child removes it however this process ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use agentlog_ledger::store::scratch_folder;

pub struct Scratch {
    path: PathBuf,
    remover: Child,
}

impl Scratch {
    pub fn create() -> io::Result<Self> {
        let folder = scratch_folder()?;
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

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.remover.wait();
    }
}
