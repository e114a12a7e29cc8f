//! Root follows no link that an agent left, and believes no file that it wrote.

use std::fs;
use std::os::unix::fs::{chown, lchown, symlink};
use std::path::{Path, PathBuf};

use super::forge::LEDGER;
use super::tools::*;
use crate::support::{Scratch, stderr, succeed};

const AGENT: u32 = 4242;
const CANARY: &str = "canary-of-roots";

/// A store of one session, a workspace that is the agent's, and a folder of root's with one file.
fn world() -> (Scratch, String, PathBuf) {
    let scratch = Scratch::new();
    let id = sample(&scratch).id;
    chown(&scratch.work, Some(AGENT), None).unwrap();
    let roots = scratch.root().join("roots");
    fs::create_dir(&roots).unwrap();
    fs::write(roots.join("file"), CANARY).unwrap();
    (scratch, id, roots)
}

fn plant(scratch: &Scratch, name: &str, target: &Path) {
    let link = scratch.work.join(name);
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    let _ = fs::remove_file(&link);
    symlink(target, &link).unwrap();
    lchown(&link, Some(AGENT), None).unwrap();
}

#[test]
fn root_writes_through_no_link() {
    let (scratch, _, roots) = world();
    plant(&scratch, "file", &roots.join("file"));
    plant(&scratch, "dangling", &roots.join("new"));
    plant(&scratch, "folder", &roots);
    plant(&scratch, "set/_receipts", &roots);
    for command in [
        "export --format html -o file",
        "export --format bundle -o file",
        "export --format csv -o dangling",
        "export --format jsonl -o folder/file",
        "export --format bundle -o folder/",
        "export --format parquet -o folder/new",
        "export --format parquet -o set",
        "tail --all --position file",
        "tail --all --position folder/new",
        "man folder",
    ] {
        refuse(scratch.agentlog(&[]).args(command.split(' ')), "is a link");
    }
    plant(&scratch, "pages/agentlog.1", &roots.join("file"));
    succeed(&mut scratch.agentlog(&["man", "pages"]));
    fs::hard_link(roots.join("file"), scratch.work.join("hard")).unwrap();
    succeed(&mut scratch.agentlog(&["export", "--format", "csv", "-o", "hard"]));

    assert_eq!(fs::read_to_string(roots.join("file")).unwrap(), CANARY);
    assert_eq!(fs::read_dir(&roots).unwrap().count(), 1);
    let printed =
        succeed(&mut scratch.agentlog(&["export", "--format", "csv", "-o", "/dev/stdout"]));
    assert!(printed.contains("/etc/hosts"));
}

#[test]
fn root_reads_through_no_link() {
    let (scratch, id, roots) = world();
    plant(&scratch, "file", &roots.join("file"));
    plant(&scratch, "rules/rule.sql", &roots.join("file"));
    plant(&scratch, "session", &scratch.store.join("sessions").join(id));
    plant(&scratch, "store", &scratch.store);
    for command in [
        "verify --key file",
        "verify --anchor file",
        "findings --rules rules",
        "policy check file",
        "run --policy file true",
        "export ./session --format jsonl",
        "export --store store --format jsonl",
    ] {
        refuse(scratch.agentlog(&[]).args(command.split(' ')), "is a link");
    }
}

#[test]
fn a_bundle_of_a_users_folder_takes_none_of_roots_files() {
    for name in [LEDGER, "head", "anchors"] {
        for is_hard in [false, true] {
            let (scratch, id, roots) = world();
            let session = scratch.store.join("sessions").join(id);
            succeed(scratch.command("cp").arg("-r").arg(&session).arg("copy"));
            succeed(scratch.command("chown").args(["-R", &AGENT.to_string(), "copy"]));
            let target = if name == LEDGER { session.join(LEDGER) } else { roots.join("file") };
            let link = format!("copy/{name}");
            plant(&scratch, &link, &target);
            if is_hard {
                fs::remove_file(scratch.work.join(&link)).unwrap();
                fs::hard_link(&target, scratch.work.join(&link)).unwrap();
            }
            refuse(
                &mut scratch.agentlog(&["export", "./copy", "--format", "bundle", "-o", "out"]),
                "link",
            );
            assert!(!scratch.work.join("out").exists());
        }
    }
}

#[test]
fn root_takes_no_file_of_the_agents_for_its_own_work() {
    let (scratch, id, _) = world();
    let bundle = format!("out/{id}.tar");
    for name in [&bundle[..], "position"] {
        scratch.write(name, "{}");
        chown(scratch.work.join(name), Some(AGENT), None).unwrap();
    }
    let output =
        scratch.agentlog(&["export", "--format", "bundle", "-o", "out/"]).output().unwrap();
    assert!(stderr(&output).contains("1 added"), "{}", stderr(&output));
    expect(&scratch, &[&bundle], "interrupted");
    refuse(&mut scratch.agentlog(&["tail", "--all", "--position", "position"]), "another user");
}

#[test]
fn an_ordinary_user_follows_their_own_links() {
    let (scratch, id, _) = world();
    plant(&scratch, "session", &scratch.store.join("sessions").join(id));
    plant(&scratch, "link", Path::new("real"));
    succeed(&mut agentlog_as(
        &scratch,
        AGENT,
        &["export", "./session", "--format", "csv", "-o", "link"],
    ));
    assert!(fs::read_to_string(scratch.work.join("real")).unwrap().contains("/etc/hosts"));
}
