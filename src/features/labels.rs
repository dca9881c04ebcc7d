//! Targets, weights and exposures, and the form in which a solver sees them.

use ndarray::ArrayViewMut2;

use crate::{
    compute::Rows,
    learn::{Block, Loss},
    table::Chunked,
};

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
    pub exposure: Option<Exposure>,
}

/// What multiplies each row's rate. The loss of e × rate against y is that of the rate against y / e,
/// times a power of e. So a solver sees y / e with that power as a weight, and needs no offsets.
#[derive(Clone, Debug)]
pub struct Exposure {
    pub cells: Chunked<f64>,
    weights: Chunked<f64>,
}

impl Exposure {
    pub fn new(cells: Chunked<f64>, loss: Loss) -> Self {
        let weights = match loss.degree() {
            1.0 => cells.clone(),
            degree => Vec::from_iter(cells.iter().map(|exposure| exposure.powf(degree))).into(),
        };
        Self { cells, weights }
    }
}

/// Combines each of `out` with its row's cell.
fn combine(cells: &Chunked<f64>, rows: &Rows<'_>, out: &mut [f64], by: impl Fn(f64, f64) -> f64) {
    let mut own = vec![0.0; rows.len()];
    cells.map_into(rows, &mut own, |cell| cell);
    out.iter_mut().zip(own).for_each(|(value, cell)| *value = by(*value, cell));
}

/// How the target is presented to a solver.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Response {
    #[default]
    Same,
    /// ln(y + shift). The exponential of an output is about a median, which `factor` makes a mean.
    /// Predictions stop at `ceiling`, if there is one.
    Log { shift: f64, ceiling: Option<f64>, factor: f64 },
    /// The target as it is, under a loss whose outputs are the logarithms of the predictions.
    LogLink { ceiling: Option<f64> },
    /// The two classes change places, because solvers take class 1 as the positive one.
    Swapped,
}

fn at_most(value: f64, ceiling: Option<f64>) -> f64 {
    ceiling.filter(|&ceiling| value > ceiling).unwrap_or(value)
}

impl Response {
    /// For the ends of an interval, which unlike a mean pass through a logarithm as they are.
    #[must_use]
    pub fn for_quantiles(mut self) -> Self {
        if let Self::Log { factor, .. } = &mut self {
            *factor = 1.0;
        }
        self
    }

    /// Turns a solver's outputs for one row into the target's units or class order.
    #[inline]
    pub fn undo(self, outputs: &mut [f64]) {
        match self {
            Self::Same => {}
            Self::Log { shift, ceiling, factor } => {
                outputs[0] = at_most(outputs[0].exp() * factor - shift, ceiling);
            }
            Self::LogLink { ceiling } => outputs[0] = at_most(outputs[0].exp(), ceiling),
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

    /// The rows' targets for each unit of exposure, if there is one.
    pub fn rates_into(&self, rows: &Rows<'_>, out: &mut [f64]) {
        self.targets_into(rows, out);
        if let Some(exposure) = &self.exposure {
            combine(&exposure.cells, rows, out, |target, exposure| target / exposure);
        }
    }

    /// One more than the last class that these rows have.
    pub(super) fn classes_among(&self, rows: &Rows<'_>) -> usize {
        let Targets::Classes(classes) = &self.targets else { return 0 };
        rows.iter().map(|row| usize::from(classes.get(row)) + 1).max().unwrap_or(0)
    }

    pub fn is_weighted(&self) -> bool {
        self.weights.is_some() || !self.class_weights.is_empty() || self.exposure.is_some()
    }

    /// The weights that a fit gives these rows.
    pub fn weights_into(&self, rows: &Rows<'_>, out: &mut [f64]) {
        match &self.weights {
            Some(weights) => weights.map_into(rows, out, |weight| weight),
            None => out[..rows.len()].fill(1.0),
        }
        if let Some(exposure) = &self.exposure {
            combine(&exposure.weights, rows, out, |weight, own| weight * own);
        }
        if let (Targets::Classes(classes), false) = (&self.targets, self.class_weights.is_empty()) {
            for (weight, row) in out.iter_mut().zip(rows.iter()) {
                *weight *= self.class_weights[usize::from(classes.get(row))];
            }
        }
    }

    pub(super) fn write(&self, response: Response, rows: &Rows<'_>, block: &mut Block) {
        let targets = block.target_mut();
        self.rates_into(rows, targets);
        match response {
            Response::Same | Response::LogLink { .. } => {}
            Response::Log { shift, .. } => targets.iter_mut().for_each(|y| *y = (*y + shift).ln()),
            Response::Swapped => targets.iter_mut().for_each(|class| *class = 1.0 - *class),
        }
        if self.is_weighted() {
            self.weights_into(rows, block.weights_mut());
        }
    }
}
