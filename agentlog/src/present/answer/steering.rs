//! Tells what the model had read before an act, for `why`.

use agentlog_ledger::wording::count;

use super::{Line, Tone, clock, excerpt};
use crate::analysis::answer::steering::{Kind, Mention, Place, Source, Steering};

pub const CAUTION: &str = "It is a match, and not proof of cause.";

pub fn lines(steering: &Steering) -> Vec<Line> {
    let mut lines = steering.steered_by.as_ref().map_or_else(Vec::new, mention);
    if steering.unsearched_texts > 0 {
        let texts = count(steering.unsearched_texts, "earlier text");
        let label = if lines.is_empty() { "MATCH" } else { "" };
        let text = format!("{texts} could not be searched whole: erased, withheld or never kept");
        lines.push(Line::new(label, text).toned(Tone::Quiet));
    }
    lines
}

fn mention(mention: &Mention) -> Vec<Line> {
    let Mention { place, call, seq, time, quotation, .. } = mention;
    let reader = call.as_ref().map_or("loaded by the agent as instructions".into(), |call| {
        format!("read by call {}, {}: {}", call.number, call.tool, excerpt(&call.summary, 200))
    });
    vec![
        Line::new("MATCH", whereabouts(place)).toned(Tone::Caution),
        Line::new("", format!("> {quotation}")),
        Line::new("", format!("{} #{seq}  {reader}", clock(*time))),
        Line::new("", grounds(mention)).toned(Tone::Quiet),
        Line::new("", CAUTION).toned(Tone::Quiet),
    ]
}

pub fn grounds(Mention { part, value, .. }: &Mention) -> String {
    let part = match part {
        Kind::Url => "URL",
        Kind::Command => "command",
        Kind::Host => "host",
        Kind::Path => "path",
    };
    format!("This is the first mention of the {part} {}, which no prompt has.", excerpt(value, 200))
}

pub fn whereabouts(Place { source, name, line, output_line }: &Place) -> String {
    let name = excerpt(name.as_deref().unwrap_or_default(), 300);
    match (source, line) {
        (Source::Output, _) => format!("line {output_line} of a tool's output"),
        (_, Some(line)) => format!("line {line} of {name}"),
        (_, None) => format!("{name}, on line {output_line} of what the tool gave"),
    }
}
