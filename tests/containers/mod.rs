//! Containers, with real engines that each test starts and ends for itself.

mod attached;
mod docker;
mod podman;

use std::path::Path;

use serde_json::Value;

use crate::support::{AGENTLOG, Scratch, secluded, succeed};

const SECRET: &str = "[default]\naws_access_key_id = AKIAFAKEFAKEFAKE0001\naws_secret_access_key = FAKEq7Zp2xW9mK4vFAKEq7Zp2xW9mK4vFAKEq7Zp\n";

/// Runs a script as `machine.sh` says, and returns what it left and what it printed.
#[track_caller]
fn on_a_machine(script: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.write("../.aws/credentials", SECRET);
    scratch.write("notes", "one\n");
    scratch.write("old", "old\n");
    let machine = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/containers/machine.sh");
    let engines = concat!(env!("AGENTLOG_TOOLS"), "/engines/root");
    let mut command = scratch.command("sh");
    command.args([machine, engines]).arg(scratch.root());
    command.arg(Path::new(AGENTLOG).parent().unwrap()).arg(script);
    let printed = secluded(|| succeed(&mut command));
    (scratch, printed)
}

/// The values of a query's rows about one session, with `~` for the home.
#[track_caller]
fn ask(scratch: &Scratch, session: &str, sql: &str) -> Vec<String> {
    let rows = succeed(&mut scratch.agentlog(&["query", "-s", session, "--format", "json", sql]));
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let line = |row: &Value| Vec::from_iter(row.as_object().unwrap().values().map(text)).join(" ");
    let rows: Vec<Value> = serde_json::from_str(&rows).unwrap();
    rows.iter().map(|row| line(row).replace(scratch.home.to_str().unwrap(), "~")).collect()
}

/// The findings above low.
#[track_caller]
fn alarms(scratch: &Scratch, session: &str) -> Vec<String> {
    let sql = "SELECT severity, rule, tool_call, summary FROM findings WHERE severity <> 'low' ORDER BY seq";
    ask(scratch, session, sql)
}

#[track_caller]
fn print(scratch: &Scratch, command: &str, session: &str) -> String {
    succeed(&mut scratch.agentlog(&[command, session]))
}
