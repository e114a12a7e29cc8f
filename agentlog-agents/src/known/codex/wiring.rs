//! Gives Codex its exporter and hooks through `-c`.

use agentlog_ledger::event::claim::Channel;
use serde_json::Value;

use super::rules::{overrides, own_folder};
use crate::settings;
use crate::wiring::{REDIRECT_QUERY, Wiring, flag_values, has_flag, hook_command};

const EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "Stop",
    "SessionEnd",
];

pub fn wire(wiring: &mut Wiring) {
    let Some(typed) = wiring.typed() else { return };
    let mut files = wiring.settings_files.clone();
    // A repository's own settings cannot choose where telemetry goes.
    files.retain(|file| file.starts_with(own_folder(wiring.places)) || file.starts_with("/etc"));
    let profiles = flag_values(&typed, &["-p", "--profile"]).into_iter();
    files.extend(
        profiles.map(|(_, name)| own_folder(wiring.places).join(format!("{name}.config.toml"))),
    );
    let mut layers: Vec<_> = files.iter().filter_map(|file| settings::load(file)).collect();
    let overrides = overrides(&typed);
    // The last `-c` for a key wins, so ours has to follow the user's.
    let after = overrides.iter().rfind(|(_, layer)| layer["otel"].get("exporter").is_some());
    let after = after.map_or(0, |(at, _)| at + 1);
    layers.extend(overrides.into_iter().map(|(_, layer)| layer));

    let exporter = exporter(wiring, &layers);
    wiring.insert(after, as_overrides(exporter));

    let command = Value::from(hook_command(wiring.program, "codex"));
    let hook =
        |event| format!("hooks.{event}=[{{hooks=[{{type=\"command\",command={command}}}]}}]");
    wiring.insert(0, as_overrides(EVENTS.iter().map(hook).collect()));
    wiring.wired.push(Channel::Hook);

    let mut trusted =
        layers.iter().filter_map(|layer| layer["hooks"]["state"].as_object()).flatten();
    if !trusted.any(|(source, _)| source.contains("session-flags"))
        && !has_flag(&typed, &["--dangerously-bypass-hook-trust"])
    {
        wiring.note(
            "Codex skips hooks until you trust them. To record each call as it starts, trust \
             agentlog's once, when `agentlog run -- codex` asks or in /hooks",
        );
    }
    if !flag_values(&typed, &["--remote"]).is_empty() || has_flag(&typed, &["--cloud"]) {
        wiring.note("Codex will run its tools on another server, where they cannot be recorded");
    }
}

fn as_overrides(settings: Vec<String>) -> impl Iterator<Item = String> {
    settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting])
}

/// Codex has room for one exporter. The user's is kept working by sending Codex on to it.
fn exporter(wiring: &mut Wiring, layers: &[Value]) -> Vec<String> {
    let Some(endpoint) = &wiring.endpoint else { return Vec::new() };
    let receiver = format!("{endpoint}/v1/logs");
    let endpoint = Value::from(&*receiver);
    let own = layers.iter().rev().find_map(|layer| layer["otel"].get("exporter"));
    let Some(own) = own.filter(|own| *own != "none") else {
        wiring.wired.push(Channel::Otlp);
        return vec![
            format!("otel.exporter={{otlp-http={{endpoint={endpoint},protocol=\"json\"}}}}"),
            "otel.log_user_prompt=true".to_owned(),
        ];
    };
    let Some(collector) = redirectable(&own["otlp-http"]) else {
        wiring.note(
            "your own telemetry exporter is left as it is, so Codex will not report who approved \
             each call. agentlog can share an `otlp-http` exporter that has no Authorization header",
        );
        return Vec::new();
    };
    let endpoint = Value::from(format!("{receiver}?{REDIRECT_QUERY}{collector}"));
    wiring.wired.push(Channel::Otlp);
    let mut ours = own["otlp-http"].clone();
    ours["endpoint"] = endpoint.clone();
    // An override merges with a file, but replaces an earlier override whole.
    let typed = wiring.typed().unwrap_or_default();
    let was_typed =
        overrides(&typed).iter().any(|(_, layer)| layer["otel"].get("exporter").is_some());
    match toml::Value::try_from(ours) {
        Ok(ours) if was_typed => vec![format!("otel.exporter={{otlp-http={ours}}}")],
        _ => vec![format!("otel.exporter.otlp-http.endpoint={endpoint}")],
    }
}

/// An HTTP client drops its credentials when it is redirected to another host, and an address that
/// may hold some must stay off the command line.
fn redirectable(exporter: &Value) -> Option<&str> {
    let mut headers = exporter["headers"].as_object().into_iter().flatten();
    let is_dropped = |name: &str| name.ends_with("authorization") || name == "cookie";
    let authenticates = headers.any(|(name, _)| is_dropped(&name.to_lowercase()));
    let endpoint =
        exporter["endpoint"].as_str().filter(|endpoint| !endpoint.contains(['@', '$', '?']));
    endpoint.filter(|_| !authenticates)
}
