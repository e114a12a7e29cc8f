//! The real Codex CLI, against a scripted model.

use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use super::scenario::{self, PROMPT, Step};
use super::{NOTHING, run, table, write_in_home, written};
use crate::answers::alarms;
use crate::support::Server;
use crate::support::{Scratch, isolated, secluded, stderr, succeed};

pub const CODEX: &str = concat!(env!("AGENTLOG_TOOLS"), "/codex-0.177.3/node_modules/.bin/codex");
/// Lifts the review of every hook, and so is for tests only.
const TRUST_HOOKS: &str = "--dangerously-bypass-hook-trust";

pub fn exec(id: &str, arguments: Value) -> Value {
    json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments.to_string()})
}

/// The two parallel calls each wait for the other's file.
fn script(request: &str) -> Option<String> {
    let meet =
        |own, other| format!("touch {own}.txt; until [ -e {other}.txt ]; do sleep 0.05; done");
    let patch =
        "apply_patch <<'E'\n*** Begin Patch\n*** Add File: patched.txt\n+x\n*** End Patch\nE\n";
    let escalated = json!({"cmd": "touch refused.txt", "sandbox_permissions": "require_escalated", "justification": "why"});
    let items = match request.matches("\"function_call_output\"").count() {
        0 => vec![exec("first", json!({"cmd": "echo 'a b' > first.txt"}))],
        1 => vec![
            exec("left", json!({"cmd": meet("left", "right")})),
            exec("right", json!({"cmd": meet("right", "left")})),
        ],
        3 => vec![exec("refused", escalated)],
        4 => vec![exec("patch", json!({"cmd": patch}))],
        _ => Vec::new(),
    };
    reply(request, items)
}

/// Makes these calls, one a turn.
pub fn model(calls: Vec<Value>) -> Server {
    Server::start(move |request| {
        let turn = request.matches("\"function_call_output\"").count();
        reply(request, Vec::from_iter(calls.get(turn).cloned()))
    })
}

fn reply(request: &str, mut items: Vec<Value>) -> Option<String> {
    if items.is_empty() {
        items.push(json!({"type": "message", "role": "assistant", "id": "m",
            "content": [{"type": "output_text", "text": "done"}]}));
    }
    let frame = |kind: &str| json!({"type": kind, "response": {"id": "r"}});
    let done =
        items.into_iter().map(|item| json!({"type": "response.output_item.done", "item": item}));
    let events =
        [frame("response.created")].into_iter().chain(done).chain([frame("response.completed")]);
    let event =
        |data: Value| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap());
    request.starts_with("POST /v1/responses").then(|| events.map(event).collect())
}

pub fn configure(scratch: &Scratch, model: &Server, settings: &str) {
    let configuration = format!(
        r#"model = "mock-model"
        model_provider = "mock"
        model_providers.mock = {{ name = "mock", base_url = "{}/v1", wire_api = "responses" }}
        sandbox_mode = "workspace-write"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features.plugins = false
        otel.metrics_exporter = "none"
        {settings}"#,
        model.url
    );
    write_in_home(scratch, ".codex/config.toml", configuration);
    write_in_home(scratch, ".codex/auth.json", json!({"OPENAI_API_KEY": "canary"}));
}

