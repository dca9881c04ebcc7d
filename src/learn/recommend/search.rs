//! Choosing a recommender's settings by held-out interactions.
//!
//! Each algorithm starts from the defaults for the table's size, and moves one setting at a time for
//! as long as that raises NDCG. The best of each are then blended, unless one is clearly better alone.

use std::{sync::Arc, time::Instant};

use super::{
    FactorTerm, Factorisation, Holdout, Interactions, ItemSimilarity, LinkTerm, Measured, Part,
    Plan, RatingModel, RatingSettings, Recommender, Similarity, Size, blend,
    metrics::{Judged, measure_some},
    params::rounded,
    ratings::RatingProblem,
};
use crate::{compute::Context, problem::Result};

/// Fewer held-out users, or ratings, would choose settings by chance.
const LEAST_CASES: usize = 30;
/// The most times that a setting moves in one direction.
const MOST_MOVES: usize = 6;
/// A move must gain this share, so that the search does not wander over a plateau.
const LEAST_NDCG_GAIN: f64 = 0.01;
const LEAST_RMSE_GAIN: f64 = 0.0003;
/// One algorithm is taken alone only if its NDCG is this multiple of the blend's.
const BLEND_ALLOWANCE: f64 = 1.03;
/// However little ratings tell of what is chosen, an item that would be rated low should rank lower.
const LEAST_RATING_EXPONENT: f64 = 0.2;
/// A list may read every item's factors, so a large catalogue gets no more than the default.
const MOST_FACTOR_CELLS: usize = 6_400_000;
/// The factors that `auto` may use.
const FACTORS: std::ops::RangeInclusive<usize> = 8..=128;

#[derive(Clone, Debug)]
pub struct Trial {
    /// `None` for the blend.
    pub part: Option<Part>,
    pub ndcg: f64,
    pub seconds: f64,
    pub is_chosen: bool,
}

#[derive(Clone, Debug)]
pub struct RatingTrial {
    pub settings: RatingSettings,
    pub rmse: f64,
    pub seconds: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub plan: Plan,
    /// For a blend: how much of the scores each part gives. Otherwise the first part stands alone.
    pub shares: Vec<f64>,
    pub trials: Vec<Trial>,
    pub rating_trials: Vec<RatingTrial>,
    /// How the plan did on the holdouts, and how the most popular items did.
    pub measured: Option<[Measured; 2]>,
    /// Whether time ran out with settings left to try.
    pub was_cut_short: bool,
}

/// A part, as fitted on each holdout.
#[derive(Clone)]
struct Fitted {
    part: Part,
    models: Vec<Recommender>,
    measured: Measured,
}

struct Search<'a> {
    holdouts: &'a [Holdout],
    size: Size,
    /// For each holdout, a recommender without terms.
    blanks: Vec<Recommender>,
    choice: Choice,
    context: &'a Context,
}

/// `named` is the algorithm that was asked for; `None` searches. With ratings, a named factorisation's
/// `factors` and `lambda` are those of the ratings.
pub fn choose(
    all: &Interactions,
    holdouts: &[Holdout],
    named: Option<&Part>,
    context: &Context,
) -> Result<Choice> {
    let mut search = Search {
        holdouts,
        size: all.size(),
        blanks: Vec::new(),
        choice: Choice::default(),
        context,
    };
    let (mut named, mut ratings) = (named.cloned(), vec![None; holdouts.len()]);
    if all.scale.is_some() {
        let mut stated = Factorisation::default();
        if let Some(Part::Factorisation(params)) = &mut named {
            stated = params.clone();
            (params.factors, params.lambda) = (None, None);
        }
        let size = Size { entries: all.histories.entries(), ..search.size };
        ratings =
            search.choose_ratings(RatingSettings::new(&stated, size), stated.lambda.is_none())?;
    }
    let blanks =
        holdouts.iter().zip(ratings).map(|(it, ratings)| it.training.blank_recommender(ratings));
    search.blanks = blanks.collect();
    let mut baseline = Measured::default();
    for (blank, holdout) in search.blanks.iter().zip(holdouts) {
        baseline.extend(blank.measure_baseline(&holdout.cases(), context)?);
    }
    let users = baseline.ndcg.len() / holdouts.len().max(1);
    let measured = match named {
        None if users >= LEAST_CASES => search.search(all.has_times())?,
        named => {
            let part = named.unwrap_or(Part::Similarity(ItemSimilarity::default()));
            search.adopt(&part.filled(search.size))?
        }
    };
    search.choice.measured = (measured.rows > 0).then_some([measured, baseline]);
    Ok(search.choice)
}

