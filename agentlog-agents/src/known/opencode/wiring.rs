//! Gives opencode a plugin, which the recorder keeps in the store, through its inline settings.

use std::path::Path;

use agentlog_ledger::event::claim::Channel;
use serde_json::{Value, json};

use super::rules::{APPROVING_OPTIONS, config_folder};
use crate::known::generic::CALL_VARIABLE;
use crate::settings;
use crate::wiring::{Wiring, WiringFile, flag_values, has_flag};

const PLUGIN: &str = "opencode.js";
const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
/// Names the variables that the plugin takes out of the environment again when it is loaded.
const BORROWED_VARIABLE: &str = "AGENTLOG_UNTIL_LOADED";
const RETRIES_VARIABLE: &str = "npm_config_fetch_retries";

pub fn files(program: &Path) -> Vec<WiringFile> {
    let setup = json!({
        "program": program.to_string_lossy(),
        "approvingOptions": APPROVING_OPTIONS,
        "borrowed": BORROWED_VARIABLE,
        "callVariable": CALL_VARIABLE,
        "configVariable": CONFIG_VARIABLE,
    });
    vec![(PLUGIN, include_str!("plugin.js").replace("__SETUP__", &setup.to_string()))]
}

pub fn wire(wiring: &mut Wiring) {
    let arguments = wiring.arguments.iter().flatten().map(agentlog_ledger::text::from_os);
    let arguments: Vec<_> = arguments.collect();
    let is_on = |flag: String| matches!(&*flag.to_lowercase(), "true" | "1");
    if has_flag(&arguments, &["--pure"]) || wiring.variable("OPENCODE_PURE").is_some_and(is_on) {
        return wiring.note("opencode loads no plugin in pure mode, so it reports no tool calls");
    }
    if arguments.first().is_some_and(|command| command == "attach")
        || !flag_values(&arguments, &["--attach"]).is_empty()
    {
        return wiring.note(
            "the server that opencode attaches to does the work, outside this recording. Record \
             that with `agentlog run -- opencode serve`",
        );
    }
    let own = wiring.variable(CONFIG_VARIABLE);
    let Some(config) = with_plugin(own.as_deref().unwrap_or("{}"), &wiring.folder.join(PLUGIN))
    else {
        return wiring.note(format!(
            "{CONFIG_VARIABLE} is not a JSON object with a list of plugins, so it is left as it \
             is, and opencode reports no tool calls"
        ));
    };
    wiring.set(CONFIG_VARIABLE, config.to_string());
    wiring.wired.push(Channel::Hook);

    // Before it loads any plugin, opencode waits for a package that ours does not need. With no
    // network, its retries would hold up every start for over a minute.
    let is_installed = config_folder(wiring.places).join("node_modules").exists();
    if !is_installed && wiring.variable(RETRIES_VARIABLE).is_none() {
        wiring.set(RETRIES_VARIABLE, "0");
        wiring.set(BORROWED_VARIABLE, RETRIES_VARIABLE);
    }
}

/// Ours comes last, so that it sees each call as the user's plugins left it.
fn with_plugin(own: &str, plugin: &Path) -> Option<Value> {
    let mut config = settings::json_with_comments(own).ok()?;
    let plugins = config.as_object_mut()?.entry("plugin").or_insert(json!([])).as_array_mut()?;
    let ours = Value::from(plugin.to_string_lossy());
    plugins.retain(|other| *other != ours);
    plugins.push(ours);
    Some(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_inline_settings_are_kept_or_left_alone() {
        let add = |own| with_plugin(own, Path::new("/p.js"));
        let own = r#"{"model": "m", /* why */ "plugin": ["/p.js", "theirs"]}"#;
        assert_eq!(add(own), Some(json!({"model": "m", "plugin": ["theirs", "/p.js"]})));
        for broken in ["{", "[]", r#"{"plugin": 1}"#] {
            assert_eq!(add(broken), None);
        }
    }
}
