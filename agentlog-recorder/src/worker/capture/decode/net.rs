//! Connects, datagrams, listeners and accepts.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};

use agentlog_common::call::Call;
use agentlog_common::record::{CWD_SLOT, ENGINE_SOCKETS, Socket, Tag};
use agentlog_ledger::event::Word;
use agentlog_ledger::event::net::{Connection, Operation, Outcome};
use agentlog_ledger::text;

use super::location::{Effort, LastLink, Places};
use super::tcp::Connections;
use super::{Output, Syscall, hand_off};
use crate::worker::capture::raw::Raw;

const MAX_LISTENERS: usize = 4096;

#[derive(Default)]
pub struct Network {
    pub connections: Connections,
    pub follows_engines: bool,
    /// The Unix sockets that the tree listens on, each with the pid that began to.
    /// A daemon's maker often exits, and its socket is still no way out of the tree.
    listeners: HashSet<(String, u32)>,
}

impl Network {
    pub fn call(&mut self, syscall: &Syscall, places: &mut Places, out: &mut Output) {
        let raw = syscall.raw;
        let socket: Option<Socket> = raw.get(Tag::Socket);
        let protocol = protocol(socket.as_ref());
        let operation = match syscall.call {
            Call::Listen | Call::Bind => Operation::Listen,
            Call::Accept => Operation::Accept,
            // A send that names an address on a TCP socket is a Fast Open.
            call if call == Call::Connect || protocol == "tcp" => Operation::Connect,
            _ => Operation::Send,
        };
        let mut line = Connection { operation, protocol, ..Connection::default() };
        (line.outcome, line.error) = match syscall.invocation.result {
            _ if syscall.unconfirmed => (Outcome::Pending, None),
            result => outcome(result),
        };
        line.idle = operation == Operation::Connect && line.protocol == "udp";
        locate(&mut line, raw, socket.as_ref(), places);
        let Some(socket) = socket else { return out.emit(line) };

        let mut is_outside = true;
        if line.protocol == "unix" {
            let listener = (line.address.clone(), socket.peer_pid);
            is_outside = socket.peer_in_tree == 0 && !self.listeners.contains(&listener);
            if operation == Operation::Listen && self.listeners.len() < MAX_LISTENERS {
                self.listeners.insert(listener);
            } else if operation == Operation::Connect && is_outside {
                line.outside_pid = Some(socket.peer_pid).filter(|pid| *pid != 0);
            }
        }
        let has_failed = matches!(line.outcome, Outcome::Refused | Outcome::Failed);
        if operation == Operation::Connect && is_outside && !has_failed {
            line.hand_off = hand_off::service(&line.address, line.port).map(Word::from);
            // The probe goes by the name that the engine bound, which a rename does not change.
            let bound = raw.bytes(Tag::Name, 0).and_then(|name| name.strip_suffix(b"\0"));
            line.followed = self.follows_engines
                && line.hand_off.is_some()
                && bound.is_some_and(|name| ENGINE_SOCKETS.iter().any(|it| name.ends_with(*it)));
        }
        if line.protocol == "tcp" && operation != Operation::Listen {
            self.connections.announce(line, &socket, out);
        } else {
            out.emit(line);
        }
    }
}

/// What a result says about a connect, before the socket's own state is considered.
pub fn outcome(result: i64) -> (Outcome, Option<Word>) {
    let error = crate::worker::capture::names::error(result);
    match error.as_deref() {
        None | Some("EISCONN") => (Outcome::Established, error),
        Some("EINPROGRESS") => (Outcome::Pending, None),
        // The attempt goes on after an interruption.
        Some("EALREADY" | "EINTR") => (Outcome::Pending, error),
        Some("ECONNREFUSED") => (Outcome::Refused, error),
        Some(_) => (Outcome::Failed, error),
    }
}

