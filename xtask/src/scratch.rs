//! A throwaway installation, with its own store and home, for the demo and the benchmarks.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::install::{self, Staged};
use crate::shell::{Run, SYSTEM_PATH, as_root};

/// Runs this task again as root, with `--staged` naming what was built as the user.
pub fn repeat_as_root(staged: &Staged) -> Result<()> {
    let mut again = as_root(env::current_exe()?)?;
    again.args(env::args_os().skip(1)).arg("--staged").arg(staged.path());
    again.run().ok().context("the task failed; see above")
}

pub struct Scratch(TempDir);

impl Scratch {
    /// Needs root, whose folder it is, as a store's key is trusted nowhere else.
    pub fn new(task: &str, staged: &Path, keep: bool) -> Result<Self> {
        // Not under /tmp, which findings treat as throwaway and which may be in memory.
        let root = tempfile::Builder::new()
            .prefix(&format!("agentlog-{task}-"))
            .disable_cleanup(keep)
            .tempdir_in("/var/lib")?;
        fs::set_permissions(&root, Permissions::from_mode(0o755))?;
        install::copy(staged, root.path(), false)?;
        let scratch = Self(root);
        fs::create_dir(scratch.home())?;
        Ok(scratch)
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    pub fn store(&self) -> PathBuf {
        self.root().join("store")
    }

    /// A command that has nothing of the user's environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.home()).stdin(Stdio::null());
        command.env("PATH", format!("{}/bin:{SYSTEM_PATH}", self.root().display()));
        command.env("HOME", self.home()).env("AGENTLOG_STORE", self.store());
        command.envs(["TERM", "NO_COLOR"].iter().filter_map(|it| Some((it, env::var_os(it)?))));
        command
    }

    pub fn agentlog(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("agentlog");
        command.args(arguments);
        command
    }
}
