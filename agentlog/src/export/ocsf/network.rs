//! Network Activity and DNS Activity.

use std::net::IpAddr;

use serde_json::{Value, json};

use super::{Mapped, Named, OTHER};
use crate::present::timeline::{Entry, Peer};

const NETWORK_ACTIVITY: Named = (4001, "Network Activity");
const DNS_ACTIVITY: Named = (4003, "DNS Activity");

const INBOUND: u32 = 1;
const OUTBOUND: u32 = 2;

pub(super) fn socket(entry: &Entry) -> Option<Mapped<'_>> {
    let line = &entry.data;
    let activity = match (entry.kind(), entry.text("outcome")) {
        ("connect" | "outcome", "refused") => (5, "Refuse"),
        ("connect" | "outcome", "failed") => (4, "Fail"),
        // Its connect was the open.
        ("outcome" | "server_name", _) => (OTHER, entry.kind()),
        ("connect" | "accept", _) => (1, "Open"),
        ("listen", _) => (7, "Listen"),
        ("traffic", _) if line["closed"] == true => (2, "Close"),
        ("traffic" | "send", _) => (6, "Traffic"),
        _ => return None,
    };
    let unknown = Peer::default();
    let peer = entry.peer.as_ref().unwrap_or(&unknown);
    let mut named = endpoint(&peer.address, peer.port);
    named["hostname"] = json!(peer.host);
    let local = json!({"name": "local", "port": line["local_port"]});
    // Bytes out are those from the source to the destination.
    let (source, destination, direction, [out, back]) = match entry.kind() {
        "listen" => (Value::Null, named, INBOUND, ["received", "sent"]),
        _ if peer.is_inbound => (named, local, INBOUND, ["received", "sent"]),
        _ => (local, named, OUTBOUND, ["sent", "received"]),
    };
    let fields = json!({
        "src_endpoint": source,
        "dst_endpoint": destination,
        "connection_info": {
            "direction_id": direction,
            "protocol_name": Some(&peer.protocol).filter(|name| !name.is_empty()),
            "uid": line["socket"].as_u64().map(|socket| format!("{}:s{socket}", entry.session)),
        },
        "cumulative_traffic": {"bytes_out": line[out], "bytes_in": line[back]},
    });
    Some(Mapped { class: NETWORK_ACTIVITY, activity, fields })
}

pub(super) fn lookup(entry: &Entry) -> Option<Mapped<'_>> {
    let line = &entry.data;
    let mut fields = json!({
        "query": {"hostname": entry.text("name"), "type": line["type"]},
        "src_endpoint": {"name": "local"},
    });
    let activity = match entry.kind() {
        "dns_question" => {
            fields["dst_endpoint"] = endpoint(entry.text("server"), line["port"].as_u64());
            (1, "Query")
        }
        "dns_answer" => {
            let answers = line["answers"].as_array().into_iter().flatten();
            let (code, name) = response_code(entry.text("error"));
            fields["answers"] = answers.map(|answer| json!({"rdata": answer})).collect();
            fields["rcode_id"] = code.into();
            fields["rcode"] = name.into();
            (2, "Response")
        }
        _ => return None,
    };
    Some(Mapped { class: DNS_ACTIVITY, activity, fields })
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
