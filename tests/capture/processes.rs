//! The tree is followed wherever it goes, and nothing else is.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{AGENTLOG, Scratch, succeed, wait_until};

const TABLE: &str =
    "SELECT process, parent, exe, exit_code, signal FROM processes ORDER BY process";

impl Scratch {
    fn wait_for_the_close(&self) {
        wait_until("the ledger is closed", || {
            self.agentlog(&["verify"]).output().unwrap().status.success()
        });
    }
}

#[test]
fn arguments_keep_their_boundaries() {
    let scratch = Scratch::new();
    scratch.record(&["/bin/echo", "a b", ""]);
    assert_eq!(scratch.value("SELECT argv FROM execs"), json!(["/bin/echo", "a b", ""]));
}

#[test]
fn a_long_argument_is_whole() {
    let scratch = Scratch::new();
    let script = " ".repeat(100_000) + "echo END";
    assert_eq!(scratch.record(&["/bin/bash", "-c", &script]), "END\n");
    let row = &scratch.query("SELECT argv[3] AS script, argv_cut FROM execs")[0];
    assert!(*row == json!({"script": script, "argv_cut": null}));
}

#[test]
fn arguments_past_the_limit_are_flagged_with_their_true_length() {
    let scratch = Scratch::new();
    let script = "a=$(printf %99999s); /bin/true \"$a\" \"$a\" \"$a\" \"$a\" \"$a\" \"$a\" end";
    scratch.record_shell(script);
    scratch.expect(
        "SELECT len(array_to_string(argv, ' ')), argv_cut FROM execs WHERE argv[1] = '/bin/true'",
        "524288 600014",
    );
}

#[test]
fn a_secret_in_an_argument_is_not_in_the_ledger() {
    let scratch = Scratch::new();
    scratch.record_shell("/bin/true --token=FAKE123456; /absent --token=FAKE123456; true");
    let ledger = json!(scratch.lines()).to_string();
    assert!(!ledger.contains("FAKE123456") && ledger.matches("--token=").count() >= 4, "{ledger}");
}

#[test]
fn a_script_has_its_interpreter_and_only_listed_variables() {
    let scratch = Scratch::new();
    scratch.write("bin/job", "#!/bin/bash -e\n");
    fs::set_permissions(scratch.path("bin/job"), fs::Permissions::from_mode(0o755)).unwrap();
    let variables =
        "npm_package_name=pad npm_package_names=no KEY=no BIG=$(printf %4092s)npm_command=no";
    scratch.record_shell(&format!("cd bin; {variables} ./job one"));
    let bash = fs::canonicalize("/bin/bash").unwrap();
    scratch.expect(
        "SELECT path, interpreter, argv, cwd FROM execs WHERE process = 2 OR path LIKE '%job'",
        &format!("$W/bin/job {} [/bin/bash,-e,./job,one] $W/bin", bash.display()),
    );
    let lines = scratch.lines();
    let exec = lines.iter().rfind(|line| line["kind"] == "exec").unwrap();
    assert_eq!(exec["env"], json!({"npm_package_name": "pad"}));
}

#[test]
fn variables_that_load_code_are_kept_scrubbed_and_cut() {
    let scratch = Scratch::new();
    let variables = "LD_LIBRARY_PATH=/opt/lib NODE_OPTIONS=\"-r ./x --token=FAKE$((123456))\" \
                     BASH_ENV=$(printf %5000s) GIT_SSH_COMMAND=ssh";
    scratch.record_shell(&format!("{variables} /bin/true"));
    let lines = scratch.lines();
    let env = &lines.iter().rfind(|line| line["kind"] == "exec").unwrap()["env"];
    assert_eq!([&env["LD_LIBRARY_PATH"], &env["GIT_SSH_COMMAND"]], ["/opt/lib", "ssh"]);
    assert!(env["NODE_OPTIONS"].as_str().unwrap().starts_with("-r ./x --token=[secret:"), "{env}");
    assert_eq!(env["BASH_ENV"], " ".repeat(1024 - "BASH_ENV=".len()) + "…");
}

