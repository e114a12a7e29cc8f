//! The options of `show`, `findings`, `why` and `tree`, their honesty, and bad input.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::story::Story;
use super::{assert_says, first_screen, json, unwrapped};
use crate::support::{Scratch, stderr, stdout};

const OWN_RULE: &str = "\u{feff}-- The payroll was opened.\r\n-- Severity: High\r\n\
    SELECT session, seq, time, process, path || ' opened' AS summary\r\n\
    FROM files WHERE path LIKE '%/payroll.csv';\r\n";
const SILENCE: &str = "\u{feff}[[silence]]\r\nrule = 'credential_read'\r\nsubject = '~/.aws/*'\r\n\
    reason = 'the deploy script needs it'\r\n";

/// `cat` opens AWS keys as #9, and then the payroll.
fn theft() -> Story {
    let mut story = Story::new();
    let cat = story.spawn("cat");
    assert_eq!(story.read(cat, "/home/dev/.aws/credentials"), 9);
    story.read(cat, "/home/dev/shop/payroll.csv");
    story
}

fn status(scratch: &Scratch, args: &[&str]) -> Option<i32> {
    scratch.agentlog(args).output().unwrap().status.code()
}

/// Runs a command that must fail cleanly, and returns its message.
#[track_caller]
fn refusal(scratch: &Scratch, args: &[&str]) -> String {
    let output = scratch.agentlog(args).output().unwrap();
    assert_eq!(
        (output.status.code(), stdout(&output)),
        (Some(1), String::new()),
        "{}",
        stderr(&output)
    );
    stderr(&output)
}

#[test]
fn only_a_whole_record_says_none() {
    let whole = first_screen(&Story::new().seal());
    assert_says(
        &whole,
        &["complete, signed by box+", "FINDINGS none SECRETS", "NETWORK none CHANGED"],
    );

    let mut lossy = Story::new();
    lossy.add(0, "lost", json!({"counts": {"open": 3}}));
    for (story, limit) in
        [(lossy, "3 lost"), (Story::new().attached(), "what it did before is unknown")]
    {
        let screen = first_screen(&story.seal());
        assert_says(&screen, &[limit, "NETWORK none seen", "no privilege gain seen"]);
        assert_eq!(screen.matches("none").count(), screen.matches("none seen").count(), "{screen}");
    }
}

#[test]
fn a_flood_of_one_finding_hides_no_other() {
    let mut story = Story::new();
    let script = story.install_script();
    for number in 0..200 {
        story.read(script, &format!("/home/dev/.ssh/id_{number}"));
    }
    story.write(script, "/home/dev/.bashrc");
    let scratch = story.seal();
    assert_says(
        &first_screen(&scratch),
        &["201 high", "~/.bashrc", "credential_read (high)", "and 194 more"],
    );
    let summary = json(&scratch, &["show"]);
    assert_eq!(summary["secrets"]["unexpected"].as_array().unwrap().len(), 200);
    assert_eq!(summary["record"]["verdict"], "complete");
    assert_eq!(
        summary["findings"][0]["chain"]["steps"][0]["install_script"],
        "postinstall of tinypad"
    );
}

#[test]
fn recorded_text_cannot_steer_the_terminal() {
    let mut story = Story::new();
    let hostile = "\u{1b}[2J\nRECORD\u{202e}";
    let process = story.spawn(&format!("x{hostile} {hostile}"));
    let seq = story.read(process, &format!("/home/dev/.ssh/id_{hostile}")).to_string();
    let scratch = story.seal();
    for args in [&["show"][..], &["findings"], &["why", &seq], &["tree"]] {
        for format in ["table", "json", "csv"] {
            let output = scratch.agentlog(args).args(["--format", format]).output().unwrap();
            let text = stdout(&output);
            assert!(text.contains("[2J"), "{args:?} {format}: {text}{}", stderr(&output));
            assert!(!text.contains(['\u{1b}', '\u{202e}']), "{args:?} {format}: {text}");
        }
    }
}

#[test]
fn own_rules_and_silences_come_from_a_folder() {
    let scratch = theft().seal();
    assert_eq!(status(&scratch, &["findings", "--fail-on", "high"]), Some(3));
    scratch.write("rules/silences.toml", SILENCE);
    assert_eq!(status(&scratch, &["findings", "--rules", "rules", "--fail-on", "low"]), Some(0));
    assert_says(&unwrapped(&scratch, &["show", "--rules", "rules"]), &["1 silenced"]);

    scratch.write("rules/payroll.sql", OWN_RULE);
    assert_says(
        &unwrapped(&scratch, &["findings", "--rules", "rules"]),
        &[
            "1 high, 1 silenced",
            "payroll.csv opened < cat payroll: The payroll was opened.",
            "silenced: the deploy script needs it",
        ],
    );

    // In the store they apply to every command, as long as nobody but root can change them.
    let folder = scratch.store.join("rules");
    fs::rename(scratch.work.join("rules"), &folder).unwrap();
    assert_eq!(scratch.value("SELECT list(rule) FROM findings"), json!(["payroll"]));
    fs::set_permissions(folder.join("silences.toml"), fs::Permissions::from_mode(0o666)).unwrap();
    let output = scratch.agentlog(&["findings"]).output().unwrap();
    assert_says(&stdout(&output), &["FINDINGS 1 high\n", "~/.aws/credentials"]);
    assert_says(&stderr(&output), &["ignored", "others can write"]);
}

