//! The standard streams and the pipes that a new program inherits.

use agentlog_common::record::{Descriptor, PIPE_SLOT, STDIO_SLOTS, Tag, file_mode};
use agentlog_ledger::event::file::Access;
use agentlog_ledger::event::process::{Pipe, Stream};
use zerocopy::FromBytes;

use super::location::Places;
use super::tcp::Connections;
use crate::worker::capture::raw::Raw;

/// All three, or none if the record had no room for them.
pub fn stdio(raw: Raw, places: &Places, connections: &Connections) -> Vec<Stream> {
    let stream = |slot| {
        let descriptor: Descriptor = raw.get_in(Tag::Descriptor, slot)?;
        let id = descriptor.inode;
        Some(match u32::from(descriptor.inode_mode) & libc::S_IFMT {
            _ if descriptor.is_open == 0 => Stream::Closed,
            _ if descriptor.is_pipe != 0 => Stream::Pipe { id },
            _ if descriptor.family == libc::AF_UNIX as u32 => {
                Stream::Unix { id, peer: Some(descriptor.peer).filter(|peer| *peer != 0) }
            }
            libc::S_IFSOCK => Stream::Socket { socket: connections.number_of(id) },
            libc::S_IFCHR => device(descriptor.device),
            _ => places.real_path(raw, slot).map_or(Stream::Other, |path| Stream::File { path }),
        })
    };
    STDIO_SLOTS.into_iter().map(stream).collect::<Option<_>>().unwrap_or_default()
}

fn device(number: u32) -> Stream {
    match (number >> 20, number & 0xf_ffff) {
        (1, 3) => Stream::Null,
        // Consoles and serial lines, `/dev/tty` and its like, pseudo-terminals, hypervisors' consoles.
        (4 | 5 | 136..=143 | 204 | 229, _) => Stream::Terminal,
        _ => Stream::Other,
    }
}

pub fn pipes(raw: Raw) -> Vec<Pipe> {
    let mut pipes = Vec::new();
    for end in raw.all(Tag::Descriptor, PIPE_SLOT).flat_map(Descriptor::read_from_bytes) {
        for (bit, access) in [(file_mode::READ, Access::Read), (file_mode::WRITE, Access::Write)] {
            let pipe = Pipe { id: end.inode, access };
            if end.file_mode & bit != 0 && !pipes.contains(&pipe) {
                pipes.push(pipe);
            }
        }
    }
    pipes
}
