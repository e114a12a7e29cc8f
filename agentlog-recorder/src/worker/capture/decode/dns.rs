//! DNS questions and their answers, from datagrams or from a TCP stream.

use std::collections::{HashMap, VecDeque};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use agentlog_common::record::{Message, Socket, Tag};
use agentlog_ledger::event::Word;
use agentlog_ledger::event::net::{Answer, Question};
use agentlog_ledger::text;
use simple_dns::rdata::RData;
use simple_dns::{Name, Packet};

use super::{Output, net};
use crate::worker::capture::raw::Raw;

const HEADER: usize = 12;
/// Questions that may still be answered, and streams that are in the middle of a message.
const MAX_OPEN: usize = 1024;

#[derive(Default)]
pub struct Lookups {
    newest: u32,
    open: VecDeque<Open>,
    /// By socket inode, and whether it is the sending half.
    streams: HashMap<(u64, bool), Vec<u8>>,
}

struct Open {
    inode: u64,
    query: Query,
    lookup: u32,
}

/// What a question and its answer have in common.
#[derive(Debug, PartialEq)]
struct Query {
    id: u16,
    name: String,
    record_type: u16,
}

impl Lookups {
    pub fn sent(&mut self, raw: Raw, out: &mut Output) -> Option<()> {
        let socket: Socket = raw.get(Tag::Socket)?;
        let passed = raw.bytes(Tag::Address, 0).and_then(net::internet_address);
        let server: Option<SocketAddr> = passed.or_else(|| net::peer(&socket));
        for message in self.messages(raw, &socket, true)? {
            let Some(query) = query(&message).filter(|_| !is_response(&message)) else { continue };
            self.newest = self.newest.wrapping_add(1);
            out.emit(Question {
                lookup: self.newest,
                name: query.name.clone(),
                record_type: type_name(query.record_type),
                server: server.map(|server| server.ip().to_string()).unwrap_or_default(),
                port: server.map_or(0, |server| server.port()),
            });
            self.open.truncate(MAX_OPEN);
            self.open.push_front(Open { inode: socket.inode, query, lookup: self.newest });
        }
        Some(())
    }

    pub fn received(&mut self, raw: Raw, out: &mut Output) -> Option<()> {
        let socket: Socket = raw.get(Tag::Socket)?;
        for message in self.messages(raw, &socket, false)? {
            let Some(query) = query(&message).filter(|_| is_response(&message)) else { continue };
            let asked = |open: &Open| open.inode == socket.inode && open.query == query;
            if let Some(open) = self.open.iter().position(asked).and_then(|at| self.open.remove(at))
            {
                let (answers, error) = (answers(&message), response_code(message[3] & 0xf));
                out.emit(Answer { lookup: open.lookup, name: query.name, answers, error });
            }
        }
        Some(())
    }

    /// The messages that a record completes. Over TCP, each has its length in front.
    fn messages(&mut self, raw: Raw, socket: &Socket, sending: bool) -> Option<Vec<Vec<u8>>> {
        let bytes = raw.bytes(Tag::Data, 0)?;
        if i32::from(socket.kind) != libc::SOCK_STREAM {
            return Some(vec![bytes.to_vec()]);
        }
        let mut stream = self.streams.remove(&(socket.inode, sending)).unwrap_or_default();
        stream.extend_from_slice(bytes);
        let is_whole = raw.get::<Message>(Tag::Body)?.length == bytes.len() as u64;
        let (mut messages, mut rest) = (Vec::new(), stream.as_slice());
        while let Some((length, after)) = rest.split_first_chunk()
            && let length = usize::from(u16::from_be_bytes(*length))
            && (after.len() >= length || !is_whole)
        {
            let (message, after) = after.split_at(length.min(after.len()));
            messages.push(message.to_vec());
            rest = after;
        }
        if !rest.is_empty() && is_whole {
            if self.streams.len() >= MAX_OPEN / 8 {
                self.streams.clear();
            }
            self.streams.insert((socket.inode, sending), rest.to_vec());
        }
        Some(messages)
    }
}

