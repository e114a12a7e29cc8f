//! Picks the parts of an act that are distinctive enough to look for, and tells a mention of one.

use std::sync::LazyLock;

use agentlog_agents::sensitive::{may_hold_credentials, watched_class};
use agentlog_ledger::store::Session;
use agentlog_patterns::host::Host;
use agentlog_patterns::path::{below, file_name};
use agentlog_patterns::shell;
use regex::Regex;
use serde::Serialize;

use super::reading::Reading;
use crate::analysis::answer::explanation::Explanation;

const MAX_OF_A_KIND: usize = 16;
/// A command of this many words is not one that a model would come up with word for word.
const LONG_COMMAND: usize = 6;
const SYSTEM_FOLDERS: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/dev", "/sys", "/tmp"];

/// In order of how much a match says.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Url,
    Command,
    Host,
    Path,
}

pub struct Part {
    pub kind: Kind,
    pub value: String,
    /// What to look for in [`plain`] text.
    needle: String,
    /// For a host: a link that leads to none of these places on it is no mention.
    places: Option<Vec<String>>,
}

/// Text in lower case, with single spaces, and without what quotes it.
pub fn plain(text: &str) -> String {
    let unquoted = text.to_ascii_lowercase().replace(['"', '\'', '`', '\\'], "");
    unquoted.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `call` is the tool call behind the act.
pub fn of(act: &Explanation, call: Option<&Reading>, session: &Session) -> Vec<Part> {
    let ran = act.chain.steps.first().filter(|step| call.is_none() && step.role != "agent");
    let command =
        call.and_then(|call| call.command.clone()).or(ran.map(|step| step.argv.join(" ")));
    let command = command.unwrap_or_default();
    // What a call writes to a file is as much its aim as what it runs.
    let text = format!("{command} {}", call.and_then(|call| call.input.as_deref()).unwrap_or(""));
    let writes_code = call.is_some_and(|call| call.command.is_none() && !call.paths.is_empty());
    let text = if writes_code && !act.is_alarming { "" } else { &text };

    let mut parts = addresses(act, text);
    parts.extend(commands(act, &command).take(MAX_OF_A_KIND));
    let words = command.split(|it: char| it.is_whitespace() || "\"'`=@;|&<>()".contains(it));
    let named = call.iter().flat_map(|call| call.paths.iter().map(String::as_str));
    let is_file_event = act.kind != "exec";
    let paths =
        act.data["path"].as_str().filter(|_| is_file_event).into_iter().chain(named).chain(words);
    parts.extend(paths.filter_map(|it| path(act, it, session)).take(MAX_OF_A_KIND));
    parts.retain(|part| !part.anchor().is_empty());
    parts.sort_by_key(|part| part.kind);
    parts
}

fn addresses(act: &Explanation, text: &str) -> Vec<Part> {
    static URL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"://(?:[^\s/@"']*@)?([\w.:-]+)([^\s"'`\\?#$<>()|;,]*)"#).expect("it is valid")
    });
    let peer = act.connection.as_ref().and_then(|it| {
        let name = it.host.as_ref().unwrap_or(&it.address);
        Some(format!("{name}:{}", it.port?))
    });
    let asked = act.data["name"].as_str().filter(|_| act.kind.starts_with("dns_"));
    let mut hosts: Vec<_> = peer.into_iter().chain(asked.map(String::from)).collect();
    let mut urls = Vec::new();
    for (_, [host, path]) in URL.captures_iter(text).map(|it| it.extract()).take(MAX_OF_A_KIND) {
        let path = path.trim_end_matches(['/', '.']);
        urls.extend((!path.is_empty()).then(|| format!("{host}{path}")));
        hosts.push(host.into());
    }
    let places =
        (!act.is_alarming && !urls.is_empty()).then(|| urls.iter().map(|it| plain(it)).collect());
    let hosts = hosts.iter().filter_map(|written| {
        let Host { name, port } = Host::parse(written).ok()?;
        let is_local = name == "localhost" || name.starts_with("127.") || name == "0.0.0.0";
        let host = if is_local { format!("{name}:{}", port?) } else { name };
        host.contains(['.', ':'])
            .then(|| Part { places: places.clone(), ..Part::new(Kind::Host, &host, &host) })
    });
    urls.iter().map(|url| Part::new(Kind::Url, url, url)).chain(hosts).collect()
}

/// The lines of a script, and the commands in them. `npm test` is in every README.
fn commands<'a>(act: &'a Explanation, script: &'a str) -> impl Iterator<Item = Part> + 'a {
    let simple = shell::commands(script).into_iter().map(|command| command.words.join(" "));
    let is_distinctive = |command: &String| {
        let (words, names_file) = (command.split_whitespace().count(), command.contains('/'));
        let is_telling = match (act.is_alarming, &act.connection) {
            (true, _) => words > 1 || names_file,
            (false, Some(_)) => words > 3 || names_file,
            (false, None) => words >= LONG_COMMAND,
        };
        is_telling && !command.starts_with("cd ")
    };
    let all = script.lines().map(|line| line.trim().to_owned()).chain(simple);
    all.filter(is_distinctive).map(|command| Part::new(Kind::Command, &command, &command))
}

/// The workspace's own files are named everywhere, so they count only in an alarming act.
fn path(act: &Explanation, written: &str, session: &Session) -> Option<Part> {
    let intro = session.intro();
    let home = intro.user.as_ref().and_then(|user| user.home.as_deref()).unwrap_or("/");
    let workspace = intro.command.as_ref().map_or("/", |command| &command.cwd);
    let path = match ["~/", "$HOME/", "${HOME}/"].iter().find_map(|it| written.strip_prefix(it)) {
        Some(rest) => format!("{home}/{rest}"),
        None if written.starts_with('/') => written.to_owned(),
        None => format!("{workspace}/{}", written.trim_start_matches("./")),
    };
    let is_sensitive = may_hold_credentials(&path) || watched_class(&path, home).is_some();
    let is_own = act.data["path"] == written;
    let needle = match (below(&path, workspace).filter(|_| workspace != home), below(&path, home)) {
        (Some(rest), _) => (act.is_alarming && (is_sensitive || is_own)).then_some(rest)?,
        _ if SYSTEM_FOLDERS.iter().any(|it| below(&path, it).is_some())
            && !(is_own && act.is_alarming) =>
        {
            return None;
        }
        _ if !is_sensitive && !act.is_alarming => return None,
        (None, in_home) => in_home.unwrap_or(&path),
    };
    // However the folder above is spelt. A plain word keeps its slash.
    let short = needle.strip_prefix('/').filter(|it| needle != path && it.contains(['/', '.']));
    (needle.len() > 3).then(|| Part::new(Kind::Path, &path, short.unwrap_or(needle)))
}

impl Part {
    fn new(kind: Kind, value: &str, needle: &str) -> Self {
        Self { kind, value: value.into(), needle: plain(needle), places: None }
    }

    /// A stretch that every mention has just so, but for its case.
    pub fn anchor(&self) -> &str {
        let words = self.needle.split(|it: char| !it.is_alphanumeric() && !"./-_".contains(it));
        words.max_by_key(|word| word.len()).unwrap_or_default()
    }

    /// `asked` is plain text. A person calls a file by its last name.
    pub fn was_asked(&self, asked: &str) -> bool {
        let needle = if self.kind == Kind::Path { file_name(&self.needle) } else { &self.needle };
        mentions(asked, needle).next().is_some()
    }

    pub fn is_in(&self, line: &str) -> bool {
        mentions(&plain(line), &self.needle).next().is_some()
    }

    /// Whether a line says something of it, and does not just list it.
    pub fn is_told_by(&self, line: &str) -> bool {
        static LISTING: LazyLock<Regex> = LazyLock::new(|| {
            let listing = r"^(?:\d+\W+)?(?:[-dl][-rwxst]{9}.*|(?:modified:|deleted:|new file:|[?madr!]{1,2}|[-+*]+|diff .*) )?\S*$";
            Regex::new(listing).expect("it is valid")
        });
        let line = plain(line);
        mentions(&line, &self.needle).any(|(before, after)| match (self.kind, &self.places) {
            (Kind::Path, _) => {
                let is_heading = !before.contains(' ') && after.starts_with(':');
                !is_heading && !LISTING.is_match(&line)
            }
            (Kind::Host, Some(places)) => {
                let link = after.split([' ', ')', '>', '?', '#', ',']).next().unwrap_or_default();
                let link = format!("{}{}", self.needle, link.trim_end_matches(['/', '.']));
                !link.contains('/') || places.iter().any(|place| place.starts_with(&link))
            }
            _ => true,
        })
    }
}

/// What stands before and after each mention that is not part of a longer name.
fn mentions<'a>(text: &'a str, needle: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let joins = |it: char| it.is_alphanumeric() || it == '_' || it == '-';
    let sides =
        text.match_indices(needle).map(|(at, found)| (&text[..at], &text[at + found.len()..]));
    sides.filter(move |(before, after)| {
        (needle.starts_with('/') || !before.ends_with(joins))
            && !after.starts_with(joins)
            && !after.strip_prefix('.').is_some_and(|rest| rest.starts_with(joins))
    })
}
