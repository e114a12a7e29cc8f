//! Prints diffs for people, in colour on a terminal.

use std::borrow::Borrow;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use crate::diff::FileDiff;

pub fn print(diffs: impl Iterator<Item = impl Borrow<FileDiff>>) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    for text in diffs.flat_map(|file| file.borrow().text()) {
        let mut is_in_hunk = false;
        for line in text.lines() {
            is_in_hunk = line.starts_with('@') || is_in_hunk && !line.starts_with('d');
            let style = match line.as_bytes().first() {
                _ if !is_in_hunk => Style::new().bold(),
                Some(b'@') => AnsiColor::Cyan.on_default(),
                Some(b'+') => AnsiColor::Green.on_default(),
                Some(b'-') => AnsiColor::Red.on_default(),
                _ => Style::new(),
            };
            writeln!(out, "{style}{line}{style:#}")?;
        }
    }
    out.flush()
}
