//! Finding out when an unpenalised fit has no minimum, and which terms are the cause. That happens
//! where a class never occurs, and under a log link where every target is 0.

use ndarray::{Array1, ArrayView1, ArrayView2, Axis, aview1, s};

use super::{fitter::LinearFitter, precondition::centre_classes};
use crate::{
    compute::Context,
    learn::{
        Blocks, TermKind,
        optimise::{Curvature, Penalty},
    },
    problem::Result,
};

/// The λ of a term that is held back: a normal prior with a standard deviation of 2.5 log-odds.
pub(super) const HOLDING_LAMBDA: f64 = 0.16;

/// The levels in whose rows some class never occurs. A column's reference level has no term, so for
/// it all the column's other levels stand in.
pub(super) fn one_sided_levels(fitter: &LinearFitter<'_>) -> Vec<usize> {
    let (summary, terms) = (&fitter.summary, fitter.design.terms());
    let present = summary.present_classes();
    let is_one_sided = |weights: ArrayView1<'_, f64>| {
        let is_absent =
            |&class: &usize| weights[class].abs() <= 1e-13 * summary.class_weights[class];
        match fitter.loss().has_log_link() {
            true => is_absent(&1) && !is_absent(&0),
            false => present.iter().any(is_absent) && !present.iter().all(is_absent),
        }
    };
    let levels: Vec<usize> =
        (0..terms.len()).filter(|&j| terms[j].kind == TermKind::Indicator).collect();
    let mut held = Vec::new();
    // A date has several sets of levels, told apart by the name before the `=`.
    let set = |j: usize| (&terms[j].column, terms[j].name.split_once('=').map(|name| name.0));
    for column in levels.chunk_by(|&a, &b| set(a) == set(b)) {
        let others = summary.level_weights.select(Axis(0), column).sum_axis(Axis(0));
        let all = fitter.design.intercept && is_one_sided((&summary.class_weights - others).view());
        held.extend(column.iter().filter(|&&j| all || is_one_sided(summary.level_weights.row(j))));
    }
    held
}

/// A penalty on `features` alone; or, since a redundant term would let them grow in its place,
/// also on those.
pub(super) fn holding_back(
    fitter: &LinearFitter<'_>,
    features: &[usize],
    context: &Context,
) -> Result<Penalty> {
    let mut others: &[usize] = &[];
    if !features.is_empty() && fitter.has_full_gram() {
        let involved = &fitter.redundancy(context)?.involved;
        if features.iter().any(|feature| involved.contains(feature)) {
            others = involved;
        }
    }
    let (mut penalty, scores) = (fitter.penalty(0.0, 0.0), fitter.scores());
    for feature in features.iter().chain(others) {
        penalty.l2[(1 + feature) * scores..][..scores].fill(HOLDING_LAMBDA * fitter.unit_prior());
    }
    Ok(penalty)
}

/// The features whose slopes were still growing when Newton's method ended.
///
/// At a true minimum the last step moves no score. Where some rows are separated it still moves
/// theirs, yet meets no curvature, since their probabilities have saturated.
pub(super) fn runaway_features(
    fitter: &LinearFitter<'_>,
    curvature: &Curvature,
    context: &Context,
) -> Result<Vec<usize>> {
    let (scores, width) = (fitter.scores(), fitter.design.shape.dense);
    let mut step = curvature.step.clone();
    if fitter.loss().couples_scores() {
        centre_classes(&mut step, scores);
    }
    fitter.shorten(&mut step, context)?;
    let resistance = aview1(&step).dot(&curvature.hessian.dot(&aview1(&step)));
    let step = ArrayView2::from_shape((1 + width, scores), &step).expect("θ's shape");
    let slopes = step.slice(s![1.., ..]);
    let products = fitter.typical_moments(context)?.feature_products();
    let movement: f64 = slopes.columns().into_iter().map(|d| d.dot(&products.dot(&d))).sum();
    let unit = if fitter.loss().has_log_link() { fitter.curvatures()[0] } else { 1.0 };
    // Each step moves a separated row by about 1, so their mean square is at least 1 / rows.
    if movement * (fitter.summary.rows as f64) < 0.01 || resistance > 1e-3 * unit * movement {
        return Ok(Vec::new());
    }
    Ok(largest_features(fitter, slopes, 1e-3))
}

/// The features whose effect on the scores is at least `share` of the largest, largest first.
pub(super) fn largest_features(
    fitter: &LinearFitter<'_>,
    slopes: ArrayView2<'_, f64>,
    share: f64,
) -> Vec<usize> {
    let spreads = fitter.summary.spreads(fitter.design.intercept);
    let effects: Array1<f64> = (slopes.pow2().sum_axis(Axis(1)) * spreads).sqrt();
    let least = share * effects.fold(0.0, |a: f64, &b| a.max(b));
    let dense = 0..fitter.design.shape.dense;
    let mut features: Vec<usize> = dense.filter(|&j| effects[j] > least).collect();
    features.sort_by(|&a, &b| effects[b].total_cmp(&effects[a]));
    features
}
