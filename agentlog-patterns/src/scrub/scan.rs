//! Walks the words of a command line or script, and notes where the secrets are.

use std::ops::Range;

use super::names::{self, ShortFlag};
use super::{MARKER, shapes, value};

/// In `name: word`, which may be prose, a shorter word is not taken for a secret.
const SHORTEST_IN_PROSE: usize = 8;

/// Carries what one argument says about the next, so that argv reads as its script does.
#[derive(Default)]
pub struct Scanner {
    short_flag: Option<ShortFlag>,
    expected: Option<Expected>,
}

#[derive(Clone, Copy)]
enum Expected {
    Value,
    UserAndPassword,
}

struct Text<'a> {
    text: &'a str,
    /// A phrase in a variable could be run later by `eval`, if the text expands anything.
    expands: bool,
}

impl Scanner {
    pub fn expect_value(&mut self) {
        self.expected = Some(Expected::Value);
    }

    pub fn argument(&mut self, text: &str) -> Vec<Range<usize>> {
        let bytes = text.as_bytes();
        let input = Text { text, expands: bytes.contains(&b'$') };
        let mut secrets = Vec::new();
        let mut hide = |first: Range<usize>| {
            let rest = value::remainder(text, &first);
            let end = rest.last().unwrap_or(&first).end;
            secrets.extend([first].into_iter().chain(rest));
            end
        };
        let first = self.expected.take().and_then(|expected| input.expected(expected, 0));
        let mut at = first.map_or(0, &mut hide);
        let mut longest = at;
        while at < bytes.len() {
            let start = at;
            while at < bytes.len() && is_word(bytes[at]) {
                at += 1;
            }
            if at == start {
                at += self.punctuation(&bytes[at..]);
            } else if let Some(secret) = self.after_word(&input, start..at) {
                at = hide(secret);
            }
            longest = longest.max(at - start);
        }
        if longest >= shapes::SHORTEST_TOKEN {
            secrets.extend(shapes::tokens(text));
        }
        secrets
    }

    /// Returns how many bytes to skip.
    fn punctuation(&mut self, rest: &[u8]) -> usize {
        match rest {
            [b';' | b'&' | b'|' | b'\n', ..] => self.short_flag = None,
            [b'\\', b'n' | b't' | b'\n', ..] => return 2,
            [b'[', ..] if rest.starts_with(MARKER.as_bytes()) => return MARKER.len(),
            _ => {}
        }
        1
    }

    fn after_word(&mut self, input: &Text, word: Range<usize>) -> Option<Range<usize>> {
        let text = input.text;
        let (name, rest) = (&text[word.clone()], &text[word.end..]);
        if rest.starts_with("://") {
            return shapes::url_password(text, word.end + 3);
        }
        if matches!(name, "KEY-----" | "BLOCK-----") {
            let label = &text[..word.start];
            let private = label.ends_with("PRIVATE ") || label.ends_with("PRIVATE KEY ");
            return private.then(|| shapes::key_body(text, word.end)).flatten();
        }
        // `aws configure set` takes a name and its value as a flag would.
        if name.starts_with('-')
            || (name == "aws_secret_access_key" && !rest.trim_start().starts_with(['=', ':', '"']))
        {
            return self.flag(input, word);
        }
        if name == "Bearer" && rest.starts_with(' ') {
            return input.in_prose(word.end + 1);
        }
        self.short_flag = names::password_flag(name).or(self.short_flag);
        input.assigned(word)
    }

    fn flag(&mut self, input: &Text, word: Range<usize>) -> Option<Range<usize>> {
        let text = input.text;
        let name = &text[word.clone()];
        let expected = match self.short_flag {
            _ if matches!(name, "--user" | "--proxy-user") && self.short_flag.is_some() => {
                Expected::UserAndPassword
            }
            // It may end a run of flags, as in `-su`.
            Some(ShortFlag::UserAndPassword(flag))
                if !name.starts_with("--")
                    && name.ends_with(&flag[1..])
                    && !text[word.end..].starts_with(':') =>
            {
                Expected::UserAndPassword
            }
            Some(ShortFlag::UserAndPassword(flag)) if name.starts_with(flag) => {
                return input.expected(Expected::UserAndPassword, word.start + flag.len());
            }
            Some(ShortFlag::Either(flag)) if name == flag => {
                // A second one belongs to the wrapped command, as in `sshpass -p X ssh -p 22`.
                self.short_flag = None;
                Expected::Value
            }
            Some(ShortFlag::Joined(flag) | ShortFlag::Either(flag)) if name.starts_with(flag) => {
                return value::find(text, word.start + flag.len(), true);
            }
            _ if names::is_secret(name) => Expected::Value,
            _ => return None,
        };
        let rest = &text[word.end..];
        if rest.is_empty() && word.start == 0 {
            self.expected = Some(expected);
            return None;
        }
        let gap = if rest.starts_with('=') { 1 } else { blanks(rest) };
        if gap == 0 {
            return None;
        }
        // In `--password=two words` as one argument, the quotes are already gone.
        if word.start == 0 && rest.starts_with('=') {
            let at = word.end + 1;
            let secret = input.part(at).expected(expected, 0)?;
            return Some(at + secret.start..at + secret.end);
        }
        input.expected(expected, word.end + gap)
    }
}

impl Text<'_> {
    fn part(&self, from: usize) -> Self {
        Self { text: &self.text[from..], expands: self.expands }
    }

    fn expected(&self, expected: Expected, at: usize) -> Option<Range<usize>> {
        let at = match expected {
            Expected::Value => at,
            Expected::UserAndPassword => {
                let user = value::skip_quotes(self.text, at);
                user + self.text[user..value::word_end(self.text, user)].find(':')? + 1
            }
        };
        value::find(self.text, at, true)
    }

    /// The value in `NAME=value`, `name = value`, `Header: value` or `"name": "value"`.
    fn assigned(&self, word: Range<usize>) -> Option<Range<usize>> {
        let text = self.text;
        let closed = value::skip_quotes(text, word.end);
        let sign = closed + blanks(&text[closed..]);
        if !text[sign..].starts_with(['=', ':']) {
            return None;
        }
        let name = &text[word.clone()];
        let in_query = name == "key" && text[..word.start].ends_with(['?', '&']);
        if !in_query && !names::is_secret(name) {
            return None;
        }
        if sign == word.end && text[sign..].starts_with('=') {
            // No blank is skipped here: in `TOKEN= make`, the next word is the command.
            return value::find(text, sign + 1, !self.expands);
        }
        let at = sign + 1 + blanks(&text[sign + 1..]);
        if value::skip_quotes(text, at) > at {
            return value::find(text, at, !self.expands);
        }
        self.in_prose(at)
    }

    fn in_prose(&self, at: usize) -> Option<Range<usize>> {
        value::find(self.text, at, false).filter(|secret| secret.len() >= SHORTEST_IN_PROSE)
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn blanks(text: &str) -> usize {
    text.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}
