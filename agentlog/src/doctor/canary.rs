//! Records a harmless program that trips every probe, and looks for each in the ledger.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};

use agentlog_ledger::store::Store;
use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use serde_json::Value;

use super::{Check, Status};

const FILE: &str = "/agentlog-canary/file";
const URING_FILE: &std::ffi::CStr = c"/agentlog-canary/uring";

type LineTest = fn(&Value) -> bool;

/// Each probe, and how to know its line.
const PROBES: [(&str, LineTest); 8] = [
    ("task_newtask", |line| line["kind"] == "fork"),
    ("sched_process_exec", |line| line["kind"] == "exec" && line["process"] == 2),
    ("sched_process_exit", |line| line["kind"] == "exit" && line["process"] == 2),
    ("sys_exit", |line| line["path"] == FILE && line["error"] == "ENOENT"),
    ("signal_generate", |line| line["call"] == "signal" && line["outside"] == true),
    ("inet_sock_set_state", |line| line["kind"] == "traffic" && line["closed"] == true),
    ("io_uring_submit_req", is_uring_open),
    ("io_uring_complete", |line| is_uring_open(line) && line["error"] == "ENOENT"),
];

fn is_uring_open(line: &Value) -> bool {
    line["path"].as_str() == URING_FILE.to_str().ok()
}

/// The recorded program. It prints what it could not do, as the probe's prefix and the reason.
pub fn trip_probes(doctor: Pid) -> Result<()> {
    Command::new(std::env::current_exe()?).arg("--version").output()?;
    let _ = File::open(FILE);
    let connect = || TcpStream::connect(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?);
    let attempts = [
        // Ignored by default, and sent only to the doctor that started this.
        ("signal", kill_process(doctor, Signal::URG).map_err(io::Error::from)),
        ("inet", connect().map(drop)),
        ("io_uring", agentlog_sys::uring::open(URING_FILE)),
    ];
    for (probe, result) in attempts {
        if let Err(error) = result {
            io::Write::write_all(&mut io::stdout(), format!("{probe} {error}\n").as_bytes())?;
        }
    }
    Ok(())
}

pub fn trial(store: &Path) -> Vec<Check> {
    let Recording { lines, excuses, detail } = match record(store) {
        Ok(recording) => recording,
        Err(error) => return vec![Check::new("recording", (Status::Failed, format!("{error:#}")))],
    };
    let lacks_uring = lines[0]["missing"].as_array().is_some_and(|missing| !missing.is_empty());
    let check = |(probe, is_its): (&'static str, fn(&Value) -> bool)| {
        let mut excuses = excuses.lines().filter_map(|excuse| excuse.split_once(' '));
        let finding = match excuses.find(|(prefix, _)| probe.starts_with(prefix)) {
            _ if lines.iter().any(is_its) => (Status::Ok, "it saw the canary".into()),
            _ if probe.starts_with("io_uring") && lacks_uring => (
                Status::Warning,
                "this kernel's form of it cannot be read, so what a program does through io_uring \
                 is not recorded; each session says so"
                    .into(),
            ),
            Some((_, why)) => (Status::Warning, format!("untested, as the canary got: {why}")),
            None => (
                Status::Failed,
                "it missed the canary, so recordings here have a blind spot; update agentlog, \
                 or report this with your kernel's version"
                    .to_owned(),
            ),
        };
        Check::new(probe, finding)
    };
    [Check::new("recording", (Status::Ok, detail))].into_iter().chain(PROBES.map(check)).collect()
}

struct Recording {
    lines: Vec<Value>,
    excuses: String,
    detail: String,
}

fn record(store: &Path) -> Result<Recording> {
    // Only root may choose a store, so anyone else's trial stays in the real one.
    let is_root = geteuid().is_root();
    let scratch = tempfile::Builder::new().prefix("agentlog-doctor-").tempdir_in("/tmp")?;
    let store = if is_root { scratch.path().join("store") } else { std::path::absolute(store)? };
    let name = scratch.path().file_name().unwrap_or_default().to_string_lossy();
    let program = std::env::current_exe()?;
    let mut run = Command::new(&program);
    run.arg("--store").arg(&store).args(["run", "--quiet", "--name", &name, "--"]).arg(&program);
    run.args(["doctor", "--canary", &std::process::id().to_string()]);
    let output = run.current_dir(&scratch).stdin(Stdio::null()).output()?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    let complaint = complaints.lines().last().unwrap_or("it gave no reason");
    ensure!(output.status.success(), "{}", complaint.trim_start_matches("agentlog: "));

    let verified = Store::open(&store).resolve(&name)?.verified(false)?;
    let verdict = verified.report.verdict;
    ensure!(
        verdict.exit_code() == 0,
        "a trial recording is {verdict}; run `agentlog verify {name}`"
    );
    let mut lines = Vec::new();
    for block in verified.read()? {
        for (_, line) in block?.iter() {
            lines.push(serde_json::from_str(line).context("a line is not JSON")?);
        }
    }
    let kept = if is_root { String::new() } else { format!(", and is kept as `{name}`") };
    Ok(Recording {
        lines,
        excuses: String::from_utf8_lossy(&output.stdout).into_owned(),
        detail: format!("a trial verified as {verdict}{kept}"),
    })
}
