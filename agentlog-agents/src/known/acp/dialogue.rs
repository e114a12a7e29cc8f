//! Follows the requests and answers between an editor and its agent.

use std::collections::HashMap;

use agentlog_ledger::event::authority::{Rule, Subject};
use agentlog_ledger::event::claim::{Decision, Grant, Notice, Verdict};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::call::{Draft, Question};
use super::feed::Side;
use crate::descriptor::Agent;
use crate::reader::{Batch, Reader, Said};
use crate::{answer, settings};

/// Requests that are never answered, and calls that never end, must not pile up.
const MAX_OPEN: usize = 1024;

/// The notices for what the editor does on the agent's behalf, by the request for each.
const EDITORS_WORK: [(&str, &str); 3] = [
    ("fs/read_text_file", "editor_read"),
    ("fs/write_text_file", "editor_write"),
    ("terminal/create", "editor_run"),
];

pub struct Dialogue {
    pub agent: &'static Agent,
    /// By who asked, and the request's id.
    requests: HashMap<(Side, String), Request>,
    /// By conversation and id.
    calls: HashMap<(String, String), Draft>,
}

struct Request {
    method: String,
    parameters: Value,
    at: Timestamp,
}

type Statements = Vec<(Timestamp, Said)>;

impl Dialogue {
    pub fn new(agent: &'static Agent) -> Self {
        Self { agent, requests: HashMap::new(), calls: HashMap::new() }
    }

    /// Takes one JSON-RPC message. Most say nothing that is recorded.
    pub fn hear(&mut self, from: Side, message: &Value, at: Timestamp, reader: Reader) -> Batch {
        let id = message.get("id").map(Value::to_string);
        let (said, conversation) = if let Some(method) = message["method"].as_str() {
            let parameters = &message["params"];
            if let Some(id) = id.filter(|_| self.requests.len() < MAX_OPEN) {
                let kept = json!({
                    "sessionId": parameters["sessionId"], "modeId": parameters["modeId"],
                    "toolCallId": parameters["toolCall"]["toolCallId"], "options": parameters["options"],
                });
                let request = Request { method: method.to_owned(), parameters: kept, at };
                self.requests.insert((from, id), request);
            }
            let said = match from {
                Side::Editor => at_once(at, from_editor(method, parameters, reader)),
                Side::Agent => self.agent_says(method, parameters, at, reader),
            };
            (said, reader.name(&parameters["sessionId"]))
        } else {
            let asker = if from == Side::Editor { Side::Agent } else { Side::Editor };
            let Some(request) = id.and_then(|id| self.requests.remove(&(asker, id))) else {
                return Batch::default();
            };
            let result = &message["result"];
            let said = match from {
                Side::Editor => at_once(at, self.choice(&request, result, at, reader)),
                Side::Agent => self.agent_answers(&request, message, at, reader),
            };
            let named = result.get("sessionId").unwrap_or(&request.parameters["sessionId"]);
            (said, reader.name(named))
        };
        Batch { earlier: said, conversation, ..Batch::default() }
    }

    fn agent_says(
        &mut self,
        method: &str,
        parameters: &Value,
        at: Timestamp,
        reader: Reader,
    ) -> Statements {
        let (agent, session, update) =
            (self.agent, &parameters["sessionId"], &parameters["update"]);
        match (method, update["sessionUpdate"].as_str()) {
            // A conversation that is loaded is told again, with its old calls.
            ("session/update", _) if self.is_loading(session) => Vec::new(),
            ("session/update", Some("tool_call" | "tool_call_update")) => {
                let is_new = update["sessionUpdate"] == "tool_call";
                let Some(draft) = self.draft(session, update, is_new, at) else {
                    return Vec::new();
                };
                draft.update(update, true, at);
                let mut said = Vec::new();
                said.extend(draft.is_settled().then(|| draft.announce(reader)).flatten());
                if draft.has_ended() {
                    said.push((at, draft.result(agent, reader)));
                    self.calls.remove(&key(session, update));
                }
                said
            }
            ("session/update", _) => at_once(at, mode(update, reader)),
            ("session/request_permission", _) => {
                let about = &parameters["toolCall"];
                let Some(draft) = self.draft(session, about, true, at) else { return Vec::new() };
                draft.update(about, false, at);
                draft.question = Question::Open;
                let reason = reader.name(&about["title"]);
                let ask = (at, Said::Ask { call: draft.named(reader), reason });
                draft.announce(reader).into_iter().chain([ask]).collect()
            }
            _ => at_once(at, editors_work(method, parameters, reader)),
        }
    }

