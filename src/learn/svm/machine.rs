//! One machine's problem, which every solver takes: two sides, and the price of each row's loss.

use crate::{
    compute::{Context, Point},
    problem::Result,
};

/// Minimise ‖w‖² / 2 + Σ priceᵢ × max(0, 1 − sideᵢ × marginᵢ).
#[derive(Clone, Copy)]
pub struct BinaryProblem<'a> {
    /// +1 or −1 for each row.
    pub sides: &'a [f64],
    /// c × weight. A row of price 0 is held out: it only gets a margin.
    pub prices: &'a [f64],
    /// Whether the margins only serve calibration, which needs few digits.
    pub is_rough: bool,
}

#[derive(Clone, Default)]
pub struct MachineSolution {
    /// Each row's Lagrange multiplier, from 0 to its price.
    pub multipliers: Vec<f64>,
    /// A linear solver's weight for each gathered feature, or a kernel's for each row.
    pub weights: Vec<f64>,
    pub intercept: f64,
    pub margins: Vec<f64>,
    /// ‖w‖²
    pub square_norm: f64,
    pub converged: bool,
}

pub trait MachineSolver: Sync {
    /// The length of [`MachineSolution::weights`].
    fn weights(&self) -> usize;

    /// Goes on from `start`, a solution with the same or lower prices, and tells `trace` the
    /// objective at the start of each iteration. Both sides have rows.
    fn solve(
        &self,
        problem: BinaryProblem<'_>,
        start: MachineSolution,
        trace: &mut Trace<'_>,
    ) -> Result<MachineSolution>;
}

impl BinaryProblem<'_> {
    pub fn solve(
        self,
        solver: &dyn MachineSolver,
        start: Option<MachineSolution>,
        trace: &mut Trace<'_>,
    ) -> Result<MachineSolution> {
        trace.total_price = self.prices.iter().sum();
        let zero = || MachineSolution {
            multipliers: vec![0.0; self.sides.len()],
            weights: vec![0.0; solver.weights()],
            margins: vec![0.0; self.sides.len()],
            ..MachineSolution::default()
        };
        let solution = match [1.0, -1.0].into_iter().find(|&side| !self.has(-side)) {
            Some(side) => {
                let margins = vec![side; self.sides.len()];
                MachineSolution { intercept: side, margins, converged: true, ..zero() }
            }
            None => solver.solve(self, start.unwrap_or_else(zero), trace)?,
        };
        trace.record(solution.square_norm / 2.0 + self.loss(&solution.margins), 0.0);
        Ok(solution)
    }

    pub fn has(self, side: f64) -> bool {
        self.sides.iter().zip(self.prices).any(|(&its, &price)| its == side && price > 0.0)
    }

    pub fn loss(self, margins: &[f64]) -> f64 {
        let rows = margins.iter().zip(self.sides).zip(self.prices);
        rows.map(|((margin, side), price)| price * (1.0 - side * margin).max(0.0)).sum()
    }
}

/// A row's part of the duality gap, given by how much it falls short of its margin.
#[inline(always)]
pub fn gap_of(shortfall: f64, multiplier: f64, price: f64) -> f64 {
    price * shortfall.max(0.0) - multiplier * shortfall
}

/// One machine's cost history and progress.
pub struct Trace<'a> {
    pub context: &'a Context,
    pub costs: Vec<f64>,
    /// The sum of the prices in the problem being solved.
    total_price: f64,
}

impl<'a> Trace<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, costs: Vec::new(), total_price: 1.0 }
    }

    /// `gap` bounds the distance of `objective` from the optimum.
    pub fn record(&mut self, objective: f64, gap: f64) {
        let cost = objective / self.total_price;
        self.context.record(Point::new(self.costs.len(), cost));
        self.costs.push(cost);
        // Solvers take about as long over each of the five digits that they gain.
        self.context.advance((objective / gap.max(f64::MIN_POSITIVE)).max(1.0).log10() / 5.0);
    }
}
