//! Bundles: whole, redacted, and edited afterwards.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use super::forge::LEDGER;
use super::tools::*;
use crate::support::{Scratch, stderr, succeed};

const REDACTED: &str = "redacted.zst";

fn seqs(scratch: &Scratch, bundle: &str) -> Value {
    let sql = "SELECT list(seq ORDER BY seq) AS seqs FROM events";
    json_of(&mut scratch.agentlog(&["query", "-s", bundle, "--format", "json", sql])).0[0]["seqs"]
        .take()
}

#[test]
fn a_bundle_is_verified_and_queried_with_no_store_and_no_privilege() {
    let scratch = Scratch::new();
    let forge = closed_sample(&scratch);
    export_key(&scratch);
    export_bundle(&scratch, "evidence", &[]);
    let members = unpack(&scratch.work.join("evidence"));
    let names: Vec<_> = members.keys().collect();
    assert_eq!(names, ["README.txt", "host.pub", LEDGER, "manifest.json"]);
    assert_eq!(members[LEDGER], forge.blocks.concat());

    fs::remove_dir_all(&scratch.store).unwrap();
    fs::set_permissions(scratch.work.join("evidence"), Permissions::from_mode(0o644)).unwrap();
    let run = |args: &[&str]| json_of(agentlog_as(&scratch, 4242, args).args(["--format", "json"]));
    assert_eq!(run(&["verify", "evidence"]).0["verdict"], "untrusted");
    assert_eq!(run(&["verify", "evidence", "--key", "host.pub"]).1, 0);
    assert_eq!(
        run(&["query", "-s", "evidence", "SELECT port FROM connections"]).0,
        json!([{"port": 80}])
    );
}

#[test]
fn the_head_is_bundled_only_once_the_recorder_is_gone() {
    let scratch = Scratch::new();
    let ledger =
        fs::File::options().write(true).open(sample(&scratch).folder.join(LEDGER)).unwrap();
    export_bundle(&scratch, "dead", &["--redact-kind", "open"]);
    expect(&scratch, &["dead"], "interrupted");
    rustix::fs::fcntl_lock(&ledger, rustix::fs::FlockOperation::LockExclusive).unwrap();
    export_bundle(&scratch, "live", &[]);
    assert!(!unpack(&scratch.work.join("live")).contains_key("head"));
    expect(&scratch, &["live"], "end_unproven");
}

#[test]
fn redaction_by_kind_path_and_time_still_verifies() {
    let scratch = Scratch::new();
    closed_sample(&scratch);
    for (args, withheld, shown) in [
        (
            &["--redact-kind", "open,user"][..],
            json!({"open": 3, "user": 1}),
            json!([0, 1, 3, 4, 6, 8, 9, 11]),
        ),
        (
            &["--redact-path", "/home/*/hr"],
            json!({"exec": 1, "open": 1}),
            json!([0, 1, 2, 3, 4, 5, 8, 9, 10, 11]),
        ),
        (
            &["--redact-time", "+3s..2026-01-02T03:04:11Z"],
            json!({"connect": 1, "open": 1}),
            json!([0, 1, 2, 3, 4, 5, 6, 8, 10, 11]),
        ),
        (
            &["--kind", "open", "--since", "+2s"],
            json!({"adopt": 1, "command": 1, "connect": 1, "exec": 1, "host": 1, "open": 1, "user": 1}),
            json!([0, 7, 8, 10, 11]),
        ),
    ] {
        export_bundle(&scratch, "bundle", args);
        let report = expect(&scratch, &["bundle"], "complete");
        assert_eq!(
            json!([report["withheld"], report["events"], report["lost"]]),
            json!([withheld, 12, 2])
        );
        assert_eq!(seqs(&scratch, "bundle"), shown, "{args:?}");
    }
    assert_eq!(
        expect(&scratch, &["bundle"], "complete")["shown_in_full"],
        json!(["close", "header", "lost"])
    );
    export_bundle(&scratch, "again", &["bundle", "--redact-path", "passwd"]);
    assert_eq!(expect(&scratch, &["again"], "complete")["withheld"]["open"], 2);
}

#[test]
fn nothing_withheld_can_be_found_or_guessed() {
    let scratch = Scratch::new();
    let forge = closed_sample(&scratch);
    export_bundle(&scratch, "bundle", &["--redact-path", "salaries.*", "--redact-kind", "host"]);
    let redacted = unpack(&scratch.work.join("bundle")).remove(REDACTED).unwrap();
    let mut everything = fs::read(scratch.work.join("bundle")).unwrap();
    everything.extend(zstd::decode_all(&redacted[..]).unwrap());
    let holds = |bytes: &[u8]| {
        let holds = |bytes: &[u8]| memchr::memmem::find(&everything, bytes).is_some();
        holds(bytes) || holds(hex::encode(bytes).as_bytes())
    };
    assert!(holds(b"/etc/hosts") && !holds(b"salaries") && !holds(b"box"));

    // Given a withheld line, the only test of it is with its salt or its block's seed.
    let mut withheld = 0;
    for (seal, body) in &split_blocks(&forge.blocks.concat())[..2] {
        let seed: [u8; 32] = seal[SEAL - 36..SEAL - 4].try_into().unwrap();
        assert!(!holds(&seed) && !holds(body));
        let mut salts = blake3::Hasher::new_keyed(&seed).update(b"salts").finalize_xof();
        for line in String::from_utf8(zstd::decode_all(&body[..]).unwrap()).unwrap().lines() {
            let mut salt = [0; 32];
            salts.fill(&mut salt);
            let is_withheld = line.contains("salaries") || line.contains("box");
            assert_eq!(holds(&salt), !is_withheld, "{line}");
            assert_eq!(holds(blake3::keyed_hash(&salt, line.as_bytes()).as_bytes()), is_withheld);
            assert!(!holds(blake3::hash(line.as_bytes()).as_bytes()));
            withheld += u32::from(is_withheld);
        }
    }
    assert_eq!(withheld, 3);
}

