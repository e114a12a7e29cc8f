//! Tells from the name of a flag, variable, header or field that its value is a secret.

/// These count however the name joins its words: `PGPASSWORD`, `_authToken`, `X-Api-Key`.
const ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "accountkey",
    "secretkey",
    "privatekey",
    "authorization",
    "bearer",
    "credential",
    "credentials",
    "cookie",
];

/// These count only as a word of their own, unlike in `bypass` or `SSH_AUTH_SOCK`.
const LAST_WORDS: &[&str] = &["pass", "auth", "pat", "sig", "signature", "sshpass"];

pub fn is_secret(name: &str) -> bool {
    if ["--no-", "--ask-", "--show-"].iter().any(|start| name.starts_with(start)) {
        return false;
    }
    let last_word = name.rsplit(['_', '-']).next().unwrap_or(name);
    // As whole names, or in lower case, `KEY` and `PWD` are nearly always something else.
    (last_word.len() < name.len() && matches!(last_word, "KEY" | "PWD"))
        || LAST_WORDS.iter().any(|word| last_word.eq_ignore_ascii_case(word))
        || ENDINGS.iter().any(|ending| ends_with_letters(name, ending))
}

pub(super) fn is_authorization(name: &str) -> bool {
    ends_with_letters(name, "authorization")
}

fn ends_with_letters(name: &str, ending: &str) -> bool {
    let mut letters = name.bytes().rev().filter(|byte| !matches!(byte, b'_' | b'-'));
    ending.bytes().rev().all(|wanted| letters.next().is_some_and(|got| got | 0x20 == wanted))
}

/// The one-letter flag that takes a password in the command that `word` begins.
pub(super) fn password_flag(word: &str) -> Option<ShortFlag> {
    match word {
        "mysql" | "mysqldump" | "mysqladmin" | "mariadb" => Some(ShortFlag::Joined("-p")),
        "sshpass" | "login" | "mongosh" => Some(ShortFlag::Either("-p")),
        "redis-cli" => Some(ShortFlag::Either("-a")),
        "curl" => Some(ShortFlag::UserAndPassword("-u")),
        _ => None,
    }
}

#[derive(Clone, Copy)]
pub(super) enum ShortFlag {
    /// `-pVALUE` only: after a space comes something else.
    Joined(&'static str),
    Either(&'static str),
    UserAndPassword(&'static str),
}
