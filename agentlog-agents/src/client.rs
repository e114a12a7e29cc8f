//! Finds the recording that this process is in, and sends it a message.
//!
//! Each recording listens on the abstract socket `agentlog/PID/RANDOM`, where `PID` is its first
//! process. So no variable has to survive in the agent's environment, though one saves the search.
//! From another network namespace those are out of reach, so it also has a socket with a path.
//! A message is one line, `CHANNEL AGENT SURE`, and then JSON up to the end of the stream.

use std::fs;
use std::io::{self, IsTerminal, Read, Write};
use std::net::{Ipv4Addr, Shutdown};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use agentlog_sys::process::{parent_of, peer};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, connect, socket_with};

use crate::descriptor::Agent;

pub const MAX_MESSAGE: usize = 16 << 20;
/// The sockets that a wired agent's hooks send to, with spaces between them.
pub const SOCKETS_VARIABLE: &str = "AGENTLOG_SOCKETS";
/// Whose hook it is, for an agent that leaves out the argument which says so.
pub const AGENT_VARIABLE: &str = "AGENTLOG_HOOK_AGENT";
/// Only root can put a socket there.
pub const SOCKETS: &str = "/run/agentlog/hooks";
const SOCKET_PREFIX: &str = "agentlog/";

/// How the recorder took a message. It is sent back as one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Receipt {
    Sealed = b's',
    InsideToolCall = b't',
    OutsideSession = b'o',
    Discarded = b'd',
}

pub fn bind_hooks(first_pid: u32) -> io::Result<UnixListener> {
    let random = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    let name = format!("{SOCKET_PREFIX}{first_pid}/{random:016x}");
    UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?)
}

pub fn bind_otlp() -> io::Result<std::net::TcpListener> {
    std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
}

/// Sends a hook's message on from standard input. An agent obeys its hooks' output and status, so
/// this never prints or fails. A name that is no agent's is sent too, to be counted as a mistake.
pub fn forward_hook(agent: Option<&str>) {
    std::panic::set_hook(Box::new(|_| {}));
    let _ = std::panic::catch_unwind(|| {
        let mut stdin = io::stdin().lock();
        if stdin.is_terminal() {
            return;
        }
        let mut message = Vec::new();
        // One byte over the limit tells the recorder that there was more.
        let _ = stdin.by_ref().take(MAX_MESSAGE as u64 + 1).read_to_end(&mut message);
        let is_word = |name: &&str| name.len() < 32 && name.bytes().all(|it| it.is_ascii_graphic());
        let wired = std::env::var(AGENT_VARIABLE).ok();
        let agent = agent.or(wired.as_deref()).filter(is_word).unwrap_or("unknown");
        let added = Agent::find(agent).and_then(|agent| (agent.reports.add_to_hook)(&message));
        let message = added.unwrap_or(message);
        // A variable can be handed on to a daemon, so it does not show where its holder is.
        let named = std::env::var(SOCKETS_VARIABLE).unwrap_or_default();
        if send_to(named.split_whitespace(), ("hook", agent, false), &message).is_empty() {
            send("hook", agent, &message);
        }
        // The agent must not be left writing to a closed pipe.
        let _ = io::copy(&mut stdin, &mut io::sink());
    });
}

/// Sends to every recording above this process. An orphan, or a process in a pid namespace,
/// cannot tell which those are: it tries all of its user's, and the others drop the message.
pub fn send(channel: &str, agent: &str, payload: &[u8]) -> Vec<UnixStream> {
    let (names, sure) = search();
    send_to(names.iter().map(String::as_str), (channel, agent, sure), payload)
}

/// Whether the first process of some recording is this one or an ancestor.
pub fn is_in_recording() -> bool {
    search().1
}

/// A value for [`SOCKETS_VARIABLE`].
pub fn own_sockets() -> String {
    let (names, sure) = search();
    if sure { names.join(" ") } else { String::new() }
}

fn search() -> (Vec<String>, bool) {
    let mut recordings = recordings();
    if recordings.is_empty() {
        return (sockets_in(SOCKETS), false);
    }
    let ancestors = ancestors();
    let sure = recordings.iter().any(|(pid, _)| ancestors.contains(pid));
    recordings.retain(|(pid, _)| !sure || ancestors.contains(pid));
    (recordings.into_iter().map(|(_, name)| name).collect(), sure)
}

fn send_to<'a>(
    names: impl Iterator<Item = &'a str>,
    (channel, agent, sure): (&str, &str, bool),
    payload: &[u8],
) -> Vec<UnixStream> {
    let heading = format!("{channel} {agent} {sure}\n");
    let ours = names.filter(|name| name.starts_with(SOCKET_PREFIX) || name.starts_with(SOCKETS));
    ours.filter_map(|name| deliver(name, &heading, payload).ok()).collect()
}

pub fn receipt(mut stream: UnixStream) -> Option<Receipt> {
    let mut byte = [0];
    stream.set_read_timeout(Some(Duration::from_secs(10))).ok()?;
    stream.read_exact(&mut byte).ok()?;
    let all =
        [Receipt::Sealed, Receipt::InsideToolCall, Receipt::OutsideSession, Receipt::Discarded];
    all.into_iter().find(|receipt| *receipt as u8 == byte[0])
}

fn recordings() -> Vec<(u32, String)> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let marker = format!(" @{SOCKET_PREFIX}");
    let recording = |at| {
        let name = table[at + 2..].split(|byte| *byte == b'\n').next()?;
        let name: &str = str::from_utf8(name).ok()?;
        Some((name.split('/').nth(1)?.parse().ok()?, name.to_owned()))
    };
    let mut found: Vec<_> =
        memchr::memmem::find_iter(&table, &marker).filter_map(recording).collect();
    // Accepted connections are listed under their listener's name.
    found.sort();
    found.dedup();
    found
}

pub(crate) fn sockets_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.path().into_os_string().into_string().ok()).collect()
}

fn ancestors() -> Vec<u32> {
    let parent = |pid: &u32| parent_of(*pid).filter(|pid| *pid > 1);
    std::iter::successors(Some(std::process::id()), parent).take(128).collect()
}

/// `name` is a path, or else an abstract name.
pub(crate) fn deliver(name: &str, heading: &str, payload: &[u8]) -> io::Result<UnixStream> {
    // A recorder that has stopped accepting must not hold the agent up.
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    if name.starts_with('/') {
        connect(&socket, &SocketAddrUnix::new(name)?)?;
    } else {
        connect(&socket, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?;
        // Anyone can take an abstract name, and another user must not get the agent's messages.
        let listener = peer(&socket)?.uid;
        if listener != 0 && listener != rustix::process::geteuid().as_raw() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
    }
    let mut stream = UnixStream::from(socket);
    stream.set_nonblocking(false)?;
    stream.set_write_timeout(Some(Duration::from_millis(500)))?;
    stream.write_all(heading.as_bytes())?;
    stream.write_all(payload)?;
    stream.shutdown(Shutdown::Write)?;
    Ok(stream)
}
