//! Both verifiers, over damaged copies of the golden files.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use super::forge::LEDGER;
use super::tools::*;
use crate::support::{Scratch, stderr, succeed};

/// Requires one verdict of both. `None` is a refusal.
#[track_caller]
fn both(scratch: &Scratch, what: &str, args: &[&str], verdict: Option<&str>) {
    let mut python = scratch.command(concat!(env!("AGENTLOG_TOOLS"), "/verifier/bin/python"));
    python.arg(format!("{GOLDEN}/../../verifier/verify.py"));
    for mut verifier in [scratch.agentlog(&["verify", "--format", "json"]), python] {
        let output = verifier.args(args).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let said = stderr(&output);
        assert_eq!(
            (report["verdict"].as_str(), output.status.code()),
            (verdict, Some(verdict.map_or(1, exit_code))),
            "{what}: {verifier:?}: {said}"
        );
        assert!(!said.contains("Traceback"), "{what}: {said}");
    }
}

fn copy_golden(scratch: &Scratch, names: &[&str]) {
    let sources = names.iter().map(|name| format!("{GOLDEN}/{name}"));
    succeed(scratch.command("cp").arg("-r").args(sources).arg("."));
}

#[test]
fn on_changed_stored_contents() {
    let scratch = Scratch::new();
    copy_golden(&scratch, &["recorded", "recorded.pub"]);
    let check = |what: &str, path, verdict| {
        both(&scratch, what, &[path, "--key", "recorded.pub"], Some(verdict))
    };
    export_bundle(&scratch, "bundle", &["./recorded", "--key", "recorded.pub"]);
    check("whole", "./bundle", "complete");
    let members = unpack(&scratch.work.join("bundle"));
    let names: Vec<_> = members.keys().filter(|name| name.starts_with("contents/")).collect();
    assert!(names.len() > 2, "{names:?}");
    for name in &names {
        let mut members = members.clone();
        members.get_mut(*name).unwrap()[20] ^= 1;
        scratch.write("changed", pack(&members));
        check(name, "./changed", "contents_damaged");
    }
    for name in [names[0], names[names.len() - 1]] {
        let path = scratch.work.join("recorded").join(name);
        edit(&path, |bytes| bytes.truncate(bytes.len() - 1));
        check("cut", "./recorded", "contents_damaged");
        fs::remove_file(&path).unwrap();
        symlink(format!("{GOLDEN}/recorded/{name}"), &path).unwrap();
        check("a link", "./recorded", "contents_damaged");
        fs::remove_file(&path).unwrap();
        check("erased", "./recorded", "complete");
    }
}

#[test]
fn on_archives_that_unpack_in_two_ways() {
    let scratch = Scratch::new();
    copy_golden(&scratch, &["host.pub"]);
    let whole = pack(&unpack(format!("{GOLDEN}/bundles/whole.tar").as_ref()));
    let (body, end) = whole.split_at(whole.len() - 1024);
    let other = fs::read(format!("{GOLDEN}/ledgers/stopped/{LEDGER}")).unwrap();
    let second = member(LEDGER, b'0', &other);
    let with_header = |change: fn(&mut tar::Header)| {
        let mut header = tar::Header::from_byte_slice(&member("x", b'0', b"")).clone();
        change(&mut header);
        header.set_cksum();
        header.as_bytes().to_vec()
    };
    let times = member("pax", b'x', b"11 mtime=1\n");
    for (what, extra, verdict) in [
        ("an empty folder", member("notes/", b'5', b""), Some("complete")),
        ("times", [times, member("notes", b'0', b"x")].concat(), Some("complete")),
        ("a folder with a size", member("notes/", b'5', &second), None),
        ("the top folder with a size", member("./", b'5', &second), None),
        ("a file named as a folder", member("notes/", b'0', &second), None),
        ("more after the end", [end, &second].concat(), None),
        ("another case", member(&LEDGER.to_uppercase(), b'0', &other), None),
        ("a last dot", member(&format!("{LEDGER}."), b'0', &other), None),
        ("a folder in the ledger's place", member(&format!("{LEDGER}/x"), b'0', b""), None),
        ("a name after an empty record", member("pax", b'x', b"\n12 path=abc\n"), None),
        ("a global header", member("pax", b'g', b"11 mtime=1\n"), None),
        ("a signed size", with_header(|it| it.as_old_mut().size[0] = b'+'), None),
        ("no magic", with_header(|it| it.as_ustar_mut().unwrap().magic = [0; 6]), None),
    ] {
        scratch.write("sample", [body, &extra, end].concat());
        both(&scratch, what, &["./sample", "--key", "host.pub"], verdict);
    }

    // The first of those refusals is needed: tar does unpack the other ledger.
    scratch.write("sample", [body, &member("notes/", b'5', &second), end].concat());
    succeed(scratch.command("tar").args(["-xf", "sample"]));
    assert_eq!(fs::read(scratch.work.join(LEDGER)).unwrap(), other);
}

#[test]
fn on_anchors_by_a_key_that_is_not_trusted() {
    let scratch = Scratch::new();
    copy_golden(&scratch, &["host.pub", "ledgers/complete", "ledgers/changed-body", "recorded"]);
    let read = |name| fs::read_to_string(format!("{GOLDEN}/{name}")).unwrap();
    let (own, keys) = (read("anchors/all.txt"), read("recorded.pub"));
    let strangers = own.replace("— box ", "— elsewhere ");
    scratch.write("recorded.pub", &keys);
    scratch.write("both.pub", keys + &read("host.pub"));
    for (what, session, key, anchors, verdict) in [
        ("trusted", "./complete", "host.pub", own.clone(), Some("complete")),
        ("untrusted", "./complete", "host.pub", strangers.clone(), Some("untrusted")),
        ("some of each", "./complete", "host.pub", own.clone() + &strangers, Some("untrusted")),
        ("worse", "./changed-body", "host.pub", strangers.clone(), Some("tampered")),
        ("none trusted", "./recorded", "recorded.pub", own.clone(), Some("untrusted")),
        ("of other sessions", "./recorded", "both.pub", own + &strangers, Some("complete")),
        ("none at all", "./complete", "host.pub", "notes".into(), None),
    ] {
        scratch.write("anchors", anchors);
        both(&scratch, what, &[session, "--key", key, "--anchor", "anchors"], verdict);
    }
}
