//! Follows the files that run later or give orders, wherever they are, and says what was added.
//!
//! Their first versions stay in memory, and are stored only if the session changes them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use agentlog_agents::sensitive::{CLASSES, Kind, credential_class, watched_class};
use agentlog_ledger::event::ProcessId;
use agentlog_ledger::event::text::AddedLines;
use agentlog_ledger::event::version::{Content, Missed, Mode};
use agentlog_ledger::text::to_bytes;
use agentlog_patterns::scrub::Scrubber;

use super::disk;
use super::storage::Storage;
use super::touches::{Existed, Touch};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_MEMORY_BYTES: usize = 4 << 20;
const MAX_FOLLOWED: usize = 4096;
const LINES_QUOTED: usize = 5;
const MAX_QUOTED_BYTES: usize = 300;

/// A file's text, `None` if there is no such file, or why that is not known.
type State = Result<Option<String>, Missed>;

pub struct Watched {
    storage: Storage,
    scrubber: Arc<Scrubber>,
    home: String,
    last: HashMap<String, State>,
    bytes: usize,
    /// The last touch of each. A file may stay open, and change long after it.
    touched: BTreeMap<String, Touch>,
}

impl Watched {
    pub fn new(storage: Storage, scrubber: Arc<Scrubber>, home: String) -> Self {
        Self { storage, scrubber, home, last: HashMap::new(), bytes: 0, touched: BTreeMap::new() }
    }

    /// Notes what a file holds before the session starts.
    pub fn note(&mut self, path: String) {
        if self.bytes < MAX_MEMORY_BYTES && !self.last.contains_key(&path) {
            let state = read(&path);
            self.remember(path, state);
        }
    }

    /// Reports what these touches changed, and at the end what any did. Each is a real path, with
    /// the name that it was reached by.
    pub fn compare(
        &mut self,
        touches: BTreeMap<String, (String, Touch)>,
        is_end: bool,
        mut report: impl FnMut(ProcessId, AddedLines),
    ) {
        let mut paths = Vec::new();
        for (path, (name, touch)) in touches {
            let is_watched =
                [&path, &name].iter().any(|it| watched_class(it, &self.home).is_some());
            let is_inert = path.ends_with(".sample") || path.ends_with(".lock");
            let has_room = self.touched.len() < MAX_FOLLOWED || self.touched.contains_key(&path);
            if is_watched && !is_inert && has_room {
                self.touched.insert(path.clone(), touch);
                paths.push(path);
            }
        }
        if is_end {
            paths = self.touched.keys().cloned().collect();
        }
        for path in paths {
            let touch = self.touched[&path];
            let unknown =
                if touch.existed == Existed::No { Ok(None) } else { Err(Missed::NotCopied) };
            let (before, after) = (self.last.get(&path).cloned().unwrap_or(unknown), read(&path));
            let is_forgotten = before == Err(Missed::Limit) && is_end;
            if before != after && !is_forgotten && (before.is_ok() || after != Ok(None)) {
                report(touch.process, self.describe(&path, &before, &after));
            }
            self.remember(path, after);
        }
    }

    fn remember(&mut self, path: String, mut state: State) {
        let weight = |state: &State| state.iter().flatten().map(String::len).sum::<usize>();
        self.bytes -= self.last.get(&path).map_or(0, weight);
        if self.bytes + weight(&state) > 2 * MAX_MEMORY_BYTES {
            state = Err(Missed::Limit);
        }
        self.bytes += weight(&state);
        self.last.insert(path, state);
    }

    fn describe(&mut self, path: &str, before: &State, after: &State) -> AddedLines {
        let scrub = |state: &State| -> State {
            Ok(state.clone()?.map(|text| self.scrubber.text(&text).into_owned()))
        };
        let (before, after) = (scrub(before), scrub(after));
        let added = match (&before, &after) {
            (Ok(before), Ok(Some(after))) => added(before.as_deref().unwrap_or(""), after),
            _ => Vec::new(),
        };
        let quote = |line: &&str| line[..line.floor_char_boundary(MAX_QUOTED_BYTES)].to_owned();
        let is_credential = credential_class(path, &self.home).map(|class| CLASSES[class].kind);
        let mut store = |state: &State| match state {
            Ok(Some(_)) if is_credential == Some(Kind::Credential) => {
                Some(Missed::Credential.into())
            }
            Ok(text) => text.as_ref().map(|text| self.storage.keep_scrubbed(text)),
            Err(reason) => Some(Content::from(*reason)),
        };
        AddedLines {
            path: path.into(),
            lines: added.iter().take(LINES_QUOTED).map(quote).collect(),
            count: added.len() as u64,
            before: store(&before),
            after: store(&after),
        }
    }
}

fn read(path: &str) -> State {
    let path = to_bytes(path);
    let stamp = match disk::stamp(&path) {
        Err(Missed::Gone) => return Ok(None),
        stamp => stamp?,
    };
    match stamp.mode() {
        None => Ok(None),
        Some(Mode::Symlink) => Err(Missed::NotCopied),
        Some(_) if stamp.size > MAX_FILE_BYTES => Err(Missed::TooLarge),
        Some(_) => match disk::read(&path, &stamp)? {
            // A program cannot be scrubbed.
            bytes if bytes.starts_with(b"\x7fELF") => Err(Missed::UnknownFormat),
            bytes => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
        },
    }
}

/// The lines that `after` has more often than `before`. One that only moved is not among them.
fn added<'a>(before: &str, after: &'a str) -> Vec<&'a str> {
    let mut old = HashMap::<String, usize>::new();
    before.lines().for_each(|line| *old.entry(line.trim().into()).or_default() += 1);
    let is_new = |line: &&str| match old.get_mut(*line) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => !line.is_empty(),
    };
    after.lines().map(str::trim).filter(is_new).collect()
}
