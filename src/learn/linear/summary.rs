//! What one cheap pass tells of each feature and each class.

use ndarray::{Array1, Array2, s};
use pulp::Simd;

use super::{design::Design, moments::Covariances};
use crate::{
    compute::Context,
    learn::{
        Block, Blocks, Loss, TermKind,
        kernels::{Lanes, dispatch, dot, out_of_range, sum},
        loss::NullFit,
    },
    problem::Result,
};

/// Means and variances are weighted, and of the shifted values.
#[derive(Clone, Debug)]
pub(super) struct FeatureSummary {
    pub rows: usize,
    pub weight: f64,
    pub means: Array1<f64>,
    pub variances: Array1<f64>,
    /// Measured only under a log link.
    pub null_fit: NullFit,
    pub target_mean: f64,
    pub target_variance: f64,
    /// Under a log link the classes are the targets that are 0, and the rest.
    pub class_weights: Array1<f64>,
    /// Dense features × classes: for an indicator, the weight of the rows that have it.
    pub level_weights: Array2<f64>,
}

struct PowerSums {
    weight: f64,
    null_fit: NullFit,
    /// Σwx and Σwx² of each column of a block, then of its target, then of each sparse feature.
    powers: Array2<f64>,
    /// [`FeatureSummary::level_weights`], with the class weights as a last row.
    levels: Array2<f64>,
}

impl FeatureSummary {
    pub fn new(design: &Design<'_>, context: &Context) -> Result<Self> {
        let (loss, has_log_link) = (design.loss, design.loss.has_log_link());
        let classes = loss.classes().unwrap_or(if has_log_link { 2 } else { 0 });
        let (dense, width) = (design.shape.dense, design.shape.width());
        let is_level = |&feature: &usize| design.terms()[feature].kind == TermKind::Indicator;
        let levels: Vec<usize> = (0..design.unpacked()).filter(is_level).collect();
        let start = || PowerSums {
            weight: 0.0,
            null_fit: NullFit::default(),
            powers: Array2::zeros((width + 1, 2)),
            levels: Array2::zeros((dense + 1, classes)),
        };
        let step = |sums: &mut PowerSums, block: &Block| {
            sums.add_powers(block);
            if has_log_link {
                sums.null_fit.merge(loss, NullFit::of(loss, block.target(), block.weights()));
                let classes: Vec<f64> =
                    block.target().iter().map(|&y| f64::from(y > 0.0)).collect();
                sums.add_classes(block, &classes, &levels);
            } else {
                sums.add_classes(block, block.target(), &levels);
            }
        };
        let sums = design.fold(context, width / 32, start, step, |sums, other| {
            sums.weight += other.weight;
            sums.null_fit.merge(loss, other.null_fit);
            sums.powers += &other.powers;
            sums.levels += &other.levels;
        })?;
        if !sums.powers.iter().all(|power| power.is_finite()) {
            return Err(out_of_range());
        }
        let mean = |index: usize| sums.powers[[index, 0]] / sums.weight;
        let variance = |index: usize| {
            Covariances::variance(sums.powers[[index, 1]] / sums.weight, mean(index))
        };
        let target = design.unpacked();
        let features = (0..=width).filter(|&index| index != target);
        Ok(Self {
            rows: design.shape.rows,
            weight: sums.weight,
            means: features.clone().map(mean).collect(),
            variances: features.map(variance).collect(),
            null_fit: sums.null_fit,
            target_mean: mean(target),
            target_variance: variance(target),
            class_weights: sums.levels.row(dense).to_owned(),
            level_weights: sums.levels.slice(s![..dense, ..]).to_owned(),
        })
    }

    /// The summary of a regression, at no further pass.
    pub fn from_moments(moments: &Covariances, rows: usize) -> Self {
        let width = moments.width();
        Self {
            rows,
            weight: moments.weight,
            means: moments.means.slice(s![..width]).to_owned(),
            variances: moments.covariance.diag().slice(s![..width]).to_owned(),
            null_fit: NullFit::default(),
            target_mean: moments.means[width],
            target_variance: moments.covariance[[width, width]],
            class_weights: Array1::zeros(0),
            level_weights: Array2::zeros((width, 0)),
        }
    }

    /// The mean deviance under a log link, before any feature is used.
    pub fn null_deviance(&self, loss: Loss, intercept: bool) -> f64 {
        self.null_fit.mean_deviance_from(loss, if intercept { self.null_fit.mean } else { 1.0 })
    }

    pub fn mean_weight(&self) -> f64 {
        self.weight / self.rows as f64
    }

    /// Each feature's mean square about its mean, or about zero without an intercept.
    pub fn spreads(&self, intercept: bool) -> Array1<f64> {
        if intercept { self.variances.clone() } else { &self.variances + self.means.pow2() }
    }

    pub fn present_classes(&self) -> Vec<usize> {
        (0..self.class_weights.len()).filter(|&class| self.class_weights[class] > 0.0).collect()
    }
}

impl PowerSums {
    fn add_powers(&mut self, block: &Block) {
        let (weights, dense) = (block.weights(), block.width());
        self.weight += sum(weights);
        let powers = self.powers.as_slice_mut().expect("rows").as_chunks_mut::<2>().0;
        dispatch!(add_dense_powers(block, &mut powers[..=dense]));
        if block.sparse.entries() > 0 {
            for (row, weight) in weights.iter().enumerate().take(block.rows()) {
                let (indices, values) = block.sparse.row(row);
                for (&index, value) in indices.iter().zip(values) {
                    let powers = &mut powers[dense + 1 + index as usize];
                    powers[0] += weight * value;
                    powers[1] += weight * value * value;
                }
            }
        }
    }

    fn add_classes(&mut self, block: &Block, classes: &[f64], levels: &[usize]) {
        let (mut weights, dense) = (vec![0.0; block.stride()], self.levels.nrows() - 1);
        for (class, mut sums) in self.levels.columns_mut().into_iter().enumerate() {
            for ((out, &target), &weight) in weights.iter_mut().zip(classes).zip(block.weights()) {
                *out = if target == class as f64 { weight } else { 0.0 };
            }
            sums[dense] += sum(&weights);
            levels.iter().for_each(|&level| sums[level] += dot(block.column(level), &weights));
        }
        if block.width() < dense && !self.levels.is_empty() {
            for (row, &class) in classes.iter().enumerate().take(block.rows()) {
                let (class, weight) = (class as usize, block.weights()[row]);
                let (indices, values) = block.sparse.row(row);
                for (&index, value) in indices.iter().zip(values) {
                    self.levels[[block.width() + index as usize, class]] += weight * value;
                }
            }
        }
    }
}

#[inline(always)]
fn add_dense_powers<S: Simd>(simd: S, block: &Block, powers: &mut [[f64; 2]]) {
    for (feature, powers) in powers.iter_mut().enumerate() {
        let [mut sum, mut squares] = [Lanes::splat(simd, 0.0); 2];
        let values = block.column(feature).chunks_exact(S::F64_LANES);
        for (values, weights) in values.zip(block.weights().chunks_exact(S::F64_LANES)) {
            let value = Lanes::load(simd, values);
            let weighted = value * Lanes::load(simd, weights);
            (sum, squares) = (sum + weighted, weighted.mul_add(value, squares));
        }
        powers[0] += sum.total();
        powers[1] += squares.total();
    }
}
