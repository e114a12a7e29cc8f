//! `agentlog enable` and `disable`, in real shells. The agent here is a script under a known name.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use rustix::mount::mount_bind;

use super::harness::{assert_contains, sessions};
use crate::support::{AGENTLOG, Scratch, secluded, stderr, stdout, succeed};

/// A home whose start-up files put the agent's folder first, as its installer would.
fn home() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("../.local/bin/claude", "#!/bin/sh\nfor last; do :; done; eval \"$last\"\n");
    let executable = fs::Permissions::from_mode(0o755);
    fs::set_permissions(scratch.home.join(".local/bin/claude"), executable).unwrap();
    scratch.write("../dotfiles/bashrc", b"# caf\xe9\nPATH=~/.local/bin:$PATH");
    symlink("dotfiles/bashrc", scratch.home.join(".bashrc")).unwrap();
    scratch.write("../.profile", ". ~/.bashrc\nPATH=~/.local/bin:$PATH\n");
    scratch.write("../.zshrc", "path=(~/.local/bin $path)\n");
    scratch.write("../.config/fish/config.fish", "set -gx PATH ~/.local/bin $PATH\n");
    scratch
}

/// Every name in the home with its type, mode and content.
fn listing(scratch: &Scratch) -> String {
    let list = "cd; find . -printf '%p %y %m %l\\n' -type f -exec sha256sum {} + | sort";
    succeed(scratch.command("sh").args(["-c", list]))
}

fn shell(scratch: &Scratch, start: &str, script: &str) -> Command {
    // An interactive shell must not take the terminal that the tests run in.
    let mut command = scratch.command("setsid");
    command.arg("--wait").args(start.split(' ')).arg(script).env_remove("AGENTLOG_STORE");
    command
}

#[test]
fn each_shell_records_an_agent_that_is_typed() {
    let scratch = home();
    succeed(&mut scratch.agentlog(&["enable", "--yes"]));
    let shells = ["bash -ic", "bash -lc", "zsh -ic", "fish -ic", "fish -c"];
    for (number, start) in shells.iter().enumerate() {
        let output =
            shell(&scratch, start, &format!("claude 'touch {number}; exit 7'")).output().unwrap();
        assert_eq!(output.status.code(), Some(7), "{start}: {}", stderr(&output));
        let made =
            format!("SELECT count(*) FROM files WHERE created AND path LIKE '%/work/{number}'");
        assert_eq!(scratch.value(&made), 1, "{start}");
    }
    assert_eq!(sessions(&scratch).len(), shells.len());

    succeed(&mut shell(&scratch, "bash -ic", "claude \"bash -ic 'claude true'\""));
    assert_eq!(sessions(&scratch).len(), shells.len() + 1, "a recording starts no second one");
    let missing = shell(&scratch, "bash -ic", "opencode").output().unwrap();
    assert_eq!(missing.status.code(), Some(127), "{}", stderr(&missing));

    let doctor = |script: &str| stdout(&shell(&scratch, "bash -ic", script).output().unwrap());
    assert_contains(&doctor(&format!("{AGENTLOG} doctor")), "claude is recorded whenever");
    assert_contains(
        &doctor(&format!("PATH=~/.local/bin:$PATH {AGENTLOG} doctor")),
        "claude is not recorded",
    );
}

#[test]
fn disable_leaves_the_home_as_it_was() {
    for scratch in [home(), Scratch::new()] {
        let before = listing(&scratch);
        assert_contains(&succeed(&mut scratch.agentlog(&["enable", "--dry-run"])), ".bashrc");
        let unasked = scratch.agentlog(&["enable"]).output().unwrap();
        assert_contains(&stderr(&unasked), "nothing was changed");
        assert_eq!(listing(&scratch), before);

        succeed(&mut scratch.agentlog(&["enable", "--yes"]));
        let enabled = listing(&scratch);
        assert_contains(&succeed(&mut scratch.agentlog(&["enable", "--yes"])), "nothing to change");
        assert_eq!(listing(&scratch), enabled);
        for _ in 0..2 {
            succeed(&mut scratch.agentlog(&["disable"]));
            assert_eq!(listing(&scratch), before);
        }
    }
}

#[test]
fn an_agent_that_cannot_be_recorded_still_starts_and_says_so() {
    let scratch = home();
    fs::create_dir(&scratch.store).unwrap();
    fs::set_permissions(&scratch.store, fs::Permissions::from_mode(0o777)).unwrap();
    succeed(&mut scratch.agentlog(&["enable", "--yes"]));
    // With `--acp`, its input and output had already been taken over.
    let output = shell(
        &scratch,
        "bash -ic",
        "cp ~/.local/bin/{claude,gemini}; echo hello | gemini --acp cat",
    )
    .output()
    .unwrap();
    assert_eq!(stdout(&output), "hello\n");
    assert_contains(&stderr(&output), "THIS RUN OF gemini IS NOT RECORDED");
}

#[test]
fn a_session_that_turns_it_off_is_found_out() {
    let scratch = home();
    succeed(&mut scratch.agentlog(&["enable", "--yes"]));
    scratch.record_shell("rm ~/.local/share/agentlog/launchers/claude");
    assert_eq!(
        scratch.value("SELECT severity FROM findings WHERE rule = 'settings_changed'"),
        "high"
    );
}

#[test]
fn deletion_is_turned_on_only_by_name() {
    secluded(|| {
        let scratch = home();
        fs::create_dir_all("/run/systemd/system").unwrap();
        // No systemd runs here, so this notes what it would be asked.
        scratch.write("systemctl", "#!/bin/sh\necho \"$@\" >> /run/asked\n");
        fs::set_permissions(scratch.path("systemctl"), fs::Permissions::from_mode(0o755)).unwrap();
        mount_bind(scratch.path("systemctl"), "/usr/bin/systemctl").unwrap();
        let enable = |more: &[&str]| {
            scratch
                .agentlog(&["enable", "--yes"])
                .args(more)
                .env_remove("AGENTLOG_STORE")
                .output()
                .unwrap()
        };
        assert_contains(&stdout(&enable(&[])), "Nothing is ever deleted");
        assert_contains(&stderr(&enable(&["--keep", "6m"])), "`mo` for months");
        assert!(fs::read("/run/asked").is_err());
        assert!(enable(&["--keep", "90d"]).status.success());
        assert_eq!(
            fs::read_to_string("/run/asked").unwrap(),
            "enable --now agentlog-prune@90d.timer\n"
        );
    });
}
