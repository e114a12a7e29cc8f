//! The HTML report, in a real browser that has loopback as its only network.

use std::fs;

use serde_json::{Value, json};

use super::{HOSTILE, begin_story, export, intro, lines, python, said, story, tamper, whole_story};
use crate::evidence::forge;
use crate::evidence::tools::export_bundle;
use crate::support::{Scratch, isolated, succeed};

/// Opens `report.html`, follows its links, zooms, searches for `typed`, and prints.
pub fn browse(scratch: &Scratch, typed: &str) -> Value {
    let seen =
        isolated(|| succeed(python(scratch, "report_check.py").args(["report.html", typed])));
    let seen: Value = serde_json::from_str(&seen).unwrap();
    assert_eq!(seen["problems"], json!([]));
    let own = format!("file://{}", scratch.path("report.html"));
    assert!(seen["requests"].as_array().unwrap().iter().all(|url| *url == own), "{seen}");
    assert_eq!(seen["phone_width"], 390);
    seen
}

fn report(scratch: &Scratch, args: &[&str]) -> String {
    said(export(scratch, "html", &["-o", "report.html"]).args(args));
    fs::read_to_string(scratch.path("report.html")).unwrap()
}

#[track_caller]
pub fn assert_holds(text: &Value, parts: &[&str]) {
    let text = text.as_str().unwrap();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}

#[test]
fn the_report_tells_the_story_and_recorded_text_stays_text() {
    let scratch = Scratch::new();
    let id = whole_story(&scratch, HOSTILE);
    assert!(!report(&scratch, &[]).contains(['\u{1b}', '\u{202e}']));
    let seen = browse(&scratch, "ONERROR write ~/w/");
    let sections = &seen["sections"];
    let shown = r"=1+1\x1b[2J\n\u{202e}</script><img src=x onerror=alert(1)>";
    assert_holds(&sections["verdict"], &["has gaps", "2 lost"]);
    assert_holds(&sections["summary"], &[shown, "rotate ~/.aws/credentials"]);
    assert_holds(&sections["findings"], &["credential_read", "sh -c sync", "approved by user"]);
    assert_holds(&sections["calls"], &["sync", "approved by user", "drop.example"]);
    assert_holds(&sections["grants"], &["approval, by user"]);
    assert_holds(&sections["hosts"], &["drop.example", "18,000"]);
    assert_holds(&sections["changes"], &[shown, "/h/.bashrc"]);
    assert_holds(&sections["check"], &[&id]);
    assert_holds(&sections["hosts"], &["This may not be all: the recording lost 2 events"]);
    assert_eq!(seen["injected"], 0);
    assert_eq!(seen["dead_links"], json!([]));
    assert_eq!(seen["paper"], json!({"dark": 0x13, "light": 0xff}));

    assert_eq!(seen["periods"][0], "03:04:05.000 to 03:04:33.000 UTC");
    assert_holds(&seen["periods"][1], &["03:04:14.", "03:04:20."]);
    assert_eq!(seen["periods"][2], seen["periods"][0]);
    assert_eq!(seen["results"], json!([format!("open write /h/w/{shown}")]));
    assert_holds(&seen["detail"], &[shown, "03:04:13.000", "#12"]);
    assert_eq!(seen["shut_on_paper"], 0);
}

#[test]
fn a_script_that_got_into_the_page_would_not_run() {
    let scratch = Scratch::new();
    whole_story(&scratch, "box");
    let page = report(&scratch, &[]);
    scratch.write("report.html", page.replace("<main", "<script>alert(1)</script><main"));
    let seen =
        isolated(|| succeed(python(&scratch, "report_check.py").args(["report.html", "sh"])));
    assert!(seen.contains("Content Security Policy") && !seen.contains("a dialog"), "{seen}");
}

#[test]
fn diffs_are_scrubbed_and_go_with_the_contents() {
    let scratch = Scratch::new();
    scratch.write("app.py", "limit = 1\n");
    scratch.write("edit", "limit = 2 # <b>\nlogin --password FAKE1234567890abcdef\n");
    scratch.record_shell("cat edit >app.py");
    let page = report(&scratch, &[]);
    assert!(page.contains("The record is complete and verified"));
    assert!(
        page.contains("-limit = 1\n")
            && page.contains("+limit = 2 # &#60;b&#62;\n+login --password ")
    );
    assert!(!page.contains("FAKE1234567890abcdef"));
    export_bundle(&scratch, "b.tar", &["--no-contents"]);
    let page = report(&scratch, &["b.tar"]);
    assert!(page.contains("app.py") && !page.contains("limit = "));
}

#[test]
fn a_doubtful_record_says_so_first() {
    let scratch = Scratch::new();
    let mut session = begin_story(&scratch, "box");
    let page = report(&scratch, &[]);
    assert!(page.contains("was interrupted") && page.contains("Record: interrupted"));
    assert!(page.contains("unknown, as the record cannot prove it"));
    session.close("ended");
    export_bundle(&scratch, "b.tar", &["--kind", "connect"]);
    let page = report(&scratch, &["b.tar"]);
    assert!(page.contains("withheld from this bundle") && page.contains("Connections: withheld"));
    assert!(
        page.contains("cannot tell, as lines are withheld") && page.contains("Record: redacted")
    );
    tamper(&session);
    assert!(report(&scratch, &["--unverified"]).contains("has been tampered with"));
}

#[test]
fn a_flood_of_long_text_cannot_swell_the_page_or_hide_a_finding() {
    let scratch = Scratch::new();
    let long = "<&\"".repeat(200);
    let noise = (3..1500).flat_map(|n| {
        let text = format!("{n}{long}");
        lines(&json!([
            [0, n, "fork", {"parent": 1, "pid": n}],
            [0, n, "exec", {"path": "/bin/x", "argv": ["x", text], "cwd": "/h/w"}],
            [0, n, "open", {"path": format!("/h/w/{text}"), "access": "write"}],
            [0, n, "connect", {"protocol": "tcp", "address": "192.0.2.9", "port": 1, "socket": n, "outcome": "established"}],
            [0, n, "server_name", {"socket": n, "host": text, "source": "tls"}],
            [0, n, "listen", {"protocol": "tcp", "address": "0.0.0.0", "port": n, "outcome": "established"}],
            [0, 0, "warning", {"code": "x", "message": text}],
        ]))
    });
    forge::session(&scratch, &[intro("box"), noise.collect(), story()].concat());
    let size = report(&scratch, &[]).len();
    assert!((3_000_000..10_000_000).contains(&size), "{size}");
    let seen = browse(&scratch, ".aws/credentials");
    assert!(seen["elements"].as_u64().unwrap() < 20_000);
    assert_holds(&seen["sections"]["findings"], &["credential_read"]);
    for section in ["results", "timeline", "hosts", "changes"] {
        assert_holds(&seen["sections"][section], &["Left out for size"]);
    }
}
