//! Targets and weights, and the form in which a solver sees them.

use ndarray::ArrayViewMut2;

use crate::{compute::Rows, learn::Block, table::Chunked};

/// The class of a row that has none.
pub const NO_CLASS: u16 = u16::MAX;

#[derive(Clone, Debug, Default)]
pub enum Targets {
    #[default]
    None,
    Numbers(Chunked<f64>),
    /// Positions in the sorted classes.
    Classes(Chunked<u16>),
}

/// What is known of each row besides its features.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    pub targets: Targets,
    pub weights: Option<Chunked<f64>>,
    /// By class; empty when they count alike.
    pub class_weights: Vec<f64>,
}

/// How the target is presented to a solver.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Response {
    #[default]
    Same,
    /// ln(y + shift). Predictions stop at `ceiling`, if there is one.
    Log { shift: f64, ceiling: Option<f64> },
    /// The two classes change places, because solvers take class 1 as the positive one.
    Swapped,
}

impl Response {
    /// Turns a solver's outputs for one row into the target's units or class order.
    #[inline]
    pub fn undo(self, outputs: &mut [f64]) {
        match self {
            Self::Same => {}
            Self::Log { shift, ceiling } => {
                let value = outputs[0].exp() - shift;
                outputs[0] = ceiling.filter(|&ceiling| value > ceiling).unwrap_or(value);
            }
            Self::Swapped => outputs.swap(0, 1),
        }
    }

    /// [`Self::undo`] for rows × outputs.
    pub fn undo_rows(self, mut outputs: ArrayViewMut2<'_, f64>) {
        if self != Self::Same {
            for mut row in outputs.rows_mut() {
                self.undo(row.as_slice_mut().expect("a row is contiguous"));
            }
        }
    }
}

impl Labels {
    /// The rows' targets: numbers, or class positions.
    pub fn targets_into(&self, rows: &Rows<'_>, out: &mut [f64]) {
        match &self.targets {
            Targets::None => {}
            Targets::Numbers(cells) => cells.map_into(rows, out, |target| target),
            Targets::Classes(cells) => cells.map_into(rows, out, f64::from),
        }
    }

    pub fn is_weighted(&self) -> bool {
        self.weights.is_some() || !self.class_weights.is_empty()
    }

    /// The weights that a fit gives these rows.
    pub(super) fn weights_into(&self, rows: &Rows<'_>, out: &mut [f64]) {
        match &self.weights {
            Some(weights) => weights.map_into(rows, out, |weight| weight),
            None => out[..rows.len()].fill(1.0),
        }
        if let (Targets::Classes(classes), false) = (&self.targets, self.class_weights.is_empty()) {
            for (weight, row) in out.iter_mut().zip(rows.iter()) {
                *weight *= self.class_weights[usize::from(classes.get(row))];
            }
        }
    }

    pub(super) fn write(&self, response: Response, rows: &Rows<'_>, block: &mut Block) {
        let targets = block.target_mut();
        self.targets_into(rows, targets);
        match response {
            Response::Same => {}
            Response::Log { shift, .. } => targets.iter_mut().for_each(|y| *y = (*y + shift).ln()),
            Response::Swapped => targets.iter_mut().for_each(|class| *class = 1.0 - *class),
        }
        if self.is_weighted() {
            self.weights_into(rows, block.weights_mut());
        }
    }
}
