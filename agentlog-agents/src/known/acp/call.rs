//! One tool call, which the protocol describes a few fields at a time.

use agentlog_ledger::event::claim::{Approver, Basis, Call, Decision, Verdict};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::answer;
use crate::descriptor::Agent;
use crate::reader::{Reader, Said};

const WRITING_KINDS: &[&str] = &["edit", "delete", "move"];

pub struct Draft {
    fields: Value,
    /// When the agent last changed what it was about to do.
    pub since: Timestamp,
    announced: bool,
    pub question: Question,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Unasked,
    Open,
    Answered,
}

impl Draft {
    pub fn new(since: Timestamp) -> Self {
        Self { fields: json!({}), since, announced: false, question: Question::Unasked }
    }

    /// A question describes its call afresh, for a person, so it only fills in what is missing.
    pub fn update(&mut self, update: &Value, replace: bool, at: Timestamp) {
        for (name, value) in update.as_object().into_iter().flatten() {
            let known = &mut self.fields[name];
            let is_missing = known.is_null() || *known == json!({}) || *known == json!([]);
            if !value.is_null() && known != value && (replace || is_missing) {
                *known = value.clone();
                self.since = if name == "rawInput" { at } else { self.since };
            }
        }
    }

    /// An input can still grow while a call is pending, but a command comes whole.
    pub fn is_settled(&self) -> bool {
        self.fields["status"].as_str().is_some_and(|status| status != "pending")
            || self.fields["rawInput"]["command"].is_string()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.fields["status"].as_str(), Some("completed" | "failed"))
    }

    /// The call and when it began, the first time that this is asked.
    pub fn announce(&mut self, reader: Reader) -> Option<(Timestamp, Said)> {
        let is_news = !std::mem::replace(&mut self.announced, true);
        is_news.then(|| (self.since, Said::Call(self.call(reader))))
    }

    /// Enough to say which call a later statement is about.
    pub fn named(&self, reader: Reader) -> Call {
        Call {
            call: reader.name(&self.fields["toolCallId"]).unwrap_or_default(),
            ..Call::default()
        }
    }

    fn call(&self, reader: Reader) -> Call {
        let fields = &self.fields;
        let kind = fields["kind"].as_str().unwrap_or("other");
        let tool = if kind == "other" { &fields["title"] } else { &fields["kind"] };
        let input = match &fields["rawInput"] {
            // The input is optional, and then the title of a command is all that there is.
            Value::Null if kind == "execute" => &json!({"command": fields["title"]}),
            Value::Null => {
                &json!({"title": fields["title"], "path": fields["locations"][0]["path"]})
            }
            input => input,
        };
        let mut call = reader.call(&fields["toolCallId"], tool, input);
        if call.command.is_none() && call.paths.is_empty() {
            let places = ["locations", "content"].iter().filter_map(|it| fields[it].as_array());
            let named = places.flatten().map(|place| json!({"path": place["path"]}));
            call.paths =
                named.flat_map(|it| reader.call(&Value::Null, tool, &it).paths).take(64).collect();
            call.paths.dedup();
        }
        let writes = !call.paths.is_empty() && (call.writes || WRITING_KINDS.contains(&kind));
        // The agent does not wait to be heard, so its work can begin first.
        Call { writes, late: true, ..call }
    }

    pub fn result(&self, agent: &Agent, reader: Reader) -> Said {
        let (raw, failed) = (&self.fields["rawOutput"], self.fields["status"] == "failed");
        let decision = match self.question {
            Question::Answered => None,
            Question::Open if failed => Some(answer::never_given()),
            // The protocol does not tell a refusal from a failure.
            Question::Unasked if failed => (agent.editor.refuser)(raw)
                .map(|approver| answer::unasked(Verdict::Refused, approver, "failed")),
            Question::Open | Question::Unasked => Some(Decision {
                basis: Basis::Inferred,
                ..answer::unasked(Verdict::Allowed, Approver::Automatic, "")
            }),
        };
        let end = reader.end(&self.call(reader), &self.output(), failed, &Value::Null);
        Said::Outcome { call: self.named(reader), decision, end: Some(end) }
    }

    /// What the model was given, or else what the editor was given to show.
    fn output(&self) -> Value {
        let (raw, content) = (&self.fields["rawOutput"], &self.fields["content"]);
        let texts = ["output", "content", "error", "message"].iter().map(|field| &raw[field]);
        let shown = content.as_array().into_iter().flatten();
        let shown: Vec<_> = shown.filter_map(|part| part["content"]["text"].as_str()).collect();
        match texts.chain([raw]).find(|text| text.is_string()) {
            Some(text) => text.clone(),
            None if !shown.is_empty() => shown.join("\n").into(),
            None if raw.is_null() => content.clone(),
            None => raw.clone(),
        }
    }
}
