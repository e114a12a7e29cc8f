//! What the recorder has done for it by another program, as it loads neither DuckDB nor TLS.

mod alert;
mod destination;
mod outbox;
mod sentry;
mod stamper;
mod web;

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use agentlog_recorder::protocol::Errand;
use agentlog_sys::channel::Channel;
use agentlog_sys::credentials::confine;
use anyhow::{Context, Result};
use rustix::thread::CapabilitySet;

use self::outbox::Keeper;

/// Runs `agentlog companion`.
pub fn run() -> Result<()> {
    // The recorder's shelter from the kernel's killer was inherited, and DuckDB must not have it.
    let _ = std::fs::write("/proc/self/oom_score_adj", "0");
    let (orders, reports) = (channel(io::stdin())?, channel(io::stdout())?);
    let mut first =
        (orders.receive_frame().ok().flatten()).context("only the recorder starts this command")?;
    let (keeper, descriptor) = (Keeper::new(reports), first.descriptors.pop());
    let errand = first.parse()?;
    let reads_all = matches!(errand, Errand::Alerts { is_roots: true, .. });
    confine(if reads_all { CapabilitySet::DAC_READ_SEARCH } else { CapabilitySet::empty() })?;
    match errand {
        Errand::Alerts { store, session, sinks, .. } => {
            sentry::run(&store, session, sinks, descriptor.map(Into::into), &keeper)
        }
        Errand::Timestamps { authority } => {
            let file = descriptor.context("the file for the tokens is missing")?;
            stamper::run(&orders, authority, file.into(), &keeper)
        }
    }
}

fn channel(stream: impl AsFd) -> io::Result<Channel> {
    Ok(UnixStream::from(stream.as_fd().try_clone_to_owned()?).into())
}
