//! What a session was allowed to do: inherited, declared and granted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Time, Word, is_default};

/// What the agent's first process could do before it ran anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inherited {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
    /// The effective set, such as `CAP_NET_RAW`.
    pub capabilities: Vec<String>,
    pub no_new_privs: bool,
    /// `disabled`, `strict` or `filter`.
    pub seccomp: String,
    /// Each namespace's inode number, by its type.
    pub namespaces: BTreeMap<String, u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub cgroup: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub container: Option<String>,
    /// Mounted read-write, without the kernel's own file systems. File permissions still apply.
    pub writable_mounts: Vec<String>,
    pub descriptors: Vec<Descriptor>,
    pub sockets: Vec<Service>,
    /// Well-known credential files that the agent could read. None was opened.
    pub credentials: Vec<String>,
    /// The names of the environment variables, never their values.
    pub environment: Vec<String>,
    /// Those of `environment` that look like secrets.
    pub secret_environment: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Descriptor {
    pub fd: u32,
    pub target: String,
}

/// A socket that the agent has permission to connect to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Service {
    /// `ssh-agent`, `docker` or `podman`.
    pub service: String,
    pub path: String,
}

/// The file given to `run --policy`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub path: String,
    pub text: String,
    pub rules: Vec<Rule>,
    /// The subjects that have an allow-list, even an empty one. The rest are unrestricted.
    pub restricted: Vec<Subject>,
}

/// One of the agent's own settings files, as a change from the last such line for its path.
/// The line's `process`, if it has one, is the writer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub agent: Word,
    /// The file, or `command line`.
    pub path: String,
    /// Keyed, and absent when the file is gone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fingerprint: Option<String>,
    /// When it changed. Absent when this is how the session found it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changed: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub revoked: Vec<Rule>,
    /// Why the rules could not be read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<String>,
}

/// One permission or prohibition, in the same form whoever wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rule {
    pub effect: Effect,
    #[serde(rename = "type")]
    pub subject: Subject,
    /// As it was written.
    pub scope: String,
    /// Where an agent ranks its rules, the higher wins. Otherwise a denial does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: Option<u32>,
    #[serde(flatten)]
    pub matcher: Matcher,
}

impl Rule {
    pub fn new(effect: Effect, subject: Subject, scope: &str, matcher: Matcher) -> Self {
        Self { effect, subject, scope: scope.to_owned(), priority: None, matcher }
    }

    /// A setting that is held, such as a mode, and that no effect is checked against.
    pub fn setting(subject: Subject, scope: &str) -> Self {
        Self::new(Effect::Allow, subject, scope, Matcher::default())
    }
}

/// What a rule covers. With neither `under` nor `pattern`, no effect can be checked against it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Matcher {
    /// Covers this absolute path and everything below it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub under: Option<String>,
    /// A regular expression for a whole path, `host:port`, command line or tool name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pattern: Option<String>,
    /// Text that every match of `pattern` contains, which is far cheaper to look for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub needle: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Subject {
    Read,
    Write,
    Host,
    Command,
    Tool,
    Mode,
    Sandbox,
    Hook,
    McpServer,
    Other,
}
