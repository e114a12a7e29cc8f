//! Finds secrets that are known by their own shape: tokens, private keys and URL passwords.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{MARKER, value};

/// Every token has a run of this many word characters, so other text is spared the search.
pub const SHORTEST_TOKEN: usize = 16;

static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = r"
          gh[pousr]_[[:alnum:]]{20,} | github_pat_\w{20,}      # GitHub
        | gl(?:pat|rt|dt)-[\w-]{20,}                           # GitLab
        | (?:AKIA|ASIA)[0-9A-Z]{16}                            # AWS
        | AIza[\w-]{30,} | ya29\.[\w-]{20,}                    # Google
        | xox[abeprs]-[\w-]{12,} | xapp-\d-[\w-]{12,}          # Slack
        | [sr]k_(?:live|test)_[[:alnum:]]{16,}                 # Stripe
        | sk-(?:ant|proj|svcacct|or)-[\w-]{12,}                # model providers
        | \b(?:sk-|hf_|gsk_|xai-|npm_)[[:alnum:]]{20,}         # the same, and npm
        | pypi-AgE[\w-]{20,} | dckr_pat_[\w-]{20,}             # PyPI, Docker
        | do[opr]_v1_[[:xdigit:]]{40,} | hv[sb]\.[\w-]{24,}    # DigitalOcean, Vault
        | SG\.[\w-]{20,}\.[\w-]{20,}                           # SendGrid
        | AGE-SECRET-KEY-1[0-9A-Z]{40,}
        | eyJ[\w-]{13,}\.eyJ[\w-]+\.[\w-]*                     # JSON Web Tokens
    ";
    let regex = RegexBuilder::new(shapes).ignore_whitespace(true).unicode(false).build();
    regex.expect("the token shapes are a valid expression")
});

pub fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    TOKENS.find_iter(text.as_bytes()).map(|token| token.range())
}

/// The password in the URL whose authority begins at `start`, or a token in the user's place.
pub fn url_password(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text.as_bytes()[start..];
    let length = rest.iter().take_while(|&&byte| byte != b'/' && value::is_plain(byte)).count();
    let (userinfo, _host) = text[start..start + length].rsplit_once('@')?;
    let secret = match userinfo.split_once(':') {
        Some((_user, password)) => password,
        None if userinfo.len() >= 20 => userinfo,
        None => return None,
    };
    let end = start + userinfo.len();
    let is_variable = secret.starts_with('$') || secret.contains("${");
    let literal = !secret.is_empty() && !is_variable && !userinfo.contains(MARKER);
    literal.then(|| end - secret.len()..end)
}

/// The base64 lines of the private key whose `BEGIN` line ends at `start`.
pub fn key_body(text: &str, start: usize) -> Option<Range<usize>> {
    const FULL_LINE: usize = 24;
    /// Room for headers such as `Proc-Type` between `BEGIN` and the key.
    const HEADERS: usize = 200;

    let mut body: Option<Range<usize>> = None;
    let mut at = start;
    while at < text.len() && (body.is_some() || at < start + HEADERS) {
        let rest = &text.as_bytes()[at..];
        let gap = line_break(rest);
        let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        let line = at + gap..at + gap + rest[gap..].iter().take_while(is_base64).count();
        let after = &text.as_bytes()[line.end..];
        let is_last = after[line_break(after)..].starts_with(b"-----END");
        let is_key = line.len() >= FULL_LINE || (is_last && !line.is_empty());
        if gap > 0 && is_key && !value::is_program(&text[line.clone()]) {
            body = Some(body.map_or(line.start, |body| body.start)..line.end);
        } else if body.is_some() || is_last {
            break;
        }
        at = line.end.max(at + 1);
    }
    body
}

/// The length of the white space, real or escaped, at the start of `bytes`.
fn line_break(bytes: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match bytes[length..] {
            [b'\n' | b'\r' | b' ', ..] => 1,
            [b'\\', b'n' | b'r', ..] => 2,
            _ => return length,
        };
    }
}
