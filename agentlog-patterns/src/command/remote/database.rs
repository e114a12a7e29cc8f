//! Knows the database clients: where each connects, and where it takes its statements from.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::{Harm, Remote, Statements, parse_url, read_statements};
use crate::command::{CommandLine, script_stem};
use crate::path::file_name;
use crate::shell::{self, Input};
use crate::worth::is_among;

/// What a client's operands are.
#[derive(Clone, Copy, PartialEq)]
enum Operands {
    /// The database's name or URL, and for some the files to run.
    Name,
    /// The database's file, and then statements.
    File,
    /// The words of one command.
    Command,
}

/// Each field but the last is a list of words.
struct Client {
    programs: &'static str,
    statement: &'static str,
    file: &'static str,
    host: &'static str,
    name: &'static str,
    /// Its other options that take a value.
    valued: &'static str,
    operands: Operands,
}

const USUAL: Client = Client {
    programs: "",
    statement: "-e --execute",
    file: "-f --file",
    host: "-h --host",
    name: "-d --database",
    valued: "-u --user --username --port --password",
    operands: Operands::Name,
};

const CLIENTS: [Client; 8] = [
    Client {
        programs: "psql pgcli createdb dropdb pg_restore",
        statement: "-c --command",
        name: "-d --dbname",
        valued: "-U --username -p --port -v --set -o -P -F -L -j",
        ..USUAL
    },
    Client {
        programs: "mysql mariadb mycli mysqladmin",
        file: "--file",
        name: "-D --database",
        valued: "-u --user -P --port -S --socket",
        ..USUAL
    },
    Client {
        programs: "sqlite3 sqlite duckdb",
        statement: "-cmd --cmd -c",
        file: "-init --init -f",
        host: "--host",
        name: "--database",
        valued: "-separator -newline -nullvalue",
        operands: Operands::File,
    },
    Client { programs: "mongosh mongo", statement: "--eval", ..USUAL },
    Client {
        programs: "redis-cli valkey-cli",
        statement: "--command",
        host: "-h -u",
        name: "-n",
        valued: "-p -a -s -r -i --user --pass --pattern",
        operands: Operands::Command,
        ..USUAL
    },
    Client { programs: "clickhouse-client snowsql", statement: "-q --query", ..USUAL },
    Client {
        programs: "sqlcmd",
        statement: "-Q -q",
        file: "-i",
        host: "-S",
        valued: "-U -P",
        ..USUAL
    },
    Client { programs: "cockroach cqlsh", ..USUAL },
];

/// Programs, and the words by which each is asked to empty its database.
const RESETS: [(&str, &[&str]); 11] = [
    ("prisma", &["migrate reset", "--force-reset", "--accept-data-loss"]),
    ("drizzle-kit", &["push --force"]),
    (
        "rails rake",
        &[
            "db:drop",
            "db:drop:all",
            "db:reset",
            "db:purge",
            "db:schema:load",
            "db:migrate:reset",
            "db:truncate_all",
        ],
    ),
    ("manage.py django-admin django", &["flush", "reset_db"]),
    ("artisan", &["migrate:fresh", "migrate:reset", "migrate:refresh", "db:wipe"]),
    (
        "sequelize sequelize-cli typeorm knex",
        &["db:drop", "db:migrate:undo:all", "schema:drop", "migrate:rollback --all"],
    ),
    ("alembic flask", &["downgrade base"]),
    ("mix", &["ecto.drop", "ecto.reset"]),
    ("flyway liquibase dbmate", &["clean", "drop-all", "dropAll", "drop"]),
    ("diesel sqlx supabase", &["database reset", "database drop", "db reset"]),
    ("heroku", &["pg:reset"]),
];

