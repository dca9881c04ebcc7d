//! When the allocator's memory comes in pages of 2 MiB.
//!
//! They speed up work on large tables, but each thread's first few bytes then take a whole one. A
//! server that only answers small requests is 14 MB smaller without them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[cfg(target_os = "linux")]
use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};

/// Whether fitd itself has disabled them. Where the operator has, they stay disabled.
static ARE_PUT_OFF: AtomicBool = AtomicBool::new(false);

/// Does without huge pages, in the whole process, until [`use_huge_pages`] is called.
pub fn put_off_huge_pages() {
    #[cfg(target_os = "linux")]
    if transparent_huge_pages_are_disabled() == Ok(false) {
        ARE_PUT_OFF.store(disable_transparent_huge_pages(true).is_ok(), Relaxed);
    }
}

/// To be called before work that may take much memory.
pub fn use_huge_pages() {
    if ARE_PUT_OFF.swap(false, Relaxed) {
        // Where this fails, only the speed differs.
        #[cfg(target_os = "linux")]
        let _ = disable_transparent_huge_pages(false);
    }
}
