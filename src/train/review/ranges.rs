//! Measuring how far the training rows reach.

use rayon::prelude::*;

use super::FinalFit;
use crate::{
    compute::Context,
    features::{Encoding, Response, Source},
    model::{Distribution, InputRange, Ranges, Task, round_outwards},
    problem::Result,
    table::ColumnType,
    train::prepared::PreparedJob,
};

pub fn measure(
    job: &PreparedJob<'_>,
    distributions: &[Distribution],
    context: &Context,
) -> Result<Ranges> {
    let (examples, columns, rows) = (&job.examples, &job.plan.columns, job.examples.rows());
    let mut is_read = vec![false; columns.inputs.len()];
    let in_formulas = columns.derived.iter().flat_map(|(_, formula)| formula.inputs());
    columns.used.iter().copied().chain(in_formulas).for_each(|input| is_read[input] = true);
    let of_input = |(input, distribution): (usize, &Distribution)| {
        let kind = columns.inputs[input].kind;
        let is_measure = matches!(kind, ColumnType::Number | ColumnType::Datetime);
        let Some(central) = distribution.central().filter(|_| is_measure && is_read[input]) else {
            return Ok(None);
        };
        let all =
            Source::Input(input).moments(&examples.frame, &rows, &examples.labels, context)?;
        Ok(InputRange::new(kind, [all.min, all.max], central))
    };
    let inputs = distributions.par_iter().enumerate().map(of_input).collect::<Result<_>>()?;
    let target = job.plan.rules.target().filter(|_| job.goal.task() == Task::Regression);
    let extremes = target.map(|target| match target.min.zip(target.max) {
        Some(known) if rows.len() == examples.frame.rows() => known.into(),
        _ => {
            let all = examples.target_moments(&rows);
            [all.min, all.max]
        }
    });
    Ok(Ranges { inputs, target: extremes.and_then(round_outwards) })
}

/// A curve that `auto` chose for its fit within training can run away outside it, so it is held
/// level from some way out. A straight line that is served alone goes on, and trees are level
/// there anyway.
pub fn bound_curves(
    job: &PreparedJob<'_>,
    finals: &mut [FinalFit],
    ranges: &Ranges,
    context: &Context,
) -> Result<()> {
    let (examples, is_alone) = (&job.examples, finals.len() == 1);
    // A ratio can run away while both its numbers are ordinary, so a formula has bounds of its own.
    let bounds_of = |source: &Source| {
        let Source::Formula(_) = source else { return Ok(ranges.bounds_of(source)) };
        let all = source.moments(&examples.frame, &examples.rows(), &examples.labels, context)?;
        let span = all.max - all.min;
        Ok(round_outwards([all.min - span, all.max + span]).unwrap_or([f64::MIN, f64::MAX]))
    };
    for FinalFit { candidate, fit, .. } in finals {
        let is_straight = is_alone
            && candidate.is_plain_linear()
            && matches!(fit.response, Response::Same | Response::Swapped);
        if !is_straight && candidate.params.encoding() != Encoding::Tree {
            let bounds = fit.features.numbers.iter().map(|number| bounds_of(&number.source));
            fit.features.bounds = bounds.collect::<Result<_>>()?;
        }
    }
    Ok(())
}
