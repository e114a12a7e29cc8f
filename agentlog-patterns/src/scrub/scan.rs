//! Walks the words of a command line or script, and notes where the secrets are.

use std::ops::Range;

use super::names::{self, ShortFlag};
use super::{MARKER, issuers, looks, shapes, value};

/// In `name: word`, which may be prose, a shorter word is not taken for a secret.
const SHORTEST_IN_PROSE: usize = 8;
const LONGEST_SCHEME: usize = 16;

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
        let (mut longest, mut in_urls) = (at, Vec::new());
        while at < bytes.len() {
            let start = at;
            while at < bytes.len() && is_word(bytes[at]) {
                at += 1;
            }
            if at == start {
                at += self.punctuation(&bytes[at..]);
            } else if bytes[at..].starts_with(b"://") {
                in_urls.extend(shapes::url_password(text, at + 3));
            } else if let Some(secret) = self.after_word(&input, start..at) {
                at = hide(secret);
            }
            longest = longest.max(at - start);
        }
        secrets.extend(in_urls.into_iter().flat_map(|password| value::words(text, password)));
        if longest >= issuers::SHORTEST_TOKEN {
            secrets.extend(issuers::tokens(text));
            secrets.extend(shapes::key_headings(bytes).flat_map(|at| shapes::key_body(bytes, at)));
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
        // On a diff's removed line, a setting looks like a flag.
        if name.starts_with('-') && rest.trim_start_matches(' ').starts_with([':', '=']) {
            let is_joined =
                rest.starts_with('=') || (rest.starts_with(':') && !rest.starts_with(": "));
            if !is_joined {
                return input.assigned(word);
            }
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
        if let Some(flag) = names::password_flag(name)
            && may_be_run(&text[..word.start])
        {
            self.short_flag = Some(flag);
        }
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
        let gap = if rest.starts_with('=') { 1 } else { next_argument(rest) };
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
        if names::is_authorization(name)
            && let Some(secret) = self.after_scheme(value::skip_quotes(text, at))
        {
            return Some(secret);
        }
        if value::skip_quotes(text, at) > at {
            return value::find(text, at, !self.expands);
        }
        self.in_prose(at).or_else(|| self.as_setting(word.start, at))
    }

    /// The credential in `SCHEME CREDENTIAL`, whatever the scheme is called.
    fn after_scheme(&self, at: usize) -> Option<Range<usize>> {
        let end = value::word_end(self.text, at);
        let is_scheme = end - at <= LONGEST_SCHEME && self.text[end..].starts_with(' ');
        let secret = is_scheme.then(|| value::find(self.text, end + 1, false))??;
        let word = &self.text[secret.clone()];
        let is_capitalised = self.text[at..].starts_with(|it: char| it.is_ascii_uppercase());
        let is_word = word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'.');
        (looks::is_distinctive(word) || is_capitalised && !is_word).then_some(secret)
    }

    /// A value that may be the next word of a sentence, or a name in a program.
    fn in_prose(&self, at: usize) -> Option<Range<usize>> {
        value::find(self.text, at, false).filter(|secret| {
            let word = &self.text[secret.clone()];
            word.len() >= SHORTEST_IN_PROSE && looks::is_made_up(word) && !word.contains('[')
        })
    }

    /// A word that is all that its line gives for the name at `name`.
    fn as_setting(&self, name: usize, at: usize) -> Option<Range<usize>> {
        let secret = value::find(self.text, at, false)?;
        let (word, after) = (&self.text[secret.clone()], &self.text[secret.end..]);
        let before = self.text[..name].trim_end_matches([' ', '\t', '+', '-']);
        let is_alone = (before.is_empty() || before.ends_with('\n'))
            && (after.is_empty() || after.starts_with(['\n', '\r']));
        let is_identifier = word.contains(['_', '.', '[']);
        (is_alone && word.len() >= SHORTEST_IN_PROSE && !is_identifier && !looks::is_stock(word))
            .then_some(secret)
    }
}

/// Whether a program's name after this text is a command, and not a folder or an option's value.
fn may_be_run(before: &str) -> bool {
    const TAKE_NAMES: [&str; 5] = ["-name ", "-iname ", "-user ", "-group ", "-path "];
    match before.strip_suffix('/') {
        Some(folder) => folder.ends_with("bin") || folder.ends_with('.'),
        None => !TAKE_NAMES.iter().any(|option| before.ends_with(option)),
    }
}

/// The distance to the next argument, in a script or in a list such as `["--token", "x"]`.
fn next_argument(rest: &str) -> usize {
    let closed = value::skip_quotes(rest, 0);
    let Some(item) = rest[closed..].strip_prefix(',').filter(|_| closed > 0) else {
        return blanks(rest);
    };
    let item = item.trim_start();
    if value::skip_quotes(item, 0) > 0 { rest.len() - item.len() } else { 0 }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn blanks(text: &str) -> usize {
    text.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}
