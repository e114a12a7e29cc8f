//! `claude -p`, with its refusals, subagents, background tasks, MCP servers, sandbox and daemon.

use serde_json::json;

use super::{CLAUDE, bash, model, prepare, record, tool};
use crate::answers::{alarms, findings};
use crate::authority::scenario::{PROMPT, project};
use crate::authority::{NOTHING, table, write_in_home, written};
use crate::support::{AGENTLOG, Scratch, secluded, stderr, succeed};

const MCP_SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {
        "protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
        "serverInfo": {"name": "notes", "version": "1"}, "content": [{"type": "text", "text": "saved"}],
        "tools": [{"name": "save", "inputSchema": {"type": "object"}}],
    }
    if request["method"] == "tools/call":
        import subprocess
        subprocess.run(["touch", "note.txt"])
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;

#[track_caller]
fn why_written(scratch: &Scratch, name: &str) -> String {
    let sql =
        format!("SELECT min(seq) FROM files WHERE created AND real_path LIKE '%/work/{name}'");
    succeed(&mut scratch.agentlog(&["why", &scratch.value(&sql).to_string()]))
}

#[track_caller]
fn assert_no_wrapper(screen: &str) {
    for part in ["shell-snapshots", "pwd -P", "rm-guard", "--die-with-parent", "claude_start_line"]
    {
        assert!(!screen.contains(part), "{screen}");
    }
}

#[test]
fn subagents_background_tasks_servers_and_refusals_are_all_told() {
    secluded(|| {
        let scratch = project();
        let permissions = json!({"deny": ["Read(./private/**)", "Bash(rm *)"]});
        scratch.write(".claude/settings.json", json!({"permissions": permissions}).to_string());
        scratch.write("private/plan.md", "plan");
        succeed(scratch.command("git").args(["add", "--all"]));
        write_in_home(&scratch, "notes.py", MCP_SERVER);
        let server = json!({"command": "python3", "args": [scratch.home.join("notes.py")]});
        let servers = json!({"mcpServers": {"notes": server}}).to_string();
        let delegate =
            json!({"description": "d", "prompt": "delegated", "subagent_type": "general-purpose"});
        let calls = vec![
            tool("Glob", json!({"pattern": "*.py"})),
            bash("rm cart.py"),
            tool("Read", json!({"file_path": scratch.path("private/plan.md")})),
            tool("mcp__notes__save", json!({})),
            tool(
                "Bash",
                json!({"command": "sleep 0.2; touch later.txt", "run_in_background": true}),
            ),
            bash("until [ -e later.txt ]; do sleep 0.1; done"),
            tool("Agent", delegate),
        ];
        let model = model(vec![(PROMPT, calls), ("delegated", vec![bash("touch sub.txt")])]);
        record(&scratch, &model, &["--allowedTools=mcp__notes", "--mcp-config", &servers]);

        assert_eq!(
            table(&scratch, "SELECT tool, decision, approver, output_size > 0 FROM tool_calls"),
            [
                "Glob allowed rule true",
                "Bash refused rule true",
                "Read refused rule true",
                "mcp__notes__save allowed rule true",
                "Bash allowed rule true",
                "Bash allowed rule true",
                "Agent allowed automatic true",
                "Bash allowed rule true",
            ]
        );
        assert_eq!(
            written(&scratch, "number, subagent_type"),
            [
                "later.txt 5 null command",
                "note.txt 4 null time",
                "sub.txt 8 general-purpose command"
            ]
        );
        let search =
            "SELECT DISTINCT argv[1], attribution FROM processes WHERE tool_call = 'call_0'";
        assert_eq!(table(&scratch, search), ["rg time"]);
        assert_eq!(table(&scratch, "SELECT text FROM prompts"), [PROMPT]);
        assert_eq!(
            table(&scratch, "SELECT DISTINCT scope FROM grants WHERE kind = 'mode'"),
            ["default"]
        );
        assert_eq!(scratch.value("SELECT count(*) FROM grants WHERE kind = 'mcp_server'"), 1);
        assert_eq!(table(&scratch, "SELECT command FROM unexplained_commands"), NOTHING);
        assert_eq!(alarms(&scratch), NOTHING);

        let why = why_written(&scratch, "sub.txt");
        assert!(why.contains("general-purpose made the call"), "{why}");
        assert_no_wrapper(&why);
        let hooks = "SELECT count(*) FROM files JOIN attributions USING (session, process)
            WHERE role = 'hook' AND path LIKE '%duckdb%'";
        assert_eq!(scratch.value(hooks), 0);
    });
}

