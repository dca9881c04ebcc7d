//! Fetching the next block's numbers from memory while this block is worked on.
//!
//! On a large table, reading a block takes about as long as the arithmetic on it. The two overlap
//! only if the requests are spread thinly, since a burst of them stalls the processor. So the fold
//! says what comes next, and the matrix products each ask for a little of it. Without this the
//! benchmark's `kmeans` takes 1.36 times as long.

use std::{cell::RefCell, ops::Range};

const LINE_BYTES: usize = 64;
const PRODUCTS: usize = 1024;

/// Asks for `values[index]` to be brought into the cache. The index may be out of range.
#[inline(always)]
pub fn prefetch<T>(values: &[T], index: usize) {
    request::<true>(values.as_ptr().wrapping_add(index).addr());
}

/// Fetches into the first-level cache if `SOON`, and otherwise into the second.
#[inline(always)]
fn request<const SOON: bool>(_address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads nor faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        let address = std::ptr::without_provenance(_address);
        if SOON {
            _mm_prefetch::<_MM_HINT_T0>(address)
        } else {
            _mm_prefetch::<_MM_HINT_T1>(address)
        }
    }
}

#[derive(Default)]
pub(super) struct Lookahead {
    /// The addresses that are left to fetch: the rest of one column, and the others, last first.
    column: Range<usize>,
    later: Vec<Range<usize>>,
    /// The bytes to fetch for every [`PRODUCTS`] products.
    rate: usize,
    /// The products that have been done on this block.
    products: usize,
}

thread_local! {
    pub(super) static LOOKAHEAD: RefCell<Lookahead> = RefCell::default();
}

/// Runs `work`, whose matrix products fetch the `next` columns meanwhile. It is expected to do as
/// many products as the work before it on this thread.
pub fn fetching(next: Vec<&[f64]>, work: impl FnOnce()) {
    let addresses = |column: &&[f64]| column.as_ptr().addr()..column.as_ptr_range().end.addr();
    let later: Vec<Range<usize>> = next.iter().rev().map(addresses).collect();
    // Nine bytes for a cell of eight, so that the fetching ends before the work does.
    let bytes = 9 * next.iter().map(|column| column.len()).sum::<usize>();
    let rate = (bytes * PRODUCTS).div_ceil(LOOKAHEAD.take().products.max(1));
    LOOKAHEAD.set(Lookahead { later, rate, ..Lookahead::default() });
    work();
    LOOKAHEAD.set(Lookahead { products: LOOKAHEAD.take().products, ..Lookahead::default() });
}

impl Lookahead {
    /// The share of a loop that has `steps` steps of `products` products each.
    #[inline(always)]
    pub fn stream(&mut self, steps: usize, products: usize) -> Stream {
        self.products = self.products.wrapping_add(steps * products);
        if self.column.is_empty() {
            let Some(next) = self.later.pop() else {
                return Stream { next: std::ptr::from_ref(self).addr(), step: 0 };
            };
            self.column = next;
        }
        let mut step = (self.rate * products).div_ceil(PRODUCTS).min(LINE_BYTES);
        if 2 * self.column.len() < 3 * steps * step {
            step = self.column.len().div_ceil(steps);
        }
        let next = self.column.start;
        self.column.start += steps * step;
        Stream { next, step }
    }
}

/// Addresses to fetch, one in each step of a loop. It lives in two registers, and never branches.
pub(super) struct Stream {
    next: usize,
    step: usize,
}

impl Stream {
    #[inline(always)]
    pub fn fetch(&mut self) {
        request::<false>(self.next);
        self.next += self.step;
    }
}
