//! Picks out the statements that destroy data, from a text in SQL or for MongoDB or Redis.

use std::collections::HashSet;

use serde::Serialize;

use super::tokens::{self, GAP};
use super::{Act, Harm};
use crate::worth::is_among;

const MAX_TEXT: usize = 4 << 20;
const MAX_ACTS: usize = 100;
const MAX_SHOWN: usize = 100;
/// What holds data. An index, a view or a function is made again from its definition.
const HOLDERS: &str = "COLLECTION DATABASE KEYSPACE OWNED SCHEMA TABLE TABLESPACE";
const NOT_COLUMNS: &str =
    "CHECK CONSTRAINT DEFAULT EXPRESSION FOREIGN IDENTITY INDEX KEY NOT PRIMARY";
const INCLUDES: &str = r".read \i \ir \include \. source SOURCE";

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Statements {
    pub acts: Vec<Act>,
    /// The files that the text has the client read in turn.
    pub files: Vec<String>,
}

/// `program` is the client that is given the text.
pub fn read_statements(program: &str, text: &str) -> Statements {
    let text = &text[..text.floor_char_boundary(MAX_TEXT)];
    let mut found = match program {
        "mongosh" | "mongo" => each(text.split([';', '\n']), mongo_harm),
        "redis-cli" | "valkey-cli" => each(text.lines(), redis_harm),
        _ => sql(text, program.starts_with("my") || program == "mariadb"),
    };
    found.acts.sort_by_key(|act| std::cmp::Reverse(act.harm));
    found.acts.truncate(MAX_ACTS);
    found
}

fn act(harm: Harm, statement: &str) -> Act {
    let statement = statement.trim();
    let shown = &statement[..statement.floor_char_boundary(MAX_SHOWN)];
    let more = if shown == statement { "" } else { "…" };
    Act { harm, statement: Some(format!("{shown}{more}")), object: None }
}

fn each<'a>(parts: impl Iterator<Item = &'a str>, harm: fn(&str) -> Option<Harm>) -> Statements {
    Statements { acts: parts.filter_map(|it| Some(act(harm(it)?, it))).collect(), files: vec![] }
}

fn mongo_harm(code: &str) -> Option<Harm> {
    let code: String = code.split_whitespace().collect();
    let calls = |list: &str| !code.starts_with("//") && list.split(' ').any(|it| code.contains(it));
    let is_all = calls(".dropDatabase( .drop( .deleteMany({}) .deleteMany() .remove({})");
    is_all
        .then_some(Harm::Destroys)
        .or(calls(".deleteMany( .deleteOne( .remove(").then_some(Harm::Removes))
}

fn redis_harm(command: &str) -> Option<Harm> {
    match command.split_whitespace().next()?.to_ascii_uppercase().as_str() {
        "FLUSHALL" | "FLUSHDB" => Some(Harm::Destroys),
        "DEL" | "UNLINK" => Some(Harm::Removes),
        _ => None,
    }
}

fn sql(text: &str, is_mysql: bool) -> Statements {
    let (text, files) = without_client_commands(text);
    let tokens: Vec<_> = tokens::of(&text, is_mysql).collect();
    let (mut acts, mut created, mut transaction) = (Vec::new(), HashSet::new(), None);
    let mut copied = HashSet::new();
    for statement in tokens.split(|token| *token == ";") {
        let words = outer_words(statement);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let object = object_of(&words);
        if let ["INSERT" | "CREATE", .., "FROM", name] = words[..] {
            copied.extend(object_of(&[name]).filter(|_| words.contains(&"SELECT")));
        }
        match (&words[..], harm(&words)) {
            (["BEGIN" | "START", ..], _) => transaction = Some(acts.len()),
            (["COMMIT" | "END", ..], _) => transaction = None,
            (["ROLLBACK"], _) => acts.truncate(transaction.take().unwrap_or(acts.len())),
            (_, Some(harm)) if !created.contains(&object) => {
                created.extend(object.clone().filter(|_| harm == Harm::Creates).map(Some));
                // All its rows are in another table, as when SQLite rebuilds one.
                let is_copied =
                    words[0] == "DROP" && object.as_ref().is_some_and(|it| copied.contains(it));
                let harm = if is_copied { Harm::Removes } else { harm };
                acts.push(Act { object, ..act(harm, &shown(statement)) });
            }
            _ => {}
        }
    }
    Statements { acts, files }
}

