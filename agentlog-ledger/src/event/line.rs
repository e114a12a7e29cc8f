//! Reads a line of any kind. It never fails, so that no line is left out of a screen or an export.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::file::{Location, Open};
use super::net::SocketId;
use super::{Group, Kind, Payload, ProcessId, Time, Word, needs_escape};

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// The kind as the line spells it.
    pub name: Word,
    /// Absent for a kind that a later release added.
    pub kind: Option<Kind>,
    pub time: Time,
    pub process: Option<ProcessId>,
    /// Every kind that can fail says so under this name.
    pub error: Option<String>,
    pub payload: Payload,
}

/// The fields of a line whose kind is not known, or that does not fit its kind's body.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Unknown(Map<String, Value>);

/// A line with every field that it has, known or not, for output as JSON.
pub fn as_json(text: &str) -> Value {
    Unknown::of(text).0.into()
}

impl Unknown {
    fn of(text: &str) -> Self {
        Self(serde_json::from_str(text).unwrap_or_else(|_| {
            // Even a line that is not JSON starts with its kind.
            let kind = text.strip_prefix(r#"{"kind":""#).and_then(|rest| rest.split('"').next());
            Map::from_iter([("kind".into(), kind.into()), ("unreadable".into(), text.into())])
        }))
    }

    fn text(&self, field: &str) -> Option<&str> {
        self.0.get(field)?.as_str()
    }
}

impl Line {
    /// Fields that this release does not know are passed over.
    pub fn parse(text: &str) -> Self {
        Self::plain_read(text).or_else(|| Self::known(text)).unwrap_or_else(|| Self::unknown(text))
    }

    /// The reverse of the quick way in [`super::encode`].
    fn plain_read(text: &str) -> Option<Self> {
        let rest = text.strip_prefix(r#"{"kind":"open","time":"#)?;
        let (time, rest) = rest.strip_suffix(r#"","access":"read"}"#)?.split_once(',')?;
        let (process, rest) = rest.strip_prefix(r#""process":"#)?.split_once(',')?;
        let path = rest.strip_prefix(r#""path":""#).filter(|it| !it.bytes().any(needs_escape))?;
        let file = Location { path: path.into(), ..Location::default() };
        Some(Self {
            name: Kind::Open.name().into(),
            kind: Some(Kind::Open),
            time: time.parse().ok()?,
            process: Some(process.parse().ok()?),
            error: None,
            payload: Payload::Open(Open { file, ..Open::default() }),
        })
    }

    fn known(text: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Shared<'a> {
            kind: &'a str,
            #[serde(default)]
            time: Time,
            process: Option<ProcessId>,
            error: Option<String>,
        }
        let Shared { kind, time, process, error } = serde_json::from_str(text).ok()?;
        let kind = Kind::named(kind)?;
        let payload = kind.read(text).ok()?;
        Some(Self { name: kind.name().into(), kind: Some(kind), time, process, error, payload })
    }

    fn unknown(text: &str) -> Self {
        let fields = Unknown::of(text);
        let number = |field| fields.0.get(field)?.as_u64();
        let name = fields.text("kind").unwrap_or_default();
        Self {
            name: name.to_owned().into(),
            kind: Kind::named(name),
            time: number("time").unwrap_or_default(),
            process: number("process").and_then(|number| number.try_into().ok()),
            error: fields.text("error").map(Into::into),
            payload: Payload::Unknown(fields),
        }
    }

    pub fn group(&self) -> Option<Group> {
        self.kind.map(Kind::group)
    }

    /// Whether it changes a file or tries to. SQL asks with `is_write`.
    pub fn is_write(&self) -> bool {
        match &self.payload {
            Payload::Open(open) => open.writes(),
            _ => self.group() == Some(Group::File),
        }
    }
}

impl Payload {
    /// The file that the line is about, as it is written there.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Open(open) => Some(&open.file.path),
            Self::Change(change) => Some(&change.file.path),
            Self::Exec(exec) => Some(&exec.program.path),
            Self::Reach(reach) => reach.path.as_deref(),
            Self::Policy(policy) => Some(&policy.path),
            Self::Settings(settings) => Some(&settings.path),
            Self::Secrets(secrets) => secrets.path.as_deref(),
            Self::Version(version) => Some(&version.path),
            Self::Script(script) => Some(&script.path),
            Self::Program(program) => Some(&program.path),
            Self::Text(text) => text.path.as_deref(),
            Self::AddedLines(added) => Some(&added.path),
            Self::Repository(repository) => Some(&repository.path),
            Self::Orphan(orphan) => Some(&orphan.path),
            Self::Statement(statement) => Some(&statement.path),
            Self::Unknown(fields) => fields.text("path"),
            Self::Header(_) | Self::Close(_) | Self::Heartbeat(_) | Self::Index(_) => None,
            Self::Host(_) | Self::User(_) | Self::Command(_) | Self::Recorder(_) => None,
            Self::Warning(_) | Self::AgentExit(_) | Self::Lost(_) | Self::Inherited(_) => None,
            Self::Adopt(_) | Self::Fork(_) | Self::Exit(_) => None,
            Self::Connection(_) | Self::Settled(_) | Self::Traffic(_) | Self::ServerName(_) => None,
            Self::Question(_) | Self::Answer(_) | Self::Privilege(_) | Self::Uring(_) => None,
            Self::Intake(_) | Self::Discarded(_) | Self::Claim(_) => None,
            Self::Snapshot(_) | Self::Transcript(_) => None,
            Self::Container(_) | Self::EngineRequest(_) => None,
        }
    }

    /// Every path that the line names.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let (file, target, other) = match self {
            Self::Open(open) => (Some(&open.file), None, None),
            Self::Change(change) => (Some(&change.file), change.target.as_ref(), None),
            Self::Exec(exec) => (Some(&exec.program), None, exec.interpreter.as_deref()),
            Self::Connection(connection) => (None, None, Some(connection.address.as_str())),
            _ => (None, None, self.path()),
        };
        let places = file.into_iter().chain(target);
        let names =
            places.flat_map(|it| [Some(&it.path), it.inferred.as_ref(), it.origin.as_ref()]);
        names.flatten().map(String::as_str).chain(other)
    }

