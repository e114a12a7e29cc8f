//! What the probes record. `cargo xtask vm` runs these on other kernels too, but for `real_programs`.

mod descriptors;
mod doctor;
mod files;
mod network;
mod overload;
mod paths;
mod processes;
mod reach;
mod real_programs;
mod servers;
mod uring;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Scratch, succeed};

/// The widths of program that can be built or were given. Few arm64 machines run 32-bit ones.
fn widths() -> &'static [&'static str] {
    let has_both = cfg!(target_arch = "x86_64") || std::env::var_os("AGENTLOG_WORKLOADS").is_some();
    if has_both { &["64", "32"] } else { &["64"] }
}

impl Scratch {
    /// Builds `workloads/NAME.c` as a static program, whose only calls are its own.
    fn workload(&self, name: &str, width: &str) -> String {
        let program = format!("{}/{name}{width}", self.root().display());
        // A virtual machine has no compiler, and gets them ready-made.
        if let Some(built) = std::env::var_os("AGENTLOG_WORKLOADS") {
            std::fs::copy(Path::new(&built).join(format!("{name}{width}")), &program).unwrap();
        } else {
            let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/capture/workloads");
            succeed(
                self.command("sh").arg(format!("{folder}/build")).args([name, width, &program]),
            );
        }
        program
    }

    /// Records one scene of a 64-bit workload.
    #[track_caller]
    fn play(&self, name: &str, scene: &[&str]) {
        self.record(&[&[self.workload(name, "64").as_str()], scene].concat());
    }

    /// Each row as its values with spaces between. NULL, false and empty lists are left out, a
    /// true column is given by name, and the workspace's path reads `$W`.
    #[track_caller]
    fn rows(&self, sql: &str) -> Vec<String> {
        let cell = |(name, value): (&String, &Value)| match value {
            Value::Null | Value::Bool(false) => None,
            Value::Array(items) if items.is_empty() => None,
            Value::Bool(true) => Some(name.clone()),
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string().replace('"', "")),
        };
        let line = |row: &Value| {
            let cells: Vec<_> = row.as_object().unwrap().iter().filter_map(cell).collect();
            let line = cells.join(" ").replace(self.work.to_str().unwrap(), "$W");
            line.replace(self.root().to_str().unwrap(), "$ROOT")
        };
        self.query(sql).iter().map(line).collect()
    }

    /// Asserts a query's rows, given one a line.
    #[track_caller]
    fn expect(&self, sql: &str, expected: &str) {
        let expected: Vec<_> = expected.trim().lines().map(str::trim).collect();
        let rows = self.rows(sql);
        assert!(rows == expected, "{sql}\ngave\n{}\nnot\n{}", rows.join("\n"), expected.join("\n"));
    }

    /// Runs `test` for a workload of each width, in a fresh world each time.
    fn each_width(name: &str, test: impl Fn(&Scratch, &str)) {
        for width in widths() {
            eprintln!("as a {width}-bit program");
            let scratch = Scratch::new();
            test(&scratch, &scratch.workload(name, width));
        }
    }
}

/// Records a workload that prints a line, waits for its input to end, works, and prints another.
/// With `stall`, the recorder is stopped while it works.
fn stalled(scratch: &Scratch, run: &mut Command, stall: bool) {
    let mut run = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(run.stdout.take().unwrap()).lines();
    output.next().expect("the workload starts").unwrap();
    let pids = scratch.value("SELECT data->'pids' FROM events WHERE kind = 'recorder'");
    let signal = |signal| {
        for pid in pids.as_array().unwrap().iter().filter(|_| stall) {
            kill_process(Pid::from_raw(pid.as_i64().unwrap() as i32).unwrap(), signal).unwrap();
        }
    };
    signal(Signal::STOP);
    drop(run.stdin.take());
    output.next().expect("the workload finishes").unwrap();
    signal(Signal::CONT);
    assert!(run.wait().unwrap().success());
}
