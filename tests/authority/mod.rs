//! Grants, hooks and attribution, with the real agents and with small harnesses.

mod attribution;
mod chat;
mod claude;
mod claude_messages;
mod codex;
mod copilot;
mod crowding;
mod demo;
mod each_agent;
mod editor;
mod example;
mod gemini;
mod grants;
mod inherited;
mod intake;
mod launchers;
mod opencode;
mod policy;
mod relay;
mod scenario;

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::Value;

use crate::support::{AGENTLOG, PATH, Scratch, isolated, succeed};

/// `agentlog run --quiet OPTIONS --`, with `agentlog` and the scratch `bin` on the path.
fn run(scratch: &Scratch, options: &[&str]) -> Command {
    let bin = scratch.root().join("bin");
    if fs::create_dir(&bin).is_ok() {
        symlink(AGENTLOG, bin.join("agentlog")).unwrap();
    }
    let mut command = scratch.agentlog(&["run", "--quiet"]);
    command.env("PATH", format!("{}:{PATH}", bin.display())).args(options).arg("--");
    command
}

/// Records `script` as a harness that has the functions of `harness.sh`.
#[track_caller]
fn harness(scratch: &Scratch, options: &[&str], script: &str) -> String {
    let file = scratch.root().join("harness.sh");
    fs::write(&file, format!("{}\n{script}", include_str!("harness.sh"))).unwrap();
    isolated(|| succeed(run(scratch, options).arg("sh").arg(file)))
}

/// A query's rows, each as its values joined by spaces, with the workspace written `.`.
#[track_caller]
fn table(scratch: &Scratch, sql: &str) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line =
        |row: &Value| row.as_object().unwrap().values().map(cell).collect::<Vec<_>>().join(" ");
    let shorten = |line: String| {
        line.replace(scratch.work.to_str().unwrap(), ".")
            .replace(scratch.home.to_str().unwrap(), "~")
    };
    scratch.query(sql).iter().map(line).map(shorten).collect()
}

/// Each `.txt` file that was written, with `columns` of its call and how the two were joined.
#[track_caller]
fn written(scratch: &Scratch, columns: &str) -> Vec<String> {
    let sql = format!(
        "SELECT DISTINCT parse_filename(coalesce(target, files.path)) AS file, {columns},
            coalesce(tool_effects.method, attribution) AS method
        FROM files
        JOIN processes USING (session, process)
        LEFT JOIN tool_effects ON tool_effects.seq = files.seq
        LEFT JOIN tool_calls ON id = coalesce(tool_effects.tool_call, processes.tool_call)
        WHERE (access = 'write' OR op = 'rename') AND error IS NULL AND file LIKE '%.txt'
            AND starts_with(real_path, (SELECT cwd FROM sessions))
        ORDER BY file"
    );
    table(scratch, &sql)
}

fn write_in_home(scratch: &Scratch, name: &str, content: impl ToString) {
    scratch.write(&format!("../{name}"), content.to_string());
}

const NOTHING: [&str; 0] = [];
