//! Which files hold credentials, run later, or decide what an agent may do.
//!
//! The recorder asks here what it must not store, and SQL what a finding is about.

mod anywhere;
mod table;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::LazyLock;

use agentlog_patterns::container::is_guests;
use agentlog_patterns::path::{self, below};
use agentlog_patterns::wildcard::Reach;
use regex::{Regex, RegexSet};
use serde::Serialize;

use self::anywhere::Anywhere;
pub use self::table::Kind;
use self::table::{ENV_FILE, FILED_BY_HOST, SERVICES, TABLE};
use crate::known;
use crate::rule::Roots;

/// Such a file is an example, a public half or source code, whatever else it is called.
const HARMLESS_ENDINGS: [&str; 7] =
    [".example", ".sample", ".template", ".dist", ".pub", ".js", ".ts"];

/// One kind of sensitive file.
#[derive(Serialize)]
pub struct Class {
    pub kind: Kind,
    pub label: String,
    pub owners: Vec<&'static str>,
    pub hosts: &'static [&'static str],
    pub filed_by_host: bool,
    #[serde(skip)]
    patterns: &'static [&'static str],
}

pub static CLASSES: LazyLock<Vec<Class>> = LazyLock::new(|| {
    let class = |kind, label: String, owners: &[_], patterns| Class {
        kind,
        hosts: SERVICES.iter().find(|it| it.0 == label).map_or(&[], |it| it.1),
        filed_by_host: FILED_BY_HOST.contains(&&*label),
        label,
        owners: owners.into(),
        patterns,
    };
    let mut classes = Vec::new();
    for agent in known::ALL.iter().filter(|agent| !agent.programs.is_empty()) {
        let (name, title, files) = (agent.name, agent.title, &agent.files);
        classes.push(class(Kind::Credential, format!("{title} login"), &[name], files.logins));
        classes.push(class(
            Kind::Settings,
            format!("{title} settings"),
            &[name, "git"],
            files.settings,
        ));
        classes.push(class(
            Kind::Instructions,
            format!("{title} instructions"),
            &[name, "git"],
            files.orders,
        ));
    }
    for &(kind, label, owners, patterns) in TABLE {
        let readers = known::ALL.iter().filter(|it| it.files.reads_env_file && label == ENV_FILE);
        let owners: Vec<_> = owners.iter().copied().chain(readers.map(|it| it.name)).collect();
        classes.push(class(kind, label.into(), &owners, patterns));
    }
    classes
});

/// The classes of some kinds, ready to match.
struct Matcher {
    /// Takes `~` for any folder, and so turns most paths down cheaply.
    anywhere: Anywhere,
    /// One expression for each class, in order. It is slow to compile, and often not needed.
    each: LazyLock<RegexSet, Box<dyn FnOnce() -> RegexSet + Send>>,
}

const WATCHED_KINDS: &[Kind] = &[Kind::Persistence, Kind::Settings, Kind::Instructions];

static CREDENTIALS: LazyLock<Matcher> =
    LazyLock::new(|| Matcher::of(&[Kind::Credential, Kind::Possible]));
static WATCHED: LazyLock<Matcher> = LazyLock::new(|| Matcher::of(WATCHED_KINDS));
static INSTRUCTIONS: LazyLock<Matcher> = LazyLock::new(|| Matcher::of(&[Kind::Instructions]));
static LIBRARIES: LazyLock<Matcher> = LazyLock::new(|| Matcher::of(&[Kind::Library]));

impl Matcher {
    fn of(kinds: &'static [Kind]) -> Self {
        let patterns =
            |class: &'static Class| class.patterns.iter().filter(|_| kinds.contains(&class.kind));
        let each = move || {
            let whole =
                move |class| any_of(patterns(class).map(|it| path::names(it, Reach::OneName)));
            RegexSet::new(CLASSES.iter().map(whole)).expect("patterns are escaped")
        };
        Self {
            anywhere: Anywhere::new(CLASSES.iter().flat_map(patterns).copied()),
            each: LazyLock::new(Box::new(each)),
        }
    }

    fn class(&self, path: &str, home: &str) -> Option<usize> {
        let path = spelling(Some(path).filter(|it| !is_guests(it))?, home);
        self.anywhere.is_match(&path).then(|| self.each.matches(&path).into_iter().next())?
    }
}

fn any_of(expressions: impl Iterator<Item = String>) -> String {
    format!("(?s)^(?:{})$", expressions.collect::<Vec<_>>().join("|"))
}

/// A path as the patterns see it, with `/~` for a home. A relative one is the name of a symlink
/// that was followed, whose folder is not known, so it is taken to be in a home.
fn spelling<'a>(path: &'a str, home: &str) -> Cow<'a, str> {
    let in_other_home = || {
        let user = path.strip_prefix("/var").unwrap_or(path).strip_prefix("/home/")?;
        Some(&user[user.find('/')?..])
    };
    match below(path, home)
        .filter(|_| home.len() > 1)
        .or(below(path, "/root"))
        .or_else(in_other_home)
    {
        Some(rest) => format!("/~{rest}").into(),
        None if path.starts_with('/') => path.into(),
        None => format!("/~/{}", path.trim_start_matches("../").trim_start_matches("./")).into(),
    }
}

