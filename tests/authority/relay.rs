//! The relay between an editor and its agent, with stand-ins on both sides.

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::thread;

use serde_json::{Value, json};

use super::editor::{Answer, drive};
use super::{NOTHING, run, table, written};
use crate::support::{Scratch, stderr};

fn start(scratch: &Scratch, options: &[&str], script: &str) -> Child {
    let mut command = run(scratch, &[&["--agent", "acp"], options].concat());
    command.args(["sh", "-c", script]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn any_bytes_pass_unchanged_and_at_once() {
    for options in [&[][..], &["--transcript"]] {
        let scratch = Scratch::new();
        let mut child = start(&scratch, options, "cat; exit 7");
        let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        // The echo would never come if either direction waited for the end of the line.
        input.write_all(b"{\xff").unwrap();
        let mut echo = [0; 2];
        output.read_exact(&mut echo).unwrap();
        assert_eq!(&echo, b"{\xff");

        let prompt = br#"{"id":1,"method":"session/prompt","params":{"prompt":[{"text":"caf"#;
        let huge = vec![b' '; if options.is_empty() { 17 << 20 } else { 0 }];
        let sent = [b"\0\r\n\n", &huge[..], b"\n", prompt, b"\xe9\"}]}}"].concat();
        let mut received = Vec::new();
        thread::scope(|scope| {
            let sent = &sent;
            scope.spawn(move || input.write_all(sent).unwrap());
            output.read_to_end(&mut received).unwrap();
        });
        assert!(received == sent, "{} bytes for {}", received.len(), sent.len());
        assert_eq!(child.wait_with_output().unwrap().status.code(), Some(7));
        assert_eq!(table(&scratch, "SELECT text FROM prompts"), ["caf\u{fffd}"]);
        let counts = "SELECT reason, sum(count)::INTEGER FROM discarded GROUP BY ALL ORDER BY ALL";
        assert_eq!(
            table(&scratch, counts),
            ["malformed 2", "oversized 2"][..1 + huge.len().min(1)]
        );
    }
}

#[test]
fn each_side_sees_the_other_close() {
    let scratch = Scratch::new();
    // The agent closes its output, and runs on until the editor has noticed.
    let mut child = start(&scratch, &[], "exec >&-; read line; exit $line");
    assert_eq!(child.stdout.take().unwrap().read(&mut [0]).unwrap(), 0);
    child.stdin.as_ref().unwrap().write_all(b"5\n").unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(5));

    let mut child = start(&scratch, &[], "yes; exit $?");
    drop(child.stdout.take());
    let still_open = child.stdin.take();
    assert_eq!(child.wait().unwrap().code(), Some(128 + libc::SIGPIPE));
    drop(still_open);
}

#[test]
fn a_prompt_is_recorded_after_the_agent_has_closed_its_output() {
    for end_of_line in ["\n", ""] {
        let scratch = Scratch::new();
        let mut child = start(&scratch, &[], "exec >&-; cat >/dev/null");
        assert_eq!(child.stdout.take().unwrap().read(&mut [0]).unwrap(), 0);
        let prompt =
            json!({"id": 1, "method": "session/prompt", "params": {"prompt": [{"text": "late"}]}});
        write!(child.stdin.take().unwrap(), "{prompt}{end_of_line}").unwrap();
        assert!(child.wait().unwrap().success());
        assert_eq!(table(&scratch, "SELECT text FROM prompts"), ["late"]);
    }
}

#[test]
fn an_editor_that_keeps_its_side_open_leaves_no_message_unfinished() {
    for options in [&[][..], &["--transcript"]] {
        let scratch = Scratch::new();
        let mut child = start(&scratch, options, "true");
        let still_open = child.stdin.take();
        assert!(child.wait().unwrap().success());
        drop(still_open);
        assert_eq!(table(&scratch, "SELECT reason FROM discarded"), NOTHING);
    }
}

/// An agent that agentlog does not know, behind a launcher.
#[test]
fn an_unknown_agent_reports_through_the_protocol_alone() {
    let update = |fields: Value| json!({"method": "session/update", "params": {"sessionId": "s", "update": fields}});
    let call = |id: &str, command: &str| {
        update(json!({
            "sessionUpdate": "tool_call", "toolCallId": id, "kind": "execute", "rawInput": {"command": command},
        }))
    };
    let end = |id: &str, status: &str| {
        update(
            json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "rawOutput": status}),
        )
    };
    let ask = |id: &str| {
        let options = json!([{"optionId": "no", "kind": "allow_once"}, {"optionId": "yes", "kind": "reject_once"}]);
        let parameters =
            json!({"sessionId": "s", "toolCall": {"toolCallId": id}, "options": options});
        json!({"id": 0, "method": "session/request_permission", "params": parameters})
    };
    let terminal = json!({"id": 1, "method": "terminal/create", "params": {"command": "make", "args": ["all"]}});
    let say = |message: Value| format!("echo '{message}'");
    let script = [
        "read line".into(),
        say(json!({"id": "initialize", "result": {}})) + "; read line",
        say(json!({"id": "session/new", "result": {"sessionId": "s"}})) + "; read line",
        say(call("person", "touch a.txt")),
        say(ask("person")) + "; read line; sh -c 'touch a.txt'",
        say(end("person", "completed")),
        say(call("refused", "touch b.txt")),
        say(ask("refused")) + "; read line",
        say(end("refused", "failed")),
        say(call("quick", "make all")),
        say(ask("quick")) + "; read line",
        say(terminal) + "; read line",
        say(end("quick", "completed")),
        say(call("failed", "false")),
        say(end("failed", "failed")),
        say(json!({"id": "session/prompt", "result": {"stopReason": "end_turn"}}))
            + "; read line; exit 0",
    ];
    let scratch = Scratch::new();
    scratch.write("../agent.sh", script.join("\n"));
    let mut command = run(&scratch, &["--agent", "acp"]);
    command.args(["timeout", "100", "sh", "../agent.sh"]);
    let said = drive(&scratch, &mut command, "the task", false, |call| match call {
        _ if call.contains("person") => Answer::Person("allow_once"),
        _ if call.contains("refused") => Answer::Person("reject_once"),
        _ => Answer::Itself("allow_once"),
    });
    assert_eq!(
        table(&scratch, "SELECT id, decision, approver, output FROM tool_calls"),
        [
            "person allowed user completed",
            "refused refused user failed",
            "quick allowed automatic completed",
            "failed unknown unknown failed",
        ]
    );
    assert_eq!(written(&scratch, "id"), ["a.txt person command"]);
    assert_eq!(table(&scratch, "SELECT command FROM unexplained_commands"), NOTHING);
    let left = "SELECT data ->> 'detail' FROM claims WHERE (data ->> 'event') = 'editor_run'";
    assert_eq!(table(&scratch, left), ["make all"]);
    assert!(said.contains("The editor is outside the recording"), "{said}");
    let shown = scratch.agentlog(&["show"]).output().unwrap();
    assert!(crate::support::stdout(&shown).contains("editor"), "{}", stderr(&shown));
}
