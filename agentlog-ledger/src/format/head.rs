//! The token that tells a crashed ledger from a cut one.

use zerocopy::little_endian::U64;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::id::Hex;
use super::keys::{PublicKey, SecretKey};
use super::seal::Mark;

/// Says that the recorder got as far as one block.
///
/// It is signed with that block's `next_key`, which is wiped once the next block is sealed, so
/// a token for an earlier block cannot be made afterwards.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Head {
    session: [u8; 16],
    index: U64,
    hash: [u8; 32],
    signature: [u8; 64],
}

impl Head {
    pub(super) fn sign(mark: &Mark, next_key: &SecretKey) -> Self {
        Self {
            session: mark.session.0,
            index: mark.index.into(),
            hash: mark.hash.0,
            signature: next_key.sign(&message(mark)).0,
        }
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        Self::read_from_bytes(bytes).ok()
    }

    pub(super) fn mark(&self) -> Mark {
        let (session, hash) = (Hex(self.session), Hex(self.hash));
        Mark { session, index: self.index.get(), hash, closed: false }
    }

    pub(super) fn proves(&self, mark: &Mark, next_key: &PublicKey) -> bool {
        self.mark() == *mark && next_key.signed(&message(mark), &Hex(self.signature))
    }
}

fn message(mark: &Mark) -> Vec<u8> {
    [&b"agentlog/v1 head"[..], &mark.hash.0].concat()
}
