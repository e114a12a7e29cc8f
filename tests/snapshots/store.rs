//! A scratch store that holds the golden sessions, and transcripts of the commands that read it.

use std::fs;
use std::process::Output;

use serde_json::Value;

use crate::support::{Scratch, stderr, stdout, succeed};

pub const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/golden");

/// Each session's folder, and the key that signed it.
const SESSIONS: [(&str, &str); 3] =
    [("ledgers/complete", "host.pub"), ("recorded", "recorded.pub"), ("incident", "incident.pub")];

pub struct GoldenStore(Scratch);

impl GoldenStore {
    /// Commands run in a copy of the golden folder, so they can name its files by relative paths.
    pub fn new() -> Self {
        let scratch = Scratch::new();
        succeed(scratch.command("cp").args(["-r", &format!("{GOLDEN}/."), "."]));
        let sessions = scratch.store.join("sessions");
        fs::create_dir_all(&sessions).unwrap();
        let mut keys = String::new();
        for (folder, key) in SESSIONS {
            let ledger = fs::read(format!("{GOLDEN}/{folder}/ledger.jsonl.zst")).unwrap();
            let lines = zstd::decode_all(&ledger[..]).unwrap();
            let header = lines.split(|byte| *byte == b'\n').next().unwrap();
            let header: Value = serde_json::from_slice(header).unwrap();
            let filed = sessions.join(header["session"].as_str().unwrap());
            succeed(scratch.command("cp").args(["-r", folder]).arg(filed));
            keys += &fs::read_to_string(format!("{GOLDEN}/{key}")).unwrap();
        }
        fs::write(scratch.store.join("host.pub"), keys).unwrap();
        Self(scratch)
    }

    /// Runs `agentlog` with arguments that are quoted as for a shell.
    fn run(&self, arguments: &str) -> Output {
        self.0.agentlog(&[]).args(shell_words::split(arguments).unwrap()).output().unwrap()
    }

    /// Each JSON document that a command prints, whatever its exit status.
    pub fn json(&self, arguments: &str) -> Vec<Value> {
        let output = self.run(arguments);
        assert!(!output.stdout.is_empty(), "agentlog {arguments}: {}", stderr(&output));
        let documents = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
        documents.map(|it| it.unwrap_or_else(|why| panic!("agentlog {arguments}: {why}"))).collect()
    }

    /// The rows that a command prints with `--format jsonl`.
    pub fn rows(&self, arguments: &str) -> Vec<Value> {
        self.json(&format!("{arguments} --format jsonl"))
    }

    /// The command, at most `limit` lines of its stdout, its stderr and its exit status.
    pub fn transcript(&self, arguments: &str, limit: usize) -> String {
        let output = self.run(arguments);
        let printed = abridged(&unfolded(&self.neutral(&stdout(&output))), limit);
        let mut text = format!("$ agentlog {arguments}\n{printed}");
        for line in self.neutral(&stderr(&output)).lines() {
            text += &format!("[stderr] {line}\n");
        }
        format!("{text}[{}]\n\n", output.status)
    }

    /// Takes out what differs between runs and between releases.
    fn neutral(&self, text: &str) -> String {
        let version = concat!(r#""version":""#, env!("CARGO_PKG_VERSION"), '"');
        text.replace(self.0.root().to_str().unwrap(), "[scratch]")
            .replace(version, r#""version":"[version]""#)
    }
}

/// Spreads each very long line of JSON over many, so that a diff can point at a field.
fn unfolded(text: &str) -> String {
    let unfold = |line: &str| {
        let long = (line.len() > 2000).then(|| line.trim_end_matches([',', '\n']));
        let json = long.and_then(|long| serde_json::from_str::<Value>(long).ok());
        json.map_or_else(|| line.to_owned(), |json| format!("{json:#}\n"))
    };
    text.split_inclusive('\n').map(unfold).collect()
}

/// A hash stands for the lines past the limit, so a change there still shows.
fn abridged(text: &str, limit: usize) -> String {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let Some((shown, rest)) = lines.split_at_checked(limit).filter(|(_, rest)| !rest.is_empty())
    else {
        return text.to_owned();
    };
    let hash = blake3::hash(rest.concat().as_bytes()).to_hex();
    format!("{}[{} more lines, hash {}]\n", shown.concat(), rest.len(), &hash[..12])
}