impl Part {
    /// Those that `auto` tries, each at its largest.
    pub fn searched() -> [Self; 3] {
        let factorisation = Factorisation { factors: Some(*FACTORS.end()), ..Default::default() };
        let [ease, neighbours] = [Similarity::Ease, Similarity::Neighbours].map(ItemSimilarity::of);
        [Self::Factorisation(factorisation), Self::Similarity(ease), Self::Similarity(neighbours)]
    }

    fn lists_quickly(&self, size: Size) -> bool {
        let Self::Factorisation(params) = self else { return true };
        params.factors() <= Factorisation::default().factors().max(MOST_FACTOR_CELLS / size.items)
    }

    fn with_half_life(&self, half_life: Option<f64>) -> Self {
        match self.clone() {
            Self::Popular => Self::Popular,
            Self::Factorisation(params) => {
                Self::Factorisation(Factorisation { half_life, ..params })
            }
            Self::Similarity(params) => Self::Similarity(ItemSimilarity { half_life, ..params }),
        }
    }
}

/// Moves from `start` by `step` for as long as `is_better` holds. If the first step up fails, it
/// steps down. `step` is told which, and gives `None` where it cannot go.
fn climb<T>(
    start: T,
    mut step: impl FnMut(&T, bool) -> Result<Option<T>>,
    is_better: impl Fn(&T, &T) -> bool,
) -> Result<T> {
    let mut best = start;
    for is_up in [true, false] {
        let mut moves = 0;
        while moves < MOST_MOVES
            && let Some(next) = step(&best, is_up)?.filter(|next| is_better(next, &best))
        {
            (best, moves) = (next, moves + 1);
        }
        if moves > 0 {
            break;
        }
    }
    Ok(best)
}

fn scaled(value: Option<f64>, factor: f64, is_up: bool) -> Option<f64> {
    value.map(|value| rounded(if is_up { value * factor } else { value / factor }))
}

fn ranks_better(next: &Fitted, best: &Fitted) -> bool {
    next.measured.mean_ndcg() > (1.0 + LEAST_NDCG_GAIN) * best.measured.mean_ndcg()
}

