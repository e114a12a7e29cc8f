//! Each process is joined to the call that caused it, or is said not to be.

use super::{NOTHING, harness, table, written};
use crate::support::Scratch;

#[test]
fn joins_by_id_then_by_command_then_by_time() {
    let scratch = Scratch::new();
    harness(
        &scratch,
        &[],
        r#"
        begin by-id 'not what runs'
        AGENTLOG_TOOL_CALL=by-id sh -c 'touch a.txt; AGENTLOG_TOOL_CALL=by-command touch b.txt'
        end by-id
        call by-command 'exec unshare --pid --fork env -i /bin/touch c.txt'
        begin direct 'touch d.txt'; touch d.txt; end direct
        say '"event":"tool_call","id":"by-time","tool":"build"'; touch e.txt; end by-time
        touch f.txt
        "#,
    );
    assert_eq!(
        written(&scratch, "id"),
        [
            "a.txt by-id id",
            "b.txt by-id id",
            "c.txt by-command command",
            "d.txt direct command",
            "e.txt by-time time",
            "f.txt null null",
        ]
    );
    assert_eq!(table(&scratch, "SELECT command FROM unexplained_commands"), ["touch f.txt"]);
}

#[test]
fn holds_for_parallel_and_background_calls() {
    let scratch = Scratch::new();
    harness(
        &scratch,
        &[],
        r#"
        mkfifo go done
        begin background '(read x < go; touch late.txt; echo > done) &'
        sh -c '(read x < go; touch late.txt; echo > done) &'
        end background
        begin left 'touch left.txt'; begin right 'touch right.txt'
        sh -c 'touch right.txt' & sh -c 'touch left.txt'; wait
        echo > go; read x < done
        end left; end right
        "#,
    );
    assert_eq!(
        written(&scratch, "id"),
        ["late.txt background command", "left.txt left command", "right.txt right command"]
    );
}

#[test]
fn identical_parallel_calls_are_marked_and_not_guessed() {
    let scratch = Scratch::new();
    harness(
        &scratch,
        &[],
        "call first 'touch a.txt'; call second 'touch a.txt'; call first 'touch again.txt'
        begin x 'touch b.txt'; begin y 'touch b.txt'
        sh -c 'touch b.txt' & sh -c 'touch b.txt'; wait
        end x; end y",
    );
    let mut rows = written(&scratch, "id");
    rows.sort();
    assert_eq!(
        rows,
        [
            "a.txt first command",
            "a.txt second command",
            "again.txt first#3 command",
            "b.txt null ambiguous"
        ]
    );
    let candidates =
        table(&scratch, "SELECT DISTINCT candidates FROM attributions WHERE ambiguous");
    assert_eq!(candidates, [r#"["x","y"]"#]);
    assert_eq!(table(&scratch, "FROM unexplained_commands"), NOTHING);
}

#[test]
fn a_command_that_differs_from_its_call_is_unexplained() {
    let scratch = Scratch::new();
    harness(&scratch, &[], "begin c1 ls; sh -c 'touch a.txt'; end c1");
    assert_eq!(written(&scratch, "id"), ["a.txt c1 time"]);
    assert_eq!(
        table(&scratch, "SELECT command, silent FROM unexplained_commands"),
        ["touch a.txt false"]
    );
}

#[test]
fn an_agent_that_runs_commands_and_reports_nothing_is_noticed() {
    let scratch = Scratch::new();
    harness(&scratch, &["--agent", "claude", "--no-wire"], "uname; sh -c 'touch a.txt'");
    assert_eq!(
        table(&scratch, "SELECT command, silent FROM unexplained_commands"),
        ["touch a.txt true"]
    );
}

#[test]
fn a_secret_does_not_part_a_command_from_its_call() {
    let scratch = Scratch::new();
    harness(&scratch, &[], "call c1 'true --token=FAKE123456 > a.txt'");
    assert_eq!(written(&scratch, "id"), ["a.txt c1 command"]);
    assert!(!format!("{:?}", scratch.lines()).contains("FAKE123456"));
}
