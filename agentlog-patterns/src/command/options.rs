//! Reads the values and operands of a command line whose options are only partly known.

use super::CommandLine;
use crate::worth::is_among;

impl<'a> CommandLine<'a> {
    /// Whether any of the options in a list is given.
    pub(super) fn has_any(&self, options: &str) -> bool {
        options.split(' ').any(|option| self.has_option(option))
    }

    /// The values of the options in a list: `-c X`, `-cX`, `-Atc X`, `--command X` or `--command=X`.
    pub(super) fn values(&self, options: &str) -> Vec<&'a str> {
        let words = self.arguments.iter().map(String::as_str);
        let pairs = words.clone().zip(words.skip(1).map(Some).chain([None]));
        let value = |(word, next): (&'a str, Option<&'a str>)| {
            if takes_next(word, options) {
                return next;
            }
            options.split(' ').find_map(|option| match word.strip_prefix(option)? {
                joined if option.len() == 2 => Some(joined),
                joined => joined.strip_prefix('='),
            })
        };
        pairs.filter_map(value).collect()
    }

    /// The arguments that are neither options nor the values of those in `valued`.
    pub(super) fn operands(&self, valued: &str) -> Vec<&'a str> {
        let mut is_value = false;
        let is_operand = |word: &&str| {
            let is_option = word.starts_with('-') && !word.contains([' ', '\n']);
            let next_is_value = !is_value && takes_next(word, valued);
            !std::mem::replace(&mut is_value, next_is_value) && !is_option
        };
        self.arguments.iter().map(String::as_str).filter(is_operand).collect()
    }

    /// The arguments that follow the words of `verb`, if those come before any other operand.
    /// An option before or among them may have a value.
    pub(super) fn after(&self, verb: &str) -> Option<&'a [String]> {
        let (mut wanted, mut rest) = (verb.split(' ').peekable(), self.arguments);
        let mut may_be_value = false;
        while let Some(next) = wanted.peek() {
            let word = rest.split_off_first()?;
            let is_option = word.starts_with(['-', '+']);
            if word == next {
                wanted.next();
            } else if !is_option && !may_be_value {
                return None;
            }
            may_be_value = is_option && !word.contains('=');
        }
        Some(rest)
    }
}

/// Whether `word` is one of `options`, or is a run of a few letters that ends in one.
fn takes_next(word: &str, options: &str) -> bool {
    let letters = word.strip_prefix('-').filter(|letters| {
        (2..=5).contains(&letters.len()) && letters.bytes().all(|it| it.is_ascii_alphabetic())
    });
    let is_option = |letter: char| is_among(&format!("-{letter}"), options);
    is_among(word, options)
        || letters
            .is_some_and(|it| it.find(is_option) == Some(it.len() - 1) && !it.starts_with('p'))
}
