//! What `diff` prints for a whole session.

use std::fs;

use super::{Paused, diff, holds, listed, wait_for_lines};
use crate::support::{AGENTLOG, Scratch, stderr, stdout, succeed};

fn shell(scratch: &Scratch, script: &str) -> String {
    succeed(scratch.command("bash").args(["-euc", script, AGENTLOG]))
}

#[test]
fn git_applies_every_kind_of_change() {
    let scratch = Scratch::new();
    shell(
        &scratch,
        r"seq 100 > edited; printf a > unended; printf 'a\r\nb\r\n' > crlf; printf '\0old' > binary
        mkdir -p moved/deep to_file; echo m > moved/deep/m; echo f > to_file/f; : > empty
        for name in deleted mode to_link to_folder emptied same; do echo $name > $name; done
        echo x > 'a b'; ln -s edited link; ln -s edited from_link; cp -a . ../before",
    );
    let script = r#"sed -i 's/^10$/ten/; /^90$/d' edited; printf b >> unended; printf 'c\r\n' >> crlf
        head -c 5000 /dev/urandom > binary; printf '\0' > new_binary; : > new_empty; : > emptied
        rm deleted empty from_link; echo plain > from_link; chmod +x mode; touch same
        ln -sfn nowhere link; ln -sf /etc/passwd to_link; mv moved elsewhere
        rm -r to_folder to_file; mkdir to_folder; echo in > to_folder/in; echo file > to_file
        for name in 'a b' 'q"\' $'tab\tline\n' $'\xff' $'\xfe' '\xff' é -dash 'end '; do
            printf 'caf\xe9\n' >> "./$name"
        done"#;
    scratch.record(&["bash", "-euc", script]);

    let output = scratch.agentlog(&["diff"]).output().unwrap();
    assert_eq!((output.status.code(), stderr(&output).as_str()), (Some(0), ""));
    assert!(!stdout(&output).contains("same"));
    fs::write(scratch.home.join("patch"), output.stdout).unwrap();
    shell(
        &scratch,
        r#"same() {
            diff -r --no-dereference "$1" "$2" >&2
            [ "$(cd "$1"; find . -type f -perm -100)" = "$(cd "$2"; find . -type f -perm -100)" ]
        }
        cp -a ../before ../replayed; cd ../replayed
        git apply ../patch; same . ../work
        "$0" diff --path edited --path binary --path mode --path crlf | git apply --reverse
        for name in edited binary crlf; do cmp $name ../before/$name; done; [ ! -x mode ]"#,
    );
}

#[test]
fn a_temporary_file_renamed_into_place_is_one_edit() {
    let scratch = Scratch::new();
    scratch.write("file", "old\n");
    scratch.record_shell("echo new > file.tmp; mv file.tmp file; echo x > brief; rm brief");
    let rows = scratch.query("SELECT path, change, witnessed FROM changes");
    let edit =
        serde_json::json!({"path": scratch.path("file"), "change": "modified", "witnessed": true});
    assert_eq!(rows, [edit]);
    assert!(diff(&scratch, &[]).ends_with("--- a/file\n+++ b/file\n@@ -1 +1 @@\n-old\n+new\n"));
}

#[test]
fn control_characters_are_escaped_on_a_terminal_and_exact_in_a_pipe() {
    let scratch = Scratch::new();
    scratch.record_shell(r"printf '\033]0;title\007\n' > file");
    for args in ["diff", "diff --print file"] {
        assert!(shell(&scratch, &format!("\"$0\" {args}")).contains("\x1b]0;title\x07\n"));
        let spawn = "import pty, sys; pty.spawn(sys.argv[1:])";
        let shown = shell(&scratch, &format!("python3 -c '{spawn}' \"$0\" {args}"));
        assert!(shown.contains(r"\x1b]0;title\x07") && !shown.contains("\x1b]"), "{shown:?}");
    }
}

