//! Between the θ that solvers work on, and the θ that users and models see.
//!
//! A solver's θ is for shifted features, has no column for a class without rows, and lists one
//! feature after another. A user's lists one score after another.

use ndarray::{Array2, ArrayView2, s};

use super::{Link, design::Design, loss::Loss};
use crate::problem::{Problem, Result};

/// The intercept of a class without rows: its probability is zero.
const NEVER: f64 = -1e6;

#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    pub design: &'a Design<'a>,
    pub loss: &'a Loss,
    /// The model's, with those of absent classes.
    pub scores: usize,
}

impl Layout<'_> {
    /// The model's column for each of the solver's.
    pub fn columns(&self) -> Vec<usize> {
        match self.loss.link {
            Link::Identity | Link::Logit => vec![0],
            Link::Softmax | Link::OneVsAll => self.loss.classes.clone(),
        }
    }

    /// A matrix shaped like the model's θ, with zeros for absent classes.
    pub fn widen(&self, values: &[f64]) -> Array2<f64> {
        let (rows, columns) = (1 + self.design.shape.width(), self.columns());
        let values = ArrayView2::from_shape((rows, columns.len()), values).expect("θ's shape");
        let mut wide = Array2::zeros((rows, self.scores));
        for (from, to) in values.columns().into_iter().zip(columns) {
            wide.column_mut(to).assign(&from);
        }
        wide
    }

    pub fn for_model(&self, theta: &[f64]) -> Array2<f64> {
        let mut theta = theta.to_vec();
        self.design.shift.undo(&mut theta, self.loss.scores());
        let (mut wide, columns) = (self.widen(&theta), self.columns());
        (0..self.scores).filter(|k| !columns.contains(k)).for_each(|k| wide[[0, k]] = NEVER);
        wide
    }

    pub fn for_user(&self, theta: &[f64]) -> Vec<f64> {
        let first = usize::from(!self.design.intercept);
        self.for_model(theta).slice(s![first.., ..]).t().iter().copied().collect()
    }

    pub fn for_solver(&self, given: &[f64]) -> Result<Vec<f64>> {
        let (each, columns) = (self.design.parameters(), self.columns());
        if given.len() != each * self.scores {
            let intercept = if self.design.intercept { "the intercept, then " } else { "" };
            let classes = if self.scores > 1 { ", for each class in turn" } else { "" };
            let allowed = format!("{} long: {intercept}one per term{classes}", each * self.scores);
            return Err(Problem::invalid(
                "params.initial",
                format!("{} long", given.len()),
                allowed,
            ));
        }
        let mut theta = vec![0.0; if self.design.intercept { 0 } else { columns.len() }];
        theta.extend((0..each).flat_map(|j| columns.iter().map(move |k| given[k * each + j])));
        self.design.shift.apply(&mut theta, columns.len());
        Ok(theta)
    }
}
