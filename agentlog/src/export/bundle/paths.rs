//! Finds a path wherever a line mentions it: in a field, an argument or a shell command.

use std::str::FromStr;

use agentlog_patterns::wildcard;
use anyhow::{Result, ensure};
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

/// A glob, whose `*` also crosses folders. It covers all that is below what it names.
#[derive(Clone)]
pub struct PathPattern {
    pub written: String,
    regex: Regex,
}

impl FromStr for PathPattern {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(!text.is_empty(), "the pattern is empty");
        ensure!(!text.starts_with('~'), "write the recorded user's home folder in full");
        // Any number of folders includes none.
        let parts = text.trim_start_matches("./").trim_end_matches('/').split("**/");
        let pattern = parts.map(wildcard::with_groups).collect::<Vec<_>>().join("(?:.*/)?");
        let mut regex = RegexBuilder::new(&format!(r"(?-u:^|\W|-\w)(?:{pattern})(?-u:$|\W)"));
        Ok(Self { written: text.to_owned(), regex: regex.dot_matches_new_line(true).build()? })
    }
}

impl PathPattern {
    pub fn is_in(&self, text: &str) -> bool {
        self.regex.is_match(text.as_bytes())
    }
}

/// Every string in a line, and each word of those as the absolute path that it could mean.
///
/// Only a command's words are taken as relative to `cwd`. In any other line a word such as `read`
/// would seem to name a file in the workspace.
pub fn mentions(line: &Value, cwd: &str, home: &str) -> Vec<String> {
    let is_command = line.get("argv").or(line.get("input")).is_some();
    let cwd = if is_command { cwd } else { "" };
    let (mut mentions, mut values) = (Vec::new(), Vec::new());
    let fields = line.as_object().into_iter().flatten();
    values.extend(fields.filter(|(name, _)| *name != "kind").map(|(_, value)| value));
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) => {
                let words =
                    text.split(|it: char| it.is_whitespace() || "\"'`=:,;|&<>()".contains(it));
                let words = words.filter(|word| !word.is_empty() && word != text);
                mentions.extend(words.chain([text.as_str()]).map(|word| absolute(word, cwd, home)));
                mentions.push(text.clone());
            }
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => {
                mentions.extend(fields.keys().cloned());
                values.extend(fields.values());
            }
            _ => {}
        }
    }
    mentions
}

/// Collapsing `..` as text can be wrong, but here a wrong guess only withholds one line more.
fn absolute(word: &str, cwd: &str, home: &str) -> String {
    let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|prefix| word.strip_prefix(prefix));
    let (base, rest) = match in_home {
        Some(rest) => (home, rest),
        None if word.starts_with('/') => ("", word),
        None => (cwd, word),
    };
    let mut parts = Vec::new();
    for part in base.split('/').chain(rest.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn matches(pattern: &str, value: Value) -> bool {
        let pattern: PathPattern = pattern.parse().unwrap();
        let line = json!({"kind": "exec", "argv": value});
        mentions(&line, "/home/dev/shop", "/home/dev").iter().any(|text| pattern.is_in(text))
    }

    #[test]
    fn finds_a_path_however_it_is_mentioned() {
        for mention in [
            json!("/home/dev/hr/pay 2026.csv"),
            json!({"target": {"path": "/home/dev/hr"}}),
            json!(["sh", "-c", "wc -l '/home/dev/hr/pay 2026.csv' >out"]),
            json!(["cat", "../hr/a"]),
            json!(["cc", "-I/home/dev/hr"]),
            json!("tar cf x --directory=~/hr"),
            json!("/home/dev/shop/.././hr//a"),
        ] {
            for pattern in ["/home/dev/hr", "/home/*/hr/", "hr", "**/hr", "/home/{dev,x}/[a-h]r"] {
                assert!(matches(pattern, mention.clone()), "{pattern} in {mention}");
            }
        }
    }

    #[test]
    fn leaves_other_paths_alone() {
        assert!(!matches("/home/dev/hr", json!(["/home/dev/hrm", "/srv/home/dev/hr", "hr"])));
        assert!(!matches("*.pem", json!("/etc/a.pemx")));
        assert!(!matches("exec", json!("/bin/sh")));
    }
}
