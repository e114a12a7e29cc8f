//! Picks the secrets out of named values, and finds the host that each is for.

use data_encoding::BASE64;

use super::{Secret, host_of, shaped};
use crate::scrub::{issuers, looks, names, value};

/// A name with one of these words is about something that anyone may know.
const PUBLIC_WORDS: &[&str] = &[
    "public",
    "publishable",
    "anon",
    "gpg",
    "cache",
    "partition",
    "sort",
    "primary",
    "id",
    "sha",
    "ref",
    "hash",
    "commit",
    "version",
    "checksum",
    "fingerprint",
    "authority",
    "certificate",
    "file",
    "path",
    "name",
    "type",
    "sid",
    "arn",
];
/// A name with one of these words is a secret's if its value is as random as a key.
const SECRET_WORDS: &[&str] = &["secret", "token", "password", "key", "salt", "pwd"];
const ADDRESS_ENDINGS: &[&str] =
    &["url", "uri", "host", "hostname", "endpoint", "addr", "server", "registry", "repository"];

pub struct Setting {
    /// The heading or the object that it is under.
    section: String,
    /// In lower case, for comparing.
    key: String,
    name: String,
    value: String,
}

impl Setting {
    pub fn new(section: &str, name: &str, value: &str) -> Self {
        let key = name.to_lowercase();
        Self { section: section.into(), key, name: name.into(), value: value.into() }
    }

    fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        // Before the colon, npm has the registry.
        let own = self.key.rsplit(':').next().unwrap_or_default();
        own.split(['_', '-', '.']).filter(|word| !word.is_empty())
    }

    fn is_secret(&self, by_looks: bool) -> bool {
        let is_public = |word: &str| PUBLIC_WORDS.contains(&word);
        let last = self.words().next_back().unwrap_or_default();
        let value = self.value.as_str();
        if self.words().any(|word| matches!(word, "public" | "publishable")) || value.is_empty() {
            return false;
        }
        if names::is_secret(&self.name) && !(last == "key" && self.words().any(is_public)) {
            let is_count = value.len() < 6 && value.bytes().all(|byte| byte.is_ascii_digit());
            let is_data = value::may_hide(value) || looks::is_generated(value);
            let is_odd = value.starts_with(['$', '-', '=', ':']) && looks::is_made_up(value);
            return (is_data || is_odd) && !is_count && !value.contains("://");
        }
        let is_likely = by_looks
            || issuers::of_name(&self.name).is_some()
            || self.words().any(|word| SECRET_WORDS.contains(&word));
        is_likely
            && looks::is_generated(value)
            && !value.starts_with('/')
            && !self.words().any(is_public)
    }

    /// Whoever knows a webhook's URL can use it. The secret is its random part.
    fn in_webhook(&self) -> Option<Secret> {
        let is_hook = self.words().any(|word| word.ends_with("hook")) && self.value.contains("://");
        let parts = self.value.split(['/', '?', '&', '=']).skip(3);
        let random = parts.filter(|part| is_hook && looks::is_generated(part)).last()?;
        Some(Secret::new(&self.name, random, Vec::from_iter(host_of(&self.value))))
    }

    /// The host in its own name or heading, or else the one that a setting beside it gives.
    fn hosts(&self, addresses: &[&Setting]) -> Vec<String> {
        let registry = self.name.strip_prefix("//");
        let heading = Some(self.section.as_str()).filter(|it| it.contains(['.', ':']));
        if let Some(host) = registry.or(heading).and_then(host_of) {
            return vec![host];
        }
        let hosts = |is_beside: &dyn Fn(&Setting) -> bool| -> Vec<_> {
            let beside = addresses.iter().filter(|it| is_beside(it));
            beside.filter_map(|it| host_of(&it.value)).collect()
        };
        let same_stem = |other: &Setting| other.stem().is_some() && other.stem() == self.stem();
        let is_bare = |other: &Setting| other.stem().is_none() && other.key == other.name;
        let same_section = |other: &Setting| is_bare(other) && other.section == self.section;
        let tests: [&dyn Fn(&Setting) -> bool; 3] = [&same_stem, &same_section, &is_bare];
        tests.into_iter().map(hosts).find(|hosts| !hosts.is_empty()).unwrap_or_default()
    }

    /// What `DB_HOST` shares with `DB_PASSWORD`, and `PGHOST` with `PGPASSWORD`.
    fn stem(&self) -> Option<&str> {
        let first = self.words().next()?;
        let mut endings = ADDRESS_ENDINGS.iter().chain(SECRET_WORDS);
        let stem = endings.find_map(|ending| first.strip_suffix(ending)).unwrap_or(first);
        Some(stem).filter(|stem| !stem.is_empty())
    }
}

/// With `by_looks`, a value as random as a key counts whatever it is called.
pub fn secrets(settings: &[Setting], by_looks: bool) -> Vec<Secret> {
    const MAX_ADDRESSES: usize = 64;

    let is_address = |it: &&Setting| ADDRESS_ENDINGS.iter().any(|ending| it.key.ends_with(ending));
    let addresses: Vec<_> = settings.iter().filter(is_address).take(MAX_ADDRESSES).collect();
    let mut secrets = Vec::new();
    for setting in settings {
        let mut found: Vec<_> = shaped(&setting.name, &setting.value).collect();
        if found.is_empty() {
            found.extend(setting.in_webhook());
        }
        if found.is_empty() && setting.is_secret(by_looks) && !setting.value.contains("-----") {
            let secret = Secret::new(&setting.name, &setting.value, Vec::new());
            found
                .push(Secret { parts: Vec::from_iter(encoded_password(&setting.value)), ..secret });
        }
        for secret in found.iter_mut().filter(|secret| secret.hosts.is_empty()) {
            secret.hosts = setting.hosts(&addresses);
        }
        secrets.extend(found);
        if secrets.len() > super::MAX_SECRETS {
            break;
        }
    }
    secrets
}

/// Docker and npm keep `user:password` in base64.
fn encoded_password(value: &str) -> Option<String> {
    let login = String::from_utf8(BASE64.decode(value.as_bytes()).ok()?).ok()?;
    Some(login.split_once(':')?.1.to_owned())
}
