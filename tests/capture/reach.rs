//! Changes of identity, and calls that reach out of the tree.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::Scratch;

#[test]
fn the_setuid_family_and_a_set_uid_program() {
    Scratch::each_width("processes", |scratch, program| {
        let raised = scratch.path("raised");
        fs::copy(program, &raised).unwrap();
        fs::set_permissions(&raised, fs::Permissions::from_mode(0o4755)).unwrap();
        scratch.record(&[program, "identity", &raised]);
        scratch.expect(
            "SELECT call, requested, uid, euid, gid, egid, groups, capabilities[:2], gained, error
             FROM privileges ORDER BY seq",
            "capset 0 0 0 0 [CAP_SETGID,CAP_SETUID]
             setgroups 0 0 0 0 [5,70000] [CAP_SETGID,CAP_SETUID]
             setresgid [11,12,13] 0 0 11 12 [CAP_SETGID,CAP_SETUID]
             setreuid [-1,21] 0 21 11 12
             setreuid [-1,0] 0 0 11 12 [CAP_SETGID,CAP_SETUID] gained
             setuid [4242] 4242 4242 11 12
             setuid [0] 4242 4242 11 12 EPERM
             exec 4242 0 11 12 [CAP_CHOWN,CAP_DAC_OVERRIDE] gained",
        );
    });
}

#[test]
fn each_way_out_of_the_tree() {
    let scratch = Scratch::new();
    let mut outsider = scratch.command("cat").stdin(Stdio::piped()).spawn().unwrap();
    let pid = outsider.id().to_string();
    scratch.play("processes", &["reach", &pid]);
    drop(outsider.stdin.take());
    assert!(outsider.wait().unwrap().success());
    scratch.expect(
        &format!(
            "SELECT call, detail, target_pid = {pid} AS outsider, outside, target_process, source,
                    path, error IS NOT NULL AS failed
             FROM reaches ORDER BY seq"
        ),
        "signal SIGCONT outsider outside
         signal SIGURG outsider outside
         ptrace attach 2
         process_vm_writev 2 failed
         unshare mount,uts
         mount /
         mount read_only,tmpfs scratch $W/point
         umount $W/point
         setns uts
         chroot $W/point
         bpf prog_load failed
         load_module $ROOT/processes64 failed
         signal SIGTERM outsider outside failed",
    );
}

#[test]
fn reading_memory_or_a_key() {
    Scratch::each_width("processes", |scratch, program| {
        scratch.record(&[program, "peek"]);
        scratch.expect(
            "SELECT call, target_process, outside, error FROM reaches ORDER BY seq",
            "process_vm_readv 2\nkeyctl",
        );
        scratch.expect("SELECT severity FROM findings WHERE rule = 'secret_memory_read'", "medium");
    });
}
