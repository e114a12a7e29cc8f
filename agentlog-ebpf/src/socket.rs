//! Connect, listen and accept, and what the kernel knows about a socket.

use agentlog_common::call::Call;
use agentlog_common::field::Field;
use agentlog_common::record::{CWD_SLOT, Invocation, Socket, Tag, Topic};
use agentlog_common::state::Loss;

use crate::kernel::{Address, file_of, has, read_user};
use crate::maps::{self, TREE};
use crate::record::{Priority, Record};
use crate::syscall::is;
use crate::{path, tcp};

pub const AF_UNIX: u16 = 1;
pub const AF_INET: u16 = 2;
pub const AF_INET6: u16 = 10;
pub const AF_NETLINK: u16 = 16;
pub const SOCK_STREAM: u16 = 1;
pub const IPPROTO_UDP: u16 = 17;
/// The size of the largest `sockaddr` that is understood, a Unix socket's, rounded up.
pub const MAX_ADDRESS: u64 = 112;

const IPPROTO_MPTCP: u16 = 262;
const S_IFMT: u16 = 0o170_000;
const S_IFSOCK: u16 = 0o140_000;

/// The `struct sock` behind a file, or null. For Multipath TCP it is that of the first path, which
/// is the one that changes state.
#[inline(always)]
pub fn sock_of(file: Address) -> Address {
    if file.follow(Field::FileInode).get::<u16>(Field::InodeMode) & S_IFMT != S_IFSOCK {
        return Address(0);
    }
    let sock = file.follow(Field::FilePrivate).follow(Field::SocketSock);
    if sock.get::<u16>(Field::SockProtocol) != IPPROTO_MPTCP || !has(Field::MultipathFirst) {
        return sock;
    }
    let first = sock.follow(Field::MultipathFirst);
    if first.is_null() { sock } else { first }
}

#[inline(always)]
pub fn inode_of(sock: Address) -> u64 {
    let file = sock.follow(Field::SockSocket).follow(Field::SocketFile);
    file.follow(Field::FileInode).get(Field::InodeNumber)
}

#[inline(never)]
pub fn call(record: &mut Record) {
    let Invocation { args: [descriptor, address, length, ..], result, .. } = record.call;
    let is_accept = is(&record.call, Call::Accept);
    if is_accept && result < 0 {
        return;
    }
    let sock = sock_of(file_of(if is_accept { result as u64 } else { descriptor }));
    let is_connect = is(&record.call, Call::Connect);
    let loss = if is_connect {
        // Netlink is the kernel itself, and an unspecified family dissolves an association.
        if sock.get::<u16>(Field::SockFamily) == AF_NETLINK
            || (read_user::<u16>(address) == 0 && result == 0)
        {
            return;
        }
        Loss::Connect
    } else if is_accept {
        tcp::follow_accepted(sock, record.process);
        Loss::Accept
    } else {
        // Binding a port is how a UDP socket listens.
        let [_family, port]: [u16; 2] = read_user(address);
        let is_udp = sock.get::<u16>(Field::SockProtocol) == IPPROTO_UDP;
        if is(&record.call, Call::Bind) && !(is_udp && port != 0 && result == 0) {
            return;
        }
        Loss::Listen
    };
    record.put(Tag::Body, record.call);
    add(record, sock, is_connect);
    if is_connect {
        add_address(record, address, length);
    }
    record.send(Topic::Call, Priority::Vital, loss);
}

/// Adds a `sockaddr` that the process passed, and for a Unix path what it is relative to.
#[inline(never)]
pub fn add_address(record: &mut Record, address: u64, length: u64) {
    record.open(Tag::Address, 0);
    record.push_user(address, u64::from(length as u32).min(MAX_ADDRESS));
    let is_unix = record.part_start::<u16>().is_some_and(|family| *family == AF_UNIX);
    record.close();
    if is_unix {
        path::add(record, Tag::Base, CWD_SLOT, path::cwd());
        path::add_root(record);
    }
}

/// Adds a socket. For a Unix socket, also the name of its own end or of its peer.
#[inline(never)]
pub fn add(record: &mut Record, sock: Address, peer: bool) {
    if sock.is_null() {
        return;
    }
    add_numbers(record, sock);
    if sock.get::<u16>(Field::SockFamily) != AF_UNIX || !has(Field::UnixPeer) {
        return;
    }
    let named = if peer { sock.follow(Field::UnixPeer) } else { sock };
    let name = named.follow(Field::UnixAddress);
    if !name.is_null() {
        record.open(Tag::Name, 0);
        let length = name.get::<u32>(Field::UnixAddressLength);
        record.push_kernel(name.at(Field::UnixAddressName), length.into());
        record.close();
        path::add(record, Tag::File, 0, named.at(Field::UnixPath));
    }
}

#[inline(never)]
pub fn add_numbers(record: &mut Record, sock: Address) {
    record.open(Tag::Socket, 0);
    record.push(Socket::default());
    if let Some(socket) = record.part_start::<Socket>() {
        socket.key = sock.0;
        socket.inode = inode_of(sock);
        socket.family = sock.get(Field::SockFamily);
        socket.kind = sock.get(Field::SockType);
        socket.protocol = sock.get(Field::SockProtocol);
        socket.state = sock.get(Field::SockState);
        socket.local_port = sock.get(Field::SockLocalPort);
        socket.peer_port = u16::from_be(sock.get(Field::SockPeerPort));
        if socket.family == AF_INET6 {
            sock.at(Field::SockLocalV6).read_into(&mut socket.local);
            sock.at(Field::SockPeerV6).read_into(&mut socket.peer);
        } else if socket.family == AF_INET {
            sock.at(Field::SockLocalV4).read_into(&mut socket.local[..4]);
            sock.at(Field::SockPeerV4).read_into(&mut socket.peer[..4]);
        } else if socket.family == AF_UNIX {
            let pid = sock.follow(Field::SockPeerPid);
            socket.peer_pid = maps::visible_pid(pid);
            socket.peer_in_tree = TREE.get_ptr(pid.get::<u32>(Field::PidNumbers)).is_some().into();
        }
    }
    record.close();
}

/// Rewrites a `socketcall` as the call that it stands for.
#[inline(always)]
pub fn unpack_socketcall(invocation: &mut Invocation) -> Option<()> {
    let [number, array, ..] = invocation.args;
    let call = match number {
        2 => Call::Bind,
        3 => Call::Connect,
        4 => Call::Listen,
        5 | 18 => Call::Accept,
        9 => Call::Send,
        11 => Call::Sendto,
        10 | 12 => Call::Recvfrom,
        16 => Call::Sendmsg,
        17 => Call::Recvmsg,
        19 => Call::Recvmmsg,
        20 => Call::Sendmmsg,
        _ => return None,
    };
    // One at a time, as the array may end at the end of a page.
    for (index, argument) in (0..).zip(&mut invocation.args) {
        *argument = read_user::<u32>(array + index * 4).into();
    }
    invocation.call = call as u8;
    Some(())
}
