//! The embedded SQL files: what each defines, and what each needs.

use std::collections::BTreeMap;
use std::mem;
use std::path::Path;
use std::sync::LazyLock;

use super::words::{Word, words};

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/queries.rs"));

/// One file below `queries/`.
#[derive(Clone, Copy, Debug)]
pub struct SqlFile {
    /// Its name, without folder or extension.
    pub name: &'static str,
    pub sql: &'static str,
}

/// The files in one folder of `queries/` and below it, in order of path.
pub fn files_in(folder: &str) -> impl Iterator<Item = SqlFile> {
    FILES.iter().filter_map(move |&(path, sql)| {
        let (parent, name) = path.strip_suffix(".sql")?.rsplit_once('/')?;
        Path::new(parent).starts_with(folder).then_some(SqlFile { name, sql })
    })
}

/// The file in `queries/views/` that creates each view, table and macro.
pub static DEFINITIONS: LazyLock<BTreeMap<&str, SqlFile>> = LazyLock::new(|| {
    files_in("views").flat_map(|file| created(file.sql).map(move |name| (name, file))).collect()
});

/// The files that each of those needs directly, by its name.
pub static NEEDS: LazyLock<BTreeMap<&str, Vec<SqlFile>>> = LazyLock::new(|| {
    let needs = |sql| needed_by(sql).into_iter().filter_map(|it| DEFINITIONS.get(it).copied());
    files_in("views").map(|file| (file.name, needs(file.sql).collect())).collect()
});

/// The names that `sql` creates.
fn created(sql: &str) -> impl Iterator<Item = &str> {
    let words: Vec<_> = words(sql).collect();
    let names = words.windows(3).filter(|run| run[0].is("create")).map(|run| run[2].text);
    names.collect::<Vec<_>>().into_iter()
}

/// The names that `sql` reads from or calls. Exact, for SQL that has no comma joins.
pub fn needed_by(sql: &str) -> Vec<&str> {
    let mut table_follows = false;
    let is_needed = |word: &Word| {
        let is_table = mem::replace(&mut table_follows, word.is("from") || word.is("join"));
        is_table || word.next == Some('(')
    };
    words(sql).filter(is_needed).map(|word| word.text).collect()
}

/// The known names that appear anywhere in `sql`, which a person wrote and may take any form.
pub fn mentioned_by(sql: &str) -> Vec<&'static str> {
    let lower = sql.to_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    DEFINITIONS.keys().copied().filter(|name| words.contains(name)).collect()
}

/// Whether `sql` reads DuckDB's own list of tables, as `SHOW TABLES` does.
pub fn asks_what_exists(sql: &str) -> bool {
    const LISTS: [&str; 5] =
        ["tables", "information_schema", "duckdb_tables", "duckdb_views", "duckdb_columns"];
    words(sql).any(|word| LISTS.iter().any(|list| word.is(list)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_comments_and_strings_are_not_dependencies() {
        let sql = "-- from a\nSELECT b, 'from c', f(x) AS d FROM e /* join g */ LEFT JOIN h ON i";
        assert_eq!(needed_by(sql), ["f", "e", "h"]);
    }

    #[test]
    fn no_name_is_defined_twice() {
        let count: usize = files_in("views").map(|file| created(file.sql).count()).sum();
        assert_eq!(count, DEFINITIONS.len());
    }
}
