//! Finds the offsets of struct members in the kernel's BTF.
//!
//! General BTF libraries decode all of its 100,000 types, which would use most of the time that
//! `run` has to start in. This only indexes them.

use std::collections::HashMap;

const MAGIC: u16 = 0xeb9f;
const STRUCT: u32 = 4;
const UNION: u32 = 5;
const FUNCTION: u32 = 12;
/// Typedefs, qualifiers and tags, which stand for another type.
const ALIASES: [u32; 5] = [8, 9, 10, 11, 18];

pub struct Btf<'a> {
    types: &'a [u8],
    strings: &'a [u8],
    /// Where each type begins, by its id less one.
    starts: Vec<usize>,
    structs: HashMap<&'a [u8], usize>,
}

/// The three words that begin a type.
struct Type {
    name: u32,
    kind: u32,
    count: usize,
    /// A member's offset has the width of a bit field in its top byte.
    has_bit_fields: bool,
    target: u32,
}

impl<'a> Btf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let header = |index: usize| word(bytes, index * 4).map(|value| value as usize);
        if header(0)? as u16 != MAGIC {
            return None;
        }
        let body = bytes.get(header(1)?..)?;
        let types = body.get(header(2)?..)?.get(..header(3)?)?;
        let strings = body.get(header(4)?..)?.get(..header(5)?)?;
        let mut btf = Self { types, strings, starts: Vec::new(), structs: HashMap::new() };
        let mut start = 0;
        while start < types.len() {
            let Type { name, kind, count, .. } = btf.type_at(start)?;
            btf.starts.push(start);
            if kind == STRUCT {
                btf.structs.entry(btf.string(name)?).or_insert(start);
            }
            start += 12 + trailer_size(kind, count)?;
        }
        Some(btf)
    }

    /// The offset in bytes of a path such as `dentry.d_hash.pprev`.
    pub fn offset(&self, path: &str) -> Option<u32> {
        let (outer, members) = path.split_once('.')?;
        let mut start = *self.structs.get(outer.as_bytes())?;
        let mut bits = 0;
        for name in members.split('.') {
            let (offset, member) = self.member(start, name.as_bytes())?;
            (bits, start) = (bits + offset, member);
        }
        Some(bits / 8)
    }

    pub fn struct_id(&self, name: &str) -> Option<u32> {
        Some(self.starts.binary_search(self.structs.get(name.as_bytes())?).ok()? as u32 + 1)
    }

    pub fn function_id(&self, name: &str) -> Option<u32> {
        let is_wanted =
            |it: Type| it.kind == FUNCTION && self.string(it.name) == Some(name.as_bytes());
        let at =
            self.starts.iter().position(|start| self.type_at(*start).is_some_and(is_wanted))?;
        Some(at as u32 + 1)
    }

    /// A member's offset in bits, and its type. Members move into anonymous unions and structs
    /// between kernel versions, so those are searched too.
    fn member(&self, start: usize, wanted: &[u8]) -> Option<(u32, usize)> {
        let outer = self.type_at(start).filter(|outer| matches!(outer.kind, STRUCT | UNION))?;
        let mask = if outer.has_bit_fields { 0xff_ffff } else { u32::MAX };
        (0..outer.count).find_map(|index| {
            let field = |number: usize| word(self.types, start + 12 + index * 12 + number * 4);
            let (name, offset) = (self.string(field(0)?)?, field(2)? & mask);
            if name == wanted {
                Some((offset, self.resolve(field(1)?)?))
            } else if name.is_empty() {
                let (inner, member) = self.member(self.resolve(field(1)?)?, wanted)?;
                Some((offset + inner, member))
            } else {
                None
            }
        })
    }

    fn resolve(&self, id: u32) -> Option<usize> {
        let start = *self.starts.get((id as usize).checked_sub(1)?)?;
        let Type { kind, target, .. } = self.type_at(start)?;
        if ALIASES.contains(&kind) { self.resolve(target) } else { Some(start) }
    }

    fn type_at(&self, start: usize) -> Option<Type> {
        let info = word(self.types, start + 4)?;
        Some(Type {
            name: word(self.types, start)?,
            kind: info >> 24 & 0x1f,
            count: (info & 0xffff) as usize,
            has_bit_fields: info >> 31 != 0,
            target: word(self.types, start + 8)?,
        })
    }

    fn string(&self, offset: u32) -> Option<&'a [u8]> {
        let rest = self.strings.get(offset as usize..)?;
        Some(&rest[..memchr::memchr(0, rest)?])
    }
}

/// How many bytes follow a type's first three words.
fn trailer_size(kind: u32, count: usize) -> Option<usize> {
    Some(match kind {
        // Integer, variable, declaration tag
        1 | 14 | 17 => 4,
        // Array
        3 => 12,
        // Data section and 64-bit enum
        STRUCT | UNION | 15 | 19 => 12 * count,
        // Enum, prototype
        6 | 13 => 8 * count,
        2 | 7..=12 | 16 | 18 => 0,
        _ => return None,
    })
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_offsets_that_are_abi_in_the_running_kernel() {
        let bytes = std::fs::read("/sys/kernel/btf/vmlinux").unwrap();
        let btf = Btf::parse(&bytes).unwrap();
        assert_eq!(btf.offset("sockaddr_in6.sin6_addr"), Some(8));
        // Inside an anonymous union.
        assert_eq!(btf.offset("io_uring_sqe.addr2"), Some(8));
        assert_eq!(btf.offset("sockaddr_in.sin_addr.s_addr"), Some(4));
        assert_eq!(btf.offset("sockaddr_in.nothing"), None);
        assert!(Btf::parse(&bytes[..bytes.len() / 2]).is_none());
    }
}
