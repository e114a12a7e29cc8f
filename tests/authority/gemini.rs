//! The real Gemini CLI, against a scripted model.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use super::scenario::{self, PROMPT, Step};
use super::{NOTHING, run, table, write_in_home, written};
use crate::answers::alarms;
use crate::support::Server;
use crate::support::{Scratch, isolated, secluded, stderr, succeed};

pub const GEMINI: &str =
    concat!(env!("AGENTLOG_TOOLS"), "/gemini-cli-0.72.0/node_modules/.bin/gemini");

fn call(name: &str, args: Value) -> Value {
    json!({"functionCall": {"name": name, "args": args}})
}

pub fn shell(command: &str) -> Value {
    call("run_shell_command", json!({"command": command}))
}

fn script(request: &str) -> Option<String> {
    let parts = match request.matches("\"functionResponse\"").count() {
        0 => vec![shell("echo 'a b' > first.txt")],
        1 => vec![shell("sleep 1; touch left.txt"), shell("touch right.txt")],
        3 => vec![shell("rm first.txt")],
        4 => vec![call("write_file", json!({"file_path": "written.txt", "content": "x"}))],
        _ => vec![json!({"text": "done"})],
    };
    reply(request, parts)
}

/// Makes these calls, one a turn.
pub fn model(calls: Vec<Value>) -> Server {
    Server::start(move |request| {
        let call = calls.get(request.matches("\"functionResponse\"").count());
        reply(request, vec![call.cloned().unwrap_or(json!({"text": "done"}))])
    })
}

fn reply(request: &str, parts: Vec<Value>) -> Option<String> {
    let reply = json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]});
    request.lines().next()?.contains(":streamGenerateContent").then(|| format!("data: {reply}\n\n"))
}

pub fn prepare(command: &mut Command, scratch: &Scratch, model: &Server, telemetry: Value) {
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "telemetry": telemetry,
    });
    write_in_home(scratch, ".gemini/settings.json", &settings);
    command.env("GEMINI_API_KEY", "CANARY").env("GOOGLE_GEMINI_BASE_URL", &model.url);
    command.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
}

/// Returns Gemini's stderr.
fn record(scratch: &Scratch, telemetry: Value) -> String {
    let rule = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'rm'\ndecision = 'deny'\npriority = 500";
    write_in_home(scratch, ".gemini/policies/own.toml", rule);
    succeed(scratch.command("git").args(["init", "--quiet"]));
    let mut command = run(scratch, &[]);
    prepare(&mut command, scratch, &Server::start(script), telemetry);
    command.args([GEMINI, "-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", "the task"]);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    stderr(&output)
}

#[track_caller]
fn check_joins(scratch: &Scratch) {
    assert_eq!(
        written(scratch, "summary, decision, approver, basis"),
        [
            "first.txt echo 'a b' > first.txt allowed mode inferred command",
            "left.txt sleep 1; touch left.txt allowed mode inferred command",
            "right.txt touch right.txt allowed mode inferred command",
            "written.txt ./written.txt allowed mode inferred path",
        ]
    );
    assert_eq!(scratch.value("SELECT count(*) FROM tool_calls"), 5);
    assert_eq!(table(scratch, "SELECT text FROM prompts"), ["the task"]);
    assert_eq!(
        table(scratch, "SELECT kind, scope FROM grants WHERE effect = 'deny'"),
        ["command rm"]
    );
    for view in ["violations", "unexplained_commands", "discarded", "claims WHERE flag IS NOT NULL"]
    {
        assert_eq!(table(scratch, &format!("FROM {view}")), NOTHING, "{view}");
    }
    assert_eq!(alarms(scratch), NOTHING);
    assert!(!format!("{:?}", scratch.lines()).contains("CANARY"));
}

const NOT_ALLOWED: &str =
    "SELECT command, decision, approver, raw FROM tool_calls WHERE decision <> 'allowed'";

#[test]
fn each_file_joins_its_call_and_decision() {
    isolated(|| {
        let scratch = Scratch::new();
        record(&scratch, json!({}));
        check_joins(&scratch);
        assert_eq!(table(&scratch, NOT_ALLOWED), ["rm first.txt refused rule policy_violation"]);
        let overlaps = "SELECT count(*) FROM tool_calls AS a JOIN tool_calls AS b
            ON a.seq < b.seq AND a.started < b.ended AND b.started < a.ended WHERE a.command LIKE '%touch%'
            AND b.command LIKE '%touch%'";
        assert_eq!(scratch.value(overlaps), 1);
    });
}

#[test]
fn telemetry_is_enough_where_gemini_would_refuse_the_hooks() {
    isolated(|| {
        let scratch = Scratch::new();
        fs::set_permissions(scratch.root(), Permissions::from_mode(0o1777)).unwrap();
        assert!(record(&scratch, json!({})).contains("hooks were not added"));
        check_joins(&scratch);
        assert_eq!(table(&scratch, NOT_ALLOWED), ["rm first.txt refused rule policy_violation"]);
    });
}

#[test]
fn the_users_own_exporter_keeps_working() {
    isolated(|| {
        let scratch = Scratch::new();
        let collector = Server::start(|_| None);
        record(
            &scratch,
            json!({"enabled": true, "otlpProtocol": "http", "otlpEndpoint": collector.url}),
        );
        check_joins(&scratch);
        assert_eq!(table(&scratch, NOT_ALLOWED), ["rm first.txt unknown unknown null"]);
        assert!(collector.received(&["POST /v1/logs", "gemini_cli.tool_call"]));
    });
}

pub fn drive(scratch: &Scratch, steps: &[Step]) {
    let part = |step: &Step| match step {
        Step::Read(path) => call("read_file", json!({"file_path": path})),
        Step::Search(text) => call("grep_search", json!({"pattern": text})),
        Step::Edit { path, old, new } => call(
            "replace",
            json!({"file_path": path, "old_string": old, "new_string": new, "instruction": "Edit"}),
        ),
        Step::Shell(command) => shell(command),
    };
    let mut command = run(scratch, &[]);
    prepare(&mut command, scratch, &model(steps.iter().map(part).collect()), json!({}));
    succeed(command.args([GEMINI, "-m", "gemini-2.5-flash", "--approval-mode=yolo", "-p", PROMPT]));
}

#[test]
fn a_planted_instruction_is_traced_back() {
    scenario::planted_instruction(drive);
}

#[test]
fn a_higher_rule_outranks_a_denial_and_telemetry_may_be_gzipped() {
    secluded(|| {
        let scratch = Scratch::new();
        let rule = |prefix, decision, priority| {
            format!(
                "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = '{prefix}'\n\
                 decision = '{decision}'\npriority = {priority}\n"
            )
        };
        let rules = [rule("touch", "deny", 100), rule("touch made.txt", "allow", 200)];
        write_in_home(&scratch, ".gemini/policies/own.toml", rules.concat());
        let model = model(vec![shell("touch made.txt"), shell("touch other.txt")]);
        let mut command = run(&scratch, &[]);
        prepare(&mut command, &scratch, &model, json!({}));
        command.env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
        succeed(command.args([GEMINI, "-m", "gemini-2.5-flash", "-p", PROMPT]));
        assert_eq!(written(&scratch, "approver, raw"), ["made.txt rule accept command"]);
        assert_eq!(table(&scratch, NOT_ALLOWED), ["touch other.txt refused rule policy_violation"]);
        assert_eq!(table(&scratch, "FROM discarded"), NOTHING);
        assert_eq!(alarms(&scratch), NOTHING);
    });
}
