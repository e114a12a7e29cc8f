//! Reads the permissions in Codex's configuration, its rule files and its command line.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use agentlog_ledger::event::authority::{Effect, Rule, Subject};
use regex::Regex;
use serde_json::Value;

use crate::places::Places;
use crate::rule::{self, Roots};
use crate::settings::{self, strings};
use crate::wiring::{flag_values, has_flag};

pub const FOLDER_VARIABLE: &str = "CODEX_HOME";

pub fn own_folder(places: &Places) -> PathBuf {
    places.chosen(FOLDER_VARIABLE, ".codex")
}

pub fn user_sources(places: &Places) -> Vec<PathBuf> {
    let in_folder =
        |folder: PathBuf| ["config.toml", "hooks.json", "rules"].map(|it| folder.join(it));
    [own_folder(places), places.workspace.join(".codex")].into_iter().flat_map(in_folder).collect()
}

pub fn in_file(file: &Path, text: &str, places: &Places) -> Result<Vec<Rule>, String> {
    if file.extension().is_some_and(|extension| extension == "rules") {
        return Ok(in_rule_file(text));
    }
    Ok(in_settings(&settings::document(file, text)?, places.roots()))
}

fn in_settings(settings: &Value, roots: Roots) -> Vec<Rule> {
    let mut rules = settings::programs(settings);
    let sandbox = &settings["sandbox_workspace_write"];
    for (subject, key) in [
        (Subject::Mode, "approval_policy"),
        (Subject::Sandbox, "sandbox_mode"),
        (Subject::Other, "approvals_reviewer"),
    ] {
        rules.extend(strings(&settings[key]).map(|value| Rule::setting(subject, value)));
    }
    rules.extend(strings(&sandbox["writable_roots"]).map(|path| settings::writable(path, roots)));
    if sandbox["network_access"] == true {
        rules.push(Rule::new(Effect::Allow, Subject::Host, "*", rule::wildcard("*")));
    }
    rules
}

pub fn in_arguments(arguments: &[String], places: &Places) -> Vec<Rule> {
    let roots = places.roots();
    let layers = overrides(arguments);
    let mut rules: Vec<_> =
        layers.iter().flat_map(|(_, layer)| in_settings(layer, roots)).collect();
    let bypasses = has_flag(arguments, &["--dangerously-bypass-approvals-and-sandbox", "--yolo"]);
    for (subject, flags, widest) in [
        (Subject::Mode, ["-a", "--ask-for-approval"], "never"),
        (Subject::Sandbox, ["-s", "--sandbox"], "danger-full-access"),
    ] {
        let given = flag_values(arguments, &flags).pop().map(|(_, value)| value);
        rules.extend(
            bypasses.then_some(widest).or(given).map(|value| Rule::setting(subject, value)),
        );
    }
    let folders = flag_values(arguments, &["--add-dir"]).into_iter();
    rules.extend(folders.map(|(_, path)| settings::writable(path, roots)));
    rules
}

/// Each `-c key=value` as a configuration of its own, with the position of its argument.
pub fn overrides(arguments: &[String]) -> Vec<(usize, Value)> {
    let parse = |(at, setting): (usize, &str)| {
        let (key, value) = setting.split_once('=')?;
        let as_text = || toml::from_str(&format!("{key}={}", Value::from(value)));
        Some((at, toml::from_str(setting).or_else(|_| as_text()).ok()?))
    };
    flag_values(arguments, &["-c", "--config"]).into_iter().filter_map(parse).collect()
}

/// Rule files are Starlark. Only calls of `prefix_rule` with a literal pattern are read.
fn in_rule_file(text: &str) -> Vec<Rule> {
    static DECISION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"decision *= *["']([a-z]+)"#).expect("a valid expression"));
    let code: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let parse = |call: &str| {
        let list = call.split_once("pattern")?.1.trim_start().strip_prefix('=')?;
        let words: Vec<Value> = serde_json::from_value(leading_list(list.trim_start())?).ok()?;
        let effect = match DECISION.captures(call).as_ref().map(|found| &found[1]) {
            Some("forbidden") => Effect::Deny,
            Some("prompt") => Effect::Ask,
            _ => Effect::Allow,
        };
        let choices = |quote: fn(&str) -> String, word| {
            strings(word).map(quote).collect::<Vec<_>>().join("|")
        };
        let scope: Vec<_> = words.iter().map(|word| choices(str::to_owned, word)).collect();
        let pattern: Vec<_> =
            words.iter().map(|word| format!("(?:{})", choices(regex::escape, word))).collect();
        let matcher = rule::expression(format!("(?s){}(?: .*)?", pattern.join(" ")));
        Some(Rule::new(effect, Subject::Command, &scope.join(" "), matcher))
    };
    code.join("\n").split("prefix_rule(").skip(1).filter_map(parse).collect()
}

/// A Starlark list of strings is also a TOML one, with either quote and a trailing comma.
fn leading_list(text: &str) -> Option<Value> {
    let parse = |(end, _)| toml::from_str::<Value>(&format!("list = {}", &text[..=end])).ok();
    Some(text.match_indices(']').take(32).find_map(parse)?["list"].take())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::tests::covers;

    #[test]
    fn reads_prefix_rules() {
        let rules = in_rule_file(
            "# prefix_rule(pattern=[\"old\"])\nprefix_rule(pattern=[\"ls\"])\n\
             prefix_rule(\n  pattern = ['git', [\"push\", \"reset\"],],\n  decision = \"forbidden\",\n)",
        );
        let scopes: Vec<_> = rules.iter().map(|rule| (rule.effect, rule.scope.as_str())).collect();
        assert_eq!(scopes, [(Effect::Allow, "ls"), (Effect::Deny, "git push|reset")]);
        assert!(
            covers(&rules[1].matcher, "git reset -q") && !covers(&rules[1].matcher, "git pull")
        );
    }
}
