//! The profile of a number or date column.

use foldhash::HashSet;

use super::{Bin, Profile};
use crate::table::{Chunked, ColumnType, distinct::Distinct, format_datetime, is_named_like_id};

const BINS: usize = 20;
const MOST_COUNTED: usize = 1000;
/// Sums are kept in this many lanes on any processor, so that they vectorise and give the same bits.
const LANES: usize = 8;

impl Profile {
    /// Gives whether the column identifies its rows.
    pub(super) fn add_numbers(&mut self, values: &Chunked<f64>) -> bool {
        let present = || values.iter().filter(|value| !value.is_nan());
        let (min, max) = range(values);
        self.distinct = count_distinct(present());
        if min > max {
            self.missing = values.len() as u64;
            return false;
        }
        self.whole = present().all(|value| value.abs() >= 1e16 || value == value as i64 as f64);
        self.histogram = histogram(values, min, max, self.whole);
        let count: u64 = self.histogram.iter().map(|bin| bin.count).sum();
        self.missing = values.len() as u64 - count;
        let (mean, sd) = mean_and_sd(values, min.abs().max(max.abs()));
        (self.min, self.max, self.mean) = (Some(min), Some(max), Some(mean.clamp(min, max)));
        self.sd = Some(if min == max { 0.0 } else { sd }).filter(|sd| count > 1 && sd.is_finite());
        if self.kind == ColumnType::Datetime {
            (self.earliest, self.latest) = (Some(format_datetime(min)), Some(format_datetime(max)));
            self.in_order =
                min < max && (present().is_sorted() || present().is_sorted_by(|a, b| a >= b));
            return false;
        }
        if self.distinct.is_none_or(|distinct| distinct > 5) {
            self.suspected_missing = [min, max].into_iter().find(|&end| is_sentinel(values, end));
        }
        let counts_rows = || {
            values.len() >= 50
                && (min == 0.0 || min == 1.0)
                && values.iter().zip(0u32..).all(|(value, row)| value == min + f64::from(row))
        };
        self.whole && (counts_rows() || is_named_like_id(&self.name) && is_unique(present()))
    }
}

/// Folds each lane of `chunk` with `step`, which must pass over NaN.
#[inline(always)]
fn fold_lanes<T: Copy>(chunk: &[f64], start: T, step: impl Fn(T, f64) -> T) -> [T; LANES] {
    let mut lanes = [start; LANES];
    let (blocks, rest) = chunk.as_chunks::<LANES>();
    for block in blocks {
        lanes = std::array::from_fn(|lane| step(lanes[lane], block[lane]));
    }
    lanes.iter_mut().zip(rest).for_each(|(lane, &value)| *lane = step(*lane, value));
    lanes
}

#[inline(always)]
fn sum(chunk: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let add = |sum, value: f64| sum + if value.is_nan() { 0.0 } else { term(value) };
    fold_lanes(chunk, 0.0, add).iter().sum()
}

fn range(values: &Chunked<f64>) -> (f64, f64) {
    values.chunks().fold((f64::INFINITY, f64::NEG_INFINITY), |(min, max), chunk| {
        let lows = fold_lanes(chunk, min, |low, value| if value < low { value } else { low });
        let highs = fold_lanes(chunk, max, |high, value| if value > high { value } else { high });
        (lows.into_iter().fold(min, f64::min), highs.into_iter().fold(max, f64::max))
    })
}

/// Takes each chunk's moments about its own mean, and joins them by Chan's formula. Values are first
/// divided by a power of two near `largest`, which is exact and keeps their squares in range.
fn mean_and_sd(values: &Chunked<f64>, largest: f64) -> (f64, f64) {
    let unit = 2f64.powi(largest.log2().clamp(-1000.0, 1000.0) as i32);
    let shrink = 1.0 / unit;
    let (mut count, mut mean, mut squares) = (0.0, 0.0, 0.0);
    for chunk in values.chunks().flat_map(|chunk| chunk.chunks(2048)) {
        let size = sum(chunk, |_| 1.0);
        if size > 0.0 {
            let centre = sum(chunk, |value| value * shrink) / size;
            let shift = centre - mean;
            squares += sum(chunk, |value| (value * shrink - centre).powi(2));
            squares += shift * shift * count * size / (count + size);
            count += size;
            mean += shift * (size / count);
        }
    }
    (mean * unit, (squares / (count - 1.0)).sqrt() * unit)
}

