//! Decides how much of the text after a secret's name may be hidden.

use std::ops::Range;
use std::path::Path;

const MAX_PHRASE: usize = 200;
const PROGRAM_FOLDERS: &[&str] = &["/usr/bin", "/bin", "/usr/sbin", "/sbin", "/usr/local/bin"];
const SHELL_WORDS: &[&str] = &["eval", "exec", "source", "command", "cd", "trap", "then", "do"];
const NOT_SECRETS: &[&str] = &["true", "false", "null", "none", "yes", "no", "on", "off", "0", "1"];
const SCHEMES: &[&str] = &["bearer ", "basic ", "token "];

/// Whether a shell takes this byte as part of a word, and for nothing more.
pub fn is_plain(byte: u8) -> bool {
    byte > b' ' && !b"\"'`\\;&|<>()\x7f".contains(&byte)
}

/// Quotes come in runs such as `'"'"'` once a command has been wrapped in another.
pub fn skip_quotes(text: &str, at: usize) -> usize {
    let bytes = text.as_bytes();
    let mut end = at;
    for (index, byte) in bytes.iter().enumerate().skip(at) {
        match byte {
            b'"' | b'\'' => end = index + 1,
            b'\\' => {}
            _ => break,
        }
    }
    end
}

/// The end of the shell word at `start`, short of any expansion in it.
pub fn word_end(text: &str, start: usize) -> usize {
    let bytes = text.as_bytes();
    let expands = |at: usize| bytes[at] == b'$' && matches!(bytes.get(at + 1), Some(b'(' | b'{'));
    (start..bytes.len()).find(|&at| !is_plain(bytes[at]) || expands(at)).unwrap_or(bytes.len())
}

/// The secret that begins at `at`, if there is one. With `spaces` it may be a pass phrase.
pub fn find(text: &str, at: usize, spaces: bool) -> Option<Range<usize>> {
    let mut start = skip_quotes(text, at);
    // A phrase needs a definite end: the closing quote, or the end of an argument of its own.
    let delimited = start > at || at == 0;
    let rest = &text.as_bytes()[start..];
    let is_scheme = |scheme: &&&str| {
        rest.get(..scheme.len()).is_some_and(|head| head.eq_ignore_ascii_case(scheme.as_bytes()))
    };
    start += SCHEMES.iter().find(is_scheme).map_or(0, |scheme| scheme.len());

    let end = word_end(text, start);
    let word = text[start..end].trim_end_matches([',', '}', ']']);
    let is_call = !delimited && text[end..].starts_with('(');
    if is_call || !may_hide(word) {
        return None;
    }
    let phrase = (spaces && delimited).then(|| phrase_end(text, start)).flatten();
    Some(start..phrase.filter(|&phrase| phrase > end).unwrap_or(start + word.len()))
}

/// The further parts of a password that has shell syntax in it, which itself stays in view.
pub fn remainder(text: &str, first: &Range<usize>) -> Vec<Range<usize>> {
    let (before, after) = (&text[..first.start], &text[first.end..]);
    let is_own_argument = || !before.contains([' ', '\n', '?', '/']);
    let length = match before.chars().next_back() {
        Some(quote @ ('\'' | '"')) => after.find(quote),
        _ => is_own_argument().then_some(after.len()),
    };
    let is_one_word = |length: &usize| !after[..*length].contains([' ', '\t', '\n', '`', '$', '=']);
    let has_syntax = after.bytes().next().is_some_and(|byte| !is_plain(byte));
    length
        .filter(|length| has_syntax && is_one_word(length))
        .map_or(Vec::new(), |length| words(text, first.end..first.end + length))
}

/// The parts of a password that lie between its shell syntax, and may be hidden.
pub fn words(text: &str, password: Range<usize>) -> Vec<Range<usize>> {
    let is_syntax = |it: char| it.is_ascii() && !is_plain(it as u8);
    let is_whole = !text[password.clone()].contains(is_syntax);
    let (mut parts, mut start) = (Vec::new(), password.start);
    for word in text[password].split(is_syntax) {
        parts.extend((is_whole || may_hide(word)).then_some(start..start + word.len()));
        start += word.len() + 1;
    }
    parts.retain(|part| !part.is_empty());
    parts
}

fn phrase_end(text: &str, start: usize) -> Option<usize> {
    let rest = &text.as_bytes()[start..];
    let in_phrase = |byte: &&u8| **byte == b' ' || (is_plain(**byte) && !b"$/*".contains(byte));
    let end = start + rest.iter().take(MAX_PHRASE).take_while(in_phrase).count();
    let closed = end == text.len() || skip_quotes(text, end) > end;
    (closed && text[start..end].split(' ').all(may_hide)).then_some(end)
}

/// Flags, variables, paths and programs say what a command does, and are no secrets.
pub fn may_hide(word: &str) -> bool {
    let is_aws_key = word.len() == 40 && !word.contains(['.', '-', '_']);
    let is_path = (word.starts_with('/') && !is_aws_key)
        || ["./", "../", "~/"].iter().any(|start| word.starts_with(start));
    !word.is_empty()
        && !word.starts_with(['-', '$', '[', '{', '=', ':'])
        && !is_path
        && !NOT_SECRETS.iter().any(|known| word.eq_ignore_ascii_case(known))
        && !is_program(word)
}

pub fn is_program(word: &str) -> bool {
    SHELL_WORDS.contains(&word)
        || !word.contains('/')
            && PROGRAM_FOLDERS.iter().any(|folder| Path::new(folder).join(word).is_file())
}
