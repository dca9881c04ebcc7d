//! Between the θ that solvers work on, and the θ that users and models see.
//!
//! A solver's θ is for shifted features, has no column for a class without rows, and lists one
//! feature after another. A user's lists one score after another.

use ndarray::{Array2, ArrayView2, s};

use super::design::Design;
use crate::problem::{Problem, Result};

/// The intercept of a class without rows: its probability is zero.
const NEVER: f64 = -1e6;

impl Design<'_> {
    /// The model's column for each of the solver's.
    pub fn columns(&self) -> Vec<usize> {
        if self.loss.scores() == 1 { vec![0] } else { self.classes.clone() }
    }

    /// A matrix shaped like the model's θ, with zeros for absent classes.
    pub fn widen(&self, values: &[f64]) -> Array2<f64> {
        let (rows, columns) = (1 + self.shape.width(), self.columns());
        let values = ArrayView2::from_shape((rows, columns.len()), values).expect("θ's shape");
        let mut wide = Array2::zeros((rows, self.loss.scores()));
        for (from, to) in values.columns().into_iter().zip(columns) {
            wide.column_mut(to).assign(&from);
        }
        wide
    }

    pub fn for_model(&self, theta: &[f64]) -> Array2<f64> {
        let mut theta = theta.to_vec();
        self.shift.undo(&mut theta, self.scores());
        let (mut wide, columns) = (self.widen(&theta), self.columns());
        (0..self.loss.scores()).filter(|k| !columns.contains(k)).for_each(|k| wide[[0, k]] = NEVER);
        wide
    }

    pub fn for_user(&self, theta: &[f64]) -> Vec<f64> {
        let first = usize::from(!self.intercept);
        self.for_model(theta).slice(s![first.., ..]).t().iter().copied().collect()
    }

    pub fn for_solver(&self, given: &[f64]) -> Result<Vec<f64>> {
        let (each, columns) = (self.parameters(), self.columns());
        if given.len() != each * self.loss.scores() {
            let intercept = if self.intercept { "the intercept, then " } else { "" };
            let classes = if self.loss.scores() > 1 { ", for each class in turn" } else { "" };
            let allowed =
                format!("{} long: {intercept}one per term{classes}", each * self.loss.scores());
            return Err(Problem::invalid(
                "params.initial",
                format!("{} long", given.len()),
                allowed,
            ));
        }
        let mut theta = vec![0.0; if self.intercept { 0 } else { columns.len() }];
        theta.extend((0..each).flat_map(|j| columns.iter().map(move |k| given[k * each + j])));
        self.shift.apply(&mut theta, columns.len());
        Ok(theta)
    }
}
