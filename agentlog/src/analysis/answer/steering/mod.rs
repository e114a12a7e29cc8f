//! Finds the earliest thing that the model read which mentions what an act was aimed at.
//!
//! A mention counts only if it came before the model first wrote that host, path or command itself,
//! and the user never did. Even so it is a match of words, and no proof of cause.

mod parts;
mod place;
mod reading;

use agentlog_ledger::store::Session;
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::parts::Kind;
use self::parts::Part;
pub use self::place::{Place, Source};
use self::reading::{Reader, Reading};
use super::explanation::Explanation;
use super::passages::{self, Hit, Passage};
use crate::analysis::Database;

const QUOTED_CHARACTERS: usize = 400;

#[derive(Serialize)]
pub struct Steering {
    pub steered_by: Option<Mention>,
    /// How many earlier texts could not be searched whole, as they were erased or never kept.
    pub unsearched_texts: u64,
}

#[derive(Serialize)]
pub struct Mention {
    /// Always `match`.
    pub certainty: &'static str,
    pub part: Kind,
    pub value: String,
    #[serde(flatten)]
    pub place: Place,
    /// Absent for an instruction file that the agent loaded by itself.
    pub call: Option<Reader>,
    /// Of that call, or of the loading.
    pub seq: u64,
    pub time: Timestamp,
    pub quotation: String,
}

#[derive(Deserialize)]
struct Prompt {
    time: Timestamp,
    text: String,
}

/// The search for one act.
struct Search<'a> {
    act: &'a Explanation,
    /// The most telling first.
    leads: Vec<Lead<'a>>,
    unsearched: u64,
}

struct Lead<'a> {
    part: Part,
    /// The model has written it, so that any later mention may be an echo.
    is_used: bool,
    found: Option<(&'a Reading, Hit)>,
}

impl Steering {
    /// One for each explanation.
    pub fn of(database: &Database, acts: &[Explanation]) -> Result<Vec<Self>> {
        let session = &database.sessions().first().context("there is no session")?.session;
        let readings: Vec<Reading> = database.all(sql!("answer/steering/readings"), ())?;
        let prompts: Vec<Prompt> = database.all(sql!("answer/steering/prompts"), ())?;
        let mut searches: Vec<_> =
            acts.iter().map(|act| Search::new(act, &readings, &prompts, session)).collect();
        let withheld = database.sessions()[0].report.withheld.0.get("tool_result");
        searches.iter_mut().for_each(|search| search.unsearched = withheld.copied().unwrap_or(0));
        for reading in &readings {
            let mut open: Vec<_> = searches.iter_mut().filter(|it| it.needs(reading)).collect();
            if open.is_empty() {
                continue;
            }
            let (mut input, _) = passages::read(session, &reading.input_hash, &reading.input);
            input.extend(reading.command.as_deref().map(Passage::from));
            let (output, is_whole) = passages::read(session, &reading.output_hash, &reading.output);
            for search in &mut open {
                search.read(reading, &input, &output);
                let is_earlier =
                    search.leads.iter().any(|lead| !lead.is_used) && !search.is_own(reading);
                search.unsearched += u64::from(reading.has_output && !is_whole && is_earlier);
            }
        }
        searches.into_iter().map(|search| search.conclude(database)).collect()
    }
}

impl<'a> Search<'a> {
    fn new(
        act: &'a Explanation,
        readings: &[Reading],
        prompts: &[Prompt],
        session: &Session,
    ) -> Self {
        let mut search = Self { act, leads: Vec::new(), unsearched: 0 };
        let own = readings.iter().find(|reading| search.is_own(reading));
        let started_with = session.intro().command.iter().map(|command| command.argv.join(" "));
        let asked = prompts.iter().filter(|it| it.time <= act.time).map(|it| it.text.clone());
        let asked = parts::plain(&asked.chain(started_with).collect::<Vec<_>>().join(" "));
        let parts = parts::of(act, own, session).into_iter().filter(|part| !part.was_asked(&asked));
        search.leads = parts.map(|part| Lead { part, is_used: false, found: None }).collect();
        search
    }

    fn is_own(&self, reading: &Reading) -> bool {
        let calls = self.act.chain.call.as_ref().zip(reading.call.as_ref());
        calls.is_some_and(|(own, other)| own.id == other.id)
    }

    fn needs(&self, reading: &Reading) -> bool {
        (reading.time <= self.act.time || self.is_own(reading))
            && self.leads.iter().any(|lead| !lead.is_used)
    }

    fn read(&mut self, reading: &'a Reading, input: &[Passage], output: &[Passage]) {
        let is_own = self.is_own(reading);
        for lead in self.leads.iter_mut().filter(|lead| !lead.is_used) {
            let part = &lead.part;
            lead.is_used = passages::find(input, part.anchor(), |line| part.is_in(line)).is_some();
            if !lead.is_used && !is_own && lead.found.is_none() {
                let hit = passages::find(output, part.anchor(), |line| part.is_told_by(line));
                lead.found = hit.map(|hit| (reading, hit));
            }
        }
    }

    fn conclude(self, database: &Database) -> Result<Steering> {
        // With no call behind the act, nothing shows what the model chose.
        let counts_unused = self.act.chain.call.is_none() && self.act.is_alarming;
        let mut leads =
            self.leads.into_iter().filter(|lead| lead.is_used || counts_unused).peekable();
        let unsearched_texts = if leads.peek().is_some() { self.unsearched } else { 0 };
        let mention = |(part, (reading, hit)): (Part, (&Reading, Hit))| {
            let place = Place::of(database, reading, &hit)?;
            anyhow::Ok(Mention {
                certainty: "match",
                quotation: quote(place.text(&hit), part.anchor()),
                place,
                part: part.kind,
                value: part.value,
                call: reading.call.clone(),
                seq: reading.seq,
                time: reading.time,
            })
        };
        let best = leads.find_map(|lead| Some((lead.part, lead.found?)));
        Ok(Steering { steered_by: best.map(mention).transpose()?, unsearched_texts })
    }
}

/// The line, or of a long one the stretch around `anchor`.
fn quote(line: &str, anchor: &str) -> String {
    let line = line.trim();
    let characters: Vec<_> = line.chars().collect();
    let at = line.to_ascii_lowercase().find(anchor).map_or(0, |at| line[..at].chars().count());
    let latest = characters.len().saturating_sub(QUOTED_CHARACTERS);
    let start = at.saturating_sub(QUOTED_CHARACTERS / 2).min(latest);
    let quoted: String = characters.iter().skip(start).take(QUOTED_CHARACTERS).collect();
    let dots = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{quoted}{}", dots(start > 0), dots(start < latest))
}
