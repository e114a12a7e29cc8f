//! Finds the checkout, and builds its programs and tests.

use std::env;
use std::env::consts::ARCH;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::shell::Run;
pub use crate::shell::{cargo, root};
use crate::{cross, setup, tools};

/// The crates whose tests run as root. Naming the same ones everywhere keeps to one build.
pub const TESTED: [&str; 3] = ["--workspace", "--exclude=agentlog-ebpf", "--exclude=xtask"];

#[derive(Clone, Copy)]
pub enum Profile {
    /// The build that the tests use.
    Dev,
    /// Optimised, and with no path into this machine's build tools: it runs only once installed.
    Release,
}

pub struct Programs {
    pub agentlog: PathBuf,
    pub recorder: PathBuf,
    pub hook: PathBuf,
    pub duckdb: PathBuf,
}

/// Cargo's `target` folder, wherever it has been put.
pub fn target() -> Result<PathBuf> {
    let own_path = env::current_exe()?;
    Ok(own_path.ancestors().nth(2).context("run this through `cargo xtask`")?.to_owned())
}

/// What `cargo metadata` says of each crate in the build.
pub fn packages() -> Result<Vec<Value>> {
    let mut metadata = cargo("metadata");
    metadata.args(["--locked", "--format-version=1", "--filter-platform=host-tuple"]);
    let mut metadata: Value = serde_json::from_str(&metadata.read()?)?;
    Ok(serde_json::from_value(metadata["packages"].take())?)
}

pub fn build(profile: Profile) -> Result<Programs> {
    let mut command = cargo("build");
    command.args(["--package=agentlog", "--bins"]);
    if let Profile::Release = profile {
        command.arg("--release").env(tools::RELOCATABLE, "1");
    }
    Artifacts::of(command)?.programs(ARCH)
}

/// Builds the end-to-end test binary and the programs that it drives.
pub fn build_tests(architecture: &str) -> Result<(PathBuf, Programs)> {
    let mut command = cargo("test");
    command.args(TESTED).args(["--no-run", "--test=e2e"]);
    if architecture != ARCH {
        cross::to_arm64(&mut command, &target()?)?;
    }
    let artifacts = Artifacts::of(command)?;
    Ok((artifacts.executable("e2e")?, artifacts.programs(architecture)?))
}

/// What cargo reported that it built.
struct Artifacts(Vec<Value>);

impl Artifacts {
    fn of(mut command: Command) -> Result<Self> {
        setup::run()?;
        let report = command.arg("--message-format=json-render-diagnostics").read()?;
        Ok(Self(report.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()))
    }

    fn executable(&self, name: &str) -> Result<PathBuf> {
        let mut named = self.0.iter().filter(|artifact| artifact["target"]["name"] == name);
        let path = named.find_map(|artifact| artifact["executable"].as_str());
        Ok(path.with_context(|| format!("cargo did not build {name}"))?.into())
    }

    fn programs(&self, architecture: &str) -> Result<Programs> {
        Ok(Programs {
            agentlog: self.executable("agentlog")?,
            recorder: self.executable("agentlog-recorder")?,
            hook: self.executable("agentlog-hook")?,
            duckdb: tools::duckdb(architecture),
        })
    }
}
