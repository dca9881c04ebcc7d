//! Who has which items: a log of events, gathered into one entry for each user and item.

use std::borrow::Cow;

use rayon::prelude::*;

use super::{RatingScale, SparseRows, sparse_rows::starts_of_groups};
use crate::{compute::Context, problem::Result};

/// The user of an event that is to be left out.
pub const NO_ID: u32 = u32::MAX;

/// The latest share of the interactions, from which an item's recent popularity is counted.
const RECENT_SHARE: f64 = 0.1;
/// Users are gathered in at most this many parts, each with a table of the items.
const PARTS: usize = 32;
/// A quantile is taken from about this many evenly spaced values.
const QUANTILE_SAMPLE: usize = 100_000;

/// A log, with an entry in each list for every event.
#[derive(Clone, Debug, Default)]
pub struct Events {
    pub users: Vec<u32>,
    pub items: Vec<u32>,
    /// Ratings, or how many times each event counts. Empty if each counts once.
    pub values: Vec<f32>,
    pub are_ratings: bool,
    /// Empty if the events have none. No time is NaN.
    pub times: Vec<f64>,
}

#[derive(Clone, Debug)]
pub struct Interactions {
    /// Each user's items in the order that they came, with their ratings or else their strengths.
    pub histories: SparseRows,
    /// When each entry first came; empty without times.
    pub times: Vec<f64>,
    pub items: usize,
    /// Set when the values are ratings.
    pub scale: Option<RatingScale>,
}

impl Interactions {
    /// Of repeated ratings the latest counts. Other repeats add up, and their total over the median
    /// one gives the [`strength`], whatever the unit.
    pub fn new(events: &Events, [users, items]: [usize; 2], context: &Context) -> Result<Self> {
        let kept = || (0..).zip(&events.users).filter(|&(_, &user)| user != NO_ID);
        let starts = starts_of_groups(kept().map(|(_, &user)| user), users);
        let (mut order, mut next) = (vec![0_u32; starts[users] as usize], starts.clone());
        for (event, &user) in kept() {
            order[next[user as usize] as usize] = event;
            next[user as usize] += 1;
        }
        let per_part = users.div_ceil(PARTS).max(1);
        let gather = |first: usize| {
            let starts = &starts[first..=users.min(first + per_part)];
            let logs = starts.windows(2).map(|ends| &order[ends[0] as usize..ends[1] as usize]);
            context.check().map(|()| events.gather(logs, items))
        };
        let parts: Result<Vec<_>> =
            (0..users).into_par_iter().step_by(per_part).map(gather).collect();
        let (parts, times): (Vec<_>, Vec<_>) = parts?.into_iter().unzip();
        let mut histories = SparseRows::stacked(parts);
        let scale = events.are_ratings.then(|| RatingScale::of(&histories.values));
        if scale.is_none() {
            let median = quantile(&histories.values, 0.5);
            histories
                .values
                .par_iter_mut()
                .for_each(|total| *total = strength(f64::from(*total) / median));
        }
        Ok(Self { histories, times: times.concat(), items, scale })
    }

    pub fn users(&self) -> usize {
        self.histories.rows()
    }

    pub fn has_times(&self) -> bool {
        !self.times.is_empty()
    }

    /// What lists are learnt from. Of ratings, those are the items that were liked.
    pub(super) fn strengths(&self) -> Cow<'_, SparseRows> {
        let Some(scale) = self.scale else { return Cow::Borrowed(&self.histories) };
        let liked = self.histories.iter().map(|history| {
            history.entries().filter(move |entry| scale.likes(entry.1)).map(|(item, _)| (item, 1.0))
        });
        Cow::Owned(liked.collect())
    }

    /// By item, the users who have it and did not dislike it.
    pub(super) fn counts(&self) -> Vec<f32> {
        self.counts_where(|_| true)
    }

    /// As [`Self::counts`], among the latest interactions. `None` without times.
    pub(super) fn recent_counts(&self) -> Option<Vec<f32>> {
        let since = self.has_times().then(|| quantile(&self.times, 1.0 - RECENT_SHARE))?;
        Some(self.counts_where(|entry| self.times[entry] >= since))
    }

    fn counts_where(&self, is_counted: impl Fn(usize) -> bool) -> Vec<f32> {
        let SparseRows { indices, values, .. } = &self.histories;
        let mut counts = vec![0_u32; self.items];
        for (entry, (&item, &value)) in indices.iter().zip(values.iter()).enumerate() {
            let is_liked = self.scale.is_none_or(|scale| scale.likes(value));
            counts[item as usize] += u32::from(is_liked && is_counted(entry));
        }
        counts.into_iter().map(|count| count as f32).collect()
    }
}

impl Events {
    /// The histories of users with these logs, and the time of each of their entries.
    fn gather<'a>(
        &self,
        logs: impl Iterator<Item = &'a [u32]>,
        items: usize,
    ) -> (SparseRows, Vec<f64>) {
        let (mut histories, mut times) = (SparseRows::default(), Vec::new());
        let (mut places, mut sorted) = (vec![NO_ID; items], Vec::new());
        let mut history: Vec<(u32, f64)> = Vec::new();
        for mut log in logs {
            if !self.times.is_empty() {
                log.clone_into(&mut sorted);
                sorted.sort_by(|&a, &b| self.times[a as usize].total_cmp(&self.times[b as usize]));
                log = &sorted;
            }
            for event in log.iter().map(|&event| event as usize) {
                let item = self.items[event];
                let value = self.values.get(event).map_or(1.0, |&value| f64::from(value));
                match history.get_mut(places[item as usize] as usize) {
                    Some((_, rating)) if self.are_ratings => *rating = value,
                    Some((_, total)) => *total += value,
                    None => {
                        places[item as usize] = history.len() as u32;
                        history.push((item, value));
                        times.extend(self.times.get(event));
                    }
                }
            }
            history.iter().for_each(|&(item, _)| places[item as usize] = NO_ID);
            histories.push(history.drain(..).map(|(item, value)| (item, value as f32)));
        }
        (histories, times)
    }
}

/// log₂(1 + `times`), for an item that a user chose so many times as much as is usual.
pub fn strength(times: f64) -> f32 {
    if times == 1.0 { 1.0 } else { (1.0 + times).log2() as f32 }
}

/// The value that about `share` of `values` lie below.
pub(super) fn quantile<T: Copy + Into<f64>>(values: &[T], share: f64) -> f64 {
    // An odd step does not fall in with histories of an even length.
    let step = (values.len() / QUANTILE_SAMPLE) | 1;
    let mut sample: Vec<f64> = values.iter().step_by(step).map(|&value| value.into()).collect();
    let Some(last) = sample.len().checked_sub(1) else { return f64::NAN };
    let rank = last.min((share * sample.len() as f64) as usize);
    *sample.select_nth_unstable_by(rank, f64::total_cmp).1
}
