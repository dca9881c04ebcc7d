//! The input by which a regression's rate is multiplied, such as the years that a policy ran.

use ndarray::Array2;

use super::Goal;
use crate::{
    compute::Rows,
    features::Frame,
    problem::{Code, Problem, Result},
    table::{Chunked, Values},
};

impl Goal {
    /// The exposure's position among the model's inputs.
    pub fn exposure(&self) -> Option<usize> {
        if let Self::Regression { exposure, .. } = self { *exposure } else { None }
    }

    /// The exposure's name and cells in a frame of the model's inputs.
    pub fn exposure_in<'f>(&self, frame: &'f Frame<'_>) -> Option<(&'f str, &'f Chunked<f64>)> {
        let column = &frame.table().columns[self.exposure()?];
        match &column.values {
            Values::Numbers(cells) => Some((&column.name, cells)),
            _ => unreachable!("an exposure is a number"),
        }
    }

    /// Multiplies each row of `rates` by its exposure, if there is one.
    pub fn apply_exposure(&self, frame: &Frame<'_>, rows: &Rows<'_>, rates: &mut Array2<f64>) {
        if let Some((_, cells)) = self.exposure_in(frame) {
            for (mut rates, row) in rates.rows_mut().into_iter().zip(rows.iter()) {
                rates *= cells.get(row);
            }
        }
    }

    /// Refuses the first of `rows` whose exposure is missing or not above 0.
    pub fn check_exposure(&self, frame: &Frame<'_>, rows: &Rows<'_>) -> Result<()> {
        let Some((name, cells)) = self.exposure_in(frame) else { return Ok(()) };
        let is_unusable = |&row: &usize| cells.get(row).is_nan() || cells.get(row) <= 0.0;
        let Some(row) = rows.iter().find(is_unusable) else { return Ok(()) };
        let given = match cells.get(row) {
            gap if gap.is_nan() => "missing".to_owned(),
            exposure => exposure.to_string(),
        };
        let detail = format!(
            "The exposure `{name}` is {given} in a row, but must be a number above 0, since the \
             prediction is the exposure times a rate. Correct such rows, or leave them out."
        );
        Err(Problem::new(Code::InvalidValue, detail).in_column(name).in_row(row as u64 + 1))
    }
}
