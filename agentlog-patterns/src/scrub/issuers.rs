//! Who issues which tokens: how they look, what their variables are called, and where they belong.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

pub struct Issuer {
    pub label: &'static str,
    /// An expression, in which white space is ignored. It is empty if the tokens have no shape.
    shape: &'static str,
    /// What the names of its variables begin with, before a `_`.
    names: &'static [&'static str],
    pub hosts: &'static [&'static str],
}

const fn issuer(
    label: &'static str,
    shape: &'static str,
    names: &'static [&'static str],
    hosts: &'static [&'static str],
) -> Issuer {
    Issuer { label, shape, names, hosts }
}

/// It names a key, and is no use without the secret half.
pub const KEY_ID: &str = "AWS key id";

#[rustfmt::skip]
static ISSUERS: &[Issuer] = &[
    issuer("GitHub token", r"gh[pousr]_[[:alnum:]]{20,} | github_pat_\w{20,}", &["GITHUB", "GH"],
        &["github.com", "githubusercontent.com", "ghcr.io"]),
    issuer("GitLab token", r"gl(?:pat|rt|dt)-[\w-]{20,}", &["GITLAB"], &["gitlab.com"]),
    issuer(KEY_ID, r"(?:AKIA|ASIA)[0-9A-Z]{16}", &[], &[]),
    issuer("AWS keys", "", &["AWS"], &["amazonaws.com", "aws.amazon.com"]),
    issuer("Azure token", "", &["AZURE", "ARM"], &["azure.com", "microsoftonline.com", "windows.net"]),
    issuer("Google key", r"AIza[\w-]{30,} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}", &["GOOGLE"],
        &["googleapis.com", "google.com"]),
    issuer("Slack token", r"xox[abeprs]-[\w-]{12,} | xapp-\d-[\w-]{12,}", &["SLACK"], &["slack.com"]),
    issuer("Slack webhook", r"\bT[0-9A-Z]{8,}/B[0-9A-Z]{8,}/[[:alnum:]]{20,}", &[], &["slack.com"]),
    issuer("Discord webhook", r"\b\d{17,20}/[\w-]{60,}", &[], &["discord.com", "discordapp.com"]),
    issuer("Stripe key", r"[sr]k_(?:live|test)_[[:alnum:]]{16,} | whsec_[[:alnum:]]{24,}", &["STRIPE"],
        &["stripe.com"]),
    issuer("Anthropic key", r"sk-ant-[\w-]{12,}", &["ANTHROPIC"], &["anthropic.com"]),
    issuer("OpenRouter key", r"sk-or-[\w-]{12,}", &["OPENROUTER"], &["openrouter.ai"]),
    issuer("OpenAI key", r"sk-(?:proj|svcacct)-[\w-]{12,} | \bsk-[[:alnum:]]{20,}", &["OPENAI"],
        &["openai.com"]),
    issuer("Hugging Face token", r"\bhf_[[:alnum:]]{20,}", &["HF", "HUGGINGFACE"], &["huggingface.co", "hf.co"]),
    issuer("Groq key", r"\bgsk_[[:alnum:]]{20,}", &["GROQ"], &["groq.com"]),
    issuer("xAI key", r"\bxai-[[:alnum:]]{20,}", &["XAI"], &["x.ai"]),
    issuer("npm token", r"\bnpm_[[:alnum:]]{20,}", &["NPM"], &["npmjs.org", "npmjs.com"]),
    issuer("PyPI token", r"pypi-AgE[\w-]{20,}", &["PYPI", "TWINE"], &["pypi.org"]),
    issuer("Docker token", r"dckr_pat_[\w-]{20,}", &["DOCKERHUB"], &["docker.io", "docker.com"]),
    issuer("DigitalOcean token", r"do[opr]_v1_[[:xdigit:]]{40,}", &["DIGITALOCEAN"], &["digitalocean.com"]),
    issuer("Cloudflare token", "", &["CLOUDFLARE"], &["cloudflare.com"]),
    issuer("Vault token", r"hv[sb]\.[\w-]{24,}", &["VAULT"], &[]),
    issuer("SendGrid key", r"SG\.[\w-]{20,}\.[\w-]{20,}", &["SENDGRID"], &["sendgrid.com"]),
    issuer("age key", r"AGE-SECRET-KEY-1[0-9A-Z]{40,}", &[], &[]),
    issuer("JSON Web Token", r"eyJ[\w-]{13,}\.eyJ[\w-]+\.[\w-]*", &[], &[]),
];

/// Every token has a run of this many word characters, so other text is spared the search.
pub const SHORTEST_TOKEN: usize = 16;

fn shaped() -> impl Iterator<Item = &'static Issuer> {
    ISSUERS.iter().filter(|issuer| !issuer.shape.is_empty())
}

/// It has one group for each issuer whose tokens have a shape.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    let shapes: Vec<_> = shaped().map(|issuer| format!("({})", issuer.shape)).collect();
    let regex = RegexBuilder::new(&shapes.join("|")).ignore_whitespace(true).unicode(false).build();
    regex.expect("the token shapes are a valid expression")
});

pub fn tokens(text: &(impl AsRef<[u8]> + ?Sized)) -> impl Iterator<Item = Range<usize>> {
    TOKENS.find_iter(text.as_ref()).map(|token| token.range())
}

pub fn of_token(token: &str) -> Option<&'static Issuer> {
    let groups = TOKENS.captures(token.as_bytes())?;
    shaped().nth(groups.iter().skip(1).position(|group| group.is_some())?)
}

pub fn of_name(name: &str) -> Option<&'static Issuer> {
    let (first, _) = name.split_once('_')?;
    ISSUERS.iter().find(|issuer| issuer.names.iter().any(|it| it.eq_ignore_ascii_case(first)))
}
