//! Paths are right however a file was reached, and say so when they are not whole.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Scratch, isolated, succeed, wait_until};

#[test]
fn a_name_relative_to_a_descriptor() {
    let scratch = Scratch::new();
    scratch.record_shell("mkdir -p a/b; touch a/b/f; rm -r a");
    scratch.expect("SELECT path FROM files WHERE op = 'unlink'", "$W/a/b/f");
}

#[test]
fn symlinks_and_dot_dot_are_the_kernels_to_resolve() {
    let scratch = Scratch::new();
    scratch.record_shell("mkdir -p x/y; touch x/f; ln -s x/y l; ln -s x/f alias; cat l/../f alias");
    scratch.expect(
        "SELECT path, name, resolved FROM files
         WHERE path LIKE '%/f' AND access = 'read' ORDER BY seq",
        "$W/x/f resolved
         $W/x/f alias resolved",
    );
}

#[test]
fn a_rename_through_a_symlink_is_seen_for_what_it_is() {
    let scratch = Scratch::new();
    scratch.record_shell("touch t; ln -s ~ h; mv t h/.profile");
    scratch.expect(
        "SELECT target, real_target FROM files WHERE op = 'rename' AND error IS NULL",
        "$W/h/.profile $ROOT/home/.profile",
    );
}

#[test]
fn bytes_that_are_not_text_stay_distinct_and_the_tail_goes_on() {
    let scratch = Scratch::new();
    let script = r#"read go; touch "$(printf '\377')" "$(printf '\376')" '\xff' last"#;
    let mut run = scratch.agentlog(&["run", "--", "sh", "-c", script]);
    let mut run = run.stdin(Stdio::piped()).spawn().unwrap();
    wait_until("the session is listed", || {
        scratch.agentlog(&["query", "SELECT 1"]).output().unwrap().status.success()
    });
    let mut tail = scratch.agentlog(&["tail"]).stdout(Stdio::piped()).spawn().unwrap();
    drop(run.stdin.take());
    let lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    let followed = lines.map(Result::unwrap).collect::<Vec<_>>().join("\n");
    assert!(run.wait().unwrap().success() && tail.wait().unwrap().success());

    for name in [r"work/\xff", r"work/\xfe", r"work/\x5cxff", "work/last"] {
        assert!(followed.contains(name), "{name} is not in {followed}");
    }
    scratch.expect(
        "SELECT path FROM files WHERE created ORDER BY seq",
        r"$W/\xff
          $W/\xfe
          $W/\x5cxff
          $W/last",
    );
}

#[test]
fn files_without_a_name() {
    let scratch = Scratch::new();
    scratch.play("files", &["nameless"]);
    scratch.expect(
        "SELECT regexp_replace(path, '#[0-9]+', '#N'), deleted, resolved FROM files
         WHERE op = 'open' ORDER BY seq",
        "$W/gone resolved
         $W/gone deleted resolved
         /memfd:a/../b deleted resolved
         $W/#N deleted resolved
         /proc/self/fd/40",
    );
}

#[test]
fn a_path_is_whole_up_to_path_max_and_flagged_beyond() {
    let leaf = "SELECT path, cut FROM files WHERE op = 'open'";
    let scratch = Scratch::new();
    let fits = (4095 - scratch.path("leaf").len()) / 2;
    scratch.play("files", &["deep", &fits.to_string()]);
    scratch.expect(leaf, &format!("$W/{}leaf", "d/".repeat(fits)));

    let scratch = Scratch::new();
    scratch.play("files", &["deep", "2100"]);
    let length = scratch.path("leaf").len() + 2 * 2100;
    scratch.expect(leaf, &format!("…/{}leaf {length}", "d/".repeat(2045)));
    // Too deep for the removal that `Scratch` does.
    succeed(scratch.command("rm").args(["-r", "d"]));
}

#[test]
fn a_symlink_that_is_removed_at_once_still_shows_where_it_led() {
    let scratch = Scratch::new();
    let script = "ln -s .. h; : > t; mv t h/.profile; rm h";
    // With the recorder stopped, the link is surely gone before it looks.
    let mut run = scratch.agentlog(&["run", "--quiet", "--", "sh", "-c"]);
    let run = run.arg(format!("echo; read go; {script}; echo"));
    super::stalled(&scratch, run, true);
    scratch.expect("SELECT real_target FROM files WHERE op = 'rename'", "$ROOT/home/.profile");
}

#[test]
fn a_path_in_a_chroot_is_given_in_full() {
    let scratch = Scratch::new();
    scratch.play("files", &["chrooted"]);
    scratch.expect(
        "SELECT op, path, root FROM files WHERE op <> 'mkdir' ORDER BY seq",
        "open $W/jail/inside $W/jail
         unlink $W/jail/inside $W/jail",
    );
}

#[test]
fn a_private_bind_mount_does_not_hide_which_file_it_was() {
    let scratch = Scratch::new();
    scratch.write("../.ssh/id", "fake");
    let script = "mkdir plain; mount --bind ~/.ssh plain; cat plain/id; cd plain; rm id";
    scratch.record(&["unshare", "--mount", "sh", "-c", script]);
    scratch.expect(
        "SELECT op, path, origin, mount_ns IS NOT NULL AS private FROM files
         WHERE path LIKE '%/id' ORDER BY seq",
        "open $W/plain/id $ROOT/home/.ssh/id private
         unlink $W/plain/id $ROOT/home/.ssh/id private",
    );
}

#[test]
fn a_home_that_is_a_bind_mount_keeps_its_name() {
    isolated(|| {
        let scratch = Scratch::new();
        let mounts = "mkdir -p ~/../disk/work; touch ~/../disk/id; mount --bind ~/../disk ~";
        succeed(scratch.command("sh").args(["-ec", mounts]));
        scratch.record_shell("cat ~/id; unshare --mount cat ~/id");
        let rows = scratch.rows("SELECT real_path FROM files WHERE path LIKE '%/id'");
        succeed(scratch.command("umount").arg("--lazy").arg(&scratch.home));
        assert_eq!(rows, ["$ROOT/home/id", "$ROOT/home/id"]);
    });
}

#[test]
fn mounts_that_the_recorder_shares() {
    isolated(|| {
        let scratch = Scratch::new();
        let mounts = "mkdir layers merged source bound; mount -t tmpfs none layers
            cd layers; mkdir lower upper work; echo x > lower/f; echo x > ../source/f
            mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none ../merged
            mount --bind ../source ../bound";
        succeed(scratch.command("sh").args(["-ec", mounts]));
        scratch.record_shell("cat bound/f merged/f; echo y >> merged/f");
        let rows = scratch.rows(
            "SELECT path, access, origin, mount_ns FROM files WHERE path LIKE '%/f' ORDER BY seq",
        );
        succeed(scratch.command("umount").args(["bound", "merged", "layers"]));
        assert_eq!(rows, ["$W/bound/f read $W/source/f", "$W/merged/f read", "$W/merged/f write"]);
    });
}
