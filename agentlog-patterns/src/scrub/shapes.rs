//! Finds secrets that are known by their place: in a URL, or between the lines that frame a key.

use std::ops::Range;

use super::{MARKER, looks, value};

/// The password in the URL whose authority begins at `start`, or a token in the user's place.
///
/// People rarely escape a password, so it may hold any punctuation but a quote.
pub fn url_password(text: &str, start: usize) -> Option<Range<usize>> {
    const LONGEST: usize = 1024;

    let in_url = |byte: &&u8| **byte > b' ' && !b"\"'`".contains(byte);
    let length = text.as_bytes()[start..].iter().take(LONGEST).take_while(in_url).count();
    let url = &text[start..text.floor_char_boundary(start + length)];
    let (before, after) = url.split_once('@')?;
    let more = after.split(['/', '?', ',', ';', '&', '|']).next()?.rfind('@');
    let userinfo = &url[..more.map_or(before.len(), |at| before.len() + 1 + at)];
    let is_word = |text: &str| text.bytes().all(|it| value::is_plain(it) && !b"/?#[".contains(&it));
    let secret = match userinfo.split_once(':') {
        Some((user, password)) if is_word(user) && !begins_with_port(password) => password,
        None if is_word(userinfo) && (userinfo.len() >= 20 || looks::is_generated(userinfo)) => {
            userinfo
        }
        _ => return None,
    };
    let end = start + userinfo.len();
    let is_literal = !secret.starts_with('$') && !looks::is_placeholder(secret);
    (is_literal && !secret.contains("://") && !userinfo.contains(MARKER))
        .then(|| end - secret.len()..end)
}

/// As in `http://host:8080/@scope`, where what looks like a password is a port and a path.
fn begins_with_port(text: &str) -> bool {
    let is_port = |port: &str| port.starts_with('$') || port.bytes().all(|it| it.is_ascii_digit());
    text.split_once(['/', '?', ',', ';']).is_some_and(|(port, _)| is_port(port))
}

/// Where the `BEGIN` line of each private key ends.
pub fn key_headings(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memmem::find_iter(text, "PRIVATE KEY").filter_map(|at| {
        let line = text[at.saturating_sub(32)..at].rsplit(|byte| *byte == b'-').next()?;
        let is_there = |end: &&str| text[at..].starts_with(end.as_bytes());
        let end = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"].into_iter().find(is_there)?;
        line.starts_with(b"BEGIN ").then_some(at + end.len())
    })
}

/// The base64 of the private key whose `BEGIN` line ends at `start`. It is in one piece, unless
/// its lines are numbered, quoted or part of a diff.
pub fn key_body(text: &[u8], start: usize) -> Vec<Range<usize>> {
    const FULL_LINE: usize = 24;
    /// Room for headers such as `Proc-Type` before the key, and for what precedes a line.
    const MAX_GAP: usize = 200;

    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let mut body: Vec<Range<usize>> = Vec::new();
    let mut at = start;
    while at < text.len().min(body.last().map_or(start, |last| last.end) + MAX_GAP) {
        at += line_break(&text[at..]);
        if text[at..].starts_with(b"-----") {
            break;
        }
        let line = at..at + text[at..].iter().take_while(is_base64).count();
        let word = str::from_utf8(&text[line.clone()]).unwrap_or_default();
        let is_last =
            !body.is_empty() && word.len().is_multiple_of(4) && ends_key(&text[line.end..]);
        let is_full = word.len() >= FULL_LINE && !word.bytes().all(|it| it.is_ascii_lowercase());
        if (is_full || is_last && !word.is_empty()) && !value::is_program(word) {
            match body.last_mut() {
                Some(last) if last.end + line_break(&text[last.end..]) == at => last.end = line.end,
                _ => body.push(line.clone()),
            }
        }
        at = line.end.max(at + 1);
    }
    body
}

/// Whether the next line is the `END` line.
fn ends_key(rest: &[u8]) -> bool {
    let gap = line_break(rest);
    let next = rest[gap..].iter().take(80).take_while(|byte| **byte != b'\n').count();
    gap > 0 && memchr::memmem::find(&rest[gap..gap + next], b"-----END").is_some()
}

/// The length of the white space, real or escaped, at the start of `bytes`.
fn line_break(bytes: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match bytes[length..] {
            [b'\n' | b'\r' | b' ', ..] => 1,
            [b'\\', b'n' | b'r', ..] => 2,
            _ => return length,
        };
    }
}
