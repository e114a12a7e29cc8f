//! Runs libFuzzer on each parser of untrusted input.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;

use crate::packages::{self, Debian};
use crate::shell::{Run, say};
use crate::{setup, tools, workspace};

const CARGO_FUZZ_VERSION: &str = "0.13.2";
/// An input that takes more memory or time than this counts as a failure.
const LIMITS: [&str; 2] = ["-rss_limit_mb=1024", "-timeout=10"];

#[derive(Args)]
pub struct Arguments {
    /// The targets in fuzz/targets to run; by default, all
    targets: Vec<String>,
    /// How long to run each
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Optimise the build, which takes far longer and pays off in a long run
    #[arg(long)]
    release: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    setup::run()?;
    packages::debian(&[Debian::program("g++")])?;
    let prefix = tools::directory().join(format!("cargo-fuzz-{CARGO_FUZZ_VERSION}"));
    let program = prefix.join("bin/cargo-fuzz");
    if !program.exists() {
        packages::cargo_install("cargo-fuzz", CARGO_FUZZ_VERSION, &prefix)?;
    }
    let cargo_fuzz = |subcommand| {
        let mut command = Command::new(&program);
        command.current_dir(workspace::root()).arg(subcommand);
        command
    };
    // So that the versions that are fuzzed are those that are shipped.
    fs::copy(workspace::root().join("Cargo.lock"), workspace::root().join("fuzz/Cargo.lock"))?;

    let mut targets = arguments.targets.clone();
    if targets.is_empty() {
        targets = cargo_fuzz("list").read()?.lines().map(str::to_owned).collect();
    }
    let mut failed = Vec::new();
    for target in targets {
        say(format_args!("fuzzing {target} for {} s", arguments.seconds));
        let mut run = cargo_fuzz("run");
        // Sanitizers need nightly Rust, and the parsers have no unsafe code.
        run.args(["--sanitizer=none", "--debug-assertions", "--strip-dead-code"]);
        run.arg(if arguments.release { "--release" } else { "--dev" }).args([&target, "--"]);
        run.args(LIMITS).args(["-verbosity=0", "-print_final_stats=1"]);
        run.arg(format!("-max_total_time={}", arguments.seconds));
        if run
            .env("LD_LIBRARY_PATH", tools::duckdb_directory(std::env::consts::ARCH))
            .run()
            .is_err()
        {
            failed.push(target);
        }
    }
    ensure!(failed.is_empty(), "these targets failed: {}", failed.join(", "));
    Ok(())
}
