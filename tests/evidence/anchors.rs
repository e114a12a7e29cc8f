//! Anchors from real recordings: their delivery, and what they expose.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use serde_json::json;

use super::forge::LEDGER;
use super::tools::*;
use crate::support::{Scratch, stderr, succeed, wait_until};

fn anchor_to_file(scratch: &Scratch) {
    configure(scratch, &format!("[anchors]\nfile = '{}'", scratch.path("anchors")));
}

/// The command takes notes only while the workspace holds a file named `up`.
fn anchor_to_command(scratch: &Scratch, otherwise: &str) {
    let script =
        format!("cd {}; test -e up || {{ {otherwise}; }}; cat >> anchors", scratch.work.display());
    configure(
        scratch,
        &format!("[anchors]\ncommand = ['sh', '-c', '{script}']\ninterval_seconds = 1"),
    );
}

fn delivered(scratch: &Scratch) -> String {
    fs::read_to_string(scratch.work.join("anchors")).unwrap_or_default()
}

fn record_anchored(scratch: &Scratch) -> String {
    let closes = delivered(scratch).matches("state closed").count();
    let id = record(scratch);
    wait_until("the close is anchored", || {
        delivered(scratch).matches("state closed").count() > closes
    });
    id
}

/// Records a shell that stays busy until the workspace holds `done`.
fn start(scratch: &Scratch) -> Child {
    let script = "touch started; until test -e done || ! test -e started; do sleep 0.1; done";
    let run =
        scratch.agentlog(&["run", "-q", "--", "sh", "-c", script]).stderr(Stdio::null()).spawn();
    wait_until("the agent starts", || scratch.work.join("started").exists());
    run.unwrap()
}

fn sealed(scratch: &Scratch, code: &str) -> bool {
    let sql = format!("SELECT count(*) FROM events WHERE data->>'code' = '{code}'");
    scratch.value(&sql) != 0
}

#[test]
fn an_anchor_exposes_a_cut_tail_that_the_store_hides() {
    let scratch = Scratch::new();
    anchor_to_file(&scratch);
    record_anchored(&scratch);
    let report = expect(&scratch, &["--anchor", "anchors"], "complete");
    assert_eq!(report["anchored"], report["blocks"].as_u64().unwrap() - 1);
    export_bundle(&scratch, "bundle", &[]);
    assert_eq!(unpack(&scratch.work.join("bundle"))["anchors"], delivered(&scratch).as_bytes());

    edit(&scratch.session().join(LEDGER), |bytes| *bytes = join_blocks(&split_blocks(bytes)[..1]));
    assert!(expect(&scratch, &[], "truncated")["detail"].as_str().unwrap().contains("store log"));
    fs::write(scratch.store.join("store.log"), "").unwrap();
    expect(&scratch, &[], "end_unproven");
    expect(&scratch, &["--anchor", "anchors"], "truncated");

    // As a mail program or a torn write would leave it.
    scratch.write(
        "mailed",
        format!("\u{feff}agentlog/v1 anchor\nsto{}", delivered(&scratch)).replace('\n', "\r\n"),
    );
    expect(&scratch, &["--anchor", "mailed"], "truncated");
    scratch.write("other", "not anchors");
    refuse(&mut scratch.agentlog(&["verify", "--anchor", "other"]), "holds no anchors");
}

#[test]
fn an_anchor_exposes_a_store_that_root_rolled_back() {
    let scratch = Scratch::new();
    anchor_to_file(&scratch);
    record_anchored(&scratch);
    let (log, earlier) =
        (scratch.store.join("store.log"), fs::read(scratch.store.join("store.log")).unwrap());
    let deleted = record_anchored(&scratch);
    fs::remove_dir_all(scratch.store.join("sessions").join(&deleted)).unwrap();
    fs::write(log, earlier).unwrap();
    assert_eq!(verdicts(&scratch, &[]), (json!(["complete"]), 0));
    assert_eq!(verdicts(&scratch, &["--anchor", "anchors"]), (json!(["complete", "missing"]), 1));
    expect(&scratch, &[&deleted[..8], "--anchor", "anchors"], "missing");

    configure(&scratch, "");
    let replacement = record(&scratch);
    expect(&scratch, &[&replacement], "complete");
    let report = expect(&scratch, &[&replacement, "--anchor", "anchors"], "tampered");
    assert_eq!(report["damage"]["flaw"], "replaced");
}

