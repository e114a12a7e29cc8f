//! The byte layout of a seal, the hashes in it, and the format's limits.

use serde::{Deserialize, Serialize};
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::id::{Hash, Hex, Id};

pub const VERSION: u32 = 1;
/// Both are among zstd's magic numbers for frames that a decoder skips.
pub const MAGIC: u32 = 0x184D_2A5A;
pub const REDACTED_MAGIC: u32 = 0x184D_2A5B;

pub const MAX_LINE: usize = 4 << 20;
pub const MAX_LINES: usize = 4096;
/// The limit on a block's body, both as stored and decompressed.
pub const MAX_BODY: usize = 8 << 20;

/// The part of a seal that is signed.
#[derive(Clone, Copy, Debug, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Signed {
    pub version: U32,
    pub session: [u8; 16],
    pub index: U64,
    pub first: U64,
    pub time: U64,
    pub count: U32,
    pub prev: [u8; 32],
    pub body: [u8; 32],
    pub events: [u8; 32],
    pub next_key: [u8; 32],
}

/// The skippable frame that opens a block.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Seal {
    pub magic: U32,
    pub size: U32,
    pub signed: Signed,
    pub signature: [u8; 64],
    pub seed: [u8; 32],
    pub length: U32,
}

impl Seal {
    pub const BYTES: usize = size_of::<Self>();
    /// What the `size` field holds: the bytes that follow it.
    pub const SIZE: u32 = Self::BYTES as u32 - 8;
}

impl Signed {
    pub fn mark(&self) -> Mark {
        let mut hasher = blake3::Hasher::new();
        hasher.update(b"agentlog/v1 seal").update(self.as_bytes());
        Mark {
            session: Hex(self.session),
            index: self.index.get(),
            hash: hasher.finalize().into(),
            closed: self.closes(),
        }
    }

    pub fn closes(&self) -> bool {
        self.next_key == [0; 32]
    }
}

/// Names one block, and through the chain all those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub session: Id,
    pub index: u64,
    pub hash: Hash,
    pub closed: bool,
}

pub fn body_hash(seed: &[u8; 32], body: &[u8]) -> [u8; 32] {
    blake3::Hasher::new_keyed(seed).update(b"body").update(body).finalize().into()
}

pub fn salts(seed: &[u8; 32], count: usize) -> Vec<[u8; 32]> {
    let mut salts = vec![[0; 32]; count];
    blake3::Hasher::new_keyed(seed).update(b"salts").finalize_xof().fill(salts.as_flattened_mut());
    salts
}

pub fn leaf(salt: &[u8; 32], line: &[u8]) -> [u8; 32] {
    blake3::keyed_hash(salt, line).into()
}

/// Builds a seal's `events`. The input is gathered first, as BLAKE3 is fastest on long input.
pub struct EventsHasher(Vec<u8>);

impl EventsHasher {
    pub fn new(count: usize) -> Self {
        let mut input = Vec::with_capacity(count * 48);
        input.extend_from_slice(b"agentlog/v1 events");
        Self(input)
    }

    pub fn add(&mut self, kind: &str, leaf: &[u8; 32]) {
        self.0.extend_from_slice(kind.as_bytes());
        self.0.push(0);
        self.0.extend_from_slice(leaf);
    }

    pub fn finish(self) -> [u8; 32] {
        blake3::hash(&self.0).into()
    }
}
