//! Support vector machines for classification, with a linear or a Gaussian kernel.

mod band;
mod calibration;
mod descent;
mod expansion;
mod fit;
mod gaussian;
mod gram;
mod history;
mod machine;
mod model;
mod newton;
mod one_vs_rest;
mod pairs;
mod panels;
mod params;
mod root;
mod rows;
#[cfg(test)]
mod tests;

pub use calibration::softmax_slope;
pub use expansion::Expansion;
pub use model::{Boundary, SvmModel};
pub use params::{Kernel, Svm};

use super::{
    About, Advice, Algorithm, Encoding, Fit, Loss, Shape, Task, Training, gathered::Gathered,
};
use crate::{
    compute::Context,
    problem::{Code, Problem, Result},
};

impl Algorithm for Svm {
    type Fitted = SvmModel;

    const ABOUT: About = About {
        title: "Support vector machine",
        summary: "For classes, on smaller tables.",
        tasks: &[Task::Classification],
        advice: Some(Advice {
            if_underfit: "Raise `c`, use the `gaussian` kernel with a smaller `sigma`, or add columns.",
            if_overfit: "Lower `c`, raise `sigma`, or add rows.",
        }),
        aims_at_labels: true,
        reads_sparse: true,
        ..About::USUAL
    };

    fn check_rows(&self, rows: usize) -> Result<()> {
        if self.kernel() == Kernel::Linear || rows <= Self::MOST_GAUSSIAN_ROWS {
            return Ok(());
        }
        let detail = format!(
            "The Gaussian kernel takes at most {} rows, and there are {rows}. Use the `linear` \
             kernel, `neural_network` or `boosting`, or train on a sample.",
            Self::MOST_GAUSSIAN_ROWS
        );
        Err(Problem::new(Code::UnsuitableData, detail).in_field("params.kernel"))
    }

    fn encoding(&self) -> Encoding {
        if self.kernel() == Kernel::Linear { Encoding::Linear } else { Encoding::Dense }
    }

    fn products_per_row(fitted: &SvmModel, dense: usize) -> usize {
        match &fitted.boundary {
            Boundary::Gaussian(kernel) => kernel.support.len() + 16 * kernel.coefficients.len(),
            Boundary::Linear(_) => dense * fitted.classes,
        }
    }

    fn memory(&self, shape: Shape, loss: Option<Loss>) -> u64 {
        let (machines, rows) = (loss.map_or(1, Loss::scores) as u64, shape.rows as u64);
        let dense = Gathered::memory(shape.rows, shape.dense + rows::PADDING);
        // A thread that waits for another may start a further solve meanwhile.
        let solves = (machines * calibration::solves(shape.rows) as u64)
            .min(2 * rayon::current_num_threads() as u64);
        let (shared, per_solve) = match self.kernel() {
            Kernel::Linear => {
                let entries = rows * shape.sparse.min(rows::USUAL_SPARSE_ENTRIES) as u64;
                let band = if newton::suits(shape) {
                    band::Band::memory(shape.rows, shape.dense)
                } else {
                    0
                };
                let weights = 8 * shape.width() as u64;
                (12 * entries + 2 * machines * weights, band + 2 * weights)
            }
            Kernel::Gaussian => {
                (dense + 16 * machines * rows + gram::cache_bytes(shape), dense + (2 << 20))
            }
        };
        dense + (32 + 4 * machines) * rows + shared + solves * (per_solve + 96 * rows)
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        self.check()?;
        self.check_rows(data.rows.shape().rows)?;
        fit::fit(self, data, context)
    }
}
