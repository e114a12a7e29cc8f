//! Sessions of constructed events, for what no test may really do.

use serde_json::{Value, json};

use crate::evidence::forge;
use crate::support::Scratch;

/// Process 1 is `agent`, which runs as `dev` in `/home/dev/shop`. Each line is a second later.
pub struct Story {
    lines: Vec<Value>,
    processes: u32,
}

impl Story {
    pub fn new() -> Self {
        let mut story = Self { lines: Vec::new(), processes: 1 };
        let user = json!({"name": "dev", "uid": 7, "gid": 7, "home": "/home/dev", "started_by": 7});
        story.add(0, "host", json!({"name": "box", "boot_id": "b", "kernel": "6.1", "arch": "x"}));
        story.add(0, "user", user);
        story.add(0, "command", json!({"argv": ["agent"], "cwd": "/home/dev/shop"}));
        story.add(
            0,
            "recorder",
            json!({"pids": [50], "store": "/store", "programs": ["/bin/agentlog"]}),
        );
        story.add(1, "adopt", json!({"pid": 101}));
        story.exec(1, "agent", json!({}));
        story
    }

    pub fn attached(mut self) -> Self {
        self.lines[2]["attached"] = true.into();
        self
    }

    /// Adds a line, of no process if that is 0, and returns its `seq`.
    pub fn add(&mut self, process: u32, kind: &str, fields: Value) -> usize {
        let mut line = json!({"kind": kind, "time": self.lines.len() * 1_000_000_000});
        if process != 0 {
            line["process"] = process.into();
        }
        self.lines.push(merged(line, fields));
        self.lines.len()
    }

    pub fn exec(&mut self, process: u32, command: &str, fields: Value) {
        let argv: Vec<_> = command.split(' ').collect();
        let folder = if argv[0].starts_with('/') { "" } else { "/usr/bin/" };
        let exec =
            json!({"path": format!("{folder}{}", argv[0]), "argv": argv, "cwd": "/home/dev/shop"});
        self.add(process, "exec", merged(exec, fields));
    }

    /// Starts a child of `parent`, and returns its number.
    pub fn spawn_with(&mut self, parent: u32, command: &str, fields: Value) -> u32 {
        self.processes += 1;
        self.add(self.processes, "fork", json!({"parent": parent, "pid": 100 + self.processes}));
        self.exec(self.processes, command, fields);
        self.processes
    }

    pub fn spawn(&mut self, command: &str) -> u32 {
        self.spawn_with(1, command, json!({}))
    }

    pub fn install_script(&mut self) -> u32 {
        let env = json!({"npm_lifecycle_event": "postinstall", "npm_package_name": "tinypad"});
        self.spawn_with(1, "node setup.js", json!({"env": env}))
    }

    pub fn read(&mut self, process: u32, path: &str) -> usize {
        self.add(process, "open", json!({"path": path, "access": "read"}))
    }

    pub fn write(&mut self, process: u32, path: &str) -> usize {
        self.add(process, "open", json!({"path": path, "access": "write"}))
    }

    pub fn create(&mut self, process: u32, path: &str) {
        self.add(process, "open", json!({"path": path, "access": "write", "created": true}));
    }

    /// A connection that sends 2,000 bytes and receives 10.
    pub fn connect(&mut self, process: u32, address: &str) {
        let socket = self.lines.len();
        let connect = json!({"protocol": "tcp", "address": address, "port": 443, "socket": socket, "outcome": "established"});
        self.add(process, "connect", connect);
        self.add(process, "traffic", json!({"socket": socket, "sent": 2000, "received": 10}));
    }

    pub fn seal(&self) -> Scratch {
        let scratch = Scratch::new();
        forge::session(&scratch, &self.lines);
        scratch
    }
}

fn merged(mut line: Value, fields: Value) -> Value {
    let Value::Object(fields) = fields else { panic!("{fields} is not an object") };
    line.as_object_mut().unwrap().extend(fields);
    line
}