impl Search<'_> {
    fn has_time(&mut self) -> bool {
        self.choice.was_cut_short |= self.context.is_out_of_time();
        !self.choice.was_cut_short
    }

    /// How long the search will be is not known, so progress closes in on the end.
    fn advance(&self) {
        let trials = self.choice.trials.len() + self.choice.rating_trials.len();
        self.context.advance(1.0 - 0.9_f64.powi(trials as i32));
    }

    /// Returns the model for each holdout.
    fn choose_ratings(
        &mut self,
        start: RatingSettings,
        is_open: bool,
    ) -> Result<Vec<Option<Arc<RatingModel>>>> {
        let (holdouts, quiet) = (self.holdouts, self.context.quiet());
        let problem = |holdout: &Holdout| {
            let scale = holdout.training.scale.expect("the values are ratings");
            RatingProblem::new(&holdout.training, scale, &quiet)
        };
        let problems = holdouts.iter().map(problem).collect::<Result<Vec<_>>>()?;
        let fit = |search: &mut Self, settings: RatingSettings| -> Result<_> {
            let (started, mut models, mut measured) =
                (Instant::now(), Vec::new(), Measured::default());
            for (problem, holdout) in problems.iter().zip(holdouts) {
                let ratings = Some(Arc::new(problem.fit(settings, &quiet)?.0));
                let model = holdout.training.blank_recommender(ratings);
                measured.extend(measure_some(&model, &holdout.cases(), Judged::Ratings, &quiet)?);
                models.push(model.ratings);
            }
            let (rmse, seconds) = (measured.rmse(), started.elapsed().as_secs_f64());
            search.choice.rating_trials.push(RatingTrial { settings, rmse, seconds });
            search.advance();
            Ok((settings, models, rmse))
        };
        let mut best = fit(self, start)?;
        if is_open && holdouts.first().is_some_and(|it| it.held.entries() >= LEAST_CASES) {
            let moves: [fn(RatingSettings, bool) -> RatingSettings; 3] = [
                |it, up| RatingSettings {
                    lambda: rounded(it.lambda * if up { 1.5 } else { 0.6 }),
                    ..it
                },
                |it, up| RatingSettings { trait_lambda: scaled(it.trait_lambda, 3.0, up), ..it },
                |it, up| RatingSettings {
                    bias_lambda: rounded(it.bias_lambda * if up { 2.5 } else { 0.4 }),
                    ..it
                },
            ];
            // The best `lambda` depends on how much the traits explain, so it moves again at the end.
            for (round, change) in moves.iter().chain(&moves[..1]).enumerate() {
                if round == moves.len() && best.0.trait_lambda == start.trait_lambda {
                    break;
                }
                let step = |from: &(_, _, _), up| {
                    self.has_time().then(|| fit(self, change(from.0, up))).transpose()
                };
                best = climb(best, step, |next, best| next.2 < (1.0 - LEAST_RMSE_GAIN) * best.2)?;
            }
            let plain = fit(self, best.0.biases_alone())?;
            best = if plain.2 < best.2 { plain } else { best };
        } else {
            self.choice.rating_trials.clear();
        }
        self.choice.plan.ratings = Some(best.0);
        Ok(best.1)
    }

    fn measure(&self, models: &[Recommender], judged: Judged) -> Result<Measured> {
        let mut measured = Measured::default();
        for (model, holdout) in models.iter().zip(self.holdouts) {
            measured.extend(measure_some(model, &holdout.cases(), judged, self.context)?);
        }
        Ok(measured)
    }

    /// Fits `part` on each holdout, unless its `models` are given, and notes the trial.
    fn fit(&mut self, part: Part, models: Option<Vec<Recommender>>) -> Result<Fitted> {
        let (started, quiet) = (Instant::now(), self.context.quiet());
        let fit_one = |(holdout, blank): (&Holdout, &Recommender)| {
            let mut model = blank.clone();
            part.fit((&mut model, 1.0), &holdout.training.strengths(), &quiet).map(|_| model)
        };
        let fit_all =
            || self.holdouts.iter().zip(&self.blanks).map(fit_one).collect::<Result<Vec<_>>>();
        let models = models.map_or_else(fit_all, Ok)?;
        let measured = self.measure(&models, Judged::Lists)?;
        self.note(Some(part.clone()), &measured, started);
        Ok(Fitted { part, models, measured })
    }

    fn note(&mut self, part: Option<Part>, measured: &Measured, started: Instant) {
        let (ndcg, seconds) = (measured.mean_ndcg(), started.elapsed().as_secs_f64());
        self.choice.trials.push(Trial { part, ndcg, seconds, is_chosen: false });
        self.advance();
    }

    /// Makes `part` alone the plan, and measures that.
    fn adopt(&mut self, part: &Part) -> Result<Measured> {
        self.choice.plan = Plan::of_one(part, self.size, self.choice.plan.ratings);
        let fit = |(holdout, blank): (&Holdout, &Recommender)| {
            let step = |_| self.context.quiet();
            Ok(self.choice.plan.fit_lists(&holdout.training, blank.ratings.clone(), &step)?.0)
        };
        self.measure(
            &self.holdouts.iter().zip(&self.blanks).map(fit).collect::<Result<Vec<_>>>()?,
            Judged::All,
        )
    }

    fn climb(
        &mut self,
        start: Fitted,
        change: impl Fn(&Part, bool) -> Option<Part>,
    ) -> Result<Fitted> {
        let step = |from: &Fitted, is_up| {
            let next = change(&from.part, is_up).filter(|part| part.lists_quickly(self.size));
            let next = next.filter(|_| self.has_time());
            next.map(|part| self.fit(part, None)).transpose()
        };
        climb(start, step, ranks_better)
    }

    /// Tries ever shorter memories, from the length of a usual history down to a single item.
    fn choose_half_life(&mut self, whole: Fitted) -> Result<Fitted> {
        let mut half_life = (self.size.entries as f64 / self.size.users as f64).max(3.0);
        let mut best = whole.clone();
        while half_life > 0.5 && self.has_time() {
            let own = Some(rounded(half_life));
            // Only the neighbours' links depend on it. The others just read a history differently.
            let is_refitted = matches!(&whole.part, Part::Similarity(it) if it.method() == Similarity::Neighbours);
            let mut models = (!is_refitted).then(|| whole.models.clone());
            for model in models.iter_mut().flatten() {
                model.factors.iter_mut().for_each(|term| term.half_life = own);
                model.links.iter_mut().for_each(|term| term.half_life = own);
            }
            let next = self.fit(whole.part.with_half_life(own), models)?;
            best = if ranks_better(&next, &best) { next } else { best };
            half_life /= 3.0;
        }
        Ok(best)
    }

    fn search(&mut self, has_times: bool) -> Result<Measured> {
        // The defaults come first, so that a time limit leaves every algorithm in the blend.
        let mut parts = Vec::new();
        let [_, ease, neighbours] = Part::searched();
        for part in [Part::Factorisation(Factorisation::default()), ease, neighbours] {
            if parts.is_empty() || self.has_time() {
                parts.push(self.fit(part.filled(self.size), None)?);
            }
        }
        let mut tuned = Vec::new();
        for mut fitted in parts {
            for change in moves(&fitted.part) {
                fitted = self.climb(fitted, change)?;
            }
            tuned.push(if has_times { self.choose_half_life(fitted)? } else { fitted });
        }
        tuned.push(self.fit(Part::Popular, None)?);
        let score = |fitted: &&Fitted| fitted.measured.mean_ndcg();
        let best = tuned.iter().max_by(|a, b| score(a).total_cmp(&score(b))).expect("there is one");
        // The best of many trials owes some of its lead to chance, which the blend's few weights do not.
        // Where nothing beats popularity, though, the blend has only noise to add.
        let allowance = if best.part == Part::Popular { 1.0 } else { BLEND_ALLOWANCE };
        let blended =
            self.blend(&tuned)?.filter(|(.., it)| allowance * it.mean_ndcg() > score(&best));
        let is_chosen = |part: &Option<Part>| match &blended {
            Some(_) => part.as_ref().is_none_or(|part| tuned.iter().any(|it| it.part == *part)),
            None => part.as_ref() == Some(&best.part),
        };
        self.choice.trials.iter_mut().for_each(|trial| trial.is_chosen = is_chosen(&trial.part));
        let Some((plan, shares, measured)) = blended else { return self.adopt(&best.part) };
        (self.choice.plan, self.choice.shares) = (plan, shares);
        Ok(measured)
    }

    /// The blend of `tuned`, whose last is popularity, with each part's share.
    fn blend(&mut self, tuned: &[Fitted]) -> Result<Option<(Plan, Vec<f64>, Measured)>> {
        let started = Instant::now();
        // The squares of EASE's links are a term of their own, whose weight gives `sharpening`.
        let ease = tuned.iter().position(
            |it| matches!(&it.part, Part::Similarity(it) if it.method() == Similarity::Ease),
        );
        let terms_of = |fold: usize| {
            let squared = ease.map(|at| with_squared_links(&tuned[at].models[fold]));
            Vec::from_iter(
                squared.into_iter().chain(tuned.iter().map(|it| it.models[fold].clone())),
            )
        };
        let folds =
            Vec::from_iter(self.holdouts.iter().enumerate().map(|(fold, it)| (it, terms_of(fold))));
        let Some(blend) = blend::learn(&folds, self.context)? else { return Ok(None) };

        let first = usize::from(ease.is_some());
        let parts =
            tuned.iter().map(|it| it.part.clone()).zip(blend.weights[first..].iter().copied());
        let [popularity_exponent, trend_exponent, rating_exponent] = blend.exponents;
        let ratings = self.choice.plan.ratings;
        let rating_exponent = ratings.map_or(0.0, |_| rating_exponent.max(LEAST_RATING_EXPONENT));
        let mut plan = Plan {
            parts: parts.collect(),
            popularity_exponent,
            trend_exponent,
            rating_exponent,
            ratings,
        };
        let mut shares = blend.shares[first..].to_vec();
        if let Some(at) = ease
            && let (Part::Similarity(params), weight) = &mut plan.parts[at]
        {
            params.sharpening = Some(rounded((blend.weights[0] / *weight).min(1e6)));
            shares[at] += blend.shares[0];
        }
        let combine = |((holdout, terms), blank): (&(&Holdout, Vec<Recommender>), &Recommender)| {
            let mut model = blank.clone();
            terms.iter().zip(&blend.weights).for_each(|(term, &weight)| model.add(term, weight));
            plan.apply_exponents(&holdout.training, &mut model);
            model
        };
        let measured = self
            .measure(&Vec::from_iter(folds.iter().zip(&self.blanks).map(combine)), Judged::All)?;
        self.note(None, &measured, started);
        Ok(Some((plan, shares, measured)))
    }
}

