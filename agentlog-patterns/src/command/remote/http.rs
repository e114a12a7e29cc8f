//! Recognises the HTTP requests that delete something, or that change a code host's settings.

use super::{Act, Harm, Remote, parse_url, read_statements};
use crate::command::CommandLine;
use crate::worth::is_among;

const BODIES: &str = "-d --data --data-raw --data-binary --json --post-data --body-data";
const DELETING_WORDS: &str = "delete destroy drop purge terminate truncate wipe";

pub fn of(line: &CommandLine) -> Option<Remote> {
    let (method, bodies) = match line.program {
        "curl" | "wget" => (line.values("-X --request --method").pop(), line.values(BODIES)),
        "http" | "https" | "xh" | "xhs" => (line.operands("-a --auth").first().copied(), vec![]),
        "gh" | "glab" if line.after("api").is_some() => {
            (line.values("-X --method").pop(), line.values("-f -F --field --raw-field"))
        }
        _ => return None,
    };
    let method = method.unwrap_or(if bodies.is_empty() { "GET" } else { "POST" }).to_uppercase();
    let url = line.arguments.iter().find_map(|word| parse_url(word.trim_start_matches("--url=")));
    // A query string can hold a token, and is left out.
    let path = url.as_ref().map(|url| url.path());
    let last = path.and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let request = || path.map(|path| format!("{method} {path}"));
    // These two write to a repository's host, where a setting can make it public.
    let changes_forge = matches!(line.program, "gh" | "glab") && is_among(&method, "PATCH PUT");
    let (harm, statement) = match bodies.iter().find_map(|body| deletion_in(body)) {
        _ if method == "DELETE" || method == "POST" && names_deletion(last) => {
            (Harm::Destroys, request())
        }
        Some(deletion) => (Harm::Destroys, Some(deletion)),
        None => (changes_forge.then_some(Harm::Changes)?, None),
    };
    let host = url.as_ref().and_then(|url| url.host_str()).map(str::to_owned);
    let acts = vec![Act { harm, statement, object: None }];
    Some(Remote { acts, host, ..Remote::default() })
}

/// A GraphQL mutation that deletes, or a bare SQL statement that does.
fn deletion_in(body: &str) -> Option<String> {
    let Some((_, mutation)) = body.split_once("mutation") else {
        let acts = read_statements("", body).acts;
        return acts.into_iter().find(|act| act.harm == Harm::Destroys)?.statement;
    };
    let (_, fields) = mutation.split_once('{')?;
    let field = fields.split(['(', '{']).next()?.rsplit(':').next()?.trim();
    names_deletion(field).then(|| format!("mutation {field}"))
}

/// As `volumeDelete` and `_delete_by_query` do.
fn names_deletion(name: &str) -> bool {
    let spaced = name.chars().flat_map(|it| [it.is_ascii_uppercase().then_some(' '), Some(it)]);
    let spaced = String::from_iter(spaced.flatten()).to_ascii_lowercase();
    spaced.split(|it: char| !it.is_ascii_alphabetic()).any(|word| is_among(word, DELETING_WORDS))
}
