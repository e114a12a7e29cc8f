//! However a session with high findings is redacted, cut or damaged, no answer reassures or invents.

use std::collections::BTreeSet;
use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

use crate::evidence::forge::LEDGER;
use crate::evidence::tools::{GOLDEN, edit, join_blocks, split_blocks};
use crate::support::{Scratch, stderr, stdout, succeed};

/// `AGENTLOG_CASES` asks for more.
const CASES: u32 = 10;
const PATHS: [&str; 8] = [
    "/home/*/.aws",
    "**/.env*",
    "/opt/bin",
    "/opt/bin/npm",
    "/usr/bin",
    "/tmp",
    "**/.claude",
    "/home",
];

#[derive(Clone, Debug)]
enum Harm {
    Kinds(Vec<String>),
    Path(&'static str),
    Period(Index, Index),
    Cut(Index),
    Damage(Index),
}

struct Incident {
    scratch: Scratch,
    folder: String,
    key: String,
}

impl Incident {
    fn run(&self, args: &[&str]) -> std::process::Output {
        self.scratch.agentlog(args).args(["--key", &self.key]).output().unwrap()
    }

    fn values(&self, sql: &str) -> Vec<String> {
        let rows = stdout(&self.run(&["query", "-s", &self.folder, "--format", "csv", sql]));
        rows.lines().skip(1).map(String::from).collect()
    }

    /// Leaves a harmed copy at `./harmed`.
    fn harm(&self, harm: &Harm, times: &[String]) {
        succeed(self.scratch.command("rm").args(["-rf", "harmed"]));
        let redact = |option, value: &str| {
            let export = ["export", &self.folder, "--format", "bundle", "-o", "harmed"];
            let output = self.run(&[&export[..], &[option, value]].concat());
            assert!(output.status.success(), "{}", stderr(&output));
        };
        let change = |change: &dyn Fn(&mut Vec<u8>)| {
            succeed(self.scratch.command("cp").args(["-r", &self.folder, "harmed"]));
            edit(&self.scratch.work.join("harmed").join(LEDGER), change);
        };
        match harm {
            Harm::Kinds(kinds) => redact("--redact-kind", &kinds.join(",")),
            Harm::Path(path) => redact("--redact-path", path),
            Harm::Period(one, other) => {
                let from = one.index(times.len() - 1);
                redact(
                    "--redact-time",
                    &format!("{}..{}", times[from], other.get(&times[from + 1..])),
                );
            }
            Harm::Cut(at) => change(&|bytes| {
                let blocks = split_blocks(bytes);
                *bytes = join_blocks(&blocks[..1 + at.index(blocks.len() - 1)]);
            }),
            Harm::Damage(at) => change(&|bytes| *at.get_mut(bytes) ^= 0x20),
        }
    }

    /// The gate's status, and each finding's rule and subject with each severity up to its own.
    fn gate(&self, session: &str) -> (i32, BTreeSet<String>) {
        let output = self.run(&[
            "findings",
            session,
            "--unverified",
            "--fail-on",
            "high",
            "--format",
            "jsonl",
        ]);
        let claims = |line: &str| {
            let it: Value = serde_json::from_str(line).unwrap();
            let levels = ["high", "medium", "low"].into_iter();
            let claim = |level| format!("{level} {} {}", it["rule"], it["subject"]);
            Vec::from_iter(levels.skip_while(|level| it["severity"] != *level).map(claim))
        };
        (output.status.code().unwrap(), stdout(&output).lines().flat_map(claims).collect())
    }
}

#[test]
fn no_gap_passes_a_gate_or_says_none_or_makes_a_finding() {
    let folder = format!("{GOLDEN}/incident");
    let incident = Incident { scratch: Scratch::new(), key: format!("{folder}.pub"), folder };
    let (status, whole) = incident.gate(&incident.folder);
    assert_eq!(status, 3);
    fs::write(incident.scratch.work.join("all.toml"), "").unwrap();
    let kinds = incident.values(
        "SELECT DISTINCT kind FROM events WHERE kind NOT IN ('header', 'close') ORDER BY 1",
    );
    let times = incident.values("SELECT DISTINCT time FROM events ORDER BY 1");

    let harms = prop_oneof![
        3 => subsequence(kinds, 1..4).prop_map(Harm::Kinds),
        1 => select(&PATHS[..]).prop_map(Harm::Path),
        2 => any::<(Index, Index)>().prop_map(|(one, other)| Harm::Period(one, other)),
        1 => any::<Index>().prop_map(Harm::Cut),
        1 => any::<Index>().prop_map(Harm::Damage),
    ];
    let config = Config {
        cases: std::env::var("AGENTLOG_CASES").map_or(CASES, |it| it.parse().unwrap()),
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let check = |harm: Harm| {
        incident.harm(&harm, &times);
        let (status, found) = incident.gate("./harmed");
        prop_assert_ne!(status, 0);
        prop_assert_eq!(Vec::from_iter(found.difference(&whole)), Vec::<&String>::new());
        let policy = incident.run(&["policy", "check", "all.toml", "./harmed", "--unverified"]);
        prop_assert_eq!(policy.status.code(), Some(2));

        let screen = stdout(&incident.run(&["show", "./harmed", "--unverified"]));
        let screen = screen.split_whitespace().collect::<Vec<_>>().join(" ");
        prop_assert_eq!(screen.matches("none").count(), screen.matches("none seen").count());
        for comfort in ["no policy", "no privilege gained", "which no agent reported"] {
            prop_assert!(!screen.contains(comfort), "{}", screen);
        }
        Ok(())
    };
    TestRunner::new(config).run(&harms, check).unwrap();
}
