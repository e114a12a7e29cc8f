//! Names that pass through `/proc`'s links, and the descriptors that a new program inherits.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Scratch, isolated};

#[test]
fn every_spelling_of_a_descriptor_leads_to_its_folder() {
    let scratch = Scratch::new();
    scratch.play("descriptors", &["spellings"]);
    let expected: Vec<_> = ('a'..='l').map(|name| format!("$W/d/{name}")).collect();
    scratch.expect(
        "SELECT path FROM files WHERE op = 'mkdir' AND name IS NOT NULL ORDER BY seq",
        &expected.join("\n"),
    );
}

#[test]
fn every_call_through_a_descriptor_names_the_file() {
    Scratch::each_width("descriptors", |scratch, program| {
        scratch.record(&[program, "calls"]);
        scratch.expect(
            "SELECT op, path, regexp_replace(target, '#[0-9]+', '#N'), resolved, error FROM files
             WHERE op <> 'open' OR error IS NOT NULL ORDER BY seq",
            "mkdir $W/d
             rename $W/d/new $W/d/f
             chmod $W/d/f resolved
             chown $W/d/f resolved
             truncate $W/d/f resolved
             link $W/d/hard $W/d/f
             symlink $W/d/soft /dev/fd/70/f
             mknod $W/d/fifo
             unlink $W/d/hard
             open $W/d/absent ENOENT
             link $W/d/whole $W/d/#N
             unlink /proc/self/fd/71 EPERM
             chown /proc/self/fd/71
             mkdir /proc/self/fd/99/x ENOENT",
        );
    });
}

#[test]
fn another_users_process_keeps_its_paths_to_itself() {
    let scratch = Scratch::new();
    let mut outsider = scratch.command("cat").stdin(Stdio::piped()).spawn().unwrap();
    let pid = outsider.id().to_string();
    scratch.play("descriptors", &["stranger", &pid]);
    drop(outsider.stdin.take());
    assert!(outsider.wait().unwrap().success());
    scratch.expect(
        "SELECT path, error FROM files WHERE op = 'mkdir' ORDER BY seq",
        &format!("$W/by-root\n/proc/{pid}/cwd/by-user EACCES"),
    );
}

#[test]
fn a_script_that_is_run_by_its_descriptor() {
    let scratch = Scratch::new();
    scratch.write("job", "#!/bin/sh\n");
    fs::set_permissions(scratch.path("job"), fs::Permissions::from_mode(0o755)).unwrap();
    scratch.record_shell("/proc/self/fd/5 5<job");
    scratch.expect(
        "SELECT path, name FROM execs WHERE interpreter IS NOT NULL",
        "$W/job /proc/self/fd/5",
    );
}

#[test]
fn each_type_of_standard_stream() {
    isolated(|| {
        let scratch = Scratch::new();
        scratch.play("descriptors", &["streams"]);
        let lines = scratch.lines();
        let of = |kind: &'static str| lines.iter().filter(move |line| line["kind"] == kind);
        let stdio: Vec<_> = of("exec").skip(1).map(|exec| &exec["stdio"]).collect();
        let file = |name| json!({"type": "file", "path": scratch.path(name)});
        let socket = |kind| json!({"type": "socket", "socket": of(kind).next().unwrap()["socket"]});
        assert_eq!(*stdio[0], json!([{"type": "null"}, file("log"), {"type": "closed"}]));
        assert_eq!(*stdio[1], json!([file("fifo"), {"type": "terminal"}, {"type": "other"}]));
        assert_eq!(*stdio[2], json!([socket("connect"), socket("accept"), {"type": "socket"}]));
        let (one, other) = (&stdio[3][0]["id"], &stdio[3][1]["id"]);
        let end = |id, peer| json!({"type": "unix", "id": id, "peer": peer});
        assert_ne!(one, other);
        assert_eq!(*stdio[3], json!([end(one, other), end(other, one), end(other, one)]));
    });
}

#[test]
fn both_ends_of_a_pipe_have_its_id() {
    let scratch = Scratch::new();
    let script = "/bin/echo piped | cat -u; /bin/true reads <(/bin/echo given); wait";
    scratch.record(&["bash", "-c", script]);
    scratch.expect(
        "SELECT writer.argv[2] AS writer, reader.argv[2] AS reader, reader.stdio[1].id = writer.stdio[2].id AS stdin
         FROM execs AS writer, execs AS reader
         WHERE writer.stdio[2].type = 'pipe' AND (reader.stdio[1].id = writer.stdio[2].id
             OR list_contains(reader.pipes, {'id': writer.stdio[2].id, 'access': 'read'}))
         ORDER BY writer.seq",
        "piped -u stdin\ngiven reads",
    );
}
