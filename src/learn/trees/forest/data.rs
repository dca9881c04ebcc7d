//! A table as all the trees of a forest read it.

use super::Forest;
use crate::{
    compute::Context,
    learn::{
        Training,
        trees::{axis::spread_rows, bins::Binned, limits::TreeLimits, prepare::TrainingBins},
    },
    problem::Result,
};

/// The cost is measured on at most this many rows, since routing all would rival the growing.
pub const MEASURED_ROWS: usize = 2048;

pub struct ForestData {
    /// The parameters, with every default filled in.
    pub params: Forest,
    pub limits: TreeLimits,
    pub data: TrainingBins,
    /// Rows × features, so that a deep node's few rows lie in few cache lines.
    pub bins: Vec<u8>,
    /// The features that can be split on, and whether any of them has gaps.
    pub features: Vec<usize>,
    pub has_gaps: bool,
    /// All rows, by class if there are many, so that each class is one run in every node.
    pub order: Vec<u32>,
    /// Some training rows, and some watched rows if there are any.
    pub measured: Vec<Binned>,
}

impl ForestData {
    pub fn new(given: &Forest, data: Training<'_>, context: &Context) -> Result<Self> {
        let data = TrainingBins::new(data, given.bins(), context)?;
        let limits = given.limits(data.train.rows(), Some(data.loss));
        let params = Forest {
            min_rows_per_leaf: Some(limits.min_rows_per_leaf),
            feature_fraction: Some(given.feature_fraction(&data)),
            bootstrap: Some(given.bootstrap()),
            ..given.with_defaults()
        };
        let features = data.varying_features();
        let mut order: Vec<u32> = (0..data.train.rows() as u32).collect();
        if data.loss.scores() > 1 {
            order.sort_by_key(|&row| data.train.target[row as usize] as u16);
        }
        let some = |rows: &Binned| rows.select(&spread_rows(rows.rows(), MEASURED_ROWS));
        let all: Vec<_> = (0..data.axes.len()).collect();
        Ok(Self {
            params,
            limits,
            bins: data.train.row_major(&all, all.len().max(1)),
            has_gaps: features.iter().any(|&feature| data.has_gaps(feature)),
            measured: std::iter::once(&data.train).chain(&data.watched).map(some).collect(),
            features,
            order,
            data,
        })
    }
}
