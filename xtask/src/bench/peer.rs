//! Runs a workload bare or under one tracer. The stopwatch runs inside, so start-up is left out.

use std::fmt;
use std::fs;

use anyhow::{Result, ensure};

use super::audit::Auditd;
use super::rig::{Recorded, Rig, Timing};

/// The calls that `calls.bt` prints.
const STRACE_CALLS: &str = "trace=openat,unlinkat,execve,connect,clone,clone3,?vfork,exit_group";

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    Bare,
    Agentlog,
    Strace,
    Bpftrace,
    Auditd,
}

pub struct Outcome {
    pub seconds: f64,
    /// Only agentlog has this.
    pub recorded: Option<Recorded>,
}

impl Peer {
    pub fn time(self, rig: &Rig, workload: &[String]) -> Result<Outcome> {
        let timed = [&["workload".into(), "time".into()], workload].concat();
        let as_user = [rig.as_user(), timed.clone()].concat();
        let log = rig.scratch.root().join("trace.log");
        let bare = || Timing::of(rig.scratch.command(&as_user[0]).args(&as_user[1..]));
        let timing = match self {
            Self::Bare => return Ok(Outcome { seconds: bare()?.seconds, recorded: None }),
            Self::Agentlog => {
                let store = rig.new_store();
                let seconds = Timing::of(store.record().args(&timed))?.seconds;
                return Ok(Outcome { seconds, recorded: Some(store.recorded()?) });
            }
            Self::Strace => {
                let mut strace = rig.scratch.command("strace");
                strace.args(["-f", "--seccomp-bpf", "-e", STRACE_CALLS, "-o"]).arg(&log);
                Timing::of(strace.args(&as_user))?
            }
            Self::Bpftrace => {
                let mount = r#"[ -d /sys/kernel/tracing/events ] ||
                    mount -t tracefs tracefs /sys/kernel/tracing; exec "$@""#;
                let mut bpftrace = rig.scratch.command("unshare");
                bpftrace.args(["--mount", "sh", "-c", mount, "sh", "bpftrace", "-o"]).arg(&log);
                // By default it cuts paths at 64 bytes.
                bpftrace.env("BPFTRACE_STRLEN", "128");
                bpftrace.args(["-e", include_str!("../../bench/calls.bt"), &rig.uid.to_string()]);
                Timing::of(bpftrace.arg("-c").arg(format!("/usr/bin/env {}", as_user.join(" "))))?
            }
            Self::Auditd => {
                let _auditd = Auditd::start(rig, &log)?;
                bare()?
            }
        };
        // Every workload loads the C library, so a tracer that missed that was not tracing.
        let saw_it = fs::read(&log)?.windows(7).any(|bytes| bytes == b"libc.so");
        fs::remove_file(&log)?;
        ensure!(saw_it, "{self} did not log the workload's calls");
        Ok(Outcome { seconds: timing.seconds, recorded: None })
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Bare => "bare",
            Self::Agentlog => "agentlog",
            Self::Strace => "strace",
            Self::Bpftrace => "bpftrace",
            Self::Auditd => "auditd",
        })
    }
}
