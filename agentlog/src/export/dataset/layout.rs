//! The names of a data set's files.

use std::fmt::Write;

use agentlog_ledger::store::Session;
use jiff::Timestamp;

use crate::analysis::named::View;

/// Hive's word for a partition with no value.
const UNKNOWN: &str = "__HIVE_DEFAULT_PARTITION__";
/// Escaped, this many bytes still fit in a file name. Linux allows a host name 64.
const MAX_HOST_BYTES: usize = 72;

/// `sessions` is last, so that a session that has a row there has all of its other rows.
pub fn views() -> impl Iterator<Item = &'static str> {
    View::all().map(|view| view.name).filter(|&name| name != "sessions").chain(["sessions"])
}

/// One name for each of [`views`].
///
/// The day is the one on which the session began, which keeps its rows together. The last key is
/// not `host`, as a partition's value would hide the column of that name in `connections`.
pub fn files(session: &Session) -> Vec<String> {
    let started = session.header().map_or(Timestamp::UNIX_EPOCH, |header| header.started);
    let (day, id) = (started.strftime("%F").to_string(), session.id());
    let host = partition_value(session.intro().host.as_ref().map_or("", |host| &host.name));
    views().map(|view| format!("view={view}/day={day}/session_host={host}/{id}.parquet")).collect()
}

/// Escapes a value as Hive does, so that it can add no folder, key or wildcard to the path.
fn partition_value(text: &str) -> String {
    if text.is_empty() {
        return UNKNOWN.into();
    }
    let mut value = String::new();
    for character in text[..text.floor_char_boundary(MAX_HOST_BYTES)].chars() {
        if character.is_ascii_alphanumeric() || "-.".contains(character) {
            value.push(character);
        } else {
            for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                let _ = write!(value, "%{byte:02X}");
            }
        }
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_name_stays_one_short_value() {
        assert_eq!(partition_value("Web-1.example"), "Web-1.example");
        assert_eq!(partition_value("../day=*\n%é"), "..%2Fday%3D%2A%0A%25%C3%A9");
        assert_ne!(partition_value(UNKNOWN), partition_value(""));
        assert!("session_host=".len() + partition_value(&"/".repeat(999)).len() <= 255);
    }
}
