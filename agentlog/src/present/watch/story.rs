//! The story pane of `watch`: what the rules have judged, and below it what has come since.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use agentlog_ledger::event::claim::{Claim, Statement};
use agentlog_ledger::event::{Kind, Payload};
use agentlog_ledger::text::printable;

use crate::analysis::answer::Severity;
use crate::analysis::answer::story::Story;
use crate::present::answer::{Line, Tone, clock, story};
use crate::present::timeline::{Entry, Weight};

const MOST_FRESH: usize = 200;

#[derive(Clone, Default)]
pub struct Telling {
    /// With the number of lines that it covers. Absent while the first is being worked out.
    judged: Option<(Arc<Story>, u64)>,
    fresh: VecDeque<(u64, Line)>,
    /// The last line that could change the story.
    last_telling: Option<u64>,
}

impl Telling {
    pub fn is_loading(&self) -> bool {
        self.judged.is_none()
    }

    pub fn is_behind(&self) -> bool {
        self.judged.as_ref().is_some_and(|(_, lines)| self.last_telling >= Some(*lines))
    }

    pub fn has_calls(&self) -> bool {
        !self.fresh.is_empty() || self.story().is_some_and(|story| !story.turns.is_empty())
    }

    fn story(&self) -> Option<&Arc<Story>> {
        self.judged.as_ref().map(|(story, _)| story)
    }

    pub fn judge(&mut self, story: Story, lines: u64) {
        self.judged = Some((story.into(), lines));
        self.fresh.retain(|(seq, _)| *seq >= lines);
    }

    pub fn add(&mut self, entry: &Entry) {
        if entry.weight > Weight::Routine && entry.line().is_some() {
            self.last_telling = Some(entry.seq);
        }
        let kind = entry.line().and_then(|line| line.kind);
        let (lead, tone) = match kind {
            _ if self.judged.as_ref().is_some_and(|(_, lines)| entry.seq < *lines) => return,
            Some(Kind::Prompt) => (format!("{}    >  ", clock(entry.time)), Tone::Strong),
            Some(Kind::Call) => (format!("{}    …  ", clock(entry.time)), Tone::Plain),
            _ if entry.weight == Weight::Suspect => {
                let program = entry.program().unwrap_or("?");
                (
                    format!("{:>13}  #{} {program}: {} ", "CHECKING", entry.seq, entry.kind()),
                    Tone::Caution,
                )
            }
            _ => return,
        };
        if self.fresh.len() == MOST_FRESH {
            self.fresh.pop_front();
        }
        let words = match entry.payload() {
            Some(Payload::Claim(Claim { statement: Statement::Call(call), .. })) => {
                let subject = call.command.as_ref().or(call.paths.first()).or(call.host.as_ref());
                printable(&subject.map_or(call.tool.clone(), |it| format!("{}: {it}", call.tool)))
                    .into_owned()
            }
            _ => entry.summary(),
        };
        self.fresh.push_back((entry.seq, Line::new("", lead + &words).toned(tone)));
    }

    pub fn fresh(&self) -> impl Iterator<Item = &Line> {
        self.fresh.iter().map(|(_, line)| line)
    }

    /// How many findings are this grave.
    pub fn count(&self, severity: Severity) -> usize {
        let of = |story: &Arc<Story>| {
            let flags = story.deeds().flat_map(|(deed, _)| &deed.findings).chain(&story.outside);
            flags.filter(|it| it.severity == severity).collect::<HashSet<_>>().len()
        };
        self.story().map_or(0, of)
    }
}

/// A story's rows at one width. A long story takes too long to lay out for each frame.
#[derive(Default)]
pub struct Layout {
    of: Option<(Arc<Story>, usize)>,
    rows: Vec<Line>,
}

impl Layout {
    pub fn rows(&mut self, telling: &Telling, width: usize) -> &[Line] {
        if let Some(new) = telling.story()
            && !self.of.as_ref().is_some_and(|(old, was)| Arc::ptr_eq(old, new) && *was == width)
        {
            self.rows = story::rows(new, width);
            self.of = Some((new.clone(), width));
        }
        &self.rows
    }
}
