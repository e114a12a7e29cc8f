//! Gives Gemini CLI its hooks through a system defaults file, and its exporter through the
//! environment. Gemini accepts that file only from root, so the recorder keeps one in the store.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use agentlog_ledger::event::claim::{Agent, Channel};
use serde_json::{Value, json};

use crate::settings;
use crate::wiring::{Wiring, hook_command};

const EVENTS: &[&str] = &[
    "SessionStart",
    "BeforeAgent",
    "BeforeTool",
    "Notification",
    "AfterTool",
    "AfterAgent",
    "SessionEnd",
];

fn file(store: &Path) -> PathBuf {
    store.join("wiring/gemini.json")
}

/// Runs as root, and so takes nothing from the caller.
pub fn install(store: &Path) -> io::Result<()> {
    let command = hook_command(&std::env::current_exe()?.with_file_name("agentlog"), "gemini");
    let ours = json!([{"hooks": [{"type": "command", "command": command, "timeout": 5000}]}]);
    let hooks: Value = EVENTS.iter().map(|event| (*event, ours.clone())).collect();
    let text = format!("{:#}\n", json!({"hooks": hooks}));
    let file = file(store);
    if fs::read(&file).is_ok_and(|installed| installed == text.as_bytes()) {
        return Ok(());
    }
    let folder = file.parent().unwrap_or(store);
    fs::create_dir_all(folder)?;
    fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(text.as_bytes())?;
    new.as_file().set_permissions(Permissions::from_mode(0o644))?;
    new.persist(&file).map(drop).map_err(|failure| failure.error)
}

pub fn wire(wiring: &mut Wiring) {
    let ours = file(&std::path::absolute(wiring.store).unwrap_or_default());
    let is_trusted = |path: &Path| {
        path.metadata().map_or(true, |folder| folder.uid() == 0 && folder.mode() & 0o022 == 0)
    };
    let defaults = &wiring.places.gemini_defaults;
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
        wiring.set("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", ours);
        wiring.wired.push(Channel::Hook);
    }
    export(wiring);
}

fn export(wiring: &mut Wiring) {
    let files = wiring.places.files(Agent::Gemini, true);
    let layers: Vec<_> = files.iter().filter_map(|file| settings::load(file)).collect();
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
