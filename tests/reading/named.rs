//! The named queries, and `sessions`.

use serde_json::json;

use super::{columns, intro, line, open, refusal, story, with_session};
use crate::evidence::forge::{self, Forge};
use crate::support::{Scratch, succeed};

#[test]
fn named_queries_say_what_ran_what_was_written_and_what_left() {
    let scratch = with_session(&story());
    let rows = |name, names| columns(&scratch, &["query", name], names);
    assert_eq!(rows("ran", "path exit_code"), json!([["/h/w/go.sh", 0], ["/bin/curl", 7]]));
    let written = json!([["/h/.profile", ["rename"]], ["/h/w/t", ["open", "rename"]]]);
    assert_eq!(rows("written", "path ops"), written);
    assert_eq!(rows("connected", "outcome"), json!([["refused"], ["established"]]));
    let egress =
        json!([["up.drop.example", 18000, ["/bin/curl"]], ["cdn.example", null, ["/bin/curl"]]]);
    assert_eq!(rows("egress", "destination bytes_sent programs"), egress);
}

#[test]
fn touched_finds_a_path_however_it_is_typed() {
    let scratch = with_session(&story());
    let other = [open(1, 1, "/h/.awsome", "read"), open(2, 1, "/h/[id]/a\\b=c", "read")];
    forge::session(&scratch, &[intro("other"), other.into()].concat());
    let touched = |path| columns(&scratch, &["query", "--all", "touched", path], "name");
    for path in ["path=~/.aws", "/h/.aws/", "credentials", "./.aws/cred*", "~/.profile", "curl"] {
        assert_eq!(touched(path), json!([["story"]]), "{path}");
    }
    assert_eq!(touched("~/[id]/a\\b=c"), json!([["other"]]));
    assert_eq!(touched("dentials"), json!([]));
}

#[test]
fn contacted_finds_a_host_its_subdomains_and_its_address() {
    let scratch = with_session(&story());
    let contacted = |host| columns(&scratch, &["query", "contacted", host], "action destination");
    for host in ["host=DROP.example.", "*.drop.example", "192.0.2.2", "https://drop.example:443/x"]
    {
        assert_eq!(contacted(host), json!([["connect", "up.drop.example"]]), "{host}");
    }
    assert_eq!(contacted("silent.example"), json!([["lookup", "silent.example"]]));
    assert_eq!(contacted("rop.example"), json!([]));
}

#[test]
fn a_missing_or_misspelt_parameter_is_refused() {
    let scratch = with_session(&story());
    assert!(refusal(&scratch, &["query", "touched"]).contains("needs path=VALUE"));
    assert!(refusal(&scratch, &["query", "touched", "pth=x"]).contains("takes path=VALUE"));
    assert!(refusal(&scratch, &["query", "egres"]).contains("query --list"));
}

#[test]
fn the_list_needs_no_session() {
    let list = columns(&Scratch::new(), &["query", "--list"], "name type parameters");
    for row in [json!(["touched", "query", ["path"]]), json!(["files", "view", []])] {
        assert!(list.as_array().unwrap().contains(&row), "{list}");
    }
}

#[test]
fn sessions_lists_every_session_with_its_verdict() {
    let scratch = Scratch::new();
    assert_eq!(columns(&scratch, &["sessions"], "name"), json!([]));
    let id = forge::session(&scratch, &story());
    let mut damaged = Forge::begin(&scratch, &intro("damaged"));
    damaged.block(&[line("agent_exit", 1, 0, json!({"signal": "SIGINT"}))]);
    damaged.close("ended");
    super::flip_last_byte(&damaged);
    let mut rows = columns(&scratch, &["sessions"], "name verdict status");
    rows.as_array_mut().unwrap().sort_by_key(ToString::to_string);
    let expected =
        json!([["damaged", "tampered", "killed by SIGINT"], ["story", "complete", "exit 0"]]);
    assert_eq!(rows, expected);
    let table = succeed(&mut scratch.agentlog(&["sessions"]));
    let row = table.lines().find(|row| row.starts_with(&id[..8])).unwrap();
    assert!(row.contains("2026-01-02 03:04:05") && row.ends_with("agent 'a b'"), "{table}");
}
