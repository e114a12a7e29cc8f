//! Forks the keeper's two children, and takes root away from each before it reads anything.

use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;

use agentlog_common::state::command;
use agentlog_sys::channel::{Channel, Frame};
use agentlog_sys::credentials::{Identity, keep_only_if_needed};
use agentlog_sys::process::{fork, live_as_child};
use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, WaitOptions, setpriority_process, waitpid};
use rustix::thread::CapabilitySet;

use super::self_protection::NICENESS;
use crate::link::{Link, Report, Subject};
use crate::probes::control;
use crate::protocol::Notice;
use crate::worker::{self, Worker};

/// Debian and systemd both leave this uid unassigned.
const STRANGER: u32 = 65_529;

/// The first block's lines, on their way from a child with no privilege.
///
/// The host key signs that block, so the keeper writes it. But it holds the command, and root
/// should neither parse nor scrub text that someone else chose.
pub struct FirstBlock {
    child: Pid,
    lines: PipeReader,
}

impl FirstBlock {
    pub fn start(
        subject: &Subject,
        opening: &Frame,
        key: [u8; 32],
        launcher: &Channel,
    ) -> Result<Self> {
        let (lines, mut output) = io::pipe()?;
        let Some(child) = fork()? else {
            drop(lines);
            live_as_child(&[launcher.as_fd()], || {
                let drafted = give_up_root(&subject.identity, CapabilitySet::empty())
                    .and_then(|()| worker::first_lines(subject, opening.parse()?, key))
                    .and_then(|lines| Ok(output.write_all(&lines)?));
                drafted.map_or_else(|error| write!(output, "{error:#}").map_or(2, |()| 1), |()| 0)
            })
        };
        Ok(Self { child, lines })
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        self.lines.read_to_end(&mut output)?;
        let status = waitpid(Some(self.child), WaitOptions::empty())?;
        let succeeded = status.is_some_and(|(_, status)| status.exit_status() == Some(0));
        ensure!(succeeded, "cannot open the session: {}", String::from_utf8_lossy(&output));
        Ok(output)
    }
}

/// The keeper's copy of everything in `worker` is dropped: the probes, the ledger and its key.
pub fn fork_worker(worker: Worker, launcher: &Channel) -> Result<(Pid, Link)> {
    let (link, workers_link) = Link::pair()?;
    let Some(pid) = fork().context("cannot start the worker")? else {
        // Each of the three learns of another's death from a socket that closes.
        drop(link);
        live_as_child(&[launcher.as_fd()], || {
            if let Err(error) = setpriority_process(None, NICENESS) {
                tracing::info!("cannot raise the recorder's priority: {error}");
            }
            // Before Linux 5.19, even using the probes' descriptors can take this capability.
            let confined =
                give_up_root(&worker.subject.identity, CapabilitySet::BPF).and_then(|()| {
                    let works = || control(&worker.probes.ebpf, command::NOTHING, 0).is_ok();
                    Ok(keep_only_if_needed(CapabilitySet::BPF, works)?)
                });
            match confined {
                Ok(()) => worker.run(workers_link),
                Err(error) => {
                    let outcome = Report::Outcome(Notice::Failed(format!("{error:#}")));
                    let _ = workers_link.reports.send(&outcome);
                }
            }
            0
        })
    };
    Ok((pid, link))
}

/// Leaves this process with the agent's file permissions, and beyond the agent's signals.
fn give_up_root(agent: &Identity, kept: CapabilitySet) -> Result<()> {
    let stranger = if agent.uid == STRANGER { STRANGER - 1 } else { STRANGER };
    agent.borrow_file_access(stranger, kept).with_context(|| {
        format!("cannot give up root for uid {stranger}; a container must map that uid")
    })
}
