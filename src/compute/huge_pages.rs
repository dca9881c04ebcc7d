//! When the allocator's memory comes in pages of 2 MiB.
//!
//! They speed up work on large tables, but each thread's first few bytes then take a whole one. A
//! server that only answers small requests is 14 MB smaller without them.

use std::sync::Once;

/// Does without huge pages until [`use_huge_pages`] is called.
pub fn put_off_huge_pages() {
    set_disabled(true);
}

/// To be called before work that may take much memory.
pub fn use_huge_pages() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| set_disabled(false));
}

/// Linux applies it to the whole process. Where it fails, only the size or the speed differs.
fn set_disabled(_is_disabled: bool) {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(_is_disabled);
}
