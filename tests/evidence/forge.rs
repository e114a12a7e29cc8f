//! Writes signed sessions from constructed lines. It shares no code with the product's writer.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::Scratch;

pub const LEDGER: &str = "ledger.jsonl.zst";
pub const STARTED: &str = "2026-01-02T03:04:05Z";

/// Puts a trusted, complete session in the scratch store, and returns its id.
///
/// Each line starts with `kind` and has a `time`, and the first has `seq` 1. Put `host`, `user`
/// and `command` first, as the recorder does.
pub fn session(scratch: &Scratch, lines: &[Value]) -> String {
    let is_intro = |line: &&Value| ["host", "user", "command"].contains(&kind(line));
    let (intro, rest) = lines.split_at(lines.iter().take_while(is_intro).count());
    let mut forge = Forge::begin(scratch, intro);
    for block in rest.chunks(4096) {
        forge.block(block);
    }
    forge.close("ended");
    forge.id
}

/// A session that is written a block at a time. Until it is closed it reads as `interrupted`.
pub struct Forge {
    pub id: String,
    pub folder: PathBuf,
    /// Each block's bytes.
    pub blocks: Vec<Vec<u8>>,
    key: SigningKey,
    prev: [u8; 32],
    time: u64,
    totals: BTreeMap<String, u64>,
    lost: BTreeMap<String, u64>,
}

impl Forge {
    pub fn begin(scratch: &Scratch, intro: &[Value]) -> Self {
        let (key, id) = (SigningKey::from_bytes(&[7; 32]), hex::encode(random::<16>()));
        let folder = scratch.store.join("sessions").join(&id);
        fs::create_dir_all(&folder).unwrap();
        trust(&scratch.store, key.verifying_key().as_bytes());
        let header = json!({
            "kind": "header", "time": 0, "session": id, "store": "00".repeat(16),
            "counter": fs::read_dir(folder.parent().unwrap()).unwrap().count(),
            "signer": hex::encode(key.verifying_key()), "started": STARTED, "recorder": "0.0.0",
        });
        let (blocks, totals, lost) = Default::default();
        let mut forge = Self { id, folder, blocks, key, prev: [0; 32], time: 0, totals, lost };
        forge.block(&[&[header], intro].concat());
        forge
    }

    pub fn block(&mut self, lines: &[Value]) {
        self.seal(lines, Some(SigningKey::from_bytes(&random())));
    }

    /// `ended` makes the session `complete`, and any other reason `stopped`.
    pub fn close(&mut self, reason: &str) {
        let close = json!({
            "kind": "close", "time": self.time, "reason": reason,
            "totals": self.totals, "lost": self.lost,
        });
        self.seal(&[close], None);
    }

    pub fn seal(&mut self, lines: &[Value], next: Option<SigningKey>) {
        let (seed, first) = (random::<32>(), self.totals.values().sum::<u64>());
        let mut salts = blake3::Hasher::new_keyed(&seed).update(b"salts").finalize_xof();
        let (mut text, mut events) = (String::new(), b"agentlog/v1 events".to_vec());
        for line in lines {
            let (stored, mut salt) = (line.to_string(), [0; 32]);
            salts.fill(&mut salt);
            let leaf = blake3::keyed_hash(&salt, stored.as_bytes());
            events.extend([kind(line).as_bytes(), &[0], leaf.as_bytes()].concat());
            text += &(stored + "\n");
            self.count(line);
        }
        let body = zstd::bulk::compress(text.as_bytes(), 1).unwrap();
        let (id, index) = (hex::decode(&self.id).unwrap(), self.blocks.len() as u64);
        let signed = [
            &1u32.to_le_bytes()[..],
            &id,
            &index.to_le_bytes(),
            &first.to_le_bytes(),
            &self.time.to_le_bytes(),
            &(lines.len() as u32).to_le_bytes(),
            &self.prev,
            blake3::keyed_hash(&seed, &[b"body", &body[..]].concat()).as_bytes(),
            blake3::hash(&events).as_bytes(),
            &next.as_ref().map_or([0; 32], |next| next.verifying_key().to_bytes()),
        ]
        .concat();
        self.prev = blake3::hash(&[b"agentlog/v1 seal", &signed[..]].concat()).into();
        let frame = [0x184D_2A5Au32, 276].map(u32::to_le_bytes).concat();
        let signature = self.key.sign(&self.prev).to_bytes();
        let length = (body.len() as u32).to_le_bytes();
        self.blocks.push([&frame[..], &signed, &signature, &seed, &length, &body].concat());
        append(&self.folder.join(LEDGER), self.blocks.last().unwrap());

        let head = next.map_or(Vec::new(), |next| {
            self.key = next;
            let signature = self.key.sign(&[b"agentlog/v1 head", &self.prev[..]].concat());
            [&id[..], &index.to_le_bytes(), &self.prev, &signature.to_bytes()].concat()
        });
        fs::write(self.folder.join("head"), head).unwrap();
    }

    fn count(&mut self, line: &Value) {
        self.time = self.time.max(line["time"].as_u64().unwrap_or(0));
        *self.totals.entry(kind(line).into()).or_default() += 1;
        if kind(line) == "lost" {
            for (kind, count) in line["counts"].as_object().unwrap() {
                *self.lost.entry(kind.clone()).or_default() += count.as_u64().unwrap();
            }
        }
    }
}

/// Adds a key to those of the store, which a real recorder can still go on to use.
fn trust(store: &Path, key: &[u8; 32]) {
    let id = hex::encode(&Sha256::digest([b"box\n\x01", &key[..]].concat())[..4]);
    let line = format!("box+{id}+{}\n", BASE64_STANDARD.encode([&[1], &key[..]].concat()));
    if !fs::read_to_string(store.join("host.pub")).unwrap_or_default().contains(&line) {
        append(&store.join("host.pub"), line.as_bytes());
        append(&store.join("store.lock"), b"");
    }
}

fn append(path: &Path, bytes: &[u8]) {
    let mut file = fs::OpenOptions::new().append(true).create(true).open(path).unwrap();
    std::io::Write::write_all(&mut file, bytes).unwrap();
}

fn kind(line: &Value) -> &str {
    line["kind"].as_str().expect("a line has a kind")
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).unwrap();
    bytes
}
