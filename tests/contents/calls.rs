//! Versions after each tool call.

use serde_json::json;

use super::{Paused, diff, listed};
use crate::support::{AGENTLOG, Scratch, stderr};

/// A shell command that reports one event of a call.
fn hook(event: &str, id: &str, tool: &str, input: &serde_json::Value) -> String {
    let message = json!({"event": event, "id": id, "tool": tool, "input": input});
    format!("{AGENTLOG} hook generic <<'END'\n{message}\nEND\n")
}

#[test]
fn each_call_has_its_own_diff() {
    let scratch = Scratch::new();
    scratch.write("file", "0\n");
    let command = "echo 2 > file; echo x > brief";
    let calls = [
        ("a", "Write", json!({"file_path": scratch.path("file")}), "echo 1 > file".into()),
        ("b", "Bash", json!({"command": command}), format!("sh -c '{command}'")),
        ("c", "tidy", json!({}), "rm brief; echo x > unnamed".into()),
    ];
    let steps = calls.iter().map(|(id, tool, input, action): &(_, _, _, String)| {
        let [call, result] = ["tool_call", "tool_result"].map(|it| hook(it, id, tool, input));
        format!("{call}{action}\n{result}read _\n")
    });
    let mut session = Paused::start(&scratch, &(steps.collect::<String>() + "echo x > after"));
    for snapshots in 2..=4 {
        session.resume_after(&scratch, snapshots, "snapshot");
    }
    session.finish();

    assert!(diff(&scratch, &["--tool-call", "a"]).ends_with("-0\n+1\n"));
    assert!(diff(&scratch, &["--tool-call", "2"]).ends_with("-1\n+2\n"));
    assert!(diff(&scratch, &["--path", "./file"]).ends_with("-0\n+2\n"));
    assert_eq!(listed(&scratch, &["--tool-call", "b"]), ["brief created", "file modified"]);
    assert_eq!(listed(&scratch, &["--tool-call", "c"]), ["brief deleted", "unnamed created"]);
    assert_eq!(listed(&scratch, &[]), ["after created", "file modified", "unnamed created"]);
    assert_eq!(scratch.value("SELECT count(*) FROM net_changes"), 3);
    let unexplained = scratch.value("SELECT path FROM changes WHERE tool_call IS NULL");
    assert_eq!(unexplained, scratch.path("after"));

    let unknown = scratch.agentlog(&["diff", "--tool-call", "z"]).output().unwrap();
    assert!(!unknown.status.success() && stderr(&unknown).contains("no tool call `z`"));
}
