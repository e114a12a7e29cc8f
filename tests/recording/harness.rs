//! Helpers for tests that act on a recording while it runs.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Scratch, stderr, succeed, wait_until};

/// A uid with no account.
pub const NOBODY_IN_PARTICULAR: &str = "61234";
/// A script's way to wait for [`Running::resume`].
pub const PAUSE: &str = "echo paused; read -r _ || :";
/// Makes events that do not compress, for as long as it is left to.
pub const CHATTER: &str = "while :; do /bin/true $(od -An -N2000 -tx8 /dev/urandom); done";

/// Collects a stream in the background.
pub struct Collector {
    text: Arc<Mutex<Vec<u8>>>,
    thread: Option<JoinHandle<()>>,
}

impl Collector {
    pub fn new(mut source: impl Read + Send + 'static) -> Self {
        let text = Arc::<Mutex<Vec<u8>>>::default();
        let sink = text.clone();
        let thread = thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = source.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { text, thread: Some(thread) }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.text.lock().unwrap()).into_owned()
    }

    pub fn wait_for_end(&mut self) -> String {
        self.thread.take().into_iter().for_each(|thread| thread.join().unwrap());
        self.text()
    }
}

/// A command whose script has reached a [`PAUSE`].
pub struct Running {
    pub child: Child,
    pub stderr: Collector,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    /// Records a shell script.
    #[track_caller]
    pub fn record(scratch: &Scratch, options: &[&str], script: &str) -> Self {
        Self::start(scratch.agentlog(&["run", "-q"]).args(options).args(["--", "sh", "-c", script]))
    }

    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let mut running = Self::spawn(command);
        running.reach_pause();
        running
    }

    /// Does not wait for the pause.
    pub fn spawn(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        Self { stderr: Collector::new(child.stderr.take().unwrap()), stdout, child }
    }

    /// Returns what was printed on the way.
    #[track_caller]
    pub fn reach_pause(&mut self) -> String {
        let mut printed = String::new();
        while !printed.ends_with("paused\n") {
            let length = self.stdout.read_line(&mut printed).unwrap();
            assert!(length > 0, "ended early: {printed}{}", self.stderr.wait_for_end());
        }
        printed.strip_suffix("paused\n").unwrap().to_owned()
    }

    pub fn resume(&mut self) {
        self.child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }

    #[track_caller]
    pub fn wait_for_message(&self, message: &str) {
        wait_until(&format!("`{message}` is printed"), || self.stderr.text().contains(message));
    }

    /// Ends every pause, and returns the status with the rest of stdout.
    pub fn finish(&mut self) -> (ExitStatus, String) {
        let status = self.child.wait().unwrap();
        let mut rest = String::new();
        self.stdout.read_to_string(&mut rest).unwrap();
        self.stderr.wait_for_end();
        (status, rest)
    }
}

/// The lines of the only session, which may still be growing or have a torn end.
pub fn lines_so_far(scratch: &Scratch) -> Vec<Value> {
    lines_in(&scratch.session())
}

pub fn lines_in(session: &Path) -> Vec<Value> {
    let ledger = fs::File::open(session.join("ledger.jsonl.zst")).unwrap();
    let lines = BufReader::new(zstd::Decoder::new(ledger).unwrap()).lines().map_while(Result::ok);
    lines.map_while(|line| serde_json::from_str(&line).ok()).collect()
}

pub fn of_kind(scratch: &Scratch, kind: &str) -> Vec<Value> {
    lines_so_far(scratch).into_iter().filter(|line| line["kind"] == kind).collect()
}

pub fn warning_codes(scratch: &Scratch) -> Vec<Value> {
    of_kind(scratch, "warning").iter().map(|warning| warning["code"].clone()).collect()
}

/// Whether the kernel saw this file of the workspace being opened.
pub fn has_seen(scratch: &Scratch, name: &str) -> bool {
    of_kind(scratch, "open").iter().any(|open| open["path"] == scratch.path(name))
}

pub fn sessions(scratch: &Scratch) -> Vec<PathBuf> {
    let entries = fs::read_dir(scratch.store.join("sessions")).into_iter().flatten().flatten();
    let finished = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    finished.map(|entry| entry.path()).collect()
}

#[track_caller]
pub fn verdict(scratch: &Scratch) -> String {
    verdict_from(&mut scratch.agentlog(&["verify", "--format", "json"]))
}

#[track_caller]
pub fn verdict_from(verify: &mut Command) -> String {
    let output = verify.output().unwrap();
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", stderr(&output)));
    report["verdict"].as_str().unwrap().to_owned()
}

/// Waits for the recorder to go.
#[track_caller]
pub fn final_verdict(scratch: &Scratch) -> String {
    let pids = recorder_pids(scratch);
    wait_until("the recorder has gone", || !pids.into_iter().any(is_running));
    verdict(scratch)
}

/// The keeper and the worker.
pub fn recorder_pids(scratch: &Scratch) -> [u32; 2] {
    serde_json::from_value(of_kind(scratch, "recorder")[0]["pids"].clone()).unwrap()
}

/// A field of `/proc/PID/status`, with single spaces.
pub fn status_field(pid: u32, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(value.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn is_running(pid: u32) -> bool {
    let has_threads = status_field(pid, "Threads").is_some_and(|threads| threads != "1");
    has_threads || status_field(pid, "State").is_some_and(|state| !state.starts_with(['Z', 'X']))
}

pub fn signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

/// Builds a C program into the workspace.
pub fn compile(scratch: &Scratch, name: &str, source: &str, options: &[&str]) {
    scratch.write("source.c", source);
    succeed(scratch.command("cc").args(options).args(["-o", name, "source.c"]));
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