fn protocol(socket: Option<&Socket>) -> Word {
    let Some(socket) = socket else { return "unknown".into() };
    Word::from(match (socket.family.into(), socket.kind.into(), socket.protocol.into()) {
        (libc::AF_UNIX, ..) => "unix",
        (libc::AF_INET | libc::AF_INET6, libc::SOCK_RAW, _) => "raw",
        (libc::AF_INET | libc::AF_INET6, _, protocol) => match protocol {
            libc::IPPROTO_TCP | libc::IPPROTO_MPTCP => "tcp",
            libc::IPPROTO_UDP | libc::IPPROTO_UDPLITE => "udp",
            libc::IPPROTO_ICMP | libc::IPPROTO_ICMPV6 => "icmp",
            libc::IPPROTO_SCTP => "sctp",
            _ => "ip",
        },
        (libc::AF_PACKET, ..) => "packet",
        (libc::AF_VSOCK, ..) => "vsock",
        (family, ..) => return format!("family_{family}").into(),
    })
}

/// Fills in the address. The socket's own is preferred, as no thread can have changed it.
fn locate(line: &mut Connection, raw: Raw, socket: Option<&Socket>, places: &mut Places) {
    let passed = raw.bytes(Tag::Address, 0).unwrap_or_default();
    let is_listen = line.operation == Operation::Listen;
    // A failed call may have left the socket with an earlier peer.
    let is_current = match line.operation {
        Operation::Send => passed.is_empty(),
        _ => line.error.is_none(),
    };
    let own = socket.and_then(|socket| match is_listen {
        true => endpoint(socket.family, socket.local, socket.local_port),
        // ICMP and raw sockets have a peer, but no port.
        false if line.operation == Operation::Send => {
            endpoint(socket.family, socket.peer, socket.peer_port).filter(|_| is_current)
        }
        false => peer(socket).filter(|_| is_current),
    });
    if let Some(address) = own.or_else(|| internet_address(passed)) {
        (line.address, line.port) = (address.ip().to_string(), Some(address.port()));
        line.local_port = socket.map(|it| it.local_port).filter(|port| !is_listen && *port != 0);
    } else if let Some(file) = places.resolved(raw, None).filter(|_| is_current) {
        line.address = file.origin.unwrap_or(file.path);
    } else {
        let name = raw.bytes(Tag::Name, 0).filter(|_| is_current).unwrap_or(passed);
        line.address = other_address(name, raw, places).unwrap_or_default();
    }
}

pub fn peer(socket: &Socket) -> Option<SocketAddr> {
    endpoint(socket.family, socket.peer, socket.peer_port).filter(|peer| peer.port() != 0)
}

fn endpoint(family: u16, address: [u8; 16], port: u16) -> Option<SocketAddr> {
    let address = match family.into() {
        libc::AF_INET => IpAddr::from(*address.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(address).to_canonical(),
        _ => return None,
    };
    Some(SocketAddr::new(address, port))
}

/// Reads a `sockaddr_in` or `sockaddr_in6`.
pub fn internet_address(bytes: &[u8]) -> Option<SocketAddr> {
    let (family, rest) = bytes.split_first_chunk()?;
    let (port, rest) = rest.split_first_chunk()?;
    let address = match u16::from_ne_bytes(*family).into() {
        // UDP sends to an address of no family as if it were IPv4.
        libc::AF_INET | libc::AF_UNSPEC => IpAddr::from(*rest.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?).to_canonical(),
        _ => return None,
    };
    Some(SocketAddr::new(address, u16::from_be_bytes(*port)))
}

fn other_address(bytes: &[u8], raw: Raw, places: &mut Places) -> Option<String> {
    let (family, rest) = bytes.split_first_chunk()?;
    Some(match (u16::from_ne_bytes(*family).into(), rest) {
        (libc::AF_UNIX, [0, name @ ..]) => format!("@{}", text::from_bytes(name)),
        (libc::AF_UNIX, path) => {
            let path = path.split(|byte| *byte == 0).next();
            places.join(raw, CWD_SLOT, path, LastLink::Followed, Effort::Routine).path
        }
        _ => hex::encode(rest),
    })
}
