//! Ed25519 keys, and the files that list the ones a verifier trusts.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signer, SigningKey, VerifyingKey};
use sha2::{Digest, Sha256};
use zeroize::{Zeroize, Zeroizing};

use super::id::{Hex, Signature, random};

/// The signed-note format's number for Ed25519.
const ED25519: u8 = 1;

/// Boxed, so that moving a key leaves no copy behind. It is wiped when dropped.
pub struct SecretKey(Box<SigningKey>);

impl SecretKey {
    pub fn generate() -> Self {
        Self::from_seed(&Zeroizing::new(random()))
    }

    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(Box::new(SigningKey::from_bytes(seed)))
    }

    pub fn public(&self) -> PublicKey {
        Hex(self.0.verifying_key().to_bytes())
    }

    pub fn sign(&self, message: &[u8]) -> Signature {
        Hex(self.0.sign(message).to_bytes())
    }
}

impl Drop for SecretKey {
    /// Signing leaves key material in dead stack frames, which a forked child would inherit.
    #[inline(never)]
    fn drop(&mut self) {
        let mut frames = [0u128; 4096];
        frames.zeroize();
        std::hint::black_box(&frames);
    }
}

pub type PublicKey = Hex<32>;

impl PublicKey {
    pub fn signed(&self, message: &[u8], signature: &Signature) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
        VerifyingKey::from_bytes(&self.0)
            .is_ok_and(|key| key.verify_strict(message, &signature).is_ok())
    }
}

/// A public key as a signed-note verifier key: `name+id+base64`.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedKey {
    pub name: String,
    pub key: PublicKey,
}

impl NamedKey {
    pub fn id(&self) -> Hex<4> {
        let hash = Sha256::digest([self.name.as_bytes(), &[b'\n', ED25519], &self.key.0].concat());
        Hex([hash[0], hash[1], hash[2], hash[3]])
    }

    /// The name and id, for people.
    pub fn label(&self) -> String {
        format!("{}+{}", self.name, self.id())
    }
}

impl fmt::Display for NamedKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let key = BASE64_STANDARD.encode([&[ED25519][..], &self.key.0].concat());
        write!(formatter, "{}+{key}", self.label())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not a key as `agentlog key export` prints it")]
pub struct NotAKey;

impl FromStr for NamedKey {
    type Err = NotAKey;

    fn from_str(text: &str) -> Result<Self, NotAKey> {
        let (name, rest) = text.split_once('+').ok_or(NotAKey)?;
        let (id, key) = rest.split_once('+').ok_or(NotAKey)?;
        let key = BASE64_STANDARD.decode(key).map_err(|_| NotAKey)?;
        let key = key.strip_prefix(&[ED25519]).and_then(|key| key.try_into().ok());
        let named = Self { name: name.to_owned(), key: Hex(key.ok_or(NotAKey)?) };
        if id.parse() == Ok(named.id()) { Ok(named) } else { Err(NotAKey) }
    }
}

/// The keys that a verifier trusts.
#[derive(Clone, Debug, Default)]
pub struct Keyring(pub Vec<NamedKey>);

#[derive(Debug, thiserror::Error)]
#[error("line {0} is {NotAKey}")]
pub struct BadKeyLine(usize);

impl Keyring {
    pub fn find(&self, key: &PublicKey) -> Option<&NamedKey> {
        self.0.iter().find(|named| named.key == *key)
    }
}

impl FromStr for Keyring {
    type Err = BadKeyLine;

    /// One key a line. Blank lines and `#` comments are skipped.
    fn from_str(text: &str) -> Result<Self, BadKeyLine> {
        let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}'));
        let keys = lines.zip(1..).filter_map(|(line, number)| {
            let key = line.split('#').next().unwrap_or_default().trim();
            (!key.is_empty()).then(|| key.parse().map_err(|NotAKey| BadKeyLine(number)))
        });
        keys.collect::<Result<_, _>>().map(Self)
    }
}
