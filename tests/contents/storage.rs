//! How contents are shared, guarded, checked and erased.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use super::{diff, files_in, holds, listed, sessions};
use crate::support::{Scratch, stderr, stdout, succeed};

/// Records a script, and returns the new session's folder.
fn record_as(scratch: &Scratch, uid: &str, script: &str) -> PathBuf {
    let earlier = sessions(scratch);
    succeed(&mut scratch.agentlog(&["run", "-q", "--user", uid, "--", "sh", "-ec", script]));
    sessions(scratch).into_iter().find(|session| !earlier.contains(session)).unwrap()
}

fn shared(one: &Path, other: &Path) -> usize {
    let inodes = |session: &Path| -> Vec<_> {
        files_in(&session.join("contents")).iter().map(|it| it.metadata().unwrap().ino()).collect()
    };
    let others = inodes(other);
    inodes(one).iter().filter(|inode| others.contains(inode)).count()
}

#[test]
fn one_users_sessions_share_what_is_unchanged_and_are_erased_alone() {
    let scratch = Scratch::new();
    (0..300).for_each(|at| scratch.write(&format!("{at:03}"), format!("file {at}\n")));
    scratch.write("000", "withdrawn\n");
    // A file that was written a moment ago is never taken on trust.
    record_as(&scratch, "0", "true");
    let first = record_as(&scratch, "0", "true");
    let strangers = record_as(&scratch, "61001", "true");
    scratch.write("000", "replaced\n");
    let second = record_as(&scratch, "0", "echo more >> 299");

    assert_eq!(shared(&first, &second), 2);
    assert_eq!(shared(&first, &strangers), 0);
    assert!(holds(&first, "withdrawn") && !holds(&second, "withdrawn"));

    fs::remove_dir_all(first.join("contents")).unwrap();
    assert!(diff(&scratch, &[]).ends_with(" file 299\n+more\n"));
    assert_eq!(diff(&scratch, &["--print", "299", "--start"]), "file 299\n");
    assert_eq!(diff(&scratch, &["--print", "200"]), "file 200\n");
}

#[test]
fn files_are_read_as_the_agent_and_stored_as_root() {
    let scratch = Scratch::new();
    scratch.write("roots", "for root alone\n");
    fs::set_permissions(scratch.path("roots"), fs::Permissions::from_mode(0o600)).unwrap();
    fs::write(scratch.home.join("outside"), "beyond a link\n").unwrap();
    scratch.write("plain", "plain\n");
    chown(&scratch.work, Some(61_001), None).unwrap();
    let script = r#"mv roots moved; ln -s ../outside link; ln -s .. up; mkfifo fifo
        for file in "$AGENTLOG_STORE"/sessions/*/contents/*; do
            [ -f "$file" ]; if rm -f "$file" || [ -w "$file" ]; then exit 1; fi
        done"#;
    let session = record_as(&scratch, "61001", script);

    let expected =
        ["link created", "moved created unreadable", "roots deleted unreadable", "up created"];
    assert_eq!(listed(&scratch, &[]), expected);
    assert!(!holds(&session, "for root alone") && !holds(&session, "beyond a link"));
    assert!(files_in(&session.join("contents")).iter().all(|it| it.metadata().unwrap().uid() == 0));
}

#[test]
fn changed_contents_are_refused_and_erased_ones_are_named() {
    let scratch = Scratch::new();
    scratch.record_shell("echo true > a; echo false > b");
    let contents = scratch.session().join("contents");
    let [one, other] = files_in(&contents).try_into().unwrap();
    fs::copy(one, other).unwrap();
    let output = scratch.agentlog(&["diff"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(stdout(&output).matches("diff --git").count(), 1);
    assert!(stderr(&output).contains("does not match its hash in the ledger"));

    fs::remove_dir_all(contents).unwrap();
    assert_eq!(listed(&scratch, &[]), ["a created erased", "b created erased"]);
    succeed(&mut scratch.agentlog(&["verify"]));
}

#[test]
fn a_store_inside_the_workspace_is_not_followed() {
    let mut scratch = Scratch::new();
    scratch.store = scratch.work.join("store");
    scratch.record_shell("echo x > file");
    assert_eq!(listed(&scratch, &[]), ["file created"]);
}