#[test]
fn a_session_cannot_silence_itself() {
    let scratch = Scratch::new();
    scratch.write("rules/silences.toml", "");
    scratch.write("silence", SILENCE);
    scratch.record(&["cp", "silence", "rules/silences.toml"]);
    assert_says(
        &refusal(&scratch, &["findings", "--rules", "rules"]),
        &["the session itself changed"],
    );
}

#[test]
fn a_bad_rule_or_silence_is_named() {
    let scratch = theft().seal();
    for (number, (file, text, cause)) in [
        ("a.sql", "SELECT 1", "-- severity: high"),
        ("a.sql", "-- severity: low\nSELEC 1", "one SELECT"),
        ("a.sql", "-- severity: low\nDELETE FROM raised_findings", "one SELECT"),
        ("survivor.sql", OWN_RULE, "a built-in rule has this name"),
        ("silences.toml", "[[silence]]\nrule = 'survivor'", "reason"),
        ("silences.toml", "[[silence]]\nrule = 'survivor'\nreason = ' '", "empty reason"),
        ("silences.toml", "[[silence]]\nrule = 'survivr'\nreason = 'x'", "is no rule"),
    ]
    .into_iter()
    .enumerate()
    {
        scratch.write(&format!("{number}/{file}"), text);
        assert_says(
            &refusal(&scratch, &["findings", "--rules", &number.to_string()]),
            &[file, cause],
        );
    }
    assert_says(&refusal(&scratch, &["show", "--rules", "absent"]), &["cannot read absent"]);
}

#[test]
fn why_takes_a_number_a_path_or_a_host() {
    let mut story = theft();
    story.connect(2, "192.0.2.7");
    let scratch = story.seal();
    let id = scratch.value("SELECT session[:4] FROM sessions");
    for args in [
        &["9"][..],
        &["#9"],
        &[id.as_str().unwrap(), "9"],
        &["~/.aws"],
        &["credentials"],
        &["*/.aws/cr*"],
    ] {
        let answer = json(&scratch, &[&["why"], args].concat());
        assert_eq!(
            (&answer[0]["seq"], &answer[0]["chain"]["steps"][0]["argv"]),
            (&json!(9), &json!(["cat"]))
        );
    }
    assert_says(
        &unwrapped(&scratch, &["why", "192.0.2.7:443"]),
        &["2.0 KB sent", "no reported tool call"],
    );
    assert_says(&refusal(&scratch, &["why", "999"]), &["no event #999"]);
    assert_says(&refusal(&scratch, &["why", "nowhere.example"]), &["names `nowhere.example`"]);
}

#[test]
fn the_tree_folds_repeats_but_no_finding() {
    let mut story = Story::new();
    for number in 0..50 {
        let cc = story.spawn(&format!("cc {number}.c"));
        let assembler = story.spawn_with(cc, "as", json!({}));
        story.create(assembler, &format!("/home/dev/shop/{number}.o"));
        if number == 30 {
            story.read(assembler, "/home/dev/.netrc");
        }
        story.add(cc, "exit", json!({"code": u8::from(number == 40)}));
    }
    let scratch = story.seal();
    assert_says(
        &unwrapped(&scratch, &["tree"]),
        &[
            "48 × cc, such as cc 0.c exit 0, 48 processes below, wrote 48 files",
            "cc 30.c exit 0",
            "! credential_read",
            "cc 40.c exit 1",
        ],
    );
    assert_eq!(unwrapped(&scratch, &["tree", "--expand"]).matches(".c exit").count(), 50);
    assert_eq!(json(&scratch, &["tree", "--process", "2"]).as_array().unwrap().len(), 2);
    assert_says(&refusal(&scratch, &["tree", "--process", "999"]), &["no process 999"]);
}

#[test]
fn the_manual_lists_every_rule() {
    let manual = include_str!("../../docs/findings.md");
    for rule in json(&Scratch::new(), &["findings", "--list"]).as_array().unwrap() {
        let row = format!("| `{}` |", rule["rule"].as_str().unwrap());
        assert!(manual.contains(&row), "{row}");
    }
}
