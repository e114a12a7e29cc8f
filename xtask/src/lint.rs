//! Checks layers, formatting, lints, types and licences. Every check runs, whichever fail.

use std::env::consts::ARCH;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::packages::Debian;
use crate::shell::{self, Run, say};
use crate::test::VERIFIER_PACKAGES;
use crate::workspace::{self, cargo};
use crate::{layers, packages, setup, tools};

const PYTHON_TOOLS: [&str; 2] = ["ruff==0.17.5", "mypy==2.4.1"];
const SCHEMA_CHECKER: &str = "check-jsonschema==0.33.0";
const DENY_VERSION: &str = "0.19.0";

type Check = fn() -> Result<()>;

const CHECKS: [(&str, Check); 7] = [
    ("layers", layers::check),
    ("formatting", formatting),
    ("Python", python),
    ("workflows", workflows),
    ("licences", licences),
    ("clippy", clippy),
    ("clippy on the probes", clippy_on_probes),
];

pub fn run() -> Result<()> {
    setup::run()?;
    let mut failed = Vec::new();
    for (name, check) in CHECKS {
        say(format_args!("checking {name}"));
        if let Err(error) = check() {
            say(format_args!("{error:#}"));
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "these checks failed: {}", failed.join(", "));
    Ok(())
}

fn formatting() -> Result<()> {
    cargo("fmt").args(["--all", "--check"]).run()?;
    cargo("fmt").args(["--manifest-path=fuzz/Cargo.toml", "--check"]).run()
}

fn clippy() -> Result<()> {
    let mut clippy = cargo("clippy");
    clippy.args(["--locked", "--workspace", "--exclude=agentlog-ebpf", "--all-targets"]);
    clippy.args(["--", "--deny=warnings"]).run()
}

/// With the target and the settings that `agentlog-recorder/build/probes.rs` uses.
fn clippy_on_probes() -> Result<()> {
    ["direct", "", "portable"].into_iter().try_for_each(|features| {
        cargo("clippy")
            .args([
                "--locked",
                "--package=agentlog-ebpf",
                "--profile=probes",
                "--features",
                features,
            ])
            .args(["--target=bpfel-unknown-none", "-Zbuild-std=core", "--target-dir"])
            .arg(workspace::target()?.join("probes-lint"))
            .args(["--", "--deny=warnings"])
            .env("RUSTC_BOOTSTRAP", "1")
            .env(
                "CARGO_ENCODED_RUSTFLAGS",
                format!("--cfg=bpf_target_arch=\"{ARCH}\"\x1f-Ctarget-cpu=v3"),
            )
            .run()
    })
}

fn python() -> Result<()> {
    let programs = packages::pip("python-lint", &[&PYTHON_TOOLS, VERIFIER_PACKAGES].concat())?;
    let tool = |name| {
        let mut command = Command::new(programs.join(name));
        command.current_dir(workspace::root());
        command
    };
    tool("ruff").args(["check", "--quiet"]).run()?;
    tool("ruff").args(["format", "--quiet", "--diff"]).run()?;
    tool("mypy").run()
}

/// Against GitHub's schemas, and the action's and the package's scripts with ShellCheck.
fn workflows() -> Result<()> {
    packages::debian(&[Debian::program("shellcheck")])?;
    let programs = packages::pip("workflow-lint", &[SCHEMA_CHECKER])?;
    for (schema, file) in
        [("actions", "action.yml"), ("workflows", ".github/workflows/release.yml")]
    {
        let mut check = Command::new(programs.join("check-jsonschema"));
        check
            .current_dir(workspace::root())
            .arg(format!("--builtin-schema=vendor.github-{schema}"));
        check.arg(file).run_quietly()?;
    }
    let scripts = ["ci.sh", "postinst", "prerm"];
    Command::new("shellcheck").current_dir(workspace::root().join("packaging")).args(scripts).run()
}

fn licences() -> Result<()> {
    let mut deny = Command::new(cargo_deny()?);
    deny.current_dir(workspace::root()).args(["--locked", "--workspace", "--all-features"]);
    deny.args(["check", "--hide-inclusion-graph", "licenses", "sources"]).run()
}

fn cargo_deny() -> Result<PathBuf> {
    let prefix = tools::directory().join(format!("cargo-deny-{DENY_VERSION}"));
    let program = prefix.join("bin/cargo-deny");
    // Building it takes minutes, so a prebuilt one is preferred.
    let is_ready = program.exists()
        || shell::find("micromamba").is_some()
            && packages::conda("cargo-deny", DENY_VERSION).inspect_err(|error| say(error)).is_ok();
    if !is_ready {
        packages::cargo_install("cargo-deny", DENY_VERSION, &prefix)?;
    }
    Ok(program)
}
