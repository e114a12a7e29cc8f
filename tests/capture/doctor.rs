//! `doctor` fires every probe, and says what to do about what is wrong.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{Scratch, isolated, succeed};

/// Whether it succeeded, and each check as its name, status and detail.
fn doctor(scratch: &Scratch) -> (bool, Vec<String>) {
    let output = scratch.agentlog(&["doctor", "--format", "json"]).output().unwrap();
    let checks: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    let line = |check: &Value| {
        ["check", "status", "detail"].map(|field| check[field].as_str().unwrap()).join(" ")
    };
    (output.status.success(), checks.iter().map(line).collect())
}

#[track_caller]
fn assert_fails(scratch: &Scratch, check: &str, advice: &str) {
    let (is_healthy, checks) = doctor(scratch);
    let says_so =
        |line: &String| line.starts_with(&format!("{check} failed")) && line.contains(advice);
    assert!(!is_healthy && checks.iter().any(says_so), "{checks:#?}");
}

/// A build that the verifier refuses is replaced by a slower one, so no other test would fail.
#[test]
fn the_quickest_build_of_the_probes_loads() {
    let scratch = Scratch::new();
    scratch.record(&["true"]);
    let log = fs::read_to_string(scratch.session().join("recorder.log")).unwrap_or_default();
    assert!(!log.contains("read through helpers"), "{log}");
}

#[test]
fn every_probe_fires_on_this_kernel() {
    isolated(|| {
        let scratch = Scratch::new();
        let (is_healthy, checks) = doctor(&scratch);
        let fired = checks.iter().filter(|check| check.ends_with("ok it saw the canary")).count();
        // Only an old kernel may have io_uring in a form that cannot be read.
        let is_old = rustix::system::uname().release().to_bytes().starts_with(b"5.");
        let unread =
            checks.iter().filter(|it| is_old && it.contains("through io_uring is not")).count();
        assert!(is_healthy && fired + unread == 8, "{checks:#?}");
        assert!(!scratch.store.exists(), "root's trial leaves the store alone");
    });
}

#[test]
fn a_fault_comes_with_its_remedy() {
    isolated(|| {
        let scratch = Scratch::new();
        let chmod =
            |path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        scratch.record(&["true"]);
        chmod(scratch.store.join("host.key"), 0o644);
        assert_fails(&scratch, "key", "agentlog key rotate");
        chmod(scratch.store.clone(), 0o777);
        assert_fails(&scratch, "store", "--store");
        succeed(scratch.command("mount").args(["-t", "tmpfs", "none", "/sys/kernel/btf"]));
        assert_fails(&scratch, "btf", "CONFIG_DEBUG_INFO_BTF");
    });
}
