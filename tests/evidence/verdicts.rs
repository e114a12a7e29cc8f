//! Every verdict, where damage is said to be, and which keys are trusted.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, lchown, symlink};

use rustix::fs::FlockOperation;
use serde_json::json;

use super::forge::{self, Forge, LEDGER};
use super::tools::{GOLDEN, SEAL, SECOND, closed_sample, edit, expect, export_key, refuse, sample};
use crate::support::{Scratch, stderr, stdout, succeed};

#[test]
fn a_closed_session_is_complete_or_stopped_and_losses_stand_beside_that() {
    let scratch = Scratch::new();
    let id = closed_sample(&scratch).id;
    let report = expect(&scratch, &[], "complete");
    assert_eq!(json!([report["session"], report["events"], report["lost"]]), json!([id, 12, 2]));
    assert!(report["key"].as_str().unwrap().starts_with("box+"));
    let text = succeed(&mut scratch.agentlog(&["verify", &id[..6]]));
    assert!(
        text.contains("complete") && text.contains("2: 2 open") && text.contains("box+"),
        "{text}"
    );

    sample(&scratch).close("stop\x1b[2J");
    expect(&scratch, &[], "stopped");
    assert!(!stdout(&scratch.agentlog(&["verify"]).output().unwrap()).contains('\x1b'));
}

#[test]
fn the_head_tells_a_crash_from_a_cut() {
    let scratch = Scratch::new();
    let forge = sample(&scratch);
    assert_eq!(expect(&scratch, &[], "interrupted")["lost"], 2);
    fs::write(forge.folder.join(LEDGER), forge.blocks[..2].concat()).unwrap();
    expect(&scratch, &[], "truncated");
    refuse(&mut scratch.agentlog(&["query", "SELECT 1"]), "--unverified");
    fs::remove_file(forge.folder.join("head")).unwrap();
    expect(&scratch, &[], "end_unproven");
    let read = scratch.agentlog(&["query", "SELECT 1"]).output().unwrap();
    assert!(read.status.success() && stderr(&read).contains("end_unproven"));
}

#[test]
fn only_a_write_lock_on_a_file_of_roots_means_live() {
    let scratch = Scratch::new();
    let path = sample(&scratch).folder.join(LEDGER);
    let ledger = File::options().read(true).write(true).open(&path).unwrap();
    ledger.lock().unwrap();
    rustix::fs::fcntl_lock(&ledger, FlockOperation::LockShared).unwrap();
    expect(&scratch, &[], "interrupted");
    rustix::fs::fcntl_lock(&ledger, FlockOperation::LockExclusive).unwrap();
    expect(&scratch, &[], "live");
    chown(&path, Some(4242), None).unwrap();
    expect(&scratch, &[], "interrupted");
}

#[test]
fn damage_is_located_and_refused_and_the_rest_can_be_salvaged() {
    let scratch = Scratch::new();
    let forge = closed_sample(&scratch);
    let offset = forge.blocks[0].len();
    edit(&forge.folder.join(LEDGER), |bytes| bytes[offset + SEAL] ^= 1);
    let damage = json!({
        "block": 1, "offset": offset, "first_seq": 4, "last_seq": 7,
        "from_time": 0, "to_time": 3 * SECOND, "flaw": "body",
    });
    assert_eq!(expect(&scratch, &[], "tampered")["damage"], damage);
    let text = stdout(&scratch.agentlog(&["verify"]).output().unwrap());
    assert!(text.contains("seq 4 to 7") && text.contains("03:04:08"), "{text}");

    let sql = "SELECT port FROM connections";
    refuse(&mut scratch.agentlog(&["query", sql]), "tampered");
    let rows = succeed(&mut scratch.agentlog(&["query", "--unverified", "--format", "csv", sql]));
    assert_eq!(rows, "port\n80\n");
}

#[test]
fn every_command_gives_the_verdict_when_the_first_block_is_damaged() {
    let scratch = Scratch::new();
    succeed(scratch.command("cp").args(["-r", &format!("{GOLDEN}/recorded"), "copy"]));
    edit(&scratch.work.join("copy").join(LEDGER), |bytes| bytes[SEAL + 100] ^= 1);
    for command in [
        "show",
        "findings",
        "tree",
        "grants",
        "diff",
        "timeline",
        "query egress -s",
        "policy suggest -s",
        "export --format html",
        "export --format ocsf",
        "export --format parquet -o set",
    ] {
        let mut read = scratch.agentlog(&[]);
        refuse(read.args(command.split(' ')).arg("./copy"), "is tampered");
        let said = stderr(&read.arg("--unverified").output().unwrap());
        assert!(said.contains("is tampered") && !said.contains("Error"), "{command}: {said}");
    }
    let timeline = succeed(&mut scratch.agentlog(&["timeline", "./copy", "--unverified"]));
    assert!(timeline.contains(".aws/credentials"), "{timeline}");
    let why = succeed(&mut scratch.agentlog(&["why", "./copy", "1200", "--unverified"]));
    assert!(why.contains("1200"), "{why}");
}

#[test]
fn a_closed_pipe_does_not_hide_a_bad_verdict() {
    let scratch = Scratch::new();
    edit(&closed_sample(&scratch).folder.join(LEDGER), |bytes| bytes.push(0));
    for format in ["table", "json", "csv"] {
        let (_, closed) = std::io::pipe().unwrap();
        let status = scratch.agentlog(&["verify", "--format", format]).stdout(closed).status();
        assert_eq!(status.unwrap().code(), Some(1));
    }
}

