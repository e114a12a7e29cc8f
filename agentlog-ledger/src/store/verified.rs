//! Reads the lines of a session whose verdict is known.

use anyhow::{Context, Result, bail, ensure};

use super::session::Session;
use crate::format::{Block, Lines, Reader, Report, Salvage, Verdict};
use crate::wording::warn;

/// A session that a read command may use.
#[derive(Clone)]
pub struct Verified {
    pub session: Session,
    pub report: Report,
}

impl Session {
    /// Checks the session for a read command. Damaged data is refused unless `unverified`, and
    /// a doubt is printed as a warning.
    pub fn verified(self, unverified: bool) -> Result<Verified> {
        let report = self.check()?;
        let Report { verdict, detail, .. } = &report;
        let finding = format!("session {} is {verdict}: {detail}", self.id().short());
        if verdict.is_damaged() && !unverified {
            bail!(
                "{finding}\nrun `agentlog verify` on it, or pass --unverified to read what is left"
            );
        }
        if verdict.exit_code() == 1 {
            warn(&finding);
        }
        if self.header().is_none() && verdict.is_damaged() {
            warn("its start time was in the damaged first block, so times count from 1970");
        }
        if let withheld @ 1.. = report.withheld.total() {
            warn(&format!(
                "this bundle withholds {withheld} lines; `agentlog verify` lists their kinds"
            ));
        }
        Ok(Verified { session: self, report })
    }
}

impl Verified {
    /// The lines that the report covers, a block at a time. For a `tampered` session, all that
    /// can be salvaged.
    pub fn read(&self) -> Result<Cursor> {
        self.cursor(self.report.blocks())
    }

    /// As [`Self::read`], but it goes on past the report: after `None`, ask again for more.
    pub fn follow(&self) -> Result<Cursor> {
        self.cursor(u64::MAX)
    }

    fn cursor(&self, blocks: u64) -> Result<Cursor> {
        let ledger = self.session.ledger()?;
        let walk = match self.report.verdict {
            Verdict::Tampered => Walk::Salvage(Salvage::new(ledger)),
            _ => Walk::Chain(Box::new(Reader::again(ledger, self.session.form(), &self.report))),
        };
        Ok(Cursor { walk, verified: self.report.blocks(), blocks, from: 0 })
    }
}

/// A position in a session's lines.
pub struct Cursor {
    walk: Walk,
    /// How many blocks there must be, and how many to read at most.
    verified: u64,
    blocks: u64,
    from: u64,
}

enum Walk {
    Chain(Box<Reader>),
    Salvage(Salvage),
}

impl Cursor {
    /// Passes over the blocks that end before `seq` without reading them.
    pub fn skip_to(mut self, seq: u64) -> Self {
        if let Walk::Chain(reader) = &mut self.walk {
            reader.skip_to(seq);
        }
        self.from = seq;
        self
    }

    /// Whether the close has been read.
    pub fn is_closed(&self) -> bool {
        matches!(&self.walk, Walk::Chain(reader) if reader.is_closed())
    }

    pub fn next_lines(&mut self) -> Result<Option<Lines>> {
        if let Walk::Salvage(salvage) = &mut self.walk {
            while let Some(lines) = salvage.next_lines()? {
                if lines.iter().next_back().is_some_and(|(last, _)| last >= self.from) {
                    return Ok(Some(lines));
                }
            }
            return Ok(None);
        }
        let lines = self.next_block()?.map(|block| block.lines());
        lines.transpose().context("the ledger is damaged; run `agentlog verify`")
    }

    /// The next block, checked but not decompressed.
    pub fn next_block(&mut self) -> Result<Option<Block>> {
        const CHANGED: &str = "the ledger changed after it was verified; run `agentlog verify`";
        let Walk::Chain(reader) = &mut self.walk else {
            bail!("a tampered ledger has no verified blocks");
        };
        while reader.position() < self.blocks {
            let Some(block) = reader.next_block().context(CHANGED)? else {
                ensure!(reader.position() >= self.verified, CHANGED);
                break;
            };
            if block.seqs().end > self.from {
                return Ok(Some(block));
            }
        }
        Ok(None)
    }
}

impl Iterator for Cursor {
    type Item = Result<Lines>;

    fn next(&mut self) -> Option<Result<Lines>> {
        self.next_lines().transpose()
    }
}
