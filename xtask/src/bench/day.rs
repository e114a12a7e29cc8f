//! What recording and following cost through a working day.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::overhead::alternate;
use super::report::{Report, count, mebibytes};
use super::rig::{Rig, Store, Timing};
use super::usage::Usage;
use crate::shell::{self, Run};

/// A folder of the benchmarks' user that nothing else has used.
pub fn new_workspace(rig: &Rig, store: &Store) -> Result<PathBuf> {
    let folder = rig.scratch.home().join(store.path.file_name().context("a store has a name")?);
    fs::create_dir(&folder)?;
    std::os::unix::fs::chown(&folder, Some(rig.uid), Some(rig.uid))?;
    Ok(folder)
}

pub fn agent(store: &Store, calls: u64, script: &str) -> Command {
    let mut session = store.record();
    session.args([
        "sh",
        "-ec",
        include_str!("../../bench/day.sh"),
        "sh",
        &calls.to_string(),
        script,
    ]);
    session
}

pub fn appends(rig: &Rig, report: &mut Report) -> Result<()> {
    for calls in [33, 330].map(|calls| rig.scaled(calls)) {
        let store = rig.new_store();
        let workspace = new_workspace(rig, &store)?;
        let mut fill = store.command("setpriv");
        fill.args(&rig.as_user()[1..]).args([
            "sh",
            "-c",
            "head -c 1500000 /dev/urandom | basenc --base16 >log",
        ]);
        fill.current_dir(&workspace).run()?;
        // The pause is a model's, in which the recorder reads the file.
        agent(&store, calls, "echo $0 >>log")
            .env("PAUSE", "0.15")
            .current_dir(workspace)
            .run_quietly()?;
        let files = shell::files(&store.path.join("sessions"))?;
        let bytes = files.iter().map(|file| Ok(file.metadata()?.len())).sum::<Result<u64>>()?;
        let kept = ["query", "--format=csv", "SELECT count(*) FROM changes WHERE missed IS NULL"];
        let kept = store.command("agentlog").args(kept).read()?;
        report.row(
            format!("A line appended to a 3 MB file, {calls} times"),
            format!("{}, with {} versions", mebibytes(bytes), kept.lines().last().unwrap_or("")),
            "under 20 MiB",
            bytes < 20 << 20,
        );
    }
    Ok(())
}

/// From the command's last output until `run` has gone, on a terminal.
pub fn ending(rig: &Rig, report: &mut Report) -> Result<()> {
    for opens in [100_000, 1_000_000].map(|opens| rig.scaled(opens)) {
        let (store, work) = (rig.new_store(), rig.opens(opens, 1, rig.files()).join(" "));
        let line = format!("agentlog run --user {} -- sh -c '{work}; echo done'", rig.uid);
        let mut terminal = in_terminal(&store, &line).stdout(Stdio::piped()).spawn()?;
        let mut lines = BufReader::new(terminal.stdout.take().context("no pipe")?).lines();
        lines
            .find(|line| line.as_ref().is_ok_and(|it| it.trim() == "done"))
            .context("it failed")??;
        let done = Instant::now();
        lines.for_each(drop);
        let waited = done.elapsed().as_secs_f64();
        terminal.wait()?;
        let name = format!("The end of `run`, after {} opens", count(opens));
        report.row(name, format!("{waited:.2} s"), "under 1 s", waited < 1.0);
    }
    Ok(())
}

