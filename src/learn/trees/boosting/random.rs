//! One random threshold for each feature, in place of its best. Such trees add up to smoother curves.

use bytemuck::Zeroable;
use pulp::Simd;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::learn::{
    kernels::dispatch,
    trees::{
        histogram::{GROUP, Histogram},
        scan::{Parent, SumSource, Threshold, scan},
        tree::Rule,
    },
};

/// The best of the `lanes` when each is parted at random within the bins that the node fills.
pub fn best_at_random(
    (histogram, slots): (&Histogram, usize),
    (lanes, width): (impl Iterator<Item = usize>, usize),
    parent: Parent<'_>,
    seed: u64,
) -> Option<(Threshold, Rule)> {
    let mut merged = [Histogram::zeroed()];
    let lasts = dispatch!(merge_sides(histogram, slots, seed, &mut merged[0]));
    let choice = scan(SumSource::Histograms(&merged, 3), width, parent).best(lanes)?;
    let last = lasts[choice.lane] as u8;
    let parts_values = choice.last == 1 && merged[0].get(2, choice.lane) != 0;
    Some((choice, Rule::between(last, parts_values.then(|| last + 1), choice.gap_right)))
}

/// Draws each lane's last bin on the left, and sums the gap and the two sides into three bins.
#[inline(always)]
fn merge_sides(
    _: impl Simd,
    from: &Histogram,
    slots: usize,
    seed: u64,
    to: &mut Histogram,
) -> [u64; GROUP] {
    let lines = || (0..).zip(&from.0[..slots]).skip(1);
    let (mut lowest, mut highest) = ([255_u64; GROUP], [0_u64; GROUP]);
    for (bin, line) in lines() {
        for lane in 0..GROUP {
            lowest[lane] = lowest[lane].min(if line.0[lane] == 0 { 255 } else { bin });
            highest[lane] = if line.0[lane] == 0 { highest[lane] } else { bin };
        }
    }
    let lasts: [u64; GROUP] = std::array::from_fn(|lane| {
        let draw = xxh3_64_with_seed(&[lane as u8], seed) >> 32;
        lowest[lane] + ((draw * highest[lane].saturating_sub(lowest[lane])) >> 32)
    });
    let (mut left, mut all) = ([0_u64; GROUP], [0_u64; GROUP]);
    for (bin, line) in lines() {
        for lane in 0..GROUP {
            all[lane] = all[lane].wrapping_add(line.0[lane]);
            left[lane] = if bin <= lasts[lane] { all[lane] } else { left[lane] };
        }
    }
    (to.0[0], to.0[1].0) = (from.0[0], left);
    to.0[2].0 = std::array::from_fn(|lane| all[lane].wrapping_sub(left[lane]));
    lasts
}
