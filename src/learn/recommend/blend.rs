//! The weights of a blend, learnt from which of the items near the top of the lists were held out.
//!
//! Each user's candidates are the best items of every term. A softmax over their blended scores
//! gives each a chance, and the weights make the held-out ones likeliest. That likelihood is smooth,
//! so it takes far fewer users to settle than a search on NDCG would.

use std::ops::ControlFlow;

use ndarray::Array2;
use rayon::prelude::*;

use super::{Case, Holdout, LIST_LENGTH, Recommender, metrics::ideal_gain};
use crate::{
    compute::{Context, fold},
    learn::optimise::{Minimisation, Objective, Penalty, lbfgs},
    problem::Result,
};

/// The candidates that each term puts forward for a user.
const CANDIDATES: usize = 60;
const MOST_USERS: usize = 5000;
/// Of popularity, recent popularity and the predicted rating.
const EXPONENTS: usize = 3;
/// The prior's precision for the logarithm of a weight, and for an exponent.
const PRIOR: [f64; 2] = [0.3, 4.0];

pub struct Blend {
    /// One for each term.
    pub weights: Vec<f64>,
    /// How much of the scores at the top of the lists each term gives. They add up to 1.
    pub shares: Vec<f64>,
    pub exponents: [f64; EXPONENTS],
}

/// One user's candidates.
struct Candidates {
    /// For each: the terms' scores, and then the numbers that the exponents multiply.
    features: Vec<f32>,
    /// The positions of those that were held out.
    chosen: Vec<usize>,
    /// What one of them adds to the user's NDCG, at most.
    weight: f64,
    /// Each term's mean score in its own list.
    levels: Vec<f64>,
}

struct Likelihood<'a> {
    users: Vec<Candidates>,
    terms: usize,
    context: &'a Context,
}

/// Each holdout comes with a recommender for each term. The last term is popularity.
pub fn learn(folds: &[(&Holdout, Vec<Recommender>)], context: &Context) -> Result<Option<Blend>> {
    let (terms, mut users) = (folds[0].1.len(), Vec::new());
    for (holdout, models) in folds {
        let (cases, logs) = (holdout.cases(), holdout.training.log_counts());
        let step = (cases.len() * folds.len()).div_ceil(MOST_USERS).max(1);
        let gather = |case| context.check().map(|()| Candidates::of(case, models, &logs));
        let found: Result<Vec<_>> = cases.par_iter().step_by(step).map(gather).collect();
        users.extend(found?.into_iter().flatten());
    }
    if users.is_empty() {
        return Ok(None);
    }
    let level =
        |term: usize| users.iter().map(|user| user.levels[term]).sum::<f64>() / users.len() as f64;
    let levels = Vec::from_iter((0..terms).map(|term| level(term).max(1e-12)));
    users.iter_mut().for_each(|user| user.standardise(&levels));

    let l2 = (0..terms + EXPONENTS).map(|at| PRIOR[usize::from(at >= terms)]).collect();
    let search = Minimisation {
        objective: &Likelihood { users, terms, context },
        penalty: &Penalty { l2, l1: Vec::new(), signs: Vec::new() },
        max_iterations: 60,
        tolerance: 1e-7,
        magnitude: 1.0,
        observe: &|_, _| Ok(ControlFlow::Continue(())),
        context: &context.until(None),
    };
    let shorten = |step: &mut [f64]| step.iter_mut().for_each(|value| *value *= 1e-3);
    let theta = lbfgs(&search, vec![0.0; terms + EXPONENTS], &shorten)?.state.theta;
    let total: f64 = theta[..terms].iter().map(|log| log.exp()).sum();
    let shares = Vec::from_iter(theta[..terms].iter().map(|log| log.exp() / total));
    let weights = shares.iter().zip(&levels).map(|(share, level)| share / level).collect();
    Ok(Some(Blend { weights, shares, exponents: std::array::from_fn(|at| theta[terms + at]) }))
}

