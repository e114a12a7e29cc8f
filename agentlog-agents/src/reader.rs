//! What one message says, scrubbed and bounded, before anything is known of its sender.

use std::time::Duration;

use agentlog_ledger::event::authority::{Rule, Subject};
use agentlog_ledger::event::claim::{Call, Decision, Excerpt, Grant, Notice};
use agentlog_patterns::command::CommandLine;
use agentlog_patterns::host::Host;
use agentlog_patterns::scrub::Scrubber;
use jiff::Timestamp;
use serde_json::Value;

use crate::excerpt::{self, MAX_CONTENT, MAX_NAME, MAX_TEXT};
use crate::rule::Roots;

/// The kernel's limit for one argument, so any command that can run is kept whole.
const MAX_COMMAND: usize = 128 << 10;
const MAX_PATHS: usize = 64;

const PATH_FIELDS: &[&str] =
    &["file_path", "filePath", "notebook_path", "absolute_path", "dir_path", "path"];
const PATCH_HEADINGS: &[&str] = &["Add File: ", "Update File: ", "Delete File: ", "Move to: "];
const WRITING_VERBS: &[&str] = &["write", "edit", "replace", "patch", "create", "delete", "move"];

/// All that one hook message or log record says.
#[derive(Debug, Default)]
pub struct Batch {
    pub said: Vec<Said>,
    /// What happened before the message was sent, and when. It comes before `said`.
    pub earlier: Vec<(Timestamp, Said)>,
    /// For a message that does not give it in the usual field.
    pub conversation: Option<String>,
    /// The agent itself says that no person is there.
    pub headless: bool,
}

impl FromIterator<Said> for Batch {
    fn from_iter<T: IntoIterator<Item = Said>>(said: T) -> Self {
        Self { said: said.into_iter().collect(), ..Self::default() }
    }
}

/// A `Call` in a later statement describes the call as far as that message does.
#[derive(Debug)]
pub enum Said {
    Notice(Notice),
    Prompt(Excerpt),
    /// The mode or sandbox in force, which may or may not be news.
    Mode(Rule),
    Grant(Grant),
    Call(Call),
    Ask {
        call: Call,
        reason: Option<String>,
    },
    Outcome {
        call: Call,
        decision: Option<Decision>,
        end: Option<End>,
    },
    /// How a call ended if it never ran. It says nothing of one whose end has been reported.
    Unrun {
        call: Call,
        decision: Option<Decision>,
        end: End,
    },
}

#[derive(Debug, Default)]
pub struct End {
    pub output: Option<Excerpt>,
    pub failed: bool,
    pub took: Duration,
}

/// Takes text out of a message. Nothing reaches the ledger from a message but through this.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub scrubber: &'a Scrubber,
    pub roots: Roots<'a>,
    pub is_credential_file: fn(&str) -> bool,
}

