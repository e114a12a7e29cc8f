//! Knows where each agent keeps its settings, and reads them as rules.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use agentlog_ledger::event::authority::{Effect, Rule, Subject};
use agentlog_ledger::event::claim::Agent;
use agentlog_ledger::text::from_edited;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::inherited::Environment;
use crate::rule::{self, Roots};
use crate::{claude, codex, gemini};

const MAX_SIZE: u64 = 1 << 20;
const MAX_FILES_IN_FOLDER: usize = 64;

/// The folders that the agent's environment chooses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Places {
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub claude: PathBuf,
    pub codex: PathBuf,
    pub gemini: PathBuf,
    pub gemini_system: PathBuf,
    pub gemini_defaults: PathBuf,
}

impl Places {
    pub fn new(environment: &Environment, workspace: PathBuf) -> Self {
        // These travel as JSON, which has no room for bytes that are not text.
        let workspace = PathBuf::from(&*workspace.to_string_lossy());
        let variable = |name| {
            let value = environment.get(OsStr::new(name)).filter(|value| !value.is_empty())?;
            Some(workspace.join(&*value.to_string_lossy()))
        };
        let home = variable("HOME").unwrap_or_else(|| "/".into());
        let gemini_system = variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
            .unwrap_or_else(|| "/etc/gemini-cli/settings.json".into());
        Self {
            claude: variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")),
            codex: variable("CODEX_HOME").unwrap_or_else(|| home.join(".codex")),
            gemini: variable("GEMINI_CLI_HOME").unwrap_or_else(|| home.clone()).join(".gemini"),
            gemini_defaults: variable("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
                .unwrap_or_else(|| gemini_system.with_file_name("system-defaults.json")),
            gemini_system,
            home,
            workspace,
        }
    }

    pub fn roots(&self) -> Roots<'_> {
        Roots { home: &self.home, workspace: &self.workspace }
    }

    /// An agent's settings files, and its folders of rule files, from the weakest to the strongest.
    pub fn sources(&self, agent: Agent, system_wide: bool) -> Vec<PathBuf> {
        let project = |name| self.workspace.join(name);
        let repository = self.workspace.ancestors().find(|folder| folder.join(".git").exists());
        let (system, own) = match agent {
            Agent::Claude => (
                vec!["/etc/claude-code/managed-settings.json".into()],
                vec![
                    self.claude.join("settings.json"),
                    project(".mcp.json"),
                    project(".claude/settings.json"),
                    project(".claude/settings.local.json"),
                    repository.unwrap_or(&self.workspace).join(".claude/settings.local.json"),
                ],
            ),
            Agent::Codex => (
                vec!["/etc/codex/config.toml".into()],
                vec![
                    self.codex.join("config.toml"),
                    self.codex.join("hooks.json"),
                    self.codex.join("rules"),
                    project(".codex/config.toml"),
                    project(".codex/hooks.json"),
                    project(".codex/rules"),
                ],
            ),
            Agent::Gemini => (
                vec![
                    self.gemini_defaults.clone(),
                    self.gemini_system.clone(),
                    "/etc/gemini-cli/policies".into(),
                ],
                vec![
                    self.gemini.join("settings.json"),
                    self.gemini.join("policies"),
                    project(".gemini/settings.json"),
                    project(".gemini/policies"),
                ],
            ),
            Agent::Generic => (Vec::new(), vec![project(".vscode/settings.json")]),
        };
        system.into_iter().filter(|_| system_wide).chain(own).collect()
    }

    /// `sources`, with each folder replaced by the rule files now in it.
    pub fn files(&self, agent: Agent, system_wide: bool) -> Vec<PathBuf> {
        let expand = |source: PathBuf| {
            if source.extension().is_some() {
                return vec![source];
            }
            let entries =
                fs::read_dir(source).into_iter().flatten().flatten().map(|entry| entry.path());
            entries.filter(|file| is_rule_file(file)).take(MAX_FILES_IN_FOLDER).collect()
        };
        self.sources(agent, system_wide).into_iter().flat_map(expand).collect()
    }
}

pub fn is_rule_file(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "rules" || extension == "toml")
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
fn document(file: &Path, text: &str) -> Result<Value, String> {
    if file.extension().is_some_and(|extension| extension == "toml") {
        return toml::from_str(text).map_err(|_| "not valid TOML".to_owned());
    }
    json_with_comments(text).map_err(|error| format!("not valid JSON, at line {}", error.line()))
}

/// Editors and Gemini allow comments and trailing commas in settings.
pub fn json_with_comments(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|error| {
        let strip = |extra: &str, text: &str| {
            let pattern = regex::Regex::new(&format!(r#"("(?:[^"\\]|\\.)*")|{extra}"#)).ok()?;
            Some(pattern.replace_all(text, "$1$2").into_owned())
        };
        let bare =
            strip(r"//.*|/\*(?s:.)*?\*/", text).and_then(|text| strip(r",(\s*[}\]])", &text));
        serde_json::from_str(&bare.unwrap_or_default()).map_err(|_| error)
    })
}

pub fn rules_in_file(
    agent: Agent,
    file: &Path,
    bytes: &[u8],
    places: &Places,
) -> Result<Vec<Rule>, String> {
    let text = from_edited(bytes);
    if file.extension().is_some_and(|extension| extension == "rules") {
        return Ok(codex::rules::in_rule_file(&text));
    }
    let (settings, roots) = (document(file, &text)?, places.roots());
    Ok(match agent {
        Agent::Claude => {
            claude::rules::in_settings(&settings, &claude::rules::root_of(file, places), roots)
        }
        Agent::Codex => codex::rules::in_settings(&settings, roots),
        Agent::Gemini => gemini::rules::in_settings(&settings, roots),
        Agent::Generic => {
            let keys = ["chat.tools.autoApprove", "chat.tools.global.autoApprove"];
            let approves = keys.iter().any(|key| settings[key] == true);
            Vec::from_iter(approves.then(|| Rule::setting(Subject::Mode, "autoApprove")))
        }
    })
}

pub fn rules_in_arguments(agent: Agent, arguments: &[String], places: &Places) -> Vec<Rule> {
    match agent {
        Agent::Claude => claude::rules::in_arguments(arguments, places),
        Agent::Codex => codex::rules::in_arguments(arguments, places.roots()),
        Agent::Gemini => gemini::rules::in_arguments(arguments, places.roots()),
        Agent::Generic => Vec::new(),
    }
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
