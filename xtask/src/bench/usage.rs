//! Samples the processor time and memory of the scratch installation's processes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::rig::Rig;

/// Linux's `USER_HZ`, which is the same on every supported architecture.
const TICKS_A_SECOND: f64 = 100.0;

pub struct Usage {
    /// The memory of the last of these is counted.
    programs: Vec<PathBuf>,
    /// The first argument that they must have.
    command: Option<&'static str>,
    /// The last reading of each thread, which still counts once it has ended, and its name.
    ticks: HashMap<PathBuf, (u64, String)>,
    /// The ring is a shared mapping, so it is not in this.
    pub peak_bytes: u64,
}

impl Usage {
    /// Covers the launcher and the recorder's processes, and not the workload.
    pub fn new(rig: &Rig) -> Self {
        Self::of(rig, &["bin/agentlog", "bin/agentlog-recorder"], None)
    }

    pub fn of_reader(rig: &Rig, command: &'static str) -> Self {
        Self::of(rig, &["bin/agentlog"], Some(command))
    }

    fn of(rig: &Rig, programs: &[&str], command: Option<&'static str>) -> Self {
        let programs = programs.iter().map(|name| rig.scratch.root().join(name)).collect();
        Self { programs, command, ticks: HashMap::new(), peak_bytes: 0 }
    }

    pub fn sample(&mut self) {
        let mut bytes = 0;
        for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let process = process.path();
            let Ok(program) = fs::read_link(process.join("exe")) else { continue };
            let is_running = |command| {
                let words = fs::read_to_string(process.join("cmdline")).unwrap_or_default();
                words.split('\0').nth(1) == Some(command)
            };
            if !self.programs.contains(&program) || !self.command.is_none_or(is_running) {
                continue;
            }
            if self.programs.last() == Some(&program) {
                bytes += private_bytes(&process).unwrap_or(0);
            }
            let threads = fs::read_dir(process.join("task")).into_iter().flatten().flatten();
            self.ticks.extend(threads.filter_map(|it| Some((it.path(), ticks(&it.path())?))));
        }
        self.peak_bytes = self.peak_bytes.max(bytes);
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
