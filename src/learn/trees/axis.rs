//! Values to bytes. Bin 0 is the gap; values take the bins from 1 up, in order.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    compute::{Context, Rows},
    learn::{Blocks, Packed, Shape, Subset, TermKind, map_blocks},
    problem::Result,
};

/// These bins and the one for gaps are the 256 values of a byte.
pub const MOST_BINS: usize = 255;

/// How one feature's values fall into bins.
#[derive(Clone, Debug, PartialEq)]
pub enum Binning {
    /// Ascending. A number's bin is one more than the count of cuts below it.
    Cuts(Packed<f64>),
    /// A category with this many levels. A code's bin is one more than the code.
    Levels(u8),
    /// No tree asks about the feature.
    Unused,
}

impl Binning {
    /// The bins that values can take, the gap's included.
    pub fn slots(&self) -> usize {
        match self {
            Self::Cuts(cuts) => cuts.len() + 2,
            Self::Levels(levels) => usize::from(*levels) + 1,
            Self::Unused => 1,
        }
    }

    /// Whether splits must choose a set of levels. A threshold can part two levels.
    pub fn is_unordered(&self) -> bool {
        matches!(self, Self::Levels(3..))
    }

    /// Writes each value's bin to the zeroed `out`.
    pub fn bin(&self, values: &[f64], out: &mut [u8]) {
        match self {
            Self::Cuts(cuts) => out.iter_mut().zip(values).for_each(|(bin, &x)| {
                *bin = cuts.partition_point(|&cut| cut < x) as u8 + u8::from(!x.is_nan());
            }),
            Self::Levels(levels) => out.iter_mut().zip(values).for_each(|(bin, &code)| {
                *bin = if (0.0..f64::from(*levels)).contains(&code) { code as u8 + 1 } else { 0 };
            }),
            Self::Unused => {}
        }
    }
}

/// At most `most` rows, one from each equal stretch, so that neither order nor period misleads.
pub fn spread_rows(rows: usize, most: usize) -> Vec<u32> {
    let count = rows.min(most);
    let pick = |stretch: usize| {
        let (start, end) = (stretch * rows / count, (stretch + 1) * rows / count);
        (start + (xxh3_64(&(stretch as u64).to_le_bytes()) % (end - start) as u64) as usize) as u32
    };
    (0..count).map(pick).collect()
}

/// The rows that cuts are chosen from: fewer in a wide table, to bound the memory.
fn sample_rows(shape: Shape) -> usize {
    ((1 << 23) / shape.dense.max(1)).clamp(1 << 12, 1 << 16).min(shape.rows)
}

/// The bytes of that sample, and of the column that each thread sorts.
pub fn sample_memory(shape: Shape) -> u64 {
    8 * (sample_rows(shape) * (shape.dense + 4 * rayon::current_num_threads())) as u64
}

/// Chooses at most `bins` bins for each number, with about as many rows in each.
pub fn choose_axes(data: &dyn Blocks, bins: usize, context: &Context) -> Result<Vec<Binning>> {
    let shape = data.shape();
    if shape.dense == 0 {
        return Ok(Vec::new());
    }
    let picked = spread_rows(shape.rows, sample_rows(shape));
    let all = picked.len() == shape.rows;
    let rows = if all { Rows::Run(0..shape.rows) } else { Rows::Picked(&picked) };
    let sample = Subset { source: data, rows };
    let sample = map_blocks(&sample, context, shape.dense, &|block, mut out| {
        out.assign(&block.view());
    })?;
    let axis = |feature: usize| {
        context.check()?;
        Ok(match data.terms()[feature].kind {
            TermKind::Codes(levels) => Binning::Levels(levels.min(MOST_BINS as u32) as u8),
            _ => {
                let values = sample.column(feature).into_iter().copied();
                Binning::Cuts(choose_cuts(values.filter(|x| x.is_finite()).collect(), bins).into())
            }
        })
    };
    (0..shape.dense).into_par_iter().map(axis).collect()
}

fn choose_cuts(mut values: Vec<f64>, bins: usize) -> Vec<f64> {
    // Whole numbers sort faster than floats. This map between them keeps order, and undoes itself.
    let bits: &mut [i64] = bytemuck::cast_slice_mut(&mut values);
    let flip = |bits: &mut i64| *bits ^= *bits >> 63 & i64::MAX;
    bits.iter_mut().for_each(flip);
    bits.sort_unstable();
    bits.iter_mut().for_each(flip);
    let runs: Vec<&[f64]> = values.chunk_by(|a, b| a == b).collect();
    // A value with a bin's worth of rows gets a bin to itself; the rest share the other bins.
    let is_heavy = |run: &[f64]| runs.len() <= bins || run.len() * bins >= values.len();
    let light = || runs.iter().filter(|run| !is_heavy(run));
    let mut light_rows: usize = light().map(|run| run.len()).sum();
    let mut light_bins = bins.saturating_sub(runs.len() - light().count());
    let (mut cuts, mut filled) = (Vec::new(), 0);
    for pair in runs.windows(2) {
        let (run, next) = (pair[0], pair[1]);
        if !is_heavy(run) {
            filled += run.len();
        }
        let closes = is_heavy(run) || is_heavy(next) || filled * light_bins >= light_rows;
        if closes && cuts.len() + 1 < bins {
            // Between neighbouring floats the midpoint may round up to the greater.
            let middle = run[0].midpoint(next[0]);
            cuts.push(if middle < next[0] { middle } else { run[0] });
            light_rows -= filled;
            light_bins = light_bins.saturating_sub(usize::from(filled > 0));
            filled = 0;
        }
    }
    cuts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_between_all_values_when_they_are_few() {
        assert_eq!(choose_cuts(vec![3.0, 1.0, 1.0, -0.0, 0.0], 255), [0.5, 2.0]);
        assert_eq!(choose_cuts(vec![1.0_f64.next_down(), 1.0], 255), [1.0_f64.next_down()]);
        assert_eq!(choose_cuts(vec![f64::MIN, f64::MAX], 255), [0.0]);
    }

    #[test]
    fn gives_a_common_value_its_own_bin_and_shares_out_the_rest() {
        let values = (1..=90).map(f64::from).chain([0.0; 900]).collect();
        assert_eq!(choose_cuts(values, 4), [0.5, 30.5, 60.5]);
    }
}
