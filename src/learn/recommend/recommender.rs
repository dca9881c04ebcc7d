//! Scoring items for a history.
//!
//! score = (factors' product + links from the history + popularity) × the item's boost × e^(γ × rating),
//! where each term has a weight, and the predicted rating is standardised.

use std::{cell::OnceCell, sync::Arc};

use super::{ItemFactors, RatingModel, Row, SparseRows};
use crate::learn::{Packed, kernels::dot};

/// Far above what `auto` makes. It bounds the work of a model from an untrusted file.
const MOST_LINK_TERMS: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Recommender {
    /// By item, the share of users who have it and did not dislike it.
    pub popularity: Packed<f32>,
    pub popularity_weight: f64,
    pub factors: Option<FactorTerm>,
    pub links: Vec<LinkTerm>,
    /// By item; empty if all are 1.
    pub boosts: Packed<f32>,
    /// Set when histories hold ratings.
    pub ratings: Option<Arc<RatingModel>>,
    /// γ
    pub rating_exponent: f64,
}

#[derive(Clone, Debug)]
pub struct FactorTerm {
    pub items: Arc<ItemFactors>,
    pub weight: f64,
    /// The later items after which one of a history counts half.
    pub half_life: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct LinkTerm {
    /// From each item to others, in ascending order.
    pub links: Arc<SparseRows>,
    pub weight: f64,
    pub half_life: Option<f64>,
}

/// What a recommender makes of one history.
pub struct Taste<'a> {
    model: &'a Recommender,
    history: Row<'a>,
    /// The items that count for the lists, with their strengths.
    liked: (Vec<u32>, Vec<f32>),
    /// With the term's weight in it; empty without factors.
    vector: Vec<f32>,
    /// For each term of links, the weight of each liked item.
    link_weights: Vec<Vec<f32>>,
    /// The user's vector in the model of ratings.
    rater: OnceCell<Vec<f32>>,
}

/// What is left of an item's strength after `later` more items.
pub(super) fn fading(half_life: Option<f64>, later: usize) -> f32 {
    half_life.map_or(1.0, |half_life| (-(later as f64) / half_life).exp2() as f32)
}

impl Recommender {
    pub fn items(&self) -> usize {
        self.popularity.len()
    }

    /// `history` has the oldest item first, with ratings if the model is of ratings.
    pub fn taste<'a>(&'a self, history: Row<'a>) -> Taste<'a> {
        let liked: (Vec<u32>, Vec<f32>) = match &self.ratings {
            Some(model) => {
                history.entries().filter(|it| model.scale.likes(it.1)).map(|it| (it.0, 1.0)).unzip()
            }
            None => history.entries().unzip(),
        };
        let faded = |half_life: Option<f64>, weight: f64| {
            let ages = liked.1.iter().zip((0..liked.1.len()).rev());
            Vec::from_iter(
                ages.map(|(strength, later)| weight as f32 * strength * fading(half_life, later)),
            )
        };
        let vector = self.factors.as_ref().map_or_else(Vec::new, |term| {
            let strengths = Row { indices: &liked.0, values: &faded(term.half_life, 1.0) };
            term.items
                .user_vector(strengths)
                .iter()
                .map(|value| term.weight as f32 * value)
                .collect()
        });
        let link_weights =
            self.links.iter().map(|term| faded(term.half_life, term.weight)).collect();
        Taste { model: self, history, liked, vector, link_weights, rater: OnceCell::new() }
    }

    /// Roughly the nanoseconds that [`Self::taste`] and one score take for a history of this length.
    pub fn work_for_taste(&self, length: usize) -> usize {
        let widths = self.factors.iter().map(|term| term.items.factors.width);
        let width: usize =
            widths.chain(self.ratings.iter().map(|model| 2 * model.items.width)).sum();
        (length + 4) * (width + 30 * self.links.len() + 5)
    }

    /// Roughly the most nanoseconds that [`Taste::best`] adds to that.
    pub fn work_for_list(&self, length: usize) -> usize {
        let width = self.factors.as_ref().map_or(0, |term| term.items.factors.width);
        self.items() * (2 + width / 16) + 200 * length * self.links.len()
    }

    /// Whether a model from an untrusted file can be used without a panic.
    pub fn is_valid(&self) -> bool {
        let items = self.items();
        let is_half_life = |half_life: Option<f64>| half_life.is_none_or(|items| items > 0.0);
        let are_links = |term: &LinkTerm| {
            term.links.is_valid(items, items)
                && term.links.iter().all(|row| row.indices.is_sorted_by(|a, b| a < b))
                && is_half_life(term.half_life)
        };
        self.popularity.iter().all(|share| (0.0..=1.0).contains(share))
            && self
                .factors
                .iter()
                .all(|term| term.items.is_valid(items) && is_half_life(term.half_life))
            && self.links.len() <= MOST_LINK_TERMS
            && self.links.iter().all(are_links)
            && (self.boosts.is_empty() || self.boosts.len() == items)
            && self.boosts.iter().all(|&boost| boost > 0.0 && boost.is_finite())
            && self.ratings.iter().all(|model| model.is_valid(items))
    }

