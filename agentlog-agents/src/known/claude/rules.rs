//! Reads the permissions in Claude Code's settings and on its command line.

use std::path::{Path, PathBuf};

use agentlog_ledger::event::authority::{Effect, Matcher, Rule, Subject};
use serde_json::Value;

use crate::places::Places;
use crate::rule::{self, Roots};
use crate::settings::{self, strings};
use crate::wiring::{flag_values, has_flag};

pub const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

fn own_folder(places: &Places) -> PathBuf {
    places.chosen(FOLDER_VARIABLE, ".claude")
}

pub fn system_sources(_: &Places) -> Vec<PathBuf> {
    ["managed-settings.json", "managed-settings.d", "managed-mcp.json"]
        .map(|name| Path::new("/etc/claude-code").join(name))
        .into()
}

/// Among much that it keeps for itself, this has the user's MCP servers.
fn state_file(places: &Places) -> PathBuf {
    places.chosen(FOLDER_VARIABLE, "").join(".claude.json")
}

/// Its command line has another name for the mode that its hooks call `default`.
pub fn mode_name(mode: &str) -> &str {
    if mode == "manual" { "default" } else { mode }
}

pub fn user_sources(places: &Places) -> Vec<PathBuf> {
    let workspace = &places.workspace;
    let repository = workspace.ancestors().find(|folder| folder.join(".git").exists());
    vec![
        state_file(places),
        own_folder(places).join("settings.json"),
        workspace.join(".mcp.json"),
        workspace.join(".claude/settings.json"),
        workspace.join(".claude/settings.local.json"),
        repository.unwrap_or(workspace).join(".claude/settings.local.json"),
    ]
}

pub fn in_file(file: &Path, text: &str, places: &Places) -> Result<Vec<Rule>, String> {
    let document = settings::document(file, text)?;
    if file == state_file(places) {
        let project = |folder: &Path| document["projects"].get(folder.to_str()?);
        let scopes = [Some(&document), places.workspace.ancestors().find_map(project)];
        return Ok(scopes.into_iter().flatten().flat_map(servers).collect());
    }
    Ok(in_settings(&document, &root_of(file, places), places.roots()))
}

fn servers(document: &Value) -> Vec<Rule> {
    let mut rules = settings::programs(document);
    rules.retain(|rule| rule.subject == Subject::McpServer);
    rules
}

fn in_settings(settings: &Value, root: &Path, roots: Roots) -> Vec<Rule> {
    let permissions = &settings["permissions"];
    let mut rules = settings::programs(settings);
    for (key, effect) in [("allow", Effect::Allow), ("ask", Effect::Ask), ("deny", Effect::Deny)] {
        rules.extend(strings(&permissions[key]).map(|text| parse(effect, text, root, roots)));
    }
    rules.extend(
        strings(&permissions["defaultMode"])
            .map(|mode| Rule::setting(Subject::Mode, mode_name(mode))),
    );
    rules.extend(
        strings(&permissions["additionalDirectories"]).map(|path| settings::writable(path, roots)),
    );
    if let Some(enabled) = settings["sandbox"]["enabled"].as_bool() {
        rules.push(Rule::setting(Subject::Sandbox, if enabled { "on" } else { "off" }));
    }
    let switches = ["disableAllHooks", "enableAllProjectMcpServers"].into_iter();
    rules.extend(
        switches.filter(|key| settings[key] == true).map(|key| Rule::setting(Subject::Other, key)),
    );
    rules
}

pub fn in_arguments(arguments: &[String], places: &Places) -> Vec<Rule> {
    let roots = places.roots();
    let mut rules = Vec::new();
    for (flags, effect) in [
        (["--allowedTools", "--allowed-tools"], Effect::Allow),
        (["--disallowedTools", "--disallowed-tools"], Effect::Deny),
    ] {
        let texts = listed(arguments, &flags).flat_map(split_rules);
        rules.extend(texts.map(|text| parse(effect, text, roots.workspace, roots)));
    }
    rules.extend(listed(arguments, &["--add-dir"]).map(|path| settings::writable(path, roots)));
    let skips =
        has_flag(arguments, &["--dangerously-skip-permissions"]).then_some("bypassPermissions");
    let mode = skips.or(flag_values(arguments, &["--permission-mode"]).pop().map(|(_, mode)| mode));
    rules.extend(mode.map(|mode| Rule::setting(Subject::Mode, mode_name(mode))));
    for value in listed(arguments, &["--mcp-config"]) {
        let inline = settings::json_with_comments(value).ok().filter(Value::is_object);
        let document = inline.or_else(|| settings::load(&roots.workspace.join(value)));
        rules.extend(document.iter().flat_map(servers));
    }
    for (_, value) in flag_values(arguments, &["--settings"]) {
        let file = roots.workspace.join(value);
        rules.extend(match settings::json_with_comments(value) {
            Ok(inline) if inline.is_object() => in_settings(&inline, roots.workspace, roots),
            _ => in_settings(
                &settings::load(&file).unwrap_or_default(),
                &root_of(&file, places),
                roots,
            ),
        });
    }
    rules
}

