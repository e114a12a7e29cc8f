//! The scratch installation, files and user that the benchmarks run with.

use std::cell::Cell;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::scratch::Scratch;
use crate::shell::{self, Run};
use crate::{install, workspace};

/// Far above what distributions and container tools hand out.
const FIRST_UID: u32 = 2_000_000_000;
const SOURCES: &str = "zstd";
const FILE_TEXT: &str = "A line of the kind that source files are made of, more or less.\n";

/// Adds the workload program, and real code to compile: zstd's, which the build already has.
pub fn stage(staged: &Path) -> Result<()> {
    let mut gcc = Command::new("gcc");
    gcc.arg("-O2").arg(workspace::root().join("xtask/bench/workload.c"));
    gcc.arg("-o").arg(staged.join("bin/workload")).run()?;

    let packages = workspace::packages()?;
    let zstd = packages.iter().find(|package| package["name"] == "zstd-sys");
    let manifest = zstd.and_then(|zstd| zstd["manifest_path"].as_str());
    let sources = Path::new(manifest.context("zstd-sys is gone")?).with_file_name("zstd/lib");
    install::copy(&sources, &staged.join(SOURCES), false)
}

pub struct Rig {
    pub scratch: Scratch,
    /// Nobody else has this uid, so a tracer that is limited to it sees only the benchmarks.
    pub uid: u32,
    pub rounds: u32,
    divisor: u64,
    stores: Cell<u32>,
}

/// What the workload program's stopwatch printed.
pub struct Timing {
    pub seconds: f64,
    pub peak_bytes: u64,
}

impl Rig {
    pub fn new(scratch: Scratch, rounds: u32, divisor: u64) -> Result<Self> {
        let uid = FIRST_UID + std::process::id();
        let rig = Self { scratch, uid, rounds, divisor, stores: Cell::new(0) };
        let text = FILE_TEXT.repeat(64);
        for number in 0..rig.files() {
            shell::write(&rig.file(number), &text, 0o644)?;
        }
        shell::write(&rig.scratch.home().join(".aws/credentials"), "canary\n", 0o600)?;
        let mut chown = Command::new("chown");
        chown.arg("--recursive").arg(format!("{uid}:{uid}"));
        chown.args([rig.scratch.home(), rig.sources()]).run()?;
        Ok(rig)
    }

    /// A count, which a quick run makes smaller.
    pub fn scaled(&self, count: u64) -> u64 {
        (count / self.divisor).max(1)
    }

    pub fn sources(&self) -> PathBuf {
        self.scratch.root().join(SOURCES)
    }

    pub fn tree(&self) -> PathBuf {
        self.scratch.root().join("tree")
    }

    /// How many files the tree has.
    pub fn files(&self) -> u64 {
        self.scaled(10_000)
    }

    /// Named as the workload program expects.
    pub fn file(&self, number: u64) -> PathBuf {
        self.tree().join(format!("{}/{}.txt", number / 100, number % 100))
    }

    /// The words of a command that opens the tree's first `files` files in turn.
    pub fn opens(&self, count: u64, processes: u32, files: u64) -> Vec<String> {
        words(format_args!("workload opens {count} {processes} {} {files}", self.tree().display()))
    }

    /// The words that go before a command to run it as the benchmarks' user.
    pub fn as_user(&self) -> Vec<String> {
        words(format_args!("setpriv --reuid={0} --regid={0} --clear-groups", self.uid))
    }

    pub fn new_store(&self) -> Store<'_> {
        self.stores.set(self.stores.get() + 1);
        let path = self.scratch.root().join(format!("store-{}", self.stores.get()));
        Store { scratch: &self.scratch, uid: self.uid, path }
    }
}

/// No path below the scratch folder has a space in it.
pub fn words(line: impl ToString) -> Vec<String> {
    line.to_string().split(' ').map(str::to_owned).collect()
}

impl Timing {
    /// Runs a command that ends in `workload time ...`. Tracers may print other lines.
    pub fn of(command: &mut Command) -> Result<Self> {
        let printed = command.read_quietly()?;
        let timing = printed.lines().find_map(|line| {
            let (seconds, kilobytes) = line.split_once(' ')?;
            let peak_bytes = kilobytes.parse::<u64>().ok()? << 10;
            Some(Self { seconds: seconds.parse().ok()?, peak_bytes })
        });
        timing.with_context(|| format!("{command:?} printed no time, but: {printed}"))
    }
}

#[derive(Clone)]
pub struct Store<'a> {
    scratch: &'a Scratch,
    uid: u32,
    pub path: PathBuf,
}

/// What a store's last session holds.
pub struct Recorded {
    pub events: u64,
    pub lost: u64,
    pub ledger: PathBuf,
    pub bytes: u64,
}

impl Store<'_> {
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.scratch.command(program);
        command.env("AGENTLOG_STORE", &self.path);
        command
    }

    /// A command that records the words added to it.
    pub fn record(&self) -> Command {
        let mut command = self.command("agentlog");
        command.args(["run", "--quiet", "--user", &self.uid.to_string(), "--"]);
        command
    }

    /// Times `agentlog` itself.
    pub fn time(&self, arguments: &[String]) -> Result<Timing> {
        Timing::of(self.command("workload").args(["time", "agentlog"]).args(arguments))
    }

    /// Verifies a store's only session.
    pub fn recorded(&self) -> Result<Recorded> {
        let verdict = self.command("agentlog").args(["verify", "--format=json"]).read_quietly()?;
        let verdict: Value = serde_json::from_str(&verdict)?;
        let count = |name| verdict[name].as_u64().with_context(|| format!("verify gave no {name}"));
        let session = fs::read_dir(self.path.join("sessions"))?.next().context("no session")??;
        let ledger = session.path().join("ledger.jsonl.zst");
        let bytes = ledger.metadata()?.size();
        Ok(Recorded { events: count("events")?, lost: count("lost")?, ledger, bytes })
    }
}
