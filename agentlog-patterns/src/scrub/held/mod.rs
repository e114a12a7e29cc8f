//! Takes stock of the secrets in an environment or a file: their values, kinds and hosts.

mod formats;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use self::settings::Setting;
use super::{issuers, looks, shapes};
use crate::host::Host;

const MAX_SECRETS: usize = 256;

#[derive(Debug, Default)]
pub struct Secret {
    /// The variable, field or account that it is filed under.
    pub name: String,
    /// Its kind in words, where its shape or its name tells.
    pub label: Option<&'static str>,
    /// The hosts that it is meant for.
    pub hosts: Vec<String>,
    pub value: String,
    /// Other values that give it away, such as the password inside an encoded login.
    pub parts: Vec<String>,
}

impl Secret {
    fn new(name: &str, value: &str, hosts: Vec<String>) -> Self {
        Self { name: name.into(), value: value.into(), hosts, ..Self::default() }
    }

    fn with_issuer(mut self) -> Self {
        if let Some(issuer) = issuers::of_token(&self.value).or(issuers::of_name(&self.name)) {
            self.label = self.label.or(Some(issuer.label));
            self.hosts.extend(issuer.hosts.iter().map(|host| (*host).to_owned()));
        }
        self.hosts.sort();
        self.hosts.dedup();
        self
    }
}

/// The secrets among variables, given as names and values.
pub fn in_environment(variables: &[(String, String)]) -> Vec<Secret> {
    let settings: Vec<_> =
        variables.iter().map(|(name, value)| Setting::new("", name, value)).collect();
    let shaped = variables.iter().flat_map(|(name, value)| shaped(name, value));
    distinct(shaped.chain(settings::secrets(&settings, false)))
}

/// The secrets in a file that is called `name`. It is `None` if none was found and the format is
/// unknown, so that the file may hold one all the same.
pub fn in_file(name: &str, text: &str) -> Option<Vec<Secret>> {
    let filed = formats::read(name, text);
    let is_understood = filed.is_some();
    // What is filed comes first, as it has a name.
    let secrets = distinct(filed.into_iter().flatten().chain(shaped("", text)));
    (is_understood || !secrets.is_empty()).then_some(secrets)
}

/// Whether any kind of file, source code included, holds what can only be a real secret.
pub(super) fn is_plainly_in(content: &[u8]) -> bool {
    /// The value is quoted, or follows the `=` of a script, or ends a line of settings.
    static ASSIGNED: LazyLock<Regex> = LazyLock::new(|| {
        let assigned = r#"(?i:passw(?:or)?d|passphrase|secret|token|(?:api|access|secret)[_-]?key)
            (?: ["']?[\ \t]*[=:][\ \t]*["'][^\s"']{8,200}["']
              | =[^\s"'(),;]{8,200}(?:\s|$)
              | [\ \t]*[=:][\ \t][^\s"'(),;]{8,200}\r?(?m:$) )
            | ://[^\s"'/:@]{0,64}:[^\s"'@]{8,200}@"#;
        let built = RegexBuilder::new(assigned).ignore_whitespace(true).unicode(false).build();
        built.expect("the expression is valid")
    });
    let is_real = |value: &str| looks::is_distinctive(value) && looks::is_made_up(value);
    let is_assigned = |found: &str| match found.starts_with("://") {
        true => shapes::url_password(found, 3).is_some_and(|place| is_real(&found[place])),
        false => found.split_once(['=', ':']).is_some_and(|(_, value)| {
            let is_quoted = value.trim().starts_with(['"', '\'']);
            let value = value.trim().trim_matches(['"', '\'']);
            let is_code =
                !is_quoted && value.contains(['.', '[', '_', ':']) && !looks::is_generated(value);
            !is_code && is_real(value) && super::value::may_hide(value)
        }),
    };
    let is_token = |token: &str| !looks::is_placeholder(token) && !token.ends_with("EXAMPLE");
    let text = |place: std::ops::Range<usize>| str::from_utf8(&content[place]).ok();
    issuers::tokens(content).filter_map(text).any(is_token)
        || shapes::key_headings(content).any(|at| begins_key(content, at))
        || ASSIGNED.find_iter(content).filter_map(|it| text(it.range())).any(is_assigned)
}

/// Code that merely mentions a key's heading does not count.
fn begins_key(content: &[u8], heading_end: usize) -> bool {
    let on_next_line = [&b"\n"[..], b"\r", b"\\n", b"\\r", b" "];
    on_next_line.iter().any(|it| content[heading_end..].starts_with(it))
        && !shapes::key_body(content, heading_end).is_empty()
}

/// The tokens, private keys and URLs' passwords in a text.
fn shaped<'a>(name: &'a str, text: &'a str) -> impl Iterator<Item = Secret> + 'a {
    let in_urls = text.match_indices("://").filter_map(move |(at, _)| {
        let place = shapes::url_password(text, at + 3)?;
        let host = text[place.end + 1..]
            .split(|it: char| it.is_whitespace() || "\"',;/".contains(it))
            .next();
        let secret = Secret::new(name, &text[place], Vec::from_iter(host.and_then(host_of)));
        let label = issuers::of_token(&secret.value).is_none().then_some("password");
        Some(Secret { label, ..secret })
    });
    let keys =
        shapes::key_headings(text.as_bytes()).filter_map(move |at| private_key(name, text, at));
    let tokens =
        issuers::tokens(text).map(move |place| Secret::new(name, &text[place], Vec::new()));
    in_urls.chain(keys).chain(tokens)
}

fn private_key(name: &str, text: &str, heading_end: usize) -> Option<Secret> {
    let body = shapes::key_body(text.as_bytes(), heading_end);
    let body = &text[body.first()?.start..body.last()?.end];
    let label = match &text[..heading_end] {
        heading if heading.ends_with("OPENSSH PRIVATE KEY-----") => "SSH private key",
        heading if heading.ends_with("BLOCK-----") => "GPG private key",
        _ => "private key",
    };
    // A line counts by itself, except in the first half, which repeats the public key.
    let unescaped = body.replace("\\n", "\n");
    let lines: Vec<_> = unescaped.split_whitespace().collect();
    let private = lines[lines.len() / 2..].iter().filter(|line| line.len() >= 60);
    let parts = private.take(4).map(|line| (*line).to_owned()).collect();
    Some(Secret { label: Some(label), parts, ..Secret::new(name, body, Vec::new()) })
}

/// One for each value, with the hosts of all its mentions.
fn distinct(found: impl Iterator<Item = Secret>) -> Vec<Secret> {
    let is_key_id =
        |value: &str| issuers::of_token(value).is_some_and(|it| it.label == issuers::KEY_ID);
    let mut secrets: Vec<Secret> = Vec::new();
    for secret in found {
        if let Some(same) = secrets.iter_mut().find(|it| it.value == secret.value) {
            same.hosts.extend(secret.hosts);
        } else if secrets.len() == MAX_SECRETS {
            break;
        } else if !looks::is_placeholder(&secret.value) && !is_key_id(&secret.value) {
            secrets.push(secret);
        }
    }
    secrets.into_iter().map(Secret::with_issuer).collect()
}

/// The host of a URL, or of `host:port`.
fn host_of(address: &str) -> Option<String> {
    let name = Host::parse(address).ok()?.name;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:".contains(&byte);
    (name.len() <= 253 && name.bytes().all(is_plain)).then_some(name)
}