fn is_response(message: &[u8]) -> bool {
    message[2] & 0x80 != 0
}

/// Reads the first question alone. A full parser would reject an odd type or trailing junk,
/// which a resolver may still pass on.
fn query(message: &[u8]) -> Option<Query> {
    let id = u16::from_be_bytes(*message.first_chunk()?);
    let (mut labels, mut rest) = (Vec::new(), message.get(HEADER..)?);
    while let (&length @ 1..=63, after) = rest.split_first()? {
        let (label, after) = after.split_at_checked(length.into())?;
        labels.push(label);
        rest = after;
    }
    let record_type = u16::from_be_bytes(*rest.strip_prefix(&[0])?.first_chunk()?);
    Some(Query { id, name: join(labels.into_iter()), record_type })
}

/// Case is kept, as it can carry data.
fn join<'a>(labels: impl Iterator<Item = &'a [u8]>) -> String {
    labels.map(text::from_bytes).collect::<Vec<_>>().join(".")
}

fn answers(message: &[u8]) -> Vec<String> {
    let name = |name: &Name| join(name.as_bytes());
    let records = Packet::parse(message).map(|packet| packet.answers).unwrap_or_default();
    let describe = |data: &RData| match data {
        RData::A(record) => Ipv4Addr::from(record.address).to_string(),
        RData::AAAA(record) => Ipv6Addr::from(record.address).to_canonical().to_string(),
        RData::CNAME(record) => name(&record.0),
        RData::NS(record) => name(&record.0),
        RData::PTR(record) => name(&record.0),
        RData::MX(record) => name(&record.exchange),
        RData::SRV(record) => name(&record.target),
        other => type_name(other.type_code().into()).into_owned(),
    };
    records.iter().map(|record| describe(&record.rdata)).collect()
}

fn type_name(number: u16) -> Word {
    Word::from(match number {
        1 => "A",
        2 => "NS",
        5 => "CNAME",
        6 => "SOA",
        10 => "NULL",
        12 => "PTR",
        15 => "MX",
        16 => "TXT",
        28 => "AAAA",
        33 => "SRV",
        64 => "SVCB",
        65 => "HTTPS",
        255 => "ANY",
        _ => return format!("TYPE{number}").into(),
    })
}

fn response_code(code: u8) -> Option<Word> {
    let names = ["FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED"];
    let name = names.get(usize::from(code.checked_sub(1)?));
    Some(name.map_or_else(|| format!("RCODE{code}").into(), |name| Word::from(*name)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const RESPONSE: &[u8] = b"\x12\x34\x81\x80\0\x01\0\x02\0\0\0\0\x01a\x07Example\0\0\x01\0\x01\
        \xc0\x0c\0\x05\0\x01\0\0\0\x01\0\x04\x01b\xc0\x0e\
        \xc0\x0c\0\x01\0\x01\0\0\0\x01\0\x04\xc0\0\x02\x01";

    #[test]
    fn reads_a_response() {
        let expected = Query { id: 0x1234, name: "a.Example".into(), record_type: 1 };
        assert_eq!(query(RESPONSE), Some(expected));
        assert_eq!(answers(RESPONSE), ["b.Example", "192.0.2.1"]);
    }

    #[test]
    fn a_question_is_read_whatever_follows_it() {
        let query = query(b"\0\x01\x01\0\0\x01\0\0\0\0\0\x09\x06secret\0\xff\x00junk").unwrap();
        assert_eq!((query.name.as_str(), &*type_name(query.record_type)), ("secret", "TYPE65280"));
    }

    proptest! {
        #[test]
        fn damage_never_panics(changes in prop::collection::vec((0..RESPONSE.len(), any::<u8>()), 1..4)) {
            let mut message = RESPONSE.to_vec();
            for (at, byte) in changes {
                message[at] = byte;
            }
            query(&message);
            prop_assert!(answers(&message).len() < message.len());
        }
    }
}
