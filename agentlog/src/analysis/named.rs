//! The named queries and the views that users see, as their opening comments describe them.

use super::catalog::{DEFINITIONS, files_in};
use super::words::words;

pub struct NamedQuery {
    pub name: &'static str,
    pub sql: &'static str,
}

impl NamedQuery {
    pub fn all() -> impl Iterator<Item = Self> {
        files_in("named").map(|file| Self { name: file.name, sql: file.sql })
    }

    /// Hyphens and underscores are the same.
    pub fn find(name: &str) -> Option<Self> {
        Self::all().find(|query| query.name.replace('_', "-") == name.replace('_', "-"))
    }

    pub fn description(&self) -> &'static str {
        opening_comment(self.sql).next().unwrap_or_default()
    }
}

/// A view that the manual promises. The others are steps on the way, and may change.
pub struct View {
    pub name: &'static str,
    pub description: &'static str,
}

impl View {
    pub fn all() -> impl Iterator<Item = Self> {
        const NAMES: &str = "sessions events processes execs files connections lookups privileges \
            reaches uring losses tool_calls grants findings changes net_changes scripts prompts \
            claims conversations attributions tool_effects violations unexplained_commands \
            unused_grants discarded programs flows exposures texts containers engine_requests";
        NAMES.split(' ').filter_map(|name| {
            Some(Self { name, description: opening_comment(DEFINITIONS.get(name)?.sql).next()? })
        })
    }
}

/// The text of the comment lines that open a file.
pub fn opening_comment(sql: &str) -> impl Iterator<Item = &str> {
    sql.lines().map_while(|line| line.strip_prefix("--")).map(str::trim)
}

/// A `$name` in a query.
#[derive(Debug, PartialEq)]
pub struct Parameter<'a> {
    pub name: &'a str,
    /// From a comment line `-- $name: help`.
    pub help: &'a str,
    /// Its help begins with `optional`. Left out, it is NULL.
    pub optional: bool,
}

pub fn parameters(sql: &str) -> Vec<Parameter<'_>> {
    let mut parameters: Vec<Parameter> = Vec::new();
    for name in words(sql).filter_map(|word| word.text.strip_prefix('$')) {
        // `$$` and `$tag$` quote text.
        if name.is_empty() || name.contains('$') || parameters.iter().any(|seen| seen.name == name)
        {
            continue;
        }
        let help = opening_comment(sql)
            .find_map(|line| line.strip_prefix('$')?.strip_prefix(name)?.strip_prefix(':'));
        let help = help.unwrap_or_default().trim();
        parameters.push(Parameter { name, help, optional: help.starts_with("optional") });
    }
    parameters
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_documented_views_are_those_outside_the_helpers_folders() {
        let names = |folder: &str| BTreeSet::from_iter(files_in(folder).map(|file| file.name));
        let of_layer =
            |layer| &names(&format!("views/{layer}")) - &names(&format!("views/{layer}/helpers"));
        let layers = ["kernel", "agent", "authority", "contents", "judgement"];
        let filed: BTreeSet<_> = layers.into_iter().flat_map(of_layer).collect();
        assert_eq!(filed, View::all().map(|view| view.name).collect());
    }
}
