//! Says in one line of text what a ledger line means.

use agentlog_ledger::index::is_file_kind;
use agentlog_ledger::text::printable;
use agentlog_ledger::wording::{count, thousands};
use serde_json::Value;

use super::{Peer, strings};
use crate::present::{bytes, shell_words};

/// What a line says beyond its kind, time and process, safe to print. Nothing is cut.
pub fn describe(data: &Value, peer: Option<&Peer>) -> String {
    let line = Line(data);
    let kind = line.text("kind");
    let mut parts = match kind {
        _ if is_file_kind(kind) => line.file(),
        "adopt" | "fork" | "exec" | "exit" | "agent_exit" => line.process(),
        _ => line.network(peer).or_else(|| line.claim()).unwrap_or_else(|| line.other()),
    };
    for (field, note) in NOTES {
        if !matches!(data[field], Value::Null | Value::Bool(false)) {
            parts.push(format!("({note})"));
        }
    }
    parts.push(line.with("failed: ", "error"));
    parts.retain(|part| !part.is_empty());
    printable(&parts.join(" ")).into_owned()
}

/// Fields whose presence changes how a line should be read.
const NOTES: [(&str, &str); 11] = [
    ("created", "created"),
    ("deleted", "deleted"),
    ("from_memory", "from memory"),
    ("cut", "path cut"),
    ("argv_cut", "arguments cut"),
    ("unconfirmed", "result unknown"),
    ("gained", "gained"),
    ("outside", "outside the tree"),
    ("closed", "closed"),
    ("failed", "failed"),
    ("flag", "not from the agent"),
];

struct Line<'a>(&'a Value);

