//! Knows the interpreters, and where each takes its code from.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interpreter {
    Shell,
    Python,
    JavaScript,
    /// Perl, Ruby and the others that take code after `-e`.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code<'a> {
    /// As it was typed.
    File(&'a str),
    Module(&'a str),
    Inline(&'a str),
    Stdin,
}

impl Interpreter {
    pub fn named(program: &str) -> Option<Self> {
        Some(match without_version(program) {
            "sh" | "ash" | "bash" | "dash" | "fish" | "ksh" | "zsh" => Self::Shell,
            "python" | "pypy" => Self::Python,
            "node" | "nodejs" | "bun" | "deno" => Self::JavaScript,
            "lua" | "perl" | "php" | "pwsh" | "Rscript" | "ruby" | "tclsh" => Self::Other,
            _ => return None,
        })
    }

    /// The letters of the options that give the code itself, and of those that take another value.
    fn letters(self) -> (&'static str, &'static str) {
        match self {
            Self::Shell => ("c", "oO"),
            Self::Python => ("c", "WX"),
            Self::JavaScript => ("ep", "r"),
            Self::Other => ("eE", "IMr"),
        }
    }

    /// The code that these arguments give, and the arguments that the code gets.
    pub fn code(self, mut rest: &[String]) -> (Code<'_>, &[String]) {
        const INLINE: [&str; 3] = ["--eval", "--print", "--command"];
        const VALUED: [&str; 5] = ["--require", "--import", "--loader", "--rcfile", "--init-file"];
        let (inline, valued) = self.letters();
        let mut kind: fn(&str) -> Code = |word| Code::File(word);
        while let Some(word) = rest.split_off_first() {
            let letters = match word.as_str() {
                "-" => break,
                "run" if self == Self::JavaScript && !rest.is_empty() => continue,
                long if long.starts_with("--") => {
                    if INLINE.contains(&long) {
                        kind = |word| Code::Inline(word);
                    }
                    rest = rest.get(usize::from(VALUED.contains(&long))..).unwrap_or_default();
                    continue;
                }
                short if short.starts_with('-') => &short[1..],
                operand => return (kind(operand), rest),
            };
            for (at, letter) in letters.char_indices() {
                let joined = &letters[at + letter.len_utf8()..];
                match (self, letter) {
                    (Self::Shell, 's') => return (Code::Stdin, rest),
                    (Self::Python, 'm') => kind = |word| Code::Module(word),
                    _ if inline.contains(letter) => kind = |word| Code::Inline(word),
                    _ if valued.contains(letter) => {
                        rest = rest.get(usize::from(joined.is_empty())..).unwrap_or_default();
                        break;
                    }
                    _ => continue,
                }
                // Only a shell and Node take further options between the letter and its code.
                if matches!(self, Self::Python | Self::Other) && !joined.is_empty() {
                    return (kind(joined), rest);
                }
            }
        }
        (Code::Stdin, rest)
    }
}

/// `python` for `python3.11`.
pub(super) fn without_version(program: &str) -> &str {
    program.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.')
}
