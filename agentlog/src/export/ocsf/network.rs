//! Network Activity and DNS Activity.

use std::net::IpAddr;

use agentlog_ledger::event::Payload;
use agentlog_ledger::event::net::{Answer, Connection, Operation, Outcome, Question, Traffic};
use serde_json::{Value, json};

use super::{Mapped, Named, OTHER};
use crate::present::timeline::{Entry, Peer};

const NETWORK_ACTIVITY: Named = (4001, "Network Activity");
const DNS_ACTIVITY: Named = (4003, "DNS Activity");

const INBOUND: u32 = 1;
const OUTBOUND: u32 = 2;

const OPEN: Named = (1, "Open");
const TRAFFIC: Named = (6, "Traffic");
const LISTEN: Named = (7, "Listen");

pub(super) fn connection<'a>(entry: &Entry, connection: &Connection) -> Mapped<'a> {
    let activity = match connection.operation {
        Operation::Connect => failure(connection.outcome).unwrap_or(OPEN),
        Operation::Accept => OPEN,
        Operation::Listen => LISTEN,
        Operation::Send => TRAFFIC,
    };
    socket(entry, activity, connection.local_port, None)
}

/// Something learnt of a connection, whose connect was the open.
pub(super) fn later(entry: &Entry, outcome: Option<Outcome>) -> Mapped<'_> {
    socket(entry, outcome.and_then(failure).unwrap_or((OTHER, entry.kind())), None, None)
}

pub(super) fn traffic<'a>(entry: &Entry, traffic: &Traffic) -> Mapped<'a> {
    socket(entry, if traffic.closed { (2, "Close") } else { TRAFFIC }, None, Some(traffic))
}

fn failure<'a>(outcome: Outcome) -> Option<(u32, &'a str)> {
    match outcome {
        Outcome::Refused => Some((5, "Refuse")),
        Outcome::Failed => Some((4, "Fail")),
        Outcome::Established | Outcome::Pending => None,
    }
}

fn socket<'a>(
    entry: &Entry,
    activity: (u32, &'a str),
    local_port: Option<u16>,
    traffic: Option<&Traffic>,
) -> Mapped<'a> {
    let unknown = Peer::default();
    let peer = entry.peer.as_ref().unwrap_or(&unknown);
    let mut named = endpoint(&peer.address, peer.port);
    named["hostname"] = json!(peer.host);
    let local = json!({"name": "local", "port": local_port});
    let (sent, received) = traffic.map(|it| (it.sent, it.received)).unzip();
    // Bytes out are those from the source to the destination.
    let (source, destination, direction, [out, back]) = match activity {
        LISTEN => (Value::Null, named, INBOUND, [received, sent]),
        _ if peer.is_inbound => (named, local, INBOUND, [received, sent]),
        _ => (local, named, OUTBOUND, [sent, received]),
    };
    let socket = entry.payload().and_then(Payload::socket);
    let fields = json!({
        "src_endpoint": source,
        "dst_endpoint": destination,
        "connection_info": {
            "direction_id": direction,
            "protocol_name": Some(&peer.protocol).filter(|name| !name.is_empty()),
            "uid": socket.map(|socket| format!("{}:s{socket}", entry.session)),
        },
        "cumulative_traffic": {"bytes_out": out, "bytes_in": back},
    });
    Mapped::new(NETWORK_ACTIVITY, activity, fields)
}

pub(super) fn question(question: &Question) -> Mapped<'_> {
    let fields = json!({
        "query": {"hostname": question.name, "type": question.record_type},
        "src_endpoint": {"name": "local"},
        "dst_endpoint": endpoint(&question.server, Some(question.port.into())),
    });
    Mapped::new(DNS_ACTIVITY, (1, "Query"), fields)
}

pub(super) fn answer(answer: &Answer) -> Mapped<'_> {
    let (code, name) = response_code(answer.error.as_deref().unwrap_or_default());
    let fields = json!({
        "query": {"hostname": answer.name},
        "src_endpoint": {"name": "local"},
        "answers": Vec::from_iter(answer.answers.iter().map(|it| json!({"rdata": it}))),
        "rcode_id": code,
        "rcode": name,
    });
    Mapped::new(DNS_ACTIVITY, (2, "Response"), fields)
}

fn response_code(error: &str) -> (u32, &str) {
    match error {
        "" => (0, "NoError"),
        "FORMERR" => (1, "FormError"),
        "SERVFAIL" => (2, "ServError"),
        "NXDOMAIN" => (3, "NXDomain"),
        "NOTIMP" => (4, "NotImp"),
        "REFUSED" => (5, "Refused"),
        _ => (OTHER, error),
    }
}

/// A Unix socket has a name in place of an address.
fn endpoint(address: &str, port: Option<u64>) -> Value {
    match address {
        "" => json!({"name": "unknown", "port": port}),
        _ if address.parse::<IpAddr>().is_ok() => json!({"ip": address, "port": port}),
        _ => json!({"name": address, "port": port}),
    }
}
