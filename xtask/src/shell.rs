//! Runs other programs and handles files, with errors that name them.

use std::env;
use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};

/// The `PATH` that tests and recorded workloads get.
pub const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub trait Run {
    /// Runs to a successful end.
    fn run(&mut self) -> Result<()>;
    /// Runs to a successful end and returns stdout, less its last newline.
    fn read(&mut self) -> Result<String>;
    /// Like `run`, but what the program prints is shown only if it fails.
    fn run_quietly(&mut self) -> Result<()> {
        self.read_quietly().map(drop)
    }
    /// Like `read`, but stderr is shown only if the program fails.
    fn read_quietly(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| cannot_start(self))?;
        ensure!(status.success(), "`{}` failed ({status})", line(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stderr(Stdio::inherit()).output().with_context(|| cannot_start(self))?;
        ensure!(output.status.success(), "`{}` failed ({})", line(self), output.status);
        Ok(text(&output.stdout))
    }

    fn read_quietly(&mut self) -> Result<String> {
        let Output { status, stdout, stderr } =
            self.output().with_context(|| cannot_start(self))?;
        ensure!(status.success(), "`{}` failed:\n{}", line(self), text(&[stdout, stderr].concat()));
        Ok(text(&stdout))
    }
}

fn text(printed: &[u8]) -> String {
    String::from_utf8_lossy(printed).trim_end_matches('\n').to_owned()
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

fn line(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}

/// Tells the user what is happening.
pub fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "xtask: {message}");
}

/// Finds a program on the user's `PATH` or the system's.
pub fn find(program: &str) -> Option<PathBuf> {
    find_in(env::var_os("PATH").unwrap_or_default(), program)
        .or_else(|| find_in(SYSTEM_PATH, program))
}

pub fn find_in(path: impl AsRef<OsStr>, program: &str) -> Option<PathBuf> {
    env::split_paths(&path).map(|folder| folder.join(program)).find(|path| path.is_file())
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// A command that runs as root, through sudo if need be. sudo drops the environment.
pub fn as_root(program: impl AsRef<OsStr>) -> Result<Command> {
    if is_root() {
        return Ok(Command::new(program));
    }
    let sudo = find("sudo").context("this step needs root: install sudo, or run it as root")?;
    let mut command = Command::new(sudo);
    command.arg(program);
    Ok(command)
}

/// The checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

pub fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root()).arg(subcommand);
    // `cargo run` set these for xtask. Build scripts that watch them would run again.
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

/// Every file at or below `path`, in order.
pub fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path).with_context(|| format!("cannot read {}", path.display()))? {
        found.extend(files(&entry?.path())?);
    }
    found.sort();
    Ok(found)
}

/// Writes a file, and makes the folders above it.
pub fn write(path: &Path, content: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, content))
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(mode)))
        .with_context(|| format!("cannot write {}", path.display()))
}
