//! Samples the processor time and memory of the scratch installation's processes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::rig::Rig;

/// Linux's `USER_HZ`, which is the same on every supported architecture.
const TICKS_A_SECOND: f64 = 100.0;

/// Covers the launcher and the recorder's processes, and not the workload.
#[derive(Default)]
pub struct Usage {
    programs: [PathBuf; 2],
    /// One process, in place of those that run `programs`.
    only: Option<PathBuf>,
    /// The last reading of each thread, which still counts once it has ended, and its name.
    ticks: HashMap<PathBuf, (u64, String)>,
    /// The ring is a shared mapping, so it is not in this.
    pub recorder_peak_bytes: u64,
}

impl Usage {
    pub fn new(rig: &Rig) -> Self {
        let programs = ["bin/agentlog", "bin/agentlog-recorder"];
        let programs = programs.map(|name| rig.scratch.root().join(name));
        Self { programs, ..Self::default() }
    }

    pub fn of(pid: u32) -> Self {
        Self { only: Some(format!("/proc/{pid}").into()), ..Self::default() }
    }

    pub fn sample(&mut self) {
        let mut recorder_bytes = 0;
        for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let process = process.path();
            let Ok(program) = fs::read_link(process.join("exe")) else { continue };
            if !self.programs.contains(&program) && self.only.as_ref() != Some(&process) {
                continue;
            }
            if program == self.programs[1] {
                recorder_bytes += private_bytes(&process).unwrap_or(0);
            }
            let threads = fs::read_dir(process.join("task")).into_iter().flatten().flatten();
            self.ticks.extend(threads.filter_map(|it| Some((it.path(), ticks(&it.path())?))));
        }
        self.recorder_peak_bytes = self.recorder_peak_bytes.max(recorder_bytes);
    }

    pub fn processor_seconds(&self) -> f64 {
        self.seconds_of(|_| true)
    }

    pub fn seconds_of(&self, is_counted: impl Fn(&str) -> bool) -> f64 {
        let counted = self.ticks.values().filter(|(_, name)| is_counted(name));
        counted.map(|(ticks, _)| ticks).sum::<u64>() as f64 / TICKS_A_SECOND
    }
}

/// A thread's user and system time, and its name.
fn ticks(thread: &Path) -> Option<(u64, String)> {
    let stat = fs::read_to_string(thread.join("stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let times = rest.split_whitespace().skip(11).take(2).map(|field| field.parse::<u64>().ok());
    Some((times.sum::<Option<u64>>()?, name.to_owned()))
}

fn private_bytes(process: &Path) -> Option<u64> {
    let status = fs::read_to_string(process.join("status")).ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(size.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
