//! Weighs a ledger against what else is known of it, and reaches a verdict.

use std::collections::BTreeMap;
use std::fs::File;
use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use super::block::{Block, Lines};
use super::error::{Damage, Error, Flaw};
use super::head::Head;
use super::id::{Hex, Id};
use super::keys::Keyring;
use super::lines::{self, Close, Counts};
use super::reader::{Form, Passed, Reader};
use super::seal::Mark;
use super::verdict::{Report, Verdict};

/// Blocks are opened in batches of about this many stored bytes, which the cores share.
const BATCH_BYTES: usize = 8 << 20;
const BATCH_BLOCKS: usize = 1024;
/// Below this many lines, starting a thread costs more than it saves.
const THREAD_LINES: u64 = 16_384;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Every seal and stored byte. A closed ledger is not decompressed, but for its two ends.
    Seals,
    /// Also the form of every line, and the close's totals.
    Lines,
    /// Also every line against its leaf.
    Leaves,
}

/// What is known of how a ledger without a close ends.
#[derive(Clone, Copy)]
pub enum Ending {
    Head(Head),
    NoHead,
    /// There is a head, but the caller may not read it.
    UnreadableHead,
}

/// A signed statement, from outside the ledger, that a block existed.
#[derive(Clone, Copy)]
pub struct Witness {
    pub mark: Mark,
    /// An anchor, as opposed to an entry in the store log.
    pub is_anchor: bool,
}

/// Gather this before the ledger is read, or a live ledger could seem to fall short of it.
pub struct Evidence<'a> {
    pub keys: &'a Keyring,
    pub live: bool,
    pub ending: Ending,
    pub witnesses: Vec<Witness>,
    /// The session that the ledger is filed as.
    pub filed_as: Option<Id>,
}

pub fn verify(file: &File, form: Form, evidence: &Evidence, depth: Depth) -> Result<Report, Error> {
    let walk = |depth| {
        let file = file.try_clone().map_err(Error::io("open"))?;
        Walk::new(evidence).run(Reader::new(file, form), depth)
    };
    if depth != Depth::Seals {
        return walk(depth);
    }
    // Without a close, only the lines can say what was lost. A head suggests that there is none.
    if form == Form::Whole && !evidence.live && matches!(evidence.ending, Ending::NoHead) {
        let report = walk(Depth::Seals)?;
        if report.close.is_some() {
            return Ok(report);
        }
    }
    walk(Depth::Lines)
}

struct Walk<'a> {
    evidence: &'a Evidence<'a>,
    /// Those not reached yet, the nearest last.
    witnesses: Vec<Witness>,
    head_is_valid: bool,
    report: Report,
}

/// What one block's lines add to a report.
#[derive(Default)]
struct Tally {
    shown: Counts,
    withheld: Counts,
    lost: Counts,
    close: Option<Close>,
}

impl<'a> Walk<'a> {
    fn new(evidence: &'a Evidence) -> Self {
        let mut witnesses = evidence.witnesses.clone();
        witnesses.sort_by_key(|witness| std::cmp::Reverse(witness.mark.index));
        let report = Report {
            verdict: Verdict::Tampered,
            detail: String::new(),
            live: evidence.live,
            header: None,
            key: None,
            passed: Arc::default(),
            last: None,
            time: 0,
            events: 0,
            lost: Counts::default(),
            close: None,
            damage: None,
            anchored: None,
            withheld: Counts::default(),
            shown: Counts::default(),
            blocks_with: BTreeMap::new(),
        };
        Self { evidence, witnesses, head_is_valid: false, report }
    }

    fn run(mut self, mut reader: Reader, depth: Depth) -> Result<Report, Error> {
        match self.read(&mut reader, depth) {
            Ok(()) => {}
            Err(Error::Damaged(damage)) => self.report.damage = Some(damage),
            Err(error) => return Err(error),
        }
        self.report.header = reader.header().cloned();
        let signer = reader.header().and_then(|header| self.evidence.keys.find(&header.signer));
        self.report.key = signer.cloned();
        (self.report.verdict, self.report.detail) = self.judge(reader.torn());
        Ok(self.report)
    }

    fn read(&mut self, reader: &mut Reader, depth: Depth) -> Result<(), Error> {
        loop {
            let (batch, more) = read_batch(reader);
            for (block, tally) in batch.iter().zip(tally_batch(&batch, depth)) {
                self.accept(block, tally?, depth)?;
            }
            if !more? {
                break;
            }
        }
        // Nothing follows a close, so a witness to a later block saw another ledger.
        if reader.is_closed() && !self.witnesses.is_empty() {
            return Err(reader.damage(Flaw::Replaced).into());
        }
        Ok(())
    }

    fn accept(&mut self, block: &Block, tally: Tally, depth: Depth) -> Result<(), Damage> {
        let (mark, report) = (block.mark(), &mut self.report);
        if self.evidence.filed_as.is_some_and(|id| id != mark.session) {
            return Err(block.damage(Flaw::Replaced));
        }
        while let Some(witness) = self.witnesses.pop_if(|it| it.mark.index == mark.index) {
            if witness.mark.hash != mark.hash {
                return Err(block.damage(Flaw::Replaced));
            }
            if witness.is_anchor {
                report.anchored = Some(mark.index);
            }
        }
        if let Ending::Head(head) = &self.evidence.ending {
            self.head_is_valid |= head.proves(&mark, &Hex(block.seal.signed.next_key));
        }
        report.shown.merge(&tally.shown);
        for kind in tally.shown.0.into_keys() {
            report.blocks_with.entry(kind).or_default().push(block.seqs().start);
        }
        report.withheld.merge(&tally.withheld);
        report.lost.merge(&tally.lost);
        if let Some(close) = tally.close {
            if depth != Depth::Seals && !adds_up(&close, report) {
                return Err(block.damage(Flaw::Lines));
            }
            report.lost = close.lost.clone();
            report.close = Some(close);
        }
        Arc::make_mut(&mut report.passed)
            .push(Passed { offset: block.offset, signed: block.seal.signed });
        report.last = Some(mark);
        report.time = block.time();
        report.events = block.seqs().end;
        Ok(())
    }

