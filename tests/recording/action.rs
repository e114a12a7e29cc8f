//! The steps of `action.yml`, from a tarball to the job's verdict.

use std::fs;
use std::path::Path;
use std::process::Output;

use rustix::mount::{MountFlags, mount};

use super::harness::assert_contains;
use crate::support::{AGENTLOG, Scratch, isolated, stderr, stdout, succeed};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn job(scratch: &Scratch, inputs: &[&str]) -> Output {
    let mut runner = scratch.command("/usr/bin/python3");
    runner.arg(format!("{ROOT}/tests/recording/action.py")).args(inputs);
    runner.env("GITHUB_ACTION_PATH", ROOT).env("RUNNER_TEMP", scratch.root());
    for name in ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"] {
        fs::write(scratch.root().join(name), "").unwrap();
        runner.env(name, scratch.root().join(name));
    }
    runner.output().unwrap()
}

#[track_caller]
fn assert_status(output: &Output, status: i32) {
    assert_eq!(output.status.code(), Some(status), "{}{}", stdout(output), stderr(output));
}

#[test]
fn a_job_is_recorded_kept_and_judged() {
    isolated(|| {
        let scratch = Scratch::new();
        let pack = "mkdir -p ../p/bin; ln -s \"$0\"/agentlog ../p/bin; tar -czf ../p.tgz -C .. p";
        succeed(
            scratch.command("sh").args(["-c", pack]).arg(Path::new(AGENTLOG).parent().unwrap()),
        );
        // Only the programs' folder is hidden, as the checkout may be elsewhere in /usr/local.
        mount("tmpfs", "/usr/local/bin", "tmpfs", MountFlags::empty(), None).unwrap();

        assert_contains(&stdout(&job(&scratch, &["run=true"])), "agentlog is not installed");
        assert_status(
            &job(&scratch, &["run=true", "package=../p.tgz", &format!("sha256={:064}", 0)]),
            1,
        );
        assert_status(
            &job(&scratch, &["run=echo 'a b' > made\ntest -s made", "package=../p.tgz"]),
            0,
        );
        assert_status(&job(&scratch, &["run=exit 7"]), 7);

        let plant = "run=echo '``` ::warning::x' >> ~/.bashrc";
        assert_status(&job(&scratch, &[plant, "fail-on=none"]), 0);
        assert_status(&job(&scratch, &[plant]), 3);
        let read = |name| fs::read_to_string(scratch.root().join(name)).unwrap();
        let summary = read("GITHUB_STEP_SUMMARY");
        assert_contains(&summary, "~/.bashrc (shell start-up file)");
        assert!(summary.lines().skip(2).all(|line| line.starts_with("    ")), "{summary}");
        let evidence = read("GITHUB_OUTPUT").trim().replace("evidence=", "");
        let [bundle, key] = ["session.tar", "host.pub"].map(|name| format!("{evidence}/{name}"));
        succeed(scratch.agentlog(&["verify", &bundle, "--key", &key]).env_remove("AGENTLOG_STORE"));
        assert!(Path::new(&evidence).join("report.html").is_file());

        scratch.write("policy.toml", "[deny]\nread = ['private']\n");
        scratch.write("private", "");
        assert_status(&job(&scratch, &["run=ls", "policy=policy.toml"]), 0);
        assert_status(
            &job(&scratch, &["run=cat private", "policy=policy.toml", "fail-on=none"]),
            1,
        );
    });
}
