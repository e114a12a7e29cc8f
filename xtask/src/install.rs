//! Lays out what an installation holds, and copies it to a prefix.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, access};
use tempfile::TempDir;

use crate::notices;
use crate::shell::{self, Run, as_root, files, say};
use crate::tools::{DUCKDB_FILE, INSTALLED_LIBRARIES};
use crate::workspace::{self, Profile, Programs};

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/agentlog"),
    ("fish", "share/fish/vendor_completions.d/agentlog.fish"),
    ("zsh", "share/zsh/site-functions/_agentlog"),
];
const UNITS: [&str; 4] = [
    "agentlog-prune@.service",
    "agentlog-prune@.timer",
    "agentlog-recorder.socket",
    "agentlog-recorder@.service",
];
const DOCUMENTS: [&str; 4] = ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "docs"];

pub fn run(prefix: &Path) -> Result<()> {
    let prefix = path::absolute(prefix).context("--prefix needs a folder")?;
    let existing = prefix.ancestors().find(|folder| folder.exists()).unwrap_or(&prefix);
    ensure!(existing.is_dir(), "{} is not a folder; choose another --prefix", existing.display());
    let needs_root = access(existing, Access::WRITE_OK).is_err();

    let staged = Staged::everything(&workspace::build(Profile::Release)?, &prefix)?;
    copy(staged.path(), &prefix, needs_root)?;
    say(format_args!("installed {}", prefix.join("bin/agentlog").display()));
    if !needs_root && !shell::is_root() {
        say("an agent that runs as you can replace this recorder; /usr/local is safer");
    }
    Ok(())
}

/// An installation's files, in a temporary folder that stands for the prefix.
pub struct Staged(TempDir);

impl Staged {
    /// Just what it takes to run.
    pub fn programs(programs: &Programs) -> Result<Self> {
        let staged = Self(tempfile::tempdir_in(workspace::target()?)?);
        staged.add("bin/agentlog", fs::read(&programs.agentlog)?, 0o755)?;
        staged.add("bin/agentlog-recorder", fs::read(&programs.recorder)?, 0o755)?;
        staged.add("bin/agentlog-hook", fs::read(&programs.hook)?, 0o755)?;
        let library = Path::new(INSTALLED_LIBRARIES).join(DUCKDB_FILE);
        staged.add(library, fs::read(&programs.duckdb)?, 0o644)?;
        Ok(staged)
    }

    /// Only the systemd service needs to know its `prefix`. All else can be moved.
    pub fn everything(programs: &Programs, prefix: &Path) -> Result<Self> {
        let staged = Self::programs(programs)?;
        // The copy has to find its library unaided, as it will once installed.
        let agentlog = || {
            let mut command = Command::new(staged.path().join("bin/agentlog"));
            command.env_clear();
            command
        };
        for (shell, path) in COMPLETIONS {
            staged.add(path, agentlog().args(["completions", shell]).read()? + "\n", 0o644)?;
        }
        let pages = staged.path().join("share/man/man1");
        agentlog().arg("man").arg(&pages).run()?;
        Command::new("gzip").args(["--best", "--no-name", "--recursive"]).arg(pages).run()?;

        let source = workspace::root();
        for unit in UNITS {
            let text = fs::read_to_string(source.join("packaging").join(unit))?;
            let text = text.replace("@PREFIX@", &prefix.to_string_lossy());
            staged.add(format!("lib/systemd/system/{unit}"), text, 0o644)?;
        }
        let group = fs::read(source.join("packaging/sysusers.conf"))?;
        staged.add("lib/sysusers.d/agentlog.conf", group, 0o644)?;

        let documents = Path::new("share/doc/agentlog");
        for name in DOCUMENTS {
            for file in files(&source.join(name))? {
                staged.add(documents.join(file.strip_prefix(source)?), fs::read(&file)?, 0o644)?;
            }
        }
        staged.add(documents.join("copyright"), notices::text()?, 0o644)?;
        Ok(staged)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    fn add(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>, mode: u32) -> Result<()> {
        shell::write(&self.path().join(name), content, mode)
    }
}

/// Copies staged files, and leaves the owners and modes of existing folders alone.
pub fn copy(staged: &Path, prefix: &Path, needs_root: bool) -> Result<()> {
    for file in files(staged)? {
        let is_program = file.metadata()?.permissions().mode() & 0o100 != 0;
        // `install` unlinks first, so it can replace a recorder that is running.
        let mut install = if needs_root { as_root("install")? } else { Command::new("install") };
        install.args([
            "-D",
            "--no-target-directory",
            "--mode",
            if is_program { "755" } else { "644" },
        ]);
        install.arg(&file).arg(prefix.join(file.strip_prefix(staged)?)).run()?;
    }
    Ok(())
}
