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

/// A session of nothing but opens, by a process on each of the cores that it may use.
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
            Entry::Vacant(place) => place.insert(Flood::record(rig, rig.scaled(opens), 2)?),
        })
    }
}

impl<'a> Flood<'a> {
    fn record(rig: &'a Rig, opens: u64, cores: u32) -> Result<Self> {
        let (store, mut usage, start) = (rig.new_store(), Usage::new(rig), Instant::now());
        let mut session = store.command("taskset");
        session.args(["--cpu-list", &format!("0-{}", cores - 1), "agentlog"]);
        session.args(store.record().get_args()).args(rig.opens(opens, cores, rig.files()));
        let mut session = session.spawn()?;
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
    let small = floods.of(rig, LARGE / 10)?.usage.peak_bytes;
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
    let large = usage.peak_bytes;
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

/// The workload and the recorder take turns on one core, so neither slows the other's turns.
pub fn throughput(rig: &Rig, report: &mut Report) -> Result<()> {
    let Flood { recorded, usage, .. } = Flood::record(rig, rig.scaled(LARGE / 2), 1)?;
    let rate = |seconds: f64| (recorded.events as f64 / seconds / 1e3) as u64 * 1000;
    let sealing = rate(usage.seconds_of(|thread| thread != "index"));
    let with_index = count(rate(usage.processor_seconds()));
    report.row(
        "Decode, seal and write, on one core",
        format!("{} events a second; {with_index} with indexing", count(sealing)),
        "1,200,000",
        sealing >= 1_200_000,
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
