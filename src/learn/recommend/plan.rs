//! The settings of a whole recommender, and its fit with them.

use std::sync::Arc;

use super::{
    FactorTerm, Factorisation, Factors, Interactions, ItemFactors, ItemSimilarity, LinkTerm,
    RatingModel, RatingSettings, Recommender, Similarity, SparseRows, ease, factorisation::Ending,
    neighbours, ratings::RatingProblem,
};
use crate::{compute::Context, problem::Result};

/// The weight of a term that is only to order the items which the others say nothing of.
const FALLBACK: f64 = 1e-3;
/// With no held-out ratings to say otherwise, a standard deviation more multiplies a score by e^this.
const USUAL_RATING_EXPONENT: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub users: usize,
    pub items: usize,
    pub entries: usize,
}

impl Size {
    /// About the largest singular value of a matrix of this shape whose entries are random, of size 1.
    pub(super) fn noise(self) -> f64 {
        [self.users, self.items]
            .map(|rows| (self.entries.max(1) as f64 / rows as f64).sqrt())
            .iter()
            .sum()
    }

    fn of(strengths: &SparseRows, items: usize) -> Self {
        Self { users: strengths.rows(), items, entries: strengths.entries() }
    }
}

/// One way to score items.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Popular,
    Factorisation(Factorisation),
    Similarity(ItemSimilarity),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// Each with its weight. At most one is a factorisation.
    pub parts: Vec<(Part, f64)>,
    /// An item's boost is (1 + its users) to this power, times (1 + its recent users) to the next.
    pub popularity_exponent: f64,
    pub trend_exponent: f64,
    pub rating_exponent: f64,
    pub ratings: Option<RatingSettings>,
}

impl Part {
    /// With the defaults for these interactions filled in.
    pub(super) fn filled(&self, size: Size) -> Self {
        match self {
            Self::Popular => Self::Popular,
            Self::Factorisation(params) => Self::Factorisation(params.filled(size)),
            Self::Similarity(params) => Self::Similarity(params.filled(size)),
        }
    }

    /// Adds its term to `model`.
    pub(super) fn fit(
        &self,
        (model, weight): (&mut Recommender, f64),
        strengths: &SparseRows,
        context: &Context,
    ) -> Result<Ending> {
        let (data, size) = ((strengths, model.items()), Size::of(strengths, model.items()));
        match self {
            Self::Popular => {
                model.popularity_weight += weight;
                Ok(Ending::default())
            }
            Self::Factorisation(params) => {
                let (items, ending) = ItemFactors::fit(params, data, context)?;
                model.factors = Some(FactorTerm {
                    items: Arc::new(items),
                    weight,
                    half_life: params.half_life,
                });
                Ok(ending)
            }
            Self::Similarity(params) => {
                let (mut links, ending) = match params.method() {
                    Similarity::Ease => {
                        let limits = [params.items_for(size), params.links()];
                        ease::links(data, params.lambda_for(size), limits, context)?
                    }
                    Similarity::Neighbours => (
                        neighbours::links(data, params.half_life, params.links(), context)?,
                        Ending::default(),
                    ),
                };
                let sharpening = params.sharpening() as f32;
                links
                    .values
                    .iter_mut()
                    .for_each(|link| *link += sharpening * link.max(0.0).powi(2));
                model.links.push(LinkTerm {
                    links: Arc::new(links),
                    weight,
                    half_life: params.half_life,
                });
                Ok(ending)
            }
        }
    }

    /// An upper estimate of the bytes that its fit needs for a while, and of those that it keeps.
    fn memory(&self, size: Size) -> [u64; 2] {
        let [users, items, entries] =
            [size.users, size.items, size.entries].map(|count| count as u64);
        match self {
            Self::Popular => [0, 0],
            Self::Factorisation(params) => {
                let row = 4 * Factors::width_for(params.factors()) as u64 + 8;
                [8 * entries + users * row, items * row]
            }
            Self::Similarity(params) if params.method() == Similarity::Ease => {
                let chosen = params.items_for(size) as u64;
                let links = 8 * chosen * chosen.min(params.links() as u64);
                [8 * chosen * (chosen + 400) + 24 * entries + 2 * links, links]
            }
            Self::Similarity(params) => {
                let links = 8 * (items * items.min(params.links() as u64)).min(500 * entries);
                [8 * entries + 2 * links, links]
            }
        }
    }
}

impl Interactions {
    /// The size of what lists are learnt from.
    pub(super) fn size(&self) -> Size {
        let entries = self.counts().iter().map(|&count| count as usize).sum();
        Size { users: self.users(), items: self.items, entries }
    }

