//! Puts processes that already exist into the tree.

use std::collections::HashMap;
use std::{fs, io};

use agentlog_common::state::command;
use agentlog_ledger::event::ProcessId;
use agentlog_ledger::event::process::Adopt;
use agentlog_ledger::text;
use agentlog_sys::process::parent_of;
use anyhow::{Context, Result, bail, ensure};

use crate::probes::{Probes, adopt, control_process};

impl Probes {
    /// Follows a process that is held before its exec, and whatever it starts.
    pub fn adopt_held(&mut self, pid: u32) -> Result<()> {
        let adopted = self.adopt(Adopt { pid, ..Adopt::default() })?;
        ensure!(adopted.is_some(), "process {pid} has ended");
        Ok(())
    }

    /// Follows a running process and its existing descendants. If it is the first of a container,
    /// that means all that is in the container, now or later.
    pub fn adopt_tree(&mut self, pid: u32) -> Result<()> {
        let Some(root) = self.adopt(describe(pid, None))? else { bail!("process {pid} has ended") };
        // Once a process is adopted the kernel reports its new children. Those it had before are
        // in the next listing, so go down a generation at a time until there are no more.
        let mut parents = HashMap::from([(pid, root)]);
        if control_process(&self.ebpf, command::ENCLOSE, pid)? != 0 {
            for guest in guests_of(pid).context("cannot list /proc")? {
                parents.extend(self.adopt(describe(guest, None))?.map(|number| (guest, number)));
            }
        }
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

    fn adopt(&mut self, process: Adopt) -> Result<Option<ProcessId>> {
        let event = adopt(&self.ebpf, process)?;
        let number = event.as_ref().and_then(|event| event.process);
        self.adopted.extend(event);
        Ok(number)
    }
}

/// The processes that were put into a container from outside, such as by `docker exec`.
fn guests_of(first: u32) -> io::Result<Vec<u32>> {
    let namespace = |pid: u32| fs::read_link(format!("/proc/{pid}/ns/pid")).ok();
    let own = namespace(first);
    let is_inside = |pid| own.is_some() && namespace(pid) == own;
    let is_guest = |pid: &u32| is_inside(*pid) && !parent_of(*pid).is_some_and(is_inside);
    Ok(pids()?.filter(is_guest).collect())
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
    Ok(pids()?.filter_map(|pid| Some((pid, *parents.get(&parent_of(pid)?)?))).collect())
}

fn pids() -> io::Result<impl Iterator<Item = u32>> {
    let entries = fs::read_dir("/proc")?.flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // A recorder started from inside the tree must not record itself.
    Ok(pids.filter(|pid| *pid != std::process::id()))
}