    pub fn bytes(&self) -> usize {
        self.popularity.bytes()
            + self.boosts.bytes()
            + self.factors.as_ref().map_or(0, |term| term.items.bytes())
            + self.links.iter().map(|term| term.links.bytes()).sum::<usize>()
            + self.ratings.as_ref().map_or(0, |model| model.bytes())
    }
}

impl Taste<'_> {
    /// The predicted rating, if the model is of ratings. `item` is `None` if training lacked it.
    pub fn rating(&self, item: Option<usize>) -> Option<f64> {
        let model = self.model.ratings.as_ref()?;
        Some(model.rating(self.rater.get_or_init(|| model.user_vector(self.history)), item))
    }

    pub fn score(&self, item: usize) -> f32 {
        let mut linked = 0.0;
        self.for_each_link_row(|links, weight| {
            if let Ok(at) = links.indices.binary_search(&(item as u32)) {
                linked += weight * links.values[at];
            }
        });
        self.score_with(item, linked)
    }

    /// By item, the sum of the links from the history.
    pub(super) fn linked(&self) -> Vec<f32> {
        let mut sums = vec![0.0; self.model.items()];
        self.for_each_link_row(|links, weight| {
            links.entries().for_each(|(item, link)| sums[item as usize] += weight * link);
        });
        sums
    }

    pub(super) fn score_with(&self, item: usize, linked: f32) -> f32 {
        let (popularity_weight, boosts) = self.item_terms();
        let product = self
            .model
            .factors
            .as_ref()
            .map_or(0.0, |term| dot(&self.vector, term.items.factors.row(item)));
        let sum = linked + popularity_weight * self.model.popularity[item] + product;
        let by_rating = if self.weighs_ratings() { self.rating(Some(item)) } else { None };
        sum * boosts.get(item).unwrap_or(&1.0)
            * by_rating.map_or(1.0, |rating| self.multiplier(rating))
    }

    /// The `count` best items that the history lacks, the best first.
    pub fn best(&self, count: usize) -> Vec<(u32, f32)> {
        self.best_with(&mut self.linked(), count)
    }

    /// As [`Self::best`], from [`Self::linked`], in which it marks the history's items.
    ///
    /// A product of vectors is at most that of their lengths, and most items' are short. So most
    /// items are ruled out without reading their factors, and the result is still exact.
    pub(super) fn best_with(&self, linked: &mut [f32], count: usize) -> Vec<(u32, f32)> {
        self.history.indices.iter().for_each(|&item| linked[item as usize] = f32::NEG_INFINITY);
        let (popularity_weight, boosts) = self.item_terms();
        let norms = self.model.factors.as_ref().map_or(&[][..], |term| term.items.norms());
        // The margin is for rounding.
        let length = 1.001 * dot(&self.vector, &self.vector).sqrt();
        let multipliers = match self.model.ratings.as_ref().filter(|_| self.weighs_ratings()) {
            Some(model) => model.scale.range.map(|end| self.multiplier(end)),
            None => [1.0; 2],
        };
        let by_rank = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        let (mut best, mut least) = (Vec::new(), f32::NEG_INFINITY);
        for (item, (&linked, popularity)) in
            linked.iter().zip(self.model.popularity.iter()).enumerate()
        {
            let most =
                linked + popularity_weight * popularity + length * norms.get(item).unwrap_or(&0.0);
            let most = most * boosts.get(item).unwrap_or(&1.0);
            if most * multipliers[0] <= least && most * multipliers[1] <= least {
                continue;
            }
            let score = self.score_with(item, linked);
            if score > least && score.is_finite() {
                best.push((item as u32, score));
            }
            if best.len() > 2 * count {
                least = best.select_nth_unstable_by(count, by_rank).1.1;
                best.truncate(count);
            }
        }
        best.sort_unstable_by(by_rank);
        best.truncate(count);
        best
    }

    /// Without a liked item, popularity is all there is to go by.
    pub fn is_personal(&self) -> bool {
        !self.liked.0.is_empty()
    }

    /// The weight of popularity, and the boosts.
    fn item_terms(&self) -> (f32, &[f32]) {
        match self.is_personal() {
            true => (self.model.popularity_weight as f32, &self.model.boosts),
            false => (1.0, &[]),
        }
    }

    fn weighs_ratings(&self) -> bool {
        self.model.rating_exponent != 0.0 && !self.history.is_empty()
    }

    fn multiplier(&self, rating: f64) -> f32 {
        let standardised =
            self.model.ratings.as_ref().map_or(0.0, |model| model.scale.standardised(rating));
        (self.model.rating_exponent as f32 * standardised).clamp(-30.0, 30.0).exp()
    }

    fn for_each_link_row(&self, mut visit: impl FnMut(Row<'_>, f32)) {
        for (term, weights) in self.model.links.iter().zip(&self.link_weights) {
            for (&item, &weight) in
                self.liked.0.iter().zip(weights).filter(|(_, it)| it.is_normal())
            {
                visit(term.links.row(item as usize), weight);
            }
        }
    }
}
