//! Reads a ledger's blocks in order, and hands out only those that its chain vouches for.

use std::collections::HashSet;
use std::fs::File;
use std::sync::Arc;

use super::block::{Block, Lines};
use super::error::{Damage, Error, Flaw};
use super::frames::{self, Found};
use super::id::Hex;
use super::keys::PublicKey;
use super::lines::Header;
use super::seal::{self, Signed};
use super::verdict::Report;

/// Whether a file may withhold lines. Only a bundle's may, or hiding a line would need no key.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Whole,
    Redacted,
}

/// A block that has passed every check, and where it was found.
#[derive(Clone, Debug)]
pub struct Passed {
    pub(super) offset: u64,
    pub(super) signed: Signed,
}

/// Checks that a ledger agrees with itself. Whether its signer is trusted is a separate question.
pub struct Reader {
    file: File,
    form: Form,
    offset: u64,
    torn: u64,
    last: Option<Signed>,
    header: Option<Header>,
    passed: Arc<Vec<Passed>>,
}

impl Reader {
    pub fn new(file: File, form: Form) -> Self {
        Self { file, form, offset: 0, torn: 0, last: None, header: None, passed: Arc::default() }
    }

    /// Reads a ledger again. The blocks that `report` covers must be the same ones, so their
    /// signatures need no second check.
    pub fn again(file: File, form: Form, report: &Report) -> Self {
        Self { passed: Arc::clone(&report.passed), ..Self::new(file, form) }
    }

    /// Moves on towards the block that holds `seq`, as far as the blocks that have passed allow.
    pub fn skip_to(&mut self, seq: u64) {
        let target = self.passed.partition_point(|block| block.signed.first.get() <= seq);
        if let [.., before, block] = &self.passed[..target]
            && block.offset > self.offset
        {
            (self.offset, self.last) = (block.offset, Some(before.signed));
        }
    }

    /// The number of the next block.
    pub fn position(&self) -> u64 {
        self.last.map_or(0, |last| last.index.get() + 1)
    }

    /// Known once block 0 has been read.
    pub fn header(&self) -> Option<&Header> {
        self.header.as_ref()
    }

    pub fn is_closed(&self) -> bool {
        self.last.is_some_and(|last| last.closes())
    }

    /// The bytes of an unfinished block at which the last read stopped.
    pub(super) fn torn(&self) -> u64 {
        self.torn
    }

    /// The next block, or `None` if no whole one is there yet. To follow a live ledger, ask again.
    pub fn next_block(&mut self) -> Result<Option<Block>, Error> {
        let mut block = match frames::read_block(&self.file, self.offset)? {
            Found::End { torn: 0 } if self.is_closed() => return Ok(None),
            _ if self.is_closed() => return Err(self.damage(Flaw::AfterClose).into()),
            Found::End { torn } => {
                self.torn = torn;
                return Ok(None);
            }
            Found::Flaw(flaw) => return Err(self.damage(flaw).into()),
            Found::Block(block) => *block,
        };
        if block.is_redacted() && (self.form == Form::Whole || block.seal.seed != [0; 32]) {
            return Err(self.damage(Flaw::Frame).into());
        }
        match self.last {
            Some(last) => {
                block.after = last.time.get();
                self.check_seal(&block, &Hex(last.next_key))?;
                check_body(&block)?;
            }
            None => self.header = Some(self.check_first(&block)?),
        }
        self.offset = block.end();
        self.last = Some(block.seal.signed);
        Ok(Some(block))
    }

    /// Block 0 names its own signer, so it has to be opened before its signature is checked.
    fn check_first(&self, block: &Block) -> Result<Header, Error> {
        let version = block.seal.signed.version.get();
        let header = check_body(block).and_then(|()| block.lines()).map_err(|damage| damage.flaw);
        let header = header.and_then(|lines| {
            let line = lines.of_kind("header").next().ok_or(Flaw::Order)?;
            serde_json::from_str::<Header>(line).map_err(|_| Flaw::Lines)
        });
        if version != seal::VERSION {
            // A format 1 ledger whose version alone was changed still carries its old signature.
            let restored = Signed { version: seal::VERSION.into(), ..block.seal.signed }.mark();
            let signature = Hex(block.seal.signature);
            if !header.as_ref().is_ok_and(|it| it.signer.signed(&restored.hash.0, &signature)) {
                return Err(Error::Version(version));
            }
        }
        let header = header.map_err(|flaw| self.damage(flaw))?;
        self.check_seal(block, &header.signer)?;
        if header.session != block.mark().session {
            return Err(block.damage(Flaw::Lines).into());
        }
        Ok(header)
    }

    fn check_seal(&self, block: &Block, key: &PublicKey) -> Result<(), Damage> {
        let (signed, expected) = (&block.seal.signed, self.damage(Flaw::Order));
        let follows = signed.version == seal::VERSION
            && signed.index == expected.block
            && signed.first == expected.first_seq
            && signed.time.get() >= expected.from_time
            && signed.prev == self.last.map_or([0; 32], |last| last.mark().hash.0)
            && self.last.is_none_or(|last| last.session == signed.session);
        if !follows {
            return Err(expected);
        }
        match self.passed.get(self.position() as usize) {
            Some(passed) if passed.signed == *signed => Ok(()),
            Some(_) => Err(self.damage(Flaw::Replaced)),
            None if key.signed(&block.mark().hash.0, &Hex(block.seal.signature)) => Ok(()),
            None => Err(self.damage(Flaw::Signature)),
        }
    }

    /// Places a flaw in the next block, going only by the blocks before it.
    pub(super) fn damage(&self, flaw: Flaw) -> Damage {
        Damage {
            block: self.position(),
            offset: self.offset,
            first_seq: self.last.map_or(0, |last| last.first.get() + u64::from(last.count.get())),
            last_seq: None,
            from_time: self.last.map_or(0, |last| last.time.get()),
            to_time: None,
            flaw,
        }
    }
}

/// A redacted block's bytes are not the sealed ones. Its lines are checked when it is opened.
fn check_body(block: &Block) -> Result<(), Damage> {
    if block.is_redacted()
        || seal::body_hash(&block.seal.seed, &block.body) == block.seal.signed.body
    {
        return Ok(());
    }
    Err(block.damage(Flaw::Body))
}

/// Every block of a damaged ledger that can still be read, with nothing verified.
pub struct Salvage {
    file: File,
    offset: u64,
    /// Keeps a repeated block from giving two lines the same `seq`.
    seen: HashSet<u64>,
}

impl Salvage {
    pub fn new(file: File) -> Self {
        Self { file, offset: 0, seen: HashSet::new() }
    }

    pub fn next_lines(&mut self) -> Result<Option<Lines>, Error> {
        while let Some(offset) = frames::find_seal(&self.file, self.offset)? {
            self.offset = offset + 1;
            if let Found::Block(block) = frames::read_block(&self.file, offset)?
                && let Some(lines) = block.salvage()
            {
                self.offset = block.end();
                if self.seen.insert(block.seqs().start) {
                    return Ok(Some(lines));
                }
            }
        }
        Ok(None)
    }
}
