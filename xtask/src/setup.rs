//! Installs what the build needs, where the build scripts look for it.

use std::env::consts::ARCH;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::packages::{self, Debian};
use crate::shell::{Run, say};
use crate::tools::{self, DUCKDB_FILE, DUCKDB_VERSION, LINKER_VERSION};

/// One architecture's build of DuckDB's library, which its makers publish in two places.
struct Library {
    release_architecture: &'static str,
    npm_architecture: &'static str,
    sha256: &'static str,
}

const X86_64: Library = Library {
    release_architecture: "amd64",
    npm_architecture: "x64",
    sha256: "1f425596ada498cf1703d98768ba833d79254394c3581e5022b270ec7c2dee07",
};
const AARCH64: Library = Library {
    release_architecture: "arm64",
    npm_architecture: "arm64",
    sha256: "e81ab176315947cc2000328571cf372f07071bb472f6d54abf8e61c530be4624",
};
const NPM_REVISION: &str = "r.1";

pub fn run() -> Result<()> {
    rust_source()?;
    duckdb(ARCH)?;
    if !tools::linker().exists() {
        packages::cargo_install("bpf-linker", LINKER_VERSION, &tools::linker_root())?;
    }
    Ok(())
}

/// The BPF target has no prebuilt `core`, so the probes' build compiles it from source.
fn rust_source() -> Result<()> {
    let rustc = |argument| Command::new("rustc").arg(argument).read();
    let source = Path::new(&rustc("--print=sysroot")?).join("lib/rustlib/src");
    if source.join("rust/library/core").exists() {
        return Ok(());
    }
    say("installing rust-src with rustup");
    let Err(error) = Command::new("rustup").args(["component", "add", "rust-src"]).run() else {
        return Ok(());
    };
    say(format_args!("{error:#}"));
    let version = rustc("--version")?;
    let version = version.split(' ').nth(1).context("rustc gave no version")?;
    let prefix = packages::conda("rust-src", version)
        .context("cannot install Rust's source; install your toolchain's rust-src package")?;
    // An empty folder may be left from a removed component.
    let _ = fs::remove_dir(&source);
    symlink(prefix.join("lib/rustlib/src"), &source)
        .with_context(|| format!("cannot link Rust's source at {}", source.display()))
}

pub fn duckdb(architecture: &str) -> Result<()> {
    if tools::duckdb(architecture).exists() {
        return Ok(());
    }
    let library = match architecture {
        "x86_64" => X86_64,
        "aarch64" => AARCH64,
        _ => bail!("agentlog runs on x86-64 and arm64, and this machine is {architecture}"),
    };
    let directory = tools::duckdb_directory(architecture);
    say(format_args!("installing DuckDB {DUCKDB_VERSION}'s library in {}", directory.display()));
    fs::create_dir_all(&directory)?;
    let scratch = tempfile::tempdir_in(&directory)?;
    let file = library.download_release(scratch.path()).or_else(|error| {
        say(format_args!("DuckDB's release is not to be had, so using its npm package: {error:#}"));
        library.download_npm_package(scratch.path())
    });
    let file = file.with_context(|| {
        format!("cannot get DuckDB; put its {DUCKDB_FILE} in {}", directory.display())
    })?;
    Ok(fs::rename(file, tools::duckdb(architecture))?)
}

impl Library {
    fn download_release(&self, scratch: &Path) -> Result<PathBuf> {
        packages::debian(&[Debian::program("curl")])?;
        let name = format!("duckdb-shared-libs-linux-{}.tar.gz", self.release_architecture);
        let release = "https://github.com/duckdb/duckdb/releases/download";
        let archive = scratch.join(&name);
        Command::new("curl")
            .args(["--fail", "--silent", "--show-error", "--location", "--proto", "=https"])
            .args(["--connect-timeout", "10", "--speed-time", "30", "--output"])
            .arg(&archive)
            .arg(format!("{release}/v{DUCKDB_VERSION}/{name}"))
            .run_quietly()?;
        self.unpack(&archive, scratch, DUCKDB_FILE)
    }

    fn download_npm_package(&self, scratch: &Path) -> Result<PathBuf> {
        packages::debian(&[Debian::program("npm")])?;
        let name = format!("@duckdb/node-bindings-linux-{}", self.npm_architecture);
        let archive = Command::new("npm")
            .current_dir(scratch)
            .args(["pack", "--loglevel=error", &format!("{name}@{DUCKDB_VERSION}-{NPM_REVISION}")])
            .read()?;
        self.unpack(&scratch.join(archive), scratch, &format!("package/{DUCKDB_FILE}"))
    }

    fn unpack(&self, archive: &Path, scratch: &Path, member: &str) -> Result<PathBuf> {
        let mut tar = Command::new("tar");
        tar.current_dir(scratch).args(["--no-same-owner", "-xzf"]).arg(archive).run_quietly()?;
        let sum = Command::new("sha256sum").current_dir(scratch).arg(member).read()?;
        ensure!(sum.starts_with(self.sha256), "expected SHA-256 {}, but got {sum}", self.sha256);
        Ok(scratch.join(member))
    }
}
