//! `agentlog calls`

use std::io::{self, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Value, json};

use super::Question;
use crate::analysis::Database;
use crate::analysis::answer::story::{Deed, Inside, Story};
use crate::analysis::answer::{Coverage, Finding, Prompt, Topic};
use crate::cli::Global;
use crate::diff::{self, FileDiff, Filter, for_people};
use crate::present::answer::{Line, Screen, Tone, call, story};
use crate::present::{Format, json, patch, print_records, warn_of_gaps};

const COLUMNS: [&str; 19] = [
    "session",
    "number",
    "id",
    "seq",
    "time",
    "seconds",
    "prompt_seq",
    "prompt",
    "agent",
    "tool",
    "summary",
    "decision",
    "approver",
    "basis",
    "failed",
    "files_changed",
    "files",
    "hosts",
    "findings",
];
/// What one call has besides.
const INSIDE: [&str; 6] =
    ["programs_run", "programs", "input", "output", "output_is_whole", "diff"];
/// So short a number is not taken for the start of a session's id.
const LONGEST_LONE_NUMBER: usize = 3;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  agentlog calls
  agentlog calls 17
  agentlog calls 7f3a 17 --format json")]
pub struct Args {
    #[command(flatten)]
    question: Question,
    /// Open this call, by its number or id, with its output and diff
    #[arg(value_name = "N")]
    call: Option<String>,
}

pub fn run(global: &Global, Args { mut question, mut call }: Args) -> Result<()> {
    let first = &mut question.session.session;
    if call.is_none() && first.len() <= LONGEST_LONE_NUMBER && first.parse::<u16>().is_ok() {
        call = Some(std::mem::replace(first, "last".into()));
    }
    let database = question.database(global)?;
    let story = Story::of(&database, &Finding::without_chains(&database)?)?;
    let coverage = Coverage::of(&database, &database.sessions()[0])?;
    match (call, question.format) {
        (Some(wanted), format) => open(&database, &story, &wanted, &coverage, format)?,
        (None, Format::Table) => list(&story, &coverage)?,
        (None, format) => {
            let records = story.deeds().map(|(deed, prompt)| record(deed, prompt, ()));
            print_records(format, &COLUMNS, records.collect::<Result<Vec<_>>>()?)?;
        }
    }
    warn_of_gaps(database.sessions());
    Ok(())
}

fn list(story: &Story, coverage: &Coverage) -> io::Result<()> {
    let mut screen = Screen::stdout();
    for row in story::rows(story, screen.width()) {
        screen.row(&[(&row.text, row.tone)])?;
    }
    screen.finish()?;
    if story.deeds().next().is_none() {
        let none = coverage.none(Topic::ToolCalls);
        writeln!(
            io::stderr(),
            "Tool calls: {none}. `agentlog timeline --notable` lists what was done."
        )?;
    }
    Ok(())
}

fn open(
    database: &Database,
    story: &Story,
    wanted: &str,
    coverage: &Coverage,
    format: Format,
) -> Result<()> {
    let session = &database.sessions()[0].session;
    let by_id = story.deeds().find(|(it, _)| it.call.id == wanted);
    let by_number = story.deeds().find(|(it, _)| Ok(it.call.number) == wanted.parse());
    // The agent chooses the ids, and could make one that is another call's number.
    let (deed, prompt) = by_number.or(by_id).with_context(|| {
        let id = session.id().short();
        format!("session {id} shows no call `{wanted}`; `agentlog calls {id}` lists them")
    })?;
    let inside = Inside::of(database, Some(&deed.call.id))?.pop().context("the call has gone")?;
    let output = inside.output(session);
    let filter = Filter { call: Some(deed.call.id.clone()), ..Filter::default() };
    let diffs: Vec<_> = diff::diffs(database, session, &filter)?.collect();
    if format != Format::Table {
        let rest = json!({
            "programs_run": inside.programs_run, "programs": inside.programs, "input": inside.input,
            "output": output.as_ref().map(|it| &it.text),
            "output_is_whole": output.as_ref().map(|it| it.cut.is_none()),
            "diff": diffs.iter().flat_map(FileDiff::text).collect::<String>(),
        });
        let (columns, record) = ([&COLUMNS[..], &INSIDE].concat(), record(deed, prompt, rest)?);
        return match format {
            Format::Json => {
                let cells: Vec<_> = columns.iter().map(|name| record[name].clone()).collect();
                let columns: Vec<_> = columns.into_iter().map(String::from).collect();
                Ok(json::write_line(&mut io::stdout(), &json::Object(&columns, &cells))?)
            }
            _ => print_records(format, &columns, [record]),
        };
    }
    let mut screen = Screen::stdout();
    screen.lines(&call::lines(story, (deed, prompt), &inside, coverage))?;
    screen.line(&Line::new("OUTPUT", call::about_output(output.as_ref())))?;
    for text in output.iter().map(|it| for_people(it.text.as_bytes())) {
        // The bar keeps recorded text from passing for a label.
        let row = |line: &str| {
            screen.row(&[("  │ ", Tone::Quiet), (&line.replace('\t', "    "), Tone::Plain)])
        };
        text.lines().try_for_each(row)?;
    }
    for FileDiff { path, patch, .. } in &diffs {
        if let Err(why) = patch {
            screen.line(&Line::new("NO DIFF", format!("{path}: {}", why.explain())))?;
        }
    }
    screen.finish()?;
    Ok(patch::print(diffs.iter())?)
}

fn record(deed: &Deed, prompt: Option<&Prompt>, rest: impl Serialize) -> Result<Value> {
    let mut record = serde_json::to_value(deed)?;
    record["prompt"] = json!(prompt.map(|it| &it.text));
    record["time"] = crate::analysis::time_value(deed.call.time);
    for (name, value) in serde_json::to_value(rest)?.as_object().into_iter().flatten() {
        record[name] = value.clone();
    }
    Ok(record)
}