/// Bins of equal width. For whole numbers the width is whole, so that no bin holds more of them.
fn histogram(values: &Chunked<f64>, min: f64, max: f64, whole: bool) -> Vec<Bin> {
    // Halves cannot overflow when subtracted.
    let half_range = max / 2.0 - min / 2.0;
    let mut width = half_range / (BINS / 2) as f64;
    let mut bins = if width.is_normal() { BINS } else { 1 };
    if whole && half_range < 1e12 {
        width = ((max - min + 1.0) / BINS as f64).ceil();
        bins = ((max - min) / width) as usize + 1;
    }
    // Half a step keeps a whole number on an edge from being rounded into the bin below.
    let half_start = min / 2.0 - if whole { 0.25 } else { 0.0 };
    let (per_half, last) = (2.0 / width.max(f64::MIN_POSITIVE), (bins - 1) as f64);
    let bin = |value: f64| {
        let place = (value / 2.0 - half_start) * per_half;
        let place = if place > last { last } else { place };
        // Adding 2^52 leaves the nearest whole number in the low bits. Gaps go to a spare bin.
        let place = if place >= 0.0 { place - 0.499_999_999 } else { 31.0 };
        (place + (3u64 << 51) as f64).to_bits() as u8 & 31
    };
    // Several tallies, so that a run of like values does not wait on one counter.
    let mut tallies = [[0u64; 32]; 4];
    let mut places = [0u8; 256];
    for block in values.chunks().flat_map(|chunk| chunk.chunks(256)) {
        places.iter_mut().zip(block).for_each(|(place, &value)| *place = bin(value));
        for (index, &place) in places[..block.len()].iter().enumerate() {
            tallies[index % 4][usize::from(place & 31)] += 1;
        }
    }
    let edge = |bin: usize| (2.0 * (min / 2.0 + width / 2.0 * bin as f64)).clamp(min, max);
    let describe = |bin| Bin {
        from: edge(bin),
        to: if bin + 1 == bins { max } else { edge(bin + 1) },
        count: tallies.iter().map(|tally| tally[bin]).sum(),
    };
    (0..bins).map(describe).collect()
}

fn count_distinct(values: impl Iterator<Item = f64>) -> Option<u64> {
    let mut seen = HashSet::default();
    for value in values {
        // Adding zero makes -0 and 0 one value.
        if seen.insert((value + 0.0).to_bits()) && seen.len() > MOST_COUNTED {
            return None;
        }
    }
    Some(seen.len() as u64)
}

fn is_unique(values: impl Iterator<Item = f64>) -> bool {
    let mut distinct = Distinct::default();
    values.for_each(|value| distinct.add(&value.to_le_bytes(), 1));
    distinct.share_of_singles() >= 0.95
}

/// Whether `end`, the least or greatest value, looks like a code for a gap and stands apart.
fn is_sentinel(values: &Chunked<f64>, end: f64) -> bool {
    let is_nines = (1..10).any(|digits| end.abs() == 10f64.powi(digits) - 1.0);
    if !(is_nines && end != 9.0 || end == -1.0 || end < 0.0 && end % 100.0 == 0.0) {
        return false;
    }
    let (mut count, mut low, mut high) = (0, f64::INFINITY, f64::NEG_INFINITY);
    for value in values.iter() {
        if value == end {
            count += 1;
        } else {
            (low, high) = (low.min(value), high.max(value));
        }
    }
    let distance = (low - end).max(end - high);
    let is_only_negative = end < 0.0 && low >= 0.0 && count > 1 && high > 10.0;
    is_only_negative || distance > high - low
}
