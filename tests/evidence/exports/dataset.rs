//! The Parquet data set and the shelf of bundles, in a folder.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use super::{HOSTILE, begin_story, export, files_below, lines, said, tamper, whole_story};
use crate::evidence::tools::{expect, export_bundle, refuse};
use crate::support::Scratch;

#[track_caller]
fn ship(scratch: &Scratch, args: &[&str]) -> String {
    said(export(scratch, "parquet", &["-o", "set"]).args(args))
}

/// A query's rows from a DuckDB that knows only the data set. `$rows` is one of its views.
#[track_caller]
fn read(scratch: &Scratch, view: &str, sql: &str) -> Vec<Value> {
    let files = format!("'{}/set/view={view}/*/*/*.parquet'", scratch.work.display());
    let sql = sql.replace("$rows", &format!("read_parquet({files}, hive_partitioning = true)"));
    let database = duckdb::Connection::open_in_memory().unwrap();
    let mut query =
        database.prepare(&format!("SELECT to_json(row)::TEXT FROM ({sql}) row")).unwrap();
    let rows = query.query_map([], |row| row.get::<_, String>(0)).unwrap();
    rows.map(|row| serde_json::from_str(&row.unwrap()).unwrap()).collect()
}

#[track_caller]
fn count(scratch: &Scratch, view: &str) -> usize {
    read(scratch, view, "SELECT session FROM $rows").len()
}

/// Changes whenever a file is written again.
fn state(scratch: &Scratch) -> Vec<(u64, i64, String)> {
    let stamp = |name: String| {
        let status = fs::metadata(scratch.work.join(&name)).unwrap();
        (status.ino(), status.mtime_nsec(), name)
    };
    files_below(&scratch.work).into_iter().map(stamp).collect()
}

#[test]
fn every_view_has_the_rows_and_columns_that_query_gives() {
    let scratch = Scratch::new();
    let id = whole_story(&scratch, "box");
    assert!(ship(&scratch, &[]).contains("1 session, 1 added"));
    let files = files_below(&scratch.work.join("set"));
    assert!(files.contains(&format!("view=files/day=2026-01-02/session_host=box/{id}.parquet")));
    let views: Vec<_> =
        files.iter().filter_map(|name| name.strip_prefix("view=")?.split('/').next()).collect();
    assert!(views.len() >= 12, "{views:?}");
    for view in views {
        let digest =
            |rows: &str| format!("SELECT to_json(r)::TEXT AS line FROM ({rows}) r ORDER BY ALL");
        let stored =
            read(&scratch, view, &digest("SELECT * EXCLUDE (view, day, session_host) FROM $rows"));
        assert_eq!(stored, scratch.query(&digest(&format!("FROM {view}"))), "{view}");
    }
}

#[test]
fn a_hostile_host_name_stays_one_partition_value() {
    let scratch = Scratch::new();
    let hosts = ["../../../../x", "a/day=1999-01-01", "..", "50%2F *", HOSTILE];
    for host in hosts {
        whole_story(&scratch, host);
    }
    ship(&scratch, &["--all"]);
    for name in files_below(&scratch.home).iter().filter(|name| name.ends_with(".parquet")) {
        assert!(name.starts_with("work/set/view=") && name.split('/').count() == 6, "{name}");
    }
    let same = "SELECT count(*) AS n FROM $rows WHERE host = session_host AND day = '2026-01-02'";
    assert_eq!(read(&scratch, "sessions", same), [json!({"n": hosts.len()})]);
}

#[test]
fn a_repeat_run_adds_only_what_is_new() {
    let scratch = Scratch::new();
    whole_story(&scratch, "box");
    ship(&scratch, &["--all"]);
    let before = state(&scratch);
    whole_story(&scratch, "box");
    assert!(ship(&scratch, &["--all"]).contains("1 added, 1 already there"));
    assert!(before.iter().all(|file| state(&scratch).contains(file)));

    fs::remove_dir_all(scratch.path("set/view=execs")).unwrap();
    assert!(ship(&scratch, &["--all"]).contains("2 updated"));
    assert_eq!(count(&scratch, "execs"), 8);
}

