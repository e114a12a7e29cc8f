//! Gives Copilot CLI its hooks as one more plugin, which the recorder keeps in the store.

use std::path::Path;

use agentlog_ledger::event::claim::Channel;
use serde_json::{Value, json};

use crate::settings;
use crate::wiring::{Wiring, WiringFile, hook_words};

const EVENTS: &[&str] = &[
    "sessionStart",
    "userPromptSubmitted",
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "agentStop",
    "sessionEnd",
];

pub fn files(program: &Path) -> Vec<WiringFile> {
    let hook = hook_words(program, "copilot");
    let ours = json!([{"type": "command", "exec": hook[0], "args": hook[1..]}]);
    let hooks: Value = EVENTS.iter().map(|event| (*event, ours.clone())).collect();
    let description = "Reports prompts, calls and approvals to agentlog";
    let plugin = json!({"name": "agentlog", "description": description, "hooks": hooks});
    vec![("copilot/plugin.json", format!("{plugin:#}\n"))]
}

pub fn wire(wiring: &mut Wiring) {
    if wiring.typed().is_none() {
        return;
    }
    let disables =
        |file: &Path| settings::load(file).is_some_and(|it| it["disableAllHooks"] == true);
    if let Some(file) = wiring.settings_files.iter().find(|file| disables(file)) {
        let file = file.display().to_string();
        wiring.note(format!("{file} sets disableAllHooks, so Copilot may report no tool calls"));
    }
    let option = format!("--plugin-dir={}", wiring.folder.join("copilot").display());
    wiring.insert(0, [option]);
    wiring.wired.push(Channel::Hook);
}
