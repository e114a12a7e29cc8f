//! Has a timestamp authority sign each anchor, and keeps its answers beside the ledger.

use std::fs::File;
use std::io::Write;

use agentlog_sys::channel::Channel;
use anyhow::Result;

use super::outbox::{Keeper, Outbox, Recipient};
use super::web;
use crate::timestamp::Request;

struct Stamper {
    authority: String,
    file: File,
}

pub fn run(anchors: &Channel, authority: String, file: File, keeper: &Keeper) -> Result<()> {
    let outbox = Outbox::open(Stamper { authority, file }, keeper);
    while let Some(anchor) = anchors.receive()? {
        outbox.post(anchor);
    }
    Outbox::close([outbox]);
    Ok(())
}

impl Recipient for Stamper {
    type Item = String;
    const NOUN: &str = "timestamp";
    const CODES: [&str; 2] = ["timestamp_failed", "timestamp_recovered"];
    const IS_CUMULATIVE: bool = true;

    fn name(&self) -> String {
        "the authority".into()
    }

    fn deliver(&mut self, anchor: &String) -> Result<()> {
        let request = Request::new(anchor)?;
        let response =
            web::post(&self.authority, "application/timestamp-query", request.to_der()?)?;
        let line = serde_json::to_string(&request.accept(&response)?)? + "\n";
        self.file.write_all(line.as_bytes())?;
        Ok(self.file.sync_data()?)
    }
}
