//! Works out which file or page a line of a tool's output came from, and its own number there.

use std::sync::LazyLock;

use agentlog_patterns::shell;
use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::reading::Reading;
use crate::analysis::Database;
use crate::analysis::answer::passages::Hit;

#[derive(Serialize)]
pub struct Place {
    pub source: Source,
    /// The file's path, or the page's URL.
    pub name: Option<String>,
    /// In the file itself. It is absent if that cannot be told.
    pub line: Option<u64>,
    /// In the text that the model was given.
    pub output_line: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Instructions,
    File,
    Page,
    Output,
}

#[derive(Deserialize)]
struct File {
    path: String,
    is_named: bool,
    hash: Option<String>,
    start_index: Option<String>,
}

impl Place {
    pub(super) fn of(database: &Database, reading: &Reading, hit: &Hit) -> Result<Self> {
        let output_line = hit.index + 1;
        let place = |source, name: Option<&str>, line| {
            Ok(Self { source, name: name.map(String::from), line, output_line })
        };
        let Some(call) = &reading.call else {
            return place(
                Source::Instructions,
                reading.paths.first().map(|it| &**it),
                Some(output_line),
            );
        };
        let input: Value =
            reading.input.as_deref().and_then(|it| it.parse().ok()).unwrap_or_default();
        let files: Vec<File> =
            database.all(sql!("answer/steering/files"), json!({ "call": call.id }))?;
        let label = Label::of(hit);
        let told = label.as_ref().map(|label| label.number).or_else(|| {
            let start = hit.start.or_else(|| first_line_shown(reading, &input))?;
            Some(start.saturating_add(hit.index))
        });
        let is_meant = |file: &&File| match label.as_ref().and_then(|label| label.file) {
            Some(name) => file.path.ends_with(name.trim_start_matches("./")),
            None => file.is_named,
        };
        let (meant, others): (Vec<_>, Vec<_>) = files.iter().partition(is_meant);
        for file in meant.iter().chain(&others) {
            if let Some(line) = file.line_of(hit, told, database) {
                return place(Source::File, Some(&file.path), Some(line));
            }
        }
        let words = reading.command.iter().flat_map(|it| it.split([' ', '"', '\'']));
        let mut urls =
            input["url"].as_str().into_iter().chain(words).filter(|it| it.contains("://"));
        match (urls.next(), &meant[..]) {
            (Some(url), _) => place(Source::Page, Some(url), None),
            // A file that no copy is kept of. A program that is run prints other things than itself.
            (None, [file]) if told.is_some() || reading.command.is_none() => {
                place(Source::File, Some(&file.path), told)
            }
            _ => place(Source::Output, None, None),
        }
    }

    /// The hit's line without the number that a tool put before it.
    pub(super) fn text<'a>(&self, hit: &'a Hit) -> &'a str {
        let is_labelled = Label::of(hit).is_some_and(|label| Some(label.number) == self.line);
        let label = LABEL.find(&hit.line).filter(|_| is_labelled);
        &hit.line[label.map_or(0, |it| it.end())..]
    }
}

impl File {
    /// The line of the stored copy that the hit shows. Of several, it is the nearest to `told`.
    fn line_of(&self, hit: &Hit, told: Option<u64>, database: &Database) -> Option<u64> {
        let session = &database.sessions().first()?.session;
        let bytes = match &self.hash {
            Some(hash) => session.stored(hash).ok()?,
            None => session.stored_at_start(self.start_index.as_ref()?, &self.path).ok()??,
        };
        let shows = |line: &str| {
            hit.line.trim_end().strip_suffix(line.trim()).is_some_and(|before| {
                let label = before.trim();
                label.is_empty()
                    || LABEL.find(before).is_some_and(|it| it.end() >= before.trim_end().len())
                    || label.ends_with(':') && self.path.ends_with(label.trim_matches(['.', ':']))
            })
        };
        let text = String::from_utf8_lossy(&bytes);
        let numbers =
            (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty() && shows(line));
        numbers
            .map(|(number, _)| number)
            .min_by_key(|number: &u64| number.abs_diff(told.unwrap_or(0)))
    }
}

/// What a tool puts before a line: its number, and perhaps its file.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:([^\s:]*[./][^\s:]*):|L|Line )?(\d+)(?:[\t→|│:-]|\. | [|│])")
        .expect("it is valid")
});

struct Label<'a> {
    file: Option<&'a str>,
    number: u64,
}

impl<'a> Label<'a> {
    /// A number alone could be the line's own text, so a neighbour must carry on the count.
    fn of(hit: &'a Hit) -> Option<Self> {
        let label = Self::read(&hit.line)?;
        let mut neighbours = hit.neighbours.iter().flatten().filter_map(|line| Self::read(line));
        let is_counted = neighbours.any(|it| it.number.abs_diff(label.number) == 1);
        let is_list_item = hit.line.trim_start().starts_with(&format!("{}. ", label.number))
            && label.number <= hit.index;
        let is_search = hit.line.starts_with(&format!("{}:", label.number));
        (label.file.is_some() || is_search || is_counted && !is_list_item).then_some(label)
    }

    fn read(line: &'a str) -> Option<Self> {
        let found = LABEL.captures(line)?;
        Some(Self { file: found.get(1).map(|it| it.as_str()), number: found[2].parse().ok()? })
    }
}

/// Where in a file the output of a call begins, if all that the call does is show that file.
fn first_line_shown(reading: &Reading, input: &Value) -> Option<u64> {
    let Some(command) = &reading.command else {
        // Tools disagree on whether an offset counts from 0 or from 1.
        let is_plain =
            |name: &String| name.contains("path") || name.contains("Path") || name == "limit";
        return input.as_object()?.keys().all(is_plain).then_some(1);
    };
    let words = shell::sole_command(command)?;
    let number = |text: &str| text.parse().ok();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cat", _] | ["head", ..] => Some(1),
        ["sed", "-n", range, _] => number(range.split([',', 'p']).next()?),
        ["tail", "-n", from, _] => number(from.strip_prefix('+')?),
        _ => None,
    }
}