    /// The TCP connection that the line is about.
    pub fn socket(&self) -> Option<SocketId> {
        match self {
            Self::Connection(connection) => connection.socket,
            Self::Settled(settled) => Some(settled.socket),
            Self::Traffic(traffic) => Some(traffic.socket),
            Self::ServerName(name) => Some(name.socket),
            _ => None,
        }
    }

    /// Whether it is the last line about its connection.
    pub fn closes_socket(&self) -> bool {
        matches!(self, Self::Traffic(traffic) if traffic.closed)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::event::claim::Statement;
    use crate::event::encode;

    proptest! {
        #[test]
        fn the_quick_way_reads_the_same_line(
            path in r#"[a/",\\\n\x7fé]{0,4}"#, time: Time, process: Option<ProcessId>, deleted: bool
        ) {
            let open = Open { file: Location { path, deleted, ..Location::default() }, ..Open::default() };
            let mut text = Vec::new();
            encode(&mut text, time, process, &open);
            let text = String::from_utf8(text).unwrap();
            prop_assert_eq!(Some(Line::parse(&text)), Line::known(&text));
            prop_assert_eq!(Line::parse(&text).payload, Payload::Open(open));
        }
    }

    #[test]
    fn what_a_later_release_adds_passes_through() {
        let call = Line::parse(
            r#"{"kind":"tool_call","time":1,"agent":"a","channel":"hook","tool":"t","new":[1]}"#,
        );
        let Payload::Claim(claim) = call.payload else { panic!("{call:?}") };
        assert!(matches!(claim.statement, Statement::Call(call) if call.tool == "t"));

        let novel = Line::parse(r#"{"kind":"novel","time":2,"process":3,"path":"/a","error":"E"}"#);
        assert_eq!(
            (&*novel.name, novel.kind, novel.time, novel.process),
            ("novel", None, 2, Some(3))
        );
        assert_eq!((novel.payload.path(), novel.error.as_deref()), (Some("/a"), Some("E")));

        let broken = Line::parse(r#"{"kind":"exec","time":"#);
        assert_eq!(broken.kind, Some(Kind::Exec));
        assert!(matches!(broken.payload, Payload::Unknown(_)));
    }

    #[test]
    fn only_an_open_that_changes_nothing_is_not_a_write() {
        let is_write = |kind: &str, rest: &str| {
            Line::parse(&format!(r#"{{"kind":"{kind}","time":1,"path":"/a"{rest}}}"#)).is_write()
        };
        assert!(!is_write("open", r#","access":"read","flags":["create"]"#));
        assert!(!is_write("exec", r#","argv":[]"#));
        assert!(is_write("open", r#","access":"read","flags":["truncate"]"#));
        assert!(is_write("open", r#","access":"read","created":true"#));
        assert!(is_write("open", r#","access":"read_write","error":"EACCES""#));
        assert!(is_write("open", r#","access":"of_a_later_release""#));
        assert!(is_write("chmod", ""));
    }
}
