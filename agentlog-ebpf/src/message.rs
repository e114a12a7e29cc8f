//! Sends and receives: new destinations of datagrams, DNS, a connection's first bytes, and
//! requests to a container engine.
//!
//! No other payload leaves the kernel.

use agentlog_common::call::Call;
use agentlog_common::field::Field;
use agentlog_common::record::{MAX_GREETING, Message, PIECE, Tag, Topic};
use agentlog_common::state::Loss;
use aya_ebpf::macros::map;
use aya_ebpf::maps::LruHashMap;

use crate::features::repeat;
use crate::kernel::{
    Address, CONTINUE, STOP, file_of, fresh, read_user, read_user_into, read_user_word,
};
use crate::record::{Priority, Record};
use crate::socket::{self, AF_INET, AF_INET6, AF_NETLINK, IPPROTO_UDP, MAX_ADDRESS, SOCK_STREAM};
use crate::syscall::is;
use crate::{engine, tcp};

const DNS_PORT: u16 = 53;
const MSG_PEEK: u64 = 2;
const MSG_FASTOPEN: u64 = 0x2000_0000;
/// The kernel's limit on both messages in a call and buffers in a message.
const UIO_MAXIOV: u32 = 1024;

#[repr(C)]
struct Destination {
    inode: u64,
    failed: u64,
    address: [u64; MAX_ADDRESS as usize / 8],
}

/// What has had its `send` line. An entry that is pushed out only causes another line.
#[map]
static DESTINATIONS: LruHashMap<Destination, u8> = LruHashMap::with_max_entries(2048, 0);

/// The inodes of UDP sockets that have sent a DNS question.
#[map]
static RESOLVERS: LruHashMap<u64, u8> = LruHashMap::with_max_entries(4096, 0);

/// The message being looked at, whichever call carried it.
#[repr(C)]
pub struct Transfer {
    sock: Address,
    address: u64,
    address_length: u64,
    /// One buffer, or with `vectors` an array of that many `iovec`s.
    buffer: u64,
    vectors: u64,
    length: u64,
    /// While gathering, how much is still wanted.
    wanted: u64,
    destination: Destination,
}

#[inline(always)]
pub fn send(record: &mut Record) {
    let [first, _, third, ..] = record.call.args;
    let sock = socket::sock_of(file_of(if is(&record.call, Call::Splice) { third } else { first }));
    if !sock.is_null() && sock.get::<u16>(Field::SockFamily) != AF_NETLINK {
        record.transfer.sock = sock;
        repeat!(send_step(record), messages(record), UIO_MAXIOV);
    }
}

#[inline(never)]
pub fn receive(record: &mut Record) {
    if record.call.result <= 0 || flags(record) & MSG_PEEK != 0 {
        return;
    }
    let sock = socket::sock_of(file_of(record.call.args[0]));
    if sock.is_null() {
        return;
    }
    record.transfer.sock = sock;
    if !is_internet(sock) {
        if engine::is_at_other_end(sock) {
            send_exchange(record, Topic::EngineResponse, 0);
        }
    } else if peer_port(sock) == DNS_PORT || RESOLVERS.get_ptr(socket::inode_of(sock)).is_some() {
        repeat!(receive_step(record), messages(record), UIO_MAXIOV);
    }
}

/// Sends the length of what passed between a client and a container engine, and the start of it
/// if that can be the head of a request or a response.
#[inline(never)]
fn send_exchange(record: &mut Record, topic: Topic, index: u64) {
    locate(record, index);
    let is_request = topic == Topic::EngineRequest;
    gather(record, if is_request { PIECE as u64 } else { engine::STATUS_LENGTH });
    let is_head = |start: &mut [u8; 5]| match is_request {
        true => start[0].is_ascii_uppercase(),
        false => start == b"HTTP/",
    };
    let has_head = record.part_start().is_some_and(is_head);
    if has_head {
        record.close();
    } else {
        record.abandon();
    }
    if record.call.result > 0 && (has_head || is_request) {
        engine::send(record, topic, record.transfer.sock, record.transfer.length);
    }
}

#[inline(always)]
fn receive_step(index: u64, record: &mut Record) -> u64 {
    locate(record, index);
    gather(record, PIECE as u64);
    send_gathered(record, Topic::DnsAnswer, Loss::DnsAnswer);
    CONTINUE
}

