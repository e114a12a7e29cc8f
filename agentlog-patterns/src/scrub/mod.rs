//! Replaces secrets in recorded text with a marker that holds a keyed fingerprint.
//!
//! A secret is found by its value, once that has been [learnt](Scrubber::learn), and otherwise by
//! its shape or by the name before it.
//!
//! The agent chooses the text, so it could dress a command up as a secret. Only a value is ever
//! replaced, and [`value`] refuses anything that a shell could run.

#[cfg(test)]
mod error_rates;
pub mod held;
mod issuers;
mod json;
mod known;
mod looks;
pub mod names;
mod scan;
mod shapes;
mod spellings;
#[cfg(test)]
mod tests;
mod value;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use zeroize::Zeroizing;

use self::held::Secret;
use self::known::{Known, Match};
use self::scan::Scanner;

const MARKER: &str = "[secret:";
const FINGERPRINT_DIGITS: usize = 16;
const MAX_LISTED: usize = 64;

/// Fingerprints are comparable within one session, and useless for guessing without its key.
pub struct Scrubber {
    key: Zeroizing<[u8; 32]>,
    known: RwLock<Known>,
}

/// Who can have chosen a secret's value.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// It was there before the session.
    User,
    /// The session wrote it, perhaps so that a command of its own would be hidden.
    Session,
}

impl Scrubber {
    pub fn new(session_key: [u8; 32]) -> Self {
        let key = Zeroizing::new(blake3::derive_key("agentlog 1 fingerprint", &session_key));
        Self { key, known: RwLock::default() }
    }

    /// From now on these values are replaced wherever they stand, unless one reads as an ordinary
    /// word. Returns false if there was no room for them all.
    pub fn learn(&self, secrets: &[Secret], author: Author) -> bool {
        let is_safe = |value: &&String| match author {
            Author::User => looks::is_distinctive(value),
            Author::Session => looks::is_distinctive(value) && looks::is_inert(value),
        };
        let values = secrets.iter().flat_map(|secret| {
            let fingerprint = self.fingerprint(secret.value.as_bytes());
            let values = [&secret.value].into_iter().chain(&secret.parts).filter(is_safe);
            values.map(move |value| (value.as_str(), fingerprint.clone()))
        });
        self.known.write().unwrap_or_else(PoisonError::into_inner).add(values)
    }

    /// Sixteen hexadecimal digits that stand for `bytes`.
    pub fn fingerprint(&self, bytes: &[u8]) -> String {
        hex::encode(&blake3::keyed_hash(&self.key, bytes).as_bytes()[..FINGERPRINT_DIGITS / 2])
    }

    /// What takes a secret's place.
    pub fn marker(&self, secret: &[u8]) -> String {
        format!("{MARKER}{}]", self.fingerprint(secret))
    }

    /// The first few distinct fingerprints in scrubbed text, those of learnt values first.
    pub fn fingerprints_in(&self, scrubbed: &str) -> Vec<String> {
        let found = scrubbed.split(MARKER).skip(1).filter_map(|rest| {
            let (digits, rest) = rest.split_at_checked(FINGERPRINT_DIGITS)?;
            (rest.starts_with(']') && hex::decode(digits).is_ok()).then_some(digits)
        });
        let known = self.known();
        let ranked: BTreeSet<_> = found.map(|it| (!known.has_fingerprint(it), it)).collect();
        ranked.into_iter().take(MAX_LISTED).map(|(_, it)| it.to_owned()).collect()
    }

    /// Scrubs a command line, and returns whether anything was replaced.
    pub fn argv<'a>(&self, argv: impl IntoIterator<Item = &'a mut String>) -> bool {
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

    /// Scrubs a host's name. Its last two labels always stay, as they say where the data went.
    pub fn host_name(&self, name: &mut String) {
        let Some((end, _)) = name.trim_end_matches('.').rmatch_indices('.').nth(1) else { return };
        let labels = &name[..end];
        if let Cow::Owned(clean) = self.replace(labels, issuers::tokens(labels).collect()) {
            name.replace_range(..end, &clean);
        }
    }

    /// Whether scrubbing would change `text`, when no value is known.
    pub fn finds_secret(text: &str) -> bool {
        !Scanner::default().argument(text).is_empty()
    }

    /// Whether a file surely holds a secret. This asks for more than scrubbing does, as a file
    /// that is not stored is a greater loss than a word that is hidden.
    pub fn is_secret_file(&self, content: &[u8]) -> bool {
        held::is_plainly_in(content) || !self.known().find(content).is_empty()
    }

    fn known(&self) -> RwLockReadGuard<'_, Known> {
        self.known.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn replace<'a>(&self, text: &'a str, guessed: Vec<Range<usize>>) -> Cow<'a, str> {
        let known = self.known().find(text.as_bytes());
        if known.is_empty() && guessed.is_empty() {
            return Cow::Borrowed(text);
        }
        let by_own_text = |place: Range<usize>| Match {
            fingerprint: self.fingerprint(&text.as_bytes()[place.clone()]),
            place,
        };
        // A known value keeps its own marker, even inside a longer secret.
        let mut secrets: Vec<_> = outside(guessed, &known).into_iter().map(by_own_text).collect();
        secrets.extend(known);
        secrets.sort_by_key(|secret| (secret.place.start, usize::MAX - secret.place.end));
        let mut clean = String::with_capacity(text.len());
        let mut copied = 0;
        for Match { place, fingerprint } in secrets {
            if place.end > copied {
                clean.push_str(&text[copied..text.floor_char_boundary(place.start).max(copied)]);
                clean.extend([MARKER, &fingerprint, "]"]);
                copied = text.ceil_char_boundary(place.end);
            }
        }
        clean.push_str(&text[copied..]);
        Cow::Owned(clean)
    }
}

/// What is left of `places` once `known`, which is in order and without overlaps, is taken out.
fn outside(places: Vec<Range<usize>>, known: &[Match]) -> Vec<Range<usize>> {
    let mut left = Vec::new();
    for Range { mut start, end } in places {
        let first = known.partition_point(|it| it.place.end <= start);
        for Match { place, .. } in known[first..].iter().take_while(|it| it.place.start < end) {
            left.push(start..place.start);
            start = place.end;
        }
        left.push(start..end);
    }
    left.retain(|place| !place.is_empty());
    left
}