/// Where a rule's `/path` starts: at the project for a project's settings, else beside the file.
pub fn root_of(file: &Path, places: &Places) -> PathBuf {
    let folder = file.parent().unwrap_or(file);
    let project =
        folder.parent().filter(|_| folder.ends_with(".claude") && folder != own_folder(places));
    project.unwrap_or(folder).to_owned()
}

/// These flags take every argument up to the next flag.
fn listed<'a>(arguments: &'a [String], flags: &[&str]) -> impl Iterator<Item = &'a str> + use<'a> {
    flag_values(arguments, flags).into_iter().flat_map(|(at, first)| {
        let joined = arguments[at] != first;
        let rest =
            arguments[at + 1..].iter().take_while(move |word| !joined && !word.starts_with('-'));
        [first].into_iter().chain(rest.map(String::as_str))
    })
}

fn split_rules(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0 && matches!(character, ',' | ' ')
    };
    list.split(is_separator).filter(|text| !text.is_empty())
}

fn parse(effect: Effect, text: &str, root: &Path, roots: Roots) -> Rule {
    let parts = text.strip_suffix(')').and_then(|text| text.split_once('('));
    let (subject, matcher) = match parts.unwrap_or((text, "*")) {
        ("Bash", command) => {
            let prefix = command.strip_suffix(":*").map(|prefix| format!("{prefix} *"));
            (Subject::Command, rule::wildcard(prefix.as_deref().unwrap_or(command)))
        }
        (server, "*") if server.matches("__").count() == 1 => {
            (Subject::Tool, rule::wildcard(&format!("{server}__*")))
        }
        (tool, "*") => (Subject::Tool, rule::wildcard(tool)),
        ("Read", path) => (Subject::Read, rule::path(&glob(effect, path, root, roots))),
        ("Edit", path) => (Subject::Write, rule::path(&glob(effect, path, root, roots))),
        ("WebFetch", host) => (Subject::Host, domain(host.trim_start_matches("domain:"))),
        _ => (Subject::Tool, Default::default()),
    };
    Rule::new(effect, subject, text, matcher)
}

/// As in `.gitignore`, a name with no slash matches at any depth. In a rule that restricts, so does
/// one name with `./` before it or `/**` after it.
fn glob(effect: Effect, path: &str, root: &Path, roots: Roots) -> PathBuf {
    let bare = path.strip_prefix("./").unwrap_or(path).trim_end_matches("/**");
    let name = if effect == Effect::Allow { path } else { bare }.trim_end_matches('/');
    match path.strip_prefix('/') {
        Some(absolute_or_rooted) => root.join(absolute_or_rooted),
        None if name.contains('/') || matches!(name, "~" | "." | ".." | "**") => {
            roots.absolute(path)
        }
        None => roots.workspace.join("**").join(name),
    }
}

/// A leading `*.` stands for any subdomain, and any other star for part of one label.
fn domain(written: &str) -> Matcher {
    rule::host(written).unwrap_or_else(|_| {
        let (any, rest) = written.strip_prefix("*.").map_or(("", written), |rest| (r".+\.", rest));
        let parts: Vec<_> = rest.to_lowercase().split('*').map(regex::escape).collect();
        rule::expression(format!(r"{any}{}(?::\d+)?", parts.join("[^.:]*")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::tests::{covers, roots};

    #[test]
    fn rules_mean_what_the_documentation_says() {
        for (text, inside, outside) in [
            ("Bash(make lint)", "make lint", "make lint -j"),
            ("Bash(make:*)", "make", "makepkg"),
            ("Bash(make*)", "makepkg -s", "cmake"),
            ("Bash(git * main)", "git push origin main", "git push"),
            ("Read(//srv/x/**)", "/srv/x/a/b", "/project/srv/x/a"),
            ("Read(~/x)", "/h/x", "/h/w/x"),
            ("Edit(/src/**)", "/project/src/a", "/src/a"),
            ("Read(./.env)", "/h/w/app/.env", "/h/.env"),
            ("Read(keys/**)", "/h/w/app/keys/a", "/h/w/app/a"),
            ("Read(app/keys/**)", "/h/w/app/keys/a", "/h/w/x/app/keys/a"),
            ("Read(~/**)", "/h/x", "/x"),
            ("WebFetch(domain:*.a.test)", "y.x.a.test:443", "a.test:443"),
            ("WebFetch(domain:b.*)", "b.test:443", "b.x.test:443"),
            ("Read(*.pem)", "/h/w/app/a.pem", "/h/a.pem"),
            ("WebFetch(domain:docs.example)", "docs.example:443", "example:443"),
            ("mcp__db", "mcp__db__query", "mcp__dbx__query"),
        ] {
            let matcher = parse(Effect::Deny, text, Path::new("/project"), roots()).matcher;
            assert!(covers(&matcher, inside) && !covers(&matcher, outside), "{text}");
        }
    }

    #[test]
    fn a_list_splits_outside_its_brackets_only() {
        let rules: Vec<_> = split_rules("Bash(git log, x) Edit,Read").collect();
        assert_eq!(rules, ["Bash(git log, x)", "Edit", "Read"]);
    }
}
