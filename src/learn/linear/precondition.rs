//! A guess at the inverse Hessian from the features' covariance, which takes their scales, offsets
//! and correlations out of an iterative solver's way.

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, aview1, s};

use super::fitter::LinearFitter;
use crate::{
    compute::Context,
    learn::{
        kernels::{Cholesky, axpy, matmul},
        optimise::Penalty,
    },
    problem::Result,
};

pub(super) struct Preconditioner {
    /// Slopes are judged about these; empty where the intercept is not to be coupled with them.
    means: Vec<f64>,
    /// For each score, a factor of the dense features' curvature; none if the diagonal must do.
    dense: Vec<Cholesky>,
    /// The reciprocal curvature of each parameter, or 1 where `dense` covers it.
    diagonal: Array2<f64>,
    /// Whether to keep each feature's softmax slopes summing to zero. Moving them together changes
    /// no probability, so it is a flat direction that would only slow the search.
    centres_classes: bool,
}

impl Preconditioner {
    /// Unless it `correlates`, it uses the variances alone.
    pub fn new(
        fitter: &LinearFitter<'_>,
        penalty: &Penalty,
        start: &[f64],
        correlates: bool,
        context: &Context,
    ) -> Result<Self> {
        let (design, scores) = (&fitter.design, fitter.scores());
        let (dense, width) = (design.shape.dense, design.shape.width());
        let mut curvatures = fitter.curvatures();
        // With one curvature for all classes, steps keep their sums at zero without any work.
        let is_even = fitter.loss().couples_scores() && design.shape.sparse > 0;
        if is_even {
            curvatures.fill(1.0 / scores as f64);
        }
        let l2 = ArrayView2::from_shape((1 + width, scores), &penalty.l2).expect("one each");
        let mut spreads = fitter.summary.spreads(design.intercept);
        // Steps along the gradient itself lead to the shortest of many solutions. Rare words are
        // best treated alike too: scaled up one by one, they would all chase the same few rows.
        let has_many_solutions = design.parameters() > design.shape.rows && l2.sum() == 0.0;
        let alike = if has_many_solutions { 0 } else { dense };
        let typical = spreads.slice(s![alike..]).mean().unwrap_or(0.0);
        let own = if has_many_solutions { 0.0 } else { OWN };
        spreads.slice_mut(s![alike..]).mapv_inplace(|spread| own * spread + (1.0 - own) * typical);

        let spreads: Array1<f64> = [1.0].into_iter().chain(spreads).collect();
        let mut diagonal = &spreads.insert_axis(Axis(1)) * &curvatures + l2;
        diagonal.mapv_inplace(|curvature| if curvature > 0.0 { 1.0 / curvature } else { 0.0 });
        let mut factors = Vec::new();
        let is_affordable = correlates && scores as f64 * (dense as f64).powi(3) <= 7e10;
        if penalty.is_smooth() && !has_many_solutions && is_affordable && fitter.suits_gram() {
            let products = fitter.typical_moments(context)?.feature_products();
            let factor = |score: usize| {
                let mut matrix = &products * curvatures[score];
                for (entry, l2) in matrix.diag_mut().iter_mut().zip(l2.slice(s![1.., score])) {
                    *entry = if *entry + l2 > 0.0 { *entry * (1.0 + 1e-12) + l2 } else { 1.0 };
                }
                Cholesky::new(matrix.t())
            };
            if let Some(all) = (0..scores).map(factor).collect() {
                factors = all;
                diagonal.slice_mut(s![1..=dense, ..]).fill(1.0);
            }
        }
        let is_centred = |slopes: &[f64]| {
            slopes.iter().sum::<f64>().abs() <= 1e-9 * slopes.iter().map(|x| x.abs()).sum::<f64>()
        };
        Ok(Self {
            means: if design.intercept { fitter.summary.means.to_vec() } else { Vec::new() },
            dense: factors,
            diagonal,
            centres_classes: fitter.loss().couples_scores()
                && !is_even
                && penalty.is_smooth()
                && start.chunks(scores).all(is_centred),
        })
    }

    pub fn apply(&self, vector: &mut [f64]) {
        let scores = self.diagonal.ncols();
        if self.centres_classes {
            centre_classes(vector, scores);
        }
        let (intercepts, slopes) = vector.split_at_mut(scores);
        if let ([intercept], false) = (&*intercepts, self.means.is_empty()) {
            axpy(-intercept, &self.means, slopes);
        } else {
            for (slopes, mean) in slopes.chunks_exact_mut(scores).zip(&self.means) {
                slopes
                    .iter_mut()
                    .zip(&*intercepts)
                    .for_each(|(slope, first)| *slope -= mean * first);
            }
        }
        let mut matrix = ArrayViewMut2::from_shape(self.diagonal.dim(), vector).expect("θ's shape");
        matrix *= &self.diagonal;
        for (score, factor) in self.dense.iter().enumerate() {
            factor.solve(matrix.slice_mut(s![1..=factor.size(), score..=score]));
        }
        if !self.means.is_empty() {
            let (intercepts, slopes) = matrix.split_at(Axis(0), 1);
            matmul(intercepts, true, aview1(&self.means).insert_axis(Axis(0)), slopes.view(), -1.0);
        }
        if self.centres_classes {
            centre_classes(vector, scores);
        }
    }
}

/// The share of a sparse feature's guessed curvature that comes from its own variance.
const OWN: f64 = 0.01;

/// Makes each feature's parameters sum to zero over the classes.
pub(super) fn centre_classes(theta: &mut [f64], scores: usize) {
    for row in theta.chunks_mut(scores) {
        let mean = row.iter().sum::<f64>() / scores as f64;
        row.iter_mut().for_each(|value| *value -= mean);
    }
}