    /// A recommender with no terms yet.
    pub(super) fn blank_recommender(&self, ratings: Option<Arc<RatingModel>>) -> Recommender {
        let users = self.users() as f32;
        let popularity = self.counts().into_iter().map(|count| count / users).collect();
        Recommender { popularity, ratings, ..Recommender::default() }
    }

    /// By item: the logarithms that [`Plan::popularity_exponent`] and the next multiply, less their
    /// means over the interactions.
    pub(super) fn log_counts(&self) -> [Vec<f32>; 2] {
        let counts = self.counts();
        let total = counts.iter().map(|&count| f64::from(count)).sum::<f64>().max(1.0);
        let recent = self.recent_counts().unwrap_or_else(|| vec![0.0; self.items]);
        [&counts, &recent].map(|own| {
            let logs = || own.iter().map(|count| count.ln_1p());
            let mean =
                logs().zip(&counts).map(|(log, count)| f64::from(log * count)).sum::<f64>() / total;
            logs().map(|log| log - mean as f32).collect()
        })
    }
}

impl Plan {
    /// One algorithm, with what orders the items that it says nothing of.
    pub(super) fn of_one(part: &Part, size: Size, ratings: Option<RatingSettings>) -> Self {
        let mut parts = vec![(part.clone(), 1.0)];
        if let Part::Similarity(params) = part
            && params.method() == Similarity::Ease
            && params.items_for(size) < size.items
        {
            let neighbours =
                ItemSimilarity { links: Some(20), ..ItemSimilarity::of(Similarity::Neighbours) };
            parts.push((Part::Similarity(neighbours), FALLBACK));
        }
        let is_personal = *part != Part::Popular;
        parts.extend(is_personal.then_some((Part::Popular, FALLBACK * FALLBACK)));
        let rating_exponent =
            if is_personal && ratings.is_some() { USUAL_RATING_EXPONENT } else { 0.0 };
        Self { parts, rating_exponent, ratings, ..Self::default() }
    }

    /// The cost history is that of the ratings if there are any, and otherwise of the first part.
    pub fn fit(&self, training: &Interactions, context: &Context) -> Result<(Recommender, Ending)> {
        let steps = (self.parts.len() + usize::from(self.ratings.is_some())) as f64;
        let step = |at: usize| context.part(at as f64 / steps..(at + 1) as f64 / steps);
        let (mut model, mut ending) = self.fit_lists(training, None, &step)?;
        if let Some((settings, scale)) = self.ratings.zip(training.scale) {
            let context = step(self.parts.len());
            let (ratings, own) =
                RatingProblem::new(training, scale, &context)?.fit(settings, &context)?;
            ending = Ending { was_cut_short: own.was_cut_short || ending.was_cut_short, ..own };
            model.ratings = Some(Arc::new(ratings));
        }
        Ok((model, ending))
    }

    /// `step` gives the context of each part.
    pub(super) fn fit_lists(
        &self,
        training: &Interactions,
        ratings: Option<Arc<RatingModel>>,
        step: &dyn Fn(usize) -> Context,
    ) -> Result<(Recommender, Ending)> {
        let (mut model, strengths) = (training.blank_recommender(ratings), training.strengths());
        let mut ending = Ending::default();
        for (at, (part, weight)) in self.parts.iter().enumerate() {
            let context = if at == 0 { step(at) } else { step(at).recording_to(Arc::default()) };
            let own = part.fit((&mut model, *weight), &strengths, &context)?;
            ending = if at == 0 { own } else { ending };
        }
        self.apply_exponents(training, &mut model);
        Ok((model, ending))
    }

    pub(super) fn apply_exponents(&self, training: &Interactions, model: &mut Recommender) {
        model.rating_exponent = self.rating_exponent;
        let exponents = [self.popularity_exponent, self.trend_exponent].map(|it| it as f32);
        if exponents != [0.0; 2] {
            let [all, recent] = training.log_counts();
            let logs = all
                .iter()
                .zip(recent)
                .map(|(all, recent)| exponents[0] * all + exponents[1] * recent);
            model.boosts = logs.map(|log| log.clamp(-20.0, 20.0).exp()).collect();
        }
    }

    /// An upper estimate of the bytes that fitting these parts one after another allocates, with
    /// `copies` of what each keeps.
    pub fn memory(parts: &[Part], ratings: Option<&Factorisation>, size: Size, copies: u64) -> u64 {
        let of_ratings = ratings.map(|params| {
            let row = 4 * (RatingSettings::new(params, size).width() + Factors::LINE) as u64;
            [24 * size.entries as u64 + size.users as u64 * row, size.items as u64 * row]
        });
        let needs = Vec::from_iter(parts.iter().map(|part| part.memory(size)).chain(of_ratings));
        let passing = needs.iter().map(|need| need[0]).max().unwrap_or(0);
        passing + copies * needs.iter().map(|need| need[1]).sum::<u64>()
    }
}
