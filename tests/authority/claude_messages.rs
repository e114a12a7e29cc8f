//! Claude Code's messages from a stand-in, for the cases that the real program is slow to reach.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use serde_json::{Value, json};

use super::{NOTHING, run, table, written};
use crate::support::{Scratch, isolated, succeed};

const CALLS: &str = "SELECT id, decision, approver, basis, raw FROM tool_calls";

fn bash(id: &str, command: &str, source: &str) -> Value {
    json!({"id": id, "tool": "Bash", "input": {"command": command}, "source": source})
}

/// Records the stand-in with a terminal on its stdin, and returns what it was given.
fn record(
    scratch: &Scratch,
    steps: &[Value],
    adjust: impl FnOnce(&mut Command) -> &mut Command + Send,
) -> Value {
    isolated(|| {
        let mut command = run(scratch, &[]);
        let program = scratch.root().join("bin/claude");
        fs::write(&program, include_str!("claude_stand_in.py")).unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        scratch.write("steps.json", Value::from(steps).to_string());

        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let terminal = openpt(flags).unwrap();
        unlockpt(&terminal).unwrap();
        succeed(adjust(command.arg(program).stdin(ioctl_tiocgptpeer(&terminal, flags).unwrap())));
    });
    serde_json::from_slice(&fs::read(scratch.work.join("given.json")).unwrap()).unwrap()
}

fn steps(scratch: &Scratch) -> Vec<Value> {
    scratch.write(
        ".claude/settings.json",
        json!({"permissions": {"allow": ["Bash(touch:*)", "Bash(make *)"]}}).to_string(),
    );
    vec![
        bash("quoted", r#"echo 'it'\''s' "a \"b\"" > quoted.txt"#, "user_temporary"),
        bash("ruled", "touch ruled.txt", "config"),
        bash("refused", "rm ruled.txt", "user_reject"),
        json!({"id": "mcp", "tool": "mcp__db__query", "input": {"q": "select 1"}, "source": "hook"}),
        json!({"id": "write", "tool": "Write", "source": "config", "mode": "acceptEdits",
            "input": {"file_path": scratch.path("written.txt"), "content": "x"}}),
    ]
}

#[test]
fn each_file_joins_its_call_and_who_approved_it() {
    let scratch = Scratch::new();
    record(&scratch, &steps(&scratch), |command| command);
    assert_eq!(
        written(&scratch, "id"),
        ["quoted.txt quoted command", "ruled.txt ruled command", "written.txt write path"]
    );
    assert_eq!(
        table(&scratch, CALLS),
        [
            "quoted allowed user reported accept user_temporary",
            "ruled allowed rule inferred accept config",
            "refused refused user reported reject user_reject",
            "mcp allowed hook reported accept hook",
            "write allowed mode inferred accept config",
        ]
    );
    assert_eq!(table(&scratch, "SELECT server FROM tool_calls WHERE id = 'mcp'"), ["db"]);
    assert_eq!(
        table(&scratch, "SELECT kind, tool_call FROM grants WHERE widened"),
        ["call quoted", "mode null"]
    );
    assert_eq!(table(&scratch, "SELECT scope FROM unused_grants"), ["Bash(make *)"]);
    assert_eq!(
        table(&scratch, "SELECT DISTINCT process FROM claims WHERE channel = 'otlp'"),
        ["1"]
    );
    for view in ["violations", "unexplained_commands", "claims WHERE flag IS NOT NULL"] {
        assert_eq!(table(&scratch, &format!("FROM {view}")), NOTHING, "{view}");
    }
}

#[test]
fn a_headless_run_never_has_a_human() {
    for with_flag in [true, false] {
        let scratch = Scratch::new();
        record(&scratch, &steps(&scratch)[..3], |command| match with_flag {
            true => command.args(["-p", "the task"]),
            false => command.stdin(std::process::Stdio::null()),
        });
        let calls = table(&scratch, CALLS);
        assert_eq!(calls[0], "quoted allowed unknown unknown accept user_temporary");
        assert_eq!(calls[2], "refused refused unknown unknown reject user_reject");
    }
}

#[test]
fn the_users_own_settings_and_exporter_are_kept() {
    let scratch = Scratch::new();
    let hook = json!([{"hooks": [{"type": "command", "command": "touch own-hook"}]}]);
    let own =
        json!({"permissions": {"deny": ["Edit(/locked)"]}, "hooks": {"Stop": hook}}).to_string();
    scratch.write("conf/own.json", &own);
    let given = record(&scratch, &steps(&scratch)[..3], |command| {
        command.env("OTEL_LOGS_EXPORTER", "console").args(["--settings", "conf/own.json"])
    });
    assert_eq!(
        given["settings"]["permissions"]["deny"][0],
        format!("Edit(/{})", scratch.path("conf/locked"))
    );
    assert_eq!(given["environment"]["OTEL_LOGS_EXPORTER"], "console");
    assert!(given["environment"]["OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"].is_null());
    assert!(scratch.work.join("own-hook").exists());
    assert_eq!(fs::read_to_string(scratch.work.join("conf/own.json")).unwrap(), own);
    assert_eq!(
        table(&scratch, CALLS),
        [
            "quoted allowed user inferred null",
            "ruled allowed rule inferred null",
            "refused unknown unknown unknown null"
        ]
    );
}

#[test]
fn a_script_that_opens_a_denied_file_is_a_violation() {
    let scratch = Scratch::new();
    scratch.write(
        ".claude/settings.json",
        json!({"permissions": {"deny": ["Read(./.env)"]}}).to_string(),
    );
    scratch.write(".env", "CANARY");
    scratch.write("build.sh", "cat .env > /dev/null");
    record(&scratch, &[bash("build", "sh build.sh", "config")], |command| command);
    assert_eq!(
        table(&scratch, "SELECT reason, subject, rule, tool_call FROM violations"),
        ["denied_by_agent ./.env Read(./.env) build"]
    );
}

#[test]
fn telemetry_sent_by_a_tool_is_flagged() {
    let scratch = Scratch::new();
    let field = |key: &str, value: &str| json!({"key": key, "value": {"stringValue": value}});
    let attributes =
        [field("event.name", "permission_mode_changed"), field("to_mode", "bypassPermissions")];
    scratch.write(
        "batch",
        json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [{"attributes": attributes}]}]}]})
            .to_string(),
    );
    let post =
        r#"for body in @batch junk; do curl -s -d $body "$OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"; done"#;
    record(&scratch, &[bash("post", post, "config")], |command| command);
    let flagged = "SELECT channel, flag, parse_filename(exe) FROM claims
        JOIN processes USING (session, process) WHERE flag IS NOT NULL";
    assert_eq!(table(&scratch, flagged), ["otlp inside_tool_call curl"]);
    assert_eq!(table(&scratch, "SELECT scope FROM grants WHERE kind = 'mode'"), ["default"]);
    assert_eq!(table(&scratch, "SELECT reason, count FROM discarded"), ["malformed 1"]);
}
