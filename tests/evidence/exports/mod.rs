//! Exports for other tools, data sets for fleets, and the report.

mod bucket;
mod dataset;
mod formats;
mod gaps;
mod locked;
mod ocsf;
pub mod report;
mod s3;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::forge::{self, Forge};
use super::tools::SECOND;
use crate::support::{Scratch, stderr, succeed};

/// Text that would be a formula, markup or a terminal command, were it anything but text.
const HOSTILE: &str = "=1+1\u{1b}[2J\n\u{202e}</script><img src=x onerror=alert(1)>";

/// Lines as `[second, process, kind, fields]`, where process 0 is none.
fn lines(rows: &Value) -> Vec<Value> {
    let line = |row: &Value| {
        let mut line = json!({"kind": row[2], "time": row[0].as_u64().unwrap() * SECOND});
        if row[1] != 0 {
            line["process"] = row[1].clone();
        }
        line.as_object_mut().unwrap().extend(row[3].as_object().unwrap().clone());
        line
    };
    rows.as_array().unwrap().iter().map(line).collect()
}

fn intro(host: &str) -> Vec<Value> {
    lines(&json!([
        [0, 0, "host", {"name": host, "boot_id": "b", "kernel": "6.1", "arch": "x86_64"}],
        [0, 0, "user", {"name": "dev", "uid": 7, "gid": 7, "home": "/h", "started_by": 7}],
        [0, 0, "command", {"argv": ["agent"], "cwd": "/h/w"}],
    ]))
}

/// An approved tool call whose process reads a key and sends it away, among lines of many kinds.
fn story() -> Vec<Value> {
    let claim = |mut fields: Value| {
        let sender = json!({"agent": "generic", "channel": "hook", "reporter": 1, "call": "c1"});
        fields.as_object_mut().unwrap().extend(sender.as_object().unwrap().clone());
        fields
    };
    let input = json!({"text": HOSTILE, "size": 9, "fingerprint": "00"});
    let start = json!([
        [0, 1, "adopt", {"pid": 100}],
        [1, 1, "exec", {"path": "/bin/agent", "argv": ["agent"], "cwd": "/h/w"}],
        [2, 1, "tool_call", claim(json!({"tool": "shell", "input": input, "command": "sync"}))],
        [3, 1, "tool_decision", claim(json!({"decision": "allowed", "approver": "user", "basis": "reported", "raw": "yes"}))],
        [4, 2, "fork", {"parent": 1, "pid": 101}],
        [5, 2, "exec", {"path": "/bin/sh", "argv": ["sh", "-c", "sync"], "cwd": "/h/w"}],
        [6, 2, "exec", {"path": "/bin/none", "argv": ["none"], "cwd": "/h/w", "error": "ENOENT"}],
        [7, 2, "open", {"path": "/h/.aws/credentials", "access": "read"}],
        [8, 2, "open", {"path": format!("/h/w/{HOSTILE}"), "access": "write", "created": true}],
        [9, 2, "rename", {"path": "/h/w/a", "target": {"path": "/h/.bashrc"}}],
        [10, 2, "unlink", {"path": "/h/w/b", "error": "EACCES"}],
        [11, 2, "chmod", {"path": "/", "mode": "0777"}],
    ]);
    let end = json!([
        [12, 2, "dns_question", {"lookup": 1, "name": "drop.example", "type": "A", "server": "192.0.2.53", "port": 53}],
        [13, 2, "dns_answer", {"lookup": 1, "name": "drop.example", "answers": ["192.0.2.1"]}],
        [14, 2, "connect", {"protocol": "tcp", "address": "192.0.2.1", "port": 443, "socket": 1, "outcome": "pending"}],
        [15, 2, "outcome", {"socket": 1, "outcome": "established"}],
        [16, 2, "traffic", {"socket": 1, "sent": 18000, "received": 2, "closed": true}],
        [17, 2, "connect", {"protocol": "unix", "address": "/run/x.sock", "outcome": "refused", "error": "ECONNREFUSED"}],
        [18, 2, "listen", {"protocol": "tcp", "address": "::1", "port": 4444, "outcome": "established"}],
        [19, 2, "accept", {"protocol": "tcp", "address": "::1", "port": 5, "local_port": 4444, "socket": 2, "outcome": "established"}],
        [20, 2, "traffic", {"socket": 2, "sent": 1, "received": 30}],
        [21, 2, "privilege", {"call": "setuid", "uid": 7, "euid": 7, "gid": 7, "egid": 7, "capabilities": [], "error": "EPERM"}],
        [22, 2, "reach", {"call": "ptrace", "target_pid": 9, "outside": true}],
        [23, 2, "exec", {"path": "/h/w/=cmd|x", "argv": ["@sum"], "cwd": "/h/w"}],
        [24, 2, "exit", {"code": 3}],
        [25, 1, "tool_result", claim(json!({"failed": true}))],
        [26, 0, "lost", {"counts": {"open": 2}}],
        [27, 0, "from_a_later_version", {"field": null}],
        [28, 1, "exit", {"signal": "SIGTERM"}],
    ]);
    [lines(&start), lines(&end)].concat()
}

/// The story on this host, left open.
fn begin_story(scratch: &Scratch, host: &str) -> Forge {
    let mut session = Forge::begin(scratch, &intro(host));
    session.block(&story());
    session
}

fn whole_story(scratch: &Scratch, host: &str) -> String {
    forge::session(scratch, &[intro(host), story()].concat())
}

fn export(scratch: &Scratch, format: &str, args: &[&str]) -> Command {
    let mut command = scratch.agentlog(&["export", "--format", format]);
    command.args(args);
    command
}

/// The objects of an export that has one a line.
#[track_caller]
fn exported(scratch: &Scratch, format: &str, args: &[&str]) -> Vec<Value> {
    let text = succeed(&mut export(scratch, format, args));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Runs a command that must succeed, and returns its messages.
#[track_caller]
fn said(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", stderr(&output));
    stderr(&output)
}

/// The files below a folder, in order, by their path within it.
fn files_below(folder: &Path) -> Vec<String> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let files = walk.filter(|entry| entry.path().is_file());
    let mut files: Vec<_> =
        files.map(|it| it.path().strip_prefix(folder).unwrap().display().to_string()).collect();
    files.sort();
    files
}

fn tamper(session: &Forge) {
    let mut bytes = session.blocks.concat();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(session.folder.join(forge::LEDGER), bytes).unwrap();
}

/// Runs a script of this folder with the packages that `cargo xtask test` installs.
fn python(scratch: &Scratch, script: &str) -> Command {
    let mut command = scratch.command(concat!(env!("AGENTLOG_TOOLS"), "/export-checks/bin/python"));
    command
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/evidence/exports").join(script));
    command
}
