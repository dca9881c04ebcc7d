//! The features in groups of up to sixteen, laid out for filling histograms.

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::learn::trees::{
    histogram::{Cell, GROUP, GroupBins, Histogram},
    prepare::Data,
};

/// Rows below which filling a histogram is not worth a second one on another thread.
const ROWS_PER_TASK: usize = 1 << 13;

pub struct Group {
    /// By lane.
    pub features: Vec<usize>,
    /// The most that any of the features has.
    pub slots: usize,
    pub has_gaps: bool,
    /// Sixteen bytes for each row.
    bins: Vec<u8>,
}

impl Group {
    /// Groups features with like counts of bins, so that no scan runs over many unused ones.
    pub fn all(data: &Data) -> Vec<Self> {
        let mut features = data.varying_features();
        features.sort_by_key(|&feature| data.axes[feature].slots());
        let size = features.len().div_ceil(features.len().div_ceil(GROUP).max(1)).max(1);
        let group = |features: &[usize]| Self {
            features: features.to_vec(),
            slots: data.axes[features[features.len() - 1]].slots(),
            has_gaps: features.iter().any(|&feature| data.has_gaps(feature)),
            bins: data.train.row_major(features, GROUP),
        };
        features.par_chunks(size).map(group).collect()
    }

    /// Makes `histogram` that of `rows`, which ascend. `cells` has one for every training row.
    pub fn fill(&self, histogram: &mut Histogram, rows: &[u32], cells: &[Cell], tasks: usize) {
        if tasks > 1 && rows.len() > ROWS_PER_TASK {
            return self.fill_halves(histogram, rows, cells, tasks);
        }
        histogram.clear(self.slots);
        let (bins, width): (&[GroupBins], _) = (self.bins.as_chunks().0, self.features.len());
        let (first, last) = (rows[0] as usize, rows[rows.len() - 1] as usize);
        if last - first + 1 == rows.len() {
            return histogram.add(&bins[first..=last], &cells[first..=last], width);
        }
        // A loop that only gathers has many cache misses in flight at once.
        let (mut some_bins, mut some_cells) = ([[0; GROUP]; 128], [0; 128]);
        for rows in rows.chunks(some_cells.len()) {
            for ((bin, cell), &row) in some_bins.iter_mut().zip(&mut some_cells).zip(rows) {
                (*bin, *cell) = (bins[row as usize], cells[row as usize]);
            }
            histogram.add(&some_bins[..rows.len()], &some_cells, width);
        }
    }

    #[inline(never)]
    fn fill_halves(&self, histogram: &mut Histogram, rows: &[u32], cells: &[Cell], tasks: usize) {
        let ((first, second), mut other) = (rows.split_at(rows.len() / 2), Histogram::zeroed());
        rayon::join(
            || self.fill(histogram, first, cells, tasks.div_ceil(2)),
            || self.fill(&mut other, second, cells, tasks.div_ceil(2)),
        );
        histogram.merge(&other, self.slots, Cell::wrapping_add);
    }
}