#[test]
fn a_session_that_grows_is_neither_doubled_nor_stale() {
    let scratch = Scratch::new();
    let mut session = begin_story(&scratch, "box");
    export_bundle(&scratch, "early.tar", &[]);
    ship(&scratch, &[]);
    // This changes a row that was already exported.
    session.block(&lines(&json!([[30, 2, "traffic", {"socket": 2, "sent": 99, "received": 30}]])));
    session.close("ended");
    assert!(ship(&scratch, &[]).contains("1 updated"));
    assert!(ship(&scratch, &["early.tar"]).contains("1 already there"));

    let accepted = read(&scratch, "connections", "SELECT bytes_sent FROM $rows WHERE socket = 2");
    assert_eq!(accepted, [json!({"bytes_sent": 99})]);
    let sessions = read(&scratch, "sessions", "SELECT verdict, events FROM $rows");
    assert_eq!(sessions, [json!({"verdict": "complete", "events": count(&scratch, "events")})]);
}

#[test]
fn a_whole_session_replaces_a_redacted_one_in_another_partition() {
    let scratch = Scratch::new();
    whole_story(&scratch, "box");
    export_bundle(&scratch, "b.tar", &["--redact-kind", "host"]);
    ship(&scratch, &["b.tar"]);
    let hosts = || read(&scratch, "sessions", "SELECT session_host FROM $rows");
    assert_eq!(hosts(), [json!({"session_host": null})]);
    ship(&scratch, &[]);
    assert_eq!(hosts(), [json!({"session_host": "box"})]);
}

#[test]
fn filters_choose_rows_and_never_take_any_out_of_the_data_set() {
    let scratch = Scratch::new();
    whole_story(&scratch, "box");
    assert!(ship(&scratch, &["--since", "2026-02-01"]).contains("1 outside the period"));
    ship(&scratch, &["--kind", "exec,open", "--since", "+6s"]);
    let counts = || ["events", "execs", "files", "lookups", "losses"].map(|it| count(&scratch, it));
    assert_eq!(counts(), [4, 2, 2, 0, 1]);
    refuse(&mut export(&scratch, "parquet", &["-o", "set", "--kind", "dns"]), "this export lacks");
    assert!(ship(&scratch, &[]).contains("1 updated"));
    assert!(ship(&scratch, &["--kind", "dns"]).contains("1 already there"));
    assert_eq!(counts(), [34, 4, 5, 1, 1]);
}

#[test]
fn a_damaged_session_or_receipt_holds_up_no_other() {
    let scratch = Scratch::new();
    let mut tampered = begin_story(&scratch, "a");
    tampered.close("ended");
    tamper(&tampered);
    let id = whole_story(&scratch, "b");
    ship(&scratch, &[&id]);
    let receipt = format!("set/_receipts/{id}.json");
    let text = fs::read_to_string(scratch.path(&receipt)).unwrap();
    scratch.write(&receipt, text.replace("session_host=b", "../../.."));
    whole_story(&scratch, "c");
    refuse(&mut export(&scratch, "parquet", &["--all", "-o", "set"]), "1 added, 2 not exported");
    assert_eq!(count(&scratch, "sessions"), 2);
}

#[test]
fn bundles_go_to_a_folder_and_a_whole_one_is_never_replaced() {
    let scratch = Scratch::new();
    let id = whole_story(&scratch, "box");
    let ship = |args: &[&str]| said(export(&scratch, "bundle", &["-o", "all/"]).args(args));
    assert!(ship(&[]).contains("1 added"));
    let before = state(&scratch);
    assert!(ship(&["--all"]).contains("1 already there"));
    ship(&["--kind", "net"]);
    assert_eq!(state(&scratch)[1..], before);
    expect(&scratch, &[&format!("all/{id}.tar")], "complete");
    let redacted = format!("all/{id}.redacted.tar");
    assert_eq!(super::exported(&scratch, "jsonl", &[&redacted, "--kind", "connect,open"]).len(), 2);
}
