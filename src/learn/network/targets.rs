//! Bringing a numeric target to a size at which the default steps and penalty suit it.

use crate::{
    learn::{
        Loss, Moments,
        gathered::Gathered,
        loss::{Family, NullFit, weighted_quantile},
    },
    problem::Result,
};

/// Nine normal values in ten lie within this many standard deviations of their median.
const NINE_IN_TEN: f64 = 1.645;

pub struct TargetUnits {
    /// The model gives `centre + scale × output`.
    pub centre: f64,
    pub scale: f64,
    /// In training: the score that an output of 1 stands for, and the loss that counts as 1.
    pub score_unit: f64,
    pub loss_unit: f64,
}

/// Changes the targets of both by what it measures on `rows`. Classes stay as they are.
pub fn standardise_targets(
    loss: Loss,
    rows: &mut Gathered,
    watched: Option<&mut Gathered>,
) -> Result<TargetUnits> {
    let plain = |centre, scale| TargetUnits { centre, scale, score_unit: 1.0, loss_unit: 1.0 };
    let moments = || Moments::of(&rows.targets, &rows.weights);
    let (origin, size, units) = match loss.family() {
        Family::Classes => return Ok(plain(0.0, 1.0)),
        Family::Squared => {
            let moments = moments();
            let sd = moments.root_mean_square(moments.mean());
            (moments.mean(), sd, plain(moments.mean(), sd))
        }
        // A quantile takes no notice of a few far targets, and so its unit must not.
        Family::Pinball { .. } => {
            let median = Loss::Absolute.best_constant(&rows.targets, &rows.weights)[0];
            let distances = rows.targets.iter().map(|target| (target - median).abs());
            let mut distances: Vec<_> = distances.zip(rows.weights.iter().copied()).collect();
            let spread = weighted_quantile(&mut distances, 0.9) / NINE_IN_TEN;
            let spread =
                if spread.is_normal() { spread } else { moments().root_mean_square(median) };
            (median, spread, plain(median, spread))
        }
        Family::Tweedie { .. } => {
            let null_fit = NullFit::of(loss, &rows.targets, &rows.weights).checked()?;
            let loss_unit = null_fit.relative_deviance(loss);
            let (centre, scale) = (null_fit.mean.ln(), loss_unit.sqrt().min(1.0));
            (0.0, null_fit.mean, TargetUnits { centre, scale, score_unit: scale, loss_unit })
        }
    };
    for target in [Some(rows), watched].into_iter().flatten().flat_map(|rows| &mut rows.targets) {
        // In halves, the difference cannot overflow.
        *target = if size > 0.0 { (*target / 2.0 - origin / 2.0) / size * 2.0 } else { 0.0 };
    }
    Ok(units)
}
