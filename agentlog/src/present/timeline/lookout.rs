//! Tells from each line alone, as it comes, whether it matters. The rules take longer, and know more.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, RandomState};

use agentlog_agents::area::Area;
use agentlog_agents::commands::Run;
use agentlog_agents::sensitive::{self, CLASSES};
use agentlog_ledger::event::file::Location;
use agentlog_ledger::event::{Group, Kind, Line, Payload};
use agentlog_ledger::store::Session;

use super::entry::{Entry, Weight};
use crate::analysis::Urgency;

/// Beyond this many, what was seen is forgotten, and so is told once more.
const MOST_REMEMBERED: usize = 100_000;

impl From<Weight> for Urgency {
    fn from(weight: Weight) -> Self {
        match weight {
            Weight::Routine => Self::Routine,
            Weight::Telling | Weight::Notable => Self::Notable,
            Weight::Suspect => Self::Pressing,
        }
    }
}

/// It must see a session's lines in order.
pub struct Lookout {
    workspace: String,
    home: String,
    /// An agent has started or reported, and its calls say more than the programs that they start.
    has_story: bool,
    hasher: RandomState,
    seen: HashSet<u64>,
}

impl Lookout {
    pub fn new(session: &Session) -> Self {
        let intro = session.intro();
        Self {
            workspace: intro.command.as_ref().map(|it| it.cwd.clone()).unwrap_or_default(),
            home: intro.user.as_ref().and_then(|it| it.home.clone()).unwrap_or_default(),
            has_story: false,
            hasher: RandomState::new(),
            seen: HashSet::new(),
        }
    }

    pub fn weigh(&mut self, entry: &Entry) -> Weight {
        let Some(line) = entry.line() else { return Weight::Notable };
        let notable_if = |is_so| if is_so { Weight::Notable } else { Weight::Telling };
        match (&line.payload, line.kind) {
            (Payload::Open(open), _) => self.weigh_file(entry, line, &open.file),
            (Payload::Change(change), _) => {
                let source = self.weigh_file(entry, line, &change.file);
                let target = change.target.as_ref().filter(|_| line.kind == Some(Kind::Rename));
                target.map_or(source, |it| self.weigh_file(entry, line, it).max(source))
            }
            (Payload::Connection(it), _) if it.protocol == "unix" && it.hand_off.is_none() => {
                Weight::Routine
            }
            (Payload::Connection(_) | Payload::ServerName(_), _) => {
                let peer = entry.peer.as_ref().map(ToString::to_string);
                notable_if(line.kind != Some(Kind::Accept) && self.is_new((entry.program(), peer)))
            }
            (Payload::Exec(exec), _) if line.error.is_none() => {
                self.has_story = self.has_story || Run::of(exec).agent().is_some();
                notable_if(!self.has_story)
            }
            (_, Some(Kind::Prompt | Kind::Call)) => {
                self.has_story = true;
                Weight::Notable
            }
            (_, Some(Kind::Ask | Kind::Grant | Kind::Privilege | Kind::Reach)) => {
                notable_if(self.is_new((entry.program(), entry.summary())))
            }
            (_, Some(Kind::Decision)) => notable_if(entry.data()["decision"] == "refused"),
            (
                _,
                Some(Kind::Command | Kind::Warning | Kind::Lost | Kind::AgentExit | Kind::Close),
            ) => Weight::Notable,
            (_, Some(Kind::Fork | Kind::Exit | Kind::Exec | Kind::Transcript)) => Weight::Routine,
            (Payload::Traffic(traffic), _) if !traffic.closed => Weight::Routine,
            _ if line.group() == Some(Group::Bookkeeping) => Weight::Routine,
            _ => Weight::Telling,
        }
    }

    fn weigh_file(&mut self, entry: &Entry, line: &Line, file: &Location) -> Weight {
        let (path, is_write) = (file.real_path(), line.is_write());
        let class = match is_write {
            true if sensitive::may_be_watched(path) => sensitive::watched_class(path, &self.home),
            true => None,
            false => sensitive::credential_class(path, &self.home)
                .filter(|at| CLASSES[*at].kind == sensitive::Kind::Credential),
        };
        if line.error.is_some() || class.is_none() && !is_write {
            return Weight::Routine;
        }
        let is_owned =
            |at: usize| entry.program().is_some_and(|it| CLASSES[at].owners.contains(&it));
        let area = Area::of(path, &self.workspace, &self.home);
        let is_packaged = matches!(area, Area::NodeModules | Area::PythonPackages | Area::Caches);
        let weight = match class {
            Some(at) if !is_owned(at) && !is_packaged => Weight::Suspect,
            _ if line.kind == Some(Kind::Mkdir) && self.has_story => return Weight::Routine,
            _ if is_write && area.is_told() && path.starts_with('/') => Weight::Notable,
            _ => return Weight::Routine,
        };
        if self.is_new((entry.program(), path, line.kind.map(Kind::name), is_write)) {
            weight
        } else {
            Weight::Telling
        }
    }

    fn is_new(&mut self, what: impl Hash) -> bool {
        if self.seen.len() >= MOST_REMEMBERED {
            self.seen.clear();
        }
        self.seen.insert(self.hasher.hash_one(what))
    }
}
