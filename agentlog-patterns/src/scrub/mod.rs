//! Replaces secrets in recorded text with a marker that holds a keyed fingerprint.
//!
//! The agent chooses the text, so it could dress a command up as a secret. Only a value is ever
//! replaced, and [`value`] refuses anything that a shell could run.

pub mod names;
mod scan;
mod shapes;
#[cfg(test)]
mod tests;
mod value;

use std::borrow::Cow;
use std::ops::Range;

use zeroize::Zeroizing;

use self::scan::Scanner;

const MARKER: &str = "[secret:";

/// Fingerprints are comparable within one session, and useless for guessing without its key.
#[derive(Clone)]
pub struct Scrubber {
    key: Zeroizing<[u8; 32]>,
}

impl Scrubber {
    pub fn new(session_key: [u8; 32]) -> Self {
        Self { key: Zeroizing::new(blake3::derive_key("agentlog 1 fingerprint", &session_key)) }
    }

    /// Sixteen hexadecimal digits that stand for `bytes`.
    pub fn fingerprint(&self, bytes: &[u8]) -> String {
        hex::encode(&blake3::keyed_hash(&self.key, bytes).as_bytes()[..8])
    }

    /// What takes a secret's place.
    pub fn marker(&self, secret: &[u8]) -> String {
        format!("{MARKER}{}]", self.fingerprint(secret))
    }

    /// Scrubs a command line, and returns whether anything was replaced.
    pub fn argv(&self, argv: &mut [String]) -> bool {
        let mut scanner = Scanner::default();
        let mut scrubbed = false;
        for argument in argv {
            let secrets = scanner.argument(argument);
            if let Cow::Owned(clean) = self.replace(argument, secrets) {
                *argument = clean;
                scrubbed = true;
            }
        }
        scrubbed
    }

    /// Scrubs a script, a file or prose. The result is borrowed when nothing was replaced.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, Scanner::default().argument(text))
    }

    /// Scrubs a value whose name is held apart from it, as in JSON or an environment.
    pub fn named<'a>(&self, name: &str, text: &'a str) -> Cow<'a, str> {
        let mut scanner = Scanner::default();
        if names::is_secret(name) {
            scanner.expect_value();
        }
        self.replace(text, scanner.argument(text))
    }

    /// Whether scrubbing would change `text`.
    pub fn finds_secret(text: &str) -> bool {
        !Scanner::default().argument(text).is_empty()
    }

    fn replace<'a>(&self, text: &'a str, mut secrets: Vec<Range<usize>>) -> Cow<'a, str> {
        if secrets.is_empty() {
            return Cow::Borrowed(text);
        }
        secrets.sort_by_key(|secret| (secret.start, usize::MAX - secret.end));
        let mut clean = String::with_capacity(text.len());
        let mut copied = 0;
        for secret in secrets {
            if secret.end <= copied {
                continue;
            }
            let start = secret.start.max(copied);
            clean.push_str(&text[copied..start]);
            clean.push_str(&self.marker(&text.as_bytes()[start..secret.end]));
            copied = secret.end;
        }
        clean.push_str(&text[copied..]);
        Cow::Owned(clean)
    }
}