impl Reader<'_> {
    /// A short field, such as an id or a reason.
    pub fn name(&self, value: &Value) -> Option<String> {
        match value {
            Value::String(text) if !text.is_empty() => Some(self.bounded(text, MAX_NAME)),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    pub fn notice(&self, event: &'static str, detail: &Value, model: &Value) -> Said {
        Said::Notice(Notice {
            event: event.into(),
            detail: self.name(detail),
            model: self.name(model),
        })
    }

    pub fn mode(&self, name: &Value) -> Option<Said> {
        Some(Said::Mode(Rule::setting(Subject::Mode, &self.name(name)?)))
    }

    pub fn prompt(&self, text: &Value) -> Option<Said> {
        Some(Said::Prompt(excerpt::of_text(text.as_str()?, MAX_TEXT, self.scrubber)))
    }

    pub fn call(&self, id: &Value, tool: &Value, input: &Value) -> Call {
        let tool = self.name(tool).unwrap_or_default();
        let text = command(input);
        let mut paths: Vec<_> = match &text {
            Some(text) => patched_paths(text).collect(),
            None => PATH_FIELDS.iter().filter_map(|field| input[field].as_str()).collect(),
        };
        paths.truncate(MAX_PATHS);
        let lower = tool.to_lowercase();
        let writes = text.is_some() || WRITING_VERBS.iter().any(|verb| lower.contains(verb));
        let absolute = |path: &&str| self.name(&self.roots.absolute(path).to_string_lossy().into());
        self.without_patched_secrets(Call {
            call: self.name(id).unwrap_or_default(),
            server: mcp_server(&tool),
            host: input["url"].as_str().and_then(|url| self.host(url)),
            writes: writes && !paths.is_empty(),
            paths: paths.iter().filter_map(absolute).collect(),
            input: self.json(input, paths.iter().any(|path| (self.is_credential_file)(path))),
            command: text
                .as_ref()
                .filter(|text| !text.starts_with("*** Begin Patch"))
                .map(|text| self.bounded(text.trim(), MAX_COMMAND)),
            tool,
            ..Call::default()
        })
    }

    /// The output of a call that names a credential file is only fingerprinted.
    pub fn end(&self, call: &Call, output: &Value, failed: bool, milliseconds: &Value) -> End {
        let secret = names_any(call, self.is_credential_file);
        let mut output = match output {
            Value::Null => None,
            Value::String(text) => Some(excerpt::of_text(text, MAX_CONTENT, self.scrubber)),
            _ => Some(self.json(output, false)),
        };
        output.iter_mut().filter(|_| secret).for_each(Excerpt::withhold);
        let milliseconds = milliseconds.as_u64().or_else(|| milliseconds.as_str()?.parse().ok());
        End { output, failed, took: Duration::from_millis(milliseconds.unwrap_or(0)) }
    }

    pub fn host(&self, url: &str) -> Option<String> {
        self.name(&Host::parse(url).ok().filter(|_| url.contains("://"))?.name.into())
    }

    /// A patch sent as a command holds the contents of the files that it names.
    fn without_patched_secrets(&self, mut call: Call) -> Call {
        let secret = call.paths.iter().any(|path| (self.is_credential_file)(path));
        if let Some(command) = call.command.as_mut().filter(|_| secret) {
            let lines: Vec<_> =
                command.lines().filter(|line| !line.starts_with(['+', '-', ' '])).collect();
            *command = lines.join("\n");
        }
        call
    }

    fn json(&self, value: &Value, paths_only: bool) -> Excerpt {
        excerpt::of_json(value, paths_only.then_some(PATH_FIELDS), self.scrubber)
    }

    /// Scrubs past the limit first, so that no cut leaves half a secret unrecognised.
    fn bounded(&self, original: &str, limit: usize) -> String {
        let text = self.scrubber.text(&original[..original.floor_char_boundary(limit + (8 << 10))]);
        text[..text.floor_char_boundary(limit)].to_owned()
    }
}

/// Whether a call's paths, or the words of its command, name such a file.
pub fn names_any(call: &Call, is_such: fn(&str) -> bool) -> bool {
    let words = call.command.iter().flat_map(|text| text.split([' ', '\n', '"', '\'', ';', '<']));
    words.chain(call.paths.iter().map(String::as_str)).any(is_such)
}

/// Telemetry carries JSON inside a string.
pub fn embedded(value: &Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}

/// Exporters write a boolean either as one or as text.
pub fn is_false(value: &Value) -> bool {
    value == false || value == "false"
}

fn command(input: &Value) -> Option<String> {
    if let Some(patch) = input.as_str().filter(|text| text.starts_with("*** Begin Patch")) {
        return Some(patch.to_owned());
    }
    match ["command", "cmd", "full_command", "patchText"]
        .iter()
        .find_map(|field| input.get(field))?
    {
        Value::String(text) => Some(text.clone()),
        list => {
            let argv: Vec<String> = serde_json::from_value(list.clone()).ok()?;
            Some(
                CommandLine::of_words(&argv)
                    .shell_script()
                    .map_or_else(|| argv.join(" "), str::to_owned),
            )
        }
    }
}

fn patched_paths(text: &str) -> impl Iterator<Item = &str> {
    let headings = text.lines().filter_map(|line| line.strip_prefix("*** "));
    headings.filter_map(|line| PATCH_HEADINGS.iter().find_map(|start| line.strip_prefix(start)))
}

fn mcp_server(tool: &str) -> Option<String> {
    Some(tool.strip_prefix("mcp__")?.split_once("__")?.0.to_owned())
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use serde_json::json;

    use super::*;
    use crate::rule::tests::roots;

    fn reader() -> Reader<'static> {
        static SCRUBBER: LazyLock<Scrubber> = LazyLock::new(|| Scrubber::new([1; 32]));
        Reader {
            scrubber: &SCRUBBER,
            roots: roots(),
            is_credential_file: |path| path.ends_with(".env") || path.ends_with(".netrc"),
        }
    }

    fn call(tool: &str, input: Value) -> Call {
        reader().call(&"c1".into(), &tool.into(), &input)
    }

    #[test]
    fn an_input_names_its_paths_host_and_server() {
        let write = call("Write", json!({"file_path": "./a.txt", "content": "x"}));
        assert_eq!((write.paths, write.writes), (vec!["/h/w/a.txt".to_owned()], true));
        let patch = call("apply_patch", json!({"command": "*** Begin Patch\n*** Add File: b\n+x"}));
        assert_eq!((patch.paths, patch.command), (vec!["/h/w/b".to_owned()], None));
        let fetch = call("mcp__web__get", json!({"url": "https://u@Docs.Example:8/x"}));
        assert_eq!(
            (fetch.server.unwrap(), fetch.host.unwrap()),
            ("web".into(), "docs.example".into())
        );
    }

    #[test]
    fn a_large_input_is_bounded_scrubbed_and_still_json() {
        let input = json!({
            "api_key": "FAKE1", "args": ["--password", "FAKE2"], "rows": vec!["é".repeat(9000); 99],
        });
        let excerpt = call("mcp__db__load", input.clone()).input;
        assert!(excerpt.cut && excerpt.text.len() < 2 * MAX_TEXT && !excerpt.text.contains("FAKE"));
        assert_eq!(excerpt.size, input.to_string().len() as u64);
        assert!(serde_json::from_str::<Value>(&excerpt.text).unwrap()["rows"].is_array());
    }

    #[test]
    fn the_contents_of_credential_files_are_never_kept() {
        let patch =
            "apply_patch <<E\n*** Begin Patch\n*** Add File: .env\n+CANARY\n*** End Patch\nE";
        for call in [
            call("Write", json!({"file_path": ".env", "content": "CANARY"})),
            call("Bash", json!({"command": "cat ~/.netrc"})),
            call("Bash", json!({"command": patch})),
        ] {
            let end = reader().end(&call, &json!({"stdout": "CANARY"}), false, &Value::Null);
            assert!(!format!("{call:?} {end:?}").contains("CANARY"), "{call:?}");
        }
    }
}
