//! Judges a session as it grows, and raises one alert for each high finding.

use std::collections::{HashMap, HashSet};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{mem, thread};

use agentlog_ledger::store::{AlertSink, Session, Store};
use agentlog_ledger::{Id, Verdict};
use anyhow::Result;

use super::alert::Alert;
use super::destination::Destination;
use super::outbox::{Keeper, Outbox};
use crate::analysis::answer::{Finding, Severity};
use crate::analysis::{Audience, Database, Refresher, Urgency, snapshot};
use crate::present::timeline::{FilterArgs, Position, Stream, StreamOptions};

const POLL: Duration = Duration::from_millis(25);
/// Routine lines seldom change a finding, and judging them as they come would never let up.
const ROUTINE: Duration = Duration::from_secs(30);
/// So that a flood from one rule neither buries another's alert nor wears out its readers.
const MOST_OF_A_RULE: usize = 20;

struct Sentry<'a> {
    outboxes: Vec<Outbox<Alert>>,
    session: Session,
    keeper: &'a Keeper,
    /// For each rule. A finding is news again once its data is seen to go somewhere.
    told: HashMap<String, HashSet<(u64, Option<String>, bool)>>,
    is_blind: bool,
}

pub fn run(
    store: &Path,
    session: Id,
    sinks: Vec<AlertSink>,
    mut courier: Option<UnixStream>,
    keeper: &Keeper,
) -> Result<()> {
    let session = Store::open(store).session(session)?;
    let is_one_of_several = sinks.len() > 1;
    let open = |(sink, number)| {
        let number = is_one_of_several.then_some(number);
        let courier = courier.take_if(|_| matches!(sink, AlertSink::Desktop));
        Outbox::open(Destination { sink, number, courier }, keeper)
    };
    let outboxes = sinks.into_iter().zip(1..).map(open).collect();
    let mut sentry = Sentry { outboxes, session, keeper, told: HashMap::new(), is_blind: false };
    if let Err(error) = sentry.follow() {
        sentry.take(Err(error));
    }
    Outbox::close(sentry.outboxes);
    Ok(())
}

impl Sentry<'_> {
    fn follow(&mut self) -> Result<()> {
        let filter = FilterArgs::default();
        let options = StreamOptions { filter, follow: true, findings: false, bookkeeping: false };
        let report = self.session.check()?;
        let verified = agentlog_ledger::store::Verified { session: self.session.clone(), report };
        let mut stream = Stream::open(verified, &options, Position::default())?;
        let judge = Refresher::start(self.session.clone(), Audience::Alerts, grave_findings);
        let mut routine_since = None;
        while !stream.position.ended {
            stream.poll()?;
            stream.warnings.clear();
            match stream.urgency {
                Some(Urgency::Routine) => drop(routine_since.get_or_insert_with(Instant::now)),
                Some(urgency) => {
                    routine_since = None;
                    judge.request(urgency);
                }
                None => {}
            }
            if routine_since.take_if(|since| since.elapsed() > ROUTINE).is_some() {
                judge.request(Urgency::Routine);
            }
            judge.latest().into_iter().for_each(|answer| self.take(answer));
            if stream.is_idle {
                thread::sleep(POLL);
            }
        }
        drop(judge);
        self.take(snapshot(&self.session).and_then(|it| grave_findings(&it)));
        let report = &stream.verified().report;
        if report.verdict != Verdict::Complete {
            let summary = format!("the record is {}: {}", report.verdict, report.detail);
            self.send(&Alert::of_trouble(&self.session, &summary, "verify"));
        }
        Ok(())
    }

    fn take(&mut self, answer: Result<Vec<Finding>>) {
        match answer {
            Ok(findings) => findings.iter().for_each(|finding| self.tell(finding)),
            Err(_) if mem::replace(&mut self.is_blind, true) => {}
            Err(error) => {
                let summary = format!("alerts may be missed, as the rules cannot run: {error:#}");
                self.send(&Alert::of_trouble(&self.session, &summary, "findings"));
                self.keeper.warn("alert_failed", summary);
            }
        }
    }

    fn tell(&mut self, finding: &Finding) {
        let told = self.told.entry(finding.rule.clone()).or_default();
        if told.len() > MOST_OF_A_RULE
            || !told.insert((finding.seq, finding.subject.clone(), finding.sink.is_some()))
        {
            return;
        }
        let alert = if told.len() > MOST_OF_A_RULE {
            let summary = format!("{} keeps matching, and raises no more alerts", finding.rule);
            Alert::of_trouble(&self.session, &summary, "findings")
        } else {
            Alert::of_finding(&self.session, finding)
        };
        self.send(&alert);
    }

    fn send(&self, alert: &Alert) {
        self.outboxes.iter().for_each(|outbox| outbox.post(alert.clone()));
    }
}

fn grave_findings(database: &Database) -> Result<Vec<Finding>> {
    let mut findings = Finding::without_chains(database)?;
    findings.retain(|it| it.stands() && it.severity == Severity::High);
    Finding::with_chains(database, findings)
}
