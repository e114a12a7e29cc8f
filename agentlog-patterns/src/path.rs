//! Path patterns. Each covers what it names, and everything below that.

use crate::wildcard::{self, Reach, Whole};

/// Follows a path's expression, to take in all that is below it.
pub const AND_BELOW: &str = "(?:/.*)?";

/// The expression for the names in `pattern`, each after a slash. A name `**` is any number of
/// folders, or none.
pub fn names(pattern: &str, reach: Reach) -> String {
    let name = |name| match name {
        "**" => AND_BELOW.to_owned(),
        _ => format!("/{}", wildcard::expression(name, reach)),
    };
    pattern.split('/').filter(|name| !matches!(*name, "" | ".")).map(name).collect()
}

/// A path as a person types it to find something: absolute, from `~`, or its last part.
pub fn search(typed: &str, home: &str) -> Whole {
    let (start, rest) = match typed.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            (wildcard::expression(home.trim_end_matches('/'), Reach::Anything), rest)
        }
        _ if typed.starts_with('/') => (String::new(), typed),
        _ => (".*".to_owned(), typed),
    };
    Whole::new(&format!("{start}{}{AND_BELOW}", names(rest, Reach::Anything)))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What follows `folder` in `path`, if it lies there: nothing, or a slash and more.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_finds_what_it_names_and_all_below() {
        for (typed, inside, outside) in [
            ("~", "/h/a", "/hh"),
            ("~/.ssh/", "/h/.ssh/id", "/h/.sshx"),
            (".env", "/w/app/.env", "/w/a.env"),
            ("./src", "/w/src/a", "/w/xsrc"),
            ("/", "/a", "pipe:[1]"),
            ("/w/*.pem", "/w/a/b.pem", "/x/w/b.pem"),
            ("/w/**/k?y", "/w/key", "/w/ky"),
            ("app/[id]", "/w/app/[id]/page.tsx", "/w/app/i"),
        ] {
            let pattern = search(typed, "/h/");
            assert!(pattern.matches(inside) && !pattern.matches(outside), "{typed}");
        }
    }
}
