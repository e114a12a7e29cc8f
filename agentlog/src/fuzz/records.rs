//! The probes' records, and the DNS messages and TLS hellos that the agent can put in them.

use agentlog_common::call::{Call, RULES};
use agentlog_common::record::{
    self, Arguments, CWD_SLOT, Header, Identity, Invocation, Message, Part, Request, Socket, Tag,
    Tcp, Topic,
};
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::{self, Body};
use agentlog_ledger::kind_of;
use agentlog_recorder::{Decoder, Mounts};
use zerocopy::IntoBytes;

use super::Target;

const RESPONSE: &[u8] = b"\0\x07\x81\x80\0\x01\0\x03\0\0\0\0\x04drop\x07example\0\0\xff\0\x01\
    \xc0\x0c\0\x01\0\x01\0\0\0\x01\0\x04\x7f\0\0\x01\
    \xc0\x0c\0\x0f\0\x01\0\0\0\x01\0\x07\0\x01\x02mx\xc0\x0c\
    \xc0\x0c\0\x10\0\x01\0\0\0\x01\0\x03\x02hi";
const HELLO: &[u8] = b"\x16\x03\x01\0\x44\x01\0\0\x40\x03\x03thirty-two bytes of no randomnes\
    \0\0\x02\x13\x01\x01\0\0\x15\0\0\0\x11\0\x0f\0\0\x0cdrop.example";

/// The input is a run of records, each after its length in two bytes.
pub const RECORDS: Target = Target {
    parse: |mut bytes| {
        let records = std::iter::from_fn(|| {
            let length = bytes.split_off(..2)?;
            bytes.split_off(..usize::from(u16::from_le_bytes([length[0], length[1]])))
        });
        !decode(records).is_empty()
    },
    seeds: || {
        let framed = |record: Vec<u8>| [&(record.len() as u16).to_le_bytes()[..], &record].concat();
        let calls = (0..RULES.len() as u8).filter_map(Call::from_index);
        calls.map(|call| life(call).into_iter().flat_map(framed).collect()).collect()
    },
};

/// The input is sent and received, as a datagram and in a stream.
pub const DNS: Target = Target {
    parse: |response| {
        let mut question = response.to_vec();
        question.iter_mut().skip(2).take(1).for_each(|flags| *flags &= 0x7f);
        let mut records = Vec::new();
        for (topic, message) in [(Topic::DnsQuestion, &*question), (Topic::DnsAnswer, response)] {
            let in_stream = [&(message.len() as u16).to_be_bytes(), message].concat();
            let (start, rest) = in_stream.split_at(in_stream.len() / 2);
            records.push(payload(topic, libc::SOCK_DGRAM, message));
            records.extend([start, rest].map(|piece| payload(topic, libc::SOCK_STREAM, piece)));
        }
        let facts = decode(records);
        facts.iter().any(|fact| matches!(fact, Fact::Answer(answer) if !answer.answers.is_empty()))
    },
    seeds: || vec![RESPONSE.to_vec()],
};

/// The input is the first bytes of a connection, in two writes.
pub const TLS: Target = Target {
    parse: |bytes| {
        let (start, rest) = bytes.split_at(bytes.len() / 2);
        let [start, rest] = [start, rest].map(|it| payload(Topic::Greeting, libc::SOCK_STREAM, it));
        let facts =
            decode([record(Topic::Call, invocation(Call::Connect).as_bytes()), start, rest]);
        facts.iter().any(|fact| matches!(fact, Fact::ServerName(_)))
    },
    seeds: || {
        let requests: [&[u8]; 2] =
            [b"CONNECT [::1]:443 HTTP/1.1\r\n", b"GET / HTTP/1.1\r\nHost: drop.example\r\n\r\n"];
        [HELLO].iter().chain(&requests).map(|seed| seed.to_vec()).collect()
    },
};

