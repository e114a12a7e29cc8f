//! Medians and spreads, and the Markdown that presents them.

use std::fmt::{self, Display};
use std::process::Command;
use std::{env, fs, thread};

use anyhow::Result;

use super::peer::Peer;
use crate::shell::Run;

/// Times in seconds, in order of size.
#[derive(Clone, Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn add(&mut self, seconds: f64) {
        self.0.push(seconds);
        self.0.sort_by(f64::total_cmp);
    }

    pub fn median(&self) -> f64 {
        (self.0[(self.0.len() - 1) / 2] + self.0[self.0.len() / 2]) / 2.0
    }

    /// Half the range, as a share of the median.
    pub fn spread(&self) -> String {
        match self.0[..] {
            [least, .., most] => format!("±{:.0}%", (most - least) / 2.0 / self.median() * 100.0),
            _ => "(one run)".into(),
        }
    }
}

impl Display for Samples {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.median() {
            median @ ..1.0 => write!(out, "{:.0} ms {}", median * 1e3, self.spread()),
            median => write!(out, "{median:.2} s {}", self.spread()),
        }
    }
}

pub struct Report {
    heading: String,
    comparisons: Vec<Vec<String>>,
    targets: Vec<Vec<String>>,
}

impl Report {
    pub fn new(peers: &[Peer], is_quick: bool) -> Result<Self> {
        let processors = fs::read_to_string("/proc/cpuinfo")?;
        let model = processors.lines().find(|line| line.starts_with("model name"));
        let model = model.and_then(|line| line.split_once(": ")).map_or("", |(_, name)| name);
        let version = |program| Command::new(program).arg("--version").read();
        let words: Vec<_> = env::args().skip(1).take_while(|word| word != "--staged").collect();
        let heading = format!(
            "`cargo xtask {}` on {} cores of {} {model}, Linux {}, with {} and {}.{}",
            words.join(" "),
            thread::available_parallelism()?,
            env::consts::ARCH,
            fs::read_to_string("/proc/sys/kernel/osrelease")?
                .split(['-', '\n'])
                .next()
                .unwrap_or(""),
            version("strace")?.lines().next().unwrap_or("").replace(" -- version", ""),
            version("bpftrace")?,
            if is_quick { "\nA quick run's figures mean nothing." } else { "" },
        );
        let tracers = ["Workload".into()].into_iter().chain(peers.iter().map(Peer::to_string));
        let targets = ["Measure", "Measured", "Target", "Met"].map(String::from).to_vec();
        Ok(Self { heading, comparisons: vec![tracers.collect()], targets: vec![targets] })
    }

    /// The first samples are those of the bare run.
    pub fn comparison(&mut self, workload: &str, times: &[Samples]) {
        let ratio =
            |it: &Samples| format!("{:.2}x {}", it.median() / times[0].median(), it.spread());
        let start = [workload.to_owned(), times[0].to_string()];
        self.comparisons.push(start.into_iter().chain(times[1..].iter().map(ratio)).collect());
    }

    pub fn row(
        &mut self,
        name: impl Display,
        figure: impl Display,
        target: impl Display,
        met: bool,
    ) {
        let met = if met { "yes" } else { "**no**" };
        self.targets.push(vec![
            name.to_string(),
            figure.to_string(),
            target.to_string(),
            met.into(),
        ]);
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.heading)?;
        for table in [&self.comparisons, &self.targets] {
            if let [columns, rows @ ..] = &table[..]
                && !rows.is_empty()
            {
                writeln!(out, "\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()))?;
                rows.iter().try_for_each(|row| writeln!(out, "| {} |", row.join(" | ")))?;
            }
        }
        Ok(())
    }
}

/// With commas between the thousands.
pub fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.0} MiB", bytes as f64 / f64::from(1 << 20))
}
