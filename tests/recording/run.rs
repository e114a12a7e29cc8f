//! `agentlog run` as root: the command behaves as it would have, and the session is whole.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use rustix::process::Signal;
use serde_json::json;

use super::harness::*;
use crate::support::{AGENTLOG, RECORDER, Scratch, stderr, stdout, succeed, wait_until};

#[test]
fn a_finished_run_is_complete_and_says_who_ran_what() {
    let scratch = Scratch::new();
    let script = "echo out; echo err >&2; exit 3";
    let run = ["run", "--name", "first try", "--ring-size", "1M", "--", "sh", "-c", script];
    let output = scratch.agentlog(&run).output().unwrap();
    assert_eq!((output.status.code(), stdout(&output).as_str()), (Some(3), "out\n"));
    assert_contains(&stderr(&output), "err\n");
    assert_eq!(verdict(&scratch), "complete");

    let command = &of_kind(&scratch, "command")[0];
    assert_eq!(command["argv"], json!(["sh", "-c", script]));
    assert_eq!((&command["name"], &command["cwd"]), (&json!("first try"), &json!(scratch.work)));
    assert_eq!(of_kind(&scratch, "user")[0]["name"], "root");
    assert_eq!(of_kind(&scratch, "recorder")[0]["ring_size"], 1 << 20);
    assert_eq!(of_kind(&scratch, "agent_exit")[0]["code"], 3);
    assert_eq!(warning_codes(&scratch), ["agent_is_root"]);
    let execs = of_kind(&scratch, "exec");
    assert_eq!(execs.len(), 1, "the search of PATH is not the agent's doing: {execs:#?}");
}

#[test]
fn a_run_ends_with_three_lines_unless_it_is_quiet() {
    let scratch = Scratch::new();
    let messages = |options: &[&str]| {
        let mut run = scratch.agentlog(&["run", "--user", NOBODY_IN_PARTICULAR]);
        stderr(&run.args(options).arg("true").output().unwrap())
    };
    let summary = messages(&[]);
    assert_eq!(summary.lines().count(), 3, "{summary}");
    assert_contains(&summary, "complete");
    assert_eq!(messages(&["--quiet"]), "");
}

#[test]
fn the_command_inherits_exactly_what_it_would_have() {
    let scratch = Scratch::new();
    let probe = "env; pwd; umask; nice; ls /proc/$$/fd; cat /proc/$$/limits; \
        exec grep -E '^(Sig(Blk|Ign)|[UG]id|Groups|Cap|NoNewPrivs)' /proc/self/status";
    for signals in ["--default-signal", "--ignore-signal=PIPE,HUP,CHLD", "--block-signal=USR1"] {
        let run = |launcher: &[&str]| {
            let mut command = scratch.command("sh");
            command.args(["-c", "umask 027; exec \"$@\" 7</dev/null", "sh", "env", signals]);
            succeed(command.args(launcher).args(["bash", "-c", probe]).env("API_KEY", "fake"))
        };
        assert_eq!(run(&[AGENTLOG, "run", "--"]), run(&[]), "with {signals}");
    }
}

#[test]
fn piped_input_reaches_the_command_whole() {
    let scratch = Scratch::new();
    let pipeline = format!("seq 100000 | {AGENTLOG} run -- tail -n 1");
    assert_eq!(succeed(scratch.command("sh").args(["-c", &pipeline])), "100000\n");
}

#[test]
fn death_by_a_signal_is_passed_up() {
    let scratch = Scratch::new();
    let output = scratch.agentlog(&["run", "sh", "-c", "kill -USR1 $$"]).output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGUSR1));
    assert_eq!(of_kind(&scratch, "agent_exit")[0]["signal"], "SIGUSR1");
    assert_eq!(verdict(&scratch), "complete");
}

#[test]
fn a_signal_to_the_launcher_is_passed_down() {
    let scratch = Scratch::new();
    let mut running = Running::record(&scratch, &[], &format!("trap 'exit 9' TERM; {PAUSE}"));
    signal(running.child.id(), Signal::TERM);
    wait_until("the command ends", || !is_running(running.child.id()));
    assert_eq!(running.finish().0.code(), Some(9));
}

#[test]
fn a_command_that_cannot_run_fails_as_it_does_under_env() {
    let scratch = Scratch::new();
    scratch.write("not-executable", "#!/bin/sh\n");
    for (command, status, advice) in [
        ("no-such-command", 127, "command not found; check its spelling and PATH"),
        ("./no-such-file", 127, "No such file"),
        ("./not-executable", 126, "Permission denied"),
        ("/usr", 126, "Is a directory"),
    ] {
        let output = scratch.agentlog(&["run", "--", command]).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{command}");
        assert_contains(&stderr(&output), advice);
    }
    assert!(sessions(&scratch).is_empty());

    scratch.write("windows", "#!/bin/sh\r\n");
    fs::set_permissions(scratch.path("windows"), fs::Permissions::from_mode(0o755)).unwrap();
    let output = scratch.agentlog(&["run", "./windows"]).output().unwrap();
    assert_eq!(output.status.code(), Some(127));
    assert_contains(&stderr(&output), "its interpreter is missing");
}

#[test]
fn agentlogs_own_failures_exit_125_and_run_nothing() {
    let scratch = Scratch::new();
    for (options, advice) in [
        (["--user", "no-such-user"], "give --user a login name or a numeric uid"),
        (["--store", "/etc/passwd/store"], "cannot use /etc/passwd/store as a store"),
        (["--max-processes", "4000000000"], "limit on processes"),
        (["--ring-size", "lots"], "give a size from 4K"),
        (["--name", "last"], "already means the newest session"),
    ] {
        let output =
            scratch.agentlog(&["run"]).args(options).args(["touch", "ran"]).output().unwrap();
        assert_contains(&stderr(&output), advice);
        assert_eq!(output.status.code(), Some(125), "{options:?}");
    }
    assert!(!scratch.work.join("ran").exists());
}

