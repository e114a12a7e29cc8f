//! The store log: a signed, chained, public list of what happened to each session.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::layout;
use crate::format::{Hash, Id, Keyring, Mark, PublicKey, SecretKey};

const DOMAIN: &[u8] = b"agentlog/v1 log";
/// A line is `{"signature":"HEX","entry":ENTRY}`, with no spaces, so the signed bytes are plain.
const BEFORE_SIGNATURE: &str = r#"{"signature":""#;
const BEFORE_ENTRY: &str = r#"","entry":"#;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Act {
    Start {
        session: Id,
        counter: u64,
        hash: Hash,
    },
    Close {
        session: Id,
        block: u64,
        hash: Hash,
    },
    /// The session was pruned, and had this verdict then.
    Tombstone {
        session: Id,
        verdict: String,
    },
    /// Its last anchors were left for a later recorder to deliver.
    AnchorFailed {
        session: Id,
    },
    /// Its stored contents were erased.
    Erase {
        session: Id,
    },
    Hold {
        session: Id,
    },
    Release {
        session: Id,
    },
    Rotate {
        new_key: PublicKey,
    },
    /// The log before this entry was found deleted or emptied.
    LogLost,
    /// From a later version.
    #[serde(other)]
    Unknown,
}

impl Act {
    pub fn session(&self) -> Option<Id> {
        match *self {
            Self::Start { session, .. }
            | Self::Close { session, .. }
            | Self::Tombstone { session, .. }
            | Self::AnchorFailed { session }
            | Self::Erase { session }
            | Self::Hold { session }
            | Self::Release { session } => Some(session),
            Self::Rotate { .. } | Self::LogLost | Self::Unknown => None,
        }
    }

    /// The block that this entry vouches for.
    pub fn mark(&self) -> Option<Mark> {
        match *self {
            Self::Start { session, hash, .. } => {
                Some(Mark { session, index: 0, hash, closed: false })
            }
            Self::Close { session, block, hash } => {
                Some(Mark { session, index: block, hash, closed: true })
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub act: Act,
    pub time: Timestamp,
    pub store: Id,
    pub signer: PublicKey,
    /// The hash of the line before.
    pub prev: Hash,
}

pub struct Line {
    text: String,
    /// Absent if the line is damaged.
    pub entry: Option<Entry>,
}

impl Line {
    fn parse(text: &str) -> Self {
        let entry = parts(text).and_then(|(_, entry)| serde_json::from_str(entry).ok());
        Self { text: text.to_owned(), entry }
    }

    pub fn hash(&self) -> Hash {
        blake3::hash(self.text.as_bytes()).into()
    }

    /// The entry, if one of `keys` signed it.
    pub fn authentic(&self, keys: &Keyring) -> Option<&Entry> {
        let (signature, text) = parts(&self.text)?;
        let (entry, signature) = (self.entry.as_ref()?, signature.parse().ok()?);
        let key = keys.find(&entry.signer)?.key;
        key.signed(&[DOMAIN, text.as_bytes()].concat(), &signature).then_some(entry)
    }
}

fn parts(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix(BEFORE_SIGNATURE)?.strip_suffix('}')?.split_once(BEFORE_ENTRY)
}

/// Whether the store's other files show that it had a log, or entries in it, and it has none.
pub fn is_lost(store: &Path) -> bool {
    let has = |name| store.join(name).symlink_metadata().is_ok();
    // Looked for first, as a recorder makes each after what it vouches for.
    let (had_log, had_entries) =
        (has(layout::STORE_ID) || has(layout::HOST_KEY), has(layout::USED));
    match store.join(layout::LOG).metadata() {
        Ok(log) if log.is_file() => had_entries && log.len() == 0,
        _ => had_log,
    }
}

/// The log as it was read. Signatures are checked only where they are needed.
#[derive(Default)]
pub struct Log {
    pub lines: Vec<Line>,
    /// Where the next entry goes: after the last line, and over a write that a crash tore.
    end: u64,
    lacks_newline: bool,
}

impl Log {
    pub fn read(store: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        if let Some(mut file) = layout::optional(layout::open(&store.join(layout::LOG)))? {
            file.read_to_end(&mut bytes)?;
        }
        let mut log = Self::default();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let line = Line::parse(String::from_utf8_lossy(piece).trim_end_matches('\n'));
            if piece.ends_with(b"\n") || line.entry.is_some() {
                log.end += piece.len() as u64;
                log.lacks_newline = !piece.ends_with(b"\n");
                log.lines.push(line);
            }
        }
        Ok(log)
    }

    pub fn acts(&self) -> impl Iterator<Item = &Act> {
        self.lines.iter().filter_map(|line| Some(&line.entry.as_ref()?.act))
    }

    /// The sessions under a legal hold, and since when. An unsigned hold counts too.
    pub fn holds(&self) -> BTreeMap<Id, Timestamp> {
        let mut holds = BTreeMap::new();
        for entry in self.lines.iter().filter_map(|line| line.entry.as_ref()) {
            match entry.act {
                Act::Hold { session } => holds.insert(session, entry.time),
                Act::Release { session } => holds.remove(&session),
                _ => None,
            };
        }
        holds
    }

    pub fn next_counter(&self) -> u64 {
        let counters = self.acts().filter_map(|act| match act {
            Act::Start { counter, .. } => Some(*counter),
            _ => None,
        });
        counters.max().unwrap_or(0).saturating_add(1)
    }

    /// Signs and syncs one entry. The store must have stayed locked since the log was read.
    pub fn append(&mut self, root: &Path, store: Id, key: &SecretKey, act: Act) -> io::Result<()> {
        let prev = self.lines.last().map_or(Hash::ZERO, Line::hash);
        let entry = Entry { act, time: Timestamp::now(), store, signer: key.public(), prev };
        let entry = serde_json::to_string(&entry)?;
        let signature = key.sign(&[DOMAIN, entry.as_bytes()].concat());
        let line = format!("{BEFORE_SIGNATURE}{signature}{BEFORE_ENTRY}{entry}}}");
        let bytes = format!("{}{line}\n", if self.lacks_newline { "\n" } else { "" });

        let file = OpenOptions::new().write(true).open(root.join(layout::LOG))?;
        file.set_len(self.end)?;
        file.write_all_at(bytes.as_bytes(), self.end)?;
        file.sync_data()?;
        self.end += bytes.len() as u64;
        self.lacks_newline = false;
        self.lines.push(Line::parse(&line));
        Ok(())
    }
}
