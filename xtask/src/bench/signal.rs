//! Installs the tools that the corpus in `tests/signal` drives, and starts its rig.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;

use crate::packages::{self, Debian};
use crate::shell::{self, Run, SYSTEM_PATH, as_root};
use crate::{test, tools, workspace};

/// What the full corpus needs beyond the tests' packages.
const DEBIAN: &[Debian] = &[
    Debian::program("gh"),
    Debian::program("jq"),
    Debian::providing("netcat-openbsd", "nc.openbsd"),
    Debian::providing("postgresql", "pg_createcluster"),
    Debian::program("rsync"),
    Debian::program("sqlite3"),
    Debian::program("wget"),
    Debian::program("zip"),
];

#[derive(Args)]
pub struct Arguments {
    /// Take only the cases whose names contain one of these
    filters: Vec<String>,
    /// Keep each case's store in this folder, whose whole path must be root's
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Score the stores that were kept in this folder, and record nothing
    #[arg(long, value_name = "DIR", conflicts_with = "keep")]
    kept: Option<PathBuf>,
    /// Use this program, and the recorder beside it, and build nothing
    #[arg(long, value_name = "FILE")]
    agentlog: Option<PathBuf>,
    /// Print the findings of the cases that pass too
    #[arg(long)]
    verbose: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let agentlog = match &arguments.agentlog {
        Some(program) => program.clone(),
        None => workspace::build_tests(std::env::consts::ARCH)?.1.agentlog,
    };
    if arguments.kept.is_none() {
        install()?;
    }
    let mut rig = as_root(shell::find_in(SYSTEM_PATH, "python3").context("python3 is missing")?)?;
    rig.arg("-B").arg(workspace::root().join("tests/signal/rig")).args(&arguments.filters);
    rig.arg("--agentlog").arg(agentlog).arg("--tools").arg(tools::directory());
    rig.arg("--rust").arg(Command::new("rustc").arg("--print=sysroot").read()?);
    for (option, folder) in [("--keep", &arguments.keep), ("--kept", &arguments.kept)] {
        if let Some(folder) = folder {
            rig.arg(option).arg(folder);
        }
    }
    rig.args(arguments.verbose.then_some("--verbose"));
    rig.run().ok().context("not every case passed; see above")
}

/// The folders' names are those that `tests/signal/rig/kits.py` looks for.
fn install() -> Result<()> {
    packages::debian(&[test::DEBIAN, DEBIAN].concat())?;
    packages::npm("signal-node", "vitest@3.2.4", None)?;
    packages::pip("signal-project", &["pytest==9.2.0", "requests==2.34.2"])?;
    packages::pip("signal-programs", &["awscli==1.46.3", "pre-commit==4.7.0"])?;
    Ok(())
}
