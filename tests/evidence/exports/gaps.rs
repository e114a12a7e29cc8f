//! An export of a record that is not whole says so in the file itself.

use serde_json::{Value, json};

use super::{begin_story, export, exported, files_below, intro, lines, said, whole_story};
use crate::evidence::forge;
use crate::evidence::tools::export_bundle;
use crate::support::{Scratch, succeed};

fn redacted() -> Scratch {
    let scratch = Scratch::new();
    whole_story(&scratch, "box");
    export_bundle(&scratch, "b.tar", &["--redact-kind", "connect,rename"]);
    scratch
}

/// What each file of a Parquet export says of the record.
fn parquet_notes(scratch: &Scratch, args: &[&str]) -> Vec<Option<String>> {
    said(export(scratch, "parquet", &["-o", "set"]).args(args));
    let (set, database) = (scratch.work.join("set"), duckdb::Connection::open_in_memory().unwrap());
    let sql = "SELECT max(decode(value)) FROM parquet_kv_metadata(?) WHERE key = 'agentlog'";
    let note = |file: &String| {
        database.query_row(sql, [set.join(file).to_str()], |row| row.get(0)).unwrap()
    };
    let notes =
        Vec::from_iter(files_below(&set).iter().filter(|it| it.ends_with(".parquet")).map(note));
    assert!(notes.len() >= 12);
    notes
}

#[test]
fn every_row_of_a_redacted_bundle_has_the_verdict_and_the_withheld_counts() {
    let (scratch, counts) = (redacted(), json!({"connect": 2, "rename": 1}));
    for (format, place, withheld) in [
        ("jsonl", "", counts.clone()),
        ("ocsf", "/unmapped", counts.clone()),
        ("timesketch", "", counts.to_string().into()),
    ] {
        let rows = exported(&scratch, format, &["b.tar"]);
        assert!(rows.len() > 20);
        for said in rows.iter().map(|row| row.pointer(place).unwrap()) {
            assert_eq!((&said["verdict"], &said["withheld"]), (&json!("complete"), &withheld));
        }
        assert!(!succeed(&mut export(&scratch, format, &[])).contains("withheld"), "{format}");
    }
    let csv = succeed(&mut export(&scratch, "csv", &["b.tar"]));
    assert!(csv.lines().next().unwrap().ends_with(",verdict,data,withheld"));
    assert!(csv.lines().skip(1).all(|row| row.ends_with(r#""{""connect"":2,""rename"":1}""#)));

    let note = json!({"verdict": "complete", "withheld": counts, "lost": {"open": 2}}).to_string();
    assert!(parquet_notes(&scratch, &["b.tar"]).iter().all(|it| it.as_ref() == Some(&note)));
}

#[test]
fn an_export_is_empty_only_if_the_record_is_whole() {
    let only = |rows: Vec<Value>| <[Value; 1]>::try_from(rows).unwrap()[0].clone();
    let event = only(exported(&redacted(), "ocsf", &["b.tar", "--kind", "connect"]));
    assert_eq!(event["unmapped"]["withheld"]["connect"], 2);

    let unfinished = Scratch::new();
    begin_story(&unfinished, "box");
    let row = only(exported(&unfinished, "jsonl", &["--kind", "mknod"]));
    assert_eq!((&row["kind"], &row["verdict"]), (&json!("record"), &json!("interrupted")));

    let whole = Scratch::new();
    forge::session(&whole, &[intro("box"), lines(&json!([[0, 1, "adopt", {"pid": 1}]]))].concat());
    assert!(exported(&whole, "jsonl", &["--kind", "mknod"]).is_empty());
    assert!(parquet_notes(&whole, &[]).iter().all(Option::is_none));
}
