//! What each view makes of a ledger's lines.

use serde_json::{Value, json};

use super::{columns, line, story, with_session};

#[track_caller]
fn view(lines: &[Value], sql: &str, names: &str) -> Value {
    columns(&with_session(lines), &["query", sql], names)
}

#[test]
fn a_process_that_never_execs_has_its_parents_program_as_of_the_fork() {
    let names = "process parent pid exe argv exit_code signal";
    let expected = json!([
        [1, null, 100, "/bin/sh", ["/bin/sh", "go.sh"], 0, null],
        [2, 1, 101, "/bin/curl", ["curl", ""], 7, null],
        [3, 2, 102, "/bin/sh", ["/bin/sh", "go.sh"], null, "SIGKILL"],
    ]);
    assert_eq!(view(&story(), "FROM processes ORDER BY process", names), expected);
}

#[test]
fn a_process_whose_fork_was_lost_still_has_a_row() {
    let lines = [line("exec", 1, 9, json!({"path": "/bin/x", "argv": ["x"], "cwd": "/"}))];
    assert_eq!(view(&lines, "FROM processes", "process parent exe"), json!([[9, null, "/bin/x"]]));
}

#[test]
fn files_say_how_each_path_is_known() {
    let names = "time op path resolved access target real_target";
    let expected = json!([
        ["2026-01-02T03:04:12.000000Z", "open", "/h/w/t", true, "write", null, null],
        [
            "2026-01-02T03:04:13.000000Z",
            "rename",
            "/h/w/t",
            false,
            null,
            "/h/w/l/.profile",
            "/h/.profile"
        ],
    ]);
    assert_eq!(view(&story(), "FROM files WHERE process = 1 ORDER BY seq", names), expected);
}

#[test]
fn a_connection_has_what_was_last_learnt_of_its_socket() {
    let names = "host host_source outcome error bytes_sent";
    let expected = json!([
        ["cdn.example", "dns", "refused", "ECONNREFUSED", null],
        ["up.drop.example", "tls", "established", null, 18000],
    ]);
    assert_eq!(view(&story(), "FROM connections ORDER BY seq", names), expected);
}

#[test]
fn only_the_latest_earlier_answer_names_an_address() {
    let answer =
        |name| line("dns_answer", 1, 1, json!({"lookup": 1, "name": name, "answers": ["::1"]}));
    let send =
        line("send", 1, 1, json!({"protocol": "udp", "address": "::1", "outcome": "pending"}));
    let lines = [send.clone(), answer("a"), answer("b"), send, answer("c")];
    assert_eq!(view(&lines, "FROM connections ORDER BY seq", "host"), json!([[null], ["b"]]));
}

#[test]
fn every_question_is_a_lookup() {
    let expected = json!([["cdn.example", ["192.0.2.1"], true], ["silent.example", [], false]]);
    assert_eq!(view(&story(), "FROM lookups ORDER BY seq", "name answers answered"), expected);
}

#[test]
fn a_session_has_its_identity_and_its_ending() {
    let names = "name host username argv started ended exit_code verdict lost";
    let expected = json!([[
        "story",
        "box",
        "dev",
        ["agent", "a b"],
        "2026-01-02T03:04:05.000000Z",
        "2026-01-02T03:04:26.000000Z",
        0,
        "complete",
        0,
    ]]);
    assert_eq!(view(&story(), "FROM sessions", names), expected);
}

#[test]
fn events_hold_every_line_whole_whatever_its_kind() {
    let lines = [story(), vec![line("from_the_future", 30, 1, json!({"new": [1]}))]].concat();
    let sql = "FROM events WHERE kind NOT IN ('header', 'close') ORDER BY seq";
    let expected = lines.iter().zip(1..).map(|(line, seq)| json!([seq, line]));
    assert_eq!(view(&lines, sql, "seq data"), Value::from_iter(expected));
}

#[test]
fn privileges_reaches_uring_and_losses_have_their_rows() {
    let identity = json!({
        "call": "setuid", "uid": 0, "euid": 0, "gid": 1, "egid": 2, "capabilities": ["CAP_KILL"],
        "gained": true,
    });
    let scratch = with_session(&[
        line("privilege", 1, 1, identity),
        line("reach", 2, 1, json!({"call": "signal", "target_pid": 4, "error": "EPERM"})),
        line("uring", 3, 1, json!({"op": "write", "count": 5})),
        line("lost", 4, 0, json!({"counts": {"exec": 1, "open": 40}})),
    ]);
    let rows = |sql, names| columns(&scratch, &["query", sql], names);
    let privileges = rows("FROM privileges", "call euid egid capabilities gained error");
    assert_eq!(privileges, json!([["setuid", 0, 2, ["CAP_KILL"], true, null]]));
    assert_eq!(rows("FROM reaches", "call outside error"), json!([["signal", false, "EPERM"]]));
    assert_eq!(rows("FROM uring", "op count"), json!([["write", 5]]));
    assert_eq!(rows("FROM losses ORDER BY kind", "kind count"), json!([["exec", 1], ["open", 40]]));
    assert_eq!(rows("FROM sessions", "lost"), json!([[41]]));
}
