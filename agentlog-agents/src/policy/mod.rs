//! Reads a policy file: the authority that an operator declares for a session.

pub mod suggest;

use std::io::Read;
use std::path::{Path, PathBuf};

use agentlog_ledger::event::authority::{Effect, Policy, Rule, Subject};
use agentlog_ledger::text::from_edited;
use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use toml::Spanned;

use super::rule::{self, Roots};

const MAX_SIZE: u64 = 1 << 20;

/// Each list's key in the file, in the order in which they are written.
const KEYS: [(&str, Subject); 4] = [
    ("read", Subject::Read),
    ("write", Subject::Write),
    ("egress", Subject::Host),
    ("commands", Subject::Command),
];

type List = Option<Vec<Spanned<String>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    read: List,
    write: List,
    egress: List,
    commands: List,
    #[serde(default)]
    deny: Denials,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Denials {
    read: List,
    write: List,
    egress: List,
    commands: List,
}

/// A policy with no mistakes in it, not yet tied to a home and a workspace.
pub struct PolicyFile {
    path: PathBuf,
    text: String,
    entries: Vec<(Effect, Subject, String)>,
    restricted: Vec<Subject>,
}

impl PolicyFile {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        agentlog_ledger::store::layout::open_named(path)
            .and_then(|file| file.take(MAX_SIZE + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read the policy {}", path.display()))?;
        ensure!(
            bytes.len() as u64 <= MAX_SIZE,
            "{} is over 1 MiB: is it a policy?",
            path.display()
        );
        Self::parse(path, from_edited(&bytes))
    }

    fn parse(path: &Path, text: String) -> Result<Self> {
        let mistake = |offset: usize, message: &str| {
            let number = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            let line: String =
                text.lines().nth(number - 1).unwrap_or("").chars().take(120).collect();
            anyhow!("{}, line {number}: {}\n    {}", path.display(), message.trim(), line.trim())
        };
        let Document { read, write, egress, commands, deny } = toml::from_str(&text)
            .map_err(|error| mistake(error.span().map_or(0, |span| span.start), error.message()))?;

        let (mut entries, mut restricted) = (Vec::new(), Vec::new());
        for (effect, lists) in [
            (Effect::Allow, [read, write, egress, commands]),
            (Effect::Deny, [deny.read, deny.write, deny.egress, deny.commands]),
        ] {
            for ((_, subject), list) in KEYS.into_iter().zip(lists) {
                if effect == Effect::Allow && list.is_some() {
                    restricted.push(subject);
                }
                for entry in list.unwrap_or_default() {
                    let scope = entry.get_ref().trim();
                    check(subject, scope).map_err(|why| mistake(entry.span().start, &why))?;
                    entries.push((effect, subject, scope.to_owned()));
                }
            }
        }
        ensure!(
            !entries.is_empty() || !restricted.is_empty(),
            "{} sets no rule. `agentlog policy suggest` writes a policy to start from",
            path.display()
        );
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Ok(Self { path, text, entries, restricted })
    }

    pub fn resolve(&self, roots: Roots) -> Policy {
        let rule = |(effect, subject, scope): &(Effect, Subject, String)| {
            let matcher = rule::matcher(*subject, scope, roots).unwrap_or_default();
            Rule::new(*effect, *subject, scope, matcher)
        };
        Policy {
            path: self.path.to_string_lossy().into_owned(),
            text: self.text.clone(),
            rules: self.entries.iter().map(rule).collect(),
            restricted: self.restricted.clone(),
        }
    }
}

/// Refuses an entry that would silently match nothing.
pub fn check(subject: Subject, scope: &str) -> Result<(), String> {
    let is_path = matches!(subject, Subject::Read | Subject::Write);
    let has_choices = scope
        .split('{')
        .skip(1)
        .any(|rest| rest.split_once('}').is_some_and(|it| it.0.contains(',')));
    let why = match scope {
        "" => "an entry is empty",
        _ if scope.contains(char::REPLACEMENT_CHARACTER) => "this is not UTF-8. Save it as UTF-8",
        _ if subject == Subject::Host => return rule::host(scope).map(drop),
        _ if is_path && scope.starts_with('$') => "variables are not expanded. Write `~` or a path",
        _ if is_path && has_choices => "braces are not expanded. Write each path as an entry",
        _ if is_path && scope.starts_with('~') && !Path::new(scope).starts_with("~") => {
            "only `~/` is expanded. Write another user's home as an absolute path"
        }
        _ => return Ok(()),
    };
    Err(why.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::tests::roots;

    fn parse(bytes: &[u8]) -> Result<Policy> {
        Ok(PolicyFile::parse(Path::new("p.toml"), from_edited(bytes))?.resolve(roots()))
    }

    #[test]
    fn a_policy_reads_the_same_however_it_was_saved() {
        let clean = "write = [\"~/out\"]\negress = []\n[deny]\nread = [\".env\"]\n";
        let policy = parse(clean.as_bytes()).unwrap();
        assert_eq!(policy.restricted, [Subject::Write, Subject::Host]);
        assert_eq!(policy.rules[0].matcher.under.as_deref(), Some("/h/out"));
        assert_eq!(policy.rules[1].effect, Effect::Deny);

        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(parse(windows.as_bytes()).unwrap(), policy);
        assert_eq!(parse(&utf16).unwrap(), policy);
    }

    #[test]
    fn a_mistake_names_its_line() {
        for (text, expected) in [
            ("read = []\nwrit = []", "line 2: unknown field `writ`"),
            ("\n\nread = [\"a\"\n", "line 3"),
            (
                "egress = [\n  \"a.example\",\n  \"b example\",\n]",
                "line 3: `b example` is not a host",
            ),
            ("[deny]\nread = [\"$HOME/.ssh\"]", "line 2: variables are not expanded"),
            ("read = [\"~/{a,b}\"]", "line 1: braces are not expanded"),
            ("write = \".\"", "line 1"),
            ("# nothing", "sets no rule"),
        ] {
            let message = parse(text.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