impl Line<'_> {
    fn text(&self, field: &str) -> &str {
        self.0[field].as_str().unwrap_or_default()
    }

    /// A field's value after a label, or nothing if the line does not have it.
    fn with(&self, label: &str, field: &str) -> String {
        match plain(&self.0[field]) {
            value if value.is_empty() => value,
            value => format!("{label}{value}"),
        }
    }

    /// The values of these fields.
    fn values(&self, fields: &[&str]) -> Vec<String> {
        fields.iter().map(|field| plain(&self.0[field])).collect()
    }

    /// Each of these fields after its name.
    fn labelled(&self, fields: &[&str]) -> Vec<String> {
        fields.iter().map(|field| self.with(&format!("{field} "), field)).collect()
    }

    fn place(&self) -> String {
        match self.0["origin"].as_str().or(self.0["inferred"].as_str()) {
            Some(real) => format!("{} (really {real})", self.text("path")),
            None => self.text("path").to_owned(),
        }
    }

    fn file(&self) -> Vec<String> {
        let mut parts = vec![self.text("access").to_owned(), self.place()];
        if self.0["target"].is_object() {
            parts.push(format!("-> {}", Line(&self.0["target"]).place()));
        }
        let notable = ["append", "truncate", "exchange", "tmpfile"];
        let flags = strings(&self.0["flags"]).filter(|flag| notable.contains(flag));
        parts.extend(flags.map(|flag| format!("({flag})")));
        parts.extend(self.labelled(&["mode", "uid", "gid", "length"]));
        parts
    }

    fn process(&self) -> Vec<String> {
        let mut argv: Vec<_> = strings(&self.0["argv"]).collect();
        match self.text("kind") {
            "exec" => {
                // The process chooses its own first argument, so the kernel's path stands for it.
                let program = self.0["interpreter"].as_str().unwrap_or(self.text("path"));
                argv.splice(..argv.len().min(1), [program]);
                vec![shell_words(argv)]
            }
            "adopt" | "fork" => {
                let parent = self.with("from process ", "parent");
                vec![
                    self.with("pid ", "pid"),
                    parent,
                    self.with("in new ", "namespaces"),
                    shell_words(argv),
                ]
            }
            _ => {
                let survivors = self.0["survivors"]
                    .as_array()
                    .map(|all| format!("with {}", count(all.len() as u64, "survivor")));
                vec![
                    self.with("code ", "code"),
                    self.with("killed by ", "signal"),
                    survivors.unwrap_or_default(),
                ]
            }
        }
    }

    fn network(&self, peer: Option<&Peer>) -> Option<Vec<String>> {
        let other_side = || match peer {
            Some(peer) => peer.to_string(),
            None if self.0["address"].is_null() => self.with("socket ", "socket"),
            None => Peer::of(self.0).to_string(),
        };
        let size = |field| bytes(self.0[field].as_u64().unwrap_or_default());
        Some(match self.text("kind") {
            "connect" | "send" | "listen" | "accept" => {
                let outcome = Some(self.text("outcome")).filter(|_| self.text("kind") == "connect");
                let outcome = outcome.filter(|_| self.0["error"].is_null()).unwrap_or_default();
                let hand_off = self.with("handing off to ", "hand_off");
                vec![self.text("protocol").into(), other_side(), outcome.into(), hand_off]
            }
            "outcome" if self.0["error"].is_null() => {
                vec![other_side(), self.text("outcome").into()]
            }
            "outcome" => vec![other_side()],
            "traffic" => {
                vec![other_side(), format!("{} sent, {} received", size("sent"), size("received"))]
            }
            "server_name" if peer.is_some_and(|peer| !peer.address.is_empty()) => {
                vec![other_side(), self.with("by ", "source")]
            }
            "server_name" => vec![self.text("host").into(), self.with("by ", "source")],
            "dns_question" => {
                [self.values(&["type", "name"]), vec![self.with("at ", "server")]].concat()
            }
            "dns_answer" => vec![self.text("name").into(), self.with("is ", "answers")],
            _ => return None,
        })
    }

    fn claim(&self) -> Option<Vec<String>> {
        let excerpt = |field: &str| plain(&self.0[field]["text"]);
        let rules = |field: &str, sign: &str| -> Vec<String> {
            let rules = self.0[field].as_array().into_iter().flatten();
            let words = |rule| Line(rule).values(&["effect", "type", "scope"]).join(" ");
            rules.map(|rule| format!("[{sign}{}]", words(rule))).collect()
        };
        Some(match self.text("kind") {
            "prompt" => vec![excerpt("prompt")],
            "notice" => self.values(&["agent", "event", "detail", "model"]),
            "tool_call" => {
                let input = self.0["command"].as_str().map_or_else(|| excerpt("input"), Into::into);
                [self.values(&["call", "server", "tool"]), vec![input]].concat()
            }
            "tool_ask" | "tool_result" => self.values(&["call", "reason"]),
            "tool_decision" => {
                let by = format!("by {} ({})", self.text("approver"), self.text("basis"));
                [self.values(&["call", "decision"]), vec![by]].concat()
            }
            "grant" | "settings" | "policy" => {
                let source = vec![self.text("path").into(), self.with("by ", "approver")];
                [source, rules("rules", ""), rules("revoked", "no longer ")].concat()
            }
            _ => return None,
        })
    }

    fn other(&self) -> Vec<String> {
        match self.text("kind") {
            "header" => self.labelled(&["session", "recorder", "missing"]),
            "host" => self.values(&["name", "kernel", "arch"]),
            "user" => [self.values(&["name"]), self.labelled(&["uid", "gid"])].concat(),
            "command" => vec![shell_words(strings(&self.0["argv"])), self.with("in ", "cwd")],
            "recorder" => self.labelled(&["pids", "store"]),
            "inherited" => {
                self.labelled(&["uid", "container", "credentials", "secret_environment"])
            }
            "warning" => self.values(&["message"]),
            "close" => self.values(&["reason"]),
            "uring" => self.values(&["count", "op"]),
            "finding" => {
                let rule = format!("{}:", self.text("rule"));
                vec![self.text("severity").to_uppercase(), rule, self.text("summary").into()]
            }
            "privilege" => {
                [self.values(&["call"]), self.labelled(&["uid", "euid", "gid", "egid"])].concat()
            }
            "reach" => {
                let target = self.with("pid ", "target_pid");
                [self.values(&["call", "detail", "source", "path"]), vec![target]].concat()
            }
            "lost" | "discarded" => {
                let counts = self.0["counts"].as_object().into_iter().flatten();
                let each = counts
                    .map(|(kind, n)| format!("{} {kind}", thousands(n.as_u64().unwrap_or(0))));
                vec![each.collect::<Vec<_>>().join(", ")]
            }
            _ => {
                let fields = self.0.as_object().into_iter().flatten();
                fields
                    .filter(|(name, _)| {
                        !["kind", "time", "process", "error"].contains(&name.as_str())
                    })
                    .map(|(name, value)| format!("{name}={}", plain(value)))
                    .collect()
            }
        }
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
        _ => value.to_string(),
    }
}
