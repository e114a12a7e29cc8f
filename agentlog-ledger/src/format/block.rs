//! One block, and the lines in it.

use std::ops::Range;

use zerocopy::IntoBytes;
use zstd::zstd_safe;

use super::error::{Damage, Error, Flaw};
use super::id::Hash;
use super::lines;
use super::seal::{self, EventsHasher, MAX_BODY, MAX_LINE, Mark, Seal};
use crate::event::{Envelope, Time};

/// A row of a redacted block starts with 64 hex digits and a space.
const ROW_PREFIX: usize = 65;

/// A block as it is stored. Nothing is decompressed until its lines are asked for.
pub struct Block {
    pub(super) seal: Seal,
    pub(super) body: Vec<u8>,
    pub(super) offset: u64,
    /// When the block before it was sealed.
    pub(super) after: Time,
}

/// A block's decompressed lines.
pub struct Lines {
    text: String,
    shown: Vec<(u64, Range<usize>)>,
    withheld: Vec<Range<usize>>,
}

impl Lines {
    /// Each line with its `seq`. Lines that a bundle withholds leave gaps.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (u64, &str)> {
        self.shown.iter().map(|(seq, range)| (*seq, &self.text[range.clone()]))
    }

    /// The lines of one kind.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &str> {
        let lines = self.iter().map(|(_, line)| line);
        lines.filter(move |line| lines::kind_of(line.as_bytes()) == Some(kind))
    }

    /// The kind of each line that a bundle withholds.
    pub fn withheld(&self) -> impl Iterator<Item = &str> {
        self.withheld.iter().map(|range| &self.text[range.clone()])
    }
}

impl Block {
    pub fn mark(&self) -> Mark {
        self.seal.signed.mark()
    }

    pub fn seqs(&self) -> Range<u64> {
        let first = self.seal.signed.first.get();
        first..first.saturating_add(self.seal.signed.count.get().into())
    }

    /// When it was sealed.
    pub fn time(&self) -> Time {
        self.seal.signed.time.get()
    }

    pub(super) fn end(&self) -> u64 {
        self.offset + (Seal::BYTES + self.body.len()) as u64
    }

    pub(super) fn is_redacted(&self) -> bool {
        self.seal.magic == seal::REDACTED_MAGIC
    }

    /// The seal's `body` has vouched for every stored byte, so the lines are not hashed again.
    /// A redacted block has only its leaves to go by.
    pub fn lines(&self) -> Result<Lines, Damage> {
        self.open(self.is_redacted()).map_err(|flaw| self.damage(flaw))
    }

    /// As [`Self::lines`], but also shows that a bundle made from this block would verify.
    pub(super) fn lines_with_leaves(&self) -> Result<Lines, Damage> {
        self.open(true).map_err(|flaw| self.damage(flaw))
    }

    /// The block as it is stored.
    pub fn bytes(&self) -> Vec<u8> {
        [self.seal.as_bytes(), &self.body].concat()
    }

    /// The block with only the lines that `show` accepts, or `None` if that is all of them.
    ///
    /// The seed and the length are left out, as either would let a reader test guesses at what is
    /// withheld. A shown line comes with its salt, which says nothing of any other.
    pub fn redact(&self, mut show: impl FnMut(&str) -> bool) -> Result<Option<Vec<u8>>, Error> {
        let text = self.lines_with_leaves()?.text;
        let salts = seal::salts(&self.seal.seed, self.seal.signed.count.get() as usize);
        let (mut rows, mut is_changed) = (String::new(), false);
        for (row, salt) in text.split_terminator('\n').zip(salts) {
            let (mut prefix, mut rest) = match row_prefix(row) {
                Some(prefix) => (prefix, &row[ROW_PREFIX..]),
                None => (salt, row),
            };
            if let Some(kind) = lines::kind_of(rest.as_bytes())
                && !lines::must_be_shown(kind)
                && !show(rest)
            {
                (prefix, rest) = (seal::leaf(&prefix, rest.as_bytes()), kind);
                is_changed = true;
            }
            rows.extend([&hex::encode(prefix), " ", rest, "\n"]);
        }
        if !is_changed {
            return Ok(None);
        }
        let body = zstd::bulk::compress(rows.as_bytes(), 1).map_err(Error::io("compress"))?;
        let (magic, length) = (seal::REDACTED_MAGIC.into(), (body.len() as u32).into());
        let seal = Seal { magic, seed: [0; 32], length, ..self.seal };
        Ok(Some([seal.as_bytes(), &body].concat()))
    }

