//! Finds the host that a connection's first bytes ask for. Nothing else of them is kept.

use agentlog_ledger::text;
use tls_parser::{
    TlsExtension, TlsMessage, TlsMessageHandshake, parse_tls_client_hello_extension,
    parse_tls_message_handshake, parse_tls_raw_record,
};

const TLS_HANDSHAKE: u8 = 0x16;
/// The longest DNS name, with room for brackets and a port.
const MAX_HOST: usize = 262;

#[derive(Debug, PartialEq)]
pub enum Greeting {
    /// The host, and what named it.
    Host(String, &'static str),
    Partial,
    Nameless,
}

pub fn parse(bytes: &[u8]) -> Greeting {
    if bytes.first() == Some(&TLS_HANDSHAKE) { tls(bytes) } else { http(bytes) }
}

fn tls(mut bytes: &[u8]) -> Greeting {
    // A client may spread its hello over several records.
    let mut handshake = Vec::new();
    while let Ok((rest, record)) = parse_tls_raw_record(bytes) {
        handshake.extend_from_slice(record.data);
        bytes = rest;
    }
    let hello = match parse_tls_message_handshake(&handshake) {
        Ok((_, TlsMessage::Handshake(TlsMessageHandshake::ClientHello(hello)))) => hello,
        Err(error) if error.is_incomplete() => return Greeting::Partial,
        _ => return Greeting::Nameless,
    };
    let mut extensions = hello.ext.unwrap_or_default();
    while let Ok((rest, extension)) = parse_tls_client_hello_extension(extensions) {
        if let TlsExtension::SNI(names) = extension {
            return names.first().map_or(Greeting::Nameless, |(_, name)| host(name, "tls"));
        }
        extensions = rest;
    }
    Greeting::Nameless
}

fn http(bytes: &[u8]) -> Greeting {
    let mut headers = [httparse::EMPTY_HEADER; 128];
    let mut request = httparse::Request::new(&mut headers);
    let status = request.parse(bytes);
    if let (Some(method), Some(target), Some(_)) = (request.method, request.path, request.version) {
        if method == "CONNECT" {
            return host(target.as_bytes(), "proxy");
        }
        if let Some(url) = target.strip_prefix("http://") {
            let authority = url.split(['/', '?', '#']).next().unwrap_or(url);
            return host(authority.rsplit('@').next().unwrap_or(authority).as_bytes(), "proxy");
        }
    }
    // The headers that were read are there even if the rest has not arrived.
    match headers.iter().find(|header| header.name.eq_ignore_ascii_case("host")) {
        Some(header) => host(header.value, "http"),
        None if status == Ok(httparse::Status::Partial) => Greeting::Partial,
        None => Greeting::Nameless,
    }
}

fn host(authority: &[u8], source: &'static str) -> Greeting {
    let text = text::from_bytes(authority).to_ascii_lowercase();
    let name = match text.strip_prefix('[') {
        Some(address) => address.split(']').next(),
        None => text.split(':').next(),
    };
    match name.map(|name| name.trim().trim_end_matches('.')) {
        Some(name) if (1..=MAX_HOST).contains(&name.len()) => Greeting::Host(name.into(), source),
        _ => Greeting::Nameless,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn hello(name: &str) -> Vec<u8> {
        let sized =
            |width: usize, body: &[u8]| [&body.len().to_be_bytes()[8 - width..], body].concat();
        let names = sized(2, &[&[0][..], &sized(2, name.as_bytes())].concat());
        let extensions = sized(2, &[&[0, 0][..], &sized(2, &names)].concat());
        let body = [&[3, 3][..], &[7; 32], &[0, 0, 2, 0x13, 1, 1, 0], &extensions].concat();
        [&[1][..], &sized(3, &body)].concat()
    }

    fn record(bytes: &[u8]) -> Vec<u8> {
        [&[TLS_HANDSHAKE, 3, 1, 0, bytes.len() as u8], bytes].concat()
    }

    #[test]
    fn a_hello_names_its_host_however_it_is_split() {
        let hello = hello("API.example");
        let split = [record(&hello[..9]), record(&hello[9..])].concat();
        assert_eq!(parse(&split), Greeting::Host("api.example".into(), "tls"));
        for length in 1..split.len() {
            assert_eq!(parse(&split[..length]), Greeting::Partial, "{length}");
        }
    }

    #[test]
    fn requests_name_their_host_and_never_their_password() {
        let host = |name: &str, source| Greeting::Host(name.into(), source);
        assert_eq!(
            parse(b"GET / HTTP/1.1\r\nHOST: A.example:80\r\nCoo"),
            host("a.example", "http")
        );
        assert_eq!(parse(b"CONNECT [::1]:443 HTTP/1.1\r\n"), host("::1", "proxy"));
        assert_eq!(parse(b"GET http://u:pw@b.example/@ HTTP/1.1\r\n"), host("b.example", "proxy"));
        assert_eq!(parse(b"GET / HTTP/1.1\r\nHost: a.ex"), Greeting::Partial);
        assert_eq!(parse(b"SSH-2.0-OpenSSH_9.2\r\n"), Greeting::Nameless);
    }

    proptest! {
        #[test]
        fn a_damaged_hello_never_panics(at in 0_usize..60, byte: u8) {
            let mut bytes = record(&hello("a.example"));
            bytes[at] = byte;
            if let Greeting::Host(name, _) = parse(&bytes) {
                prop_assert!(name.len() <= MAX_HOST);
            }
        }
    }
}
