//! Writes all of a session's Parquet files to a private folder, before any is published.

use std::fs::File;
use std::path::PathBuf;

use agentlog_ledger::store::Verified;
use anyhow::{Context, Result};
use serde_json::json;

use super::events_file::{EventsFile, GAPS_KEY};
use super::layout;
use crate::analysis::{Database, sql, time_value};
use crate::export::{Events, gaps};
use crate::scratch::Scratch;

pub struct Staging(Scratch);

impl Staging {
    pub fn write(events: Events, verified: &Verified, is_filtered: bool) -> Result<Self> {
        let staging = Self(Scratch::create().context("cannot make a folder; check TMPDIR")?);

        // DuckDB would hold every line in memory, so this view comes straight from the ledger.
        let gaps = gaps::statement(&verified.report).map(|it| it.to_string());
        let mut file = EventsFile::new(File::create(staging.path("events"))?, gaps.clone())?;
        events.each(verified, &events.options(false, true), |entries| {
            entries.iter().try_for_each(|it| file.add(it))
        })?;
        file.finish()?;

        let paths: Vec<_> = layout::views().map(|view| staging.path(view)).collect();
        let database = Database::open_with_outputs([verified.clone()], &paths)?;
        let started = verified.session.header().map(|header| header.started).unwrap_or_default();
        let [since, until] = [events.filter.since, events.filter.until]
            .map(|moment| moment.map(|moment| time_value(moment.resolve(started))));
        for view in layout::views().filter(|&view| view != "events") {
            let copy = match view {
                _ if !is_filtered => sql!("export/whole"),
                // They say how far the other rows can be trusted.
                "sessions" | "losses" => sql!("export/whole"),
                // Their rows are not lines.
                "conversations" | "attributions" => sql!("export/whole"),
                "findings" if events.filter.names_kind("finding") => sql!("export/period"),
                _ => sql!("export/chosen"),
            };
            let (path, chosen) = (staging.path(view), staging.path("events"));
            let parameters = json!({
                "view": view, "path": path, "chosen": chosen, "since": since, "until": until,
            });
            database.define(view)?;
            let copy = gaps.as_ref().map_or(copy.into(), |gaps| with_gaps(copy, gaps));
            database.execute(&copy, parameters).with_context(|| format!("cannot export {view}"))?;
        }
        Ok(staging)
    }

    pub fn path(&self, view: &str) -> PathBuf {
        self.0.path().join(view).with_extension("parquet")
    }
}

/// The options of a `COPY` take no parameters.
fn with_gaps(copy: &str, gaps: &str) -> String {
    const FORMAT: &str = "FORMAT parquet";
    let gaps = gaps.replace('\'', "''");
    copy.replace(FORMAT, &format!("{FORMAT}, KV_METADATA {{{GAPS_KEY}: '{gaps}'}}"))
}