/// A step up or down in one setting.
type Move = fn(&Part, bool) -> Option<Part>;

fn moves(part: &Part) -> Vec<Move> {
    fn penalty(part: &Part, is_up: bool) -> Option<Part> {
        Some(match part.clone() {
            Part::Factorisation(it) => {
                Part::Factorisation(Factorisation { lambda: scaled(it.lambda, 1.5, is_up), ..it })
            }
            Part::Similarity(it) => Part::Similarity(ItemSimilarity {
                lambda: Some(scaled(it.lambda, 2.5, is_up)?),
                ..it
            }),
            Part::Popular => return None,
        })
    }
    // The penalty keeps its proportion to the weight of an entry.
    fn confidence(part: &Part, is_up: bool) -> Option<Part> {
        let Part::Factorisation(params) = part.clone() else { return None };
        let (old, new) =
            (params.confidence?, scaled(params.confidence, 2.5, is_up).filter(|&it| it <= 1e4)?);
        let lambda = Some(rounded(params.lambda? * ((1.0 + new) / (1.0 + old)).powf(0.75)));
        Some(Part::Factorisation(Factorisation { confidence: Some(new), lambda, ..params }))
    }
    fn factors(part: &Part, is_up: bool) -> Option<Part> {
        let Part::Factorisation(params) = part.clone() else { return None };
        let factors = Some(if is_up { params.factors() * 2 } else { params.factors() / 2 });
        FACTORS
            .contains(&factors?)
            .then_some(Part::Factorisation(Factorisation { factors, ..params }))
    }
    match part {
        Part::Factorisation(_) => vec![penalty, confidence, factors],
        _ => vec![penalty],
    }
}

fn with_squared_links(model: &Recommender) -> Recommender {
    let mut squared = model.clone();
    for term in &mut squared.links {
        Arc::make_mut(&mut term.links)
            .values
            .iter_mut()
            .for_each(|link| *link = link.max(0.0).powi(2));
    }
    squared
}

impl Recommender {
    /// Adds the terms of `other`, which has weights of 1.
    fn add(&mut self, other: &Self, weight: f64) {
        self.popularity_weight += weight * other.popularity_weight;
        if let Some(term) = &other.factors {
            self.factors = Some(FactorTerm { weight, ..term.clone() });
        }
        self.links.extend(other.links.iter().map(|term| LinkTerm { weight, ..term.clone() }));
    }
}
