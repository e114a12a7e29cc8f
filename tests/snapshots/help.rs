//! The help of both programs and of every subcommand that a help page lists.

use super::pin;
use crate::support::{AGENTLOG, RECORDER, Scratch, succeed};

pub struct Page {
    /// As it is typed, such as `agentlog policy check`.
    pub command: String,
    pub text: String,
}

pub fn pages() -> Vec<Page> {
    let scratch = Scratch::new();
    let mut pages = Vec::new();
    walk(&scratch, AGENTLOG, &["agentlog"], &mut pages);
    walk(&scratch, RECORDER, &["agentlog-recorder"], &mut pages);
    pages
}

fn walk(scratch: &Scratch, program: &str, words: &[&str], pages: &mut Vec<Page>) {
    let mut help = scratch.command(program);
    // The help quotes this variable's value.
    let text = succeed(help.env_remove("AGENTLOG_STORE").args(&words[1..]).arg("--help"));
    for name in subcommands(&text) {
        walk(scratch, program, &[words, &[name]].concat(), pages);
    }
    pages.push(Page { command: words.join(" "), text });
}

fn subcommands(help: &str) -> impl Iterator<Item = &str> {
    let section = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    // A description that wraps is indented further, and so has an empty first word.
    let names = section.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !name.is_empty() && *name != "help")
}

#[test]
fn every_page() {
    for Page { command, text } in pages() {
        pin("help", &command.replace(' ', "-"), &text);
    }
}