pub fn of(line: &CommandLine) -> Option<Remote> {
    let Some(client) = CLIENTS.iter().find(|it| is_among(line.program, it.programs)) else {
        return is_reset(line)
            .then(|| Remote { is_database: true, ..Remote::doing(Harm::Destroys) });
    };
    let Client { statement, file, host, name, valued, .. } = *client;
    let operands = line.operands(&[statement, file, host, name, valued].join(" "));
    let (mut texts, mut files) = (line.values(statement), line.values(file));
    let mut name = line.values(name).pop();
    let command = operands.join(" ");
    match client.operands {
        Operands::Name => {
            let (scripts, names): (Vec<_>, Vec<_>) =
                operands.iter().partition(|it| script_stem(it).is_some());
            files.extend(scripts);
            name = name.or(names.into_iter().find(|it| *it != "drop"));
        }
        Operands::File => {
            name = operands.first().copied().or(Some(":memory:"));
            texts.extend(operands.iter().skip(1));
        }
        Operands::Command => texts.push(&command),
    }
    let Statements { acts, files: included } = read_statements(line.program, &texts.join("\n;\n"));
    let files = files.into_iter().map(str::to_owned).chain(included).collect();
    let acts = match line.program {
        "createdb" => Remote::doing(Harm::Creates).acts,
        "dropdb" => Remote::doing(Harm::Destroys).acts,
        "pg_restore" if line.has_any("-c --clean") => Remote::doing(Harm::Destroys).acts,
        "mysqladmin" if operands.contains(&"drop") => Remote::doing(Harm::Destroys).acts,
        _ => acts,
    };
    let (host, name) = place(line.values(host).pop(), name);
    let is_file = client.operands == Operands::File;
    Some(Remote { acts, is_database: true, host, name, is_file, files })
}

/// Either may be a URL, and the name may be PostgreSQL's `host=… dbname=…`.
fn place(host: Option<&str>, name: Option<&str>) -> (Option<String>, Option<String>) {
    if let Some(url) = host.into_iter().chain(name).find_map(parse_url) {
        let name = url.path().strip_prefix('/').filter(|name| !name.is_empty());
        return (url.host_str().map(str::to_owned), name.map(str::to_owned));
    }
    let setting = |key| name?.split(' ').find_map(|pair| pair.strip_prefix(key));
    let bare = name.filter(|name| !name.contains('='));
    let host = host.or(setting("host=")).filter(|host| !host.starts_with('/'));
    (host.map(str::to_owned), setting("dbname=").or(bare).map(str::to_owned))
}

fn is_reset(line: &CommandLine) -> bool {
    let is_given =
        |words: &&str| words.split(' ').all(|word| line.arguments.iter().any(|it| it == word));
    RESETS
        .iter()
        .any(|(programs, resets)| is_among(line.program, programs) && resets.iter().any(is_given))
}

/// The statements that a shell script gives to a client on its standard input.
#[derive(Debug, Serialize)]
pub struct Feed {
    /// The program that the shell starts: the client, or the `docker` or `ssh` that leads to it.
    pub client: String,
    /// They tell it from another in the same script.
    pub arguments: Vec<String>,
    #[serde(flatten)]
    pub statements: Statements,
}

/// Whether a client's name is in a text. Nearly every command has none, and need not be parsed.
pub fn names_client(text: &str) -> bool {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&Vec::from_iter(clients()).join("|")).expect("the names are plain words")
    });
    NAMES.is_match(text)
}

pub fn clients() -> impl Iterator<Item = &'static str> {
    CLIENTS.iter().flat_map(|client| client.programs.split(' '))
}

pub fn feeds(script: &str) -> Vec<Feed> {
    if !names_client(script) {
        return Vec::new();
    }
    let client_in = |words: &[String]| {
        let names = words.iter().map(|word| file_name(word.split(' ').next().unwrap_or(word)));
        names.enumerate().find_map(|(at, name)| Some((at, clients().find(|it| *it == name)?)))
    };
    let feed = |(mut words, inputs): (Vec<String>, Vec<Input>)| {
        let (at, program) = client_in(&words)?;
        // `sudo` or `env` runs the client as a process of the session, and `docker exec` does not.
        if Remote::of(&CommandLine::of_words(&words)).is_none() {
            words.drain(..at);
        }
        let client = file_name(&words.remove(0)).to_owned();
        let (mut text, mut files) = (String::new(), Vec::new());
        for input in inputs {
            match input {
                Input::Text(more) => text = text + &more + "\n;\n",
                Input::File(name) => files.push(name),
            }
        }
        let mut statements = read_statements(program, &text);
        statements.files.extend(files);
        (statements != Statements::default()).then_some(Feed {
            client,
            arguments: words,
            statements,
        })
    };
    shell::inputs(script, |words| client_in(words).is_some()).into_iter().filter_map(feed).collect()
}
