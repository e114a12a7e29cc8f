//! Versions after each tool call.

use serde_json::json;

use super::{Paused, diff, files_in, listed};
use crate::support::{AGENTLOG, Scratch, stderr, succeed};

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

#[test]
fn a_large_file_that_grows_is_stored_once() {
    let scratch = Scratch::new();
    let line = |number: u32| blake3::hash(&number.to_le_bytes()).to_string() + "\n";
    scratch.write("log", (0..8_000).map(line).collect::<String>());
    let steps = (1..=6).map(|id| {
        let report = |event| hook(event, &id.to_string(), "append", &json!({}));
        format!("{}echo line {id} >>log\n{}read _\n", report("tool_call"), report("tool_result"))
    });
    let mut session = Paused::start(&scratch, &(steps.collect::<String>() + "touch log"));
    (2..=7).for_each(|snapshots| session.resume_after(&scratch, snapshots, "snapshot"));
    session.finish();

    let sizes = files_in(&scratch.session().join("contents"))
        .into_iter()
        .map(|it| it.metadata().unwrap().len());
    assert_eq!(
        sizes.filter(|size| *size > 20_000).count(),
        2,
        "the file as it was, and after the first call"
    );
    assert_eq!(scratch.value("SELECT count(*) FROM changes"), 6);
    succeed(&mut scratch.agentlog(&["export", "--format", "bundle", "-o", "../all.tar"]));
    let change = diff(&scratch, &["../all.tar", "--tool-call", "5"]);
    assert!(change.ends_with(" line 4\n+line 5\n"), "{change}");
}
