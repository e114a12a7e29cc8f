//! Tells a ledger one line at a time, for `timeline`, `tail` and `watch`.

mod describe;
mod filter;
mod kinds;
mod print;
mod stream;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use agentlog_ledger::kind_of;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub use self::describe::describe;
pub use self::filter::FilterArgs;
pub use self::kinds::{is_of_kind, parse_kind};
pub use self::print::{Printer, Tone};
pub use self::stream::{Position, Stream, StreamOptions};

/// One line of a ledger, with what earlier lines said of its process and socket.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub session: Arc<str>,
    pub seq: u64,
    pub time: Timestamp,
    pub process: Option<u64>,
    pub actor: Option<Arc<Actor>>,
    pub peer: Option<Peer>,
    pub data: Value,
}

impl Entry {
    pub fn kind(&self) -> &str {
        self.text("kind")
    }

    /// A text field, or "" if the line has none.
    pub fn text(&self, field: &str) -> &str {
        self.data[field].as_str().unwrap_or_default()
    }

    pub fn program(&self) -> Option<&str> {
        self.actor.as_ref()?.program.as_deref()
    }

    fn is_bookkeeping(&self) -> bool {
        matches!(self.kind(), "heartbeat" | "index")
    }

    pub fn summary(&self) -> String {
        describe(&self.data, self.peer.as_ref())
    }
}

/// A process as it was at one line.
#[derive(Clone, Debug, Default)]
pub struct Actor {
    pub pid: Option<u64>,
    pub parent: Option<u64>,
    /// The file name of what it runs: `sh`, as asked for, rather than the `dash` that it links to.
    pub program: Option<String>,
    pub exe: Option<String>,
    pub argv: Vec<String>,
}

/// The other side of a socket.
#[derive(Clone, Debug, Default)]
pub struct Peer {
    pub protocol: String,
    pub is_inbound: bool,
    pub address: String,
    pub port: Option<u64>,
    pub host: Option<String>,
}

impl Peer {
    fn of(line: &Value) -> Self {
        let text = |field| line[field].as_str().unwrap_or_default().into();
        Self {
            protocol: text("protocol"),
            is_inbound: line["kind"] == "accept",
            address: text("address"),
            port: line["port"].as_u64(),
            host: None,
        }
    }
}

/// `example.com:443 (192.0.2.1)`, `[::1]:80` or `/run/x.sock`. Not yet `printable`.
impl fmt::Display for Peer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { address, port, host, .. } = self;
        match (host, port) {
            (Some(host), Some(port)) => write!(out, "{host}:{port} ({address})"),
            (Some(host), None) => write!(out, "{host} ({address})"),
            (None, Some(port)) if address.contains(':') => write!(out, "[{address}]:{port}"),
            (None, Some(port)) => write!(out, "{address}:{port}"),
            (None, None) => out.write_str(address),
        }
    }
}

/// Turns the lines of one session into entries. It must see them in order.
#[derive(Default)]
pub struct Narrator {
    session: Arc<str>,
    started: Timestamp,
    actors: HashMap<u64, Arc<Actor>>,
    sockets: HashMap<u64, Peer>,
    /// The latest name that DNS gave for each address.
    names: HashMap<String, String>,
}

impl Narrator {
    pub fn new(session: &str, started: Timestamp) -> Self {
        Self { session: session.into(), started, ..Self::default() }
    }

    pub fn entry(&mut self, seq: u64, line: &str) -> Entry {
        let data: Value = serde_json::from_str(line)
            .unwrap_or_else(|_| json!({ "kind": kind_of(line.as_bytes()), "unreadable": line }));
        let elapsed = SignedDuration::from_nanos(data["time"].as_i64().unwrap_or_default());
        let mut entry = Entry {
            session: self.session.clone(),
            seq,
            time: self.started.checked_add(elapsed).unwrap_or(self.started),
            process: data["process"].as_u64(),
            data,
            ..Entry::default()
        };
        entry.actor = self.actor(&entry);
        entry.peer = self.peer(&entry);
        entry
    }

    fn actor(&mut self, entry: &Entry) -> Option<Arc<Actor>> {
        let (process, data) = (entry.process?, &entry.data);
        let copy_of = |process: Option<u64>| {
            process
                .and_then(|it| self.actors.get(&it))
                .map(|it| Actor::clone(it))
                .unwrap_or_default()
        };
        let (pid, parent) = (data["pid"].as_u64(), data["parent"].as_u64());
        let argv = || strings(&data["argv"]).map(Into::into).collect();
        let actor = match entry.kind() {
            "fork" => Actor { pid, parent, ..copy_of(parent) },
            "adopt" => {
                let exe = data["exe"].as_str();
                let program = exe.map(|exe| file_name(exe).into());
                Actor { pid, parent, program, exe: exe.map(Into::into), argv: argv() }
            }
            "exec" if data["error"].is_null() => {
                let or_path = |field| data[field].as_str().unwrap_or(entry.text("path"));
                let (program, exe) =
                    (file_name(or_path("name")).into(), or_path("interpreter").into());
                Actor {
                    program: Some(program),
                    exe: Some(exe),
                    argv: argv(),
                    ..copy_of(Some(process))
                }
            }
            "exit" => {
                // Its sockets and findings can still name it, and need no more than this.
                let last = self.actors.get(&process)?.clone();
                let remains = Actor { argv: Vec::new(), ..Actor::clone(&last) };
                self.actors.insert(process, Arc::new(remains));
                return Some(last);
            }
            _ => return self.actors.get(&process).cloned(),
        };
        let actor = Arc::new(actor);
        self.actors.insert(process, Arc::clone(&actor));
        Some(actor)
    }

    fn peer(&mut self, entry: &Entry) -> Option<Peer> {
        let socket = entry.data["socket"].as_u64();
        match entry.kind() {
            "dns_answer" => {
                for answer in strings(&entry.data["answers"]) {
                    self.names.insert(answer.into(), entry.text("name").to_lowercase());
                }
                None
            }
            kind @ ("connect" | "send" | "listen" | "accept") => {
                let mut peer = Peer::of(&entry.data);
                if matches!(kind, "connect" | "send") {
                    peer.host = self.names.get(&peer.address).cloned();
                }
                self.sockets.extend(socket.map(|socket| (socket, peer.clone())));
                Some(peer)
            }
            "server_name" => {
                let peer = self.sockets.entry(socket?).or_default();
                peer.host = Some(entry.text("host").to_lowercase());
                Some(peer.clone())
            }
            "traffic" if entry.data["closed"] == true => self.sockets.remove(&socket?),
            _ => self.sockets.get(&socket?).cloned(),
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The texts in a JSON list.
fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
