//! Reads the permissions in Gemini CLI's settings, its policy files and its command line.

use std::path::{Path, PathBuf};

use agentlog_ledger::event::authority::{Effect, Matcher, Rule, Subject};
use serde_json::Value;

use crate::places::Places;
use crate::rule::{self, Roots};
use crate::settings::{self, strings};
use crate::wiring::{flag_values, has_flag};

const SHELL_TOOL: &str = "run_shell_command";
pub const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
pub const SYSTEM_VARIABLE: &str = "GEMINI_CLI_SYSTEM_SETTINGS_PATH";
pub const DEFAULTS_VARIABLE: &str = "GEMINI_CLI_SYSTEM_DEFAULTS_PATH";

fn system_file(places: &Places) -> PathBuf {
    places.chosen(SYSTEM_VARIABLE, "/etc/gemini-cli/settings.json")
}

pub fn defaults_file(places: &Places) -> PathBuf {
    places.chosen(DEFAULTS_VARIABLE, system_file(places).with_file_name("system-defaults.json"))
}

pub fn system_sources(places: &Places) -> Vec<PathBuf> {
    vec![defaults_file(places), system_file(places), "/etc/gemini-cli/policies".into()]
}

pub fn user_sources(places: &Places) -> Vec<PathBuf> {
    let below = |top: PathBuf| [".gemini/settings.json", ".gemini/policies"].map(|it| top.join(it));
    [places.chosen(HOME_VARIABLE, ""), places.workspace.clone()]
        .into_iter()
        .flat_map(below)
        .collect()
}

pub fn in_file(file: &Path, text: &str, places: &Places) -> Result<Vec<Rule>, String> {
    let settings = settings::document(file, text)?;
    let mut rules = in_settings(&settings, places.roots());
    for table in settings["rule"].as_array().into_iter().flatten() {
        let priority = Some(priority(table, file, places));
        rules.extend(policy_rule(table).into_iter().map(|rule| Rule { priority, ..rule }));
    }
    Ok(rules)
}

/// An administrator's rule outranks a user's, and that a project's, whatever their own numbers.
fn priority(table: &Value, file: &Path, places: &Places) -> u32 {
    let tier = match file {
        _ if file.starts_with(places.chosen(HOME_VARIABLE, "").join(".gemini")) => 4,
        _ if file.starts_with(places.workspace.join(".gemini")) => 3,
        _ => 5,
    };
    tier * 1000 + table["priority"].as_u64().unwrap_or(0).min(999) as u32
}

fn in_settings(settings: &Value, roots: Roots) -> Vec<Rule> {
    let mut rules = settings::programs(settings);
    let tools = &settings["tools"];
    rules.extend(strings(&tools["allowed"]).map(|text| tool(Effect::Allow, text)));
    rules.extend(strings(&tools["exclude"]).map(|text| tool(Effect::Deny, text)));
    let modes = strings(&settings["general"]["defaultApprovalMode"]);
    rules.extend(modes.map(|mode| Rule::setting(Subject::Mode, mode)));
    let sandbox = tools["sandbox"].as_bool().map(|on| if on { "on" } else { "off" });
    rules.extend(
        sandbox.or(tools["sandbox"].as_str()).map(|kind| Rule::setting(Subject::Sandbox, kind)),
    );
    let folders = strings(&settings["context"]["includeDirectories"]);
    rules.extend(folders.map(|path| settings::writable(path, roots)));
    rules
}

pub fn in_arguments(arguments: &[String], places: &Places) -> Vec<Rule> {
    let roots = places.roots();
    let listed =
        |flag| flag_values(arguments, &[flag]).into_iter().flat_map(|(_, list)| list.split(','));
    let mode = has_flag(arguments, &["-y", "--yolo"])
        .then_some("yolo")
        .or(listed("--approval-mode").last());
    let mut rules = Vec::from_iter(mode.map(|mode| Rule::setting(Subject::Mode, mode)));
    rules.extend(listed("--allowed-tools").map(|text| tool(Effect::Allow, text.trim())));
    rules.extend(listed("--include-directories").map(|path| settings::writable(path, roots)));
    rules
}

/// `read_file`, or `run_shell_command(git)`.
fn tool(effect: Effect, text: &str) -> Rule {
    match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some((SHELL_TOOL | "ShellTool", prefix)) => {
            Rule { scope: text.to_owned(), ..command(effect, prefix) }
        }
        _ => Rule::new(effect, Subject::Tool, text, rule::wildcard(text)),
    }
}

fn command(effect: Effect, prefix: &str) -> Rule {
    Rule::new(effect, Subject::Command, prefix, rule::wildcard(&format!("{} *", prefix.trim())))
}

fn policy_rule(table: &Value) -> Vec<Rule> {
    let effect = match table["decision"].as_str() {
        Some("allow") => Effect::Allow,
        Some("deny") => Effect::Deny,
        _ => Effect::Ask,
    };
    if table.get("commandPrefix").is_some() {
        return strings(&table["commandPrefix"]).map(|prefix| command(effect, prefix)).collect();
    }
    let server =
        table["mcpName"].as_str().map(|server| format!("mcp_{server}_")).unwrap_or_default();
    let mut names: Vec<_> = strings(&table["toolName"]).collect();
    if names.is_empty() {
        names.push("*");
    }
    // These are JavaScript expressions over the call's JSON, which no effect can be held to.
    let condition = table["commandRegex"].as_str().or(table["argsPattern"].as_str());
    let rule = |name| match condition {
        Some(condition) => Rule::new(
            effect,
            Subject::Tool,
            &format!("{server}{name} /{condition}/"),
            Matcher::default(),
        ),
        None => tool(effect, &format!("{server}{name}")),
    };
    names.into_iter().map(rule).collect()
}
