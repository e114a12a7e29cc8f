//! How the cost of reading grows: each workload at a usual size, and at ten times that.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::day::{agent, new_workspace};
use super::reading::Repeated;
use super::report::{Report, count};
use super::rig::{Rig, Store, words};
use crate::shell::Run;

const REPORT: &str = "export --format html -o report.html";
/// A step that takes less at the larger size is too quick for its ratio to mean anything.
const NOTICEABLE: f64 = 0.05;
const WORST_SHOWN: usize = 3;

pub struct Workload {
    what: &'static str,
    usual: u64,
    record: fn(&Store, u64) -> Command,
    commands: &'static [&'static str],
    target: &'static str,
    /// It gets the runs at the two sizes.
    is_met: fn(&Repeated, &Repeated) -> bool,
}

pub const CALLS: Workload = Workload {
    what: "tool calls of 10 execs",
    usual: 300,
    record: |store, calls| agent(store, calls, "workload execs 8; : >file"),
    commands: &["show", "why last 150", "tree", "diff"],
    target: "under 2 s and 4x",
    is_met: |small, large| large.times.median() < f64::min(2.0, 4.0 * small.times.median()),
};

pub const WORK: Workload = Workload {
    what: "tool calls of mixed work",
    usual: 300,
    record: |store, calls| agent(store, calls, include_str!("../../bench/work.sh")),
    commands: &["show", "calls", REPORT],
    ..RENAMES
};

pub const UNMARKED: Workload = Workload {
    what: "tool calls without ids",
    record: |store, calls| {
        let mut session = store.record();
        session.args(["sh", "-ec", include_str!("../../bench/unmarked.sh"), "sh"]);
        session.arg(calls.to_string());
        session
    },
    ..WORK
};

pub const RENAMES: Workload = Workload {
    what: "folder renames",
    usual: 1000,
    record: |store, folders| repeating(store, "renames", folders),
    commands: &["show"],
    target: "under 10x",
    is_met: |small, large| large.times.median() < 10.0 * small.times.median(),
};

pub const PATHS: Workload = Workload {
    what: "different paths",
    usual: 1_000_000,
    record: |store, paths| repeating(store, "misses", paths),
    commands: &["show", REPORT],
    target: "under 1 GiB",
    is_met: |_, large| large.peak_bytes < 1 << 30,
};

fn repeating(store: &Store, job: &str, times: u64) -> Command {
    let mut session = store.record();
    session.args(["workload", job, &times.to_string()]);
    session
}

impl Workload {
    pub fn compare(&self, rig: &Rig, report: &mut Report) -> Result<()> {
        let (stores, sizes) = self.record(rig, self.usual)?;
        for command in self.commands {
            let [small, large] = stores.each_ref().map(|it| Repeated::run(rig, it, words(command)));
            let (small, large) = (small?, large?);
            let ratio = large.times.median() / small.times.median();
            report.row(
                format!("`{command}`, {sizes}"),
                format!("{}, and {}: {ratio:.1}x", small.text(), large.text()),
                self.target,
                (self.is_met)(&small, &large),
            );
        }
        Ok(())
    }

    fn record<'a>(&self, rig: &'a Rig, usual: u64) -> Result<([Store<'a>; 2], String)> {
        let sizes = [usual, usual * 10].map(|size| rig.scaled(size));
        let stores = sizes.map(|_| rig.new_store());
        for (store, size) in stores.iter().zip(sizes) {
            (self.record)(store, size).current_dir(new_workspace(rig, store)?).run_quietly()?;
        }
        Ok((stores, format!("{} and {} {}", count(sizes[0]), count(sizes[1]), self.what)))
    }
}

/// Times every view and rule on every workload, and names those that grow most.
pub fn steps(rig: &Rig, report: &mut Report) -> Result<()> {
    for workload in [CALLS, WORK, UNMARKED, RENAMES, PATHS] {
        // Every view is read in a run of its own, which is too slow for ten million paths.
        let ([small, large], sizes) = workload.record(rig, workload.usual.min(100_000))?;
        let (small, large) = (times_of_steps(&small)?, times_of_steps(&large)?);
        let noticeable = large.iter().filter(|(_, seconds)| **seconds > NOTICEABLE);
        let mut ratios: Vec<_> = noticeable
            .filter_map(|(step, seconds)| Some((seconds / small.get(step)?, seconds, step)))
            .collect();
        ratios.sort_by(|a, b| b.0.total_cmp(&a.0));
        let worst = ratios.iter().take(WORST_SHOWN);
        let worst =
            worst.map(|(ratio, seconds, step)| format!("{step} {ratio:.1}x, to {seconds:.2} s"));
        report.row(
            format!("The worst of {} steps, {sizes}", large.len()),
            Vec::from_iter(worst).join("; "),
            "under 15x",
            ratios.first().is_none_or(|worst| worst.0 < 15.0),
        );
    }
    Ok(())
}

/// The least time that agentlog's log gives for each step.
fn times_of_steps(store: &Store) -> Result<BTreeMap<String, f64>> {
    let list = store.command("agentlog").args(["query", "--list", "--format=json"]).read()?;
    let list: Vec<Value> = serde_json::from_str(&list)?;
    let views = list.iter().filter(|entry| entry["type"] == "view");
    let mut times = BTreeMap::new();
    for view in views.filter_map(|entry| entry["name"].as_str()) {
        let mut query = store.command("agentlog");
        query.args(["query", &format!("SELECT max(hash(it)) FROM {view} AS it")]);
        let output = query.env("AGENTLOG_LOG", "debug").output()?;
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "cannot read {view}: {log}");
        let mut steps: Vec<_> = log.lines().filter_map(step).collect();
        let reading = steps.pop().map(|(_, seconds)| (format!("reading {view}"), seconds));
        steps.retain(|(name, _)| name != "running a query");
        for (name, seconds) in steps.into_iter().chain(reading) {
            let least = times.entry(name).or_insert(seconds);
            *least = seconds.min(*least);
        }
    }
    Ok(times)
}

fn step(line: &str) -> Option<(String, f64)> {
    let (seconds, name) = line.split_once("progress: ")?.1.split_once(" s ")?;
    Some((name.to_owned(), seconds.parse().ok()?))
}
