//! Anchors: signed notes (`c2sp.org/signed-note`) that name a block, to be kept somewhere else.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::id::{Hex, Id};
use super::keys::{Keyring, NamedKey, SecretKey};
use super::lines::Header;
use super::seal::Mark;

/// A note's first line, which also keeps its signature from meaning anything else.
const ORIGIN: &str = "agentlog/v1 anchor";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Anchor {
    pub store: Id,
    pub counter: u64,
    pub mark: Mark,
}

impl Anchor {
    pub fn new(header: &Header, mark: Mark) -> Self {
        Self { store: header.store, counter: header.counter, mark }
    }

    /// Whether it speaks of this session, or of another that had its place in the store.
    pub fn concerns(&self, header: &Header) -> bool {
        self.mark.session == header.session
            || (self.store, self.counter) == (header.store, header.counter)
    }

    /// The note without its signature, which names the host.
    pub fn text(&self) -> String {
        let Self { store, counter, mark: Mark { session, index, hash, closed } } = self;
        let state = if *closed { "closed" } else { "open" };
        format!(
            "{ORIGIN}\nstore {store}\ncounter {counter}\nsession {session}\n\
             block {index}\nhash {hash}\nstate {state}\n"
        )
    }

    pub fn sign(&self, name: &NamedKey, key: &SecretKey) -> String {
        let text = self.text();
        let signature = [&name.id().0[..], &key.sign(text.as_bytes()).0].concat();
        format!("{text}\n— {} {}\n", name.name, BASE64_STANDARD.encode(signature))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        let mark = Mark {
            session: field("session")?.parse().ok()?,
            index: field("block")?.parse().ok()?,
            hash: field("hash")?.parse().ok()?,
            closed: field("state")? == "closed",
        };
        let (store, counter) = (field("store")?.parse().ok()?, field("counter")?.parse().ok()?);
        Some(Self { store, counter, mark })
    }
}

/// A note whose signature has not been checked. That waits until the note matters, as a fleet's
/// file holds a great many.
pub struct Note {
    pub claim: Anchor,
    text: String,
    signatures: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signed {
    Trusted,
    ByAnotherKey,
    /// It names a trusted key, which did not sign it.
    Falsely,
}

impl Note {
    pub fn signed(&self, keys: &Keyring) -> Signed {
        let mut result = Signed::ByAnotherKey;
        for (name, bytes) in self.signatures.lines().filter_map(signature_line) {
            let named = keys.0.iter().filter(|key| key.name == name);
            for key in named.filter(|key| bytes.starts_with(&key.id().0)) {
                let signature = bytes[4..].try_into().map(Hex);
                if signature.is_ok_and(|it| key.key.signed(self.text.as_bytes(), &it)) {
                    return Signed::Trusted;
                }
                result = Signed::Falsely;
            }
        }
        result
    }

    /// Whether a signature claims to be by a key of this name.
    pub fn names(&self, key: &str) -> bool {
        self.signatures.lines().filter_map(signature_line).any(|(name, _)| name == key)
    }

    /// The note as it was written.
    pub fn written(&self) -> String {
        format!("{}\n{}", self.text, self.signatures)
    }
}

fn signature_line(line: &str) -> Option<(&str, Vec<u8>)> {
    let (name, signature) = line.strip_prefix("— ")?.split_once(' ')?;
    Some((name, BASE64_STANDARD.decode(signature).ok()?))
}

/// The notes in a file, one after another. Each `None` is one that is torn or malformed.
pub fn parse_notes(file: &str) -> impl Iterator<Item = Option<Note>> {
    file.split(ORIGIN).skip(1).map(|rest| {
        // Line endings and trailing blanks change as a file is mailed and saved.
        let mut lines = rest.lines().map(str::trim_end).skip(1);
        let whole = |line| format!("{line}\n");
        let fields: String = lines.by_ref().take_while(|it| !it.is_empty()).map(whole).collect();
        let signatures: String =
            lines.take_while(|line| signature_line(line).is_some()).map(whole).collect();
        let claim = Anchor::parse(&fields).filter(|_| !signatures.is_empty())?;
        Some(Note { claim, text: format!("{ORIGIN}\n{fields}"), signatures })
    })
}
