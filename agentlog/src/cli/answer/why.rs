//! `agentlog why`

use std::io::{self, Write};
use std::num::NonZero;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::json;

use super::Question;
use crate::analysis::answer::steering::Steering;
use crate::analysis::answer::{Explanation, Target};
use crate::cli::Global;
use crate::cli::gate::warn_of_hand_offs;
use crate::present::answer::{Screen, chain, steering};
use crate::present::{Format, print_records, warn_of_gaps};

#[derive(clap::Args)]
#[command(
    allow_missing_positional = true,
    after_help = "Examples:
  agentlog why 5120
  agentlog why 7f3a '~/.bashrc'
  agentlog why drop.example"
)]
pub struct Args {
    #[command(flatten)]
    question: Question,
    /// An event's number, a path or its last part, or a host or address; * and ? are wildcards
    #[arg(value_name = "SEQ|PATH|HOST", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    target: String,
    /// Explain at most this many of the events of a path or host
    #[arg(long, value_name = "N", default_value = "5")]
    limit: NonZero<usize>,
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let database = args.question.database(global)?;
    let touches = Target::from(args.target.as_str()).touches(&database)?;
    warn_of_gaps(database.sessions());
    if touches.is_empty() {
        warn_of_hand_offs(&database)?;
        bail!(
            "no event of session {} names `{}`\ntry a wildcard, or look in every session with \
             `agentlog query --all touched PATH` or `contacted HOST`",
            database.sessions()[0].session.id().short(),
            args.target
        );
    }
    let (shown, rest) = touches.split_at(touches.len().min(args.limit.get()));
    let explanations = Explanation::of(&database, shown)?;
    print(
        args.question.format,
        &database.sessions()[0].session.id().to_string(),
        &explanations,
        &Steering::of(&database, &explanations)?,
    )?;
    if !rest.is_empty() {
        writeln!(
            io::stderr(),
            "agentlog: {} more; see them with --limit {}",
            rest.len(),
            touches.len()
        )?;
    }
    Ok(())
}

#[derive(Serialize)]
struct Record<'a> {
    #[serde(flatten)]
    explanation: &'a Explanation,
    #[serde(flatten)]
    steering: &'a Steering,
}

fn print(
    format: Format,
    session: &str,
    explanations: &[Explanation],
    steered: &[Steering],
) -> Result<()> {
    match format {
        Format::Json | Format::Jsonl => {
            let columns = [
                "seq",
                "time",
                "process",
                "kind",
                "data",
                "times",
                "connection",
                "chain",
                "findings",
                "steered_by",
                "unsearched_texts",
            ];
            let records = explanations.iter().zip(steered);
            print_records(
                format,
                &columns,
                records.map(|(explanation, steering)| Record { explanation, steering }),
            )
        }
        Format::Csv => {
            let rows = explanations.iter().map(|it| {
                let (event, cause) = (chain::event(it), chain::in_brief(&it.chain, usize::MAX));
                json!({ "session": session, "seq": it.seq, "time": it.time, "process": it.process, "event": event, "cause": cause })
            });
            print_records(format, &["seq", "time", "process", "event", "cause", "session"], rows)
        }
        Format::Table => {
            let mut screen = Screen::stdout();
            for (at, explanation) in explanations.iter().enumerate() {
                if at > 0 {
                    screen.row(&[])?;
                }
                chain::print(&mut screen, explanation)?;
                screen.lines(&steering::lines(&steered[at]))?;
            }
            Ok(screen.finish()?)
        }
    }
}
