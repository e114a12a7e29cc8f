//! Writes one session as a single HTML page, which needs no network and stays under 10 MB.
//!
//! Recorded text reaches the page through [`budget::clip`] and the template's escaping, or as JSON
//! that the scripts only ever use as text. The page's policy allows its own style and script alone.

mod budget;
mod data;
mod diffs;
mod findings;
mod inquiry;
mod lead;
mod parts;
mod story;
mod table;
mod trust;

use std::io::Write;

use agentlog_ledger::store::Verified;
use anyhow::Result;
use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use self::budget::clip;
use self::data::Data;
use self::diffs::Diffs;
use self::findings::Findings;
use self::inquiry::Inquiry;
use self::lead::Lead;
use self::parts::{Clock, Statement};
use self::story::Story;
use self::table::Tables;
use self::trust::Trust;
use crate::analysis::Database;
use crate::analysis::answer::{Coverage, Summary, Topic};
use crate::present::answer;

const STYLE: &str = include_str!("../../../templates/report/style.css");
const SCRIPT: &str = concat!(
    include_str!("../../../templates/report/page.js"),
    include_str!("../../../templates/report/timeline.js"),
    include_str!("../../../templates/report/search.js"),
    include_str!("../../../templates/report/links.js"),
);

#[derive(Template)]
#[template(path = "report/page.html", whitespace = "minimize")]
struct Page {
    policy: String,
    id: String,
    name: String,
    trust: Trust,
    lead: Lead,
    summary: Vec<Statement>,
    coverage: Coverage,
    story: Story,
    findings: Findings,
    tables: Tables,
    diffs: Diffs,
    data: Data,
    written: String,
}

impl Page {
    /// The word for an empty list that this record can support.
    fn none(&self, topic: &Topic) -> &'static str {
        self.coverage.none(*topic)
    }

    /// Why a section may show less than what happened.
    fn doubt(&self, topic: &Topic) -> Option<String> {
        let doubts: Vec<_> = self.coverage.doubts(*topic).map(ToString::to_string).collect();
        (!doubts.is_empty()).then(|| clip(&doubts.join("; "), 400))
    }
}

pub fn write(verified: &Verified, out: &mut dyn Write) -> Result<()> {
    let database = Database::open([verified.clone()])?;
    let summary = Summary::of(&database)?;
    let (session, clock) = (&summary.session, Clock::of(verified));
    let inquiry = Inquiry::of(&database, &summary)?;
    let findings = Findings::of(&summary, &inquiry, clock);
    let lines = [answer::summary::granted(&summary), answer::summary::effects(&summary)].concat();
    let page = Page {
        policy: policy(),
        id: session.id.clone(),
        name: clip(session.name.as_ref().or(session.agent.as_ref()).map_or("", |it| it), 100),
        trust: Trust::of(verified, &summary),
        lead: Lead::of(&summary, &inquiry),
        summary: lines.into_iter().map(Statement::from).collect(),
        story: Story::of(&database, &summary, &inquiry, clock)?,
        tables: Tables::of(&database, clock)?,
        diffs: Diffs::of(&database, verified)?,
        data: Data::of(&database, verified, &findings, clock)?,
        findings,
        coverage: summary.record.gaps.clone(),
        written: Timestamp::now().strftime("%F %T UTC").to_string(),
    };
    Ok(page.write_into(out)?)
}

fn policy() -> String {
    let hash = |text| BASE64_STANDARD.encode(Sha256::digest(text));
    format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; base-uri 'none'; \
         form-action 'none'; require-trusted-types-for 'script'",
        hash(STYLE),
        hash(SCRIPT)
    )
}
