//! Tunes the C library's allocator.

/// Keeps freed buffers for the next block. By default each goes back to the kernel, and faulting
/// it in again takes a fifth of a verification.
pub fn keep_freed_buffers() {
    #[cfg(target_env = "gnu")]
    for (setting, bytes) in [(libc::M_MMAP_THRESHOLD, 16 << 20), (libc::M_TRIM_THRESHOLD, 64 << 20)]
    {
        // SAFETY: it takes two integers, and holds the allocator's own lock.
        unsafe { libc::mallopt(setting, bytes) };
    }
}
