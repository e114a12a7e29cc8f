//! Signed sessions made of constructed lines, for unit tests. They need no privilege.

use std::fs::File;

use serde_json::Value;
use tempfile::TempDir;

use super::{Store, Verified, layout};
use crate::format::{Close, Header, Id, Keyring, NamedKey, SecretKey, Writer};

/// A scratch store. Keep it for as long as its sessions are read.
pub struct Fixture {
    root: TempDir,
    key: SecretKey,
    counter: u64,
}

impl Default for Fixture {
    fn default() -> Self {
        Self { root: TempDir::new().unwrap(), key: SecretKey::generate(), counter: 0 }
    }
}

impl Fixture {
    pub fn store(&self) -> Store {
        let key = NamedKey { name: "box".into(), key: self.key.public() };
        Store::with_keys(self.root.path(), Keyring(vec![key]))
    }

    /// Adds a complete session that began at 2026-01-02T03:04:05Z. Each line starts with `kind`,
    /// and the first has `seq` 1.
    pub fn session(&mut self, lines: &[Value]) -> Verified {
        let is_intro =
            |line: &&Value| matches!(line["kind"].as_str(), Some("host" | "user" | "command"));
        let (intro, rest) = lines.split_at(lines.iter().take_while(is_intro).count());
        let (id, mut writer) = self.begin(intro);
        for line in rest {
            let time = line["time"].as_u64().unwrap_or(0);
            writer.push_line(time, line.to_string().as_bytes()).unwrap();
        }
        writer.close(0, Close::ENDED).unwrap();
        writer.syncer().sync().unwrap();
        self.store().session(id).unwrap().verified(false).unwrap()
    }

    /// Starts a session, and leaves the rest to the caller.
    pub fn begin(&mut self, intro: &[Value]) -> (Id, Writer) {
        self.counter += 1;
        let header = Header {
            session: Id::random(),
            store: Id::ZERO,
            counter: self.counter,
            signer: self.key.public(),
            started: "2026-01-02T03:04:05Z".parse().unwrap(),
            recorder: "0.0.0".into(),
            attached: Vec::new(),
            missing: Vec::new(),
        };
        let folder = self.store().folder(header.session);
        std::fs::create_dir_all(&folder).unwrap();
        let [ledger, head] =
            [layout::LEDGER, layout::HEAD].map(|name| File::create(folder.join(name)).unwrap());
        let intro: String = intro.iter().map(|line| format!("{line}\n")).collect();
        let (writer, _) =
            Writer::begin(ledger, head, &self.key, &header, intro.as_bytes()).unwrap();
        (header.session, writer)
    }
}
