//! The range, moments and histogram of numbers, with gaps passed over.
//!
//! The loops are inlined into their caller, which chooses the instruction set.

use super::description::Bin;

const BINS: usize = 20;
/// Sums are kept in this many lanes on any processor, so that they vectorise and give the same bits.
const LANES: usize = 16;

/// Folds each lane of `values` with `step`.
#[inline(always)]
fn fold_lanes(values: &[f64], start: f64, step: impl Fn(f64, f64) -> f64) -> [f64; LANES] {
    let mut lanes = [start; LANES];
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut last = [f64::NAN; LANES];
    last[..rest.len()].copy_from_slice(rest);
    for blocks in [blocks, &[last]] {
        for block in blocks {
            for lane in 0..LANES {
                lanes[lane] = step(lanes[lane], block[lane]);
            }
        }
    }
    lanes
}

#[inline(always)]
fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let add = |sum, value: f64| sum + if value.is_nan() { 0.0 } else { term(value) };
    fold_lanes(values, 0.0, add).iter().sum()
}

/// Widens `min` and `max` to hold `values`.
#[inline(always)]
pub fn range(values: &[f64], (min, max): (f64, f64)) -> (f64, f64) {
    let lower = |low, value| if value < low { value } else { low };
    let higher = |high, value| if value > high { value } else { high };
    let (lows, highs) = (fold_lanes(values, min, lower), fold_lanes(values, max, higher));
    (lows.into_iter().fold(min, lower), highs.into_iter().fold(max, higher))
}

/// Takes each block's moments about its own mean, and joins them by Chan's formula.
pub struct MomentSums {
    /// Values are divided by this power of two, which is exact and keeps their squares in range.
    unit: f64,
    count: f64,
    mean: f64,
    squares: f64,
}

impl MomentSums {
    pub fn new(largest: f64) -> Self {
        let unit = 2f64.powi(largest.log2().clamp(-1000.0, 1000.0) as i32);
        Self { unit, count: 0.0, mean: 0.0, squares: 0.0 }
    }

    #[inline(always)]
    pub fn add(&mut self, values: &[f64]) {
        let shrink = 1.0 / self.unit;
        for block in values.chunks(2048) {
            let size = sum(block, |_| 1.0);
            if size > 0.0 {
                let centre = sum(block, |value| value * shrink) / size;
                let shift = centre - self.mean;
                self.squares += sum(block, |value| (value * shrink - centre).powi(2));
                self.squares += shift * shift * self.count * size / (self.count + size);
                self.count += size;
                self.mean += shift * (size / self.count);
            }
        }
    }

    pub fn mean(&self) -> f64 {
        self.mean * self.unit
    }

    pub fn sd(&self) -> f64 {
        (self.squares / (self.count - 1.0)).sqrt() * self.unit
    }
}

/// Bins of equal width. For whole numbers the width is whole, so that no bin holds more of them.
pub struct BinCounter {
    min: f64,
    max: f64,
    width: f64,
    bins: usize,
    /// Values are halved, since halves cannot overflow when subtracted.
    half_start: f64,
    /// Several, so that a run of like values does not wait on one counter.
    counters: [[u32; 32]; 4],
}

impl BinCounter {
    pub fn new(min: f64, max: f64, is_whole: bool) -> Self {
        let half_range = max / 2.0 - min / 2.0;
        let mut width = half_range / (BINS / 2) as f64;
        let mut bins = if width.is_normal() { BINS } else { 1 };
        if is_whole && half_range < 1e12 {
            width = ((max - min + 1.0) / BINS as f64).ceil();
            bins = ((max - min) / width) as usize + 1;
        }
        // Half a step keeps a whole number on an edge from being rounded into the bin below.
        let half_start = min / 2.0 - if is_whole { 0.25 } else { 0.0 };
        Self { min, max, width, bins, half_start, counters: [[0; 32]; 4] }
    }

    #[inline(always)]
    pub fn add(&mut self, values: &[f64]) {
        const SPARE: u32 = 31;
        let (per_half, last) = (2.0 / self.width.max(f64::MIN_POSITIVE), (self.bins - 1) as f64);
        let mut places = [SPARE; 256];
        for block in values.chunks(256) {
            for (slot, &value) in places.iter_mut().zip(block) {
                let place = (value / 2.0 - self.half_start) * per_half;
                let place = if place > last { last } else { place };
                // Gaps go to the spare bin. Adding 2^52 leaves the nearest whole number in the low bits.
                let place = if place >= 0.0 { place - 0.499_999_999 } else { SPARE.into() };
                *slot = (place + (3u64 << 51) as f64).to_bits() as u32;
            }
            let filled = block.len().next_multiple_of(4);
            places[block.len()..filled].fill(SPARE);
            for four in places[..filled].as_chunks::<4>().0 {
                for (counter, place) in self.counters.iter_mut().zip(four) {
                    counter[(place & SPARE) as usize] += 1;
                }
            }
        }
    }

    pub fn bins(&self) -> Vec<Bin> {
        let Self { min, max, width, bins, .. } = *self;
        let edge = |bin: usize| (2.0 * (min / 2.0 + width / 2.0 * bin as f64)).clamp(min, max);
        let describe = |bin| Bin {
            from: edge(bin),
            to: if bin + 1 == bins { max } else { edge(bin + 1) },
            count: self.counters.iter().map(|counter| u64::from(counter[bin])).sum(),
        };
        (0..bins).map(describe).collect()
    }
}
