//! Measures what recording costs, beside other tracers, and prints `docs/performance.md`'s tables.

mod audit;
mod comfort;
mod day;
mod growth;
mod overhead;
mod peer;
mod reading;
mod recorder;
mod report;
mod rig;
mod signal;
mod usage;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};

use self::overhead::Workload;
use self::peer::Peer;
use self::report::Report;
use self::rig::Rig;
use crate::install::Staged;
use crate::packages::{self, Debian};
use crate::scratch::{self, Scratch};
use crate::shell::say;
use crate::workspace::{self, Profile};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    corpus: Option<Corpus>,
    /// What to measure; by default, everything
    benchmarks: Vec<Benchmark>,
    /// How many times each thing is run
    #[arg(long, default_value_t = 11, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Compare with auditd too; this switches the kernel's auditing on while it runs
    #[arg(long)]
    auditd: bool,
    /// Only check that the benchmarks work, with a debug build and a hundredth of each count
    #[arg(long)]
    quick: bool,
    /// Leave the stores in /var/lib/agentlog-bench-*, to profile commands on them
    #[arg(long)]
    keep: bool,
    #[arg(long, hide = true)]
    staged: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Corpus {
    /// Score the findings on ordinary jobs and on incidents, with the development build
    Signal(signal::Arguments),
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Benchmark {
    /// `make` of part of zstd, under each tracer
    Compile,
    /// 1,000 execs, under each tracer
    Execs,
    /// `grep -r` over 10,000 files, under each tracer
    Grep,
    /// Back-to-back opens, under each tracer
    Opens,
    /// System calls that are not recorded, against an empty probe
    Unrecorded,
    /// 10 million opens on two cores: losses and memory
    Flood,
    /// Events sealed in a second of one core
    Throughput,
    /// `run -- true`, and an idle session
    Start,
    /// `verify` on 10 million events
    Verify,
    /// `show` and the named queries, on 100,000 and 10 million events
    Queries,
    /// `show` on 100,000 events that hold an incident
    Incident,
    /// One question across 1,000 sessions
    Sessions,
    /// Starting in a workspace of 50,000 files
    Workspace,
    /// How soon `tail` prints an event
    Tail,
    /// How soon a high finding reaches a webhook
    Alert,
    /// The report and other exports of a million events
    Exports,
    /// Reading 300 and 3,000 tool calls
    Calls,
    /// The same, of mixed work
    Work,
    /// The same, joined by command, path and time
    Unmarked,
    /// Reading 1,000 and 10,000 folder renames
    Renames,
    /// Reading 1 and 10 million different paths
    Paths,
    /// Which views and rules grow most, on those workloads
    Steps,
    /// Storing a large file that grows by a line in each call
    Appends,
    /// How soon `run` gives the prompt back
    Ending,
    /// What `tail` and `watch` cost while events stream in
    Following,
    /// The hook, against `cat`
    Hook,
    /// A program that is not recorded, beside idle sessions
    Neighbours,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    match (&arguments.corpus, &arguments.staged) {
        (Some(Corpus::Signal(arguments)), _) => signal::run(arguments),
        (None, None) => prepare(arguments),
        (None, Some(staged)) => measure(arguments, staged),
    }
}

/// The part that runs as the user.
fn prepare(arguments: &Arguments) -> Result<()> {
    let programs = ["bpftrace", "chromium", "gcc", "make", "strace", "zstd"];
    packages::debian(&programs.map(Debian::program))?;
    let profile = if arguments.quick { Profile::Dev } else { Profile::Release };
    let staged = Staged::programs(&workspace::build(profile)?)?;
    rig::stage(staged.path())?;
    if arguments.auditd {
        audit::stage(staged.path())?;
    }
    scratch::repeat_as_root(&staged)
}

fn measure(arguments: &Arguments, staged: &Path) -> Result<()> {
    let scratch = Scratch::new("bench", staged, arguments.keep)?;
    let rig = Rig::new(scratch, arguments.rounds, if arguments.quick { 100 } else { 1 })?;
    let mut peers = vec![Peer::Bare, Peer::Agentlog, Peer::Strace, Peer::Bpftrace];
    peers.extend(arguments.auditd.then_some(Peer::Auditd));
    let mut report = Report::new(&peers, arguments.quick)?;
    let mut floods = recorder::Floods::default();
    let mut failed = 0;

    let chosen = &arguments.benchmarks;
    let all = Benchmark::value_variants().iter();
    for benchmark in all.filter(|benchmark| chosen.is_empty() || chosen.contains(benchmark)) {
        say(format_args!("measuring: {benchmark:?}"));
        let report = &mut report;
        let result = match benchmark {
            Benchmark::Compile => Workload::compile(&rig).compare(&rig, &peers, report),
            Benchmark::Execs => Workload::execs(&rig).compare(&rig, &peers, report),
            Benchmark::Grep => Workload::grep(&rig).compare(&rig, &peers, report),
            Benchmark::Opens => Workload::opens(&rig).compare(&rig, &peers, report),
            Benchmark::Unrecorded => overhead::unrecorded(&rig, report),
            Benchmark::Flood => recorder::flood(&rig, &mut floods, report),
            Benchmark::Throughput => recorder::throughput(&rig, report),
            Benchmark::Start => recorder::start_and_idle(&rig, report),
            Benchmark::Verify => reading::verify(&rig, &mut floods, report),
            Benchmark::Queries => reading::queries(&rig, &mut floods, report),
            Benchmark::Incident => reading::incident(&rig, report),
            Benchmark::Sessions => reading::sessions(&rig, report),
            Benchmark::Workspace => comfort::workspace(&rig, report),
            Benchmark::Tail => comfort::tail(&rig, report),
            Benchmark::Alert => comfort::alert(&rig, report),
            Benchmark::Exports => comfort::exports(&rig, &mut floods, report),
            Benchmark::Calls => growth::CALLS.compare(&rig, report),
            Benchmark::Work => growth::WORK.compare(&rig, report),
            Benchmark::Unmarked => growth::UNMARKED.compare(&rig, report),
            Benchmark::Renames => growth::RENAMES.compare(&rig, report),
            Benchmark::Paths => growth::PATHS.compare(&rig, report),
            Benchmark::Steps => growth::steps(&rig, report),
            Benchmark::Appends => day::appends(&rig, report),
            Benchmark::Ending => day::ending(&rig, report),
            Benchmark::Following => day::following(&rig, report),
            Benchmark::Hook => day::hook(&rig, report),
            Benchmark::Neighbours => day::neighbours(&rig, report),
        };
        // The other figures took minutes, and are still worth having.
        if let Err(error) = result {
            say(format_args!("{error:#}"));
            failed += 1;
        }
    }
    write!(io::stdout(), "{report}")?;
    ensure!(failed == 0, "{failed} of the benchmarks failed, and their rows are missing");
    Ok(())
}
