//! What fits learn of their rows before they start: each column's place and spread, and a
//! sample that stands for all rows.

mod sample;
#[cfg(test)]
pub(super) mod testing;

use pulp::Simd;

pub use sample::{Sample, least_of};

use super::{
    Block, Blocks, Term, fold_blocks,
    kernels::{Lanes, dispatch, sum},
};
use crate::{
    compute::Context,
    problem::{Code, Problem, Result},
};

/// Values beyond this, or its inverse, have sums of squares that leave the range of an `f64`.
pub const LARGEST_VALUE: f64 = 1e130;

/// One dense feature, as blocks hold it.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub mean: f64,
    /// Σ w (x − mean)² / Σ w
    pub variance: f64,
    pub min: f64,
    pub max: f64,
}

impl Spread {
    /// Only a column that lies wholly at its two ends has the greatest variance that its mean
    /// allows (the Bhatia–Davis inequality).
    pub fn has_two_values(&self) -> bool {
        let greatest = (self.max - self.mean) * (self.mean - self.min);
        self.min < self.max && self.variance >= greatest * (1.0 - 1e-9)
    }
}

/// The spread of every dense feature.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The sum of the rows' weights.
    pub weight: f64,
    pub columns: Vec<Spread>,
}

impl Survey {
    /// Refuses rows that no fit by distances or covariances could use.
    pub fn of(data: &dyn Blocks, context: &Context) -> Result<Self> {
        let step = |total: &mut Self, block: &Block, _| total.merge(Self::of_block(block));
        fold_blocks(data, context, Self::default, step, Self::merge)?.checked(data)
    }

    /// Refuses nothing, so its figures may not be finite.
    pub fn of_block(block: &Block) -> Self {
        dispatch!(survey(block))
    }

    fn checked(self, data: &dyn Blocks) -> Result<Self> {
        if self.columns.is_empty() {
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

    fn merge(&mut self, other: Self) {
        if self.columns.is_empty() {
            *self = other;
            return;
        }
        self.weight += other.weight;
        let share = other.weight / self.weight;
        for (ours, theirs) in self.columns.iter_mut().zip(other.columns) {
            let gap = theirs.mean - ours.mean;
            ours.mean += share * gap;
            ours.variance =
                (1.0 - share) * (ours.variance + share * gap * gap) + share * theirs.variance;
            (ours.min, ours.max) = (ours.min.min(theirs.min), ours.max.max(theirs.max));
        }
    }
}

fn out_of_range(term: &Term, size: &str, magnitude: f64) -> Problem {
    let detail = format!(
        "`{}` has values of about {magnitude:.0e}, which are too {size} to square. Set `scaling` \
         to `standard`, or change its units.",
        term.name
    );
    Problem::new(Code::UnsuitableData, detail).in_column(&term.column)
}

#[inline(always)]
fn survey<S: Simd>(simd: S, block: &Block) -> Survey {
    let (count, zero) = (S::F64_LANES, Lanes::<f64, S>::splat(simd, 0.0));
    let weight = sum(block.weights());
    let mut columns = Vec::with_capacity(block.width());
    for feature in 0..block.width() {
        let column = block.column(feature);
        let rows = column.chunks_exact(count).zip(block.weights().chunks_exact(count));
        // Sums about the first value make a constant column's mean exact.
        let first = zero.constant(column[0]);
        let (mut offset, mut squares, mut min, mut max) = (zero, zero, first, first);
        for (x, w) in rows.clone() {
            let w = Lanes::load(simd, w);
            let x = zero.if_less(w, Lanes::load(simd, x), first);
            (offset, min, max) = ((x - first).mul_add(w, offset), min.min(x), max.max(x));
        }
        let mean = column[0] + offset.total() / weight;
        for (x, w) in rows {
            let centred = Lanes::<f64, S>::load(simd, x) - mean;
            squares = (centred * Lanes::load(simd, w)).mul_add(centred, squares);
        }
        columns.push(Spread {
            mean,
            variance: squares.total() / weight,
            min: simd.reduce_min_f64s(min.vector),
            max: simd.reduce_max_f64s(max.vector),
        });
    }
    Survey { weight, columns }
}

/// Checks a stored array: it has `length` values, all finite.
pub fn check_array(name: &str, values: &[f64], length: usize) -> Result<()> {
    if values.len() == length && length > 0 && values.iter().all(|value| value.is_finite()) {
        return Ok(());
    }
    Err(Problem::new(Code::InvalidField, format!("The model's `{name}` do not fit its inputs.")))
}
