//! Turns the paths, hosts and commands that people write into rules that SQL can match.

use std::path::{Component, Path, PathBuf};

use agentlog_ledger::event::authority::{Matcher, Subject};
use agentlog_patterns::wildcard::{self, Reach};
use agentlog_patterns::{host, path};
use regex::escape;

const WILDCARDS: [char; 2] = ['*', '?'];

/// Where `~` and relative paths start.
#[derive(Clone, Copy)]
pub struct Roots<'a> {
    pub home: &'a Path,
    pub workspace: &'a Path,
}

impl Roots<'_> {
    pub fn absolute(&self, written: &str) -> PathBuf {
        let joined = match Path::new(written).strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => self.workspace.join(written),
        };
        let mut path = PathBuf::new();
        for component in joined.components() {
            if component == Component::ParentDir {
                path.pop();
            } else {
                path.push(component);
            }
        }
        path
    }
}

/// Reads `scope` as a policy file would.
pub fn matcher(subject: Subject, scope: &str, roots: Roots) -> Result<Matcher, String> {
    match subject {
        Subject::Read | Subject::Write => Ok(path(&roots.absolute(scope))),
        Subject::Host => host(scope),
        Subject::Command => {
            Ok(wildcard(&format!("{} *", real_command(scope).trim_end_matches(" *"))))
        }
        Subject::Tool => Ok(wildcard(scope)),
        _ => Ok(Matcher::default()),
    }
}

/// The kernel reports `/bin/rm` as `/usr/bin/rm`, where the one folder is a link to the other.
fn real_command(scope: &str) -> String {
    let (program, arguments) = scope.split_at(scope.find(' ').unwrap_or(scope.len()));
    let real =
        program.rsplit_once('/').filter(|_| program.starts_with('/')).and_then(|(folder, name)| {
            Some(Path::new(folder).canonicalize().ok()?.join(name).to_str()?.to_owned())
        });
    real.unwrap_or_else(|| program.to_owned()) + arguments
}

pub fn expression(pattern: String) -> Matcher {
    Matcher { pattern: Some(pattern), ..Matcher::default() }
}

/// Covers what an absolute pattern names, and everything below that.
pub fn path(pattern: &Path) -> Matcher {
    let is_literal = |part: &Component| !part.as_os_str().to_string_lossy().contains(WILDCARDS);
    let base: PathBuf = pattern.components().take_while(is_literal).collect();
    let rest = pattern.strip_prefix(&base).unwrap_or(pattern).to_string_lossy();
    let rest = if rest == "**" { "" } else { rest.trim_end_matches("/**") };
    let text = |path: &Path| path.to_string_lossy().trim_end_matches('/').to_owned();
    // The kernel reports where symlinks lead, so the rule has to cover that spelling too.
    let (written, real) = (text(&base), text(&base.canonicalize().unwrap_or(base)));
    if rest.is_empty() && written == real {
        return Matcher {
            under: Some(format!("/{}", written.trim_start_matches('/'))),
            ..Matcher::default()
        };
    }
    let (written, real, names) =
        (escape(&written), escape(&real), path::names(rest, Reach::OneName));
    let expression = expression(format!("(?s)(?:{written}|{real}){names}{}", path::AND_BELOW));
    Matcher { needle: wildcard::longest_literal(rest).into(), ..expression }
}

/// For a command or a tool. A star that ends the text after a space also matches nothing at all.
pub fn wildcard(text: &str) -> Matcher {
    let (stem, tail) = text.strip_suffix(" *").map_or((text, ""), |stem| (stem, "(?: .*)?"));
    // Commands are full of question marks, and agents take none for a wildcard.
    let parts: Vec<_> =
        stem.split('?').map(|part| wildcard::expression(part, Reach::Anything)).collect();
    let expression = expression(format!("(?s){}{tail}", parts.join(r"\?")));
    Matcher { needle: wildcard::longest_literal(stem).into(), ..expression }
}

pub fn host(written: &str) -> Result<Matcher, String> {
    host::rule(written).map(expression)
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn roots() -> Roots<'static> {
        Roots { home: Path::new("/h"), workspace: Path::new("/h/w") }
    }

    /// What the `covers` macro does in SQL.
    pub fn covers(matcher: &Matcher, text: &str) -> bool {
        let is_match =
            |pattern| regex::Regex::new(&format!("^(?:{pattern})$")).unwrap().is_match(text);
        matcher.under.as_ref().is_some_and(|under| Path::new(text).starts_with(under))
            || (text.contains(&matcher.needle) && matcher.pattern.as_ref().is_some_and(is_match))
    }

    #[test]
    fn scopes_cover_what_they_say_and_no_more() {
        use Subject::{Command, Host, Read};
        for (subject, scope, inside, outside) in [
            (Read, "~/.ssh/", "/h/.ssh/id", "/h/.sshx"),
            (Read, "./src/**", "/h/w/src/a/b", "/h/w/other"),
            (Read, "../lib", "/h/lib/x", "/h/w/lib"),
            (Read, "**/.env", "/h/w/.env", "/h/w/a.env"),
            (Read, "d/**.pem", "/h/w/d/e/k.pem", "/h/w/k.pem"),
            (Read, "/tmp/cc*.o", "/tmp/cc1.o", "/tmp/cc/1.o"),
            (Host, "API.Example.COM.", "api.example.com:443", "api.example.com.evil:443"),
            (Host, "*.example.com:443", "a.b.example.com:443", "a.example.com:80"),
            (Host, "https://example.com/", "example.com", "badexample.com"),
            (Host, "172.16.0.0/12", "172.31.9.9:1", "172.32.0.1:1"),
            (Host, "2001:DB8:0::1", "[2001:db8::1]:22", "[2001:db8::11]:22"),
            (Host, "localhost", "127.0.0.1:80", "128.0.0.1:80"),
            (Command, "git", "git", "gitk"),
            (Command, "git push", "git push -f", "git pull"),
        ] {
            let matcher = matcher(subject, scope, roots()).unwrap();
            assert!(covers(&matcher, inside), "{scope} misses {inside}");
            assert!(!covers(&matcher, outside), "{scope} covers {outside}");
        }
    }

    #[test]
    fn a_path_through_a_symlink_covers_both_spellings() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real"), folder.path().join("link"));
        std::fs::create_dir(&real).unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        for base in [&real, &link] {
            assert!(covers(&path(&link), base.join("file").to_str().unwrap()));
        }
    }
}
