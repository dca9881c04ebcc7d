//! Where EM starts, and with how many components.

use super::{
    Covariance,
    em::{EmOptions, EmOutcome, Estimate},
};
use crate::{
    compute::Context,
    learn::{
        Score, Term, TermKind,
        kmeans::{
            centres::{counts_to_try, too_few_distinct_rows},
            lloyd::{self, StopRule},
            nearest::labels,
            seed::seed,
        },
        survey::{ColumnSummary, Sample, TableSummary, least_of},
    },
    problem::{Code, Result},
};

/// Rows of the sample on which `k` is chosen.
pub const CHOOSING_ROWS: usize = 4000;
/// Groups that are not Gaussian let the BIC fall on and on, so the search has an end.
pub const MOST_CHOSEN: usize = 20;
/// The search for `k` ends this far past the best, but not before `LEAST_TRIED`.
const PATIENCE: usize = 3;
const LEAST_TRIED: usize = 6;
/// Starts are compared before they have fully converged.
const TRIAL_TOLERANCE: f64 = 1e-4;

/// Makes starts from k-means clusters of a sample.
pub struct Starts<'a> {
    sample: &'a Sample,
    /// The sample with its two-valued features shrunk, if it has any: k-means would split by them.
    shrunk: Option<Sample>,
    factors: Vec<f64>,
    variance: f64,
    options: EmOptions<'a>,
}

impl<'a> Starts<'a> {
    pub fn new(sample: &'a Sample, survey: &TableSummary, options: EmOptions<'a>) -> Self {
        let columns = || survey.columns.iter();
        let others = || columns().filter(|spread| spread.variance > 0.0 && !spread.has_two_values);
        let typical = others().map(|spread| spread.variance).sum::<f64>() / others().count() as f64;
        let typical = if typical > 0.0 { typical.sqrt() } else { 1.0 };
        let factor = |spread: &ColumnSummary| match spread.has_two_values {
            true => 0.5 * typical / (spread.max - spread.min),
            false => 1.0,
        };
        let factors: Vec<f64> = columns().map(factor).collect();
        let variance = columns().zip(&factors).map(|(spread, f)| spread.variance * f * f).sum();
        let shrunk =
            columns().any(|spread| spread.has_two_values).then(|| sample.stretched(&factors));
        Self { sample, shrunk, factors, variance, options }
    }

    /// The start with these means, each with the rows that are nearest to it.
    pub fn around(&self, means: Vec<f64>, context: &Context) -> Result<Estimate> {
        let shrunk: Vec<f64> =
            means.iter().zip(self.factors.iter().cycle()).map(|(m, f)| m * f).collect();
        let labels = labels(&self.shrunk.as_ref().unwrap_or(self.sample).block, &shrunk);
        Estimate::from_labels(&self.sample.rows, means, &labels, self.options, context)
    }

    /// Every second start takes only one k-means step, since converged ones are often alike.
    fn seeded(&self, k: usize, restart: usize, context: &Context) -> Result<Estimate> {
        let sample = self.shrunk.as_ref().unwrap_or(self.sample);
        let max_iterations = if restart.is_multiple_of(2) { 50 } else { 1 };
        let limits = StopRule { max_iterations, tolerance: 1e-4, variance: self.variance };
        let seeds = seed(&sample.block, k, restart, context)?;
        let clustering = lloyd::run(&sample.rows, seeds, limits, &context.quiet())?;
        if clustering.lacks_rows && sample.is_whole {
            let distinct = clustering.sizes.iter().filter(|&&size| size > 0).count();
            return Err(too_few_distinct_rows(k, distinct));
        }
        let centres = clustering.centres.iter().zip(self.factors.iter().cycle());
        self.around(centres.map(|(centre, factor)| centre / factor).collect(), context)
    }

    /// The start for the final fit. As with k-means, a small table goes back to the winning start
    /// and a large one carries on from its sample's optimum.
    pub fn best(&self, k: usize, restarts: usize, context: &Context) -> Result<Estimate> {
        if self.sample.is_whole && restarts == 1 {
            return self.seeded(k, 0, context);
        }
        let (start, outcome) = self.compare(k, restarts, context)?;
        Ok(if self.sample.is_whole { start } else { outcome.estimate })
    }

    fn compare(
        &self,
        k: usize,
        restarts: usize,
        context: &Context,
    ) -> Result<(Estimate, EmOutcome)> {
        let quiet = context.quiet();
        let options =
            EmOptions { tolerance: self.options.tolerance.max(TRIAL_TOLERANCE), ..self.options };
        let attempt = |restart| {
            let start = self.seeded(k, restart, &quiet)?;
            Ok((start.clone(), start.improve(&self.sample.rows, options, &quiet)?))
        };
        least_of(restarts, context, attempt, |(_, outcome)| outcome.cost)
    }

    /// Six, or fewer where each is costly.
    pub fn usual_restarts(&self, k: usize) -> usize {
        let per_row = k * (self.options.covariance.length(self.factors.len()) + 64);
        (50_000_000 / (self.sample.block.rows() * per_row)).clamp(1, 6)
    }

    /// The `k` with the least Bayesian information criterion, −2 ln L + parameters × ln rows.
    /// All the `choices` are tried, if there are any.
    pub fn choose_k(
        &self,
        choices: Option<&[usize]>,
        survey: &TableSummary,
        terms: &[Term],
        context: &Context,
    ) -> Result<(usize, Vec<Score>)> {
        let rows = self.sample.block.rows();
        let per_component = free_parameters(self.options.covariance, survey, terms);
        let (mut scores, mut best) = (Vec::new(), Score { k: 1, score: f64::INFINITY });
        for k in counts_to_try(choices, 1..=MOST_CHOSEN.min(rows / 2).max(1)) {
            let is_far_past = choices.is_none() && k > LEAST_TRIED.max(best.k + PATIENCE);
            if is_far_past || (!scores.is_empty() && context.is_out_of_time()) {
                break;
            }
            let restarts = if k == 1 { 1 } else { self.usual_restarts(k) };
            let cost = match self.compare(k, restarts, context) {
                Err(problem) if !scores.is_empty() && problem.code == Code::UnsuitableData => break,
                result => result?.1.cost,
            };
            let penalty = (k * per_component - 1) as f64 * (rows as f64).ln();
            let score = Score { k, score: 2.0 * rows as f64 * cost + penalty };
            if score.score < best.score {
                best = score;
            }
            scores.push(score);
        }
        Ok((best.k, scores))
    }
}

/// The free parameters in a component's weight, mean and covariance. A constant feature adds none,
/// a two-valued one has no variance of its own, and a category's last indicator follows from the others.
fn free_parameters(covariance: Covariance, survey: &TableSummary, terms: &[Term]) -> usize {
    let varying = || survey.columns.iter().zip(terms).filter(|(spread, _)| spread.min < spread.max);
    let levels: Vec<&Term> =
        varying().map(|(_, term)| term).filter(|term| term.kind == TermKind::Indicator).collect();
    let implied = levels.chunk_by(|a, b| a.column == b.column).filter(|set| set.len() > 1).count();
    let width = varying().count() - implied;
    let two_valued = varying().filter(|(spread, _)| spread.has_two_values).count();
    1 + width + covariance.parameters(width) - two_valued.saturating_sub(implied)
}
