//! Gathers lines into blocks, and seals them onto the end of a ledger.

use std::fs::File;
use std::mem;
use std::os::unix::fs::FileExt;

use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;
use zerocopy::IntoBytes;

use super::error::Error;
use super::head::Head;
use super::id::{Hash, Id, random};
use super::keys::SecretKey;
use super::lines::{self, Close, Counts, Header, Heartbeat};
use super::seal::{self, EventsHasher, MAX_BODY, MAX_LINE, MAX_LINES, Mark, Seal, Signed};
use super::syncer::Syncer;
use crate::event::session::Lost;
use crate::event::{self, Body, ProcessId, Time};

const CUT_BYTES: usize = 1 << 20;
const CUT_AFTER: Time = 100_000_000;
const HEARTBEAT_AFTER: Time = 5_000_000_000;
/// Disk space kept beyond the end of the file, for the close.
const RESERVE: u64 = 64 << 10;
const RESERVE_STEP: u64 = 256 << 10;
const ZSTD_LEVEL: i32 = 1;

/// Writes one ledger through open descriptors. It has no threads, so it survives a fork; the
/// side that does not go on writing must drop it, which wipes the next block's key.
pub struct Writer {
    syncer: Syncer,
    compressor: zstd::bulk::Compressor<'static>,
    session: Id,
    /// Signs the next block. Absent once the ledger is closed or a write has failed.
    key: Option<SecretKey>,
    prev: Hash,
    index: u64,
    first: u64,
    length: u64,
    allocated: u64,
    /// Spares each further line the cost of compressing a block that cannot be written.
    is_disk_full: bool,

    /// The open block's lines, and how many there are.
    text: Vec<u8>,
    count: usize,
    scratch: Vec<u8>,

    /// The latest time seen.
    now: Time,
    opened_at: Time,
    sealed_at: Time,

    totals: Counts,
    lost: Counts,
    /// Lines that could not be kept, and that no `lost` line counts yet.
    dropped: Counts,
}

impl Writer {
    /// Writes and syncs block 0 and the first head. The block holds the header and then `intro`,
    /// lines that each end in a newline. No copy of the host key is kept.
    pub fn begin(
        ledger: File,
        head: File,
        host_key: &SecretKey,
        header: &Header,
        intro: &[u8],
    ) -> Result<(Self, Mark), Error> {
        let mut writer = Self {
            syncer: Syncer::new(ledger, head),
            compressor: zstd::bulk::Compressor::new(ZSTD_LEVEL).map_err(Error::io("compress"))?,
            session: header.session,
            key: None,
            prev: Hash::ZERO,
            index: 0,
            first: 0,
            length: 0,
            allocated: 0,
            is_disk_full: false,
            text: Vec::new(),
            count: 0,
            scratch: Vec::new(),
            now: 0,
            opened_at: 0,
            sealed_at: 0,
            totals: Counts::default(),
            lost: Counts::default(),
            dropped: Counts::default(),
        };
        writer.add_own(header);
        for line in lines::split(intro) {
            checked_kind(line)?;
            writer.add(line);
            if line.len() > MAX_LINE
                || writer.count > MAX_LINES
                || writer.text.len() > MAX_BODY / 4 * 3
            {
                return Err(Error::LongIntro);
            }
        }
        let key = SecretKey::generate();
        let mark = writer.write_block(host_key, Some(&key))?;
        writer.key = Some(key);
        writer.syncer.sync()?;
        Ok((writer, mark))
    }

    pub fn syncer(&self) -> Syncer {
        self.syncer.clone()
    }

    /// Encodes and appends one line.
    pub fn push(
        &mut self,
        time: Time,
        process: Option<ProcessId>,
        body: &impl Body,
    ) -> Result<(), Error> {
        let mut line = mem::take(&mut self.scratch);
        line.clear();
        event::encode(&mut line, time, process, body);
        let result = self.push_line(time, &line);
        self.scratch = line;
        result
    }

