//! `cargo xtask`: sets up, tests, measures and packages agentlog.

mod bench;
mod cross;
mod demo;
mod dist;
mod fleet;
mod fuzz;
mod install;
mod layers;
mod lint;
mod notices;
mod packages;
mod reveal;
mod scratch;
mod setup;
mod shell;
mod test;
mod tools;
mod vm;
mod workspace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Sets up, tests, measures and packages agentlog. Each task installs what it needs, once.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", max_term_width = 100)]
enum Task {
    /// Install what the build needs: Rust's source, bpf-linker and DuckDB's library
    Setup,
    /// Record a harmless scripted agent, verify the ledger and print the summary (uses sudo)
    Demo(demo::Arguments),
    /// Build and install both programs, DuckDB, man pages and completions
    Install {
        /// The folder that gets bin, lib and share; sudo is used if it is not yours
        #[arg(long, value_name = "DIR", default_value = "/usr/local")]
        prefix: PathBuf,
    },
    /// Build a tarball and a Debian package, in target/dist
    Dist {
        /// Also install and use each, in a private mount namespace (uses sudo)
        #[arg(long)]
        check: bool,
    },
    /// Run the tests, with real probes in this kernel (uses sudo)
    Test(test::Arguments),
    /// Run the capture tests on Debian's kernels for x86-64 and arm64, in QEMU
    Vm(vm::Arguments),
    /// Install the Debian package on a guest with systemd, in QEMU, and use it there (uses sudo)
    Systemd,
    /// Measure what recording costs, beside strace and bpftrace (uses sudo)
    Bench(bench::Arguments),
    /// Fuzz the parsers of untrusted input
    Fuzz(fuzz::Arguments),
    /// Check only the layers: imports, what the recorder links, and where agents are named
    Layers,
    /// Check layers, formatting, lints, types and licences
    Lint,
    /// Ship three stores to S3-compatible storage, and compare Spark's answers with agentlog's
    Fleet,
    /// Cargo's runner for `test`
    #[command(hide = true)]
    RunTestBinary {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            shell::say(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Setup => setup::run(),
        Task::Demo(arguments) => demo::run(&arguments),
        Task::Install { prefix } => install::run(&prefix),
        Task::Dist { check } => dist::run(check),
        Task::Test(arguments) => test::run(&arguments),
        Task::Vm(arguments) => vm::run(&arguments),
        Task::Systemd => vm::systemd::run(),
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Fuzz(arguments) => fuzz::run(&arguments),
        Task::Layers => layers::check(),
        Task::Lint => lint::run(),
        Task::Fleet => fleet::run(),
        Task::RunTestBinary { command } => test::run_binary(&command),
    }
}
