//! How well lists and ratings match what users went on to choose.

use rayon::prelude::*;

use super::{Recommender, Row};
use crate::{compute::Context, problem::Result};

/// Lists are judged by their first ten items.
pub const LIST_LENGTH: usize = 10;

/// One user: what the recommender is told, and what it should find.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub history: Row<'a>,
    /// An index past the recommender's items is one that it cannot know.
    pub held: Row<'a>,
}

/// Figures for each case, so that two recommenders can be compared user by user.
#[derive(Clone, Debug, Default)]
pub struct Measured {
    /// The held-out interactions.
    pub rows: usize,
    /// These four have an entry for each case with a liked item. `ndcg` is the discounted gain of the
    /// list, over that of the best possible one.
    pub ndcg: Vec<f64>,
    pub precision: Vec<f64>,
    pub recall: Vec<f64>,
    pub hits: Vec<f64>,
    /// By place in the list, the cases that had a liked item there.
    pub hits_by_rank: [usize; LIST_LENGTH],
    /// By item, whether any list had it.
    listed: Vec<bool>,
    /// For ratings: each held-out one less its prediction.
    pub errors: Vec<f64>,
}

impl Case<'_> {
    /// The held-out items that a list should have, in ascending order.
    pub(super) fn relevant(&self, model: &Recommender) -> Vec<u32> {
        let is_liked = |value| model.ratings.as_ref().is_none_or(|it| it.scale.likes(value));
        let mut items =
            Vec::from_iter(self.held.entries().filter(|it| is_liked(it.1)).map(|it| it.0));
        items.sort_unstable();
        items
    }
}

fn discount(rank: usize) -> f64 {
    (rank as f64 + 2.0).log2().recip()
}

/// The discounted gain of the best possible list.
pub(super) fn ideal_gain(relevant: usize) -> f64 {
    (0..relevant.min(LIST_LENGTH)).map(discount).sum()
}

pub fn measure(model: &Recommender, cases: &[Case<'_>], context: &Context) -> Result<Measured> {
    measure_some(model, cases, Judged::All, context)
}

/// A search needs only one kind of figure at a time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Judged {
    Lists,
    Ratings,
    All,
}

impl Recommender {
    /// How the most popular items do, and the mean rating.
    pub fn measure_baseline(&self, cases: &[Case<'_>], context: &Context) -> Result<Measured> {
        let (popularity, ratings) = (self.popularity.clone(), self.ratings.clone());
        let popular = Self { popularity, popularity_weight: 1.0, ratings, ..Self::default() };
        let mut measured = measure_some(&popular, cases, Judged::Lists, context)?;
        if let Some(model) = &self.ratings {
            let held = cases.iter().flat_map(|case| case.held.values);
            measured.errors = held.map(|&rating| f64::from(rating) - model.scale.mean).collect();
        }
        Ok(measured)
    }
}

pub(super) fn measure_some(
    model: &Recommender,
    cases: &[Case<'_>],
    judged: Judged,
    context: &Context,
) -> Result<Measured> {
    let judge = |case: &Case<'_>| {
        context.check()?;
        let taste = model.taste(case.history);
        let relevant = if judged == Judged::Ratings { Vec::new() } else { case.relevant(model) };
        let rated = if judged == Judged::Lists { Row::default() } else { case.held };
        let list = if relevant.is_empty() { Vec::new() } else { taste.best(LIST_LENGTH) };
        let error = |(item, rating): (u32, f32)| {
            let known = Some(item as usize).filter(|&item| item < model.items());
            Some(f64::from(rating) - taste.rating(known)?)
        };
        Ok((list, relevant, Vec::from_iter(rated.entries().map_while(error))))
    };
    let rows = cases.iter().map(|case| case.held.len()).sum();
    let mut measured = Measured { rows, listed: vec![false; model.items()], ..Measured::default() };
    for (list, relevant, errors) in cases.par_iter().map(judge).collect::<Result<Vec<_>>>()? {
        measured.errors.extend(errors);
        if !relevant.is_empty() {
            measured.add_list(list.iter().map(|&(item, _)| item), &relevant);
        }
    }
    Ok(measured)
}

impl Measured {
    fn add_list(&mut self, list: impl Iterator<Item = u32>, relevant: &[u32]) {
        let (mut gain, mut hits) = (0.0, 0.0);
        for (rank, item) in list.enumerate() {
            self.listed[item as usize] = true;
            if relevant.binary_search(&item).is_ok() {
                (gain, hits) = (gain + discount(rank), hits + 1.0);
                self.hits_by_rank[rank] += 1;
            }
        }
        self.ndcg.push(gain / ideal_gain(relevant.len()));
        self.precision.push(hits / LIST_LENGTH as f64);
        self.recall.push(hits / relevant.len() as f64);
        self.hits.push(hits.min(1.0));
    }

    /// Adds the cases of another holdout. Coverage stays that of the first.
    pub(super) fn extend(&mut self, other: Self) {
        self.rows += other.rows;
        self.ndcg.extend(other.ndcg);
        self.precision.extend(other.precision);
        self.recall.extend(other.recall);
        self.hits.extend(other.hits);
        self.errors.extend(other.errors);
        self.hits_by_rank.iter_mut().zip(other.hits_by_rank).for_each(|(own, more)| *own += more);
        if self.listed.is_empty() {
            self.listed = other.listed;
        }
    }

    /// NaN without any values.
    pub fn mean(values: &[f64]) -> f64 {
        values.iter().sum::<f64>() / values.len() as f64
    }

    pub fn mean_ndcg(&self) -> f64 {
        Self::mean(&self.ndcg)
    }

    pub fn rmse(&self) -> f64 {
        (self.errors.iter().map(|error| error * error).sum::<f64>() / self.errors.len() as f64)
            .sqrt()
    }

    /// The share of the items that are in some list.
    pub fn coverage(&self) -> f64 {
        self.listed.iter().filter(|&&is_listed| is_listed).count() as f64 / self.listed.len() as f64
    }
}
