//! `cargo xtask`: sets up, tests, measures and packages agentlog.

mod fleet;
mod lint;
mod packages;
mod reveal;
mod setup;
mod shell;
mod test;
#[path = "../../agentlog/build/tools.rs"]
mod tools;
mod vm;
mod workspace;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Sets up, tests, measures and packages agentlog. Each task installs what it needs, once.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", max_term_width = 100)]
enum Task {
    /// Install what the build needs: Rust's source, bpf-linker and DuckDB's library
    Setup,
    /// Run every test, with real probes in this kernel (uses sudo)
    Test(test::Arguments),
    /// Run the capture tests on Debian's kernels, in QEMU
    Vm {
        /// Run only the tests whose names contain this
        filter: Option<String>,
    },
    /// Check formatting, lints, types and licences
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
        Task::Test(arguments) => test::run(&arguments),
        Task::Vm { filter } => {
            let (test_binary, programs) = workspace::build_tests()?;
            vm::run(&test_binary, &programs, filter.as_deref())
        }
        Task::Lint => lint::run(),
        Task::Fleet => fleet::run(),
        Task::RunTestBinary { command } => test::run_binary(&command),
    }
}
