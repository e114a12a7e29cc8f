//! A Hive-partitioned Parquet data set, with one file for each view of each session.
//!
//! A session's files have fixed names, so a later state of it replaces the earlier one and no row
//! is ever there twice. Its receipt says which state that is.

mod events_file;
mod layout;
mod receipt;
mod staging;

use std::fs::File;
use std::io;

use agentlog_ledger::store::Verified;
use anyhow::{Context, Result};

pub use self::receipt::Conflict;
use self::receipt::{Receipt, Scope, Step};
use self::staging::Staging;
use super::{Destination, Events, Transfer};

/// Brings one session up to date in the data set.
pub fn add(destination: &Destination, events: Events, verified: &Verified) -> Result<Transfer> {
    let Some(scope) = Scope::of(verified, events.filter) else { return Ok(Transfer::OutOfRange) };
    let (id, files) = (verified.session.id(), layout::files(&verified.session));
    let earlier = Receipt::load(destination, id)?;
    if let Some(earlier) = &earlier
        && earlier.step_to(&scope, &files, destination)? == Step::Keep
    {
        return Ok(Transfer::Kept);
    }
    let staging = Staging::write(events, verified, scope.is_filtered())?;

    // Marked first, so that a run that fails from here on is finished by the next.
    let stale = earlier.iter().flat_map(|earlier| &earlier.files);
    let stale: Vec<_> = stale.filter(|name| !files.contains(name)).cloned().collect();
    let mut receipt = Receipt { scope, finished: false, files: [&files[..], &stale].concat() };
    receipt.save(destination, id)?;
    stale.iter().try_for_each(|name| destination.remove(name))?;
    let published = layout::views().zip(&files).try_for_each(|(view, name)| {
        let mut staged = File::open(staging.path(view)).context("cannot read a staged file")?;
        destination.put(name, |out| Ok(io::copy(&mut staged, out)?)).map(drop)
    });
    if published.is_err() && earlier.is_none() {
        // The failure to report is the first one.
        let _ = files.iter().try_for_each(|name| destination.remove(name));
    }
    published?;
    (receipt.finished, receipt.files) = (true, files);
    receipt.save(destination, id)?;
    Ok(if earlier.is_some() { Transfer::Replaced } else { Transfer::Added })
}
