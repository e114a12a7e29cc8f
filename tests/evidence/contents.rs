//! Stored contents as evidence: checked, bundled, withheld and erased.

use std::fs;

use serde_json::{Value, json};

use super::tools::*;
use crate::support::{AGENTLOG, Scratch, succeed};

/// Records each kind of content, in a workspace that also holds an untouched file.
fn record_edits() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("untouched", "bystander");
    let result = json!({"event": "tool_result", "id": "c1", "output": "delta"});
    let script = &format!(
        "echo alpha > public; echo bravo > private; echo charlie; echo true >> ~/.bashrc
         echo '{result}' | {AGENTLOG} hook generic"
    );
    succeed(&mut scratch.agentlog(&["run", "--transcript", "--", "sh", "-c", script]));
    scratch
}

/// Which of the four texts a bundle's contents hold.
fn bundled(scratch: &Scratch, args: &[&str]) -> Value {
    export_bundle(scratch, "../bundle", args);
    expect(scratch, &["../bundle"], "complete");
    let members = unpack(&scratch.home.join("bundle"));
    let contents = members.iter().filter(|(name, _)| name.starts_with("contents/"));
    let bytes: Vec<_> = contents.flat_map(|(_, it)| zstd::decode_all(&it[..]).unwrap()).collect();
    let text = String::from_utf8_lossy(&bytes);
    ["alpha", "bravo", "charlie", "bystander"].into_iter().filter(|it| text.contains(it)).collect()
}

#[test]
fn a_bundle_holds_only_the_contents_that_its_lines_name() {
    let scratch = record_edits();
    assert_eq!(bundled(&scratch, &[]), json!(["alpha", "bravo", "charlie"]));
    assert_eq!(bundled(&scratch, &["--no-contents"]), json!([]));
    assert_eq!(bundled(&scratch, &["--redact-path", "private"]), json!([]));
    assert_eq!(
        bundled(&scratch, &["--redact-path", "private", "--with-contents"]),
        json!(["alpha"])
    );
}

#[test]
fn a_changed_content_is_reported() {
    let scratch = record_edits();
    export_bundle(&scratch, "../bundle", &[]);
    let members = unpack(&scratch.home.join("bundle"));
    let names: Vec<_> = members.keys().filter(|name| name.starts_with("contents/")).collect();
    assert_eq!(expect(&scratch, &["../bundle"], "complete")["contents"]["intact"], names.len());
    for kind in ["version", "added_lines", "text", "transcript"] {
        assert!(scratch.lines().iter().any(|line| line["kind"] == kind), "{kind}");
    }
    for name in names {
        let mut members = members.clone();
        members.get_mut(name).unwrap()[20] ^= 1;
        scratch.write("changed", pack(&members));
        let report = expect(&scratch, &["changed"], "contents_damaged");
        assert_eq!(report["contents"]["damaged"], json!([name]));
    }
}

#[test]
fn contents_can_be_erased_alone() {
    let scratch = record_edits();
    let before = expect(&scratch, &[], "complete");
    succeed(&mut scratch.agentlog(&["prune", "last", "--contents-only"]));
    assert!(!scratch.session().join("contents").exists());
    let after = expect(&scratch, &[], "complete");
    assert_eq!(after["hash"], before["hash"]);
    assert_eq!(after["contents"]["absent"], before["contents"]["intact"]);
    assert!(
        fs::read_to_string(scratch.store.join("store.log")).unwrap().contains(r#""kind":"erase""#)
    );
    assert_eq!(bundled(&scratch, &[]), json!([]));
}
