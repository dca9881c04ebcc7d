//! Sums of gradients by bin, for sixteen features side by side.
//!
//! Sums are whole numbers. They are therefore exact in any order, which gives the same bits at any
//! thread count, and a node's histogram less one child's is exactly the other child's.

use bytemuck::{Pod, Zeroable};

/// Features that share a histogram and are scanned together.
pub const GROUP: usize = 16;

/// One row's bins for a group of features.
pub type GroupBins = [u8; GROUP];

/// A signed gradient in the high half and a hessian in the low half, so one addition sums both.
pub type GradientPair = u64;

/// Rounds to a cell. No row is weightless, so a bin is empty exactly when its cell is 0.
#[inline(always)]
pub fn cell(gradient: f64, hessian: f64) -> GradientPair {
    // Adding this leaves the rounded value in the low bits, and unlike `as` it vectorises.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    let hessian = if hessian < 1.0 { 1.0 } else { hessian };
    (gradient + ROUNDER).to_bits() << 32 | (hessian + ROUNDER).to_bits() & 0xffff_ffff
}

#[inline(always)]
pub fn gradient(cell: GradientPair) -> i32 {
    (cell >> 32) as i32
}

#[inline(always)]
pub fn hessian(cell: GradientPair) -> i32 {
    cell as i32
}

pub fn sum(cells: impl Iterator<Item = GradientPair>) -> GradientPair {
    cells.fold(0, GradientPair::wrapping_add)
}

/// The power of two that takes `total` close below 2³⁰, so that sums of cells cannot overflow.
pub fn multiplier(total: f64) -> f64 {
    let exact = f64::from(1 << 30) / total.max(1e-100);
    f64::from_bits(exact.to_bits() & 0x7ff << 52)
}

/// One bin of each feature in a group.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct BinSums(pub [GradientPair; GROUP]);

/// At 32 kB, it stays in the first-level cache while it is filled.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Histogram(pub [BinSums; 256]);

impl Histogram {
    /// Adds each row's cell to its bins, for the first `width` features.
    pub fn add<'a>(
        &mut self,
        rows: impl Iterator<Item = (&'a GroupBins, GradientPair)>,
        width: usize,
    ) {
        #[inline(never)]
        fn unrolled<'a, const WIDTH: usize>(
            to: &mut Histogram,
            rows: impl Iterator<Item = (&'a GroupBins, GradientPair)>,
        ) {
            for (bins, cell) in rows {
                // One load for all the bins leaves the load units to the sums.
                let bins = u128::from_le_bytes(*bins);
                for lane in 0..WIDTH {
                    let sum = &mut to.0[usize::from((bins >> (8 * lane)) as u8)].0[lane];
                    *sum = sum.wrapping_add(cell);
                }
            }
        }
        macro_rules! by_width {
            ($($width:literal)*) => {
                match width {
                    $($width => unrolled::<$width>(self, rows),)*
                    _ => unrolled::<GROUP>(self, rows),
                }
            };
        }
        by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }

    /// Empties the first `slots` bins of at least `width` features. Methods read no other bins.
    pub fn clear(&mut self, slots: usize, width: usize) {
        if width <= GROUP / 2 {
            self.0[..slots].iter_mut().for_each(|line| line.0[..GROUP / 2].fill(0));
        } else {
            self.0[..slots].fill(BinSums::zeroed());
        }
    }

    /// Combines each cell with its like in `other`.
    #[inline(always)]
    pub fn merge(
        &mut self,
        other: &Self,
        slots: usize,
        combine: impl Fn(GradientPair, GradientPair) -> GradientPair,
    ) {
        let own: &mut [GradientPair] = bytemuck::cast_slice_mut(&mut self.0[..slots]);
        let other: &[GradientPair] = bytemuck::cast_slice(&other.0[..slots]);
        own.iter_mut().zip(other).for_each(|(own, &other)| *own = combine(*own, other));
    }

    #[inline]
    pub fn get(&self, bin: u8, lane: usize) -> GradientPair {
        self.0[usize::from(bin)].0[lane]
    }

    /// A feature's first bin after `last` that holds a row.
    pub fn next_filled(&self, lane: usize, last: u8, slots: usize) -> Option<u8> {
        (usize::from(last) + 1..slots).find(|&bin| self.0[bin].0[lane] != 0).map(|bin| bin as u8)
    }
}
