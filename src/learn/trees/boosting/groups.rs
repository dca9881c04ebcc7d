//! The features in groups of up to sixteen, laid out for filling histograms.

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::learn::{
    kernels::prefetch,
    trees::{
        histogram::{GROUP, GradientPair, GroupBins, Histogram},
        prepare::TrainingBins,
    },
};

/// Rows below which filling a histogram is not worth a second one on another thread.
const ROWS_PER_TASK: usize = 1 << 12;

/// A deep node's rows lie far apart, so each is fetched this many rows before it is needed.
/// Without that the benchmark's `boosting` takes 2.2 times as long.
const ROWS_AHEAD: usize = 32;

pub struct FeatureGroup {
    /// The feature in each lane.
    pub features: Vec<usize>,
    /// The most bins that any of the features has.
    pub slots: usize,
    pub has_gaps: bool,
    /// Rows × sixteen.
    bins: Vec<u8>,
}

impl FeatureGroup {
    /// Groups features with like counts of bins, so that no scan runs over many unused ones.
    pub fn all(data: &TrainingBins) -> Vec<Self> {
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

    /// Adds `rows` to the histogram, in up to `tasks` parts. `cells` has one for every training row.
    pub fn fill(
        &self,
        histogram: &mut Histogram,
        rows: &[u32],
        cells: &[GradientPair],
        tasks: usize,
    ) {
        if tasks > 1 && rows.len() > ROWS_PER_TASK {
            let ((first, second), mut other) =
                (rows.split_at(rows.len() / 2), Box::new(Histogram::zeroed()));
            rayon::join(
                || self.fill(histogram, first, cells, tasks.div_ceil(2)),
                || self.fill(&mut other, second, cells, tasks.div_ceil(2)),
            );
            return histogram.merge(&other, self.slots, GradientPair::wrapping_add);
        }
        let bins: &[GroupBins] = self.bins.as_chunks().0;
        let row = |(at, &row): (usize, &u32)| {
            if let Some(&later) = rows.get(at + ROWS_AHEAD) {
                prefetch(bins, later as usize);
                prefetch(cells, later as usize);
            }
            (&bins[row as usize], cells[row as usize])
        };
        histogram.add(rows.iter().enumerate().map(row), self.features.len());
    }
}
