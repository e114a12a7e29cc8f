//! What a person waits for: the start in a big repository, a live event, an alert, and the report.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::event::{PollFd, PollFlags, poll};

use super::overhead::alternate;
use super::recorder::{Floods, LARGE};
use super::report::{Report, Samples, count, mebibytes};
use super::rig::{Rig, Timing, words};
use crate::shell::{self, Run};

pub fn workspace(rig: &Rig, report: &mut Report) -> Result<()> {
    let (files, big) = (rig.scaled(50_000), rig.scratch.root().join("repository"));
    for number in 0..files {
        let text = format!("Line {number}, of a file that is like no other.\n").repeat(64);
        shell::write(&big.join(format!("{}/{}.c", number / 50, number % 50)), text, 0o644)?;
    }
    // A file that has only just changed is read again by the next session.
    sleep(Duration::from_secs(3));
    let (store, small) = (rig.new_store(), rig.scratch.home());
    let time = |folder| {
        let mut run = store.command("workload");
        run.current_dir(folder).args(["time", "agentlog"]).args(store.record().get_args());
        Ok(Timing::of(run.arg("true"))?.seconds)
    };
    let first = time(&big)?;
    let times = alternate(rig, &[&small, &big], time)?;
    let added = times[1].median() - times[0].median();
    report.row(
        format!("A repeat session in a workspace of {} files", count(files)),
        format!("{:.0} ms more, start and end together; the first takes {first:.1} s", added * 1e3),
        "under 1 s more",
        added < 1.0,
    );
    Ok(())
}

/// From asking an idle session to open a file until `tail` has printed that.
pub fn tail(rig: &Rig, report: &mut Report) -> Result<()> {
    let (store, file) = (rig.new_store(), rig.file(0).display().to_string());
    let mut session = store.record();
    session.args(["sh", "-c", r#"echo; while read -r file; do : <"$file"; done"#]);
    let mut session = session.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    BufReader::new(session.stdout.take().context("no pipe")?).lines().next();
    let mut tail = store.command("agentlog");
    let mut tail = tail.args(["tail", "--path", &file]).stdout(Stdio::piped()).spawn()?;
    let printed = BufReader::new(tail.stdout.take().context("no pipe")?).lines();
    let mut printed = printed.map_while(Result::ok).filter(|line| line.contains(&file));
    let (mut times, mut longest) = (Samples::default(), 0.0_f64);
    for _ in 0..rig.rounds {
        // Long enough for the recorder to be at its slowest rate of polling.
        sleep(Duration::from_millis(rig.scaled(2_100)));
        let asked = Instant::now();
        writeln!(session.stdin.as_ref().context("no pipe")?, "{file}")?;
        printed.next().context("tail ended early")?;
        times.add(asked.elapsed().as_secs_f64());
        longest = longest.max(asked.elapsed().as_secs_f64());
    }
    ensure!(session.wait()?.success() && tail.wait()?.success(), "the session or its tail failed");
    let figure = format!("{times}, at most {:.0} ms", longest * 1e3);
    report.row("From an event to its line in `tail`", figure, "under 250 ms", longest < 0.25);
    Ok(())
}

/// From asking a new session to read a credential until the alert is at a webhook.
pub fn alert(rig: &Rig, report: &mut Report) -> Result<()> {
    let (webhook, store) = (TcpListener::bind("127.0.0.1:0")?, rig.new_store());
    let settings = format!("[[alerts]]\nwebhook = 'http://{}'", webhook.local_addr()?);
    shell::write(&store.path.join("settings.toml"), settings, 0o600)?;
    let credentials = rig.scratch.home().join(".aws/credentials");
    shell::write(&credentials, "aws_secret_access_key = made-up-0123456789", 0o644)?;
    let mut times = Samples::default();
    for _ in 0..rig.rounds {
        let mut session = store.record();
        session.current_dir(rig.tree().join("0"));
        session.args(["sh", "-c", "read -r _; cat ~/.aws/credentials; read -r _ || :"]);
        let mut session = session.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
        // Long enough for the session's start, and the end of the one before, to have been judged.
        sleep(Duration::from_millis(rig.scaled(4_000)));
        let asked = Instant::now();
        writeln!(session.stdin.as_ref().context("no pipe")?)?;
        ensure!(readable(&webhook, Duration::from_secs(60))?, "no alert came");
        let (mut request, _) = webhook.accept()?;
        times.add(asked.elapsed().as_secs_f64());
        BufReader::new(&request).read_until(b'}', &mut Vec::new())?;
        request.write_all(b"HTTP/1.1 204 -\r\nconnection: close\r\n\r\n")?;
        ensure!(session.wait()?.success(), "the session failed");
    }
    std::fs::remove_file(credentials)?;
    report.row("From a credential's read to its alert", &times, "under 2 s", times.median() < 2.0);
    Ok(())
}

fn readable(listener: &TcpListener, limit: Duration) -> Result<bool> {
    let mut watched = [PollFd::new(listener, PollFlags::IN)];
    Ok(poll(&mut watched, Some(&limit.try_into()?))? > 0)
}

pub fn exports<'a>(rig: &'a Rig, floods: &mut Floods<'a>, report: &mut Report) -> Result<()> {
    let flood = floods.of(rig, LARGE / 10)?;
    let (events, page) = (count(flood.recorded.events), rig.scratch.home().join("report.html"));
    let written = flood.store.time(&words("export --format html -o report.html"))?.seconds;
    let size = page.metadata()?.len() as f64 / 1e6;
    let mut browser = rig.scratch.command("unshare");
    browser.args(words("--net workload time chromium --headless --no-sandbox --disable-gpu"));
    browser.arg("--dump-dom").arg(&page).run_quietly()?;
    let opened = Timing::of(&mut browser)?.seconds;
    report.row(
        format!("The report on {events} events"),
        format!(
            "{size:.1} MB, written in {written:.1} s; Chromium starts and opens it in {opened:.1} s"
        ),
        "under 10 MB and 2 s",
        size < 10.0 && opened < 2.0,
    );
    let mut figures = Vec::new();
    let (mut peak, mut is_quick) = (0, true);
    for (format, limit) in [("jsonl", 1.5), ("ocsf", 5.0), ("parquet", f64::MAX)] {
        let timing =
            flood.store.time(&words(format_args!("export --format {format} -o {format}")))?;
        figures.push(format!("{format} {:.1} s", timing.seconds));
        is_quick &= timing.seconds < limit;
        peak = timing.peak_bytes.max(peak);
    }
    let figure = format!("{}; at most {}", figures.join(", "), mebibytes(peak));
    report.row(
        format!("Exporting {events} events"),
        figure,
        "1.5 s and 5 s, under 1 GiB",
        is_quick && peak < 1 << 30,
    );
    Ok(())
}