#[test]
fn a_failed_exec_has_its_arguments() {
    Scratch::each_width("processes", |scratch, program| {
        scratch.record(&[program, "failed_exec"]);
        let argv = json!(["first", "a b", "", "x".repeat(10_000)]);
        let expected = json!({"path": scratch.path("absent"), "argv": argv, "cwd": scratch.work});
        let rows = scratch.query("SELECT path, argv, cwd FROM execs WHERE error = 'ENOENT'");
        assert_eq!(rows, [expected]);
    });
}

#[test]
fn short_lives_have_their_parent_and_directory() {
    let scratch = Scratch::new();
    scratch.record_shell("i=0; while [ $i -lt 500 ]; do /bin/true; i=$((i+1)); done");
    scratch.expect(
        "SELECT count(*), parent, execs.cwd, exit_code FROM execs JOIN processes USING (process)
         WHERE execs.argv = ['/bin/true'] GROUP BY ALL",
        "500 1 $W 0",
    );
}

#[test]
fn an_exec_from_a_thread_is_the_same_process() {
    let scratch = Scratch::new();
    scratch.play("processes", &["thread_exec"]);
    scratch.expect(TABLE, "1 $ROOT/processes64 0");
    scratch.expect("SELECT process, path FROM files", "1 $W/after-exec");
}

#[test]
fn a_process_outlives_its_leader() {
    let scratch = Scratch::new();
    let program = scratch.workload("processes", "64");
    scratch.record_shell(&format!("{program} leader_first; sh -c 'kill -9 $$'; true"));
    scratch.expect("SELECT exit_code, signal FROM processes ORDER BY process", "0\n7\nSIGKILL");
    scratch.expect("SELECT process FROM files WHERE path LIKE '%/after-leader'", "2");
}

#[test]
fn an_exec_by_descriptor_or_from_memory() {
    let scratch = Scratch::new();
    scratch.play("processes", &["by_descriptor"]);
    scratch.expect(
        "SELECT process, path, argv[1] = 'again' AS again, from_memory FROM execs ORDER BY seq",
        "1 $ROOT/processes64
         2 $ROOT/processes64 again
         1 /memfd:payload again from_memory",
    );
    scratch.expect(TABLE, "1 /memfd:payload 0\n2 1 $ROOT/processes64 0");
}

#[test]
fn the_tree_is_followed_through_daemons_and_namespaces() {
    let scratch = Scratch::new();
    scratch.play("processes", &["escape"]);
    scratch.wait_for_the_close();
    scratch.expect(
        "SELECT path, process, parent, inner_pid FROM files JOIN processes USING (process)
         ORDER BY files.seq",
        "$W/daemon 3 2
         $W/namespaced 4 3 1",
    );
}

#[test]
#[ignore = "needs a small pid_max, which `cargo xtask vm` sets"]
fn reused_pids_keep_every_parent_right() {
    let scratch = Scratch::new();
    scratch.play("processes", &["churn", "1500"]);
    scratch.wait_for_the_close();
    scratch.expect("SELECT count(DISTINCT pid) < count(*) AS reused FROM processes", "reused");
    scratch.expect(
        "SELECT parent, count(DISTINCT process) FROM files JOIN processes USING (process)
         GROUP BY ALL ORDER BY parent",
        "1 1500\n3 1",
    );
}

#[test]
fn sessions_stay_apart_and_strangers_stay_out() {
    let scratch = Scratch::new();
    let busy = "while touch $0 && [ ! -e done ]; do sleep 0.2; done";
    let start = |command: &[&str], name| {
        let mut shell = scratch.command(command[0]);
        let child = shell.args(&command[1..]).args(["-c", busy, name]).spawn().unwrap();
        wait_until("it runs", || scratch.work.join(name).exists());
        child
    };
    let children = [
        start(&["sh"], "stranger"),
        start(&[AGENTLOG, "run", "--name", "one", "--", "sh"], "one"),
        start(&[AGENTLOG, "run", "--name", "two", "--", "sh"], "two"),
    ];
    scratch.write("done", "");
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    for name in ["one", "two"] {
        let sql = "SELECT DISTINCT parse_filename(path) AS name FROM files WHERE access = 'write'";
        let rows = succeed(&mut scratch.agentlog(&["query", "-s", name, "--format", "csv", sql]));
        assert_eq!(rows.lines().collect::<Vec<_>>(), ["name", name]);
    }
}
