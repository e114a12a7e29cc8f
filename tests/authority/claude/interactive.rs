//! Claude Code in a terminal, with a person's keys.

use std::thread::sleep;
use std::time::Duration;

use super::{CLAUDE, bash, model, prepare};
use crate::answers::alarms;
use crate::authority::scenario::{PROMPT, project};
use crate::authority::{NOTHING, table};
use crate::recording::pty::{Pty, SHELL};
use crate::support::{AGENTLOG, secluded, succeed};

/// It ignores keys that come just as a dialog opens, and takes a burst of them for a paste.
fn press(terminal: &mut Pty, keys: &str) {
    sleep(Duration::from_millis(700));
    terminal.send(keys);
}

#[test]
fn a_persons_yes_always_and_no_are_told_apart() {
    secluded(|| {
        let scratch = project();
        let calls = ["touch yes.txt", "python3 -c 'print(1)'", "touch no.txt"];
        let model = model(vec![(PROMPT, calls.map(bash).into())]);
        let mut shell = scratch.command(SHELL[0]);
        prepare(&mut shell, &scratch, &model).args(&SHELL[1..]);
        let mut terminal = Pty::open(shell);
        terminal.send(&format!("{AGENTLOG} run -- {CLAUDE} --permission-mode manual '{PROMPT}'\n"));
        for (shown, key) in [("yes.txt", "1"), ("print(1)", "2"), ("no.txt", "\x1b")] {
            terminal.expect(shown);
            terminal.expect("proceed?");
            press(&mut terminal, key);
        }
        terminal.expect("Interrupted");
        // Shift and Tab, for the next mode.
        for keys in ["\x1b[Z", "/exit", "\r"] {
            press(&mut terminal, keys);
        }
        terminal.expect_status(0);
        terminal.close();

        assert_eq!(
            table(&scratch, "SELECT decision, approver, basis, raw, asked FROM tool_calls"),
            [
                "allowed user reported accept user_temporary true",
                "allowed user reported accept user_permanent true",
                "refused user reported reject user_reject true",
            ]
        );
        let modes = "SELECT previous, scope FROM grants WHERE kind = 'mode' AND widened";
        assert_eq!(table(&scratch, modes), ["default acceptEdits"]);
        let summary = succeed(&mut scratch.agentlog(&["show"]));
        assert!(summary.contains("acceptEdits") && !summary.contains("manual,"), "{summary}");
        assert_eq!(alarms(&scratch), NOTHING);
    });
}
