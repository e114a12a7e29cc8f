//! Reads the permissions in opencode's settings and on its command line.

use std::path::{Path, PathBuf};

use agentlog_ledger::event::authority::{Effect, Matcher, Rule, Subject};
use agentlog_patterns::wildcard::{self, Reach};
use regex::Regex;
use serde_json::Value;

use crate::places::Places;
use crate::rule::{self, Roots};
use crate::settings::{self, strings};
use crate::wiring::has_flag;

pub const VARIABLES: &[&str] = &["XDG_CONFIG_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"];
pub const APPROVING_OPTIONS: &[&str] = &["--auto", "--yolo", "--dangerously-skip-permissions"];
pub const APPROVING_MODE: &str = "auto-approve";

pub fn config_folder(places: &Places) -> PathBuf {
    places.chosen("XDG_CONFIG_HOME", ".config").join("opencode")
}

fn files_in(folder: &Path) -> [PathBuf; 2] {
    ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name))
}

pub fn system_sources(_: &Places) -> Vec<PathBuf> {
    files_in(Path::new("/etc/opencode")).into()
}

pub fn user_sources(places: &Places) -> Vec<PathBuf> {
    let folder = config_folder(places);
    let mut sources = vec![folder.join("config.json")];
    sources.extend(files_in(&folder));
    sources.push(places.chosen("OPENCODE_CONFIG", &sources[0]));
    // It looks in each folder from the top of the repository down.
    let top = places.workspace.ancestors().position(|folder| folder.join(".git").exists());
    let project: Vec<_> = places.workspace.ancestors().take(top.unwrap_or(0) + 1).collect();
    sources.extend(project.iter().rev().flat_map(|folder| files_in(folder)));
    let hidden = project.into_iter().chain([&*places.home]).map(|it| it.join(".opencode"));
    let chosen = places.chosen("OPENCODE_CONFIG_DIR", folder);
    sources.extend(hidden.chain([chosen]).flat_map(|folder| files_in(&folder)));
    let mut seen = std::collections::HashSet::new();
    sources.retain(|source| seen.insert(source.clone()));
    sources
}

pub fn in_file(file: &Path, text: &str, places: &Places) -> Result<Vec<Rule>, String> {
    let settings = settings::document(file, text)?;
    let mut rules = permissions(&settings, places.roots());
    // A plugin is a name, or a name and its options.
    let plugins = settings["plugin"].as_array().into_iter().flatten();
    let plugins = plugins.filter_map(|plugin| strings(plugin).next());
    rules.extend(plugins.map(|name| Rule::setting(Subject::Hook, &format!("plugin: {name}"))));
    rules.extend(settings::programs(&serde_json::json!({"mcpServers": settings["mcp"]})));
    Ok(rules)
}

pub fn in_arguments(arguments: &[String], _: &Places) -> Vec<Rule> {
    let approves = has_flag(arguments, APPROVING_OPTIONS);
    Vec::from_iter(approves.then(|| Rule::setting(Subject::Mode, APPROVING_MODE)))
}

/// `permission` is an action, or for each name an action, or for each name and pattern one.
pub fn permissions(settings: &Value, roots: Roots) -> Vec<Rule> {
    fn entries(value: &Value) -> Vec<(&str, &Value)> {
        match value {
            Value::Object(fields) => fields.iter().map(|(key, value)| (&**key, value)).collect(),
            _ => vec![("*", value)],
        }
    }
    let mut written = Vec::new();
    // An older form, which only turns whole tools on and off.
    for (name, is_on) in settings["tools"].as_object().into_iter().flatten() {
        let name = if matches!(&**name, "write" | "patch") { "edit" } else { name };
        written.push((name, "*", if is_on == false { Effect::Deny } else { Effect::Allow }));
    }
    for (name, patterns) in entries(&settings["permission"]) {
        for (pattern, action) in entries(patterns) {
            written.extend(serde_json::from_value(action.clone()).map(|it| (name, pattern, it)));
        }
    }
    let rule = |(at, &(name, pattern, effect))| {
        // The last rule that matches wins. One with exceptions is listed, and nothing is held to it.
        let is_exception = |&(later, narrower, other): &(&str, &str, Effect)| {
            other != effect && overlap(name, later) && overlap(pattern, narrower)
        };
        let rule = permission(effect, name, pattern, roots);
        let is_whole = !written[at + 1..].iter().any(is_exception);
        if is_whole { rule } else { Rule { matcher: Matcher::default(), ..rule } }
    };
    written.iter().enumerate().map(rule).collect()
}

fn overlap(one: &str, other: &str) -> bool {
    let covers = |pattern, text| {
        let expression = wildcard::expression(pattern, Reach::Anything);
        Regex::new(&format!("^{expression}$")).is_ok_and(|it| it.is_match(text))
    };
    covers(one, other) || covers(other, one)
}

fn permission(effect: Effect, name: &str, pattern: &str, roots: Roots) -> Rule {
    // Its star also spans folders.
    let path = || {
        let pattern = pattern.replace("$HOME", "~").replace("**", "*").replace('*', "**");
        rule::path(&roots.absolute(&pattern))
    };
    let (subject, matcher) = match (name, pattern) {
        ("edit", "*") => (Subject::Tool, rule::expression("edit|write|apply_patch".into())),
        // That is all but the workspace, which no matcher can say.
        ("external_directory", "*") => (Subject::Write, Matcher::default()),
        (_, "*") => (Subject::Tool, rule::wildcard(name)),
        ("bash", _) => (Subject::Command, rule::wildcard(pattern)),
        ("read", _) => (Subject::Read, path()),
        ("edit" | "external_directory", _) => (Subject::Write, path()),
        _ => (Subject::Tool, Matcher::default()),
    };
    let scope = if pattern == "*" { name.to_owned() } else { format!("{name}({pattern})") };
    Rule::new(effect, subject, &scope, matcher)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rule::tests::{covers, roots};

    #[test]
    fn a_denial_with_a_later_exception_accuses_nothing() {
        let settings = json!({"permission": {
            "bash": {"*": "deny", "git *": "allow", "rm *": "deny"},
            "read": {"*.pem": "deny"},
            "edit": "ask",
        }});
        let rules = permissions(&settings, roots());
        let expected = [
            ("bash", "bash", false),
            ("bash(git *)", "git log", true),
            ("bash(rm *)", "rm x", true),
            ("read(*.pem)", "/h/w/deep/a.pem", true),
            ("edit", "write", true),
        ];
        assert_eq!(rules.len(), expected.len());
        for (rule, (scope, subject, is_covered)) in rules.iter().zip(expected) {
            assert_eq!((&*rule.scope, covers(&rule.matcher, subject)), (scope, is_covered));
        }
    }
}
