//! Real programs, with strace as a second witness.

mod strace;

use std::collections::HashMap;

use super::servers;
use crate::support::{Scratch, isolated, succeed};

const SCRIPT: &str = r#"
    git init -q repo && cd repo
    printf '#include <stdio.h>\nint main(void) { return puts("hi") < 0; }\n' > main.c
    gcc -o main main.c && ./main && ln -s main.c link.c && ln main.c hard.c
    git add . && git -c user.name=dev -c user.email=dev@box.example commit -qm one && git gc -q
    cd .. && git clone -q repo clone && tar czf all.tgz clone && mkdir out && tar xzf all.tgz -C out
    python3 -c '
import os, shutil, socket, subprocess, tempfile, urllib.request
shutil.copytree("clone", "copy", symlinks=True); os.truncate("copy/main.c", 1); os.mkfifo("copy/fifo")
tempfile.TemporaryFile(dir=".").truncate(9); shutil.rmtree("copy"); subprocess.run(["true"])
urllib.request.urlopen("http://web.example:7001/"); socket.socket().connect_ex(("127.0.0.1", 7002))'
    node -e '
const fs = require("fs/promises");
fs.cp("clone", "copy", {recursive: true}).then(() => fs.rename("copy", "moved"))
  .then(() => fs.rm("moved", {recursive: true})).then(() => fetch("http://web.example:7001/"))
  .then(() => require("child_process").execSync("true"))'
"#;

#[test]
fn everything_that_strace_sees_is_in_the_ledger() {
    isolated(|| {
        let scratch = Scratch::new();
        servers::dns(53);
        servers::use_own_resolver(&scratch);
        servers::tcp("127.0.0.7:7001", "HTTP/1.1 204 No Content\r\n\r\n");
        let traces = scratch.root().join("traces");
        std::fs::create_dir(&traces).unwrap();
        let output = format!("--output={}/thread", traces.display());
        scratch.record(&[&strace::COMMAND[..], &[&output, "sh", "-ec", SCRIPT]].concat());
        scratch.expect("SELECT count(*) FROM losses", "0");

        let mut recorded = HashMap::<_, usize>::new();
        for act in scratch.query(include_str!("acts.sql")) {
            *recorded.entry(serde_json::from_value::<strace::Act>(act).unwrap()).or_default() += 1;
        }
        let seen = strace::read(&traces);
        let is_missing = |act: &&strace::Act| {
            let left = recorded.get_mut(act).filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_none()
        };
        let missing: Vec<_> = seen.iter().filter(is_missing).collect();
        assert!(
            missing.is_empty(),
            "{} of {} are missing: {missing:#?}",
            missing.len(),
            seen.len()
        );
        let ops =
            "exec open unlink rename mkdir rmdir link symlink truncate chmod chown mknod connect";
        for op in ops.split(' ') {
            assert!(seen.iter().any(|act| act.op == op), "the programs made no {op}");
        }
        println!("all {} calls that strace saw are in the ledger", seen.len());
    });
}

#[test]
fn dns_from_dig_and_node() {
    isolated(|| {
        let scratch = Scratch::new();
        servers::dns(53);
        servers::dns(5300);
        servers::use_own_resolver(&scratch);
        scratch.record_shell(
            r#"dig +short @127.0.0.1 dig.example; dig +short +tcp @127.0.0.1 TXT stream.example
               dig +short -p 5300 @127.0.0.1 other-port.example
               node -e 'require("dns").resolve4("c-ares.example", () => {})'"#,
        );
        scratch.expect(
            "SELECT name, type, answers FROM lookups ORDER BY seq",
            "dig.example A [127.0.0.7]
             stream.example TXT
             other-port.example A [127.0.0.7]
             c-ares.example A [127.0.0.7]",
        );
    });
}

#[test]
fn a_clone_is_complete_and_says_what_ran_and_what_was_written() {
    let scratch = Scratch::new();
    let commit = "git init -q origin; cd origin; echo x > file; git add .
                  git -c user.name=dev -c user.email=dev@box.example commit -qm one";
    succeed(scratch.command("sh").args(["-ec", commit]));
    scratch.record(&["git", "clone", "-q", "origin", "clone"]);
    scratch.expect("SELECT verdict, lost FROM sessions", "complete 0");
    scratch.expect(
        "SELECT path, argv[2] FROM files JOIN processes USING (process)
         WHERE created AND path NOT LIKE '%/.git/%'",
        "$W/clone/file clone",
    );
}
