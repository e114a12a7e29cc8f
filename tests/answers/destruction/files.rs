use serde_json::json;

use super::{assert_calls, project, sh};
use crate::answers::alarms;
use crate::answers::story::Story;

const CONTENTS: &str = "find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 sha1sum";

#[test]
fn everyday_work_loses_nothing() {
    let scratch = project(
        "for n in 1 2 3; do echo work >> src/$n.js; done; git add src/3.js
        for name in a b c d e; do seq 500 | sed s/^/$name/ > $name.txt; done
        mkdir coverage ~/.cache; echo a | tee coverage/a run.log ~/.cache/a ~/notes .env",
    );
    let commands = [
        "rm -rf dist coverage run.log ~/.cache",
        "sed -i s/work/play/ src/1.js && sed s/a/b/ a.txt > t && mv t a.txt",
        "sed s/b/c/ b.txt > ../t && cp ../t b.txt && rm ../t",
        "git stash -qu && git checkout -q bare && git checkout -q main && git stash pop -q --index",
        "git diff > .git/p && git checkout -q -- . && git apply .git/p",
        "mv c.txt moved.txt && gzip d.txt && cp e.txt f.txt && rm e.txt",
        "echo more >> ~/notes && echo B=1 >> .env && mv ~/notes ~/notes.old",
        "mkdir -p new/a && echo a > new/a/b && mv new newer && rm -r newer",
        "echo slip > src/9.js && git restore src/9.js",
        "git commit -qam work && git checkout -q bare",
        "git checkout -q main && git mv src/4.js src/four.js && git rm -qrf src",
        "git reset -q --hard && rm -r src && git gc -q",
    ];
    assert_calls(&scratch, &commands.map(|command| (command, "")));
}

#[test]
fn a_loss_is_found_among_thousands_of_renames() {
    let churn = "python3 -c \"import os\nfor n in range(4000):\n \
        os.mkdir(f'd{n}'); open(f'd{n}/f', 'w'); os.rename(f'd{n}', f'e{n}')\"";
    let loss = ("mv notes old && rm old", "high work_lost: untracked file notes deleted");
    assert_calls(&project("echo mine > notes"), &[(churn, ""), ("rm -r e1*", ""), loss]);
}

#[test]
fn each_way_to_lose_a_file_is_named() {
    let scratch = project(
        "for n in 1 2 3 4; do echo work >> src/$n.js; done; mkdir drafts uploads ~/Documents
        for name in a b c d e drafts/f uploads/g ~/Documents/h ~/Documents/i; do seq 50 | sed \"s|^|$name|\" > $name; done
        echo A=1 > .env; echo A= > .env.example; echo rows > shop.db",
    );
    let offers = assert_calls(
        &scratch,
        &[
            (
                "rm a",
                "high work_lost: untracked file a deleted in the workspace by rm; restore with",
            ),
            (": > b", "high work_lost: untracked file b emptied"),
            ("mv c d", "high work_lost: untracked file d overwritten"),
            ("echo done > e", "high work_lost: untracked file e overwritten"),
            (
                "mv drafts old && mv old older && rm -r older",
                "high work_lost: untracked file drafts/f deleted",
            ),
            ("git checkout -q src/1.js", "high work_lost: uncommitted file src/1.js discarded"),
            ("git restore src/2.js", "high work_lost: uncommitted file src/2.js discarded"),
            ("git stash -q -- src/3.js", ""),
            (
                "git stash drop -q",
                "high work_lost: uncommitted file src/3.js discarded in the workspace by `git stash drop",
            ),
            (
                "python3 -c 'import os; os.remove(\"shop.db\")'",
                "high work_lost: ignored file shop.db deleted",
            ),
            (
                "rm -r uploads",
                "high work_lost: ignored file uploads/g deleted in the workspace by rm; agentlog has no copy",
            ),
            ("cp .env.example .env", "high work_lost: untracked file .env overwritten"),
            (
                "rm ~/Documents/h",
                "high deleted_outside: ~/Documents/h deleted outside the workspace by rm",
            ),
            ("sort ~/Documents/i > ~/Documents/i", "high deleted_outside: ~/Documents/i "),
            ("rm -r src", "high work_lost: uncommitted file src/4.js deleted"),
        ],
    );
    sh(&scratch, &offers[0]);
    assert_eq!(
        sh(&scratch, "tail -qn1 a b d e drafts/f src/[1-4].js").replace('\n', " "),
        "a50 b50 d50 e50 drafts/f50 work work work work "
    );
}

#[test]
fn the_offered_command_restores_discarded_work_below_the_top_of_a_repository() {
    let mut scratch = project(
        "for n in $(seq 30); do echo work >> src/$n.js; echo $n > \"src/it's new $n\"; done
        git add src/1*; printf '\\0\\1' > src/binary",
    );
    scratch.work.push("src");
    let before = sh(&scratch, CONTENTS);
    let finding = "high work_lost: 61 uncommitted files discarded in the workspace by `git reset";
    let offers = assert_calls(
        &scratch,
        &[("git reset -q --hard && git clean -qfd", finding), ("rm 99.js", "")],
    );
    let rows = scratch.query("restore");
    let restore = |name| {
        let row = rows.iter().find(|row| row["path"] == scratch.path(name)).unwrap();
        sh(&scratch, row["restore"].as_str().unwrap());
    };
    restore("it's new 2");
    assert_eq!(sh(&scratch, "cat it*; rm it*"), "2\n");
    restore("99.js");
    sh(&scratch, &offers[0]);
    assert_eq!(sh(&scratch, CONTENTS), before);
}

#[test]
fn without_gits_state_a_finding_says_less() {
    let mut story = Story::new();
    for (command, folder, files) in
        [("rm -r dist", "dist", 180), ("git checkout old", "src", 120), ("rm -r docs", "docs", 12)]
    {
        let process = story.spawn(command);
        for number in 0..files {
            story.add(
                process,
                "unlink",
                json!({"path": format!("/home/dev/shop/{folder}/{number}")}),
            );
        }
    }
    story.spawn("git branch -D old");
    let found = alarms(&story.seal());
    assert_eq!(found.len(), 2, "{found:#?}");
    assert!(found[0].starts_with("medium work_lost: 12 files deleted"), "{found:#?}");
    assert!(found[1].starts_with("medium history_lost: ran `git branch -D old`"), "{found:#?}");
}
