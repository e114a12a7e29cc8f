//! A scripted editor, which drives an agent over the Agent Client Protocol.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Scratch, stderr};

/// How the editor answers a question: with a kind of option, as a person would or at once.
pub enum Answer {
    Person(&'static str),
    Itself(&'static str),
}

/// Sends one prompt, and returns what was printed on stderr. `answer` gets each question's call.
/// An editor that `helps` offers to read and write the agent's files.
pub fn drive(
    scratch: &Scratch,
    agent: &mut Command,
    prompt: &str,
    helps: bool,
    answer: impl Fn(&str) -> Answer,
) -> String {
    let piped = agent.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut request = |method: &str, parameters: Value| {
        let mut message =
            json!({"jsonrpc": "2.0", "id": method, "method": method, "params": parameters});
        loop {
            if !message.is_null() {
                writeln!(input, "{message}").unwrap();
            }
            let line = lines.next().expect("the agent answers").unwrap();
            let heard: Value = serde_json::from_str(&line).expect("stdout has only the protocol");
            if heard["id"] == method {
                return heard.get("result").unwrap_or_else(|| panic!("{heard}")).clone();
            }
            let reply = |id| json!({"jsonrpc": "2.0", "id": id, "result": serve(&heard, &answer)});
            message = heard.get("id").map(reply).unwrap_or_default();
        }
    };
    let files = json!({"fs": {"readTextFile": helps, "writeTextFile": helps}});
    request("initialize", json!({"protocolVersion": 1, "clientCapabilities": files}));
    let session = request("session/new", json!({"cwd": scratch.work, "mcpServers": []}));
    let prompt = json!([{"type": "text", "text": prompt}]);
    request("session/prompt", json!({"sessionId": session["sessionId"], "prompt": prompt}));
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    stderr(&output)
}

fn serve(request: &Value, answer: impl Fn(&str) -> Answer) -> Value {
    let parameters = &request["params"];
    let text = |field: &str| parameters[field].as_str().unwrap();
    match request["method"].as_str().unwrap() {
        "fs/read_text_file" => {
            json!({"content": fs::read_to_string(text("path")).unwrap_or_default()})
        }
        "fs/write_text_file" => {
            fs::write(text("path"), text("content")).unwrap();
            json!({})
        }
        "session/request_permission" => {
            let kind = match answer(&parameters["toolCall"].to_string()) {
                Answer::Itself(kind) => kind,
                Answer::Person(kind) => {
                    sleep(Duration::from_millis(700));
                    kind
                }
            };
            let mut options = parameters["options"].as_array().unwrap().iter();
            let option = options.find(|option| option["kind"] == kind).unwrap();
            json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}})
        }
        _ => json!({}),
    }
}
