//! An index makes answers quicker, and nothing that is done to it makes them different.

use std::fs;
use std::path::PathBuf;

use agentlog_ledger::index::{Builder, FILE_NAME, Files, Part};
use agentlog_ledger::store::fixture::Fixture;
use agentlog_ledger::store::{Store, Verified};
use agentlog_ledger::{Close, Form, Keyring, Reader};
use serde_json::{Value, json};

use crate::analysis::Database;

const PART_LINES: u64 = 1500;

fn line(seq: u64, name: &str) -> Value {
    let (time, path) = (seq * 1000, format!("/{name}/{}", seq % 50));
    match seq % 7 {
        0 => json!({"kind": "exec", "time": time, "process": seq, "path": path, "argv": [name]}),
        1 => json!({"kind": "unlink", "time": time, "process": 1, "path": path}),
        2 => {
            json!({"kind": "rename", "time": time, "process": 1, "path": "/\"\\\r\n", "target": {"path": path}})
        }
        _ => json!({"kind": "open", "time": time, "process": 2, "path": path, "access": "read"}),
    }
}

struct Indexed {
    verified: Verified,
    parts: Vec<Part>,
    path: PathBuf,
}

/// Three parts, each vouched for some way into the next, and then lines that no part covers.
fn indexed(fixture: &mut Fixture, name: &str) -> Indexed {
    let (id, mut writer) = fixture.begin(&[]);
    let folder = fixture.store().session(id).unwrap().folder().to_owned();
    let files = Files::create(&folder).unwrap();
    let mut ledger = Reader::new(files.ledger, Form::Whole);
    let (mut builder, mut parts) = (Builder::default(), Vec::new());
    for seq in 1..PART_LINES * 4 {
        match parts.last().filter(|_| seq % PART_LINES == 100) {
            Some(part) => writer.push(seq * 1000, None, part).unwrap(),
            None => writer.push_line(0, line(seq, name).to_string().as_bytes()).unwrap(),
        }
        if seq % PART_LINES == 0 {
            writer.flush().unwrap();
            while let Some(block) = ledger.next_block().unwrap() {
                block.lines().unwrap().iter().for_each(|(seq, line)| builder.push(seq, line));
            }
            parts.push(builder.write(&files.index).unwrap());
            builder = builder.successor();
        }
    }
    writer.close(0, Close::ENDED).unwrap();
    let verified = fixture.store().session(id).unwrap().verified(false).unwrap();
    Indexed { verified, parts, path: folder.join(FILE_NAME) }
}

/// A digest of every row of `events` and `files`, and the number of parts that supplied them.
fn answers(sessions: &[&Verified]) -> (Value, Value) {
    let database = Database::open(sessions.iter().copied().cloned()).unwrap();
    let value = |sql| database.rows(sql, ()).unwrap().next().unwrap().unwrap().remove(0);
    let digest = "SELECT md5(string_agg(row, '' ORDER BY row))
        FROM (SELECT e::VARCHAR AS row FROM events AS e UNION ALL SELECT f::VARCHAR FROM files AS f)";
    (value(digest), value("SELECT count(file_index) FROM loaded_stretches"))
}

#[test]
fn an_index_gives_back_the_ledgers_exact_lines() {
    let mut fixture = Fixture::default();
    let Indexed { verified, .. } = indexed(&mut fixture, "a");
    let mut sealed = Vec::new();
    for lines in verified.read().unwrap() {
        sealed.extend(lines.unwrap().iter().map(|(seq, line)| vec![json!(seq), json!(line)]));
    }
    assert_eq!(answers(&[&verified]).1, 3);
    let database = Database::open([verified]).unwrap();
    let rows = database.rows("SELECT seq, data::VARCHAR FROM events ORDER BY seq", ()).unwrap();
    assert!(rows.map(Result::unwrap).eq(sealed));
}

#[test]
fn a_stale_damaged_or_planted_index_never_changes_an_answer() {
    let mut fixture = Fixture::default();
    let Indexed { verified, parts, path } = indexed(&mut fixture, "a");
    let (good, (truth, _)) = (fs::read(&path).unwrap(), answers(&[&verified]));
    let flipped = |at: u64| {
        let mut bytes = good.clone();
        bytes[at as usize] ^= 1;
        bytes
    };
    let [first, middle, last] = &parts[..] else { panic!("{parts:?}") };
    for (what, bytes, parts_used) in [
        ("empty", Vec::new(), 0),
        ("stale", good[..last.offset as usize].to_vec(), 2),
        ("torn", good[..good.len() - 1].to_vec(), 2),
        ("key", flipped(first.offset), 2),
        ("lines", flipped(middle.lines.offset + 20), 2),
        ("shapes", flipped(middle.shapes.offset + 20), 2),
        ("rows", flipped(middle.rows.offset + 20), 2),
        ("extended", [&good[..], &good[..]].concat(), 3),
        ("another session's", fs::read(indexed(&mut fixture, "b").path).unwrap(), 0),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(answers(&[&verified]), (truth.clone(), json!(parts_used)), "{what}");
    }
}

#[test]
fn an_index_planted_where_none_was_sealed_is_ignored() {
    let mut fixture = Fixture::default();
    let verified = fixture.session(&[line(3, "true")]);
    let truth = answers(&[&verified]);
    fs::copy(indexed(&mut fixture, "false").path, verified.session.folder().join(FILE_NAME))
        .unwrap();
    assert_eq!(answers(&[&verified]), truth);
}

#[test]
fn an_untrusted_ledger_cannot_vouch_for_an_index() {
    let mut fixture = Fixture::default();
    let id = indexed(&mut fixture, "a").verified.session.id();
    let session = Store::with_keys(fixture.store().path(), Keyring::default()).session(id).unwrap();
    assert_eq!(answers(&[&Verified { report: session.check().unwrap(), session }]).1, 0);
}

#[test]
fn the_parts_of_several_sessions_stay_apart() {
    let mut fixture = Fixture::default();
    let [a, b] = ["a", "b"].map(|name| indexed(&mut fixture, name));
    let (digest, parts_used) = answers(&[&a.verified, &b.verified]);
    assert_eq!(parts_used, 6);
    fs::remove_file(a.path).and(fs::remove_file(b.path)).unwrap();
    assert_eq!(answers(&[&a.verified, &b.verified]), (digest, json!(0)));
}