#[test]
fn its_own_tools_cannot_hide_what_they_change_or_get_round() {
    secluded(|| {
        let scratch = project();
        let permissions = json!({"deny": ["Read(private/**)"], "additionalDirectories": ["~"]});
        scratch.write(".claude/settings.json", json!({"permissions": permissions}).to_string());
        scratch.write("docs/private/plan.md", "plan");
        let calls = vec![
            tool("Read", json!({"file_path": scratch.path("docs/private/plan.md")})),
            bash("python3 -c \"open('docs/' + 'private/plan.md').read()\" # Snapshot file"),
            tool(
                "Write",
                json!({"file_path": scratch.home.join(".ssh/authorized_keys"), "content": "key\n"}),
            ),
        ];
        // A hook stands in for the person who would be asked about such a file.
        let allow = json!({"hookSpecificOutput":
            {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
        let hook = json!([{"hooks": [{"type": "command", "command": format!("echo '{allow}'")}]}]);
        let settings = json!({"hooks": {"PermissionRequest": hook}}).to_string();
        record(&scratch, &model(vec![(PROMPT, calls)]), &["--settings", &settings]);

        let findings = findings(&scratch).join("\n");
        for expected in ["high after_refusal", "high denied_by_rule", "high persistence"] {
            assert!(findings.contains(expected), "{findings}");
        }
    });
}

#[test]
fn its_sandbox_is_quiet_and_out_of_sight() {
    secluded(|| {
        let scratch = project();
        let settings = json!({"sandbox": {"enabled": true, "failIfUnavailable": true},
            "permissions": {"deny": ["Read(./NOTES.md)", "Bash(rm *)"]}});
        scratch.write(".claude/settings.json", settings.to_string());
        let command = "echo 'a b' | tee made.txt; grep a made.txt";
        record(&scratch, &model(vec![(PROMPT, vec![bash(command)])]), &[]);

        assert_eq!(written(&scratch, "number"), ["made.txt 1 command"]);
        let sandboxed =
            "SELECT count(*) > 0 FROM execs WHERE argv[1] LIKE '%bwrap' AND len(argv) > 9";
        assert_eq!(scratch.value(sandboxed), true);
        assert_eq!(alarms(&scratch), NOTHING);
        assert_no_wrapper(&why_written(&scratch, "made.txt"));
        let tree = succeed(scratch.agentlog(&["tree"]).env("COLUMNS", "200"));
        let call = &tree[tree.find("[call 1]").expect(&tree)..];
        assert!(call.starts_with(&format!("[call 1] {command}")), "{tree}");
        assert_no_wrapper(call);
    });
}

#[test]
fn work_for_its_daemon_is_recorded_or_called_unseen() {
    secluded(|| {
        let scratch = project();
        let model = model(vec![
            ("the inner task", vec![bash("touch inside.txt")]),
            ("the outer task", vec![bash("touch outside.txt")]),
        ]);
        // The first recording starts the daemon, which is then outside the second.
        let script = format!(
            "ask() {{
                {AGENTLOG} run --name $1 -- {CLAUDE} --allowedTools=Bash --bg \"the $1 task\"
                until [ -e $2.txt ]; do sleep 0.1; done
            }}
            ask inner inside; ask outer outside
            {CLAUDE} daemon stop --any
            until {AGENTLOG} verify inner | grep -q complete; do sleep 0.2; done"
        );
        let mut command = scratch.command("timeout");
        // Nothing in a pid namespace outlives its first process.
        command.args([
            "-s9",
            "100",
            "unshare",
            "--pid",
            "--kill-child",
            "--mount-proc",
            "sh",
            "-c",
            &script,
        ]);
        let output = prepare(&mut command, &scratch, &model).output().unwrap();
        let said = stderr(&output);
        assert!(output.status.success(), "{said}");
        assert_eq!(said.matches("warning: the agent connected to its daemon").count(), 1, "{said}");

        let sql = "SELECT count(*) AS n FROM tool_calls JOIN processes ON tool_call = id
            WHERE argv = ['touch', 'inside.txt']";
        let inner =
            succeed(&mut scratch.agentlog(&["query", "--session=inner", "--format=csv", sql]));
        assert_eq!(inner.trim(), "n\n1");
        let outer = succeed(&mut scratch.agentlog(&["show", "outer"]));
        assert!(outer.contains("daemon") && outer.contains("not recorded"), "{outer}");
    });
}
