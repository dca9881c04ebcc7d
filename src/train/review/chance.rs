//! How much of a validated score could be chance.

use ndarray::Array2;
use rayon::prelude::*;

use super::assemble::HeldOutRows;
use crate::{features::Moments, learn::Loss, train::prepared::PreparedJob};

/// Rows that were held out by time are compared in this many stretches.
const STRETCHES: usize = 5;

pub struct Chance {
    /// The standard error of the mean deviance, as a share of it. Where rows are in time, it allows
    /// for the next stretch to differ as the earlier ones did.
    pub relative_error: f64,
    /// By how many standard errors the model's deviance is below the baseline's.
    pub gain: f64,
    /// For a number or two classes.
    pub lift: Option<Lift>,
}

/// The fifth of the rows that the model ranks highest, against the fifth that it ranks lowest.
pub struct Lift {
    /// Their mean targets, or their shares of the positive class.
    pub means: [f64; 2],
    /// By how many standard errors more of the highest have a target above the median. A few huge
    /// targets can hide a real gain in the deviance, but not in this.
    pub gain: f64,
}

/// `baseline` has the baseline's outputs for the same rows.
pub fn measure(
    job: &PreparedJob<'_>,
    loss: Loss,
    held_out: &HeldOutRows,
    baseline: &Array2<f64>,
) -> Chance {
    let truth = &held_out.truth;
    let [own, gains] = truth.deviances_and_gains(loss, [held_out.outputs.view(), baseline.view()]);
    let mut by_group: Vec<(u64, usize)> =
        job.groups_of(&held_out.rows).into_iter().zip(0..).collect();
    by_group.par_sort_unstable();
    let groups: Vec<&[(u64, usize)]> = by_group.chunk_by(|a, b| a.0 == b.0).collect();
    let drift = job
        .plan
        .scheme
        .order_by
        .as_ref()
        .filter(|_| job.validation.is_none())
        .map(|_| spread_between_stretches(&own, &truth.weights, &groups));
    let [own, gain] = [&own, &gains].map(|values| mean_and_error(values, &truth.weights, &groups));
    let lift = lift(job, held_out, groups.len());
    let error = drift.map_or(own[1], |drift| {
        // The stretches' spread includes the chance within each, which all the rows together average out.
        (drift * drift - (STRETCHES - 1) as f64 * own[1] * own[1]).max(own[1] * own[1]).sqrt()
    });
    Chance { relative_error: error / own[0], gain: gain[0] / gain[1], lift }
}

/// A weighted mean and its standard error, where the rows of a group count as one draw.
fn mean_and_error(values: &[f64], weights: &[f64], groups: &[&[(u64, usize)]]) -> [f64; 2] {
    let (mean, total) = (Moments::of(values, weights).mean(), weights.iter().sum::<f64>());
    let excess = |&(_, row): &(u64, usize)| (values[row] - mean) * weights[row] / total;
    let excesses: Vec<f64> = groups.iter().map(|rows| rows.iter().map(excess).sum()).collect();
    let spread = Moments::of(&excesses, &vec![1.0; excesses.len()]).sd();
    [mean, spread * (excesses.len() as f64).sqrt()]
}

/// The standard deviation of the means of stretches of `groups`, which are in order of time.
fn spread_between_stretches(values: &[f64], weights: &[f64], groups: &[&[(u64, usize)]]) -> f64 {
    let stretches = groups.chunks(groups.len().div_ceil(STRETCHES).max(1));
    let mean = |groups: &[&[(u64, usize)]]| {
        let rows = || groups.iter().copied().flatten().map(|&(_, row)| row);
        rows().map(|row| values[row] * weights[row]).sum::<f64>()
            / rows().map(|row| weights[row]).sum::<f64>()
    };
    let means: Vec<f64> = stretches.map(mean).collect();
    Moments::of(&means, &[1.0; STRETCHES]).sd()
}

fn lift(job: &PreparedJob<'_>, held_out: &HeldOutRows, groups: usize) -> Option<Lift> {
    let positive = job.goal.classes().map(|classes| classes.positive);
    let column = positive.unwrap_or(Some(0))?;
    let target = |&y: &f64| if positive.is_some() { f64::from(y == column as f64) } else { y };
    let mut targets: Vec<f64> = held_out.truth.targets.iter().map(target).collect();
    // A longer exposure is no foresight, so rows are ranked by their rates.
    let mut predictions = held_out.outputs.column(column).to_vec();
    predictions.iter_mut().zip(&held_out.truth.exposures).for_each(|(rate, by)| *rate /= by);
    let mut rows: Vec<(f64, f64)> = predictions.into_iter().zip(targets.clone()).collect();
    rows.par_sort_by(|a, b| a.0.total_cmp(&b.0));
    let (count, fifth) = (rows.len(), Some(rows.len() / 5).filter(|&rows| rows > 0)?);
    let median = *targets.select_nth_unstable_by(count / 2, f64::total_cmp).1;
    // Where the median is the largest value, as with a common class, those that reach it count.
    let is_top = targets.iter().all(|&y| y <= median);
    let is_high = |y: f64| f64::from(y > median || is_top && y == median);
    let ends = [&rows[count - fifth..], &rows[..fifth]];
    if ends[0][0].0 <= ends[1][fifth - 1].0 {
        return None;
    }
    let mean = |rows: &[(f64, f64)], of: &dyn Fn(f64) -> f64| {
        rows.iter().map(|row| of(row.1)).sum::<f64>() / rows.len() as f64
    };
    let (share, [top, bottom]) = (mean(&rows, &is_high), ends.map(|end| mean(end, &is_high)));
    let error = (share * (1.0 - share) * 10.0 / groups as f64).sqrt();
    Some(Lift { means: ends.map(|end| mean(end, &|y| y)), gain: (top - bottom) / error })
}
