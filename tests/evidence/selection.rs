//! Nothing that an agent records or plants changes which session an argument means.

use std::fs;

use serde_json::json;

use super::tools::*;
use crate::recording::harness::{PAUSE, Running};
use crate::support::{AGENTLOG, Scratch, stderr, succeed};

/// In the order in which they began.
fn ids(scratch: &Scratch) -> Vec<String> {
    serde_json::from_value(column(&verify(scratch, &["--all"]).0, "session")).unwrap()
}

#[track_caller]
fn meant(scratch: &Scratch, wanted: &str) -> String {
    verify(scratch, &[wanted]).0["session"].as_str().unwrap().to_owned()
}

#[test]
fn last_passes_over_the_sessions_that_a_session_started() {
    let scratch = Scratch::new();
    let run = format!("{AGENTLOG} run --quiet");
    scratch.record_shell(&format!(
        "mkdir sub; {run} {run} true; cd sub; setsid -f env -i AGENTLOG_STORE=$AGENTLOG_STORE \
         {run} /bin/true | cat"
    ));
    let all = ids(&scratch);
    assert_eq!(all.len(), 4);
    for folder in [scratch.work.clone(), scratch.work.join("sub"), scratch.home.clone()] {
        let mut verify = scratch.agentlog(&["verify", "--format", "json"]);
        assert_eq!(json_of(verify.current_dir(folder)).0["session"], all[0]);
    }
    let said = stderr(&scratch.agentlog(&["show"]).output().unwrap());
    let inner = format!("session {}, which was started inside {}", &all[3][..8], &all[0][..8]);
    assert!(said.contains(&inner) && said.contains("2 other inner sessions"), "{said}");
    assert_eq!(meant(&scratch, &all[3][..8]), all[3]);
}

#[test]
fn last_tells_of_a_newer_session_in_a_folder_of_the_same_project() {
    let scratch = Scratch::new();
    scratch.record(&["mkdir", "sub"]);
    succeed(scratch.agentlog(&["run", "true"]).current_dir(scratch.work.join("sub")));
    let all = ids(&scratch);
    assert_eq!(meant(&scratch, "last"), all[0]);
    let said = stderr(&scratch.agentlog(&["show"]).output().unwrap());
    assert!(said.contains(&format!("Session {} is newer", &all[1][..8])), "{said}");
}

#[test]
fn a_session_that_merely_began_during_another_is_last() {
    let scratch = Scratch::new();
    let mut first = Running::record(&scratch, &[], PAUSE);
    scratch.record(&["true"]);
    let second = ids(&scratch).remove(1);
    assert_eq!(meant(&scratch, "last"), second);
    first.finish();
    assert_eq!(meant(&scratch, "last"), second);
}

#[test]
fn an_inner_session_takes_no_name_id_or_file_from_another() {
    let scratch = Scratch::new();
    succeed(&mut scratch.agentlog(&["run", "--name", "nightly", "true"]));
    let first = last_id(&scratch);
    export_bundle(&scratch, "case.tar", &[]);
    let names = ["nightly", &first[..6], &first[..8], "case.tar", "./case.tar"];
    let each = names.map(|name| format!("{AGENTLOG} run --quiet --name {name} true"));
    scratch.record_shell(&each.join(";"));
    for name in names {
        assert_eq!(meant(&scratch, name), first, "{name}");
    }
}

#[test]
fn a_name_that_could_mean_two_things_is_refused_with_both() {
    let scratch = Scratch::new();
    let first = record(&scratch);
    export_bundle(&scratch, "case.tar", &[]);
    for (name, other) in [(&first[..5], &first[..]), ("case.tar", "./case.tar")] {
        succeed(&mut scratch.agentlog(&["run", "--name", name, "true"]));
        refuse(&mut scratch.agentlog(&["show", name]), other);
        refuse(&mut scratch.agentlog(&["show", name]), &last_id(&scratch)[..8]);
    }
}

#[test]
fn a_file_in_the_workspace_cannot_pose_as_a_session_of_the_store() {
    let scratch = Scratch::new();
    let (real, other) = (closed_sample(&scratch), closed_sample(&scratch));
    for name in ["last", &real.id, &real.id[..4]] {
        scratch.write(name, other.blocks[..2].concat());
        expect(&scratch, &[name], "complete");
    }
    expect(&scratch, &["./last"], "end_unproven");

    // Nor as one that has been deleted.
    let gone = record(&scratch);
    fs::remove_dir_all(scratch.store.join("sessions").join(&gone)).unwrap();
    scratch.write(&gone[..8], other.blocks.concat());
    assert_eq!(expect(&scratch, &[&gone[..8]], "missing")["session"], json!(gone));
}
