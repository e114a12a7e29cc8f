//! How each of the tree's TCP connections turns out, and how many bytes it carries.
//!
//! State changes fire in whatever task is running, so they are filtered by socket.

use agentlog_common::field::Field;
use agentlog_common::record::tcp::{CLOSE, LISTEN, SYN_SENT};
use agentlog_common::record::{MAX_GREETING, Tag, Tcp, Topic};
use agentlog_common::state::Loss;
use aya_ebpf::macros::{map, raw_tracepoint};
use aya_ebpf::maps::HashMap;
use aya_ebpf::programs::RawTracePointContext;

use crate::kernel::Address;
use crate::record::{Priority, Program, Record};
use crate::{maps, socket};

const IPPROTO_TCP: u16 = 6;
/// Set in `sock.flags` once the peer's FIN has arrived.
const SOCK_DONE: u64 = 1 << 1;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Connection {
    inode: u64,
    process: u32,
    /// How many more bytes may be read in search of a host name.
    pub greeting_left: u32,
}

/// By the address of the `struct sock`. The loader sets the size.
#[map]
static SOCKETS: HashMap<u64, Connection> = HashMap::with_max_entries(1, 0);

#[inline(always)]
pub fn connection(sock: Address) -> Option<&'static mut Connection> {
    maps::entry(SOCKETS.get_ptr_mut(sock.0))
}

#[inline(always)]
fn follow(sock: Address, process: u32, greeting_left: u32) {
    if sock.get::<u16>(Field::SockProtocol) == IPPROTO_TCP {
        let connection = Connection { inode: socket::inode_of(sock), process, greeting_left };
        if SOCKETS.insert(sock.0, connection, 0).is_err() {
            maps::count(Loss::UntrackedSocket);
        }
    }
}

#[inline(always)]
pub fn follow_accepted(sock: Address, process: u32) {
    if u16::from(sock.get::<u8>(Field::SockState)) != CLOSE {
        follow(sock, process, 0);
    }
}

#[raw_tracepoint(tracepoint = "inet_sock_set_state")]
fn inet_sock_set_state(context: RawTracePointContext) -> u32 {
    try_set_state(Address(context.arg(0)), context.arg(1), context.arg(2));
    0
}

#[inline(always)]
fn try_set_state(sock: Address, old_state: u16, new_state: u16) -> Option<()> {
    // Every socket's life begins by leaving one of these states. Addresses are reused at once,
    // so drop what a missed close left here, or a stranger's socket would be recorded.
    if old_state == CLOSE || old_state == LISTEN {
        let _ = SOCKETS.remove(sock.0);
        if new_state == SYN_SENT {
            follow(sock, maps::current()?.number, MAX_GREETING);
        }
        return None;
    }
    if old_state == SYN_SENT || new_state == CLOSE {
        report(Program::Tcp, sock, old_state, new_state)?;
    }
    if new_state == CLOSE {
        SOCKETS.remove(sock.0).ok()?;
    }
    Some(())
}

/// Reports the byte counts of a connection that is still open.
#[inline(always)]
pub fn measure(sock: Address) -> Option<()> {
    // The socket is not locked, so make sure that the address has not passed to another.
    let inode = socket::inode_of(sock);
    if inode != 0 && inode != connection(sock)?.inode {
        return None;
    }
    report(Program::Control, sock, 0, 0)
}

#[inline(always)]
fn report(program: Program, sock: Address, old_state: u16, new_state: u16) -> Option<()> {
    let Connection { inode, process, .. } = *connection(sock)?;
    let record = Record::of(program, process)?;
    // The FIN takes a sequence number, so it is counted as a byte.
    let fin = u64::from(sock.get::<u64>(Field::SockFlags) & SOCK_DONE != 0);
    let tcp = Tcp {
        inode,
        sent: sock.get::<u64>(Field::TcpSent).saturating_sub(sock.get(Field::TcpResent)),
        received: sock.get::<u64>(Field::TcpReceived).saturating_sub(fin),
        error: sock.get(Field::SockError),
        old_state,
        new_state,
    };
    record.put(Tag::Body, tcp);
    let loss = if old_state == SYN_SENT { Loss::Outcome } else { Loss::Traffic };
    record.send(Topic::Tcp, Priority::Vital, loss);
    Some(())
}
