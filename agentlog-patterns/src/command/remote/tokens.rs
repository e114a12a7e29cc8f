//! Cuts SQL into tokens, which tells its code from its strings and comments.
//!
//! A parser would be stopped by each dialect's syntax that it does not know, and this is not.

use std::sync::LazyLock;

use regex::Regex;

/// A comment or a space, and then any other token. An unclosed string runs to the end.
fn lexer(comment: &str, string: &str) -> Regex {
    let gap = format!(r"\s+|--[^\n]*|{comment}");
    let token = format!(r#"{string}|"[^"]*"?|`[^`]*`?|[[:word:][:^ascii:]]+|."#);
    Regex::new(&format!("(?s)^(?:({gap})|{token})")).expect("the expression is valid")
}

static STANDARD: LazyLock<Regex> =
    LazyLock::new(|| lexer(r"/\*.*?(?:\*/|$)", r"[eE]'(?:[^'\\]|\\.)*'?|'[^']*'?|\$[A-Za-z_]*\$"));
/// MySQL runs what is in `/*!50000 … */`.
static MYSQL: LazyLock<Regex> = LazyLock::new(|| {
    lexer(r"#[^\n]*|/\*![0-9]*|\*/|/\*.*?(?:\*/|$)", r#"'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?"#)
});

/// Stands for any run of spaces and comments.
pub const GAP: &str = " ";

pub fn of(mut text: &str, is_mysql: bool) -> impl Iterator<Item = &str> {
    let lexer = if is_mysql { &*MYSQL } else { &*STANDARD };
    let mut groups = lexer.capture_locations();
    std::iter::from_fn(move || {
        let mut token = lexer.captures_read(&mut groups, text)?.as_str();
        // PostgreSQL's `$tag$ … $tag$`.
        if token.len() > 1 && token.starts_with('$') {
            let end = text[token.len()..].find(token).map(|at| at + 2 * token.len());
            token = &text[..end.unwrap_or(text.len())];
        }
        text = &text[token.len()..];
        Some(if groups.get(1).is_some() { GAP } else { token })
    })
}
