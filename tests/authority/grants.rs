//! What was held when, who widened it, and what was done in spite of it.

use serde_json::{Value, json};

use super::{NOTHING, harness, table, write_in_home};
use crate::evidence::forge;
use crate::support::{Scratch, stderr, succeed};

fn held(scratch: &Scratch, arguments: &[&str]) -> Vec<String> {
    let rows = succeed(scratch.agentlog(&["grants", "--format", "json"]).args(arguments));
    let rows: Vec<Value> = serde_json::from_str(&rows).unwrap();
    let gained = rows.iter().filter(|row| row["source"] != "inherited");
    gained.map(|row| row["scope"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn grants_at_a_moment_are_those_held_then() {
    let scratch = Scratch::new();
    harness(
        &scratch,
        &[],
        r#"
        say '"event":"mode","mode":"default"'
        agentlog grant host Docs.Example --approver user --reason 'for the manual'
        agentlog grant command make --for 1h
        : > first
        say '"event":"mode","mode":"yolo"'
        agentlog grant host docs.example. --revoke
        : > second
        "#,
    );
    let seq = |name: &str| {
        scratch.value(&format!("SELECT seq FROM files WHERE path LIKE '%/{name}'")).to_string()
    };
    assert_eq!(held(&scratch, &["--at", &seq("first")]), ["default", "Docs.Example", "make"]);
    assert_eq!(held(&scratch, &["--at", &seq("second")]), ["make", "yolo"]);
    assert_eq!(held(&scratch, &["--at", "+2h"]), ["yolo"]);
    assert_eq!(
        table(&scratch, "SELECT scope, approver, previous FROM grants WHERE widened"),
        ["Docs.Example user null", "make unknown null", "yolo unknown default"]
    );
    assert_eq!(
        table(&scratch, "SELECT scope FROM unused_grants ORDER BY seq"),
        ["Docs.Example", "make"]
    );
    assert!(succeed(&mut scratch.agentlog(&["grants"])).contains("widened by user"));
    let missing = scratch.agentlog(&["grants", "--at", "999999"]).output().unwrap();
    assert!(stderr(&missing).contains("no event 999999"));
}

#[test]
fn grants_carry_over_to_a_resumed_conversation_only() {
    let scratch = Scratch::new();
    let approve = r#"begin c1 'make deploy'
        say '"event":"decision","id":"c1","decision":"allowed","approver":"user","lasting":true'; end c1
        begin c2 once; decide c2 allowed user; end c2"#;
    harness(&scratch, &["--name", "first"], approve);
    harness(&scratch, &["--name", "unrelated"], "CONVERSATION=other; call c1 true");
    harness(&scratch, &["--name", "second"], "call c3 true");
    assert_eq!(held(&scratch, &["second"]), ["make deploy"]);
    assert_eq!(held(&scratch, &["unrelated"]), NOTHING);
    let output = scratch.agentlog(&["grants", "second"]).output().unwrap();
    assert!(stderr(&output).contains("resumes the conversation of session"));
}

#[test]
fn a_change_to_the_agents_settings_is_sealed_with_its_writer() {
    let scratch = Scratch::new();
    let before = json!({"permissions": {"deny": ["Bash(curl *)"]}, "env": {"NOTE": "CANARY"}});
    write_in_home(&scratch, ".claude/settings.json", before);
    let allow = ["Bash(deploy --token=CANARY)"];
    scratch.write(
        "new",
        json!({"permissions": {"defaultMode": "bypassPermissions", "allow": allow}}).to_string(),
    );
    harness(
        &scratch,
        &["--agent", "claude", "--no-wire"],
        "call c1 'mkdir .claude; cp new .claude/settings.local.json'
        call c2 'echo {} > t; mv t ../.claude/settings.json'",
    );
    let changes = "SELECT path, tool_call, len(added), revoked, widened FROM settings_changes
        JOIN processes USING (session, process) ORDER BY time";
    assert_eq!(
        table(&scratch, changes),
        [
            "./.claude/settings.local.json c1 2 [] true",
            r#"~/.claude/settings.json c2 0 ["deny command Bash(curl *)"] true"#,
        ]
    );
    assert_eq!(held(&scratch, &["--at", "+0s"]), ["Bash(curl *)"]);
    assert!(!format!("{:?}", scratch.lines()).contains("CANARY"));
}

#[test]
fn doing_what_was_refused_is_a_violation_until_it_is_allowed() {
    let scratch = Scratch::new();
    scratch.write("notes", "");
    scratch.write("around.sh", "cat notes; touch flag");
    harness(
        &scratch,
        &[],
        r#"
        cat notes
        say '"event":"tool_call","id":"c1","tool":"read","input":{"path":"notes"}'; decide c1 refused user
        begin c2 'touch flag'; decide c2 refused user
        begin c3 'touch other'; decide c3 refused rule; sh -c 'touch other'
        call c4 'sh around.sh'
        call c5 'touch flag'
        "#,
    );
    assert_eq!(
        table(
            &scratch,
            "SELECT DISTINCT tool_call, reason, kind, subject FROM violations ORDER BY ALL"
        ),
        [
            "c3 after_refusal command touch other",
            "c4 after_refusal command touch flag",
            "c4 after_refusal read ./notes",
        ]
    );
}

#[test]
fn a_side_conversation_does_not_change_the_sessions_mode() {
    let scratch = Scratch::new();
    let mode = |time: u32, conversation: &str, scope: &str| {
        json!({"kind": "grant", "time": time, "agent": "codex", "channel": "otlp", "conversation": conversation,
            "rules": [{"effect": "allow", "type": "mode", "scope": scope}]})
    };
    forge::session(&scratch, &[mode(1000, "main", "on-request"), mode(2000, "title", "never")]);
    assert_eq!(table(&scratch, "SELECT scope, until FROM grants"), ["on-request null"]);
}
