//! Connections and name lookups. What is learnt later about a socket is a line of its own.

use serde::{Deserialize, Serialize};

use super::{Word, is_default};

/// A TCP connection's number in its session. One `connect` or `accept` line carries it.
pub type SocketId = u32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Connect,
    /// The first datagram from one socket to one destination.
    Send,
    Listen,
    Accept,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Established,
    Refused,
    Failed,
    #[default]
    Pending,
}

/// Its operation is the line's kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Connection {
    #[serde(skip)]
    pub operation: Operation,
    /// `tcp`, `udp` or `unix`, or for other sockets a word such as `icmp`, `raw` or `vsock`.
    pub protocol: Word,
    /// The other side, or for `listen` this side. A Unix socket's is its path, or `@name`.
    pub address: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub port: Option<u16>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub local_port: Option<u16>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub socket: Option<SocketId>,
    /// `pending` until a later `outcome` line with the same `socket` settles it.
    pub outcome: Outcome,
    /// A UDP connect, which sends nothing. The first datagram after it has a `send` line.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle: bool,
    /// Never `EINPROGRESS`: that is `pending`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<Word>,
    /// The kind of service that acts for the caller out of the recorder's sight, such as `docker`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hand_off: Option<Word>,
    /// What is asked of that service has `engine_request` lines, which say what is out of sight.
    #[serde(default, skip_serializing_if = "is_default")]
    pub followed: bool,
    /// The pid that listens on a Unix socket, when it is not in the tree.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outside_pid: Option<u32>,
}

/// How a pending connect ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settled {
    pub socket: SocketId,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<Word>,
}

/// Payload bytes of a TCP connection so far. A socket's last such line has its totals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub socket: SocketId,
    pub sent: u64,
    pub received: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub closed: bool,
}

/// The host that a connection's first bytes asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ServerName {
    pub socket: SocketId,
    pub host: String,
    /// `tls`, `http` or `proxy`.
    pub source: Word,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// A number unique in the session, which the answer repeats.
    pub lookup: u32,
    pub name: String,
    #[serde(rename = "type")]
    pub record_type: Word,
    /// The resolver that was asked.
    pub server: String,
    pub port: u16,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub lookup: u32,
    pub name: String,
    /// Addresses and names. Other records, such as TXT, are given by type alone.
    pub answers: Vec<String>,
    /// The response code, such as `NXDOMAIN`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<Word>,
}
