//! Stores contents within a budget, and keeps credentials out of the store.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::sync::Arc;

use agentlog_agents::sensitive::may_hold_credentials;
use agentlog_ledger::contents::Stamp;
use agentlog_ledger::contents::object::Object;
use agentlog_ledger::event::version::{Content, Missed, Mode};
use agentlog_ledger::text::from_edited;
use agentlog_patterns::path::file_name;
use agentlog_patterns::scrub::{Author, Scrubber, held};

use super::folder::Folder;

/// Even a tiny file takes a block and an inode.
const LEAST_COST: u64 = 4096;
/// Anything shorter could be an ordinary file by chance.
const LEAST_SECRET: usize = 8;
const MAX_CREDENTIALS: usize = 4096;
/// From this size a version may be stored as a difference, if that is under an eighth of its base.
const LARGE: usize = 64 << 10;
const MAX_LARGE_REMEMBERED: usize = 4096;

pub struct Storage {
    pub folder: Folder,
    /// How many more bytes may be stored.
    pub budget: u64,
    /// How much of the budget is not to be touched for now.
    pub reserve: u64,
    scrubber: Arc<Scrubber>,
    /// The last whole object of each large file, and its size as stored.
    bases: HashMap<Vec<u8>, (String, usize)>,
    /// The name and the base of each large content, so that it has one name whatever the base is now.
    large: HashMap<blake3::Hash, (String, Option<String>)>,
    secret: [u8; 32],
    /// Fingerprints, by which a credential file is known under another name.
    credentials: HashSet<String>,
    /// A write failed, so a name that exists need not be a whole object.
    is_broken: bool,
}

/// A content that is described, and not yet stored.
pub struct Draft {
    pub content: Content,
    object: Option<Object>,
    /// For a large file, its path and what its content is known by.
    large: Option<(Vec<u8>, blake3::Hash)>,
}

impl From<Content> for Draft {
    fn from(content: Content) -> Self {
        Self { content, object: None, large: None }
    }
}

impl Storage {
    pub fn new(folder: Folder, scrubber: Arc<Scrubber>, budget: u64) -> io::Result<Self> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        let (bases, large, credentials) = Default::default();
        Ok(Self {
            folder,
            budget,
            reserve: 0,
            scrubber,
            bases,
            large,
            secret,
            credentials,
            is_broken: false,
        })
    }

    /// Describes the outcome of reading the file that has `stamp`.
    pub fn draft(&mut self, path: &[u8], stamp: &Stamp, read: Result<&[u8], Missed>) -> Draft {
        let missed = |reason| Content { mode: stamp.mode(), ..Content::from(reason) };
        let bytes = match read {
            Ok(bytes) => bytes,
            Err(reason) => return missed(reason).into(),
        };
        if let Some(content) = self.as_credential(path, stamp, bytes) {
            return content.into();
        }
        let content = |name: &str, base| {
            let (size, hash) = (Some(stamp.size), Some(name.into()));
            Content { mode: stamp.mode(), size, hash, base, ..Content::default() }
        };
        let identity = (bytes.len() >= LARGE).then(|| blake3::keyed_hash(&self.secret, bytes));
        if let Some((name, base)) = identity.and_then(|it| self.large.get(&it)) {
            return content(name, base.clone()).into();
        }
        let difference = identity.and_then(|_| self.difference(path, bytes));
        let Ok((object, base)) =
            difference.map_or_else(|| Object::new(&self.secret, bytes).map(|it| (it, None)), Ok)
        else {
            return missed(Missed::StoreFailed).into();
        };
        let large = identity.map(|identity| (path.to_vec(), identity));
        Draft { content: content(&object.name, base), object: Some(object), large }
    }

    fn difference(&self, path: &[u8], bytes: &[u8]) -> Option<(Object, Option<String>)> {
        let (base, stored) = self.bases.get(path)?;
        let object =
            Object::difference(&self.secret, bytes, base, &self.folder.read(base)?).ok()?;
        (object.frame.len() < stored / 8).then(|| (object, Some(base.clone())))
    }

    /// All that may be kept of a file, if it holds credentials. Even its size says too much.
    pub fn as_credential(&mut self, path: &[u8], stamp: &Stamp, bytes: &[u8]) -> Option<Content> {
        let is_plainly = may_hold_credentials(&String::from_utf8_lossy(path))
            || self.scrubber.is_secret_file(bytes);
        if stamp.mode() == Some(Mode::Symlink) || !is_plainly && self.credentials.is_empty() {
            return None;
        }
        let fingerprint = self.scrubber.fingerprint(bytes);
        if is_plainly && bytes.len() >= LEAST_SECRET && self.credentials.len() < MAX_CREDENTIALS {
            self.credentials.insert(fingerprint.clone());
        }
        (is_plainly || self.credentials.contains(&fingerprint)).then(|| Content {
            mode: stamp.mode(),
            fingerprint: Some(fingerprint),
            ..Missed::Credential.into()
        })
    }

    /// Learns the values in a credential file, so that the other files that repeat one are known.
    pub fn learn(&self, path: &str, bytes: &[u8]) {
        let secrets = held::in_file(file_name(path), &from_edited(bytes)).unwrap_or_default();
        self.scrubber.learn(&secrets, Author::User);
    }

    pub fn commit(&mut self, Draft { content, object, large }: Draft) -> Content {
        let Some(object) = object else { return content };
        if let Err(reason) = self.write(&object) {
            return Content { hash: None, base: None, missed: Some(reason), ..content };
        }
        if let Some((path, identity)) = large.filter(|_| self.large.len() < MAX_LARGE_REMEMBERED) {
            if content.base.is_none() {
                self.bases.insert(path, (object.name.clone(), object.frame.len()));
            }
            self.large.insert(identity, (object.name, content.base.clone()));
        }
        content
    }

    /// Stores a text whose secrets have been replaced.
    pub fn keep_scrubbed(&mut self, text: &str) -> Content {
        let (size, stored) = (Some(text.len() as u64), self.store(text.as_bytes()));
        Content {
            size,
            missed: stored.as_ref().err().copied(),
            hash: stored.ok(),
            ..Content::default()
        }
    }

    /// Stores a pack or an index, and returns its name.
    pub fn store(&mut self, bytes: &[u8]) -> Result<String, Missed> {
        let object = Object::new(&self.secret, bytes).map_err(|_| Missed::StoreFailed)?;
        self.write(&object).map(|()| object.name)
    }

    fn write(&mut self, object: &Object) -> Result<(), Missed> {
        if self.is_broken {
            return Err(Missed::StoreFailed);
        }
        let cost = LEAST_COST.max(object.frame.len() as u64);
        let left = self
            .budget
            .checked_sub(cost)
            .filter(|left| *left >= self.reserve)
            .ok_or(Missed::Limit)?;
        match self.folder.create(&object.name) {
            Ok(mut file) => {
                self.budget = left;
                self.is_broken = file.write_all(&object.frame).is_err();
                if self.is_broken { Err(Missed::StoreFailed) } else { Ok(()) }
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            Err(_) => Err(Missed::StoreFailed),
        }
    }
}
