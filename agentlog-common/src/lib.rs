//! The records and constants that cross the kernel boundary.
//!
//! Both sides compile these definitions, so they cannot disagree on a layout.
#![no_std]

pub mod call;
pub mod field;
pub mod record;
pub mod state;

/// Declares plain data: C layout, and in user space safe conversion from and to bytes.
/// The conversions do not compile for a type with padding, which would leak old bytes.
macro_rules! plain {
    ($($item:item)+) => {$(
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default)]
        #[cfg_attr(
            feature = "user",
            derive(zerocopy::FromBytes, zerocopy::IntoBytes, zerocopy::Immutable)
        )]
        $item
    )+};
}
pub(crate) use plain;
