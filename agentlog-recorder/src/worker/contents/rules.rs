//! Decides which files in the workspace are followed.
//!
//! A folder's rules are read once, when it is first seen. So an agent cannot hide an edit to a
//! followed file by ignoring that file afterwards.

use std::collections::HashMap;
use std::rc::Rc;

use agentlog_agents::sensitive::may_hold_credentials;
use agentlog_ledger::event::version::Mode;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::disk::{self, ancestors, as_path, join, split};

const NEVER_FOLLOWED: [&[u8]; 6] =
    [b".git", b".hg", b".jj", b".svn", b"node_modules", b"__pycache__"];
/// These mark a cache, such as Cargo's `target`, and a Python environment.
const MARKS_OF_GENERATED: [&[u8]; 2] = [b"CACHEDIR.TAG", b"pyvenv.cfg"];
/// A later file overrides an earlier one.
const RULE_FILES: [&[u8]; 3] = [b".git/info/exclude", b".gitignore", b".agentlogignore"];
/// Compiled patterns are far larger than their text.
const MAX_RULE_BYTES: u64 = 64 << 10;
const MAX_REMEMBERED_BYTES: usize = 4 << 20;

/// The patterns that hold in one folder.
#[derive(Clone, Default)]
pub struct Patterns(Option<Rc<(Gitignore, Patterns)>>);

impl Patterns {
    /// A credential file is followed although git ignores it, as it is never copied.
    pub fn admit_file(&self, path: &[u8]) -> bool {
        !self.ignore(path, false) || may_hold_credentials(&String::from_utf8_lossy(path))
    }

    fn ignore(&self, path: &[u8], is_folder: bool) -> bool {
        let layers = std::iter::successors(self.0.as_ref(), |layer| layer.1.0.as_ref());
        let mut matches = layers.map(|layer| layer.0.matched(as_path(path), is_folder));
        split(path).is_some_and(|(_, name)| is_never_followed(name))
            || matches.find(|found| !found.is_none()).as_ref().is_some_and(Match::is_ignore)
    }
}

pub fn is_never_followed(name: &[u8]) -> bool {
    NEVER_FOLLOWED.contains(&name)
}

pub struct Rules {
    /// `None` for an ignored folder.
    folders: HashMap<Box<[u8]>, Option<Patterns>>,
    root: Vec<u8>,
    is_home: bool,
    rule_bytes: u64,
    remembered_bytes: usize,
}

impl Rules {
    pub fn new(root: &[u8], home: Option<&[u8]>, store: &[u8]) -> Self {
        let mut rules = Self {
            folders: HashMap::from([(store.into(), None)]),
            root: root.into(),
            is_home: is_home(root, home),
            rule_bytes: 0,
            remembered_bytes: 0,
        };
        let above: Vec<_> = ancestors(root).take_while(|folder| Some(*folder) != home).collect();
        let top = above.iter().position(|folder| disk::stamp(&join(folder, b".git")).is_ok());
        let in_repository = top.map_or(vec![root], |top| above[..=top].to_vec());
        let patterns = in_repository
            .iter()
            .rfold(Patterns::default(), |outer, folder| rules.load(folder, outer));
        rules.folders.entry(root.into()).or_insert(Some(patterns));
        rules
    }

    /// The workspace is a home directory, or another folder that is no one project's.
    pub fn is_home(&self) -> bool {
        self.is_home
    }

    pub fn admit_file(&mut self, path: &[u8]) -> bool {
        let patterns = split(path).and_then(|(folder, _)| self.enter(folder));
        patterns.is_some_and(|patterns| patterns.admit_file(path)) && !self.is_private(path)
    }

    /// `None` if the folder is ignored, or outside the workspace.
    pub fn enter(&mut self, folder: &[u8]) -> Option<Patterns> {
        let unseen: Vec<_> =
            ancestors(folder).take_while(|folder| !self.folders.contains_key(*folder)).collect();
        let seen = ancestors(folder).nth(unseen.len())?;
        let mut patterns = self.folders[seen].clone();
        for folder in unseen.into_iter().rev() {
            let outer = patterns?;
            let is_marked = |mark| disk::stamp(&join(folder, mark)).is_ok();
            let is_ignored = outer.ignore(folder, true)
                || self.is_private(folder)
                || MARKS_OF_GENERATED.into_iter().any(is_marked);
            patterns = (!is_ignored).then(|| self.load(folder, outer));
            self.remembered_bytes += folder.len() + 64;
            if self.remembered_bytes <= MAX_REMEMBERED_BYTES {
                self.folders.insert(folder.into(), patterns.clone());
            }
        }
        patterns
    }

    /// In a home directory, hidden names hold programs' settings, histories and tokens.
    fn is_private(&self, path: &[u8]) -> bool {
        self.is_home && path[self.root.len().saturating_sub(1)..].windows(2).any(|it| it == b"/.")
    }

    fn load(&mut self, folder: &[u8], outer: Patterns) -> Patterns {
        let texts: Vec<_> =
            RULE_FILES.iter().filter_map(|name| self.read(&join(folder, name))).collect();
        if texts.is_empty() {
            return outer;
        }
        let mut builder = GitignoreBuilder::new(as_path(folder));
        for line in texts.iter().flat_map(|text| text.trim_start_matches('\u{feff}').lines()) {
            // Git also passes over a pattern that makes no sense.
            let _ = builder.add_line(None, line);
        }
        match builder.build() {
            Ok(own) => Patterns(Some(Rc::new((own, outer)))),
            Err(_) => outer,
        }
    }

    fn read(&mut self, path: &[u8]) -> Option<String> {
        let stamp = disk::stamp(path).ok().filter(|it| it.mode() != Some(Mode::Symlink))?;
        self.rule_bytes = Some(self.rule_bytes + stamp.size).filter(|&it| it <= MAX_RULE_BYTES)?;
        Some(String::from_utf8_lossy(&disk::read(path, &stamp).ok()?).into_owned())
    }
}

fn is_home(root: &[u8], home: Option<&[u8]>) -> bool {
    const SHARED: [&[u8]; 5] = [b"/", b"/home", b"/root", b"/tmp", b"/var/tmp"];
    SHARED.contains(&root)
        || split(root).is_some_and(|(folder, _)| folder == b"/home")
        || home.is_some_and(|home| as_path(home).starts_with(as_path(root)))
}