#[test]
fn user_changes_the_ids_and_leaves_the_environment() {
    let scratch = Scratch::new();
    let script = "id -u; id -G; echo $HOME";
    let printed = succeed(&mut scratch.agentlog(&[
        "run",
        "--user",
        NOBODY_IN_PARTICULAR,
        "sh",
        "-c",
        script,
    ]));
    let uid = NOBODY_IN_PARTICULAR;
    assert_eq!(printed, format!("{uid}\n{uid}\n{}\n", scratch.home.display()));
    let user = &of_kind(&scratch, "user")[0];
    assert_eq!((user["uid"].to_string().as_str(), &user["started_by"]), (uid, &json!(0)));
    assert!(warning_codes(&scratch).is_empty());
}

#[test]
fn survivors_are_named_and_followed_to_their_end() {
    let scratch = Scratch::new();
    succeed(scratch.command("mkfifo").arg("gate"));
    let script = "mkfifo up; setsid sh -c ': >up; cat gate; touch late' >/dev/null 2>&1 & cat up";
    let output = scratch.agentlog(&["run", "sh", "-c", script]).output().unwrap();
    assert!(output.status.success());
    assert_contains(&stderr(&output), "outlived the command, still recorded: /");
    assert_eq!(verdict(&scratch), "live");
    assert!(of_kind(&scratch, "agent_exit")[0]["survivors"][0]["pid"].is_u64());

    fs::write(scratch.path("gate"), "").unwrap();
    assert_eq!(final_verdict(&scratch), "complete");
    assert!(has_seen(&scratch, "late"));
}

#[test]
fn secrets_in_arguments_never_reach_the_store() {
    let scratch = Scratch::new();
    let script = "/bin/true --token=FAKE123456; /bin/true https://dev:FAKEPASS99@host.example/x";
    scratch.record_shell(script);
    let ledger = json!(scratch.lines()).to_string();
    assert!(!ledger.contains("FAKE123456") && !ledger.contains("FAKEPASS99"), "{ledger}");

    let (command, execs) = (&of_kind(&scratch, "command")[0], of_kind(&scratch, "exec"));
    assert!(execs.iter().chain([command]).all(|line| line["scrubbed"] == true), "{execs:#?}");
    let flag = execs[1]["argv"][1].as_str().unwrap();
    assert!(flag.starts_with("--token=[secret:"), "{flag}");
    assert_contains(command["argv"][2].as_str().unwrap(), &format!("/bin/true {flag}; /bin/true"));

    // Root can tell whether a token that leaked is the one that the session used.
    let marker = |secret: &str| {
        let check = format!("echo {secret} | {AGENTLOG} key fingerprint");
        succeed(scratch.command("sh").args(["-c", &check]))
    };
    assert_eq!(format!("--token={}", marker("FAKE123456").trim()), flag);
    assert!(!ledger.contains(marker("FAKE123457").trim()));
}

#[test]
fn a_recorder_inside_a_pid_namespace_gives_that_namespaces_pids() {
    let scratch = Scratch::new();
    let mut command = scratch.command("unshare");
    command.args(["--pid", "--fork", "--mount-proc", AGENTLOG, "run", "--", "sh", "-c"]);
    let pid = succeed(command.arg("sh -c 'echo $$; touch inside'; true"));
    assert_eq!(of_kind(&scratch, "fork")[0]["pid"].to_string(), pid.trim());
    assert!(has_seen(&scratch, "inside"));
    assert_eq!(verdict(&scratch), "complete");
}

#[test]
fn a_real_build_and_a_real_clone_are_recorded_whole() {
    let scratch = Scratch::new();
    scratch.write("shop/Cargo.toml", "[package]\nname = 'shop'\nedition = '2024'\n");
    scratch.write("shop/src/main.rs", "fn main() {}");
    let commit = "cd shop; git init -q; git add .; \
        git -c user.name=dev -c user.email=dev@shop.example commit -qm start";
    succeed(scratch.command("sh").args(["-ec", commit]));
    let cargo = env!("CARGO");
    let rustc = format!("RUSTC={}", Path::new(cargo).with_file_name("rustc").display());
    let build = ["env", &rustc, cargo, "build", "--offline", "--manifest-path=copy/Cargo.toml"];
    let clone = ["git", "clone", "shop", "copy"];
    for (command, program, file) in
        [(&clone[..], "git-upload-pack", "copy/src/main.rs"), (&build, "rustc", "copy/Cargo.lock")]
    {
        scratch.record(command);
        let session = scratch.query("SELECT verdict, lost FROM sessions");
        assert_eq!(session, [json!({"verdict": "complete", "lost": 0})]);
        let ran = format!("SELECT count(*) > 0 FROM execs WHERE argv[1] LIKE '%{program}'");
        let wrote = format!(
            "SELECT count(*) > 0 FROM files WHERE access <> 'read' AND path = '{}'",
            scratch.path(file)
        );
        let stayed_home = "SELECT count(*) = 0 FROM connections WHERE protocol <> 'unix'";
        assert_eq!([&ran, &wrote, stayed_home].map(|sql| scratch.value(sql)), [true; 3]);
    }
}

#[test]
fn the_privileged_program_does_not_load_duckdb() {
    let scratch = Scratch::new();
    assert!(!succeed(scratch.command("ldd").arg(RECORDER)).contains("duckdb"));
    let program = fs::read(RECORDER).unwrap();
    assert!(memchr::memmem::find(&program, b"duckdb_open").is_none());
}