    /// Appends one encoded line. One that is too long, or meets a full disk, is counted as lost.
    pub fn push_line(&mut self, time: Time, line: &[u8]) -> Result<(), Error> {
        let kind = checked_kind(line)?;
        self.now = self.now.max(time);
        if line.len() > MAX_LINE {
            self.dropped.add(kind, 1);
            return Ok(());
        }
        if self.is_full() {
            self.flush().inspect_err(|_| count_dropped(&mut self.dropped, line))?;
        }
        self.add(line);
        Ok(())
    }

    /// Seals the open block once it is old enough, and a heartbeat after a silence. Call it after
    /// every drain.
    pub fn tick(&mut self, now: Time) -> Result<(), Error> {
        self.now = self.now.max(now);
        if !self.is_full() {
            self.add_dropped();
        }
        if self.count == 0 && self.now - self.sealed_at >= HEARTBEAT_AFTER {
            self.add_own(&Heartbeat {});
            return self.flush();
        }
        if self.now - self.opened_at >= CUT_AFTER { self.flush() } else { Ok(()) }
    }

    /// Seals the open block now, if it holds anything.
    pub fn flush(&mut self) -> Result<(), Error> {
        if self.count == 0 {
            return Ok(());
        }
        if self.is_disk_full {
            return Err(Error::Full);
        }
        self.seal(Some(SecretKey::generate())).map(drop)
    }

    /// Seals the close, from the reserve if the disk is full. Call [`Syncer::sync`] afterwards.
    ///
    /// `reason` is [`Close::ENDED`] if the whole tree has ended, or else a word for why not.
    pub fn close(&mut self, now: Time, reason: &str) -> Result<Mark, Error> {
        self.now = self.now.max(now);
        self.is_disk_full = false;
        match self.flush() {
            Err(Error::Full) => {
                for line in lines::split(&mem::take(&mut self.text)) {
                    count_dropped(&mut self.dropped, line);
                }
                self.count = 0;
            }
            result => result?,
        }
        let (mut totals, mut lost) = (self.totals.clone(), self.lost.clone());
        lost.merge(&self.dropped);
        if self.add_dropped() {
            totals.add("lost", 1);
        }
        self.add_own(&Close { reason: reason.to_owned(), totals, lost });
        let mark = self.seal(None)?;
        // This only gives back what is left of the reserve.
        let _ = self.syncer.ledger().set_len(self.length);
        Ok(mark)
    }

    fn is_full(&self) -> bool {
        self.count >= MAX_LINES || self.text.len() >= CUT_BYTES
    }

    fn add(&mut self, line: &[u8]) {
        if self.count == 0 {
            self.opened_at = self.now;
        }
        self.text.extend_from_slice(line);
        self.text.push(b'\n');
        self.count += 1;
    }

    fn add_own(&mut self, body: &impl Body) {
        let mut line = Vec::new();
        event::encode(&mut line, self.now, None, body);
        self.add(&line);
    }

    /// Adds a `lost` line if one is due, and says whether it did.
    fn add_dropped(&mut self) -> bool {
        if self.dropped.0.is_empty() {
            return false;
        }
        let counts = mem::take(&mut self.dropped.0).into_iter();
        self.add_own(&Lost { counts: counts.map(|(kind, count)| (kind.into(), count)).collect() });
        true
    }

    fn seal(&mut self, next_key: Option<SecretKey>) -> Result<Mark, Error> {
        let key = self.key.take().ok_or(Error::Ended)?;
        let result = self.write_block(&key, next_key.as_ref());
        self.key = match result {
            Ok(_) => next_key,
            Err(Error::Full) => Some(key),
            // Part of the block may be in the file, and a key never signs two blocks.
            Err(_) => None,
        };
        result
    }

