//! Hosts: how one is read from what people write, and when one matches a pattern.

use std::net::{IpAddr, Ipv4Addr};

use url::Url;

use crate::wildcard::{self, Reach, Whole};

/// A host and its port. The name is in lower case and ASCII, as DNS and the ledger have it.
#[derive(Debug, PartialEq)]
pub struct Host {
    /// A name, which may hold wildcards, or an address without brackets.
    pub name: String,
    pub port: Option<u16>,
}

impl Host {
    /// Reads a URL, `host`, `host:port` or an address.
    pub fn parse(text: &str) -> Result<Self, url::ParseError> {
        if let Ok(address) = text.parse::<IpAddr>() {
            return Ok(Self { name: address.to_string(), port: None });
        }
        // Under a scheme of its own, a URL would lose a port that is its scheme's usual one.
        let rest = text.split_once("://").map_or(text, |(_scheme, rest)| rest);
        let url = Url::parse(&format!("any://{}", rest.replace('\\', "/")))?;
        let host = url::Host::parse(url.host_str().unwrap_or_default())?.to_string();
        Ok(Self { name: host.trim_matches(['[', ']', '.']).to_owned(), port: url.port() })
    }
}

/// Whether a host, in any of its spellings, is this machine's loopback.
pub fn is_loopback(text: &str) -> bool {
    Host::parse(text).is_ok_and(|Host { name, .. }| match name.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback(),
        Err(_) => name.rsplit('.').next() == Some("localhost"),
    })
}

/// A host as a person types it to find something. It covers its subdomains, on any port.
pub struct Search(Whole);

impl Search {
    pub fn new(typed: &str) -> Self {
        // Outside a URL, a `?` is a wildcard, and `*/x` is a path.
        let is_pattern = typed.contains('?') || typed.contains('*') && typed.contains('/');
        let parsed = Host::parse(typed).ok().filter(|_| typed.contains("://") || !is_pattern);
        let name = parsed.map_or_else(|| typed.to_lowercase(), |host| host.name);
        Self(Whole::new(&format!(r"(?:.*\.)?{}", wildcard::expression(&name, Reach::Anything))))
    }

    pub fn matches(&self, host: &str) -> bool {
        self.0.matches(&host.to_lowercase())
    }
}

/// The expression by which a rule's host covers `host` or `host:port`, where an IPv6 address is in
/// brackets. A rule covers subdomains only if it says so.
pub fn rule(written: &str) -> Result<String, String> {
    if let Some(network) = network(written) {
        return Ok(format!(r"{network}(?::\d+)?"));
    }
    let mistake = || {
        format!(
            "`{written}` is not a host. Write `example.com`, `*.example.com`, `example.com:443`, \
             an address, or a network such as `10.0.0.0/8`"
        )
    };
    let bare = written.split_once("://").map_or(written, |(_scheme, rest)| rest);
    let Host { name, port } = Host::parse(bare).map_err(|error| match error {
        url::ParseError::InvalidPort => format!("`{written}` has no valid port number"),
        _ => mistake(),
    })?;
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let name = match &*name {
        _ if bare.trim_end_matches('/').contains(['/', '?', '#', '@']) => return Err(mistake()),
        address if address.contains(':') => regex::escape(&format!("[{address}]")),
        "localhost" => r"(?:localhost|127\.\d+\.\d+\.\d+|\[::1\])".to_owned(),
        name if name == "*" || name.trim_start_matches("*.").split('.').all(is_label) => {
            wildcard::expression(name, Reach::Anything)
        }
        _ => return Err(mistake()),
    };
    Ok(format!("{name}(?::{})?", port.map_or(r"\d+".to_owned(), |port| port.to_string())))
}

fn network(text: &str) -> Option<String> {
    let (address, bits) = text.split_once('/')?;
    let bits = bits.parse::<u32>().ok().filter(|bits| *bits <= 32)?;
    let mask = u32::MAX.checked_shl(32 - bits).unwrap_or(0).to_be_bytes();
    let octets = address.parse::<Ipv4Addr>().ok()?.octets();
    let choices = octets.into_iter().zip(mask).map(|(octet, mask)| {
        if mask == 0 {
            return r"\d+".to_owned();
        }
        let values: Vec<_> = (octet & mask..=octet | !mask).map(|n| n.to_string()).collect();
        format!("(?:{})", values.join("|"))
    });
    Some(choices.collect::<Vec<_>>().join(r"\."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_takes_a_host_however_it_is_written() {
        for (typed, inside, outside) in [
            ("Example.COM.", "api.EXAMPLE.com", "badexample.com"),
            ("https://me:pw@example.com:8443/a?b", "example.com", "me"),
            ("example.com:443", "example.com", "example.org"),
            ("[2001:DB8:0::1]:22", "2001:db8::1", "2001:db8::11"),
            ("::1", "::1", "::11"),
            ("10.0.*", "10.0.3.4", "10.1.0.1"),
            ("dro?.example", "drop.example", "dro"),
            ("bücher.example", "xn--bcher-kva.example", "example"),
        ] {
            let search = Search::new(typed);
            assert!(search.matches(inside) && !search.matches(outside), "{typed}");
        }
    }

    #[test]
    fn a_name_that_only_begins_like_loopback_is_not() {
        for text in ["localhost:80", "app.LOCALHOST", "127.1", "[::1]:22", "::ffff:127.0.0.2"] {
            assert!(is_loopback(text), "{text}");
        }
        for text in ["localhost.example", "127.0.0.1.example", "::10", "0.0.0.0", ""] {
            assert!(!is_loopback(text), "{text}");
        }
    }

    #[test]
    fn a_rule_refuses_what_is_not_a_host() {
        for text in
            ["a b", "example.com/path", "a.*.com", "host:http", "10.0.0.0/33", "a,b", "10.0.0.300"]
        {
            assert!(rule(text).is_err(), "{text}");
        }
    }
}