#[inline(always)]
fn send_step(index: u64, record: &mut Record) -> u64 {
    locate(record, index);
    let sock = record.transfer.sock;
    if sock.get::<u16>(Field::SockType) == SOCK_STREAM {
        send_stream(record, sock, index);
    } else {
        send_datagram(record, sock);
    }
    CONTINUE
}

#[inline(always)]
fn send_stream(record: &mut Record, sock: Address, index: u64) {
    if !is_internet(sock) {
        if engine::is_at_other_end(sock) {
            send_exchange(record, Topic::EngineRequest, index);
        }
        return;
    }
    if record.transfer.address != 0 && flags(record) & MSG_FASTOPEN != 0 {
        send_address(record, Loss::Connect);
    }
    if record.transfer.length == 0 {
        return;
    }
    if peer_port(sock) == DNS_PORT {
        gather(record, PIECE as u64);
        send_gathered(record, Topic::DnsQuestion, Loss::DnsQuestion);
    } else if let Some(connection) = tcp::connection(sock).filter(|it| it.greeting_left > 0) {
        let left = connection.greeting_left;
        gather(record, left.into());
        // A TLS handshake record, or the method of an HTTP request.
        let is_known = |first: &mut u8| matches!(*first, 0x16 | b'A'..=b'Z');
        if left < MAX_GREETING || record.part_start().is_some_and(is_known) {
            connection.greeting_left = left.saturating_sub(record.transfer.length as u32);
            send_gathered(record, Topic::Greeting, Loss::ServerName);
        } else {
            connection.greeting_left = 0;
        }
    }
}

#[inline(always)]
fn send_datagram(record: &mut Record, sock: Address) {
    let Transfer { address, address_length, length, .. } = record.transfer;
    let inode = socket::inode_of(sock);
    if address != 0 || is_internet(sock) {
        let destination = &mut record.transfer.destination;
        *destination =
            Destination { inode, failed: (record.call.result < 0).into(), address: [0; _] };
        // SAFETY: any bytes are a `u64`.
        let bytes: &mut [u8; MAX_ADDRESS as usize] =
            unsafe { &mut *destination.address.as_mut_ptr().cast() };
        if address != 0 {
            let length = fresh(&address_length).min(MAX_ADDRESS) as usize;
            read_user_into(address, &mut bytes[..length]);
        } else {
            read_peer(sock, bytes);
        }
        if DESTINATIONS.get_ptr(&*destination).is_none() && send_address(record, Loss::Send) {
            let _ = DESTINATIONS.insert(&record.transfer.destination, 0, 0);
        }
    }
    if length == 0 || !is_internet(sock) || sock.get::<u16>(Field::SockProtocol) != IPPROTO_UDP {
        return;
    }
    let [_family, port]: [u16; 2] = read_user(address);
    let port = if address == 0 { peer_port(sock) } else { u16::from_be(port) };
    gather(record, PIECE as u64);
    // On other ports, go by the header: a query with one question, no answer and no authority.
    let is_query =
        |header: &mut [u8; 10]| header[2] & 0xf8 == 0 && header[4..] == [0, 1, 0, 0, 0, 0];
    if port == DNS_PORT || (length > 12 && record.part_start().is_some_and(is_query)) {
        let _ = RESOLVERS.insert(inode, 0, 0);
        send_gathered(record, Topic::DnsQuestion, Loss::DnsQuestion);
    }
}

/// Fills `bytes` with what tells one peer of a connected socket from the next.
#[inline(always)]
fn read_peer(sock: Address, bytes: &mut [u8; MAX_ADDRESS as usize]) {
    sock.at(Field::SockPeerPort).read_into(&mut bytes[2..4]);
    sock.at(Field::SockPeerV4).read_into(&mut bytes[4..8]);
    if sock.get::<u16>(Field::SockFamily) == AF_INET6 {
        sock.at(Field::SockPeerV6).read_into(&mut bytes[8..24]);
    }
}

