//! Stored versions of files and scripts, and `diff`.

mod calls;
mod patches;
mod scripts;
mod storage;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::{Scratch, succeed, wait_until};

/// A recorded shell that stops at each `read` until the test lets it go on.
struct Paused(Child);

impl Paused {
    fn start(scratch: &Scratch, script: &str) -> Self {
        let mut command =
            scratch.agentlog(&["run", "-q", "--name", "paused", "--", "sh", "-ec", script]);
        Self(command.stdin(Stdio::piped()).spawn().unwrap())
    }

    /// Goes on once the ledger has `count` lines of this kind.
    fn resume_after(&mut self, scratch: &Scratch, count: usize, kind: &str) {
        wait_for_lines(scratch, count, kind);
        self.0.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }

    fn finish(mut self) {
        assert!(self.0.wait().unwrap().success());
    }
}

fn wait_for_lines(scratch: &Scratch, count: usize, kind: &str) {
    wait_until(&format!("there are {count} {kind} lines"), || {
        let ledgers = sessions(scratch).into_iter().map(|it| it.join("ledger.jsonl.zst"));
        let text = ledgers.filter_map(|it| zstd::decode_all(fs::File::open(it).ok()?).ok()).next();
        let text = String::from_utf8(text.unwrap_or_default()).unwrap();
        text.matches(&format!("{{\"kind\":\"{kind}\"")).count() >= count
    });
}

fn sessions(scratch: &Scratch) -> Vec<PathBuf> {
    files_in(&scratch.store.join("sessions"))
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

#[track_caller]
fn diff(scratch: &Scratch, args: &[&str]) -> String {
    succeed(scratch.agentlog(&["diff"]).args(args))
}

/// `PATH CHANGE` for each changed file, and then the reason if it has no diff.
#[track_caller]
fn listed(scratch: &Scratch, args: &[&str]) -> Vec<String> {
    let rows = diff(scratch, &[&["--format", "json"], args].concat());
    let words = |row: &Value| {
        let words = ["path", "change", "missed"].into_iter().filter_map(|it| row[it].as_str());
        words.collect::<Vec<_>>().join(" ")
    };
    serde_json::from_str::<Vec<Value>>(&rows).unwrap().iter().map(words).collect()
}

/// Whether anything stored beside a session's ledger holds this text.
fn holds(session: &Path, text: &str) -> bool {
    files_in(&session.join("contents")).iter().any(|file| {
        let content = zstd::decode_all(fs::File::open(file).unwrap()).unwrap();
        String::from_utf8_lossy(&content).contains(text)
    })
}
