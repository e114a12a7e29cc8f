//! Real git is the judge of what is read here.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

use super::*;
use crate::worker::contents::baseline::Entry;
use crate::worker::contents::disk;

/// Thirty commits that each change one of many files, so that a pack holds deltas of trees.
const HISTORY: &str = "git init -qb main $INIT; mkdir -p src/deep
    for n in $(seq 40); do echo $n > src/deep/$n; done; echo a > same; echo a > edited; echo a > staged
    git add .; for n in $(seq 30); do echo more >> src/deep/$n; git commit -qam $n; done";

struct Tree(tempfile::TempDir);

impl Tree {
    fn new(options: &str) -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        tree.run(&HISTORY.replace("$INIT", options));
        tree
    }

    fn run(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.env_clear().env("PATH", "/usr/bin:/bin").env("EMAIL", "dev@example.com");
        shell.env("GIT_AUTHOR_NAME", "dev").env("GIT_COMMITTER_NAME", "dev");
        let output = shell.args(["-ec", script]).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// What is not committed below `folder`.
    fn start(&self, folder: &str) -> (Git, String) {
        let root: PathBuf = self.0.path().join(folder).canonicalize().unwrap();
        let files =
            self.run(&format!("find {} -name .git -prune -o -type f -print", root.display()));
        let entry = |path: &[u8]| (path.into(), Entry::new(disk::stamp(path).unwrap()));
        let mut entries: Entries = files.lines().map(str::as_bytes).map(entry).collect();
        let git = Git::start(root.as_os_str().as_bytes(), &mut entries);
        let others = entries.iter().filter(|it| it.1.git != Some(harm::GitState::Committed));
        let others = others.map(|(path, entry)| {
            let state = entry.git.map_or("Unknown".into(), |state| format!("{state:?}"));
            format!("{} {state}", from_bytes(&path[root.as_os_str().len() + 1..]))
        });
        (git, Vec::from_iter(others).join(", "))
    }
}

#[test]
fn states_are_gits_however_the_repository_is_stored() {
    for (options, storing) in [
        ("", "true"),
        ("", "git gc -q --aggressive; git update-index --index-version 4"),
        ("", "git -c repack.useDeltaBaseOffset=false repack -qadf; git update-index --split-index"),
        ("--object-format=sha256", "git gc -q; git checkout -q --detach"),
    ] {
        let tree = Tree::new(options);
        tree.run("git checkout -qb old HEAD~20; touch same; echo b > edited; echo b > staged");
        tree.run(&format!("echo b > src/new; git add staged; {storing}"));
        let expected = "edited Modified, src/new Untracked, staged Staged";
        // A split index is not read, so what is staged counts as modified.
        let staged = if storing.contains("split") { "Modified" } else { "Staged" };
        assert_eq!(tree.start(".").1, expected.replace("Staged", staged), "{storing}");
        assert_eq!(tree.start("src").1, "new Untracked", "{storing}");
    }
}

#[test]
fn an_inner_repository_speaks_for_its_own_files() {
    let tree = Tree::new("");
    tree.run("git worktree add -q second; git clone -qs . third; echo b > third/same");
    tree.run("git init -q empty; echo a > empty/a; echo b > empty/b; git -C empty add a");
    assert_eq!(tree.start(".").1, "empty/a Staged, empty/b Untracked, third/same Modified");
}

#[test]
fn a_damaged_repository_leaves_states_unknown() {
    let tree = Tree::new("");
    tree.run("git gc -q; chmod +w .git/objects/pack/*; truncate -s 200 .git/objects/pack/*.pack");
    tree.run("rm .git/index; mkfifo .git/index");
    let (git, states) = tree.start(".");
    assert_eq!(states.matches("Unknown").count(), 43);
    assert_eq!(git.at_start().next().unwrap().missed, Some(Missed::Unreadable));
}

#[test]
fn only_work_that_is_nowhere_else_is_orphaned() {
    let tree = Tree::new("");
    tree.run(
        "for b in merged squashed picked dropped; do git checkout -qb $b main
            for n in 1 2; do echo $n > $b$n; git add .; git commit -qm $b$n; done
        done; git checkout -q main; echo b > same; git stash -q",
    );
    let (git, _) = tree.start(".");
    let orphans = || {
        let found = git.at_end().flat_map(|(_, orphans)| orphans);
        Vec::from_iter(found.map(|it| format!("{} {:?}", it.reference, it.commits)))
    };
    tree.run(
        "git merge -q --squash squashed; git commit -qm all; git merge -q --no-edit merged
        git cherry-pick picked~ picked; git branch -D merged squashed picked dropped; git stash drop",
    );
    assert_eq!(orphans(), ["refs/heads/dropped Some(2)", "refs/stash Some(1)"]);
    tree.run("git reflog expire --expire=now --all; git gc -q --prune=now");
    assert!(orphans().contains(&"refs/heads/dropped None".into()));
}
