//! Fetching the next block's numbers from memory while this block is worked on.
//!
//! On a large table, reading a block takes about as long as the arithmetic on it. The two overlap
//! only if the requests are spread thinly: a burst of them stalls the processor.

use crate::learn::Blocks;

const LINE_BYTES: usize = 64;

#[derive(Default)]
pub struct Lookahead<'a> {
    /// What is left to fetch: the rest of one column, and the columns after it from last to first.
    column: &'a [f64],
    later: Vec<&'a [f64]>,
    products_per_cell: usize,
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

    /// Spreads the fetching over work that takes this many products for each cell of a block.
    pub fn pace(&mut self, products_per_cell: usize) {
        self.products_per_cell = products_per_cell;
    }

    /// The share of a loop that has `steps` steps of `products` products each.
    #[inline(always)]
    pub fn stream(&mut self, steps: usize, products: usize) -> Stream {
        if self.column.is_empty() {
            let Some(next) = self.later.pop() else { return Stream::IDLE };
            self.column = next;
        }
        // Ten bytes for eight, since the ends of columns do not fill a loop.
        let bytes = (10 * products).div_ceil(self.products_per_cell.max(1)).min(LINE_BYTES);
        let wanted = (steps * bytes).div_ceil(8);
        let length = if 2 * self.column.len() < 3 * wanted { self.column.len() } else { wanted };
        let (taken, rest) = self.column.split_at(length);
        self.column = rest;
        Stream { next: taken.as_ptr().cast(), step: size_of_val(taken).div_ceil(steps.max(1)) }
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