    fn judge(&self, torn: u64) -> (Verdict, String) {
        let report = &self.report;
        if let Some(damage) = &report.damage {
            return (Verdict::Tampered, damage.to_string());
        }
        if let Some((witness, index)) = self.beyond_the_end() {
            let blocks = report.blocks();
            let detail =
                format!("{witness} names block {index}, and the ledger ends before block {blocks}");
            return (Verdict::Truncated, detail);
        }
        if let (Some(header), None) = (&report.header, &report.key) {
            let signer = header.signer.short();
            return (
                Verdict::Untrusted,
                format!("it agrees with itself, but its signer {signer} is not a trusted key"),
            );
        }
        let (verdict, detail) = match (&report.close, self.evidence.ending) {
            (Some(close), _) if close.reason == Close::ENDED => {
                (Verdict::Complete, "closed after the whole process tree had ended")
            }
            (Some(close), _) => {
                return (
                    Verdict::Stopped,
                    format!("closed while processes still ran ({})", close.reason),
                );
            }
            _ if report.last.is_none() => (Verdict::EndUnproven, "there is not one whole block"),
            _ if self.evidence.live => (Verdict::Live, "still being recorded"),
            _ if self.head_is_valid && torn > 0 => {
                (Verdict::Interrupted, "the recorder ended partway through writing a block")
            }
            _ if self.head_is_valid => (Verdict::Interrupted, "the recorder ended without a close"),
            (_, Ending::UnreadableHead) => {
                (Verdict::EndUnproven, "there is no close, and only root can read the head token")
            }
            (_, Ending::Head(_)) => {
                (Verdict::EndUnproven, "there is no close, and the head token is not valid")
            }
            (_, Ending::NoHead) => (
                Verdict::EndUnproven,
                "there is no close and no head token, so the end may have been cut off",
            ),
        };
        (verdict, detail.to_owned())
    }

    fn beyond_the_end(&self) -> Option<(&'static str, u64)> {
        if let Some(witness) = self.witnesses.first() {
            let name = if witness.is_anchor { "an anchor" } else { "the store log" };
            return Some((name, witness.mark.index));
        }
        let Ending::Head(head) = &self.evidence.ending else { return None };
        let head = head.mark();
        let is_beyond = self.report.last.is_none_or(|last| {
            !last.closed && last.session == head.session && last.index < head.index
        });
        is_beyond.then_some(("the head token", head.index))
    }
}

fn adds_up(close: &Close, report: &Report) -> bool {
    let mut totals = report.shown.clone();
    totals.merge(&report.withheld);
    totals.0.remove("close");
    let agree = |counted: &Counts, stated: &Counts| {
        counted.0.iter().eq(stated.0.iter().filter(|(_, count)| **count > 0))
    };
    agree(&totals, &close.totals) && agree(&report.lost, &close.lost)
}

/// Some blocks, and then whether more may follow or what stopped the reading.
fn read_batch(reader: &mut Reader) -> (Vec<Block>, Result<bool, Error>) {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES && batch.len() < BATCH_BLOCKS {
        match reader.next_block() {
            Ok(Some(block)) => {
                bytes += block.body.len();
                batch.push(block);
            }
            end => return (batch, end.map(|_| false)),
        }
    }
    (batch, Ok(true))
}

fn tally_batch(batch: &[Block], depth: Depth) -> Vec<Result<Tally, Damage>> {
    let tally_all = |blocks: &[Block]| blocks.iter().map(|block| tally(block, depth)).collect();
    let lines: u64 = batch.iter().map(|block| u64::from(block.seal.signed.count.get())).sum();
    if depth == Depth::Seals || lines < THREAD_LINES {
        return tally_all(batch);
    }
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        let shares = batch.chunks(batch.len().div_ceil(cores));
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| tally_all(share))).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().expect("a tally does not panic"))
            .collect()
    })
}

fn tally(block: &Block, depth: Depth) -> Result<Tally, Damage> {
    let lines = match depth {
        Depth::Leaves => block.lines_with_leaves()?,
        Depth::Lines => block.lines()?,
        Depth::Seals if block.seal.signed.closes() => block.lines()?,
        Depth::Seals => return Ok(Tally::default()),
    };
    tally_lines(&lines).ok_or_else(|| block.damage(Flaw::Lines))
}

fn tally_lines(lines: &Lines) -> Option<Tally> {
    let (mut tally, mut kinds) = (Tally::default(), Vec::new());
    for (_, line) in lines.iter() {
        let kind = lines::kind_of(line.as_bytes())?;
        kinds.push(kind);
        match kind {
            "lost" => tally.lost.merge(&lines::lost_counts(line.as_bytes())?),
            "close" => tally.close = Some(serde_json::from_str(line).ok()?),
            _ => {}
        }
    }
    tally.shown.add_each(&kinds);
    tally.withheld.add_each(&lines.withheld().collect::<Vec<_>>());
    Some(tally)
}
