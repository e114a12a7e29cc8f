//! Turns wildcards into regular expressions. Every pattern that a person writes goes through here.
//!
//! Ledgers seal these expressions, so they keep to the syntax that Rust and DuckDB share.

use std::sync::LazyLock;

use regex::{Regex, escape};

/// What `*` and `?` stand for. `**` always crosses folders.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Nothing but part of one name. A rule that allows something must not allow more than it says.
    OneName,
    /// Anything, slashes too. A search or a redaction must not miss what was meant.
    Anything,
}

/// The expression for `text`, in which all but `*` and `?` stands for itself.
pub fn expression(text: &str, reach: Reach) -> String {
    let (any, one) = if reach == Reach::OneName { ("[^/]*", "[^/]") } else { (".*", ".") };
    let within = |part: &str| part.split('?').map(escape).collect::<Vec<_>>().join(one);
    let across = |part: &str| part.split('*').map(within).collect::<Vec<_>>().join(any);
    text.split("**").map(across).collect::<Vec<_>>().join(".*")
}

/// As [`expression`] with any reach, where `[a-c]` and `{a,b}` match as in a shell, and also
/// themselves. It is for redacting, where too much is safer than too little.
pub fn with_groups(text: &str) -> String {
    static GROUP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[([^\[\]]+)\]|\{([^{}]+)\}").expect("a valid expression"));
    let plain = |text: &str| expression(text, Reach::Anything);
    let (mut whole, mut copied) = (String::new(), 0);
    for group in GROUP.captures_iter(text) {
        let choices = match group.get(1).map(|class| class.as_str()) {
            Some(class) => {
                let (not, class) =
                    class.strip_prefix(['!', '^']).map_or(("", class), |it| ("^", it));
                format!("[{not}{}]", escape(class).replace(r"\-", "-"))
            }
            None => group[2].split(',').map(plain).collect::<Vec<_>>().join("|"),
        };
        let found = group.get_match();
        whole += &format!(
            "{}(?:{}|{choices})",
            plain(&text[copied..found.start()]),
            escape(found.as_str())
        );
        copied = found.end();
    }
    whole + &plain(&text[copied..])
}

/// The longest stretch of `text` that every match must hold.
pub fn longest_literal(text: &str) -> &str {
    text.split(['*', '?', '/']).max_by_key(|part| part.len()).unwrap_or_default()
}

/// An expression that must match the whole of a text.
#[derive(Clone, Debug)]
pub struct Whole(Option<Regex>);

impl Whole {
    /// One that is too big to compile is longer than any path or host, and so matches nothing.
    pub fn new(expression: &str) -> Self {
        Self(Regex::new(&format!("(?s)^(?:{expression})$")).ok())
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(text))
    }
}