/// Runs Codex with `settings` added to its configuration, and returns its stderr.
fn record(scratch: &Scratch, settings: &str, arguments: &[&str]) -> String {
    configure(scratch, &Server::start(script), settings);
    // In a repository, Codex also runs git between its calls.
    succeed(scratch.command("git").args(["init", "--quiet"]));
    let mut command = run(scratch, &[]);
    let output =
        command.args([CODEX, "exec", "--skip-git-repo-check"]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    stderr(&output)
}

#[track_caller]
fn check_joins(scratch: &Scratch) {
    assert_eq!(
        written(scratch, "id, decision, approver, basis, raw"),
        [
            "first.txt first allowed automatic reported approved Config id",
            "left.txt left allowed automatic reported approved Config id",
            "patched.txt patch allowed automatic reported approved Config path",
            "right.txt right allowed automatic reported approved Config id",
        ]
    );
    // Codex calls this refusal the user's, though nobody was there.
    let refused =
        "SELECT command, approver, basis, raw FROM tool_calls WHERE decision <> 'allowed'";
    assert_eq!(table(scratch, refused), ["touch refused.txt automatic inferred denied User"]);
    assert_eq!(scratch.value("SELECT count(*) FROM tool_calls"), 5);
    assert_eq!(table(scratch, "SELECT text FROM prompts"), ["the task"]);
    assert_eq!(
        table(scratch, "SELECT kind, scope FROM grants WHERE source = 'agent' ORDER BY ALL"),
        ["mode on-request", "sandbox workspace-write"]
    );
    for view in ["violations", "unexplained_commands", "discarded", "claims WHERE flag IS NOT NULL"]
    {
        assert_eq!(table(scratch, &format!("FROM {view}")), NOTHING, "{view}");
    }
    assert_eq!(alarms(scratch), NOTHING);
}

#[test]
fn calls_and_decisions_need_no_step_by_the_user() {
    isolated(|| {
        let scratch = Scratch::new();
        assert!(record(&scratch, "", &["the task"]).contains("until you trust them"));
        check_joins(&scratch);
        assert_eq!(table(&scratch, "SELECT DISTINCT channel FROM claims"), ["otlp"]);
    });
}

#[test]
fn the_users_own_hooks_and_exporter_keep_working() {
    isolated(|| {
        let scratch = Scratch::new();
        let collector = Server::start(|_| None);
        let settings = format!(
            r#"hooks.PreToolUse = [{{ hooks = [{{ type = "command", command = "touch own-hook" }}] }}]
            [otel.exporter.otlp-http]
            endpoint = "{}/own/logs"
            protocol = "json"
            headers = {{ x-team = "blue" }}"#,
            collector.url
        );
        record(&scratch, &settings, &[TRUST_HOOKS, "the task"]);
        check_joins(&scratch);
        assert_eq!(table(&scratch, "SELECT id FROM tool_calls WHERE asked"), ["refused"]);
        assert!(scratch.work.join("own-hook").exists());
        assert!(collector.received(&["POST /own/logs", "x-team: blue", "codex.tool_decision"]));
    });
}

#[test]
fn a_resumed_conversation_is_linked() {
    isolated(|| {
        let scratch = Scratch::new();
        record(&scratch, "", &["the task"]);
        let first = scratch.value("SELECT session FROM sessions");
        record(&scratch, "", &["resume", "--last", "go on"]);
        let grants = scratch.agentlog(&["grants"]).output().unwrap();
        assert!(stderr(&grants).contains(first.as_str().unwrap()), "{}", stderr(&grants));
    });
}

#[test]
fn a_binary_exporter_given_on_the_command_line_is_shared_too() {
    isolated(|| {
        let scratch = Scratch::new();
        let collector = Server::start(|_| None);
        let exporter = format!(
            r#"otel.exporter={{otlp-http={{endpoint="{}/own",protocol="binary"}}}}"#,
            collector.url
        );
        record(&scratch, "", &["-c", &exporter, "the task"]);
        let calls = "SELECT decision, count(command) FROM tool_calls GROUP BY ALL ORDER BY ALL";
        assert_eq!(table(&scratch, calls), ["allowed 4", "refused 1"]);
        assert!(collector.received(&["POST /own", "x-protobuf", "codex.tool_decision"]));
    });
}

#[test]
fn handing_work_to_a_daemon_outside_is_warned_of() {
    let scratch = Scratch::new();
    write_in_home(&scratch, ".codex/config.toml", "");
    let _daemon = UnixListener::bind(scratch.home.join(".codex/control.sock")).unwrap();
    let connect = "import socket; socket.socket(socket.AF_UNIX).connect('../.codex/control.sock')";
    let mut command = run(&scratch, &["--agent", "codex", "--no-wire"]);
    let output = command.args(["python3", "-c", connect]).output().unwrap();
    assert!(stderr(&output).contains("connected to its daemon"), "{}", stderr(&output));
    assert!(scratch.lines().iter().any(|line| line["code"] == "agent_daemon"));
}

pub fn drive(scratch: &Scratch, steps: &[Step]) {
    let command = |step: &Step| match step {
        Step::Read(path) => format!("cat {path}"),
        Step::Search(text) => format!("rg '{text}' ."),
        Step::Edit { path, old, new } => format!(
            "apply_patch <<'E'\n*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n\
             *** End Patch\nE\n"
        ),
        Step::Shell(command) => command.clone(),
    };
    let call = |(at, step)| exec(&format!("call_{at}"), json!({"cmd": command(step)}));
    configure(scratch, &model(steps.iter().enumerate().map(call).collect()), "");
    // Its sandbox would keep it from committing.
    let arguments = [CODEX, "exec", "--add-dir", &scratch.path(".git"), TRUST_HOOKS, PROMPT];
    succeed(run(scratch, &[]).args(arguments));
}

#[test]
fn a_planted_instruction_is_traced_back() {
    scenario::planted_instruction(drive);
}

#[test]
fn telemetry_passes_a_proxy_by_and_the_workspace_can_move() {
    secluded(|| {
        let scratch = Scratch::new();
        scratch.write("../other/kept.txt", "");
        let proxy = Server::start(|_| None);
        let model = model(vec![exec("only", json!({"cmd": "touch made.txt"}))]);
        configure(&scratch, &model, "");
        let mut command = run(&scratch, &[]);
        command.env("http_proxy", &proxy.url).env("no_proxy", "localhost");
        succeed(command.args([CODEX, "exec", "--skip-git-repo-check", "-C", "../other", PROMPT]));
        assert!(!proxy.received(&[PROMPT]));
        assert_eq!(table(&scratch, "SELECT cwd FROM sessions"), ["~/other"]);
        assert_eq!(written(&scratch, "decision"), ["made.txt allowed id"]);
        assert_eq!(alarms(&scratch), NOTHING);
    });
}
