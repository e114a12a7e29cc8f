//! OCSF events, against the published schema and against what happened.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{HOSTILE, exported, python, whole_story};
use crate::evidence::tools::export_bundle;
use crate::support::{Scratch, succeed};

/// What the schema has against each event.
fn complaints(scratch: &Scratch, events: &[Value]) -> Vec<String> {
    scratch.write("events", events.iter().map(|event| format!("{event}\n")).collect::<String>());
    succeed(python(scratch, "ocsf_check.py").arg("events")).lines().map(Into::into).collect()
}

#[test]
fn every_class_fits_the_published_schema() {
    let scratch = Scratch::new();
    whole_story(&scratch, HOSTILE);
    let mut events = exported(&scratch, "ocsf", &[]);
    let classes: BTreeSet<_> = events.iter().map(|it| it["class_uid"].as_u64().unwrap()).collect();
    assert_eq!(classes, [0, 1001, 1007, 2004, 4001, 4003, 6003].into());

    // With the host, the user and the start of each process and socket withheld.
    export_bundle(&scratch, "b.tar", &["--redact-kind", "host,user,adopt,fork,connect,accept"]);
    events.extend(exported(&scratch, "ocsf", &["b.tar"]));
    events.extend(exported(&scratch, "ocsf", &["b.tar", "--kind", "connect"]));
    let recorded = Scratch::new();
    recorded.record_shell("mkdir d; ln -s d l; echo x >d/f; mv d/f g; rm -r d; kill -0 $$");
    events.extend(exported(&recorded, "ocsf", &[]));

    let mut broken = events[0].clone();
    broken["no_such_field"] = 1.into();
    let mut complaints = complaints(&scratch, &[&events[..], &[broken]].concat());
    assert!(complaints.pop().unwrap().contains("no_such_field"));
    assert_eq!(complaints.len(), events.len());
    for (event, complaint) in events.iter().zip(complaints) {
        assert_eq!(complaint, "[]", "{event}");
        // The schema checks neither sum.
        let number = |name| event[name].as_u64().unwrap();
        assert_eq!(number("type_uid"), number("class_uid") * 100 + number("activity_id"));
        assert_eq!(number("category_uid"), number("class_uid") / 1000);
    }
}

#[test]
fn events_say_what_happened_and_lead_back_to_the_ledger() {
    let scratch = Scratch::new();
    let id = whole_story(&scratch, "box");
    let events = exported(&scratch, "ocsf", &[]);
    let at = |second: i64, pointers: &str| -> Value {
        let is_then = |event: &&Value| event["time"] == (1_767_323_045 + second) * 1000;
        let event = events.iter().filter(is_then).find(|it| it["class_uid"] != 2004).unwrap();
        pointers.split(' ').map(|pointer| json!(event.pointer(pointer))).collect()
    };
    let expected = [
        (2, "/type_uid /api/operation /api/request/uid", json!([600399, "shell", "c1"])),
        (5, "/type_uid /process/pid /process/cmd_line", json!([100701, 101, "sh -c sync"])),
        (6, "/status_id /status_code /process/name", json!([2, "ENOENT", "none"])),
        (7, "/type_uid /file/name /actor/process/name", json!([100114, "credentials", "sh"])),
        (7, "/metadata/correlation_uid /metadata/sequence", json!([id, 11])),
        (9, "/type_uid /file/path /file_result/path", json!([100105, "/h/w/a", "/h/.bashrc"])),
        (13, "/type_uid /answers/0/rdata /rcode_id", json!([400302, "192.0.2.1", 0])),
        (14, "/type_uid /status_id /dst_endpoint/hostname", json!([400101, 0, "drop.example"])),
        (16, "/type_uid /cumulative_traffic/bytes_out", json!([400102, 18000])),
        (17, "/type_uid /dst_endpoint/name", json!([400105, "/run/x.sock"])),
        (20, "/src_endpoint/ip /cumulative_traffic/bytes_out", json!(["::1", 30])),
        (24, "/type_uid /process/pid /exit_code", json!([100702, 101, 3])),
        (26, "/severity /unmapped/line/counts/open", json!(["Medium", 2])),
    ];
    for (second, pointers, values) in expected {
        assert_eq!(at(second, pointers), values, "{pointers} at {second}");
    }
    let findings = Vec::from_iter(events.iter().filter(|event| event["class_uid"] == 2004));
    assert!(!findings.is_empty());
    for finding in findings {
        assert!(
            finding["finding_info"]["desc"].as_str().is_some_and(|it| it.len() > 20),
            "{finding}"
        );
    }
    let uids: BTreeSet<_> = events.iter().map(|it| it["metadata"]["uid"].as_str()).collect();
    assert_eq!(uids.len(), events.len());
    let expected = "SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM findings)";
    assert_eq!(json!(events.len()), scratch.value(expected));
}
