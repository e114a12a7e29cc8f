//! Reads settings files, and the parts that are alike in every agent's.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use agentlog_ledger::event::authority::{Effect, Rule, Subject};
use agentlog_ledger::text::from_edited;
use jsonc_parser::ParseOptions;
use serde_json::Value;

use crate::rule::{self, Roots};

const MAX_SIZE: u64 = 1 << 20;

/// Whether a source of settings is a folder of files, going by its name, as it may not exist yet.
pub fn is_folder(source: &Path) -> bool {
    source.extension().is_none_or(|extension| extension == "d")
}

pub fn is_rule_file(file: &Path) -> bool {
    file.extension()
        .is_some_and(|extension| ["rules", "toml", "json"].iter().any(|it| extension == *it))
}

/// The agent could put a pipe or a device in a file's place, so this never waits.
pub fn read(file: &Path) -> io::Result<Vec<u8>> {
    let file =
        File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(file)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_SIZE {
        return Err(io::Error::other("not a regular file of at most 1 MiB"));
    }
    let mut bytes = Vec::new();
    file.take(MAX_SIZE).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn load(file: &Path) -> Option<Value> {
    document(file, &from_edited(&read(file).ok()?)).ok()
}

/// The error never quotes the file, which could hold a secret.
pub fn document(file: &Path, text: &str) -> Result<Value, String> {
    if file.extension().is_some_and(|extension| extension == "toml") {
        return toml::from_str(text).map_err(|_| "not valid TOML".to_owned());
    }
    json_with_comments(text)
        .map_err(|error| format!("not valid JSON, at line {}", error.line_display()))
}

/// Editors and some agents allow comments and trailing commas in settings.
pub fn json_with_comments(text: &str) -> Result<Value, jsonc_parser::errors::ParseError> {
    jsonc_parser::parse_to_serde_value(text, &ParseOptions::default())
}

/// A string, or the strings of a list.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

pub fn writable(folder: &str, roots: Roots) -> Rule {
    Rule::new(Effect::Allow, Subject::Write, folder, rule::path(&roots.absolute(folder)))
}

/// Hooks and MCP servers: programs that an agent runs without asking.
pub fn programs(settings: &Value) -> Vec<Rule> {
    fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
        value.as_object().into_iter().flatten()
    }
    let describe = |subject, name, program: &Value| {
        let words = ["command", "args", "url"].iter().flat_map(|field| strings(&program[field]));
        Rule::setting(subject, &format!("{name}: {}", words.collect::<Vec<_>>().join(" ")))
    };
    let mut rules = Vec::new();
    for (event, groups) in entries(&settings["hooks"]) {
        let groups = groups.as_array().into_iter().flatten();
        let hooks = groups.filter_map(|group| group["hooks"].as_array()).flatten();
        rules.extend(hooks.map(|hook| describe(Subject::Hook, event, hook)));
    }
    let servers = entries(&settings["mcpServers"]).chain(entries(&settings["mcp_servers"]));
    rules.extend(servers.map(|(name, server)| describe(Subject::McpServer, name, server)));
    rules
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_may_have_comments_and_trailing_commas() {
        let text = "{ // why\n \"url\": \"http://a/*,]\", /* b\n */ \"list\": [1, ],\n}";
        let expected = serde_json::json!({"url": "http://a/*,]", "list": [1]});
        assert_eq!(json_with_comments(text).unwrap(), expected);
    }
}
