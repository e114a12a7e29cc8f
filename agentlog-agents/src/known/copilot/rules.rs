//! Reads the permissions in Copilot CLI's settings and on its command line.

use std::path::{Path, PathBuf};

use agentlog_ledger::event::authority::{Effect, Matcher, Rule, Subject};
use serde_json::Value;

use crate::places::Places;
use crate::rule::{self, Roots};
use crate::settings::{self, strings};
use crate::wiring::{flag_values, has_flag};

pub const FOLDER_VARIABLE: &str = "COPILOT_HOME";
pub const ALL: &str = "allow-all";
pub const ALL_TOOLS: &str = "allow-all-tools";

pub fn user_sources(places: &Places) -> Vec<PathBuf> {
    let folder = places.chosen(FOLDER_VARIABLE, ".copilot");
    let own = ["config.json", "settings.json", "mcp-config.json", "permissions-config.json"];
    let projects = [".github/copilot/settings.json", ".github/copilot/settings.local.json"];
    let hooks = [folder.join("hooks"), places.workspace.join(".github/hooks")];
    let own = own.into_iter().map(|name| folder.join(name));
    let projects = projects.into_iter().chain([".mcp.json"]).map(|it| places.workspace.join(it));
    own.chain(projects).chain(hooks).collect()
}

pub fn in_file(file: &Path, text: &str, places: &Places) -> Result<Vec<Rule>, String> {
    let settings = settings::document(file, text)?;
    let mut rules = settings::programs(&settings);
    rules.extend(hooks(&settings));
    rules.extend(strings(&settings["allowedUrls"]).map(|text| url(Effect::Allow, text)));
    rules.extend(strings(&settings["deniedUrls"]).map(|text| url(Effect::Deny, text)));
    let modes = strings(&settings["defaultPermissionMode"]);
    rules.extend(modes.map(|mode| Rule::setting(Subject::Mode, mode)));
    // "Don't ask again" is saved for each repository.
    let locations = settings["locations"].as_object().into_iter().flatten();
    for (_, saved) in locations.filter(|(top, _)| places.workspace.starts_with(top)) {
        let approvals = saved["tool_approvals"].as_array().into_iter().flatten();
        rules.extend(approvals.flat_map(saved_patterns).map(|it| tool(Effect::Allow, &it, places)));
        let folders = strings(&saved["allowed_directories"]);
        rules.extend(folders.map(|folder| settings::writable(folder, places.roots())));
    }
    Ok(rules)
}

/// Those in its own format, which has no groups.
fn hooks(settings: &Value) -> impl Iterator<Item = Rule> {
    settings["hooks"].as_object().into_iter().flatten().flat_map(|(event, hooks)| {
        hooks.as_array().into_iter().flatten().filter_map(move |hook| {
            let program = ["bash", "command", "exec", "url"].iter().find_map(|it| hook.get(it))?;
            let words: Vec<_> = strings(program).chain(strings(&hook["args"])).collect();
            Some(Rule::setting(Subject::Hook, &format!("{event}: {}", words.join(" "))))
        })
    })
}

/// A saved approval, as it would be written on the command line.
fn saved_patterns(approval: &Value) -> Vec<String> {
    let text = |field: &str| approval[field].as_str().unwrap_or_default();
    match text("kind") {
        "commands" => {
            strings(&approval["commandIdentifiers"]).map(|it| format!("shell({it})")).collect()
        }
        "mcp" => vec![format!("{}({})", text("serverName"), text("toolName"))],
        kind => vec![kind.to_owned()],
    }
}

pub fn in_arguments(arguments: &[String], places: &Places) -> Vec<Rule> {
    let given = |flags: &[&str]| has_flag(arguments, flags);
    let modes = [
        (given(&["--assisted-approval"]), "assisted"),
        (given(&["--allow-all", "--yolo"]), ALL),
        (given(&["--allow-all-tools"]), ALL_TOOLS),
    ];
    let mode = modes.iter().find(|(is_given, _)| *is_given);
    let mut rules = Vec::from_iter(mode.map(|(_, mode)| Rule::setting(Subject::Mode, mode)));
    rules.extend(given(&["--allow-all-paths"]).then(|| settings::writable("/", places.roots())));
    rules.extend(given(&["--allow-all-urls"]).then(|| url(Effect::Allow, "*")));
    for (effect, word) in [(Effect::Allow, "allow"), (Effect::Deny, "deny")] {
        let listed = |what| listed(arguments, &format!("--{word}-{what}"));
        rules.extend(listed("tool").iter().map(|text| tool(effect, text, places)));
        rules.extend(listed("url").iter().map(|text| url(effect, text)));
    }
    let folders = flag_values(arguments, &["--add-dir"]).into_iter();
    rules.extend(folders.map(|(_, folder)| settings::writable(folder, places.roots())));
    for (_, inline) in flag_values(arguments, &["--additional-mcp-config"]) {
        rules.extend(settings::json_with_comments(inline).iter().flat_map(settings::programs));
    }
    rules
}

