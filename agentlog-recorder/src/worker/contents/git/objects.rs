//! Reads commits and trees, loose or packed, as `gitformat-pack(5)` describes them.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::time::Instant;

use agentlog_ledger::event::version::Missed;
use flate2::bufread::ZlibDecoder;

use crate::worker::contents::disk::{self, Handle, join};

/// A SHA-1 or a SHA-256.
pub type Id = Vec<u8>;

/// For one object, and for all the deltas that lead to it.
const MAX_BYTES: usize = 4 << 20;
const MAX_DELTAS: usize = 4096;
const MAX_PACKS: usize = 128;
const INDEX_MAGIC: [u8; 8] = *b"\xfftOc\0\0\0\x02";
const OFFSET_DELTA: u8 = 6;
const ID_DELTA: u8 = 7;

pub fn id(hex: &str) -> Option<Id> {
    hex::decode(hex.trim()).ok().filter(|id| matches!(id.len(), 20 | 32))
}

pub struct Objects {
    folders: Vec<Vec<u8>>,
    packs: Vec<Pack>,
    deadline: Instant,
}

impl Objects {
    pub fn open(folders: Vec<Vec<u8>>, deadline: Instant) -> Self {
        let packs = folders.iter().map(|folder| join(folder, b"pack")).flat_map(|folder| {
            disk::names_in(&folder).filter_map(move |name| Pack::open(&join(&folder, &name)))
        });
        Self { packs: packs.take(MAX_PACKS).collect(), folders, deadline }
    }

    pub fn check_time(&self) -> Result<(), Missed> {
        if Instant::now() > self.deadline { Err(Missed::Busy) } else { Ok(()) }
    }

    /// An object's content, without its header.
    pub fn read(&self, id: &[u8]) -> Result<Vec<u8>, Missed> {
        self.check_time()?;
        if let Some((pack, at)) = self.packs.iter().find_map(|pack| Some((pack, pack.find(id)?))) {
            return pack.read(at, id.len(), self.deadline).ok_or(Missed::Unreadable);
        }
        let name = format!("{}/{}", hex::encode(&id[..1]), hex::encode(&id[1..]));
        let file = self.folders.iter().find_map(|folder| open(&join(folder, name.as_bytes())));
        let mut bytes =
            inflate(BufReader::new(file.ok_or(Missed::Gone)?)).ok_or(Missed::Unreadable)?;
        Ok(bytes.split_off(memchr::memchr(0, &bytes).ok_or(Missed::Unreadable)? + 1))
    }
}

struct Pack {
    index: File,
    data: File,
}

impl Pack {
    fn open(index: &[u8]) -> Option<Self> {
        let data = open(&[index.strip_suffix(b".idx")?, b".pack"].concat())?;
        Some(Self { index: open(index)?, data }).filter(|it| it.indexed(0) == Some(INDEX_MAGIC))
    }

    fn indexed<const N: usize>(&self, at: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.index.read_exact_at(&mut bytes, at).ok().map(|()| bytes)
    }

    /// An object's place in the pack.
    fn find(&self, id: &[u8]) -> Option<u64> {
        const IDS: u64 = 8 + 256 * 4;
        const IS_FAR: u64 = 1 << 31;
        let number = |at| self.indexed(at).map(|bytes| u64::from(u32::from_be_bytes(bytes)));
        let up_to = |byte: u8| number(8 + 4 * u64::from(byte));
        let (count, width) = (up_to(u8::MAX)?, id.len() as u64);
        let (mut low, mut high) = (id[0].checked_sub(1).map_or(Some(0), up_to)?, up_to(id[0])?);
        while low < high {
            let middle = low.midpoint(high);
            match self.indexed::<32>(IDS + middle * width)?[..id.len()].cmp(id) {
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
                Ordering::Equal => {
                    let places = IDS + count * (width + 4);
                    return match number(places + middle * 4)? {
                        near @ ..IS_FAR => Some(near),
                        far => self
                            .indexed(places + count * 4 + (far - IS_FAR) * 8)
                            .map(u64::from_be_bytes),
                    };
                }
            }
        }
        None
    }

    fn read(&self, mut at: u64, id_bytes: usize, deadline: Instant) -> Option<Vec<u8>> {
        let (mut deltas, mut budget) = (Vec::<Vec<u8>>::new(), MAX_BYTES);
        while deltas.len() < MAX_DELTAS {
            let mut data = BufReader::with_capacity(1024, &self.data);
            data.seek(SeekFrom::Start(at)).ok()?;
            let kind = data.fill_buf().ok()?.first()? >> 4 & 7;
            skip_size(&mut data)?;
            at = match kind {
                OFFSET_DELTA => at.checked_sub(distance(&mut data)?)?,
                ID_DELTA => {
                    let mut base = vec![0; id_bytes];
                    data.read_exact(&mut base).ok()?;
                    self.find(&base)?
                }
                _ => {
                    return deltas.iter().try_rfold(inflate(data)?, |base, delta| {
                        apply(&base, delta).filter(|_| Instant::now() < deadline)
                    });
                }
            };
            let delta = inflate(data)?;
            budget = budget.checked_sub(delta.len())?;
            deltas.push(delta);
        }
        None
    }
}

fn apply(base: &[u8], mut delta: &[u8]) -> Option<Vec<u8>> {
    skip_size(&mut delta)?;
    skip_size(&mut delta)?;
    let mut result = Vec::new();
    while let Some(order) = byte(&mut delta) {
        // Each bit of an order to copy says whether one byte of its place or size follows.
        let mut field = |first: u8, bytes: u8| {
            let mut given = (0..bytes).filter(|at| order >> (first + at) & 1 == 1);
            given.try_fold(0, |sum, at| Some(sum | usize::from(byte(&mut delta)?) << (8 * at)))
        };
        result.extend_from_slice(match order {
            0x80.. => {
                let (start, size) = (field(0, 4)?, field(4, 3)?);
                base.get(start..)?.get(..if size == 0 { 1 << 16 } else { size })?
            }
            _ => delta.split_off(..usize::from(order))?,
        });
        if result.len() > MAX_BYTES {
            return None;
        }
    }
    Some(result)
}

fn skip_size(data: &mut impl Read) -> Option<()> {
    (0..10).map_while(|_| byte(data)).find(|byte| *byte < 0x80).map(drop)
}

/// The number in which git writes a step backwards.
pub fn distance(data: &mut impl Read) -> Option<u64> {
    let mut sum = 0_u64;
    loop {
        let byte = byte(data)?;
        sum = sum.checked_mul(0x80)? | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(sum);
        }
        sum = sum.checked_add(1)?;
    }
}

fn byte(data: &mut impl Read) -> Option<u8> {
    let mut byte = [0];
    data.read_exact(&mut byte).ok().map(|()| byte[0])
}

fn inflate(data: impl BufRead) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let limit = MAX_BYTES as u64;
    ZlibDecoder::new(data.take(limit)).take(limit).read_to_end(&mut bytes).ok()?;
    (bytes.len() < MAX_BYTES).then_some(bytes)
}

pub fn open(path: &[u8]) -> Option<File> {
    Handle::new(path).ok()?.open().ok()
}
