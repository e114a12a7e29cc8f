//! Finds blocks in a file, checking only what must hold before memory is allocated for one.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;

use zerocopy::{FromZeros, IntoBytes};

use super::block::Block;
use super::error::{Error, Flaw};
use super::seal::{self, MAX_BODY, MAX_LINES, Seal};

pub enum Found {
    Block(Box<Block>),
    /// The file ends here, or `torn` bytes into a block.
    End {
        torn: u64,
    },
    Flaw(Flaw),
}

pub fn read_block(file: &File, offset: u64) -> Result<Found, Error> {
    let mut seal = Seal::new_zeroed();
    let read = read_at(file, seal.as_mut_bytes(), offset)?;
    let opens_with = |magic: u32| {
        let opening = [magic.to_le_bytes(), Seal::SIZE.to_le_bytes()];
        opening.as_flattened().starts_with(&seal.as_bytes()[..read.min(8)])
    };
    if !opens_with(seal::MAGIC) && !opens_with(seal::REDACTED_MAGIC) {
        return Ok(Found::Flaw(Flaw::Frame));
    }
    if read < Seal::BYTES {
        return Ok(Found::End { torn: read as u64 });
    }
    let (length, count) = (seal.length.get() as usize, seal.signed.count.get() as usize);
    if length > MAX_BODY || !(1..=MAX_LINES).contains(&count) {
        return Ok(Found::Flaw(Flaw::Limit));
    }
    let mut body = vec![0; length];
    let read = read_at(file, &mut body, offset + Seal::BYTES as u64)?;
    if read == length {
        return Ok(Found::Block(Box::new(Block { seal, body, offset, after: 0 })));
    }
    // The length is not signed. If a whole frame is there, the length was raised to fake a tear.
    Ok(match zstd::zstd_safe::find_frame_compressed_size(&body[..read]) {
        Ok(_) => Found::Flaw(Flaw::Body),
        Err(_) => Found::End { torn: (Seal::BYTES + read) as u64 },
    })
}

pub fn starts_with_seal(file: &File) -> bool {
    let mut magic = [0; 4];
    file.read_exact_at(&mut magic, 0).is_ok() && u32::from_le_bytes(magic) == seal::MAGIC
}

/// Whether all that could be read from a file, even by salvage, decompresses to at most `limit`
/// bytes. It goes by the sizes that the frames state, which decompression then holds them to.
pub fn expands_within(file: &File, limit: u64) -> Result<bool, Error> {
    /// Enough for a zstd frame's header.
    const OPENING: usize = 18;
    let (mut from, mut total) = (0, 0);
    while let Some(offset) = find_seal(file, from)? {
        let (mut seal, mut opening) = (Seal::new_zeroed(), [0; OPENING]);
        read_at(file, seal.as_mut_bytes(), offset)?;
        read_at(file, &mut opening, offset + Seal::BYTES as u64)?;
        let stated = zstd::zstd_safe::get_frame_content_size(&opening).ok().flatten().unwrap_or(0);
        total += stated.max(seal.length.get().into()).min(MAX_BODY as u64);
        if total > limit {
            return Ok(false);
        }
        from = offset + 1;
    }
    Ok(true)
}

/// The next place at or after `offset` that looks like the start of a seal.
pub fn find_seal(file: &File, mut offset: u64) -> Result<Option<u64>, Error> {
    // All but the first byte, in which the two magic numbers differ.
    let pattern = [&seal::MAGIC.to_le_bytes()[1..], &Seal::SIZE.to_le_bytes()].concat();
    let mut window = [0; 4096];
    loop {
        let read = read_at(file, &mut window, offset + 1)?;
        if let Some(at) = memchr::memmem::find(&window[..read], &pattern) {
            return Ok(Some(offset + at as u64));
        }
        if read < window.len() {
            return Ok(None);
        }
        offset += (read - pattern.len()) as u64;
    }
}

/// Fills as much of `buffer` as the file allows.
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> Result<usize, Error> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read_at(&mut buffer[filled..], offset + filled as u64) {
            Ok(0) => break,
            Ok(read) => filled += read,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::io("read")(error)),
        }
    }
    Ok(filled)
}