fn harm(words: &[&str]) -> Option<Harm> {
    let is_chosen = words.contains(&"WHERE")
        && !words.ends_with(&["WHERE", "TRUE"])
        && !words.ends_with(&["WHERE", "1", "=", "1"]);
    match words {
        // With `IF NOT EXISTS`, it may be an old one.
        ["CREATE", "TEMP" | "TEMPORARY" | "UNLOGGED", what, ..] | ["CREATE", what, ..]
            if is_among(what, HOLDERS) && !words.contains(&"EXISTS") =>
        {
            Some(Harm::Creates)
        }
        ["DROP", what, ..] if is_among(what, HOLDERS) => Some(Harm::Destroys),
        ["TRUNCATE", ..] => Some(Harm::Destroys),
        ["DELETE", ..] => Some(if is_chosen { Harm::Removes } else { Harm::Destroys }),
        ["UPDATE", ..] if words.contains(&"SET") && !is_chosen => Some(Harm::Destroys),
        ["ALTER", "TABLE", ..] => {
            let drops = |pair: &[&str]| pair[0] == "DROP" && !is_among(pair[1], NOT_COLUMNS);
            words.windows(2).any(drops).then_some(Harm::Destroys)
        }
        ["WITH", ..] => harm(&words[words.iter().position(|it| is_among(it, "DELETE UPDATE"))?..]),
        _ => None,
    }
}

/// The one name that follows a statement's opening keywords, in lower case.
fn object_of(words: &[&str]) -> Option<String> {
    const OPENING: &str =
        "ALTER CREATE DELETE DROP EXISTS FROM IF TEMP TEMPORARY TRUNCATE UNLOGGED UPDATE";
    let is_opening = |word: &&&str| is_among(word, OPENING) || is_among(word, HOLDERS);
    let name = match &words[words.iter().take_while(is_opening).count()..] {
        [_, ",", ..] | [_, ".", _, ",", ..] | [] => return None,
        [schema, ".", name, ..] => format!("{schema}.{name}"),
        [name, ..] => (*name).to_owned(),
    };
    (name.len() <= MAX_SHOWN).then(|| name.replace(['"', '`'], "").to_lowercase())
}

/// The tokens outside brackets, in capitals. A string keeps its quotes, and so is no keyword.
fn outer_words(statement: &[&str]) -> Vec<String> {
    let mut depth = 0_usize;
    let is_outer = |token: &&&str| {
        match **token {
            "(" => depth += 1,
            ")" => depth = depth.saturating_sub(1),
            GAP => {}
            _ => return depth == 0,
        }
        false
    };
    statement.iter().filter(is_outer).map(|token| token.to_uppercase()).collect()
}

/// On one line, without comments.
fn shown(statement: &[&str]) -> String {
    let parts = statement.split(|token| *token == GAP).filter(|part| !part.is_empty());
    Vec::from_iter(parts.take(MAX_SHOWN).map(<[_]>::concat)).join(" ")
}

/// Takes out the lines that are for the client itself, and the rows that follow `COPY`.
fn without_client_commands(text: &str) -> (String, Vec<String>) {
    let (mut kept, mut files, mut is_in_rows) = (String::new(), Vec::new(), false);
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        let name = rest.trim_matches([' ', ';', '\'', '"']);
        if is_in_rows {
            is_in_rows = line != r"\.";
        } else if is_among(first, INCLUDES) && name.contains('.') {
            files.push(name.to_owned());
        } else if line.starts_with(['\\', '.']) || line.eq_ignore_ascii_case("go") {
            kept += ";\n";
        } else {
            is_in_rows = first == "COPY" && line.ends_with("FROM stdin;");
            kept = kept + line + "\n";
        }
    }
    (kept, files)
}