#[test]
fn ignore_rules_are_those_of_the_start() {
    let scratch = Scratch::new();
    scratch.write(".gitignore", "\u{feff}*.log\r\n/build/\r\n");
    scratch.write("sub/.gitignore", "!kept.log\n");
    scratch.write(".agentlogignore", "private\n");
    scratch.write("target/CACHEDIR.TAG", "");
    scratch.write("source", "old\n");
    scratch.record_shell(
        "mkdir build node_modules .git; echo source >> .gitignore; echo new > source
        for name in a.log sub/b.log sub/kept.log build/a node_modules/a .git/a target/a private; do
            echo x > $name
        done",
    );
    let expected = [".gitignore modified", "source modified", "sub/kept.log created"];
    assert_eq!(listed(&scratch, &[]), expected);
}

#[test]
fn credentials_and_large_files_are_named_but_never_stored() {
    let scratch = Scratch::new();
    scratch.write(".gitignore", ".env\n");
    scratch.write(".env", "A=fake-first-secret\n");
    scratch.write(".npmrc", "fake-second-secret\n");
    scratch.write("large", vec![b'x'; 5 << 20]);
    scratch.record_shell("cp .env notes; echo x >> .env; echo x >> large; touch .npmrc");
    let expected =
        [".env modified credential", "large modified too_large", "notes created credential"];
    assert_eq!(listed(&scratch, &[]), expected);
    assert!(!holds(&scratch.session(), "-secret"));
    let differ = "SELECT (before ->> 'fingerprint') <> (after ->> 'fingerprint') FROM changes";
    assert_eq!(scratch.value(&format!("{differ} WHERE path LIKE '%.env'")), true);

    let output = scratch.agentlog(&["diff"]).output().unwrap();
    assert_eq!(stdout(&output), "");
    assert!(stderr(&output).contains(".env was modified, but has no diff: it holds credentials"));
}

#[test]
fn a_home_directory_is_not_copied() {
    let scratch = Scratch::new();
    scratch.write("untouched", "a private letter\n");
    scratch.write("edited", "old\n");
    scratch.write("deleted", "old\n");
    let script = "cd work; echo new > edited; rm deleted; echo new > new; echo x > t; rm t
        mkdir d; chmod 700 d; mv d e; rmdir e; echo a hidden token > ../.state";
    succeed(scratch.agentlog(&["run", "--", "sh", "-ec", script]).current_dir(&scratch.home));
    let expected =
        ["work/deleted deleted not_copied", "work/edited modified not_copied", "work/new created"];
    assert_eq!(listed(&scratch, &[]), expected);
    assert!(!holds(&scratch.session(), "letter") && !holds(&scratch.session(), "token"));
    assert!(stderr(&scratch.agentlog(&["diff"]).output().unwrap()).contains("is not copied"));
}

#[test]
fn a_change_from_outside_the_session_is_marked() {
    let scratch = Scratch::new();
    let mut session = Paused::start(&scratch, "echo x > own; read _");
    wait_for_lines(&scratch, 1, "snapshot");
    scratch.write("other", "x\n");
    let live = scratch.agentlog(&["diff"]).output().unwrap();
    assert!(stderr(&live).contains("later changes are missing"), "{}", stderr(&live));
    session.resume_after(&scratch, 1, "snapshot");
    session.finish();
    let unwitnessed = scratch.value("SELECT path FROM changes WHERE NOT witnessed");
    assert_eq!(unwitnessed, scratch.path("other"));
    let warnings = stderr(&scratch.agentlog(&["diff"]).output().unwrap());
    assert!(warnings.contains("other was created, but the session was not seen"), "{warnings}");
}

#[test]
fn a_mass_deletion_is_all_the_sessions_own() {
    let scratch = Scratch::new();
    // Long names, so that their touches do not all fit in the recorder's memory.
    let folder = vec!["d".repeat(200); 10].join("/");
    (0..700).for_each(|at| scratch.write(&format!("top/{folder}/{at}"), "x\n"));
    scratch.record_shell("rm -r top");
    let deleted = "SELECT count(*) FROM changes WHERE change = 'deleted' AND missed IS NULL";
    assert_eq!(scratch.value(&format!("{deleted} AND witnessed")), 700);
}
