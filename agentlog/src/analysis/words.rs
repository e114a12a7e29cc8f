//! Splits SQL into its bare words, leaving out comments and quoted text.

use std::iter;

#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub text: &'a str,
    /// The character that follows it directly.
    pub next: Option<char>,
}

impl Word<'_> {
    pub fn is(&self, keyword: &str) -> bool {
        self.text.eq_ignore_ascii_case(keyword)
    }
}

const SKIPPED: [(&str, &str); 4] = [("--", "\n"), ("/*", "*/"), ("'", "'"), ("\"", "\"")];

pub fn words(mut sql: &str) -> impl Iterator<Item = Word<'_>> {
    let in_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '$');
    iter::from_fn(move || {
        loop {
            let first = sql.chars().next()?;
            if in_word(first) {
                let (text, rest) = sql.split_at(sql.find(|c| !in_word(c)).unwrap_or(sql.len()));
                sql = rest;
                return Some(Word { text, next: rest.chars().next() });
            }
            sql = match SKIPPED.iter().find(|(open, _)| sql.starts_with(open)) {
                Some((open, close)) => sql[open.len()..].split_once(close)?.1,
                None => &sql[first.len_utf8()..],
            };
        }
    })
}

/// Whether `sql` holds nothing but comments and punctuation.
pub fn is_blank(sql: &str) -> bool {
    words(sql).next().is_none()
}
