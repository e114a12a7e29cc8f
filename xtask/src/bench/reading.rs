//! How long it takes to verify sessions and to ask them questions.

use std::thread;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::overhead::alternate;
use super::recorder::{Floods, LARGE};
use super::report::{Report, Samples, count, mebibytes};
use super::rig::{Rig, Store, Timing, words};
use crate::shell::Run;

/// A slow command is not repeated once it has taken this many seconds.
const PATIENCE: f64 = 5.0;
const RECORDED_AT_ONCE: u64 = 4;

pub fn verify<'a>(rig: &'a Rig, floods: &mut Floods<'a>, report: &mut Report) -> Result<()> {
    let flood = floods.of(rig, LARGE)?;
    let own = || flood.store.time(&words("verify"));
    let zstd = || {
        let mut zstd = rig.scratch.command("workload");
        Timing::of(zstd.args(["time", "zstd", "-tq"]).arg(&flood.recorded.ledger))
    };
    let contenders: [&dyn Fn() -> Result<Timing>; 2] = [&own, &zstd];
    let times = alternate(rig, &contenders, |time| Ok(time()?.seconds))?;
    let ratio = times[0].median() / times[1].median();
    report.row(
        format!("`verify`, {} events", count(flood.recorded.events)),
        format!("{}, {ratio:.1}x `zstd -t`'s {}", times[0], times[1]),
        "at most 4x",
        ratio <= 4.0,
    );
    Ok(())
}

pub fn queries<'a>(rig: &'a Rig, floods: &mut Floods<'a>, report: &mut Report) -> Result<()> {
    for (opens, show_limit, query_limit) in [(100_000, 0.5, 0.5), (LARGE, 2.0, 1.0)] {
        let flood = floods.of(rig, opens)?;
        let events = count(flood.recorded.events);
        let show = Repeated::run(rig, &flood.store, words("show"))?;
        let target = |seconds| format!("under {seconds} s and 2 GiB");
        let is_met = show.is_within(show_limit);
        report.row(format!("`show`, {events} events"), show.text(), target(show_limit), is_met);

        let named = named_queries(rig, &flood.store)?.into_iter();
        let named = named.map(|query| Repeated::run(rig, &flood.store, query));
        let named = named.collect::<Result<Vec<_>>>()?;
        let slowest = named.iter().max_by(|a, b| a.times.median().total_cmp(&b.times.median()));
        let slowest = slowest.context("there are no named queries")?;
        report.row(
            format!("The slowest of {} named queries, {events} events", named.len()),
            format!("{} (`{}`)", slowest.text(), slowest.arguments[1]),
            target(query_limit),
            named.iter().all(|query| query.is_within(query_limit)),
        );
    }
    Ok(())
}

/// A flood leaves most rules with nothing to look at, and an incident does not.
pub fn incident(rig: &Rig, report: &mut Report) -> Result<()> {
    let store = rig.new_store();
    let opens = rig.opens(rig.scaled(100_000), 1, rig.files());
    store
        .record()
        .args(["sh", "-ec", include_str!("../../bench/incident.sh"), "sh"])
        .args(opens)
        .run_quietly()?;
    let show = Repeated::run(rig, &store, words("show"))?;
    let name =
        format!("`show`, {} events with a call and findings", count(store.recorded()?.events));
    report.row(name, show.text(), "under 0.5 s and 2 GiB", show.is_within(0.5));
    Ok(())
}

pub fn sessions(rig: &Rig, report: &mut Report) -> Result<()> {
    let (store, file) = (rig.new_store(), rig.file(0));
    let each = rig.scaled(1000 / RECORDED_AT_ONCE);
    thread::scope(|scope| {
        let record =
            || (0..each).try_for_each(|_| store.record().arg("cat").arg(&file).run_quietly());
        let threads: Vec<_> = (0..RECORDED_AT_ONCE).map(|_| scope.spawn(record)).collect();
        threads
            .into_iter()
            .try_for_each(|it| it.join().map_err(|_| anyhow!("a thread panicked"))?)
    })?;
    let question = words(format_args!("query --all touched path={}", file.display()));
    let question = Repeated::run(rig, &store, question)?;
    report.row(
        format!("Which of {} sessions touched a file", count(each * RECORDED_AT_ONCE)),
        question.text(),
        "under 2 s",
        question.is_within(2.0),
    );
    Ok(())
}

/// The arguments that run each named query.
fn named_queries(rig: &Rig, store: &Store) -> Result<Vec<Vec<String>>> {
    let list = store.command("agentlog").args(["query", "--list", "--format=json"]).read()?;
    let list: Vec<Value> = serde_json::from_str(&list)?;
    let path = format!("path={}", rig.file(0).display());
    let arguments = |query: &Value| {
        let mut arguments = words(format_args!("query {}", query["name"].as_str()?));
        for parameter in query["parameters"].as_array()? {
            match parameter.as_str()? {
                "path" => arguments.push(path.clone()),
                "host" => arguments.push("host=drop.example".into()),
                _ => {}
            }
        }
        Some(arguments)
    };
    Ok(list.iter().filter(|entry| entry["type"] == "query").filter_map(arguments).collect())
}

pub struct Repeated {
    arguments: Vec<String>,
    pub times: Samples,
    pub peak_bytes: u64,
}

impl Repeated {
    pub fn run(rig: &Rig, store: &Store, arguments: Vec<String>) -> Result<Self> {
        let (mut times, mut peak_bytes, mut spent) = (Samples::default(), 0, 0.0);
        for _ in 0..rig.rounds {
            let timing = store.time(&arguments)?;
            times.add(timing.seconds);
            peak_bytes = timing.peak_bytes.max(peak_bytes);
            spent += timing.seconds;
            if spent > PATIENCE {
                break;
            }
        }
        Ok(Self { arguments, times, peak_bytes })
    }

    fn is_within(&self, seconds: f64) -> bool {
        self.times.median() < seconds && self.peak_bytes < 2 << 30
    }

    pub fn text(&self) -> String {
        format!("{}, {}", self.times, mebibytes(self.peak_bytes))
    }
}
