//! Every command, flag, JSON field and view column of the first release is still offered.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;
use serde_json::Value;

use super::help::{self, Page};
use super::store::{GOLDEN, GoldenStore};
use super::views::{Listed, listed};
use crate::support::{Scratch, succeed};

/// One line for each thing that a script can rely on.
type Offers = BTreeSet<String>;

/// Each JSON output by name, and a command that prints it. Several may be needed to see all fields.
const JSON_OUTPUTS: &[(&str, &str)] = &[
    ("diff", "diff incident --format json"),
    ("export jsonl", "export incident --format jsonl"),
    ("export ocsf", "export incident --format ocsf"),
    ("export timesketch", "export incident --format timesketch"),
    ("findings", "findings incident --format json"),
    ("findings --list", "findings --list --format json"),
    ("grants", "grants incident --format json"),
    ("policy check", "policy check incident.toml incident --format json"),
    ("query --list", "query --list --format json"),
    ("sessions", "sessions --format json"),
    ("show", "show incident --format json"),
    ("tail", "tail ./ledgers/complete --format json"),
    ("timeline", "timeline ./ledgers/complete --format json"),
    ("tree", "tree incident --format json"),
    ("verify", "verify ./incident --format json"),
    ("verify", "verify ./ledgers/changed-body --format json"),
    ("verify --all", "verify --all --format json"),
    ("why", "why incident '~/.aws/credentials' --format json"),
];

#[test]
fn all_that_the_first_release_offered_is_still_offered() {
    let mut offers = Offers::new();
    help::pages().iter().for_each(|page| add_command_line(&mut offers, page));
    let store = GoldenStore::new();
    add_read_commands(&mut offers, &store);
    add_views(&mut offers, &store);
    add_root_commands(&mut offers);

    // A new release's list is a copy of this file.
    let today: String = offers.iter().map(|line| format!("{line}\n")).collect();
    fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/interface.txt"), today).unwrap();

    let released = fs::read_to_string(format!("{GOLDEN}/interface-0.1.0.txt")).unwrap();
    assert!(released.lines().count() > 1000);
    let gone: Vec<_> = released.lines().filter(|line| !offers.contains(*line)).collect();
    assert!(gone.is_empty(), "a release offered these, so they must stay:\n{}", gone.join("\n"));
}

/// The command, its flags and their short forms, and the values that a flag or an argument lists.
fn add_command_line(offers: &mut Offers, Page { command, text }: &Page) {
    let entry = r"(?m)^  (?:(?:(-\w), |    )(--[\w-]+)( <)?|[<\[][A-Z])";
    let entries: Vec<_> = Regex::new(entry).unwrap().captures_iter(text).collect();
    let starts = entries.iter().map(|entry| entry.get(0).unwrap().start());
    let ends = starts.clone().skip(1).chain([text.len()]);
    let descriptions = starts.zip(ends).map(|(start, end)| &text[start..end]);

    offers.insert(format!("command {command}"));
    // Arguments are listed before flags, and go by position because their names are only help.
    for (position, (entry, description)) in (1..).zip(entries.iter().zip(descriptions)) {
        let name = entry.get(2).map_or(format!("argument {position}"), |it| it.as_str().into());
        let value = entry.get(3).map_or("", |_| " VALUE");
        offers.insert(format!("takes {command}: {name}{value}"));
        offers.extend(entry.get(1).map(|it| format!("short {command}: {name} {}", it.as_str())));
        offers.extend(values(description).map(|it| format!("value {command}: {name} {it}")));
    }
}

/// The help lists values in brackets, or one a line if they have descriptions.
fn values(description: &str) -> impl Iterator<Item = &str> {
    let after = |mark| description.split_once(mark).map_or("", |(_, rest)| rest);
    let bracketed = after("[possible values:").split(']').next().unwrap().split(',');
    let described = after("Possible values:").lines();
    let described = described.filter_map(|line| line.trim().strip_prefix("- ")?.split(':').next());
    bracketed.chain(described).map(str::trim).filter(|value| !value.is_empty())
}

fn add_read_commands(offers: &mut Offers, store: &GoldenStore) {
    for (name, command) in JSON_OUTPUTS {
        store.json(command).iter().for_each(|it| add_fields(offers, name, "", it));
    }
    for query in listed(store, "query") {
        let name = format!("query {}", query.name);
        offers.extend(query.parameters.iter().map(|it| format!("takes agentlog {name}: {it}=")));
        store.rows(&query.command()).iter().for_each(|row| add_fields(offers, &name, "[]", row));
    }
}

/// These need a store with a secret key, or probes.
fn add_root_commands(offers: &mut Offers) {
    let scratch = Scratch::new();
    scratch.record(&["true"]);
    succeed(&mut scratch.agentlog(&["hold", "last"]));
    for command in [&["hold"][..], &["prune", "--dry-run", "--older-than", "0s"], &["doctor"]] {
        let printed = succeed(scratch.agentlog(command).args(["--format", "json"]));
        add_fields(offers, command[0], "", &serde_json::from_str(&printed).unwrap());
    }
}

/// The path of every field at or below `path`, as jq would write it.
fn add_fields(offers: &mut Offers, output: &str, path: &str, value: &Value) {
    match value {
        Value::Array(items) => {
            items.iter().for_each(|item| add_fields(offers, output, &format!("{path}[]"), item));
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let path = format!("{path}.{name}");
                offers.insert(format!("field {output}: {path}"));
                // These hold a ledger line as it was stored.
                if name != "data" && !path.ends_with(".unmapped.line") {
                    add_fields(offers, output, &path, field);
                }
            }
        }
        _ => {}
    }
}

fn add_views(offers: &mut Offers, store: &GoldenStore) {
    let describe = |Listed { name, .. }: Listed| {
        format!(
            "SELECT concat_ws(' ', 'column {name}:', column_name, column_type) AS line \
             FROM (DESCRIBE FROM {name})"
        )
    };
    let views: Vec<_> = listed(store, "view").into_iter().map(describe).collect();
    let rows = store.rows(&format!("query -s recorded \"{}\"", views.join(" UNION ALL ")));
    offers.extend(rows.iter().map(|row| row["line"].as_str().unwrap().to_owned()));
}
