//! `query`, `sessions` and `tail` on sessions that are really being recorded.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{Shell, columns, intro, open, refusal, story, with_session};
use crate::evidence::forge::{self, Forge};
use crate::support::{Scratch, wait_until};

/// A running `tail --format jsonl`.
struct Tail {
    child: Child,
    output: PathBuf,
}

impl Tail {
    fn start(scratch: &Scratch, name: &str, args: &[&str]) -> Self {
        let output = scratch.root().join(name);
        let mut tail = scratch.agentlog(&[&["tail"], args].concat());
        if !args.contains(&"--format") {
            tail.args(["--format", "jsonl"]);
        }
        tail.stdout(File::create(&output).unwrap());
        tail.stderr(File::create(output.with_extension("err")).unwrap());
        Self { child: tail.spawn().unwrap(), output }
    }

    fn rows(&self) -> Vec<Value> {
        let text = fs::read_to_string(&self.output).unwrap();
        let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn paths(&self) -> Vec<String> {
        self.rows().iter().filter_map(|row| Some(row["data"]["path"].as_str()?.into())).collect()
    }

    fn wait_for(&self, path: &str) {
        wait_until(&format!("tail prints {path}"), || self.paths().iter().any(|it| it == path));
    }

    fn messages(&self) -> String {
        fs::read_to_string(self.output.with_extension("err")).unwrap()
    }

    fn wait(&mut self) -> Option<i32> {
        wait_until("tail ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Tail {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn tail_follows_a_session_to_its_end_and_query_reads_it_meanwhile() {
    let scratch = Scratch::new();
    let mut shell = Shell::start(&scratch);
    let mut tail = Tail::start(&scratch, "tail", &[]);
    shell.run(r#"touch "$(printf '\377')" "$(printf '\376')""#);
    tail.wait_for(&scratch.path("\\xff"));
    tail.wait_for(&scratch.path("\\xfe"));
    let sql = "SELECT DISTINCT verdict, ended FROM sessions, files WHERE created";
    assert_eq!(scratch.query(sql), [json!({"verdict": "live", "ended": null})]);
    shell.end();
    assert_eq!(tail.wait(), Some(0), "{}", tail.messages());
    let mut rows = tail.rows();
    rows.retain(|row| row["kind"] != "finding");
    assert!(rows.iter().map(|row| &row["data"]).eq(&scratch.lines()));
}

#[test]
fn tail_prints_a_finding_once_and_while_the_session_runs() {
    let scratch = Scratch::new();
    let mut shell = Shell::start(&scratch);
    let mut tail = Tail::start(&scratch, "tail", &["--kind", "finding", "--path", "~/.bashrc"]);
    shell.run("echo true >> ~/.bashrc");
    wait_until("tail prints a finding", || !tail.rows().is_empty());
    shell.run("touch later");
    shell.end();
    assert_eq!(tail.wait(), Some(0), "{}", tail.messages());
    let printed: Vec<_> =
        tail.rows().iter().map(|row| json!([row["seq"], row["data"]["rule"]])).collect();
    let sql = "FROM findings SEMI JOIN (FROM files WHERE path LIKE '%.bashrc') USING (seq)";
    assert_eq!(json!(printed), columns(&scratch, &["query", sql], "seq rule"));
}

#[test]
fn tail_stops_at_bytes_that_the_recorder_did_not_seal() {
    let scratch = Scratch::new();
    let mut shell = Shell::start(&scratch);
    let mut tail = Tail::start(&scratch, "tail", &[]);
    shell.run("touch seen");
    tail.wait_for(&scratch.path("seen"));
    let ledger = OpenOptions::new().append(true).open(scratch.session().join(forge::LEDGER));
    ledger.unwrap().write_all(&[0; 1 << 16]).unwrap();
    assert_eq!(tail.wait(), Some(1));
    assert!(tail.messages().contains("agentlog verify"), "{}", tail.messages());
}

#[test]
fn tail_ends_when_its_reader_does() {
    let scratch = Scratch::new();
    let _shell = Shell::start(&scratch);
    let mut tail =
        scratch.agentlog(&["tail", "--kind", "mknod"]).stdout(Stdio::piped()).spawn().unwrap();
    drop(tail.stdout.take());
    wait_until("tail ends", || tail.try_wait().unwrap().is_some());
    assert!(tail.wait().unwrap().success());
}

#[test]
fn sessions_says_when_processes_outlive_the_agent() {
    let scratch = Scratch::new();
    let mut shell = Shell::start(&scratch);
    assert_eq!(columns(&scratch, &["sessions"], "status"), json!([["running"]]));
    // Each survivor reads the pipe that the test holds, and so ends with the test.
    shell.run("exec 3<&0; cat <&3 & cat <&3 & exit 4");
    let status = || columns(&scratch, &["sessions"], "verdict status");
    wait_until("the agent has exited", || {
        status() == json!([["live", "agent exited, 2 survivors"]])
    });
    shell.end();
    wait_until("the survivors have ended", || status() == json!([["complete", "exit 4"]]));
}

#[test]
fn tail_all_takes_in_new_sessions_and_resumes_where_it_stopped() {
    let scratch = with_session(&[open(1, 1, "/old/wanted", "read")]);
    let args = ["--all", "--position", "../position", "--path", "wanted", "--kind", "open"];
    let first = Tail::start(&scratch, "first", &args);
    first.wait_for("/old/wanted");
    fs::create_dir(scratch.path("wanted")).unwrap();
    let mut shell = Shell::start(&scratch);
    shell.run("touch wanted/1");
    first.wait_for(&scratch.path("wanted/1"));
    let last = first.rows().pop().unwrap();
    wait_until("the position is saved", || {
        let saved: Value =
            serde_json::from_slice(&fs::read(scratch.home.join("position")).unwrap()).unwrap();
        saved["sessions"][last["session"].as_str().unwrap()]["next_seq"].as_u64()
            > last["seq"].as_u64()
    });
    drop(first);

    shell.run("touch wanted/2");
    let second = Tail::start(&scratch, "second", &args);
    second.wait_for(&scratch.path("wanted/2"));
    shell.run("touch wanted/3");
    second.wait_for(&scratch.path("wanted/3"));
    assert_eq!(second.paths(), [scratch.path("wanted/2"), scratch.path("wanted/3")]);
}

#[test]
fn tail_all_reports_a_damaged_session_and_goes_on() {
    let scratch = Scratch::new();
    let mut damaged = Forge::begin(&scratch, &intro("damaged"));
    damaged.block(&[open(1, 1, "/damaged", "read")]);
    super::flip_last_byte(&damaged);
    forge::session(&scratch, &[open(1, 1, "/sound", "read")]);
    let tail = Tail::start(&scratch, "tail", &["--all"]);
    tail.wait_for("/sound");
    assert_eq!(tail.paths(), ["/sound"]);
    assert!(tail.messages().contains("tampered"), "{}", tail.messages());
}

#[test]
fn tail_all_speaks_ocsf() {
    let scratch = with_session(&story());
    let args = ["--all", "--format", "ocsf", "--kind", "rename,dns_question"];
    let tail = Tail::start(&scratch, "tail", &args);
    wait_until("tail has printed three events", || tail.rows().len() == 3);
    let classes: Vec<_> = tail.rows().iter().map(|event| event["class_uid"].clone()).collect();
    assert_eq!(classes, [1001, 4003, 4003]);
}

#[test]
fn tail_all_leaves_a_file_that_is_not_a_position_alone() {
    let scratch = Scratch::new();
    scratch.write("notes", "mine");
    assert!(
        refusal(&scratch, &["tail", "--all", "--position", "notes"]).contains("not a position")
    );
    assert_eq!(fs::read_to_string(scratch.path("notes")).unwrap(), "mine");
}
