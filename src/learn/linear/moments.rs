//! Means and covariances of the dense features and the target. For least squares they stand in for
//! the rows, so that any number of penalties and iterations needs one pass.

use ndarray::{Array1, Array2, Axis, aview1, s};

use super::design::Design;
use crate::{
    compute::Context,
    learn::{
        Block,
        kernels::{dot, mirror_lower, out_of_range, sparse, sum},
        optimise::Objective,
    },
    problem::Result,
};

/// The weighted means and covariances of the shifted features, with the target last.
#[derive(Clone, Debug)]
pub(super) struct Covariances {
    pub weight: f64,
    /// Σ ln w, which the likelihood of a weighted fit needs.
    pub log_weights: f64,
    pub means: Array1<f64>,
    pub covariance: Array2<f64>,
    intercept: bool,
}

impl Covariances {
    pub fn new(design: &Design<'_>, context: &Context) -> Result<Self> {
        let side = design.shape.dense + 1;
        let start = || Self {
            weight: 0.0,
            log_weights: 0.0,
            means: Array1::zeros(side),
            covariance: Array2::zeros((side, side)),
            intercept: design.intercept,
        };
        let mut moments =
            design.fold(context, design.rows_per_gram(), start, Self::add, |sums, other| {
                sums.weight += other.weight;
                sums.log_weights += other.log_weights;
                sums.means += &other.means;
                sums.covariance += &other.covariance;
            })?;
        moments.centre()?;
        // Blocks hold the target before the packed levels.
        let target = design.unpacked();
        if target + 1 < side {
            let order: Vec<usize> = (0..side).filter(|&j| j != target).chain([target]).collect();
            moments.means = moments.means.select(Axis(0), &order);
            let covariance = &moments.covariance;
            moments.covariance =
                Array2::from_shape_fn((side, side), |(i, j)| covariance[[order[i], order[j]]]);
        }
        Ok(moments)
    }

    fn add(&mut self, block: &Block) {
        let weights = block.weights();
        self.weight += sum(weights);
        if block.weighted {
            self.log_weights += weights[..block.rows()].iter().map(|w| w.ln()).sum::<f64>();
        }
        let (sums, products) =
            (self.means.as_slice_mut().expect("contiguous"), self.covariance.view_mut());
        sparse::add_moments(block, block.cells_and_target(), sums, products);
    }

    /// Turns sums into means and covariances.
    fn centre(&mut self) -> Result<()> {
        if !self.covariance.diag().iter().all(|square| square.is_finite()) {
            return Err(out_of_range());
        }
        self.means /= self.weight;
        let mut varies = Vec::with_capacity(self.means.len());
        for (i, mut row) in self.covariance.outer_iter_mut().enumerate() {
            varies.push(Self::variance(row[i] / self.weight, self.means[i]) > 0.0);
            for j in 0..=i {
                let covariance = row[j] / self.weight - self.means[i] * self.means[j];
                row[j] = if varies[i] && varies[j] { covariance } else { 0.0 };
            }
        }
        mirror_lower(self.covariance.view_mut());
        Ok(())
    }

    /// Exactly 0 where it is only the rounding of a constant.
    pub fn variance(mean_square: f64, mean: f64) -> f64 {
        let variance = mean_square - mean * mean;
        if variance > 1e-14 * mean_square { variance } else { 0.0 }
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.means.len() - 1
    }

    /// Mean products about the means, or about zero without an intercept.
    pub fn products(&self) -> Array2<f64> {
        if self.intercept { self.covariance.clone() } else { self.raw_products() }
    }

    /// [`Self::products`] of the features alone.
    pub fn feature_products(&self) -> Array2<f64> {
        self.products().slice_move(s![..self.width(), ..self.width()])
    }

    fn raw_products(&self) -> Array2<f64> {
        let means = self.means.view();
        &self.covariance + &means.insert_axis(Axis(1)) * &means
    }
}

/// Half the mean squared error.
impl Objective for Covariances {
    fn evaluate(
        &self,
        theta: &[f64],
        gradient: &mut [f64],
        hessian: Option<&mut Array2<f64>>,
    ) -> Result<f64> {
        let width = self.width();
        // The residual is θ₀ + (x, y) · (θ, −1).
        let factors: Vec<f64> = theta[1..].iter().copied().chain([-1.0]).collect();
        let mean = theta[0] + self.means.dot(&aview1(&factors));
        let rows = self.covariance.as_slice().expect("rows").chunks(width + 1);
        let with_residual: Vec<f64> = rows.map(|row| dot(row, &factors)).collect();
        gradient[0] = if self.intercept { mean } else { 0.0 };
        for feature in 0..width {
            gradient[1 + feature] = with_residual[feature] + mean * self.means[feature];
        }
        if let Some(hessian) = hessian {
            hessian.fill(0.0);
            hessian
                .slice_mut(s![1.., 1..])
                .assign(&self.raw_products().slice(s![..width, ..width]));
            if self.intercept {
                hessian[[0, 0]] = 1.0;
                hessian.slice_mut(s![0, 1..]).assign(&self.means.slice(s![..width]));
                hessian.slice_mut(s![1.., 0]).assign(&self.means.slice(s![..width]));
            }
        }
        // Rounding can take a perfect fit's variance just below zero.
        Ok((dot(&with_residual, &factors).abs() + mean * mean) / 2.0)
    }
}
