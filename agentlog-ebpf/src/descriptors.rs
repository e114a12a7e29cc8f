//! What a new program's standard streams are, and which other pipes it inherits.

use agentlog_common::field::Field;
use agentlog_common::record::{Descriptor, PIPE_SLOT, STDIO_SLOTS, Tag, file_mode};

use crate::features::repeat;
use crate::kernel::{Address, CONTINUE, STOP, current_task, file_of, has, magic_of};
use crate::record::Record;
use crate::{path, socket};

const PIPEFS_MAGIC: u64 = 0x5049_5045;
const MAX_DESCRIPTORS: u32 = 1 << 16;
const MAX_PIPES: u64 = 64;

/// The kernel has closed those marked close-on-exec by now.
#[inline(always)]
pub fn add(record: &mut Record) {
    let table = current_task().follow(Field::TaskFiles).follow(Field::FilesTable);
    record.pipes = 0;
    repeat!(descriptor_step(record), table.get(Field::TableSize), MAX_DESCRIPTORS);
}

#[inline(always)]
fn descriptor_step(number: u64, record: &mut Record) -> u64 {
    let file = file_of(number);
    if number < STDIO_SLOTS.len() as u64 {
        let slot = STDIO_SLOTS[0] + number as u16;
        describe(record, slot, file);
        path::add_file(record, Tag::File, slot, file);
    } else if !file.is_null() && magic_of(file.follow(Field::FileInode)) == PIPEFS_MAGIC {
        describe(record, PIPE_SLOT, file);
        record.pipes += 1;
    }
    if record.pipes < MAX_PIPES { CONTINUE } else { STOP }
}

#[inline(never)]
fn describe(record: &mut Record, slot: u16, file: Address) {
    let (inode, sock) = (file.follow(Field::FileInode), socket::sock_of(file));
    let family = if sock.is_null() { 0 } else { sock.get(Field::SockFamily) };
    let has_peer = family == socket::AF_UNIX && has(Field::UnixPeer);
    let descriptor = Descriptor {
        inode: inode.get(Field::InodeNumber),
        peer: if has_peer { socket::inode_of(sock.follow(Field::UnixPeer)) } else { 0 },
        device: inode.get(Field::InodeDevice),
        is_open: (!file.is_null()).into(),
        is_pipe: (magic_of(inode) == PIPEFS_MAGIC).into(),
        inode_mode: inode.get(Field::InodeMode),
        file_mode: file.get::<u32>(Field::FileMode) as u16 & (file_mode::READ | file_mode::WRITE),
        family: family.into(),
    };
    record.put_in(Tag::Descriptor, slot, descriptor);
}
