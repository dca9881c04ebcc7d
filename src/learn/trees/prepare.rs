//! What boosting and forests do before their first tree.

use super::{
    axis::{Binning, choose_axes},
    bins::Binned,
};
use crate::{
    compute::Context,
    learn::{Loss, Training, loss::NullFit, monotone},
    problem::{Code, Problem, Result},
};

/// The training and watched rows as bins.
pub struct TrainingBins {
    pub axes: Vec<Binning>,
    pub train: Binned,
    pub watched: Option<Binned>,
    pub loss: Loss,
    /// A score in the target's units is `centre + unit × score`. Targets are brought near 1, so that
    /// leaves fit `f32`.
    pub centre: f64,
    pub unit: f64,
    /// What a mean loss is multiplied by to be in the target's units, in two factors for its range.
    loss_units: [f64; 2],
    /// The sign of each feature's direction; empty if all are free.
    pub signs: Vec<f64>,
}

impl TrainingBins {
    pub fn new(data: Training<'_>, bins: usize, context: &Context) -> Result<Self> {
        let (shape, loss) = (data.rows.shape(), data.required_loss()?);
        let classes = loss.classes().unwrap_or(0);
        if !(1..=500_000_000).contains(&shape.rows) || shape.dense.max(classes) > 65_535 {
            let detail = format!(
                "There are {} rows, {} features and {} classes, but trees need 1 to 500 million \
                 rows and at most 65,535 features and classes.",
                shape.rows, shape.dense, classes
            );
            return Err(Problem::new(Code::UnsuitableData, detail));
        }
        let axes = choose_axes(data.rows, bins, context)?;
        let mut train = Binned::new(data.rows, &axes, context)?;
        let watched = data.watched.filter(|rows| rows.shape().rows > 0);
        let mut watched = watched.map(|rows| Binned::new(rows, &axes, context)).transpose()?;
        let (mut centre, mut unit, mut loss_units) = (0.0, 1.0, [1.0; 2]);
        if loss.is_shift_invariant() {
            centre = round_median(train.target.clone());
            let reach = train.target.iter().fold(0.0, |most, y| (y - centre).abs().max(most));
            if reach > 1e300 {
                let detail = "The target's values lie more than 1e300 apart; use larger units.";
                return Err(Problem::new(Code::UnsuitableData, detail));
            }
            unit = if reach.is_normal() { reach.log2().floor().exp2() } else { 1.0 };
            for rows in std::iter::once(&mut train).chain(&mut watched) {
                rows.target.iter_mut().for_each(|y| *y = (*y - centre) / unit);
            }
            loss_units = [unit, if loss.is_quadratic() { unit } else { 1.0 }];
        } else if loss.has_log_link() {
            // Over its dispersion the loss is about a log-likelihood, so penalties mean what they do
            // for classes, in any unit of the target.
            let null_fit = NullFit::of(loss, &train.target, &train.weights).checked()?;
            let (mean, dispersion) = (null_fit.mean, null_fit.relative_deviance(loss));
            for rows in std::iter::once(&mut train).chain(&mut watched) {
                rows.target.iter_mut().for_each(|y| *y /= mean);
                rows.weights.iter_mut().for_each(|weight| *weight /= dispersion);
            }
            (centre, loss_units) = (mean.ln(), [dispersion, mean.powf(loss.degree())]);
        }
        let signs = monotone::signs(data.rows.terms());
        Ok(Self { axes, train, watched, loss, centre, unit, loss_units, signs })
    }

    /// A mean loss in the target's own units, held below infinity.
    pub fn cost(&self, loss: f64) -> f64 {
        (loss * self.loss_units[0] * self.loss_units[1]).min(f64::MAX)
    }

    /// The features that have more than one bin in use.
    pub fn varying_features(&self) -> Vec<usize> {
        let varies = |&feature: &usize| {
            let bins = self.train.columns().column(feature);
            bins.iter().any(|&bin| bin != bins[0])
        };
        (0..self.axes.len()).filter(varies).collect()
    }

    pub fn has_gaps(&self, feature: usize) -> bool {
        self.train.columns().column(feature).contains(&0)
    }
}

/// About the median, most values keep their digits however far a few lie. It is rounded to the
/// values' usual distance from it, so that a model does not store one row's cell.
fn round_median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    let median = *values.select_nth_unstable_by(middle, f64::total_cmp).1;
    values.iter_mut().for_each(|value| *value = (*value - median).abs());
    let step = values.select_nth_unstable_by(middle, f64::total_cmp).1.log2().floor().exp2();
    if step.is_normal() { (median / step).round() * step } else { median }
}
