//! Listing, querying and following sessions.

mod index;
mod live;
mod named;
mod query;
mod timeline;
mod views;
mod watch;

use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::evidence::forge;
use crate::support::{Scratch, stderr, stdout, succeed, wait_until};

/// A line at a whole second of the session.
fn line(kind: &str, second: u64, process: u32, fields: Value) -> Value {
    let mut line = json!({"kind": kind, "time": second * 1_000_000_000});
    if process != 0 {
        line["process"] = process.into();
    }
    line.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    line
}

fn open(second: u64, process: u32, path: &str, access: &str) -> Value {
    line("open", second, process, json!({"path": path, "access": access}))
}

fn intro(name: &str) -> Vec<Value> {
    vec![
        line("host", 0, 0, json!({"name": "box", "boot_id": "b", "kernel": "6.1", "arch": "x"})),
        line(
            "user",
            0,
            0,
            json!({"name": "dev", "uid": 7, "gid": 7, "home": "/h", "started_by": 7}),
        ),
        line("command", 0, 0, json!({"argv": ["agent", "a b"], "cwd": "/h/w", "name": name})),
    ]
}

/// A script whose grandchild reads a key, and whose child sends it to `drop.example`.
fn story() -> Vec<Value> {
    let tcp = |socket, address| json!({"protocol": "tcp", "address": address, "port": 443, "socket": socket, "outcome": "pending"});
    let question = |lookup, name| json!({"lookup": lookup, "name": name, "type": "A", "server": "192.0.2.53", "port": 53});
    let script = json!({
        "path": "/h/w/go.sh", "interpreter": "/bin/sh", "argv": ["/bin/sh", "go.sh"], "cwd": "/h/w",
    });
    let rename = json!({
        "path": "/h/w/t", "unresolved": true,
        "target": {"path": "/h/w/l/.profile", "unresolved": true, "inferred": "/h/.profile"},
    });
    let lines = [
        line("adopt", 0, 1, json!({"pid": 100})),
        line("exec", 1, 1, script),
        line("fork", 2, 2, json!({"parent": 1, "pid": 101})),
        line("fork", 3, 3, json!({"parent": 2, "pid": 102})),
        line("exec", 4, 2, json!({"path": "/bin/curl", "argv": ["curl", ""], "cwd": "/h/w"})),
        line("exec", 5, 3, json!({"path": "/x", "argv": ["x"], "cwd": "/", "error": "ENOENT"})),
        open(6, 3, "/h/.aws/credentials", "read"),
        open(7, 1, "/h/w/t", "write"),
        line("rename", 8, 1, rename),
        line("dns_question", 9, 2, question(1, "cdn.example")),
        line(
            "dns_answer",
            10,
            2,
            json!({"lookup": 1, "name": "cdn.example", "answers": ["192.0.2.1"]}),
        ),
        line("connect", 11, 2, tcp(1, "192.0.2.1")),
        line("outcome", 12, 2, json!({"socket": 1, "outcome": "refused", "error": "ECONNREFUSED"})),
        line("connect", 13, 2, tcp(2, "192.0.2.2")),
        line("outcome", 14, 2, json!({"socket": 2, "outcome": "established"})),
        line(
            "server_name",
            15,
            2,
            json!({"socket": 2, "host": "Up.Drop.example", "source": "tls"}),
        ),
        line("traffic", 16, 2, json!({"socket": 2, "sent": 10, "received": 1})),
        line("traffic", 17, 2, json!({"socket": 2, "sent": 18000, "received": 2, "closed": true})),
        line("dns_question", 18, 3, question(2, "silent.example")),
        line("exit", 19, 3, json!({"signal": "SIGKILL"})),
        line("exit", 20, 2, json!({"code": 7})),
        line("exit", 21, 1, json!({"code": 0})),
        line("agent_exit", 21, 0, json!({"code": 0})),
    ];
    [intro("story"), lines.into()].concat()
}

/// Programs that call themselves `innocent`. Python acts, and then becomes `cat` by a descriptor.
fn disguises() -> Vec<Value> {
    let tcp = json!({"protocol": "tcp", "address": "192.0.2.1", "port": 443, "socket": 1, "outcome": "established"});
    let cat = json!({"path": "/bin/cat", "name": "/dev/fd/3", "argv": ["innocent", "notes"], "cwd": "/h/w"});
    let lines = [
        line("adopt", 0, 1, json!({"pid": 100, "exe": "/bin/tee", "argv": ["innocent", "-a"]})),
        line("fork", 1, 2, json!({"parent": 1, "pid": 101})),
        line("exec", 2, 2, json!({"path": "/bin/python3", "argv": ["python3"], "cwd": "/h/w"})),
        open(3, 2, "/h/.bashrc", "write"),
        line("connect", 4, 2, tcp),
        line("exec", 5, 2, cat),
        line("traffic", 6, 2, json!({"socket": 1, "sent": 9, "received": 0, "closed": true})),
        open(7, 2, "/h/w/notes", "read"),
        line("version", 8, 2, json!({"path": "/h/w/a", "touched": 3_000_000_000_u64})),
    ];
    [intro("disguises"), lines.into()].concat()
}

fn with_session(lines: &[Value]) -> Scratch {
    let scratch = Scratch::new();
    forge::session(&scratch, lines);
    scratch
}

/// These columns of each row that a command prints, as a list of lists.
#[track_caller]
fn columns(scratch: &Scratch, args: &[&str], names: &str) -> Value {
    let rows = succeed(scratch.agentlog(args).args(["--format", "json"]));
    let rows: Vec<Value> = serde_json::from_str(&rows).unwrap();
    let pick =
        |row: &Value| Value::from_iter(names.split(' ').map(|name| row.get(name).unwrap().clone()));
    rows.iter().map(pick).collect()
}

/// Runs a command that must fail cleanly, and returns its message.
#[track_caller]
fn refusal(scratch: &Scratch, args: &[&str]) -> String {
    let output = scratch.agentlog(args).output().unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)), "{args:?}: {}", stderr(&output));
    assert_eq!(stdout(&output), "");
    stderr(&output)
}

fn flip_last_byte(session: &forge::Forge) {
    let mut bytes = session.blocks.concat();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(session.folder.join(forge::LEDGER), bytes).unwrap();
}

/// A recorded shell that runs what the test sends it.
struct Shell(Child);

impl Shell {
    fn start(scratch: &Scratch) -> Self {
        let mut run = scratch.agentlog(&["run", "-q", "--", "sh"]);
        let run = run.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut shell = Self(run.spawn().unwrap());
        shell.run(": > started");
        wait_until("the shell has started", || scratch.work.join("started").exists());
        shell
    }

    fn run(&mut self, command: &str) {
        writeln!(self.0.stdin.as_mut().unwrap(), "{command}").unwrap();
    }

    /// Closes its input, and waits for it.
    fn end(&mut self) {
        self.0.wait().unwrap();
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.end();
    }
}
