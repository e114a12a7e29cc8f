//! The real Gemini CLI, against a scripted model.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::model::Server;
use super::{NOTHING, run, table, write_in_home, written};
use crate::answers::alarms;
use crate::support::{Scratch, isolated, stderr, succeed};

const GEMINI: &str = concat!(env!("AGENTLOG_TOOLS"), "/gemini-cli-0.72.0/node_modules/.bin/gemini");

fn script(request: &str) -> Option<String> {
    let call = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
    let shell = |command: &str| call("run_shell_command", json!({"command": command}));
    let parts = match request.matches("\"functionResponse\"").count() {
        0 => vec![shell("echo 'a b' > first.txt")],
        1 => vec![shell("sleep 1; touch left.txt"), shell("touch right.txt")],
        3 => vec![shell("rm first.txt")],
        4 => vec![call("write_file", json!({"file_path": "written.txt", "content": "x"}))],
        _ => vec![json!({"text": "done"})],
    };
    let reply = json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]});
    request.lines().next()?.contains(":streamGenerateContent").then(|| format!("data: {reply}\n\n"))
}

/// Returns Gemini's stderr.
fn record(scratch: &Scratch, telemetry: Value) -> String {
    let model = Server::start(script);
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "telemetry": telemetry,
    });
    write_in_home(scratch, ".gemini/settings.json", &settings);
    let rule = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'rm'\ndecision = 'deny'\npriority = 500";
    write_in_home(scratch, ".gemini/policies/own.toml", rule);
    succeed(scratch.command("git").args(["init", "--quiet"]));
    let mut command = run(scratch, &[]);
    command.env("GEMINI_API_KEY", "CANARY").env("GOOGLE_GEMINI_BASE_URL", &model.url);
    command.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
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