/// Sends the call with the address that it named, if any.
#[inline(never)]
fn send_address(record: &mut Record, loss: Loss) -> bool {
    record.clear();
    record.put(Tag::Body, record.call);
    socket::add_numbers(record, record.transfer.sock);
    if record.transfer.address != 0 {
        socket::add_address(record, record.transfer.address, record.transfer.address_length);
    }
    record.send(Topic::Call, Priority::Vital, loss)
}

/// Begins a record whose open part is the start of the message.
#[inline(never)]
fn gather(record: &mut Record, limit: u64) {
    let Transfer { buffer, vectors, length, .. } = record.transfer;
    record.clear();
    record.open(Tag::Data, 0);
    record.transfer.wanted = length.min(limit);
    if vectors == 0 {
        record.push_user(buffer, record.transfer.wanted);
    } else {
        repeat!(gather_step(record), vectors as u32, UIO_MAXIOV);
    }
}

#[inline(always)]
fn gather_step(index: u64, record: &mut Record) -> u64 {
    let (array, compat) = (record.transfer.buffer, record.call.compat != 0);
    let length = read_user_word(array, index * 2 + 1, compat).min(record.transfer.wanted);
    let copied = record.push_user(read_user_word(array, index * 2, compat), length);
    record.transfer.wanted -= length;
    if copied && record.transfer.wanted > 0 { CONTINUE } else { STOP }
}

#[inline(never)]
fn send_gathered(record: &mut Record, topic: Topic, loss: Loss) {
    let Transfer { sock, address, address_length, length, .. } = record.transfer;
    record.close();
    record.put(Tag::Body, Message { length });
    socket::add_numbers(record, sock);
    if address != 0 {
        record.open(Tag::Address, 0);
        record.push_user(address, address_length.min(MAX_ADDRESS));
        record.close();
    }
    record.send(topic, Priority::Vital, loss);
}

/// Finds message `index` of the call.
#[inline(never)]
fn locate(record: &mut Record, index: u64) {
    let (call, transfer) = (&record.call, &mut record.transfer);
    let [_, buffer, count, _, address, address_length] = call.args;
    let compat = call.compat != 0;
    (transfer.address, transfer.buffer, transfer.vectors) = (0, buffer, 0);
    transfer.length = call.result.max(0) as u64;
    if is(call, Call::Sendto) {
        (transfer.address, transfer.address_length) = (address, (address_length as u32).into());
    } else if is(call, Call::Writev) || is(call, Call::Readv) {
        transfer.vectors = count;
    } else if is(call, Call::Sendfile) || is(call, Call::Splice) {
        // The bytes are not in the process's memory.
        transfer.length = 0;
    } else if is(call, Call::Sendmsg) || is(call, Call::Recvmsg) || is_batch(call.call) {
        // A `msghdr` is seven words, and an `mmsghdr` adds one for the length.
        let word = index * 8;
        transfer.address = read_user_word(buffer, word, compat);
        transfer.address_length = read_user_word(buffer, word + 1, compat) & 0xffff_ffff;
        transfer.buffer = read_user_word(buffer, word + 2, compat);
        transfer.vectors = read_user_word(buffer, word + 3, compat);
        if is_batch(call.call) && call.result > 0 {
            transfer.length = read_user_word(buffer, word + 7, compat) & 0xffff_ffff;
        }
    }
    if transfer.address_length == 0 {
        transfer.address = 0;
    }
}

#[inline(always)]
fn is_batch(call: u8) -> bool {
    call == Call::Sendmmsg as u8 || call == Call::Recvmmsg as u8
}

#[inline(always)]
fn messages(record: &Record) -> u32 {
    if is_batch(record.call.call) {
        record.call.result.clamp(1, UIO_MAXIOV.into()) as u32
    } else {
        1
    }
}

#[inline(always)]
fn flags(record: &Record) -> u64 {
    let call = &record.call;
    if is(call, Call::Sendmsg) || is(call, Call::Recvmsg) {
        call.args[2]
    } else if is(call, Call::Sendto) || is(call, Call::Recvfrom) || is_batch(call.call) {
        call.args[3]
    } else {
        0
    }
}

#[inline(always)]
fn is_internet(sock: Address) -> bool {
    matches!(sock.get(Field::SockFamily), AF_INET | AF_INET6)
}

#[inline(always)]
fn peer_port(sock: Address) -> u16 {
    u16::from_be(sock.get(Field::SockPeerPort))
}
