//! What the evidence tests share.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::forge::Forge;
use crate::support::{Scratch, stderr, succeed};

pub const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/golden");
pub const SECOND: u64 = 1_000_000_000;
pub const SEAL: usize = 284;

/// A session of three blocks and eleven lines, left open.
pub fn sample(scratch: &Scratch) -> Forge {
    let intro = [
        json!({"kind": "host", "time": 0, "name": "box", "boot_id": "", "kernel": "", "arch": ""}),
        json!({"kind": "user", "time": 0, "uid": 7, "gid": 7, "home": "/home/dev", "started_by": 7}),
        json!({"kind": "command", "time": 0, "argv": ["sh"], "cwd": "/home/dev/shop"}),
    ];
    let open = |time: u64, path| json!({"kind": "open", "time": time * SECOND, "process": 1, "path": path, "access": "read"});
    let mut forge = Forge::begin(scratch, &intro);
    forge.block(&[
        json!({"kind": "adopt", "time": 0, "process": 1, "pid": 41}),
        open(1, "/etc/hosts"),
        json!({"kind": "exec", "time": 2 * SECOND, "process": 1, "path": "/bin/cat", "argv": ["cat", "../hr/salaries.csv"], "cwd": "/home/dev/shop"}),
        open(3, "/home/dev/hr/salaries.csv"),
    ]);
    forge.block(&[
        json!({"kind": "lost", "time": 4 * SECOND, "counts": {"open": 2}}),
        json!({"kind": "connect", "time": 5 * SECOND, "process": 1, "protocol": "tcp", "address": "127.0.0.1", "port": 80, "outcome": "established"}),
        open(6, "/etc/passwd"),
    ]);
    forge
}

pub fn closed_sample(scratch: &Scratch) -> Forge {
    let mut forge = sample(scratch);
    forge.close("ended");
    forge
}

/// Records `true`, and returns the session's id.
#[track_caller]
pub fn record(scratch: &Scratch) -> String {
    scratch.record(&["true"]);
    last_id(scratch)
}

pub fn last_id(scratch: &Scratch) -> String {
    verify(scratch, &[]).0["session"].as_str().unwrap().to_owned()
}

pub fn configure(scratch: &Scratch, settings: &str) {
    fs::create_dir_all(&scratch.store).unwrap();
    fs::write(scratch.store.join("settings.toml"), settings).unwrap();
}

/// The verdicts of `verify --all`, and its exit code.
#[track_caller]
pub fn verdicts(scratch: &Scratch, args: &[&str]) -> (Value, i32) {
    let (reports, code) = verify(scratch, &[&["--all"], args].concat());
    (column(&reports, "verdict"), code)
}

pub fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

/// Runs `verify`, and returns its JSON with its exit code.
#[track_caller]
pub fn verify(scratch: &Scratch, args: &[&str]) -> (Value, i32) {
    json_of(scratch.agentlog(&["verify", "--format", "json"]).args(args))
}

#[track_caller]
pub fn json_of(command: &mut Command) -> (Value, i32) {
    let output = command.output().unwrap();
    let report = serde_json::from_slice(&output.stdout);
    (report.unwrap_or_else(|_| panic!("{}", stderr(&output))), output.status.code().unwrap())
}

/// Asserts a verdict, and the exit code that goes with it.
#[track_caller]
pub fn expect(scratch: &Scratch, args: &[&str], verdict: &str) -> Value {
    let (report, code) = verify(scratch, args);
    assert_eq!(
        (report["verdict"].as_str().unwrap(), code),
        (verdict, exit_code(verdict)),
        "{report}"
    );
    report
}

pub fn exit_code(verdict: &str) -> i32 {
    match verdict {
        "complete" | "pruned" => 0,
        "stopped" | "live" | "interrupted" | "partly_stamped" => 3,
        _ => 1,
    }
}

/// Runs a command that must fail in an orderly way, and asserts part of its message.
#[track_caller]
pub fn refuse(command: &mut Command, message: &str) {
    let output = command.output().unwrap();
    assert!(
        matches!(output.status.code(), Some(1 | 2 | 125)),
        "{}: {}",
        output.status,
        stderr(&output)
    );
    assert!(stderr(&output).contains(message), "`{message}` is not in: {}", stderr(&output));
}

pub fn agentlog_as(scratch: &Scratch, uid: u32, args: &[&str]) -> Command {
    let mut command = scratch.agentlog(args);
    command.uid(uid).gid(uid);
    command
}

/// Saves the store's keys in the workspace as `host.pub`.
pub fn export_key(scratch: &Scratch) {
    scratch.write("host.pub", succeed(&mut scratch.agentlog(&["key", "export"])));
}

pub fn export_bundle(scratch: &Scratch, name: &str, args: &[&str]) {
    succeed(scratch.agentlog(&["export", "--format", "bundle", "-o", name]).args(args));
}

pub fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

pub type Members = BTreeMap<String, Vec<u8>>;

pub fn unpack(path: &Path) -> Members {
    let mut archive = tar::Archive::new(fs::File::open(path).unwrap());
    let member = |entry: std::io::Result<tar::Entry<_>>| {
        let (mut entry, mut bytes) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        (entry.path().unwrap().display().to_string(), bytes)
    };
    archive.entries().unwrap().map(member).collect()
}

pub fn pack(members: &Members) -> Vec<u8> {
    members.iter().flat_map(|(name, bytes)| member(name, b'0', bytes)).chain([0; 1024]).collect()
}

/// One member of a tar archive, with no check on its name or type.
pub fn member(name: &str, kind: u8, content: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_ustar();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(tar::EntryType::new(kind));
    header.set_size(content.len() as u64);
    header.set_cksum();
    let mut bytes = [header.as_bytes(), content].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

/// Each block's seal and stored body.
pub fn split_blocks(mut bytes: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
    let mut blocks = Vec::new();
    while !bytes.is_empty() {
        let length = u32::from_le_bytes(bytes[SEAL - 4..SEAL].try_into().unwrap()) as usize;
        blocks.push((bytes[..SEAL].to_vec(), bytes[SEAL..SEAL + length].to_vec()));
        bytes = &bytes[SEAL + length..];
    }
    blocks
}

pub fn join_blocks(blocks: &[(Vec<u8>, Vec<u8>)]) -> Vec<u8> {
    let join = |(seal, body): &(Vec<u8>, Vec<u8>)| {
        [&seal[..SEAL - 4], &(body.len() as u32).to_le_bytes(), body].concat()
    };
    blocks.iter().flat_map(join).collect()
}
