//! Numbers and warnings as every part of agentlog words them.

use std::io::{self, Write};

use crate::text::printable;

/// Tells the user something on stderr, without ending the command.
pub fn warn(message: &str) {
    // With stderr gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "agentlog: warning: {}", printable(message));
}

/// `1 file`, `2 files`, `1,288 files`. A noun that ends in `s` takes `es`.
pub fn count(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", thousands(number))
}

/// `101,340`.
pub fn thousands(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        more => format!("{},{:03}", thousands(more), number % 1000),
    }
}
