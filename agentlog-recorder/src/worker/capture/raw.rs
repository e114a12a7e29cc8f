//! Splits a record from the ring into its parts.

use agentlog_common::record::{Header, Part, Tag};
use zerocopy::FromBytes;

#[derive(Clone, Copy)]
pub struct Raw<'a> {
    pub header: Header,
    pub parts: &'a [u8],
}

impl<'a> Raw<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (header, parts) = Header::read_from_prefix(bytes).ok()?;
        Some(Self { header, parts })
    }

    /// The bytes of every part with this tag and slot.
    pub fn all(self, tag: Tag, slot: u16) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = self.parts;
        std::iter::from_fn(move || {
            loop {
                let (part, after) = Part::read_from_prefix(rest).ok()?;
                let bytes = after.get(..part.length as usize)?;
                rest = after.get(bytes.len().next_multiple_of(8)..).unwrap_or_default();
                if part.tag == tag as u16 && part.slot == slot {
                    return Some(bytes);
                }
            }
        })
    }

    pub fn bytes(self, tag: Tag, slot: u16) -> Option<&'a [u8]> {
        self.all(tag, slot).next()
    }

    /// A part of fixed size.
    pub fn get<T: FromBytes>(self, tag: Tag) -> Option<T> {
        self.get_in(tag, 0)
    }

    pub fn get_in<T: FromBytes>(self, tag: Tag, slot: u16) -> Option<T> {
        T::read_from_bytes(self.bytes(tag, slot)?).ok()
    }
}
