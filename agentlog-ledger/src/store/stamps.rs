//! The timestamps that a session keeps of its anchors. Checking a token is the caller's job.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::layout;
use super::session::Session;
use crate::format::{Anchor, Mark};
use crate::wording::{count, warn};

/// Enough for a token each minute, for a week.
const MAX_BYTES: u64 = 128 << 20;

/// A line of the file `timestamps`.
#[derive(Serialize, Deserialize)]
pub struct Stamp {
    /// The text whose hash the authority signed.
    pub anchor: String,
    /// Its `TimeStampResp`, in base64.
    pub response: String,
}

/// A timestamp authority that the user trusts.
pub trait Authority {
    fn check(&self, stamp: &Stamp) -> Result<Attestation>;
}

#[derive(Clone, Serialize)]
pub struct Attestation {
    pub time: Timestamp,
    /// The subject of the certificate that signed the token.
    pub authority: String,
}

/// A block, and so all before it, existed at a certain time.
#[derive(Clone)]
pub struct Proof {
    pub mark: Mark,
    pub attestation: Attestation,
}

impl Stamp {
    /// What it is about, which nothing has checked.
    pub fn claim(&self) -> Option<Anchor> {
        Anchor::parse(&self.anchor)
    }
}

impl Session {
    /// A line that is torn or malformed is passed over.
    pub fn stamps(&self) -> Result<Vec<Stamp>> {
        let read = || {
            let Some(file) = layout::optional(self.side_file(layout::TIMESTAMPS))? else {
                return Ok(Vec::new());
            };
            let lines = BufReader::new(file.take(MAX_BYTES)).split(b'\n');
            let stamps = lines.map(|line| line.map(|it| serde_json::from_slice(&it).ok()));
            stamps.filter_map(Result::transpose).collect::<std::io::Result<_>>()
        };
        read().context("cannot read the session's timestamps")
    }

    /// What the authority vouches for, and why the first of the other tokens was refused.
    pub(super) fn proofs(&self, authority: &dyn Authority) -> Result<(Vec<Proof>, Option<String>)> {
        let prove = |stamp: &Stamp| {
            let mark = stamp.claim().map(|it| it.mark).filter(|it| it.session == self.id());
            let mark = mark.context("it is not about this session")?;
            anyhow::Ok(Proof { mark, attestation: authority.check(stamp)? })
        };
        let (mut proofs, mut faults) = (Vec::new(), Vec::new());
        for stamp in self.stamps()? {
            match prove(&stamp) {
                Ok(proof) => proofs.push(proof),
                Err(error) => faults.push(format!("{error:#}")),
            }
        }
        if let (Some(fault), false) = (faults.first(), proofs.is_empty()) {
            warn(&format!("skipped {}: {fault}", count(faults.len() as u64, "timestamp")));
        }
        Ok((proofs, faults.into_iter().next()))
    }
}
