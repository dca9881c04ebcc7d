//! Fetching the next block's numbers from memory while this block is worked on.
//!
//! On a large table, reading a block takes about as long as the arithmetic on it. The two overlap
//! only if the requests are spread thinly: a burst of them stalls the processor.

use crate::learn::Blocks;

const LINE_BYTES: usize = 64;
const PRODUCTS: usize = 1024;

#[derive(Default)]
pub struct Lookahead<'a> {
    /// What is left to fetch: the rest of one column, and the columns after it from last to first.
    column: &'a [f64],
    later: Vec<&'a [f64]>,
    /// The bytes to fetch for every [`PRODUCTS`] products.
    rate: usize,
}

impl<'a> Lookahead<'a> {
    /// For the block after `index`.
    pub fn after(data: &'a dyn Blocks, index: usize) -> Self {
        let shape = data.shape();
        if index + 1 == shape.blocks() {
            return Self::default();
        }
        let mut later = data.sources(shape.block(index + 1));
        later.reverse();
        Self { later, ..Self::default() }
    }

    /// For a block that is in memory as it is.
    pub fn over(cells: &'a [f64]) -> Self {
        Self { column: cells, ..Self::default() }
    }

    /// Spreads the fetching over work that takes this many products for each cell of a block.
    pub fn pace(&mut self, products_per_cell: usize) {
        // Nine bytes for a cell of eight, so that the fetching ends before the work does.
        self.rate = (9 * PRODUCTS).div_ceil(products_per_cell.max(1));
    }

    /// The share of a loop that has `steps` steps of `products` products each.
    #[inline(always)]
    pub fn stream(&mut self, steps: usize, products: usize) -> Stream {
        if self.column.is_empty() {
            let Some(next) = self.later.pop() else { return Stream::IDLE };
            self.column = next;
        }
        let mut step = (self.rate * products).div_ceil(PRODUCTS).min(LINE_BYTES);
        let mut length = (steps * step).div_ceil(8);
        if 2 * self.column.len() < 3 * length {
            length = self.column.len();
            step = (8 * length).div_ceil(steps);
        }
        let next = self.column.as_ptr().cast();
        self.column = &self.column[length..];
        Stream { next, step }
    }
}

/// Addresses to fetch, one in each step of a loop. It lives in two registers, and never branches.
pub struct Stream {
    next: *const u8,
    step: usize,
}

impl Stream {
    const IDLE: Self = Self { next: &0, step: 0 };

    #[inline(always)]
    pub fn fetch(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch has no effect but on the cache, at any address, and all x86-64 has it.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T1>(self.next.cast());
        }
        self.next = self.next.wrapping_add(self.step);
    }
}
