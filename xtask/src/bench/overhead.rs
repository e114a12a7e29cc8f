//! How much slower a program runs while it is recorded.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::peer::Peer;
use super::report::{Report, Samples, count};
use super::rig::{Rig, Timing, words};

const OBJECTS: &str = "common/entropy_common.o common/error_private.o common/fse_decompress.o \
    common/pool.o common/xxhash.o common/zstd_common.o decompress/huf_decompress.o \
    decompress/zstd_ddict.o decompress/zstd_decompress.o decompress/zstd_decompress_block.o";
const MAX_BYTES_AN_EVENT: f64 = 25.0;

pub struct Workload {
    name: String,
    command: Vec<String>,
    /// The most that agentlog may take, as a ratio to the bare run.
    target: f64,
    /// Its ledger is like that of real work, and not one line repeated.
    is_real: bool,
}

impl Workload {
    pub fn compile(rig: &Rig) -> Self {
        let mut command = words(format_args!("make -B -j2 -C {}", rig.sources().display()));
        command.push("CFLAGS=-O1".into());
        command.extend(words(OBJECTS).into_iter().take(rig.scaled(100) as usize));
        Self { name: "`make -j2` of zstd's decoder".into(), command, target: 1.02, is_real: true }
    }

    pub fn execs(rig: &Rig) -> Self {
        let execs = rig.scaled(1000);
        let command = words(format_args!("workload execs {execs}"));
        Self { name: format!("{} execs", count(execs)), command, target: 1.10, is_real: false }
    }

    pub fn grep(rig: &Rig) -> Self {
        // Only the last file matches, as grep stops at a match when its output is discarded.
        let (tree, last) = (rig.tree(), rig.sources().join("zstd_errors.h"));
        let command = words(format_args!("grep -r ZSTD {} {}", tree.display(), last.display()));
        let name = format!("`grep -r` over {} files", count(rig.files()));
        Self { name, command, target: 1.2, is_real: true }
    }

    pub fn opens(rig: &Rig) -> Self {
        let opens = rig.scaled(100_000);
        let name = format!("{} back-to-back opens", count(opens));
        Self { name, command: rig.opens(opens, 1, 1), target: 1.4, is_real: false }
    }

    pub fn compare(&self, rig: &Rig, peers: &[Peer], report: &mut Report) -> Result<()> {
        // Once untimed, to fill the caches.
        Peer::Bare.time(rig, &self.command)?;
        let (mut events, mut bytes, mut lost) = (0, 0, 0);
        let times = alternate(rig, peers, |peer| {
            let outcome = peer.time(rig, &self.command)?;
            if let Some(it) = outcome.recorded {
                (events, bytes, lost) = (events + it.events, bytes + it.bytes, lost + it.lost);
            }
            Ok(outcome.seconds)
        })?;
        report.comparison(&self.name, &times);

        let (name, bare) = (&self.name, times[0].median());
        let added = |peer| {
            let at = peers.iter().position(|it| *it == peer).context("a tracer is missing")?;
            anyhow::Ok((times[at].median() - bare) * 1e3)
        };
        let (own, strace) = (added(Peer::Agentlog)?, added(Peer::Strace)?);
        let bpftrace = added(Peer::Bpftrace)?;
        let ratio = 1.0 + own / 1e3 / bare;
        report.row(
            name,
            format!("{ratio:.2}x bare, {} lost", count(lost)),
            format!("at most {:.2}x", self.target),
            ratio <= self.target && lost == 0,
        );
        report.row(
            format!("{name}: added time"),
            format!("{own:.0} ms; strace {strace:.0} ms, bpftrace {bpftrace:.0} ms"),
            "a tenth of strace's, and at most bpftrace's",
            own <= strace / 10.0 && own <= bpftrace,
        );
        if self.is_real {
            let size = bytes as f64 / events as f64;
            report.row(
                format!("{name}: ledger size"),
                format!("{size:.1} bytes an event, over {}", count(events / u64::from(rig.rounds))),
                format!("at most {MAX_BYTES_AN_EVENT}"),
                size <= MAX_BYTES_AN_EVENT,
            );
        }
        Ok(())
    }
}

/// Times each contender once a round, starting with a different one each time.
pub fn alternate<T: Copy>(
    rig: &Rig,
    contenders: &[T],
    mut time: impl FnMut(T) -> Result<f64>,
) -> Result<Vec<Samples>> {
    let mut samples = vec![Samples::default(); contenders.len()];
    for round in 0..rig.rounds as usize {
        for turn in 0..contenders.len() {
            let at = (round + turn) % contenders.len();
            samples[at].add(time(contenders[at])?);
        }
    }
    Ok(samples)
}

/// The probe on `sys_exit` runs on every system call of the machine, recorded or not.
pub fn unrecorded(rig: &Rig, report: &mut Report) -> Result<()> {
    let calls = rig.scaled(1_000_000);
    let timed = words(format_args!("workload time workload calls {calls}"));
    let store = rig.new_store();
    let bare = || Timing::of(rig.scratch.command(&timed[0]).args(&timed[1..]));
    let empty = || Timing::of(rig.scratch.command("workload").arg("empty-probe").args(&timed));
    let inside = || Timing::of(store.record().args(&timed));
    let outside = || {
        let mut session = store.record();
        session.args(["sh", "-c", "echo started; cat"]).stdin(Stdio::piped());
        let mut session = session.stdout(Stdio::piped()).spawn()?;
        let started = session.stdout.take().and_then(|out| BufReader::new(out).lines().next());
        let timing = bare();
        // Waiting closes `cat`'s input, which ends the session.
        ensure!(session.wait()?.success() && started.is_some(), "the idle session failed");
        timing
    };
    let contenders: [&dyn Fn() -> Result<Timing>; 4] = [&bare, &empty, &inside, &outside];
    let times = alternate(rig, &contenders, |time| Ok(time()?.seconds))?;

    let nanoseconds = |at: usize| times[at].median() * 1e9 / calls as f64;
    let (bare, empty) = (nanoseconds(0), nanoseconds(1));
    for (place, at) in [("in", 2), ("outside", 3)] {
        let own = nanoseconds(at);
        report.row(
            format!("A call that is not recorded, {place} the tree"),
            format!(
                "{own:.0} ns {}, {:.2}x an empty probe's {empty:.0} ns; bare {bare:.0} ns",
                times[at].spread(),
                own / empty
            ),
            "at most 1.2x",
            own <= empty * 1.2,
        );
    }
    Ok(())
}