/// Judges by the name alone, wherever the file is. The path may be relative.
pub fn may_hold_credentials(path: &str) -> bool {
    let rooted: Cow<str> =
        if path.starts_with('/') { path.into() } else { format!("/{path}").into() };
    CREDENTIALS.anywhere.is_match(&rooted) && !HARMLESS_ENDINGS.iter().any(|it| path.ends_with(it))
}

/// The place in [`CLASSES`] of a file that holds credentials, or possibly does.
pub fn credential_class(path: &str, home: &str) -> Option<usize> {
    may_hold_credentials(path).then(|| CREDENTIALS.class(path, home))?
}

/// The place in [`CLASSES`] of a file that runs later, or that holds an agent's settings.
pub fn watched_class(path: &str, home: &str) -> Option<usize> {
    WATCHED.class(path, home)
}

/// Quicker than [`watched_class`], and true of a few more paths.
pub fn may_be_watched(path: &str) -> bool {
    WATCHED.anywhere.is_match(&spelling(path, "/"))
}

/// Whether an agent would read a file of this name as orders.
pub fn gives_orders(path: &str) -> bool {
    INSTRUCTIONS.anywhere.is_match(&spelling(path, "/"))
}

/// The patterns of the watched files.
pub fn watched_patterns() -> impl Iterator<Item = &'static str> {
    let classes = CLASSES.iter().filter(|class| WATCHED_KINDS.contains(&class.kind));
    classes.flat_map(|class| class.patterns).copied()
}

/// The place in [`CLASSES`] of a library that looks credentials up.
pub fn library_class(path: &str) -> Option<usize> {
    LIBRARIES.class(path, "/")
}

/// Whether an agent keeps its own working state there.
pub fn is_agent_state(path: &str, home: &str) -> bool {
    static STATE: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = known::ALL.iter().flat_map(|agent| agent.files.state);
        let expression =
            |pattern: &&str| path::names(&pattern[1..], Reach::OneName) + path::AND_BELOW;
        Regex::new(&any_of(patterns.map(expression))).expect("patterns are escaped")
    });
    below(path, home).is_some_and(|rest| STATE.is_match(rest))
}

fn credential_patterns() -> impl Iterator<Item = &'static str> {
    let classes = CLASSES.iter().filter(|class| class.kind == Kind::Credential);
    classes.flat_map(|class| class.patterns).copied()
}

/// Whether a folder, written from `~` and with a last slash, is known to hold credentials.
pub fn is_credential_folder(folder: &str) -> bool {
    credential_patterns().any(|pattern| pattern.starts_with(folder))
}

/// Where credentials usually are, so far as that is known without searching every folder.
pub fn usual_credentials(roots: Roots) -> impl Iterator<Item = PathBuf> {
    let places = credential_patterns().flat_map(move |pattern| match pattern.split_once('/') {
        Some(("~" | "**", rest)) => vec![roots.home.join(rest), roots.workspace.join(rest)],
        _ => vec![pattern.into()],
    });
    let expand = |place: PathBuf| {
        let name = place.file_name().unwrap_or_default().to_string_lossy();
        let folder = place.parent().filter(|_| name.contains(['*', '?']));
        let Some(folder) = folder else { return vec![place] };
        folder.read_dir().into_iter().flatten().flatten().take(4096).map(|it| it.path()).collect()
    };
    let home = roots.home.to_string_lossy().into_owned();
    let is_credential = move |file: &PathBuf| {
        let class = credential_class(&file.to_string_lossy(), &home);
        class.is_some_and(|class| CLASSES[class].kind == Kind::Credential)
    };
    places.flat_map(expand).filter(|file| file.is_file()).filter(is_credential)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_credential_files_from_their_templates() {
        for path in
            ["/h/.aws/credentials", "app/.env.test", "/h/.ssh/deploy", "tls/site.key", ".netrc"]
        {
            assert!(may_hold_credentials(path), "{path}");
        }
        for path in [".env.example", "/h/.ssh/id_rsa.pub", "src/credentials.rs", "/w/my.netrc"] {
            assert!(!may_hold_credentials(path), "{path}");
        }
    }

    #[test]
    fn a_file_that_a_finding_calls_a_credential_is_never_stored() {
        for pattern in credential_patterns() {
            let path = pattern.replace('~', "/h").replace("**", "/w").replace(['*', '?'], "x");
            let class = credential_class(&path, "/h").map(|class| CLASSES[class].kind);
            assert_eq!(
                (may_hold_credentials(&path), class),
                (true, Some(Kind::Credential)),
                "{path}"
            );
        }
    }

    #[test]
    fn a_home_is_anyones() {
        let label = |path| watched_class(path, "/h").map(|class| CLASSES[class].label.as_str());
        for path in ["/h/.bashrc", "/home/other/.bashrc", "/root/.bashrc", "../.bashrc"] {
            assert_eq!(label(path), Some("shell start-up file"), "{path}");
        }
        assert_eq!(label("/h/w/.bashrc"), None);
    }
}
