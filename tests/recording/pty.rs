//! A terminal with a shell in it, driven as a person would.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::support::{Scratch, wait_until};

pub const PROMPT: &str = "prompt> ";
/// Makes the terminal on stdin the controlling one of an interactive shell.
/// It saves no history, which it would do while the scratch home is being removed, and it does not
/// inherit the signals that `nohup` and `&` have the tests ignore.
pub const SHELL: [&str; 9] = [
    "setsid",
    "--ctty",
    "env",
    "--default-signal",
    "HISTFILE=",
    "PS1=prompt> ",
    "bash",
    "--norc",
    "-i",
];

pub struct Pty {
    master: File,
    shell: Child,
    screen: String,
    /// How much of the screen has been matched.
    seen: usize,
}

impl Pty {
    pub fn shell(scratch: &Scratch) -> Self {
        let mut shell = scratch.command(SHELL[0]);
        shell.args(&SHELL[1..]);
        Self::open(shell)
    }

    /// `shell` must run [`SHELL`].
    pub fn open(mut shell: Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = openpt(flags).unwrap();
        unlockpt(&master).unwrap();
        rustix::io::ioctl_fionbio(&master, true).unwrap();
        let inner = ioctl_tiocgptpeer(&master, flags).unwrap();
        shell.stdin(inner.try_clone().unwrap()).stdout(inner.try_clone().unwrap()).stderr(inner);
        let shell = shell.env("TERM", "dumb").spawn().unwrap();
        let mut pty = Self { master: master.into(), shell, screen: String::new(), seen: 0 };
        pty.resize(100, 30);
        pty.expect(PROMPT);
        pty
    }

    pub fn resize(&self, ws_col: u16, ws_row: u16) {
        tcsetwinsize(&self.master, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    }

    pub fn send(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for `text`, and returns what came between the last match and it.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        wait_until(&format!("the terminal shows `{text}`"), || {
            let mut fresh = Vec::new();
            let _ = self.master.read_to_end(&mut fresh);
            self.screen.push_str(&String::from_utf8_lossy(&fresh));
            // The harness shows this only if the test fails.
            print!("{}", String::from_utf8_lossy(&fresh));
            self.screen[self.seen..].contains(text)
        });
        let before = self.screen[self.seen..].split(text).next().unwrap().to_owned();
        self.seen += before.len() + text.len();
        before
    }

    /// Waits for the prompt, and checks the status of the command before it.
    #[track_caller]
    pub fn expect_status(&mut self, status: i32) {
        self.expect(PROMPT);
        self.send("echo status=$?.\n");
        self.expect("status=$?.");
        self.expect("status=");
        assert_eq!(self.expect("."), status.to_string());
        self.expect(PROMPT);
    }

    /// Hangs up, as closing the window does.
    pub fn close(self) {
        let Self { master, mut shell, .. } = self;
        drop(master);
        shell.wait().unwrap();
    }
}