/// Whatever the records hold, each event must make one line of JSON of its own kind.
fn decode(records: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<Fact> {
    let (mut decoder, mut facts) = (Decoder::new(0, Mounts::default()), Vec::new());
    let mut sink = |Event { time, process, fact }| {
        let mut line = Vec::new();
        event::encode(&mut line, time, process, &fact);
        assert!(!line.contains(&b'\n'));
        assert_eq!(kind_of(&line), Some(fact.kind()));
        serde_json::from_slice::<serde_json::Value>(&line).unwrap();
        facts.push(fact);
    };
    for record in records {
        decoder.decode(record.as_ref(), &mut sink);
    }
    decoder.end_batch(u64::MAX / 2, &mut sink);
    facts
}

/// A process that makes one call, directly and through io_uring, and has a record of each topic.
fn life(call: Call) -> Vec<Vec<u8>> {
    let fork = record::Fork { parent: 1, pid: 2, ..Default::default() };
    let tcp = Tcp { inode: 1, old_state: record::tcp::ESTABLISHED, ..Default::default() };
    let call = invocation(call);
    let bodies = [
        (Topic::Fork, fork.as_bytes()),
        (Topic::Arguments, &[]),
        (Topic::Exec, &[0; size_of::<record::Exec>()]),
        (Topic::Raised, &[]),
        (Topic::Call, call.as_bytes()),
        (Topic::UringSubmitted, call.as_bytes()),
        (Topic::UringCompleted, call.as_bytes()),
        (Topic::UringCounted, &[]),
        (Topic::Tcp, tcp.as_bytes()),
        (Topic::Signal, &[1; size_of::<record::Signal>()]),
        (Topic::Exit, &[0; size_of::<record::Exit>()]),
    ];
    bodies.map(|(topic, body)| record(topic, body)).to_vec()
}

fn invocation(call: Call) -> Invocation {
    Invocation { call: call as u8, args: [3, 1, 2, 0, 0, 0], ..Default::default() }
}

/// A record with every part that its topic could want.
fn record(topic: Topic, body: &[u8]) -> Vec<u8> {
    let path = record::Path { length: 9, in_mount: 9, finished: 1, ..Default::default() };
    let path = [path.as_bytes(), b"shop/dev/"].concat();
    let arguments = Arguments { length: 8, thread: 2, offset: 0 };
    let (socket, identity) = (socket(libc::SOCK_STREAM), Identity::default());
    let request = Request { key: 1, opcode: 18, silent: 0 };
    let mut parts = vec![(Tag::Body, 0, body)];
    if matches!(topic, Topic::Arguments | Topic::Exec | Topic::Call | Topic::UringSubmitted) {
        parts.extend([
            (Tag::File, 0, &path[..]),
            (Tag::Base, 0, &path),
            (Tag::Base, 1, &path),
            (Tag::Base, CWD_SLOT, &path),
            (Tag::Name, 0, b"../a/./b"),
            (Tag::Name, 1, b"/c\xff"),
            (Tag::Data, 0, b"sh\0-c\0x\0"),
            (Tag::Variable, 0, b"npm_command=ci"),
            (Tag::Arguments, 0, arguments.as_bytes()),
            (Tag::Socket, 0, socket.as_bytes()),
            (Tag::Address, 0, b"\x02\0\0\x50\x7f\0\0\x01\0\0\0\0\0\0\0\0"),
        ]);
    }
    parts.extend([(Tag::Identity, 0, identity.as_bytes()), (Tag::Request, 0, request.as_bytes())]);
    assemble(topic, &parts)
}

fn payload(topic: Topic, socket_kind: i32, bytes: &[u8]) -> Vec<u8> {
    let (message, socket) = (Message { length: bytes.len() as u64 }, socket(socket_kind));
    let parts =
        [(Tag::Body, message.as_bytes()), (Tag::Socket, socket.as_bytes()), (Tag::Data, bytes)];
    assemble(topic, &parts.map(|(tag, bytes)| (tag, 0, bytes)))
}

fn socket(kind: i32) -> Socket {
    let protocol = if kind == libc::SOCK_STREAM { libc::IPPROTO_TCP } else { libc::IPPROTO_UDP };
    let [family, kind, protocol] = [libc::AF_INET, kind, protocol].map(|number| number as u16);
    Socket { inode: kind.into(), family, kind, protocol, ..Default::default() }
}

fn assemble(topic: Topic, parts: &[(Tag, u16, &[u8])]) -> Vec<u8> {
    let mut record = Header { time: 1, process: 2, topic: topic as u32 }.as_bytes().to_vec();
    for &(tag, slot, bytes) in parts {
        record.extend(Part { tag: tag as u16, slot, length: bytes.len() as u32 }.as_bytes());
        record.extend(bytes);
        record.resize(record.len().next_multiple_of(8), 0);
    }
    record
}
