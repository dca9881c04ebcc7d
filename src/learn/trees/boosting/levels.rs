//! The best way to part a category's levels: in the order of their mean gradients.

use crate::learn::trees::{
    histogram::{GradientPair, Histogram, gradient, hessian},
    scan::Parent,
    tree::Rule,
};

/// A level with fewer rows says too little to be placed alone; all such levels stay together.
pub const RARE_ROWS: usize = 10;

/// The hessian, of mean gradient, that each level and each side is shrunk with. There are many
/// ways to part many levels, and without it chance would favour them over numbers.
pub const SMOOTHING: f64 = 10.0;

/// [`RARE_ROWS`] and [`SMOOTHING`] in the units of a node's cells.
#[derive(Clone, Copy)]
pub struct LevelSmoothing {
    pub rare: f32,
    pub smoothing: f32,
}

/// Stands for all the rare levels where a bin is expected.
const RARE: usize = 256;

/// The merit of the best split, on the scale of a threshold's, and its rule, if it is above `to_beat`.
pub fn best_levels(
    (histogram, lane, slots): (&Histogram, usize, usize),
    parent: Parent<'_>,
    shrinkage: LevelSmoothing,
    to_beat: f32,
    order: &mut Vec<u64>,
) -> Option<(f32, Rule)> {
    let mean = parent.means[0];
    let excess = |cell: GradientPair| gradient(cell) as f32 - hessian(cell) as f32 * mean;
    let is_rare = |cell: GradientPair| (hessian(cell) as f32) < shrinkage.rare;
    let (mut rare, mut ceiling): (GradientPair, f32) = (0, 0.0);
    order.clear();
    let mut enlist = |bin: usize, cell: GradientPair| {
        ceiling += excess(cell) * excess(cell) / hessian(cell) as f32;
        let key = (excess(cell) / (hessian(cell) as f32 + shrinkage.smoothing)).to_bits() as i32;
        // These bits sort as the float does.
        order.push(u64::from((key ^ (key >> 31 | i32::MIN)) as u32) << 32 | bin as u64);
    };
    for (bin, cell) in (0..slots).map(|bin| (bin, histogram.get(bin as u8, lane))) {
        if is_rare(cell) { rare = rare.wrapping_add(cell) } else { enlist(bin, cell) }
    }
    if rare != 0 {
        enlist(RARE, rare);
    }
    // Giving every level a leaf gains more than any split, so most features need no sorting.
    let total = parent.hessian as f32 + 2.0 * parent.lambda;
    if ceiling + 2.0 * parent.lambda * mean * mean < to_beat * total {
        return None;
    }
    order.sort_unstable();
    let smoothing = if order.len() > 4 { shrinkage.smoothing } else { 0.0 };
    let bins = || order.iter().map(|&entry| entry as u32 as usize);
    let (mut left, mut best): (GradientPair, _) = (0, (to_beat, 0, 0));
    for (count, bin) in (1..).zip(bins()) {
        left = left.wrapping_add(if bin == RARE { rare } else { histogram.get(bin as u8, lane) });
        let sides = [hessian(left) as f32, (parent.hessian - hessian(left)) as f32];
        let [a, b] = sides.map(|side| side + parent.lambda + smoothing);
        let excess = excess(left) - parent.lambda * mean;
        let merit = excess * excess / (a * b) * ((a + b) / total);
        if merit > best.0 && sides[0].min(sides[1]) >= parent.least {
            best = (merit, count, hessian(left));
        }
    }
    let (merit, count, left) = Some(best).filter(|best| best.1 > 0)?;
    // Levels that no row here has go with the rare ones, or else with the most rows.
    let mut right = [left < parent.hessian / 2; RARE + 1];
    bins().enumerate().for_each(|(place, bin)| right[bin] = place >= count);
    let place = |bin: u8| if is_rare(histogram.get(bin, lane)) { RARE } else { usize::from(bin) };
    Some((merit, Rule::among(slots, |bin| right[place(bin)])))
}
