//! Fetching rows and nodes that lie far apart before they are needed.

/// How many rows ahead of the one in hand to [`prefetch`].
pub const LOOKAHEAD: usize = 32;

/// Asks for `values[index]` to be brought into the cache. The index may be out of range.
#[inline(always)]
pub fn prefetch<T>(values: &[T], index: usize) {
    let address = values.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads nor faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
