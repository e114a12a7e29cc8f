//! What agents send: every input is read as each agent's hook, and as telemetry.

use std::path::Path;
use std::sync::LazyLock;

use agentlog_agents::rule::Roots;
use agentlog_agents::{ALL, messages};
use agentlog_patterns::scrub::Scrubber;

use super::Target;

static SCRUBBER: LazyLock<Scrubber> = LazyLock::new(|| Scrubber::new([0; 32]));

pub const HOOK: Target = Target {
    parse: |bytes| {
        let roots = Roots { home: Path::new("/home/dev"), workspace: Path::new("/home/dev/shop") };
        let reader = messages::reader(&SCRUBBER, roots);
        let mut reports = messages::telemetry(bytes, reader).unwrap_or_default();
        if let Ok(payload) = serde_json::from_slice(bytes) {
            let read = |agent| messages::hook(agent, &payload, reader);
            reports.extend(ALL.iter().copied().filter_map(read).flatten());
        }
        !reports.is_empty()
    },
    seeds: || include_str!("messages.jsonl").lines().map(Vec::from).collect(),
};