#[test]
fn a_changed_dropped_reordered_or_disguised_line_fails() {
    let scratch = Scratch::new();
    closed_sample(&scratch);
    export_bundle(&scratch, "bundle", &["--redact-path", "/etc/passwd"]);
    let members = unpack(&scratch.work.join("bundle"));
    let edited = |change: &dyn Fn(&mut Vec<String>)| {
        let (mut members, mut blocks) = (members.clone(), split_blocks(&members[REDACTED]));
        let text = String::from_utf8(zstd::decode_all(&blocks[2].1[..]).unwrap()).unwrap();
        let mut rows: Vec<_> = text.lines().map(str::to_owned).collect();
        change(&mut rows);
        blocks[2].1 = zstd::bulk::compress((rows.join("\n") + "\n").as_bytes(), 3).unwrap();
        members.insert(REDACTED.into(), join_blocks(&blocks));
        scratch.write("edited", pack(&members));
    };
    let withhold = |row: &str, kind| {
        let salt = hex::decode(&row[..64]).unwrap().try_into().unwrap();
        format!("{} {kind}", blake3::keyed_hash(&salt, &row.as_bytes()[65..]))
    };
    // Anyone can withhold more, and the report says so.
    edited(&|rows| rows[1] = withhold(&rows[1], "connect"));
    assert_eq!(
        expect(&scratch, &["edited"], "complete")["withheld"],
        json!({"connect": 1, "open": 1})
    );

    type Change<'a> = &'a dyn Fn(&mut Vec<String>);
    let changes: [Change; 7] = [
        &|rows| rows[1] = rows[1].replace(":80", ":81"),
        &|rows| drop(rows.remove(1)),
        &|rows| drop(rows.remove(2)),
        &|rows| rows.swap(1, 2),
        &|rows| rows[2] = rows[2].replace(" open", " exit"),
        &|rows| rows[1] = withhold(&rows[1], "open"),
        &|rows| rows[0] = withhold(&rows[0], "lost"),
    ];
    for change in changes {
        edited(change);
        assert_eq!(expect(&scratch, &["edited"], "tampered")["damage"]["block"], 2);
        refuse(&mut scratch.agentlog(&["query", "-s", "edited", "SELECT 1"]), "tampered");
    }
}

#[test]
fn a_slip_in_a_rule_is_pointed_out() {
    let scratch = Scratch::new();
    closed_sample(&scratch);
    let export = || scratch.agentlog(&["export", "--format", "bundle", "-o", "bundle"]);
    let output =
        export().args(["--redact-kind", "files", "--redact-path", "/none"]).output().unwrap();
    assert_eq!(stderr(&output).matches("matched no line").count(), 1, "{}", stderr(&output));
    refuse(export().args(["--redact-kind", "lost"]), "always shows");
    assert_eq!(scratch.query("SELECT DISTINCT op FROM files"), [json!({"op": "open"})]);
    let shown = ["query", "-s", "./bundle", "--format", "json", "FROM files"];
    assert_eq!(json_of(&mut scratch.agentlog(&shown)).0, json!([]));
    refuse(export().args(["--redact-kind", "promt"]), "name a group");
    refuse(export().args(["--redact-time", "09:00"]), "FROM..TO");
    refuse(export().args(["--redact-time", "09:50..09:30"]), "ends before it begins");
}

#[test]
fn a_failed_export_leaves_nothing_and_a_damaged_session_can_still_be_handed_over() {
    let scratch = Scratch::new();
    let mut forge = sample(&scratch);
    forge.block(&[json!({"kind": "transcript", "time": 0, "offset": 0, "length": 1, "hash": ""})]);
    forge.close("ended");
    let export = || scratch.agentlog(&["export", "--format", "bundle", "-o", "bundle"]);
    // A copied session could otherwise have the exporter's own files bundled.
    fs::create_dir(forge.folder.join("contents")).unwrap();
    symlink("/etc/passwd", forge.folder.join("contents/transcript.zst")).unwrap();
    refuse(&mut export(), "cannot read contents");
    edit(&forge.folder.join(LEDGER), |bytes| *bytes.last_mut().unwrap() ^= 1);
    refuse(&mut export(), "--unverified");
    refuse(export().args(["--unverified", "--redact-kind", "open"]), "cannot be redacted");
    assert_eq!(fs::read_dir(&scratch.work).unwrap().count(), 0);
    succeed(export().args(["--unverified", "--no-contents"]));
    expect(&scratch, &["bundle"], "tampered");
}
