//! A whole store: its log, its keys over time, and who may read it.

use std::path::Path;
use std::{fs, io};

use serde_json::json;

use super::forge::{self, LEDGER};
use super::tools::*;
use crate::support::{Scratch, succeed};

#[test]
fn the_log_shows_a_deleted_session_and_a_planted_one() {
    let scratch = Scratch::new();
    let ids = [(); 3].map(|()| record(&scratch));
    assert_eq!(verdicts(&scratch, &[]), (json!(["complete", "complete", "complete"]), 0));
    let folder = |at: usize| scratch.store.join("sessions").join(&ids[at]);
    fs::remove_dir_all(folder(0)).unwrap();
    fs::remove_file(folder(1).join(LEDGER)).unwrap();
    forge::session(&scratch, &[]);
    assert_eq!(verdicts(&scratch, &[]), (json!(["missing", "missing", "complete", "unlisted"]), 1));
    expect(&scratch, &[&ids[0]], "missing");
}

#[test]
fn an_edited_log_is_caught_and_never_stops_a_new_session() {
    let scratch = Scratch::new();
    record(&scratch);
    record(&scratch);
    let path = scratch.store.join("store.log");
    let log = fs::read_to_string(&path).unwrap();
    let lines: Vec<_> = log.split_inclusive('\n').collect();
    for (edited, fault) in [
        (lines[2..].concat(), "line 1 of the store log does not follow"),
        (
            log.replace("\"counter\":2", "\"counter\":3"),
            "line 3 of the store log has a wrong signature",
        ),
        (log.replacen('{', "?", 1), "line 1 of the store log is malformed"),
    ] {
        fs::write(&path, edited).unwrap();
        let (reports, code) = verify(&scratch, &["--all"]);
        assert!(
            code == 1 && reports[0]["detail"].as_str().unwrap().starts_with(fault),
            "{reports}"
        );
        refuse(&mut scratch.agentlog(&["prune", "--older-than", "0s"]), "legal hold may be lost");
    }
    expect(&scratch, &[&record(&scratch)], "complete");
}

#[test]
fn a_log_that_went_with_its_sessions_is_missed_even_after_a_new_recording() {
    let ways: [fn(&Path) -> io::Result<()>; 2] =
        [|log| fs::remove_file(log), |log| fs::write(log, "")];
    for destroy in ways {
        let scratch = Scratch::new();
        export_key(&scratch);
        assert_eq!(verdicts(&scratch, &[]), (json!([]), 0));
        record(&scratch);
        fs::remove_dir_all(scratch.session()).unwrap();
        destroy(&scratch.store.join("store.log")).unwrap();
        assert_eq!(verdicts(&scratch, &[]), (json!(["missing"]), 1));
        record(&scratch);
        assert_eq!(verdicts(&scratch, &[]), (json!(["missing", "complete"]), 1));
    }
}

#[test]
fn a_torn_or_unended_log_line_is_not_tampering() {
    let scratch = Scratch::new();
    record(&scratch);
    let path = scratch.store.join("store.log");
    edit(&path, |bytes| bytes.extend(b"{\"signature\":\"0a"));
    record(&scratch);
    edit(&path, |bytes| bytes.truncate(bytes.len() - 1));
    record(&scratch);
    assert_eq!(verdicts(&scratch, &[]), (json!(["complete", "complete", "complete"]), 0));
}

#[test]
fn the_golden_log_still_verifies() {
    let scratch = Scratch::new();
    fs::create_dir(&scratch.store).unwrap();
    for name in ["store.log", "host.pub"] {
        fs::copy(format!("{GOLDEN}/{name}"), scratch.store.join(name)).unwrap();
    }
    assert_eq!(verdicts(&scratch, &[]), (json!(["missing", "missing", "missing"]), 1));
}

#[test]
fn rotation_keeps_old_sessions_verifiable() {
    let scratch = Scratch::new();
    let old = record(&scratch);
    export_key(&scratch);
    let secret = fs::read(scratch.store.join("host.key")).unwrap();
    scratch.write("new.pub", succeed(&mut scratch.agentlog(&["key", "rotate"])));
    assert_ne!(fs::read(scratch.store.join("host.key")).unwrap(), secret);
    let new = record(&scratch);

    let both = (json!(["complete", "complete"]), 0);
    assert_eq!(verdicts(&scratch, &[]), both);
    assert_eq!(verdicts(&scratch, &["--key", "host.pub", "--key", "new.pub"]), both);
    expect(&scratch, &[&old, "--key", "host.pub"], "complete");
    expect(&scratch, &[&new, "--key", "host.pub"], "untrusted");
    export_key(&scratch);
    assert_eq!(verdicts(&scratch, &["--key", "host.pub"]), both);
    refuse(&mut agentlog_as(&scratch, 4242, &["key", "rotate"]), "sudo");
}

#[test]
fn a_user_reads_their_own_sessions_unless_root_says_not_and_sees_any_that_is_missing() {
    let scratch = Scratch::new();
    let record_as = |uid| succeed(&mut scratch.agentlog(&["run", "--user", uid, "--", "true"]));
    record_as("4242");
    record_as("4243");
    configure(&scratch, "root_only = true");
    record_as("4242");
    let seen = || {
        let (reports, code) =
            json_of(&mut agentlog_as(&scratch, 4242, &["verify", "--all", "--format", "json"]));
        (column(&reports, "verdict"), code)
    };
    assert_eq!(seen(), (json!(["complete", "unreadable", "unreadable"]), 3));
    fs::remove_dir_all(scratch.store.join("sessions").join(last_id(&scratch))).unwrap();
    assert_eq!(seen(), (json!(["complete", "unreadable", "missing"]), 1));
}
