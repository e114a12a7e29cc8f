//! The loaded probes, which the keeper hands to the worker.

use agentlog_ledger::event::kernel::Event;
use anyhow::{Context, Result};
use aya::Ebpf;
use aya::programs::{RawTracePoint, RawTracePointRunOptions, TestRun};

/// Attached probes. They stay so until every copy of their descriptors is closed.
pub struct Probes {
    pub ebpf: Ebpf,
    /// With times on the boot clock, as the session's origin is not yet known.
    pub adopted: Vec<Event>,
    /// In bytes, as rounded.
    pub ring_size: u32,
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
