//! What fits learn of their rows before they start: each column's place and spread, and a
//! sample that stands for all rows.

mod sample;

pub use sample::{Sample, least_of};

use super::{Block, Blocks, Moments, Term, fold_blocks};
use crate::{
    compute::Context,
    problem::{Code, Problem, Result},
};

/// Values beyond this, or its inverse, have sums of squares that leave the range of an `f64`.
pub const LARGEST_VALUE: f64 = 1e130;

/// One dense feature, as blocks hold it.
#[derive(Clone, Copy, Debug)]
pub struct ColumnSummary {
    pub mean: f64,
    /// Σ w (x − mean)² / Σ w
    pub variance: f64,
    pub min: f64,
    pub max: f64,
    pub has_two_values: bool,
}

/// The spread of every dense feature.
#[derive(Clone, Debug, Default)]
pub struct TableSummary {
    /// The sum of the rows' weights.
    pub weight: f64,
    pub columns: Vec<ColumnSummary>,
}

impl TableSummary {
    /// Refuses rows that no fit by distances or covariances could use.
    pub fn of(data: &dyn Blocks, context: &Context) -> Result<Self> {
        let start = || vec![Moments::default(); data.shape().dense];
        let merge = |ours: &mut Vec<Moments>, theirs: Vec<Moments>| {
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
        };
        let step = |total: &mut Vec<Moments>, block: &Block, _| merge(total, moments_of(block));
        Self::from_moments(&fold_blocks(data, context, start, step, merge)?).checked(data)
    }

    /// Refuses nothing, so its figures may not be finite.
    pub fn of_block(block: &Block) -> Self {
        Self::from_moments(&moments_of(block))
    }

    fn from_moments(columns: &[Moments]) -> Self {
        let spread = |column: &Moments| ColumnSummary {
            mean: column.mean(),
            variance: column.variance(),
            min: column.min,
            max: column.max,
            has_two_values: column.has_two_values(),
        };
        let weight = columns.first().map_or(0.0, Moments::weight);
        Self { weight, columns: columns.iter().map(spread).collect() }
    }

    fn checked(self, data: &dyn Blocks) -> Result<Self> {
        if self.weight == 0.0 {
            let lacking = if data.shape().rows == 0 { "rows" } else { "usable features" };
            return Err(Problem::new(Code::UnsuitableData, format!("There are no {lacking}.")));
        }
        for (spread, term) in self.columns.iter().zip(data.terms()) {
            let range = spread.max - spread.min;
            let largest = spread.max.abs().max(spread.min.abs());
            if largest > LARGEST_VALUE || !(spread.variance * self.weight).is_finite() {
                return Err(out_of_range(term, "large", largest));
            }
            if range > 0.0 && range < 1.0 / LARGEST_VALUE {
                return Err(out_of_range(term, "small", range));
            }
        }
        Ok(self)
    }

    pub fn means(&self) -> Vec<f64> {
        self.columns.iter().map(|column| column.mean).collect()
    }

    /// The mean squared distance of a row from the mean.
    pub fn total_variance(&self) -> f64 {
        self.columns.iter().map(|column| column.variance).sum()
    }
}

fn moments_of(block: &Block) -> Vec<Moments> {
    let of_column = |feature| Moments::of(&block.column(feature)[..block.rows()], block.weights());
    (0..block.width()).map(of_column).collect()
}

fn out_of_range(term: &Term, size: &str, magnitude: f64) -> Problem {
    let detail = format!(
        "`{}` has values of about {magnitude:.0e}, which are too {size} to square. Set `scaling` \
         to `standard`, or change its units.",
        term.name
    );
    Problem::new(Code::UnsuitableData, detail).in_column(&term.column)
}

/// Checks a stored array: it has `length` values, all finite.
pub fn check_array(name: &str, values: &[f64], length: usize) -> Result<()> {
    if values.len() == length && length > 0 && values.iter().all(|value| value.is_finite()) {
        return Ok(());
    }
    Err(Problem::new(Code::InvalidField, format!("The model's `{name}` do not fit its inputs.")))
}
