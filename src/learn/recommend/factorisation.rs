//! Alternating least squares for views and purchases, after Hu, Koren and Volinsky (2008).
//!
//! Every pair of a user and an item counts. One of strength s has the weight 1 + αs and the target
//! (1 + α)s / (1 + αs), which is 0 for a pair that did not occur and 1 at the usual strength. A row's
//! penalty grows with its total weight, as Rendle and others (2022) advise.
//!
//! The pairs that did not occur add YᵀY to each row's system. The factors are rotated so that this
//! is diagonal, and a row then costs only in proportion to its entries.

use std::sync::OnceLock;

use super::{
    Factorisation, Factors, Row, Size, SparseRows,
    row_solver::{RowSolver, Weighting},
};
use crate::{
    compute::{Context, Point},
    learn::{Packed, kernels::sum},
    problem::Result,
};

#[derive(Clone, Debug)]
pub struct ItemFactors {
    /// Their columns are orthogonal.
    pub factors: Factors,
    /// Each column's sum of squares.
    pub squares: Packed<f32>,
    pub confidence: f64,
    /// `[a, b]`, where a user's penalty is a + b × the sum of their strengths.
    pub penalty: [f64; 2],
    pub norms: OnceLock<Vec<f32>>,
}

/// How an iterative fit ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ending {
    pub iterations: usize,
    pub cost: Option<f64>,
    pub was_cut_short: bool,
}

impl Ending {
    /// Runs `iterate`, which returns the cost, up to `iterations` times.
    pub(super) fn of(
        iterations: usize,
        first_cost: f64,
        context: &Context,
        mut iterate: impl FnMut() -> Result<f64>,
    ) -> Result<Self> {
        let mut ending = Self::default();
        context.record(Point::new(0, first_cost));
        while ending.iterations < iterations && !ending.was_cut_short {
            let cost = iterate()?;
            (ending.iterations, ending.cost) = (ending.iterations + 1, Some(cost));
            ending.was_cut_short = ending.iterations < iterations && context.is_out_of_time();
            context.record(Point::new(ending.iterations, cost));
            context.advance(ending.iterations as f64 / iterations as f64);
        }
        Ok(ending)
    }
}

/// The users or the items.
struct Side<'a> {
    entries: &'a SparseRows,
    factors: Factors,
    /// As [`ItemFactors::penalty`].
    penalty: [f64; 2],
    penalties: Vec<f32>,
}

impl ItemFactors {
    pub(super) fn fit(
        params: &Factorisation,
        (strengths, items): (&SparseRows, usize),
        context: &Context,
    ) -> Result<(Self, Ending)> {
        let size = Size { users: strengths.rows(), items, entries: strengths.entries() };
        let (used, confidence, lambda) =
            (params.factors(), params.confidence_for(size), params.lambda_for(size));
        let by_item = strengths.transposed(items);
        let mut users = Side::new(strengths, items, used, [lambda, confidence]);
        let mut items = Side::new(&by_item, size.users, used, [lambda, confidence]);
        // At this size the start is neither swamped by the penalty, nor slow to come into balance.
        items.factors.randomise(
            0..used,
            (lambda.max(1.0) / size.items as f64).sqrt() as f32,
            context,
        );

        let square_of_target = |&strength: &f32| {
            ((1.0 + confidence) * f64::from(strength)).powi(2)
                / (1.0 + confidence * f64::from(strength))
        };
        let constant: f64 = strengths.values.iter().map(square_of_target).sum();
        let mean = |objective: f64| (constant + objective) / size.entries.max(1) as f64;
        let ending =
            Ending::of(params.iterations(), mean(items.total_penalty(context)?), context, || {
                users.improve(&mut items, used, confidence, context)?;
                let objective = items.improve(&mut users, used, confidence, context)?;
                Ok(mean(objective + users.total_penalty(context)?))
            })?;
        let (mut factors, penalty) = (items.factors, users.penalty);
        let squares = factors.orthogonalise(None, used, context)?.into();
        Ok((Self { factors, squares, confidence, penalty, norms: OnceLock::new() }, ending))
    }

    /// The vector of a user whose items have these strengths.
    pub(super) fn user_vector(&self, strengths: Row<'_>) -> Vec<f32> {
        let mut solver = RowSolver::new(&self.factors, weighting(self.confidence));
        let penalty = penalty_at(self.penalty, sum(strengths.values));
        for (at, square) in self.squares.iter().enumerate() {
            solver.diagonal[at] = square + penalty;
            solver.preconditioner[at] = (square + penalty).recip();
        }
        let mut vector = vec![0.0; self.factors.width];
        solver.solve(strengths, &mut vector);
        vector
    }

    pub(super) fn norms(&self) -> &[f32] {
        self.norms.get_or_init(|| self.factors.norms())
    }

    pub(super) fn is_valid(&self, items: usize) -> bool {
        self.factors.rows() == items
            && self.squares.len() == self.factors.width
            && self.squares.iter().all(|square| (0.0..f32::INFINITY).contains(square))
            && self.confidence >= 0.0
            && self.penalty.iter().all(|&term| term >= 0.0)
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(self.factors.cells()) + size_of::<f32>() * self.factors.rows()
    }
}

impl<'a> Side<'a> {
    /// A row of the mean weight has the penalty `lambda`.
    fn new(
        entries: &'a SparseRows,
        others: usize,
        used: usize,
        [lambda, confidence]: [f64; 2],
    ) -> Self {
        let totals = Vec::from_iter(entries.iter().map(|row| sum(row.values)));
        let mean_total =
            totals.iter().map(|&total| f64::from(total)).sum::<f64>() / totals.len() as f64;
        let per_weight = lambda / (others as f64 + confidence * mean_total);
        let penalty = [per_weight * others as f64, per_weight * confidence];
        let penalties = totals.into_iter().map(|total| penalty_at(penalty, total)).collect();
        Self { entries, factors: Factors::zeros(entries.rows(), used), penalty, penalties }
    }

    /// Returns the whole objective, but for its constant and the other side's penalty.
    fn improve(
        &mut self,
        other: &mut Self,
        used: usize,
        confidence: f64,
        context: &Context,
    ) -> Result<f64> {
        let squares = other.factors.orthogonalise(Some(&mut self.factors), used, context)?;
        let usual_squares = other.factors.mean_squares(other.entries, context)?;
        let prepare = |row: Row<'_>, solver: &mut RowSolver<'_>| {
            let total = sum(row.values);
            let (penalty, weight) = (penalty_at(self.penalty, total), confidence as f32 * total);
            let outputs = solver.diagonal.iter_mut().zip(&mut solver.preconditioner);
            for ((diagonal, inverse), (square, usual)) in
                outputs.zip(squares.iter().zip(&usual_squares))
            {
                *diagonal = square + penalty;
                *inverse = (*diagonal + weight * usual).recip();
            }
        };
        self.factors.improve(
            (self.entries, &other.factors),
            weighting(confidence),
            &prepare,
            context,
        )
    }

    fn total_penalty(&self, context: &Context) -> Result<f64> {
        Ok(self.factors.weighted_squares(|row| self.penalties[row], context)?.iter().sum())
    }
}

fn penalty_at([least, per_strength]: [f64; 2], strengths: f32) -> f32 {
    // The floor keeps a column of zeros from being divided by 0.
    ((least + per_strength * f64::from(strengths)) as f32).max(1e-6)
}

fn weighting(confidence: f64) -> Weighting {
    Weighting { weight: [0.0, confidence as f32], target: [0.0, 1.0 + confidence as f32] }
}
