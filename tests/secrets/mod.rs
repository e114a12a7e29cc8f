//! Secrets are kept out of the store, and the record says which ones a session could hold.

mod steering;
mod texts;
mod values;
mod watched;

use std::fs;

use serde_json::{Value, json};

use crate::support::{AGENTLOG, Scratch};

/// The ledger and all that is stored beside it, as text.
fn stored(scratch: &Scratch) -> String {
    let contents = fs::read_dir(scratch.session().join("contents")).into_iter().flatten();
    let unpacked = contents.map(|it| zstd::decode_all(fs::File::open(it.unwrap().path()).unwrap()));
    let unpacked: Vec<_> = unpacked.flat_map(Result::unwrap).collect();
    json!(scratch.lines()).to_string() + &String::from_utf8_lossy(&unpacked)
}

fn of_kind(scratch: &Scratch, kind: &str) -> Vec<Value> {
    scratch.lines().into_iter().filter(|line| line["kind"] == kind).collect()
}

fn write_home(scratch: &Scratch, name: &str, content: &str) {
    scratch.write(&format!("../{name}"), content);
}

/// A harness in Python. `steps` can use `report(…)`, and `call(tool, input, act)` and `shell(command)`.
fn harness(steps: &str) -> String {
    format!(
        r#"
import itertools, json, os, subprocess
ids = itertools.count(1)
def report(**message):
    subprocess.run(["{AGENTLOG}", "hook", "generic"], input=json.dumps(message), text=True)
def call(tool, input, act):
    id = f"c{{next(ids)}}"
    report(event="tool_call", id=id, tool=tool, input=input)
    report(event="tool_result", id=id, output=act())
def shell(command):
    call("Bash", {{"command": command}}, lambda: subprocess.run(["sh", "-c", command], text=True, capture_output=True).stdout)
{steps}
"#
    )
}

/// Records a harness that is kept outside the workspace, so that its own text is not stored.
fn record_harness(scratch: &Scratch, options: &[&str], steps: &str) {
    let script = scratch.root().join("harness.py");
    fs::write(&script, harness(steps)).unwrap();
    let mut command = scratch.agentlog(&["run", "--quiet"]);
    crate::support::succeed(command.args(options).args(["--", "python3"]).arg(script));
}