/// Such a flag takes each word up to the next option, and a word can be a list with commas.
fn listed<'a>(arguments: &'a [String], flag: &str) -> Vec<&'a str> {
    let mut items = Vec::new();
    for (at, first) in flag_values(arguments, &[flag]) {
        let is_apart = arguments[at] == first;
        let words = arguments[at..].iter().take_while(|word| !word.starts_with('-'));
        let words = if is_apart { words.map(String::as_str).collect() } else { vec![first] };
        for word in words {
            let mut depth = 0;
            let ends_item = move |letter| {
                depth += i32::from(letter == '(') - i32::from(letter == ')');
                letter == ',' && depth == 0
            };
            items.extend(word.split(ends_item).map(str::trim).filter(|item| !item.is_empty()));
        }
    }
    items
}

/// `shell(git:*)`, `write(.env)`, `url(example.com)` or `SERVER(tool)`, or any of those kinds alone.
fn tool(effect: Effect, text: &str, places: &Places) -> Rule {
    let parts = text.strip_suffix(')').and_then(|text| text.split_once('('));
    let (kind, argument) = parts.unwrap_or((text, ""));
    let (subject, matcher) = match (kind, argument.trim_end_matches(":*")) {
        ("shell", "") => (Subject::Tool, rule::wildcard("bash")),
        ("shell", command) => (Subject::Command, rule::wildcard(&format!("{command} *"))),
        ("write", "") => (Subject::Tool, rule::expression("create|edit|apply_patch".into())),
        ("read", "") => (Subject::Tool, rule::wildcard("view")),
        ("write", path) => (Subject::Write, at_any_depth(path, places.roots())),
        ("read", path) => (Subject::Read, at_any_depth(path, places.roots())),
        ("url", "") => return Rule { scope: text.to_owned(), ..url(effect, "*") },
        ("url", address) => return Rule { scope: text.to_owned(), ..url(effect, address) },
        (server, "") => (Subject::Tool, rule::wildcard(&format!("{server}-*"))),
        (server, tool) => (Subject::Tool, rule::wildcard(&format!("{server}-{tool}"))),
    };
    Rule::new(effect, subject, text, matcher)
}

fn at_any_depth(path: &str, roots: Roots) -> Matcher {
    let is_anchored = path.starts_with(['/', '~']);
    rule::path(&if is_anchored { roots.absolute(path) } else { Path::new("/**").join(path) })
}

fn url(effect: Effect, text: &str) -> Rule {
    // The kernel sees only the host, so a rule about part of a site cannot be checked.
    let site = text.split_once("://").map_or(text, |(_, rest)| rest);
    let site = site.trim_end_matches("/*").trim_end_matches('/');
    let matcher = rule::host(site).ok().filter(|_| !site.contains('/'));
    Rule::new(effect, Subject::Host, text, matcher.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::tests::covers;

    #[test]
    fn a_flag_takes_several_words_and_lists() {
        let line = "--allow-tool 'shell(git:*), write' 'shell(cut -d,)' --deny-tool=write(.env) x \
                    --deny-url https://a.example/admin *.b.example";
        let places = Places::new(&Default::default(), "/w".into(), []);
        let rules = in_arguments(&shell_words::split(line).unwrap(), &places);
        let expected = [
            ("shell(git:*)", "git push", true),
            ("write", "create", true),
            ("shell(cut -d,)", "cut -d, x", true),
            ("write(.env)", "/w/deep/.env", true),
            ("https://a.example/admin", "a.example:443", false),
            ("*.b.example", "c.b.example:443", true),
        ];
        assert_eq!(rules.len(), expected.len());
        for (rule, (scope, subject, is_covered)) in rules.iter().zip(expected) {
            assert_eq!((&*rule.scope, covers(&rule.matcher, subject)), (scope, is_covered));
        }
    }
}