impl Candidates {
    /// `None` if none of them was held out, since such a user says nothing of their order.
    fn of(case: &Case<'_>, models: &[Recommender], logs: &[Vec<f32>; 2]) -> Option<Self> {
        let relevant = case.relevant(&models[0]);
        let tastes = Vec::from_iter(models.iter().map(|model| model.taste(case.history)));
        let mut linked = Vec::from_iter(tastes.iter().map(|taste| taste.linked()));
        let (mut items, mut levels) = (Vec::new(), Vec::new());
        for (taste, linked) in tastes.iter().zip(&mut linked) {
            let best = taste.best_with(linked, CANDIDATES);
            let top = best.iter().take(LIST_LENGTH).map(|&(_, score)| f64::from(score.max(0.0)));
            levels.push(top.sum::<f64>() / LIST_LENGTH as f64);
            items.extend(best.into_iter().filter(|&(_, score)| score > 0.0).map(|(item, _)| item));
        }
        items.sort_unstable();
        items.dedup();
        let chosen = Vec::from_iter(
            (0..items.len()).filter(|&at| relevant.binary_search(&items[at]).is_ok()),
        );
        if chosen.is_empty() || !tastes[0].is_personal() {
            return None;
        }
        let mut features = Vec::with_capacity(items.len() * (models.len() + EXPONENTS));
        for item in items.into_iter().map(|item| item as usize) {
            features.extend(
                tastes
                    .iter()
                    .zip(&linked)
                    .map(|(taste, linked)| taste.score_with(item, linked[item])),
            );
            let rating = tastes[0].rating(Some(item)).zip(models[0].ratings.as_ref());
            let rating = rating.map_or(0.0, |(rating, model)| model.scale.standardised(rating));
            features.extend([logs[0][item], logs[1][item], rating]);
        }
        Some(Self { features, chosen, weight: ideal_gain(relevant.len()).recip(), levels })
    }

    /// Puts the terms on one scale, and then the users: scores grow with the length of a history,
    /// which does not change the order of one user's items.
    fn standardise(&mut self, levels: &[f64]) {
        let personal = self.levels.iter().zip(levels).take(levels.len() - 1);
        let own = personal.map(|(own, usual)| own / usual).sum::<f64>() / (levels.len() - 1) as f64;
        let own = own.max(0.02);
        for candidate in self.features.chunks_exact_mut(levels.len() + EXPONENTS) {
            candidate
                .iter_mut()
                .zip(levels)
                .for_each(|(score, level)| *score /= (level * own) as f32);
        }
    }

    /// Adds the gradient to `totals`, and the loss to its last place.
    fn add_loss(&self, weights: &[f64], exponents: &[f64], totals: &mut [f64]) {
        let candidates = || self.features.chunks_exact(weights.len() + EXPONENTS);
        let combine = |factors: &[f64], values: &[f32]| -> f64 {
            factors.iter().zip(values).map(|(factor, &value)| factor * f64::from(value)).sum()
        };
        let scored = Vec::from_iter(candidates().map(|features| {
            let boost = combine(exponents, &features[weights.len()..]).exp();
            (boost * combine(weights, features), boost)
        }));
        let highest = scored.iter().fold(f64::NEG_INFINITY, |most, &(score, _)| most.max(score));
        let mut slopes = Vec::from_iter(scored.iter().map(|(score, _)| (score - highest).exp()));
        let sum: f64 = slopes.iter().sum();
        slopes.iter_mut().for_each(|slope| *slope *= self.chosen.len() as f64 / sum);
        for &at in &self.chosen {
            slopes[at] -= 1.0;
            totals[weights.len() + EXPONENTS] += self.weight * (highest + sum.ln() - scored[at].0);
        }
        for ((features, (score, boost)), slope) in candidates().zip(scored).zip(slopes) {
            for (at, &value) in features.iter().enumerate() {
                let change = weights.get(at).map_or(score, |weight| weight * boost);
                totals[at] += self.weight * slope * change * f64::from(value);
            }
        }
    }
}

impl Objective for Likelihood<'_> {
    fn evaluate(
        &self,
        theta: &[f64],
        gradient: &mut [f64],
        _: Option<&mut Array2<f64>>,
    ) -> Result<f64> {
        let (logs, exponents) = theta.split_at(self.terms);
        let weights = Vec::from_iter(logs.iter().map(|log| log.exp()));
        let totals = fold(
            self.context,
            self.users.len(),
            64,
            || vec![0.0; theta.len() + 1],
            |totals, user| self.users[user].add_loss(&weights, exponents, totals),
            |totals, more| totals.iter_mut().zip(more).for_each(|(total, more)| *total += more),
        )?;
        gradient.copy_from_slice(&totals[..theta.len()]);
        Ok(totals[theta.len()])
    }
}
