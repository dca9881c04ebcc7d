//! Whether a model of a mean adds up to its targets.

use ndarray::ArrayView2;

use crate::{learn::Loss, problem::Warning, train::examples::Truth};

/// A total is off when it misses by this share, and by this many standard errors.
const NOTABLE_SHARE: f64 = 0.05;
const STANDARD_ERRORS: f64 = 3.0;

/// The gamma and Tweedie deviances count small predictions for more than large ones, so their best
/// fit need not keep the total. It can miss by far where targets are not in proportion to exposures.
pub fn warning(loss: Loss, truth: &Truth, outputs: ArrayView2<'_, f64>) -> Option<Warning> {
    if !loss.has_log_link() || loss.degree() == 1.0 {
        return None;
    }
    let [mut actual, mut excess, mut squares] = [0.0; 3];
    for ((target, weight), output) in truth.targets.iter().zip(&truth.weights).zip(outputs) {
        actual += weight * target;
        excess += weight * (output - target);
        squares += (weight * (output - target)).powi(2);
    }
    let message = format!(
        "On its training rows the predictions add up to {:.0}% of the targets. This loss does not \
         keep totals; where they matter, use `poisson`, or `tweedie` with a `power` nearer 1.",
        100.0 * (1.0 + excess / actual)
    );
    let allowed = (NOTABLE_SHARE * actual).max(STANDARD_ERRORS * f64::sqrt(squares));
    (f64::abs(excess) > allowed).then(|| Warning::new("total_off", message))
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn names_a_total_that_misses_by_more_than_chance() {
        let found = |rows: usize, prediction: f64| {
            let targets = (0..rows).map(|row| [1.0, 3.0][row % 2]).collect();
            let outputs = Array2::from_elem((rows, 1), prediction);
            warning(Loss::Gamma, &Truth::new(targets, vec![1.0; rows]), outputs.view())
        };
        assert!(found(1000, 2.6).unwrap().message.contains("130%"));
        assert!(found(10, 2.6).is_none() && found(100_000, 2.04).is_none());
    }
}
