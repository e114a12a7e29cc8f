//! What agents send: every input is read as each agent's hook, and as telemetry.

use std::path::Path;
use std::sync::LazyLock;

use clap::ValueEnum;

use super::Target;
use crate::agents::rule::Roots;
use crate::agents::{Reader, read_hook, read_otlp};
use crate::event::claim::Agent;
use crate::scrub::Scrubber;

static SCRUBBER: LazyLock<Scrubber> = LazyLock::new(|| Scrubber::new([0; 32]));

pub const HOOK: Target = Target {
    parse: |bytes| {
        let roots = Roots { home: Path::new("/home/dev"), workspace: Path::new("/home/dev/shop") };
        let reader = Reader { scrubber: &SCRUBBER, roots };
        let mut reports = read_otlp(bytes, reader).unwrap_or_default();
        if let Ok(payload) = serde_json::from_slice(bytes) {
            let read = |agent: &Agent| read_hook(*agent, &payload, reader);
            reports.extend(Agent::value_variants().iter().filter_map(read).flatten());
        }
        !reports.is_empty()
    },
    seeds: || include_str!("messages.jsonl").lines().map(Vec::from).collect(),
};