#[test]
fn an_anchor_exposes_a_store_that_was_wiped() {
    let scratch = Scratch::new();
    anchor_to_file(&scratch);
    record_anchored(&scratch);
    export_key(&scratch);
    fs::remove_dir_all(&scratch.store).unwrap();
    let args = ["--anchor", "anchors", "--key", "host.pub"];
    assert_eq!(verdicts(&scratch, &args), (json!(["missing"]), 1));
    succeed(&mut scratch.agentlog(&["key", "export"]));
    assert_eq!(verdicts(&scratch, &args), (json!(["missing"]), 1));

    // The new store has a new key, by which the true anchors are a stranger's.
    let id = record(&scratch);
    assert_eq!(verdicts(&scratch, &args[..2]), (json!(["untrusted", "untrusted"]), 1));
    let report = expect(&scratch, &[&id, "--anchor", "anchors"], "untrusted");
    assert!(report["detail"].as_str().unwrap().contains("anchors are signed by a key"));
}

#[test]
fn a_failed_delivery_is_sealed_and_retried_and_anchors_then_come_periodically() {
    let scratch = Scratch::new();
    anchor_to_command(&scratch, "exit 7");
    let mut run = start(&scratch);
    wait_until("the failure is sealed", || sealed(&scratch, "anchor_failed"));
    scratch.write("up", "");
    wait_until("the recovery is sealed", || sealed(&scratch, "anchor_recovered"));
    wait_until("more anchors come", || delivered(&scratch).matches("state open").count() > 2);
    assert!(delivered(&scratch).contains("block 0\n"));
    assert!(expect(&scratch, &["--anchor", "anchors"], "live")["anchored"].as_u64() > Some(0));
    scratch.write("done", "");
    assert!(run.wait().unwrap().success());
    wait_until("the close is anchored", || delivered(&scratch).contains("state closed"));
}

#[test]
fn a_hanging_command_holds_up_neither_the_agent_nor_the_close() {
    let scratch = Scratch::new();
    anchor_to_command(&scratch, "until test -e up; do sleep 0.1; done");
    expect(&scratch, &[&record(&scratch)], "complete");
    assert_eq!(delivered(&scratch), "");
    scratch.write("up", "");
    wait_until("the close is anchored", || delivered(&scratch).contains("state closed"));
}

#[test]
fn what_a_session_could_not_deliver_is_logged_and_the_next_one_delivers_it() {
    let scratch = Scratch::new();
    anchor_to_command(&scratch, "exit 7");
    let first = record(&scratch);
    let log = || fs::read_to_string(scratch.store.join("store.log")).unwrap();
    wait_until("the failure is logged", || log().contains("anchor_failed"));
    scratch.write("up", "");
    record_anchored(&scratch);
    let report = expect(&scratch, &[&first, "--anchor", "anchors"], "complete");
    assert_eq!(report["anchored"], report["blocks"].as_u64().unwrap() - 1);
    wait_until("the outbox is empty", || {
        fs::read_dir(scratch.store.join("outbox")).unwrap().count() == 0
    });
}

#[test]
fn settings_that_are_wrong_or_not_roots_stop_a_recording_from_starting() {
    let scratch = Scratch::new();
    let run = || scratch.agentlog(&["run", "--", "touch", "ran"]);
    for (settings, message) in [
        ("\nroot_onyl = true", "line 2"),
        ("[anchors]\nfile = 'here'", "absolute"),
        ("[anchors]\nfile = '/a'\ncommand = ['b']", "not to both"),
        ("[anchors]\ninterval_seconds = 0", "line 2"),
    ] {
        configure(&scratch, settings);
        refuse(&mut run(), message);
    }
    configure(&scratch, "\u{feff}# saved on another system\r\nroot_only = false\r\n");
    let settings = scratch.store.join("settings.toml");
    fs::set_permissions(&settings, Permissions::from_mode(0o666)).unwrap();
    refuse(&mut run(), "others can write");
    assert!(!scratch.work.join("ran").exists());
    fs::set_permissions(&settings, Permissions::from_mode(0o600)).unwrap();
    let output = run().output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
}
