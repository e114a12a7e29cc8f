//! Judges a value by its looks: is it a secret, a stand-in for one, or an ordinary word?

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::{MARKER, value};

/// A pass phrase of ordinary words is unlikely to recur by chance once it is this long.
const LONG: usize = 16;

fn expression(text: &str) -> Regex {
    let built = RegexBuilder::new(text).ignore_whitespace(true).case_insensitive(true).build();
    built.expect("the expression is valid")
}

/// It marks where a secret would go: `${TOKEN}`, `<your key>`, `changeme`, `ghp_xxxxxxxx`.
pub fn is_placeholder(value: &str) -> bool {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        expression(
            r"  ^\$[a-z_]+$ | \$[({] | \{\{ | ^<.*>$ | ^\[.*\]$ | ^\{.*\}$ | ^%[(a-z_)]+%?$ | ^`
              | \.\.\. | … | \*\*\* | xxxxx | ^x+$ | ^[^a-z0-9]*$
              | (?:^|[-_\ ])(?:your|insert|replace|enter)[-_\ ] | [-_\ ]here$
              | ^(?:change.?me|todo|tbd|redacted|placeholder|undefined|unset|empty|nil)$",
        )
    });
    PLACEHOLDER.is_match(value) || value.contains(MARKER)
}

/// Made only of the words of examples, tests and defaults: `password123`, `my-secret-key`.
pub fn is_stock(value: &str) -> bool {
    static STOCK: LazyLock<Regex> = LazyLock::new(|| {
        expression(
            r"^(?: test(?:ing)? | pass(?:wo?r?d|phrase)? | secrets? | tokens? | keys? | api | auth
                | access | refresh | session | client | private | bearer | jwt | credentials?
                | dummy | example | sample | mock | default | demo | dev(?:elopment)? | local
                | prod(?:uction)? | admin | root | user(?:name)? | guest | postgres | mysql | redis
                | minio | my | the | a | some | new | old | wrong | (?:in)?valid | expired | not | for
                | change | me | in | only | insecure | foo | bar | baz | abc(?:def)? | xyz | string
                | value | required | optional | include | [-_.\ !] | [0-9] )+$",
        )
    });
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    digits <= 10 && STOCK.is_match(value)
}

/// No word or identifier is spelt like this.
pub fn is_made_up(value: &str) -> bool {
    let bytes = value.as_bytes();
    let count = |test: fn(&u8) -> bool| bytes.iter().filter(|byte| test(byte)).count();
    let (letters, digits) = (count(u8::is_ascii_alphabetic), count(u8::is_ascii_digit));
    let has_symbol =
        value.trim_matches(['!', '?', '*']).contains(['!', '@', '#', '%', '^', '*', '+']);
    let humps =
        bytes.windows(2).filter(|it| it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase());
    (letters > 0 && (digits > 0 || has_symbol))
        || digits >= 12
        || (letters >= 12 && humps.count() * 5 > letters)
}

/// Wherever this turns up, it is that secret, and not a word that happens to be spelt alike.
pub fn is_distinctive(value: &str) -> bool {
    let is_rare = value.len() >= LONG || (value.len() >= 7 && is_made_up(value));
    is_rare && !is_stock(value) && !is_placeholder(value) && !value::is_program(value)
}

/// It is as random as a generated key.
pub fn is_generated(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=-_".contains(&byte);
    let longest = value.split(['/', '-', '_']).map(str::len).max().unwrap_or(0);
    longest >= LONG
        && value.bytes().all(is_digit)
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_alphabetic)
}

/// Hiding it cannot hide a command, a path or a host.
pub fn is_inert(value: &str) -> bool {
    let is_word = |line: &str| line.bytes().all(value::is_plain) && is_made_up(line);
    let is_name = value.contains(['.', '/']) && !value.split(['.', '\n', '\r']).any(is_generated);
    value::may_hide(value) && !is_name && value.lines().all(|line| is_word(line) || line.len() < 4)
}
