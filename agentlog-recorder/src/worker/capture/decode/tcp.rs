//! Joins what is learnt about one TCP connection at different times.
//!
//! On loopback the outcome, and even the close, can come before `connect` returns.

use std::collections::HashMap;

use agentlog_common::record::tcp::{CLOSE, ESTABLISHED, SYN_RECV, SYN_SENT};
use agentlog_common::record::{MAX_GREETING, Socket, Tag, Tcp};
use agentlog_ledger::event::Word;
use agentlog_ledger::event::net::{Connection, Outcome, ServerName, Settled, SocketId, Traffic};

use super::greeting::{self, Greeting};
use super::{Output, net};
use crate::worker::capture::raw::Raw;

#[derive(Default)]
pub struct Connections {
    newest: SocketId,
    by_inode: HashMap<u64, State>,
}

#[derive(Default)]
struct State {
    /// Known once the connection has its line.
    id: Option<SocketId>,
    key: u64,
    /// Its line says `pending`.
    is_pending: bool,
    /// What arrived ahead of the line.
    outcome: Option<(Outcome, Option<Word>)>,
    last: Option<Tcp>,
    /// The byte counts in the ledger.
    reported: Option<(u64, u64)>,
    /// The first bytes, for as long as they may yet name a host.
    greeting: Option<Vec<u8>>,
    /// It was not open at the last check. Its close may have been in the ring then, but not twice.
    is_stale: bool,
}

impl Connections {
    /// Emits the line of a connect or an accept.
    pub fn announce(&mut self, mut line: Connection, socket: &Socket, out: &mut Output) {
        let state = self.by_inode.entry(socket.inode).or_default();
        if state.id.is_some() {
            // Programs call connect again to ask how the first is doing.
            return out.emit(line);
        }
        let is_connecting = u16::from(socket.state) == SYN_SENT;
        match state.outcome.take() {
            Some(outcome) if line.error.is_none() => (line.outcome, line.error) = outcome,
            // Fast Open reports success before there is an answer.
            None if is_connecting && line.error.is_none() => line.outcome = Outcome::Pending,
            _ => {}
        }
        if matches!(line.outcome, Outcome::Refused | Outcome::Failed) {
            self.by_inode.remove(&socket.inode);
            return out.emit(line);
        }
        self.newest = self.newest.wrapping_add(1);
        (state.id, state.key) = (Some(self.newest), socket.key);
        (state.is_pending, state.greeting) = (line.outcome == Outcome::Pending, Some(Vec::new()));
        line.socket = state.id;
        out.emit(line);
        if let Some(last) = state.last.take() {
            self.changed(last, out);
        }
    }

    pub fn changed(&mut self, tcp: Tcp, out: &mut Output) {
        let state = self.by_inode.entry(tcp.inode).or_default();
        let outcome = (tcp.old_state == SYN_SENT).then(|| match (tcp.new_state, tcp.error) {
            (ESTABLISHED | SYN_RECV, _) => (Outcome::Established, None),
            // The process gave up and closed the socket.
            (_, 0) => net::outcome(-i64::from(libc::ECANCELED)),
            (_, errno) => net::outcome(-i64::from(errno)),
        });
        let Some(socket) = state.id else {
            match outcome {
                Some(outcome) => (state.outcome, state.last) = (Some(outcome), None),
                None => state.last = Some(tcp),
            }
            return;
        };
        let closed = tcp.new_state == CLOSE;
        match outcome {
            Some((outcome, error)) if std::mem::take(&mut state.is_pending) => {
                out.emit(Settled { socket, outcome, error });
            }
            None if closed || state.reported != Some((tcp.sent, tcp.received)) => {
                state.reported = Some((tcp.sent, tcp.received));
                out.emit(Traffic { socket, sent: tcp.sent, received: tcp.received, closed });
            }
            _ => {}
        }
        if closed {
            self.by_inode.remove(&tcp.inode);
        }
    }

    pub fn greeted(&mut self, raw: Raw, out: &mut Output) -> Option<()> {
        let (socket, bytes) = (raw.get::<Socket>(Tag::Socket)?, raw.bytes(Tag::Data, 0)?);
        if let Some(state) = self.by_inode.get_mut(&socket.inode)
            && let (Some(socket), Some(mut so_far)) = (state.id, state.greeting.take())
        {
            so_far.extend_from_slice(bytes);
            match greeting::parse(&so_far) {
                Greeting::Host(host, source) => {
                    out.emit(ServerName { socket, host, source: source.into() });
                }
                Greeting::Partial if so_far.len() < MAX_GREETING as usize => {
                    state.greeting = Some(so_far);
                }
                _ => {}
            }
        }
        Some(())
    }

    pub fn number_of(&self, inode: u64) -> Option<SocketId> {
        self.by_inode.get(&inode)?.id
    }

    pub fn retain(&mut self, mut is_open: impl FnMut(u64) -> bool) {
        self.by_inode.retain(|_, state| {
            let is_open = state.id.is_some() && is_open(state.key);
            let was_stale = std::mem::replace(&mut state.is_stale, !is_open);
            is_open || !was_stale
        });
    }
}
