//! Samples the processor time and memory of the scratch installation's processes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::rig::Rig;

/// Linux's `USER_HZ`, which is the same on every supported architecture.
const TICKS_A_SECOND: f64 = 100.0;

/// Covers the launcher and the recorder's processes, and not the workload.
pub struct Usage {
    programs: [PathBuf; 2],
    /// The last reading of each process, which still counts once it has ended.
    ticks: HashMap<PathBuf, u64>,
    /// The ring is a shared mapping, so it is not in this.
    pub recorder_peak_bytes: u64,
}

impl Usage {
    pub fn new(rig: &Rig) -> Self {
        let programs = ["bin/agentlog", "bin/agentlog-recorder"];
        let programs = programs.map(|name| rig.scratch.root().join(name));
        Self { programs, ticks: HashMap::new(), recorder_peak_bytes: 0 }
    }

    pub fn sample(&mut self) {
        let mut recorder_bytes = 0;
        for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let process = process.path();
            let Ok(program) = fs::read_link(process.join("exe")) else { continue };
            if !self.programs.contains(&program) {
                continue;
            }
            if program == self.programs[1] {
                recorder_bytes += private_bytes(&process).unwrap_or(0);
            }
            if let Some(ticks) = ticks(&process) {
                self.ticks.insert(process, ticks);
            }
        }
        self.recorder_peak_bytes = self.recorder_peak_bytes.max(recorder_bytes);
    }

    pub fn processor_seconds(&self) -> f64 {
        self.ticks.values().sum::<u64>() as f64 / TICKS_A_SECOND
    }
}

/// User and system time, of all threads.
fn ticks(process: &Path) -> Option<u64> {
    let stat = fs::read_to_string(process.join("stat")).ok()?;
    let after_name = stat.rsplit(')').next()?.split_whitespace();
    after_name.skip(11).take(2).map(|field| field.parse::<u64>().ok()).sum()
}

fn private_bytes(process: &Path) -> Option<u64> {
    let status = fs::read_to_string(process.join("status")).ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(size.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
