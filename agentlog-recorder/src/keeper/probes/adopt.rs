//! Puts processes that already exist into the tree.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;

use agentlog_common::state::command;
use agentlog_ledger::event::ProcessId;
use agentlog_ledger::event::kernel::Event;
use agentlog_ledger::event::process::Adopt;
use agentlog_ledger::text;
use agentlog_sys::clock::boot_time;
use agentlog_sys::process::parent_of;
use anyhow::{Context, Result, bail, ensure};

use crate::probes::{Probes, control};

impl Probes {
    /// Follows a process that is held before its exec, and whatever it starts.
    pub fn adopt_held(&mut self, pid: u32) -> Result<()> {
        let adopted = self.adopt(Adopt { pid, ..Adopt::default() })?;
        ensure!(adopted.is_some(), "process {pid} has ended");
        Ok(())
    }

    /// Follows a running process and its existing descendants.
    pub fn adopt_tree(&mut self, pid: u32) -> Result<()> {
        let Some(root) = self.adopt(describe(pid, None))? else { bail!("process {pid} has ended") };
        // Once a process is adopted the kernel reports its new children. Those it had before are
        // in the next listing, so go down a generation at a time until there are no more.
        let mut parents = HashMap::from([(pid, root)]);
        while !parents.is_empty() {
            let mut generation = HashMap::new();
            for (child, parent) in children_of(&parents).context("cannot list /proc")? {
                if let Some(number) = self.adopt(describe(child, Some(parent)))? {
                    generation.insert(child, number);
                }
            }
            parents = generation;
        }
        Ok(())
    }

    /// Returns nothing for a process that has ended or is followed already.
    fn adopt(&mut self, process: Adopt) -> Result<Option<ProcessId>> {
        let folder = match File::open(format!("/proc/{}", process.pid)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            folder => folder?,
        };
        // The probe takes the descriptor on trust.
        let is_proc = rustix::fs::fstatfs(&folder)?.f_type == rustix::fs::PROC_SUPER_MAGIC;
        ensure!(is_proc, "/proc is not the proc file system");
        let time = boot_time();
        match control(&self.ebpf, command::ADOPT, folder.as_raw_fd() as u64)? {
            0 => Ok(None),
            command::FULL => bail!("the tree has too many processes; raise --max-processes"),
            number => {
                self.adopted.push(Event { time, process: Some(number), fact: process.into() });
                Ok(Some(number))
            }
        }
    }
}

fn describe(pid: u32, parent: Option<ProcessId>) -> Adopt {
    let link = |name| fs::read_link(format!("/proc/{pid}/{name}")).ok().map(text::from_os);
    let argv = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let kept = argv.len().min(agentlog_common::record::MAX_ARGUMENTS as usize);
    let argv = text::split_arguments(&argv[..kept]);
    Adopt { pid, parent, exe: link("exe"), argv, cwd: link("cwd"), scrubbed: false }
}

/// Each child's pid with its parent's number. Of any other process only the parent is looked at.
fn children_of(parents: &HashMap<u32, ProcessId>) -> io::Result<Vec<(u32, ProcessId)>> {
    let mut children = Vec::new();
    for entry in fs::read_dir("/proc")? {
        let pid = entry?.file_name().to_str().and_then(|name| name.parse().ok());
        // A recorder started from inside the tree must not record itself.
        let pid = pid.filter(|pid| *pid != std::process::id());
        children.extend(pid.and_then(|pid| Some((pid, *parents.get(&parent_of(pid)?)?))));
    }
    Ok(children)
}