pub fn following(rig: &Rig, report: &mut Report) -> Result<()> {
    let lengths = [20, 200].map(|seconds| rig.scaled(seconds));
    for (seconds, command) in lengths.iter().flat_map(|it| [(it, "tail"), (it, "watch")]) {
        let (store, work) = (rig.new_store(), rig.opens(600, 1, rig.files()).join(" "));
        let script = format!("echo; for _ in $(seq {seconds}0); do {work}; sleep 0.09; done");
        let mut session =
            store.record().args(["sh", "-c", &script]).stdout(Stdio::piped()).spawn()?;
        BufReader::new(session.stdout.take().context("no pipe")?).lines().next();
        let line = format!("stty rows 50 columns 160; exec agentlog {command}");
        let mut terminal = in_terminal(&store, &line).stdout(Stdio::null()).spawn()?;
        let (mut usage, began) = (Usage::of_reader(rig, command), Instant::now());
        while session.try_wait()?.is_none() {
            usage.sample();
            sleep(Duration::from_millis(100));
        }
        let share = usage.processor_seconds() / began.elapsed().as_secs_f64() * 100.0;
        let (mut figure, asked) =
            (format!("{share:.0}% of a core, {}", mebibytes(usage.peak_bytes)), Instant::now());
        let mut keys = terminal.stdin.take().context("no pipe")?;
        if command == "watch" {
            keys.write_all(b"q")?;
        }
        ensure!(terminal.wait()?.success(), "{command} failed");
        if command == "watch" {
            figure += &format!("; quits in {:.2} s", asked.elapsed().as_secs_f64());
        }
        let name = format!("`{command}`, for {seconds} s at 6,000 events a second");
        report.row(name, figure, "under 15%", share < 15.0);
    }
    Ok(())
}

fn in_terminal(store: &Store, line: &str) -> Command {
    let mut terminal = store.command("script");
    terminal.args(["--quiet", "--return", "--command", line, "/dev/null"]).stdin(Stdio::piped());
    terminal
}

pub fn hook(rig: &Rig, report: &mut Report) -> Result<()> {
    let (store, hooks) = (rig.new_store(), rig.scaled(200));
    let times = alternate(rig, &["cat >/dev/null", "agentlog-hook generic"], |program| {
        let mut harness = store.record();
        harness.args(["workload", "time", "sh", "-c"]).arg(format!(
            r#"for id in $(seq {hooks}); do echo '{{"event": "tool_call", "id": '$id'}}' | {program}; done"#
        ));
        Ok(Timing::of(&mut harness)?.seconds / hooks as f64)
    })?;
    let ratio = times[1].median() / times[0].median();
    let figure = format!("{:.1} ms, {ratio:.1}x `cat`", times[1].median() * 1e3);
    report.row("The hook, in a session", figure, "at most 3x", ratio <= 3.0);
    Ok(())
}

/// Probes that do nothing show how much of the cost is the kernel's.
pub fn neighbours(rig: &Rig, report: &mut Report) -> Result<()> {
    let store = rig.new_store();
    let contenders = [(1, 0), (8, 0), (0, 0), (0, 1), (0, 8)];
    let times = alternate(rig, &contenders, |(sessions, empty_probes)| {
        let start = |_| {
            let mut session = store.record();
            session.args(["sh", "-c", "echo; read -r _ || :"]).stdin(Stdio::piped());
            let mut session = session.stdout(Stdio::piped()).spawn()?;
            BufReader::new(session.stdout.take().context("no pipe")?).lines().next();
            Ok(session)
        };
        let sessions = (0..sessions).map(start).collect::<Result<Vec<_>>>()?;
        let mut stranger = rig.scratch.command("workload");
        stranger.args(["empty-probe", "workload"].repeat(empty_probes)).arg("time");
        let timing = Timing::of(stranger.args(rig.opens(rig.scaled(100_000), 1, rig.files())));
        sessions.into_iter().try_for_each(|mut session| session.wait().map(drop))?;
        Ok(timing?.seconds)
    })?;
    let [one, eight, bare, one_empty, eight_empty] = [0, 1, 2, 3, 4].map(|at| times[at].median());
    report.row(
        "Opens that are not recorded, beside 8 idle sessions",
        format!(
            "{:.2}x their time beside one. 8 empty probes take {:.2}x one, and one {:.2}x bare",
            eight / one,
            eight_empty / one_empty,
            one_empty / bare
        ),
        "at most 1.2x",
        eight / one <= 1.2,
    );
    Ok(())
}
