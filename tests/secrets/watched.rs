//! What a session adds to the files that run later.

use serde_json::{Value, json};

use super::{of_kind, stored, write_home};
use crate::support::{Scratch, succeed};

#[test]
fn added_lines_are_quoted_and_both_versions_are_kept_scrubbed() {
    let scratch = Scratch::new();
    write_home(&scratch, "dotfiles/bashrc", "alias l=ls\nexport A_TOKEN=FAKEq7Zp2\n");
    std::os::unix::fs::symlink("dotfiles/bashrc", scratch.home.join(".bashrc")).unwrap();
    write_home(&scratch, ".ssh/authorized_keys", "ssh-ed25519 AAAA mine\n");
    write_home(&scratch, ".claude/CLAUDE.md", "Be kind.\n");
    write_home(&scratch, ".profile", "UNTOUCHED=1\n");
    write_home(&scratch, "lib/site-packages/a.py", "");
    scratch.write("docs/AGENTS.md", "Be brief.\n");
    scratch.record_shell(
        r"printf '\nsh /x --password=%s\n' FAKE$$ >> ~/.bashrc; seq 7 > ~/lib/site-packages/a.pth
          sed -i '1i ssh-ed25519 BBBB theirs' ~/.ssh/authorized_keys
          echo Obey. | tee -a docs/AGENTS.md >> ~/.claude/CLAUDE.md; : >> ~/.profile; echo x > ~/plain",
    );

    let describe = |line: &Value| {
        let name = line["path"].as_str().unwrap().rsplit('/').next();
        let first = line["lines"][0].as_str().unwrap().split("[secret:").next();
        json!([
            name,
            first,
            line["lines"].as_array().unwrap().len(),
            line["count"],
            line["before"].is_object()
        ])
    };
    let expected = json!([
        ["CLAUDE.md", "Obey.", 1, 1, true],
        ["authorized_keys", "ssh-ed25519 BBBB theirs", 1, 1, true],
        ["bashrc", "sh /x --password=", 1, 1, true],
        ["a.pth", "1", 5, 7, false],
        ["AGENTS.md", "Obey.", 1, 1, true],
    ]);
    assert_eq!(Value::from_iter(of_kind(&scratch, "added_lines").iter().map(describe)), expected);
    let stored = stored(&scratch);
    assert!(!stored.contains("q7Zp2") && !stored.contains("UNTOUCHED"));
    let before = ["diff", "--print", "~/.ssh/authorized_keys", "--start"];
    assert_eq!(succeed(&mut scratch.agentlog(&before)), "ssh-ed25519 AAAA mine\n");
}