    fn write_block(&mut self, key: &SecretKey, next: Option<&SecretKey>) -> Result<Mark, Error> {
        let body = self.compressor.compress(&self.text).map_err(Error::io("compress"))?;
        if next.is_some() {
            self.allocate(Seal::BYTES + body.len())?;
        }
        let seed = random();
        let signed = Signed {
            version: seal::VERSION.into(),
            session: self.session.0,
            index: self.index.into(),
            first: self.first.into(),
            time: self.now.into(),
            count: (self.count as u32).into(),
            prev: self.prev.0,
            body: seal::body_hash(&seed, &body),
            events: self.commit_lines(&seed),
            next_key: next.map_or([0; 32], |next| next.public().0),
        };
        let mark = signed.mark();
        let seal = Seal {
            magic: seal::MAGIC.into(),
            size: Seal::SIZE.into(),
            signed,
            signature: key.sign(&mark.hash.0).0,
            seed,
            length: (body.len() as u32).into(),
        };
        let block = [seal.as_bytes(), &body].concat();
        self.syncer.ledger().write_all_at(&block, self.length).map_err(Error::io("write"))?;
        self.syncer.publish(mark, next.map(|next| Head::sign(&mark, next)));

        self.length += block.len() as u64;
        self.prev = mark.hash;
        self.index += 1;
        self.first += mem::take(&mut self.count) as u64;
        self.text.clear();
        self.sealed_at = self.now;
        Ok(mark)
    }

    /// Returns the open block's `events` hash, and adds its lines to the totals.
    fn commit_lines(&mut self, seed: &[u8; 32]) -> [u8; 32] {
        let (mut events, mut kinds) =
            (EventsHasher::new(self.count), Vec::with_capacity(self.count));
        for (line, salt) in lines::split(&self.text).zip(&seal::salts(seed, self.count)) {
            let kind = lines::kind_of(line).expect("kinds are checked as lines are added");
            events.add(kind, &seal::leaf(salt, line));
            kinds.push(kind);
            if kind == "lost" {
                self.lost.merge(&lines::lost_counts(line).unwrap_or_default());
            }
        }
        self.totals.add_each(&kinds);
        events.finish()
    }

    /// Claims disk space for a block and the reserve, so that a full disk shows before the write
    /// and not halfway through it.
    fn allocate(&mut self, block: usize) -> Result<(), Error> {
        let needed = self.length + block as u64 + RESERVE;
        if needed <= self.allocated {
            return Ok(());
        }
        for end in [needed + RESERVE_STEP, needed] {
            let (file, flags) = (self.syncer.ledger(), FallocateFlags::KEEP_SIZE);
            match rustix::io::retry_on_intr(|| {
                fallocate(file, flags, self.length, end - self.length)
            }) {
                Ok(()) => self.allocated = end,
                Err(Errno::NOSPC | Errno::DQUOT) => continue,
                // On such a file system a full disk leaves the session `interrupted`.
                Err(Errno::OPNOTSUPP) => self.allocated = u64::MAX,
                Err(errno) => return Err(Error::io("extend")(errno)),
            }
            return Ok(());
        }
        self.is_disk_full = true;
        Err(Error::Full)
    }
}

/// The kind of a line that a caller may add.
fn checked_kind(line: &[u8]) -> Result<&str, Error> {
    let is_valid = |kind: &&str| match *kind {
        "header" | "close" => false,
        "lost" => lines::lost_counts(line).is_some(),
        _ => true,
    };
    let kind = lines::kind_of(line).filter(is_valid);
    kind.filter(|_| memchr::memchr(b'\n', line).is_none()).ok_or(Error::BadLine)
}

fn count_dropped(dropped: &mut Counts, line: &[u8]) {
    match lines::kind_of(line) {
        Some("lost") => dropped.merge(&lines::lost_counts(line).unwrap_or_default()),
        Some("heartbeat") | None => {}
        Some(kind) => dropped.add(kind, 1),
    }
}
