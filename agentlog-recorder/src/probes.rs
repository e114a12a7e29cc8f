//! The loaded probes, which the keeper hands to the worker.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use agentlog_common::state::command;
use agentlog_ledger::event::kernel::Event;
use agentlog_ledger::event::process::Adopt;
use agentlog_sys::clock::boot_time;
use anyhow::{Context, Result, bail, ensure};
use aya::Ebpf;
use aya::programs::{RawTracePoint, RawTracePointRunOptions, TestRun};

/// Attached probes. They stay so until every copy of their descriptors is closed.
pub struct Probes {
    pub ebpf: Ebpf,
    /// With times on the boot clock, as the session's origin is not yet known.
    pub adopted: Vec<Event>,
    /// In bytes, as rounded.
    pub ring_size: u32,
    /// They report what is said to container engines.
    pub follows_engines: bool,
    /// The tracepoints in use.
    pub attached: Vec<String>,
    /// The tracepoints that this kernel does not offer in a form that the probes can read.
    pub missing: Vec<String>,
}

/// Runs one of the probes' commands in this process's context.
pub fn control(ebpf: &Ebpf, command: u64, argument: u64) -> Result<u32> {
    let program: &RawTracePoint =
        ebpf.program("control").context("the probes lack `control`")?.try_into()?;
    let mut options = RawTracePointRunOptions::new();
    options.args[..2].copy_from_slice(&[command, argument]);
    Ok(program.test_run(options).context("cannot run the control program")?.return_value)
}

/// Runs a command that is about a process. It gives 0 if that has ended.
pub fn control_process(ebpf: &Ebpf, command: u64, pid: u32) -> Result<u32> {
    let folder = match File::open(format!("/proc/{pid}")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
        folder => folder?,
    };
    // The probe takes the descriptor on trust.
    let is_proc = rustix::fs::fstatfs(&folder)?.f_type == rustix::fs::PROC_SUPER_MAGIC;
    ensure!(is_proc, "/proc is not the proc file system");
    control(ebpf, command, folder.as_raw_fd() as u64)
}

/// Puts a process into the tree. Returns nothing for one that has ended or is followed already.
pub fn adopt(ebpf: &Ebpf, process: Adopt) -> Result<Option<Event>> {
    let time = boot_time();
    match control_process(ebpf, command::ADOPT, process.pid)? {
        0 => Ok(None),
        command::FULL => bail!("the tree has too many processes; raise --max-processes"),
        number => Ok(Some(Event { time, process: Some(number), fact: process.into() })),
    }
}
