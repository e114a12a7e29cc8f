//! Reading kernel and user memory, at the offsets that the loader found.

use core::mem::{MaybeUninit, size_of};
use core::ptr::read_volatile;

use agentlog_common::field::{ABSENT, Field, Offsets};
use aya_ebpf::helpers::generated as helpers;

use crate::features::Typed;

#[unsafe(no_mangle)]
static OFFSETS: Offsets = [0; Field::PATHS.len()];

/// Reads a value that the compiler must not assume it knows: one that the loader overwrites, or a
/// length whose bounds check the verifier has to see.
#[inline(always)]
pub fn fresh<T: Copy>(value: &T) -> T {
    // SAFETY: a reference is valid to read.
    unsafe { read_volatile(value) }
}

#[inline(always)]
pub fn offset(field: Field) -> u64 {
    u64::from(fresh(&OFFSETS[field as usize]))
}

#[inline(always)]
pub fn has(field: Field) -> bool {
    offset(field) != u64::from(ABSENT)
}

/// Integers and arrays of them, for which any bytes are a value.
pub trait Plain: Copy {}
impl Plain for u8 {}
impl Plain for u16 {}
impl Plain for u32 {}
impl Plain for i32 {}
impl Plain for u64 {}
impl Plain for i64 {}
impl<T: Plain, const N: usize> Plain for [T; N] {}

/// A kernel address. Reading a bad one gives zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Address(pub u64);

impl Address {
    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub fn plus(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    #[inline(always)]
    pub fn at(self, field: Field) -> Self {
        self.plus(offset(field))
    }

    /// The struct that has this address as its `field`.
    #[inline(always)]
    pub fn container(self, field: Field) -> Self {
        Self(self.0.wrapping_sub(offset(field)))
    }

    #[cfg(feature = "direct")]
    #[inline(always)]
    pub fn read<T: Plain>(self) -> T {
        crate::direct::read(self.0)
    }

    #[cfg(not(feature = "direct"))]
    #[inline(always)]
    pub fn read<T: Plain>(self) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: the helper fills the whole value, with zeros if the read faults.
        unsafe {
            let size = size_of::<T>() as u32;
            helpers::bpf_probe_read_kernel(value.as_mut_ptr().cast(), size, self.0 as _);
            value.assume_init()
        }
    }

    #[inline(always)]
    pub fn read_into(self, bytes: &mut [u8]) {
        let (to, size) = (bytes.as_mut_ptr().cast(), bytes.len() as u32);
        // SAFETY: the helper writes `size` bytes.
        unsafe { helpers::bpf_probe_read_kernel(to, size, self.0 as _) };
    }

    #[inline(always)]
    pub fn get<T: Plain>(self, field: Field) -> T {
        self.at(field).read()
    }

    /// Two fields, with one helper call where the second directly follows the first.
    #[inline(always)]
    pub fn follow_and_get(self, first: Field, second: Field) -> (Self, [u64; 2]) {
        if cfg!(feature = "direct") || offset(first) + 8 != offset(second) {
            return (self.follow(first), self.get(second));
        }
        let [pointer, low, high] = self.get(first);
        (Self(pointer), [low, high])
    }

    #[inline(always)]
    pub fn follow(self, field: Field) -> Self {
        Self(self.get(field))
    }
}

impl Typed {
    #[inline(always)]
    pub fn follow(self, field: Field) -> Option<Self> {
        let pointer: u64 = self.read(offset(field));
        (pointer != 0).then_some(Self(pointer as _))
    }
}

#[inline(always)]
pub fn current_task() -> Address {
    // SAFETY: the helper has no preconditions.
    Address(unsafe { helpers::bpf_get_current_task() })
}

/// The current process's `struct file` for a descriptor, or null.
#[inline(always)]
pub fn file_of(descriptor: u64) -> Address {
    let descriptor = descriptor as u32;
    let files = Typed::current_task().follow(Field::TaskFiles);
    match files.and_then(|files| files.follow(Field::FilesTable)) {
        Some(table) if descriptor < table.read(offset(Field::TableSize)) => {
            let files = Address(table.0 as u64).follow(Field::TableFiles);
            Address(files.plus(u64::from(descriptor) * 8).read())
        }
        _ => Address(0),
    }
}

/// The same for any task, with more helper calls.
#[inline(always)]
pub fn file_in(task: Address, descriptor: u64) -> Address {
    let table = task.follow(Field::TaskFiles).follow(Field::FilesTable);
    if descriptor >= table.get::<u32>(Field::TableSize).into() {
        return Address(0);
    }
    Address(table.follow(Field::TableFiles).plus(descriptor * 8).read())
}

/// Which kind of file system an inode is in.
#[inline(always)]
pub fn magic_of(inode: Address) -> u64 {
    inode.follow(Field::InodeSuper).get(Field::SuperMagic)
}

/// A value in the current process's memory, or zeros.
#[inline(always)]
pub fn read_user<T: Plain>(address: u64) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the helper fills the whole value, with zeros if the read faults.
    unsafe {
        let size = size_of::<T>() as u32;
        helpers::bpf_probe_read_user(value.as_mut_ptr().cast(), size, address as _);
        value.assume_init()
    }
}

/// Fills `bytes` from the current process's memory, or with zeros.
#[inline(always)]
pub fn read_user_into(address: u64, bytes: &mut [u8]) {
    // SAFETY: the helper writes that many bytes.
    unsafe {
        helpers::bpf_probe_read_user(bytes.as_mut_ptr().cast(), bytes.len() as u32, address as _)
    };
}

/// Element `index` of a user array of pointers or longs.
#[inline(always)]
pub fn read_user_word(array: u64, index: u64, compat: bool) -> u64 {
    if compat {
        u64::from(read_user::<u32>(array.wrapping_add(index * 4)))
    } else {
        read_user(array.wrapping_add(index * 8))
    }
}

/// What a step of `repeat!` returns.
pub const CONTINUE: u64 = 0;
pub const STOP: u64 = 1;
