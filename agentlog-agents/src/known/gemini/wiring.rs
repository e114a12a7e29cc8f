//! Gives Gemini CLI its hooks through a system defaults file, and its exporter through the
//! environment. Gemini accepts that file only from root, so the recorder keeps one in the store.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use agentlog_ledger::event::claim::Channel;
use serde_json::{Value, json};

use super::rules::{DEFAULTS_VARIABLE, HOME_VARIABLE, defaults_file};
use crate::settings;
use crate::wiring::{Wiring, WiringFile, hook_command};

const DEFAULTS_FILE: &str = "gemini.json";

const EVENTS: &[&str] = &[
    "SessionStart",
    "BeforeAgent",
    "BeforeTool",
    "Notification",
    "AfterTool",
    "AfterAgent",
    "SessionEnd",
];

pub fn files(program: &Path) -> Vec<WiringFile> {
    let command = hook_command(program, "gemini");
    let ours = json!([{"hooks": [{"type": "command", "command": command, "timeout": 5000}]}]);
    let hooks: Value = EVENTS.iter().map(|event| (*event, ours.clone())).collect();
    vec![(DEFAULTS_FILE, format!("{:#}\n", json!({"hooks": hooks})))]
}

pub fn wire(wiring: &mut Wiring) {
    let ours = wiring.folder.join(DEFAULTS_FILE);
    let is_trusted = |path: &Path| {
        path.metadata().map_or(true, |folder| folder.uid() == 0 && folder.mode() & 0o022 == 0)
    };
    let defaults = &defaults_file(wiring.places);
    let obstacle = if defaults.exists() && *defaults != ours {
        Some(format!("{} would be displaced", defaults.display()))
    } else {
        let folder = ours.ancestors().find(|folder| !is_trusted(folder));
        folder.map(|folder| format!("others than root can write to {}", folder.display()))
    };
    if let Some(obstacle) = obstacle {
        wiring.note(format!(
            "Gemini's hooks were not added, as {obstacle}. To record each call as it starts, copy \
             the hooks in {} into your Gemini settings once",
            ours.display()
        ));
    } else {
        wiring.set(DEFAULTS_VARIABLE, ours);
        wiring.wired.push(Channel::Hook);
    }
    if is_distrusted(wiring) {
        wiring.note(
            "Gemini runs no hooks in a folder that it does not trust, so its calls are recorded \
             late and without their output",
        );
    }
    export(wiring);
}

/// The entry for the nearest folder decides. Of a folder with none, Gemini asks.
fn is_distrusted(wiring: &Wiring) -> bool {
    let file = wiring.places.chosen(HOME_VARIABLE, "").join(".gemini/trustedFolders.json");
    let folders = settings::load(&file).unwrap_or_default();
    let entry = wiring.places.workspace.ancestors().find_map(|it| folders.get(it.to_str()?));
    entry.is_some_and(|entry| entry == "DO_NOT_TRUST")
        && wiring.variable("GEMINI_CLI_TRUST_WORKSPACE").is_none_or(|it| it != "true")
}

fn export(wiring: &mut Wiring) {
    let layers: Vec<_> =
        wiring.settings_files.iter().filter_map(|file| settings::load(file)).collect();
    let has_own = match wiring.variable("GEMINI_TELEMETRY_ENABLED") {
        Some(flag) => flag == "true" || flag == "1",
        None => layers.iter().any(|layer| layer["telemetry"]["enabled"] == true),
    };
    // A file or cloud target that is set but switched off must not be switched on.
    let has_outfile = wiring.variable("GEMINI_TELEMETRY_OUTFILE").is_some()
        || layers.iter().any(|layer| layer["telemetry"]["outfile"].is_string());
    if has_own || has_outfile {
        return wiring.note(
            "your own telemetry settings are left as they are, so each call's decision is \
             inferred from the hooks",
        );
    }
    let Some(endpoint) = wiring.endpoint.clone() else { return };
    wiring.set("GEMINI_TELEMETRY_ENABLED", "true");
    wiring.set("GEMINI_TELEMETRY_TARGET", "local");
    wiring.set("GEMINI_TELEMETRY_OTLP_PROTOCOL", "http");
    wiring.set("GEMINI_TELEMETRY_OTLP_ENDPOINT", endpoint);
    wiring.wired.push(Channel::Otlp);
}
