//! Knows a connection to a container engine, whose requests say which containers are the session's.

use agentlog_common::field::Field;
use agentlog_common::record::{ENGINE_SOCKETS, Exchange, Tag, Topic};
use agentlog_common::state::Loss;

use crate::kernel::{Address, fresh, has};
use crate::record::{Priority, Record};
use crate::socket::{self, AF_UNIX};

/// Of `HTTP/1.1 200`.
pub const STATUS_LENGTH: u64 = 12;

/// The loader sets this if root has enabled the recording of containers.
#[unsafe(no_mangle)]
static FOLLOWS_ENGINES: u8 = 0;

/// Goes by the name that the other end listens on, so there is no state that a flood could push out.
#[inline(never)]
pub fn is_at_other_end(sock: Address) -> bool {
    if fresh(&FOLLOWS_ENGINES) == 0
        || !has(Field::UnixPeer)
        || sock.get::<u16>(Field::SockFamily) != AF_UNIX
    {
        return false;
    }
    let name = sock.follow(Field::UnixPeer).follow(Field::UnixAddress);
    // The length counts a NUL.
    let length = u64::from(name.get::<u32>(Field::UnixAddressLength));
    let ending: [u8; 11] = name.at(Field::UnixAddressName).plus(length.wrapping_sub(12)).read();
    ending == *ENGINE_SOCKETS[0] || ending == *ENGINE_SOCKETS[1]
}

#[inline(always)]
pub fn send(record: &mut Record, topic: Topic, sock: Address, length: u64) {
    let engine_uid = sock.follow(Field::SockPeerCred).get::<u32>(Field::CredEuid).into();
    record.put(Tag::Body, Exchange { length, engine_uid });
    socket::add_numbers(record, sock);
    record.send(topic, Priority::Vital, Loss::EngineRequest);
}
