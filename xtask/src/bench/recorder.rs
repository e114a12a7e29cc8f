//! What the recorder itself takes: in a flood, at the start, and when there is nothing to do.

use std::collections::btree_map::{BTreeMap, Entry};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::overhead::alternate;
use super::report::{Report, count, mebibytes};
use super::rig::{Recorded, Rig, Store, words};
use super::usage::Usage;

pub const LARGE: u64 = 10_000_000;
const SAMPLE_INTERVAL: Duration = Duration::from_millis(100);

/// A session of nothing but opens, by two processes at once.
pub struct Flood<'a> {
    pub store: Store<'a>,
    pub recorded: Recorded,
    usage: Usage,
    seconds: f64,
}

/// Each size is recorded once, whichever benchmarks read it.
#[derive(Default)]
pub struct Floods<'a>(BTreeMap<u64, Flood<'a>>);

impl<'a> Floods<'a> {
    pub fn of(&mut self, rig: &'a Rig, opens: u64) -> Result<&Flood<'a>> {
        Ok(match self.0.entry(opens) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Flood::record(rig, rig.scaled(opens))?),
        })
    }
}

impl<'a> Flood<'a> {
    fn record(rig: &'a Rig, opens: u64) -> Result<Self> {
        let (store, mut usage, start) = (rig.new_store(), Usage::new(rig), Instant::now());
        let mut session = store.record().args(rig.opens(opens, 2, rig.files())).spawn()?;
        while session.try_wait()?.is_none() {
            usage.sample();
            sleep(SAMPLE_INTERVAL);
        }
        ensure!(session.wait()?.success(), "the flood failed");
        let (seconds, recorded) = (start.elapsed().as_secs_f64(), store.recorded()?);
        ensure!(recorded.events + recorded.lost >= opens, "opens were neither recorded nor lost");
        Ok(Self { store, recorded, usage, seconds })
    }
}

pub fn flood<'a>(rig: &'a Rig, floods: &mut Floods<'a>, report: &mut Report) -> Result<()> {
    let small = floods.of(rig, LARGE / 10)?.usage.recorder_peak_bytes;
    let Flood { recorded, usage, seconds, .. } = floods.of(rig, LARGE)?;
    let opens = rig.scaled(LARGE);
    report.row(
        format!("{} opens on two cores at once", count(opens)),
        format!(
            "{} lost, at {} a second",
            count(recorded.lost),
            count((opens as f64 / seconds) as u64)
        ),
        "0 lost",
        recorded.lost == 0,
    );
    let rate = (recorded.events as f64 / usage.processor_seconds()) as u64;
    report.row(
        "Decode, seal, write and index",
        format!("{} events a second of processor time", count(rate)),
        "1,000,000",
        rate >= 1_000_000,
    );
    let large = usage.recorder_peak_bytes;
    report.row(
        "Recorder memory beside the ring",
        format!(
            "{} at {} events, {} at {}",
            mebibytes(small),
            count(opens / 10),
            mebibytes(large),
            count(opens)
        ),
        "under 64 MiB, and flat (within a tenth)",
        large < 64 << 20 && large <= small + small / 10,
    );
    Ok(())
}

pub fn start_and_idle(rig: &Rig, report: &mut Report) -> Result<()> {
    let store = rig.new_store();
    // The first session also makes the store and its key.
    let commands = ["run -- true", "run --quiet -- true"];
    store.time(&words(commands[0]))?;
    let times = alternate(rig, &commands, |command| Ok(store.time(&words(command))?.seconds))?;
    for (command, time) in commands.iter().zip(times) {
        report.row(format!("`{command}`"), &time, "under 300 ms", time.median() < 0.3);
    }

    let (settling, watched) = (Duration::from_secs(2), Duration::from_millis(rig.scaled(10_000)));
    let total = (settling + watched).as_secs() + 1;
    let mut session = store.record().args(["sleep", &total.to_string()]).spawn()?;
    let mut usage = Usage::new(rig);
    let [before, after] = [settling, watched].map(|pause| {
        sleep(pause);
        usage.sample();
        usage.processor_seconds()
    });
    ensure!(session.wait()?.success() && before > 0.0, "the idle session failed");
    let share = (after - before) / watched.as_secs_f64() * 100.0;
    report.row("An idle session", format!("{share:.1}% of a core"), "under 0.5%", share < 0.5);
    Ok(())
}