    fn agent_answers(
        &mut self,
        request: &Request,
        answer: &Value,
        at: Timestamp,
        reader: Reader,
    ) -> Statements {
        let result = &answer["result"];
        let notice = |event, detail: &Value| reader.notice(event, detail, &Value::Null);
        let start = |source: &str| {
            [notice("start", &source.into())].into_iter().chain(mode(result, reader))
        };
        match &*request.method {
            "session/prompt" => {
                let session = request.parameters["sessionId"].to_string();
                let left = self.calls.iter_mut().filter(|((theirs, _), _)| *theirs == session);
                let mut said: Vec<_> = left.filter_map(|(_, it)| it.announce(reader)).collect();
                said.push((at, notice("turn_end", &result["stopReason"])));
                said
            }
            _ if answer.get("error").is_some() => Vec::new(),
            "session/new" => at_once(at, start("new")),
            "session/load" | "session/resume" | "session/fork" => at_once(at, start("resume")),
            "session/set_mode" => at_once(at, reader.mode(&request.parameters["modeId"])),
            _ => at_once(at, mode(result, reader)),
        }
    }

    /// What the editor answered to a question. Only the kind of an option has a fixed meaning.
    fn choice(
        &mut self,
        Request { parameters, at: asked, .. }: &Request,
        result: &Value,
        at: Timestamp,
        reader: Reader,
    ) -> Option<Said> {
        let draft = self.calls.get_mut(&key(&parameters["sessionId"], parameters))?;
        let chosen = result["outcome"].get("optionId");
        let mut options = parameters["options"].as_array()?.iter();
        let kind = options.find(|option| option.get("optionId") == chosen && chosen.is_some());
        let decision = match kind.and_then(|option| reader.name(&option["kind"])) {
            Some(kind) => {
                let allows = kind.starts_with("allow");
                let verdict = if allows { Verdict::Allowed } else { Verdict::Refused };
                let waited = at.duration_since(*asked).try_into().unwrap_or_default();
                Decision { lasting: kind == "allow_always", ..answer::given(verdict, kind, waited) }
            }
            // The agent may take an option that it never offered either way.
            None if chosen.is_some() => return None,
            None => answer::never_given(),
        };
        draft.question = Question::Answered;
        Some(Said::Outcome { call: draft.named(reader), decision: Some(decision), end: None })
    }

    fn draft(
        &mut self,
        session: &Value,
        call: &Value,
        may_be_new: bool,
        at: Timestamp,
    ) -> Option<&mut Draft> {
        let key = key(session, call);
        if !may_be_new || !call["toolCallId"].is_string() {
            return self.calls.get_mut(&key);
        }
        if self.calls.len() >= MAX_OPEN {
            let oldest = self.calls.iter().min_by_key(|(_, draft)| draft.since)?.0.clone();
            self.calls.remove(&oldest);
        }
        Some(self.calls.entry(key).or_insert_with(|| Draft::new(at)))
    }

    fn is_loading(&self, session: &Value) -> bool {
        self.requests.iter().any(|((asker, _), request)| {
            *asker == Side::Editor
                && matches!(&*request.method, "session/load" | "session/resume")
                && request.parameters["sessionId"] == *session
        })
    }
}

fn key(session: &Value, call: &Value) -> (String, String) {
    (session.to_string(), call["toolCallId"].to_string())
}

fn at_once(at: Timestamp, said: impl IntoIterator<Item = Said>) -> Statements {
    said.into_iter().map(|said| (at, said)).collect()
}

fn from_editor(method: &str, parameters: &Value, reader: Reader) -> Option<Said> {
    if method == "session/prompt" {
        // A file that is attached is named, as its text is not the person's words.
        let blocks = parameters["prompt"].as_array()?.iter().filter_map(|block| {
            [&block["text"], &block["uri"], &block["resource"]["uri"], &block["type"]]
                .into_iter()
                .find_map(Value::as_str)
        });
        return reader.prompt(&blocks.collect::<Vec<_>>().join("\n").into());
    }
    let servers = parameters["mcpServers"].as_array()?.iter();
    let servers = servers.filter_map(|server| Some((server["name"].as_str()?, server.clone())));
    let rules = settings::programs(&json!({"mcpServers": Value::from_iter(servers)}));
    let scrubbed =
        |it: &Rule| Some(Rule::setting(Subject::McpServer, &reader.name(&json!(it.scope))?));
    let rules: Vec<_> = rules.iter().filter_map(scrubbed).collect();
    let reason = Some("given by the editor".to_owned());
    (!rules.is_empty()).then(|| Said::Grant(Grant { rules, reason, ..Grant::default() }))
}

/// The protocol has had two ways to give a conversation's mode.
fn mode(fields: &Value, reader: Reader) -> Option<Said> {
    let mut options = fields["configOptions"].as_array().into_iter().flatten();
    let option = options.find(|option| option["category"] == "mode");
    let direct = fields.get("currentModeId").or(fields["modes"].get("currentModeId"));
    reader.mode(direct.or(option.map(|option| &option["currentValue"]))?)
}

fn editors_work(method: &str, parameters: &Value, reader: Reader) -> Option<Said> {
    let (_, event) = EDITORS_WORK.iter().find(|(request, _)| *request == method)?;
    let words =
        ["path", "command", "args"].iter().flat_map(|it| settings::strings(&parameters[it]));
    Some(reader.notice(event, &words.collect::<Vec<_>>().join(" ").into(), &Value::Null))
}

pub fn is_editors_work(notice: &Notice) -> bool {
    EDITORS_WORK.iter().any(|(_, event)| *event == notice.event)
}
