//! The normal equation, solved in as much precision as its conditioning calls for.

use ndarray::{Array1, Array2, aview1, s};

use super::{
    design::Design,
    moments::Covariances,
    objective::MeanLoss,
    precise,
    rank::{Factorisation, Redundancy},
};
use crate::{
    compute::Context,
    learn::{
        Blocks, TermKind,
        optimise::{Iterate, Penalty},
    },
    problem::Result,
};

/// Double-double takes a dozen times the arithmetic, and is not offered for more terms than this.
const MOST_PRECISE_TERMS: usize = 400;

/// What a solution leaves for its standard errors.
#[derive(Clone, Debug)]
pub(super) enum Solved {
    Plain(Factorisation),
    Precise(precise::PreciseSolution),
}

impl Solved {
    pub fn redundancy(&self) -> &Redundancy {
        match self {
            Self::Plain(factor) => &factor.redundancy,
            Self::Precise(solved) => &solved.redundancy,
        }
    }

    /// R, shaped rank × `width`, such that RᵀR inverts the features' mean products.
    pub fn inverse_root(&self, width: usize) -> Array2<f64> {
        match self {
            Self::Plain(factor) => factor.inverse_root(width),
            Self::Precise(solved) => solved.inverse_root.clone(),
        }
    }
}

/// The minimum under a smooth penalty; the shortest θ if there are many. A `rough` solution takes
/// no further pass.
pub(super) fn solve(
    design: &Design<'_>,
    moments: &Covariances,
    penalty: &Penalty,
    rough: bool,
    context: &Context,
) -> Result<(Iterate, Solved)> {
    let (width, ridge) = (moments.width(), &penalty.l2[1..]);
    let is_penalised = ridge.iter().any(|&strength| strength > 0.0);
    let most_rank =
        if is_penalised { width } else { design.shape.rows - usize::from(design.intercept) };
    let mut products = moments.products();
    let mut matrix = products.slice_mut(s![..width, ..width]);
    matrix.diag_mut().zip_mut_with(&aview1(ridge), |entry, strength| *entry += strength);
    let factor = Factorisation::new(matrix.view(), design.terms(), most_rank, context)?;

    if !rough && needs_precision(design, &factor, is_penalised) {
        let (mut theta, loss, solved) = precise::solve(design, ridge, most_rank, context)?;
        design.shift.apply(&mut theta, 1);
        let state = Iterate::at(theta, moments, penalty, None)?;
        let cost = loss + penalty.cost(&state.theta);
        return Ok((Iterate { loss, cost, ..state }, Solved::Precise(solved)));
    }

    let means = moments.means.slice(s![..width]);
    let with_intercept = |slopes: Array1<f64>, mean: f64| -> Vec<f64> {
        let intercept = if design.intercept { mean - slopes.dot(&means) } else { 0.0 };
        [intercept].into_iter().chain(slopes).collect()
    };
    let slopes = factor.solve(&products.slice(s![width, ..width]).to_vec());
    let mut state =
        Iterate::at(with_intercept(slopes, moments.means[width]), moments, penalty, None)?;
    // Residuals from the rows win back the digits that squaring the matrix lost, and those that a
    // nearly perfect fit's error loses to cancellation.
    if !rough && (factor.weakest < 1e-5 || state.loss < 1e-6 * products[[width, width]]) {
        let rows = MeanLoss::new(design, context);
        for _ in 0..if factor.weakest < 1e-9 { 3 } else { 1 } {
            let from = Iterate::at(state.theta, &rows, penalty, None)?;
            let centred = &aview1(&from.gradient[1..]) - &means * from.gradient[0];
            let step =
                Array1::from(with_intercept(factor.solve(&centred.to_vec()), from.gradient[0]));
            let theta = (&aview1(&from.theta) - &step).to_vec();
            let cost = (from.cost - step.dot(&aview1(&from.gradient)) / 2.0).max(0.0);
            let loss = (cost - penalty.cost(&theta)).max(0.0);
            state = Iterate { loss, cost, ..Iterate::at(theta, moments, penalty, None)? };
        }
    }
    Ok((state, Solved::Plain(factor)))
}

/// The worse the conditioning, the more time the last digits are worth.
fn needs_precision(design: &Design<'_>, factor: &Factorisation, is_penalised: bool) -> bool {
    let width = design.shape.dense;
    let work = (design.shape.rows + 8 * width) as f64 * (width * width) as f64;
    let is_product = |&j: &usize| design.terms()[j].kind == TermKind::Product;
    width <= MOST_PRECISE_TERMS
        && (factor.weakest < 1e-9
            || factor.redundancy.involved.iter().any(is_product)
            || (!is_penalised && work <= if factor.weakest < 1e-3 { 5e7 } else { 5e5 }))
}
