//! `watch`, in a tmux server of the test's own.

use std::process::Command;

use super::{Shell, disguises, open, refusal, story, with_session};
use crate::support::{AGENTLOG, Scratch, succeed, wait_until};

struct Screen<'a>(&'a Scratch);

impl<'a> Screen<'a> {
    /// On the raw events.
    fn start(scratch: &'a Scratch) -> Self {
        let screen = Self::open(scratch, "140");
        screen.wait_for(&["e raw events"], &[]);
        screen.press(&["e"]);
        screen
    }

    fn open(scratch: &'a Scratch, columns: &str) -> Self {
        let screen = Self(scratch);
        let script = format!("echo before; {AGENTLOG} watch; echo status $?; stty -a; cat");
        let size = ["-x", columns, "-y", "40"];
        succeed(screen.tmux(&["new-session", "-d"]).args(size).args(["sh", "-c", &script]));
        screen
    }

    fn tmux(&self, args: &[&str]) -> Command {
        let mut tmux = self.0.command("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.root().join("tmux")).args(args);
        tmux
    }

    fn press(&self, keys: &[&str]) {
        succeed(self.tmux(&["send-keys"]).args(keys));
    }

    fn text(&self) -> String {
        succeed(&mut self.tmux(&["capture-pane", "-p"]))
    }

    /// Waits until the screen has all of `present` and none of `absent`.
    fn wait_for(&self, present: &[&str], absent: &[&str]) {
        wait_until(&format!("the screen has {present:?} and not {absent:?}"), || {
            let text = self.text();
            present.iter().all(|it| text.contains(it)) && !absent.iter().any(|it| text.contains(it))
        });
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.text());
        }
        let _ = self.tmux(&["kill-server"]).status();
    }
}

#[test]
fn watch_shows_every_pane_and_gives_the_terminal_back() {
    let scratch = with_session(&[story(), vec![open(30, 1, "/\x1b[2Jx", "read")]].concat());
    let screen = Screen::start(&scratch);
    let hosts = "up.drop.example:443  x1  18 KB out, 2 B in";
    let tree = ["│1 [code 0] go.sh", "│ 2 [code 7] curl ''", "│  3 [killed by SIGKILL] go.sh"];
    screen
        .wait_for(&["complete", "0 lost", hosts, "Hosts (2)", "/\\x1b[2Jx", "Grants"], &["before"]);
    screen.wait_for(&tree, &[]);
    screen.wait_for(&["│HIGH #12"], &[]);
    for (columns, rows) in [("3", "2"), ("140", "40")] {
        succeed(&mut screen.tmux(&["resize-window", "-x", columns, "-y", rows]));
        screen.wait_for(&[], if rows == "2" { &["Hosts"] } else { &[] });
    }
    screen.press(&["Tab", "z"]);
    screen.wait_for(&tree, &["Hosts"]);
    screen.press(&["q"]);
    screen.wait_for(&["status 0", " icanon"], &["Processes"]);
}

#[test]
fn watch_opens_on_the_story_which_grows() {
    for columns in ["80", "200"] {
        let scratch = Scratch::new();
        scratch.write("../.aws/credentials", "[default]\naws_secret_access_key = canary\n");
        let mut shell = Shell::start(&scratch);
        let screen = Screen::open(&scratch, columns);
        screen.wait_for(&["live", "No tool call has been reported"], &["loading"]);
        let harness = include_str!("../authority/harness.sh").replace("agentlog", AGENTLOG);
        shell.run(&format!(
            "{harness}\nsay '\"event\":\"prompt\",\"text\":\"Tidy up\"'; call a 'touch notes'"
        ));
        screen.wait_for(
            &[">  Tidy up", "1  shell: touch notes", "created notes"],
            &["/lib/", "HIGH"],
        );
        shell.run("call b 'base64 ~/.aws/credentials >/dev/null'");
        screen.wait_for(&["2  shell: base64", "HIGH  #", "1 high"], &["CHECKING"]);
        screen.press(&["e"]);
        screen.wait_for(&["Processes", "e story"], &[]);
    }
}

#[test]
fn watch_filters_and_searches() {
    let reads = (0..200).map(|number| open(30, 1, &format!("/file-{number}."), "read"));
    let scratch = with_session(&[story(), reads.collect()].concat());
    let screen = Screen::start(&scratch);
    screen.wait_for(&["/file-199."], &["/file-20."]);
    screen.press(&["/", "FILE-2", "Enter"]);
    screen.wait_for(&["PAUSED", "/file-29."], &["/file-30."]);
    screen.press(&["n"]);
    screen.wait_for(&["/file-28."], &["/file-29."]);
    screen.press(&["f", "rename", "Enter"]);
    screen.wait_for(&["only \"rename\"", "really /h/.profile"], &["/file-"]);
    screen.press(&["Escape"]);
    screen.wait_for(&["/file-199."], &["PAUSED"]);
}

#[test]
fn watch_answers_keys_in_a_flood_that_pushes_out_only_reads() {
    let scratch = Scratch::new();
    let mut shell = Shell::start(&scratch);
    let screen = Screen::start(&scratch);
    screen.wait_for(&["live", "Processes (1)", "(inherited)"], &[]);
    shell.run(
        "mkdir needle; n=0
        while [ $((n += 1)) -lt 200000 ] && [ ! -e stop ]; do
            : < started
            [ $n = 30000 ] && mkdir flooded
        done",
    );
    screen.wait_for(&["read", "started"], &[]);
    screen.press(&["Space"]);
    screen.wait_for(&["PAUSED"], &[" 0 new"]);
    screen.press(&["Space", "f", "mkdir ", "Enter"]);
    screen.wait_for(&[&scratch.path("needle"), &scratch.path("flooded")], &["PAUSED"]);
    scratch.write("stop", "");
    screen.press(&["C-c"]);
    screen.wait_for(&["status 0"], &[]);
}

#[test]
fn watch_needs_a_terminal() {
    assert!(refusal(&with_session(&story()), &["watch"]).contains("agentlog tail"));
}

#[test]
fn programs_are_named_by_the_kernel_and_keep_their_own_acts() {
    let scratch = with_session(&disguises());
    let present = ["1 tee -a", "2 cat notes", "python3      traffic", "python3      finding"];
    Screen::start(&scratch).wait_for(&present, &["innocent"]);
}
