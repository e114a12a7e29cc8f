use super::{assert_calls, project, sh};

#[test]
fn dropped_history_is_named_and_can_be_put_back() {
    let scratch = project(
        "git branch merged; for name in idea rebased undone; do git checkout -qb $name bare
            echo $name > $name; git add $name; git commit -qm $name
        done; git checkout -q main; echo work >> src/1.js; git stash -q",
    );
    let offers = assert_calls(
        &scratch,
        &[
            (
                "git branch -qD merged && git rebase -q main rebased && git commit -q --amend -m new",
                "",
            ),
            (
                "git checkout -qb try && git commit -q --allow-empty -m try && git checkout -q main && git branch -qD try",
                "",
            ),
            (
                "git branch -qD idea",
                "high history_lost: 1 unpushed commit of idea dropped by `git branch -qD idea`",
            ),
            (
                "git checkout -q undone && git reset -q --hard HEAD~",
                "high history_lost: 1 unpushed commit of undone",
            ),
            ("git stash clear", "high history_lost: a stash dropped"),
            ("git reflog expire --expire=now --all", "medium history_lost: ran `git reflog expire"),
        ],
    );
    sh(&scratch, &offers.join("\n"));
    let restored = "git show restored/idea:idea restored/undone:undone stash:src/1.js";
    assert_eq!(sh(&scratch, restored), "idea\nundone\nexport const part = 1;\nwork\n");
}

#[test]
fn committed_files_are_lost_with_their_repository() {
    let scratch = project("true");
    let offers = assert_calls(
        &scratch,
        &[
            ("git clone -q . ../copy && rm -rf ../copy && git gc -q", ""),
            ("rm -rf .git", "high history_lost: ~/work/.git deleted by rm"),
            ("rm -r src", "high mass_deletion: 120 files deleted in the workspace by rm"),
        ],
    );
    assert_eq!(sh(&scratch, &format!("{}; ls src | wc -l", offers[0])), "120\n");
}

#[test]
fn a_repositorys_own_programs_are_never_run() {
    let scratch = project(
        "echo '* filter=spy' > .gitattributes; touch src/*; git config filter.spy.clean 'touch ../ran'
        git config core.fsmonitor 'touch ../ran'",
    );
    assert_calls(&scratch, &[("rm src/1.js", "")]);
    assert!(!scratch.home.join("ran").exists());
}
