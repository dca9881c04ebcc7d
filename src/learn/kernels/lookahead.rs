//! Fetching the next block's numbers from memory while this block is worked on.
//!
//! On a large table, reading a block takes about as long as the arithmetic on it. The two overlap only if the
//! requests are spread thinly: a burst of them stalls the processor.

use crate::learn::Blocks;

/// Numbers in a cache line.
const LINE: usize = 8;

#[derive(Default)]
pub struct Lookahead<'a> {
    /// What is left to fetch: the rest of one column, and the columns after it from last to first.
    column: &'a [f64],
    later: Vec<&'a [f64]>,
    per_step: usize,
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

    pub fn spread_over(&mut self, steps: usize) {
        let lines: usize = self.later.iter().map(|column| column.len().div_ceil(LINE)).sum();
        self.per_step = lines.div_ceil(steps.max(1));
    }

    #[inline(always)]
    pub fn step(&mut self) {
        for _ in 0..self.per_step {
            self.fetch_line();
        }
    }

    /// Up to `length` numbers that the caller will fetch itself.
    pub(super) fn take(&mut self, length: usize) -> Option<&'a [f64]> {
        if self.column.is_empty() {
            self.column = self.later.pop()?;
        }
        self.column.split_off(..length.min(self.column.len()))
    }

    /// Memory delivers about one line in the time of twenty vector operations.
    #[inline(always)]
    pub fn fetch_line(&mut self) {
        if let Some(first) = self.column.first() {
            fetch(first);
            self.column = self.column.get(LINE..).unwrap_or_default();
        } else if let Some(next) = self.later.pop() {
            self.column = next;
        }
    }
}

#[inline(always)]
pub(super) fn fetch(_address: *const f64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect but on the cache, at any address, and all x86-64 has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(_address.cast());
    }
}
