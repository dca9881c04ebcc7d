//! The features in groups of up to sixteen, laid out for filling histograms.

use rayon::prelude::*;

use crate::learn::trees::{
    histogram::{Cell, GROUP, GroupBins, Histogram, Sums, Tally},
    prefetch::{LOOKAHEAD, prefetch},
    prepare::Data,
};

/// Rows below which filling a histogram is not worth a second one on another thread.
const ROWS_PER_TASK: usize = 1 << 12;

/// From this many rows, filling a tally and copying it is quicker than filling a histogram.
const LEAST_ROWS_TO_TALLY: usize = 1 << 12;

/// Up to this many rows, a group's bins and the cells stay in the second-level cache.
const CACHED_ROWS: usize = 1 << 15;

/// The rows that one group takes in before the next has its turn. Meanwhile its histogram
/// stays in the first-level cache, and the rows stay in the second.
const TURN: usize = 2048;

pub struct Group {
    /// By lane.
    pub features: Vec<usize>,
    /// The most that any of the features has.
    pub slots: usize,
    pub has_gaps: bool,
}

/// Groups whose bins lie together. In a long table fetching a row costs more than adding it up, so
/// a band is as wide as a cache line. In a short one it is a single group, for threads to share.
pub struct Band {
    pub groups: Vec<Group>,
    /// Rows × groups × sixteen.
    bins: Vec<u8>,
}

impl Band {
    /// Groups features with like counts of bins, so that no scan runs over many unused ones.
    pub fn all(data: &Data) -> Vec<Self> {
        let mut features = data.varying_features();
        features.sort_by_key(|&feature| data.axes[feature].slots());
        let size = features.len().div_ceil(features.len().div_ceil(GROUP).max(1)).max(1);
        let group = |features: &[usize]| Group {
            features: features.to_vec(),
            slots: data.axes[features[features.len() - 1]].slots(),
            has_gaps: features.iter().any(|&feature| data.has_gaps(feature)),
        };
        let band = |features: &[usize]| {
            let groups: Vec<Group> = features.chunks(size).map(group).collect();
            let place = |index: usize| (index / size * GROUP + index % size, features[index]);
            let places: Vec<_> = (0..features.len()).map(place).collect();
            Self { bins: data.train.row_major(&places, groups.len() * GROUP), groups }
        };
        let per_band = if data.train.rows() > CACHED_ROWS { 4 } else { 1 };
        features.par_chunks(size * per_band).map(band).collect()
    }

    pub fn new_histograms(&self) -> Vec<Histogram> {
        bytemuck::zeroed_vec(self.groups.len())
    }

    /// Makes each group's histogram that of `rows`. `cells` has one for every training row.
    pub fn fill(&self, histograms: &mut [Histogram], rows: &[u32], cells: &[Cell], tasks: usize) {
        if tasks > 1 && rows.len() > ROWS_PER_TASK {
            let ((first, second), mut others) =
                (rows.split_at(rows.len() / 2), self.new_histograms());
            rayon::join(
                || self.fill(histograms, first, cells, tasks.div_ceil(2)),
                || self.fill(&mut others, second, cells, tasks.div_ceil(2)),
            );
            for ((histogram, other), group) in histograms.iter_mut().zip(&others).zip(&self.groups)
            {
                histogram.merge(other, group.slots, Cell::wrapping_add);
            }
            return;
        }
        let pairs = histograms.iter_mut().zip(&self.groups);
        if rows.len() < LEAST_ROWS_TO_TALLY {
            pairs.for_each(|(histogram, group)| histogram.clear(group.slots, GROUP));
            return self.add(histograms, rows, cells);
        }
        let mut tallies: Vec<Tally> = bytemuck::zeroed_vec(self.groups.len());
        self.add(&mut tallies, rows, cells);
        pairs.zip(&tallies).for_each(|((it, group), tally)| it.copy_tally(tally, group.slots));
    }

    fn add(&self, sums: &mut [impl Sums], rows: &[u32], cells: &[Cell]) {
        let (bins, count): (&[GroupBins], _) = (self.bins.as_chunks().0, self.groups.len());
        for start in (0..rows.len()).step_by(TURN) {
            let ahead = rows.get(start + LOOKAHEAD..).unwrap_or_default();
            let rows = &rows[start..rows.len().min(start + TURN)];
            for (index, (sums, group)) in sums.iter_mut().zip(&self.groups).enumerate() {
                let bins = &bins[index..];
                let row = move |(at, &row): (usize, &u32)| {
                    if let Some(&later) = ahead.get(at) {
                        prefetch(bins, later as usize * count);
                        prefetch(cells, later as usize);
                    }
                    (&bins[row as usize * count], cells[row as usize])
                };
                sums.add(rows.iter().enumerate().map(row), group.features.len());
            }
        }
    }
}
