//! Scripts that are run, and read afterwards.

use serde_json::json;

use super::{Paused, diff, holds};
use crate::support::{Scratch, stderr};

#[test]
fn a_deleted_script_can_be_read() {
    let scratch = Scratch::new();
    scratch.write("node_modules/pad/install", "#!/bin/sh\n: first\n");
    std::fs::write(scratch.home.join("old.sh"), ": older than the session\n").unwrap();
    let mut session = Paused::start(
        &scratch,
        "chmod +x node_modules/pad/install; node_modules/pad/install; node_modules/pad/install
        sh ../old.sh; echo data > ../data; python3 -c 'open(\"../data\")' ../data
        echo ': second' > ../second; sh -e ../second
        echo '\"third\"' > ../third.py; python3 -W ignore ../third.py
        read _; rm -r node_modules ../second ../third.py",
    );
    session.resume_after(&scratch, 3, "script");
    session.finish();

    assert_eq!(diff(&scratch, &["--print", "node_modules/pad/install"]), "#!/bin/sh\n: first\n");
    assert_eq!(diff(&scratch, &["--print", "../second"]), ": second\n");
    let hash = scratch.value("SELECT hash FROM scripts WHERE path LIKE '%third.py'");
    assert_eq!(diff(&scratch, &["--print", hash.as_str().unwrap()]), "\"third\"\n");
    assert_eq!(scratch.value("SELECT count(*) FROM scripts WHERE NOT stale"), 3);
    assert!(!holds(&scratch.session(), "older") && !holds(&scratch.session(), "data"));
}

#[test]
fn a_script_that_deletes_itself_at_once_is_still_read() {
    let scratch = Scratch::new();
    scratch.write("sync.sh", "");
    let script = "echo 'rm $0' > ../quick.sh; sh sync.sh; read _; sh ../quick.sh";
    let mut session = Paused::start(&scratch, script);
    session.resume_after(&scratch, 1, "script");
    session.finish();
    assert_eq!(diff(&scratch, &["--print", "../quick.sh"]), "rm $0\n");
}

#[test]
fn a_script_that_cannot_be_read_is_said_to_be_missed() {
    let scratch = Scratch::new();
    scratch.record_shell("echo : > ../gone; exec 3< ../gone; rm ../gone; sh /proc/self/fd/3");
    let gone = scratch.home.join("gone");
    assert_eq!(
        scratch.query("SELECT path, missed FROM scripts"),
        [json!({"path": gone, "missed": "gone"})]
    );
    let output = scratch.agentlog(&["diff", "--print", "../gone"]).output().unwrap();
    assert!(!output.status.success() && stderr(&output).contains("gone before it could be read"));
}
