//! Holds together, on the golden sessions, what is worked out in two ways.

use agentlog_ledger::event::{Line, Payload};
use serde_json::{Value, json};

use super::store::GoldenStore;

/// Fails when a field is added without a default, which old ledgers would then lack.
#[test]
fn every_golden_line_is_read_whole_by_its_type() {
    let rows = GoldenStore::new().rows("export --all");
    assert!(rows.len() > 100);
    for mut data in rows.into_iter().map(|mut row| row["data"].take()) {
        let line = Line::parse(&data.to_string());
        // One line is there to show that a reader passes over what it does not know.
        let is_from_later = data["kind"] == "kind_from_later";
        assert_eq!(matches!(line.payload, Payload::Unknown(_)), is_from_later, "{data}");
        if is_from_later {
            continue;
        }
        let fields = data.as_object_mut().unwrap();
        fields.retain(|name, _| !["kind", "time", "process"].contains(&name.as_str()));
        assert_eq!(json!(line.payload), data);
    }
}

#[test]
fn rust_and_sql_build_the_same_process_tree() {
    let store = GoldenStore::new();
    let in_sql = store.rows(
        "query --all \"SELECT session || ':p' || process AS uid, session || ':p' || parent AS parent, \
         pid, exe FROM processes WHERE ended IS NOT NULL ORDER BY uid\"",
    );
    let exits = store.json("export --all --kind exit --format ocsf");
    let row = |process: &Value| {
        let (parent, exe) = (&process["parent_process"]["uid"], &process["file"]["path"]);
        json!({"uid": process["uid"], "parent": parent, "pid": process["pid"], "exe": exe})
    };
    let mut in_rust: Vec<_> = exits.iter().filter_map(|it| it.get("process")).map(row).collect();
    in_rust.sort_by_key(|row| row["uid"].as_str().map(str::to_owned));
    assert!(in_sql.len() > 10);
    assert_eq!(in_rust, in_sql);
}