#[test]
fn one_session_cannot_stand_in_for_another() {
    let scratch = Scratch::new();
    let (first, second) = (closed_sample(&scratch), closed_sample(&scratch));
    fs::copy(second.folder.join(LEDGER), first.folder.join(LEDGER)).unwrap();
    assert_eq!(expect(&scratch, &[&first.id], "tampered")["damage"]["flaw"], "replaced");
}

#[test]
fn a_signed_ledger_must_still_keep_the_rules() {
    let scratch = Scratch::new();
    let close = json!({"kind": "close", "time": 0, "reason": "ended", "totals": {"header": 1}});
    let cases: [&dyn Fn(&mut Forge); 4] = [
        &|forge| forge.block(std::slice::from_ref(&close)),
        &|forge| forge.block(&[json!({"kind": "header", "time": 0})]),
        &|forge| forge.seal(&[json!({"kind": "open", "time": 0})], None),
        &|forge| forge.seal(&[json!({"kind": "lost", "counts": {"a": 1}}), close.clone()], None),
    ];
    for case in cases {
        case(&mut Forge::begin(&scratch, &[]));
        assert_eq!(expect(&scratch, &[], "tampered")["damage"]["flaw"], "lines");
    }
    forge::session(&scratch, &[json!({"kind": "from_the_future", "time": 1, "new": [1]})]);
    expect(&scratch, &[], "complete");
}

#[test]
fn a_store_that_root_does_not_wholly_own_vouches_for_nothing() {
    let scratch = Scratch::new();
    closed_sample(&scratch);
    export_key(&scratch);
    for path in [scratch.root(), &scratch.store, &scratch.store.join("host.pub")] {
        chown(path, Some(4242), None).unwrap();
        assert!(expect(&scratch, &[], "untrusted")["detail"].as_str().unwrap().contains("4242"));
        expect(&scratch, &["--key", "host.pub"], "complete");
        chown(path, Some(0), None).unwrap();
    }
    let link = scratch.root().join("link");
    symlink("store", &link).unwrap();
    expect(&scratch, &["--store", link.to_str().unwrap()], "complete");
    lchown(&link, Some(4242), None).unwrap();
    expect(&scratch, &["--store", link.to_str().unwrap()], "untrusted");
    refuse(&mut scratch.agentlog(&["key", "rotate", "--store", link.to_str().unwrap()]), "4242");
    fs::set_permissions(&scratch.store, Permissions::from_mode(0o775)).unwrap();
    expect(&scratch, &[], "untrusted");
}

#[test]
fn a_key_file_holds_many_hosts_however_it_was_saved() {
    let (scratch, other) = (Scratch::new(), Scratch::new());
    let folder = closed_sample(&scratch).folder.display().to_string();
    let [own, foreign] = [&scratch, &other].map(|it| succeed(&mut it.agentlog(&["key", "export"])));
    expect(&other, &[&folder], "untrusted");
    scratch.write("keys", &foreign);
    expect(&scratch, &["--key", "keys"], "untrusted");

    let text = format!("\u{feff}# the fleet\r\n{foreign}\r\n  {} # box", own.trim());
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        other.write("keys", bytes);
        expect(&other, &[&folder, "--key", "keys"], "complete");
    }
    other.write("keys", format!("{own}{}", &own[1..]));
    refuse(&mut other.agentlog(&["verify", &folder, "--key", "keys"]), "line 2");
    other.write("keys", "");
    refuse(&mut other.agentlog(&["verify", &folder, "--key", "keys"]), "no key");
}

#[test]
fn many_first_users_of_a_store_end_up_with_one_key() {
    let scratch = Scratch::new();
    let keys = std::thread::scope(|scope| {
        let export = || succeed(&mut scratch.agentlog(&["key", "export"]));
        [(); 12].map(|()| scope.spawn(export)).map(|thread| thread.join().unwrap())
    });
    assert!(keys.iter().all(|key| *key == keys[0] && key.lines().count() == 1), "{keys:?}");
    for secret in ["host.key", "fingerprint.key", "store.lock"] {
        let mode = fs::metadata(scratch.store.join(secret)).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
    refuse(&mut scratch.agentlog(&["key", "export", "--store", ".."]), "other files");
}

#[test]
fn what_is_not_a_session_gets_a_message() {
    let scratch = Scratch::new();
    refuse(&mut scratch.agentlog(&["verify"]), "agentlog run");
    refuse(&mut scratch.agentlog(&["verify", "--all"]), "no store");
    let forge = closed_sample(&scratch);
    scratch.write("notes", "hello");
    succeed(scratch.command("mkfifo").arg("pipe"));
    for (session, message) in [
        ("zzz", "agentlog sessions"),
        (".", "not a session"),
        ("notes", "not a ledger"),
        ("pipe", "regular"),
    ] {
        refuse(&mut scratch.agentlog(&["verify", session]), message);
    }
    edit(&forge.folder.join(LEDGER), |bytes| (bytes[8], bytes[200]) = (2, !bytes[200]));
    refuse(&mut scratch.agentlog(&["verify"]), "format 2");
}