    pub(super) fn damage(&self, flaw: Flaw) -> Damage {
        Damage {
            block: self.seal.signed.index.get(),
            offset: self.offset,
            first_seq: self.seqs().start,
            last_seq: Some(self.seqs().end.saturating_sub(1)),
            from_time: self.after,
            to_time: Some(self.time()),
            flaw,
        }
    }

    fn open(&self, check_leaves: bool) -> Result<Lines, Flaw> {
        let text = String::from_utf8(self.decompress()?).map_err(|_| Flaw::Lines)?;
        let (seqs, count) = (self.seqs(), self.seal.signed.count.get() as usize);
        if !text.ends_with('\n') || memchr::memchr_iter(b'\n', text.as_bytes()).count() != count {
            return Err(Flaw::Events);
        }
        let derive_salts = check_leaves && !self.is_redacted();
        let salts = seal::salts(&self.seal.seed, if derive_salts { count } else { 0 });
        let mut events = EventsHasher::new(if check_leaves { count } else { 0 });
        let (mut shown, mut withheld) = (Vec::with_capacity(count), Vec::new());
        let mut start = 0;
        for (seq, end) in seqs.clone().zip(memchr::memchr_iter(b'\n', text.as_bytes())) {
            let mut salt_or_leaf = salts.get((seq - seqs.start) as usize).copied();
            if self.is_redacted() {
                salt_or_leaf = Some(row_prefix(&text[start..end]).ok_or(Flaw::Lines)?);
                start += ROW_PREFIX;
            }
            let line = &text[start..end];
            let kind = match (lines::kind_of(line.as_bytes()), salt_or_leaf) {
                _ if line.len() > MAX_LINE => return Err(Flaw::Limit),
                (Some(kind), salt) => {
                    if let Some(salt) = salt {
                        events.add(kind, &seal::leaf(&salt, line.as_bytes()));
                    }
                    shown.push((seq, start..end));
                    kind
                }
                (None, Some(leaf)) if self.is_redacted() && lines::is_kind(line) => {
                    if lines::must_be_shown(line) {
                        return Err(Flaw::Withheld);
                    }
                    events.add(line, &leaf);
                    withheld.push(start..end);
                    line
                }
                (None, _) => return Err(Flaw::Lines),
            };
            let is_last = self.seal.signed.closes() && seq + 1 == seqs.end;
            if (kind == "header") != (seq == 0) || (kind == "close") != is_last {
                return Err(Flaw::Lines);
            }
            start = end + 1;
        }
        if check_leaves && events.finish() != self.seal.signed.events {
            return Err(Flaw::Events);
        }
        Ok(Lines { text, shown, withheld })
    }

    /// The frame must state its size, which bounds the memory used whatever its window says.
    fn decompress(&self) -> Result<Vec<u8>, Flaw> {
        if zstd_safe::find_frame_compressed_size(&self.body) != Ok(self.body.len()) {
            return Err(Flaw::Body);
        }
        let size = zstd_safe::get_frame_content_size(&self.body).ok().flatten();
        let size = size.filter(|size| *size <= MAX_BODY as u64).ok_or(Flaw::Limit)?;
        zstd::bulk::decompress(&self.body, size as usize).map_err(|_| Flaw::Body)
    }

    /// Whatever still reads as ledger lines, with no check against the seal.
    pub(super) fn salvage(&self) -> Option<Lines> {
        let text = String::from_utf8_lossy(&self.decompress().ok()?).into_owned();
        let prefix = if self.is_redacted() { ROW_PREFIX } else { 0 };
        let (mut shown, mut start) = (Vec::new(), 0);
        for (seq, end) in self.seqs().zip(memchr::memchr_iter(b'\n', text.as_bytes())) {
            let line = text.get(start + prefix..end).unwrap_or_default();
            if serde_json::from_str::<Envelope>(line).is_ok() {
                shown.push((seq, start + prefix..end));
            }
            start = end + 1;
        }
        Some(Lines { text, shown, withheld: Vec::new() })
    }
}

fn row_prefix(row: &str) -> Option<[u8; 32]> {
    let digits = row.get(..ROW_PREFIX)?.strip_suffix(' ')?;
    digits.parse().ok().map(|hash: Hash| hash.0)
}
