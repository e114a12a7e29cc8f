//! Gives Claude Code its hooks through `--settings`, and its exporter through the environment.
//! Where its arguments are out of reach, a variable names a plugin that has the same hooks.

use std::path::Path;

use agentlog_ledger::event::claim::Channel;
use agentlog_patterns::scrub::Scrubber;
use serde_json::{Value, json};

use super::rules;
use crate::client::AGENT_VARIABLE;
use crate::settings::{self, json_with_comments};
use crate::wiring::{Wiring, WiringFile, flag_values, has_flag, hook_command, hook_words};

const PLUGIN: &str = "claude";

/// Not every event: some, such as `WorktreeCreate`, expect the hook to do the work.
const EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PermissionDenied",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "ConfigChange",
    "DirectoryAdded",
    "InstructionsLoaded",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "SessionEnd",
];

pub fn files(program: &Path) -> Vec<WiringFile> {
    let ours = hook_without_shell(&hook_words(program, "claude"));
    let hooks: Value = EVENTS.iter().map(|event| (*event, json!([{"hooks": [ours]}]))).collect();
    let manifest = json!({"name": "agentlog", "description": "Reports tool calls to agentlog"});
    vec![
        ("claude/.claude-plugin/plugin.json", format!("{manifest:#}\n")),
        ("claude/hooks/hooks.json", format!("{:#}\n", json!({"hooks": hooks}))),
    ]
}

pub fn wire(wiring: &mut Wiring) {
    let Some(typed) = wiring.typed() else {
        // It gets no exporter, as other programs read those variables too.
        wiring.append("CLAUDE_CODE_PLUGIN_DIRS", ":", wiring.folder.join(PLUGIN));
        return wiring.wired.push(Channel::Hook);
    };
    let mut layers: Vec<_> =
        wiring.settings_files.iter().filter_map(|file| settings::load(file)).collect();
    let given = flag_values(&typed, &["--settings"]).pop();
    let own = given.map_or(Some(json!({})), |(_, value)| own_settings(value, wiring));
    layers.extend(own.clone());
    match own.and_then(|own| with_hooks(own, wiring.program)) {
        Some(merged) => {
            // A second `--settings` might replace the first, so the two become one.
            if let (Some((at, value)), Some(arguments)) = (given, &mut wiring.arguments) {
                let flag = if typed[at] == value { at - 1 } else { at };
                arguments.drain(flag..=at);
            }
            wiring.insert(0, ["--settings".to_owned(), merged.to_string()]);
            wiring.set(AGENT_VARIABLE, "claude");
            wiring.wired.push(Channel::Hook);
        }
        None => wiring.note(
            "hooks were not added, as your --settings file cannot be read or holds secrets that \
             a command line would expose. Add `agentlog hook claude` to its hooks",
        ),
    }
    let is_off =
        |layer: &Value| layer["disableAllHooks"] == true || layer["allowManagedHooksOnly"] == true;
    if layers.iter().any(is_off) || has_flag(&typed, &["--bare", "--safe-mode"]) {
        wiring.note("Claude Code is set to skip hooks, so prompts will not be recorded");
    }
    export(wiring, &layers);
}

fn own_settings(value: &str, wiring: &Wiring) -> Option<Value> {
    if value.trim_start().starts_with('{') {
        return json_with_comments(value).ok();
    }
    let file = wiring.places.workspace.join(value);
    let mut own = settings::load(&file).filter(|own| !Scrubber::finds_secret(&own.to_string()))?;
    // A rule such as `Edit(/src)` starts from its file, and must mean the same without it.
    let root = format!("(/{}/", rules::root_of(&file, wiring.places).display());
    let lists = own.get_mut("permissions").and_then(Value::as_object_mut).into_iter().flatten();
    for rule in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
        if let Some((tool @ ("Read" | "Edit"), path)) =
            rule.as_str().and_then(|rule| rule.split_once("(/"))
            && !path.starts_with('/')
        {
            *rule = format!("{tool}{root}{path}").into();
        }
    }
    Some(own)
}

fn hook_without_shell(words: &[String]) -> Value {
    json!({"type": "command", "command": words[0], "args": words[1..], "timeout": 5})
}

fn with_hooks(mut settings: Value, program: &Path) -> Option<Value> {
    // Older versions ignore `args`, and give `command` to a shell. That must work too.
    let ours = match &hook_words(program, "claude")[..] {
        words @ [small, _] if shell_words::quote(small) == *small => hook_without_shell(words),
        _ => json!({"type": "command", "command": hook_command(program, "claude"), "timeout": 5}),
    };
    let ours = json!({"hooks": [ours]});
    let hooks = settings.as_object_mut()?.entry("hooks").or_insert(json!({})).as_object_mut()?;
    for event in EVENTS {
        hooks.entry(*event).or_insert(json!([])).as_array_mut()?.push(ours.clone());
    }
    Some(settings)
}

fn export(wiring: &mut Wiring, layers: &[Value]) {
    let configured = |name: &str| {
        let in_settings = layers.iter().find_map(|layer| layer["env"][name].as_str());
        in_settings.map(str::to_owned).or(wiring.variable(name)).filter(|value| value != "none")
    };
    let enabled = configured("CLAUDE_CODE_ENABLE_TELEMETRY");
    let others =
        configured("OTEL_METRICS_EXPORTER").or(configured("OTEL_TRACES_EXPORTER")).is_some();
    // Switching telemetry on would also wake any exporter that the user has left switched off.
    let wakes_others = others && !matches!(enabled.as_deref(), Some("1" | "true"));
    if configured("OTEL_LOGS_EXPORTER").is_some() || wakes_others {
        return wiring.note(
            "your own telemetry settings are left as they are, so who approved each call is \
             inferred from the hooks",
        );
    }
    let Some(endpoint) = wiring.endpoint.clone() else { return };
    wiring.set("CLAUDE_CODE_ENABLE_TELEMETRY", "1");
    wiring.set("OTEL_LOGS_EXPORTER", "otlp");
    wiring.set("OTEL_EXPORTER_OTLP_LOGS_PROTOCOL", "http/json");
    wiring.set("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", format!("{endpoint}/v1/logs"));
    wiring.set("OTEL_EXPORTER_OTLP_LOGS_COMPRESSION", "none");
    wiring.set("OTEL_LOGS_EXPORT_INTERVAL", "500");
    if !others {
        wiring.set("OTEL_LOG_TOOL_DETAILS", "1");
    }
    wiring.wired.push(Channel::Otlp);
}
