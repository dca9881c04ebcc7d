//! Setting some of users' items aside, to see whether a fit on the rest recommends them.

use rand::seq::{SliceRandom, index};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Case, Interactions, SparseRows, interactions::quantile};
use crate::compute::Context;

/// More users than this would make a score slower, and hardly more exact.
const MOST_USERS: usize = 10_000;
/// With fewer users, random holdouts are repeated, up to [`MOST_REPEATS`] times.
const ENOUGH_USERS: usize = 2500;
const MOST_REPEATS: usize = 4;
/// One moment can divide all histories if this many users, or half of all, have items on both sides.
const ENOUGH_USERS_ACROSS: usize = 500;

/// Which interactions were held out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = HeldOutInteractions)]
pub enum Split {
    /// A random share of each user's.
    Random,
    /// All after one moment.
    Latest,
    /// Each user's latest, because few users were active both before and after any one moment.
    LatestOfEachUser,
    /// Those of a second dataset.
    Dataset,
}

#[derive(Clone, Debug)]
pub struct Holdout {
    pub split: Split,
    pub training: Interactions,
    /// The users who are judged. Each has items in `training`, and a row in `held`.
    pub users: Vec<u32>,
    /// An index past the items of `training` stands for an item that it lacks.
    pub held: SparseRows,
}

impl Holdout {
    /// Holdouts of about `share` of the interactions. There are none if no user has two items.
    pub fn of(all: &Interactions, share: f64, context: &Context) -> Vec<Self> {
        let lengths = || all.histories.iter().map(|history| history.len());
        let divisible = lengths().filter(|&length| length > 1).count();
        let held = |length: usize| match length {
            0 | 1 => 0,
            _ => ((share * length as f64).round() as usize).clamp(1, length - 1),
        };
        if divisible == 0 {
            return Vec::new();
        }
        if all.has_times() {
            let moment = quantile(&all.times, 1.0 - share);
            let is_later = Vec::from_iter(all.times.iter().map(|&time| time > moment));
            if judged_users(all, &is_later).len() >= ENOUGH_USERS_ACROSS.min(divisible.div_ceil(2))
            {
                return vec![Self::new(all, &is_later, Split::Latest, context)];
            }
            let ends = lengths().flat_map(|all| (0..all).map(move |at| at >= all - held(all)));
            return vec![Self::new(all, &Vec::from_iter(ends), Split::LatestOfEachUser, context)];
        }
        let draw = |repeat: usize| {
            // Only judged users lose items, so that the fit stays close to the one on all rows.
            let (mut rng, mut is_held) =
                (context.rng(repeat as u64), vec![false; all.histories.entries()]);
            let users = (0..all.users()).filter(|&user| all.histories.span(user).len() > 1);
            for user in sample_users(users.collect(), context) {
                let own = &mut is_held[all.histories.span(user)];
                let count = held(own.len());
                own[..count].fill(true);
                own.shuffle(&mut rng);
            }
            Self::new(all, &is_held, Split::Random, context)
        };
        (0..repeats_for(divisible)).map(draw).collect()
    }

    /// `is_held` has a flag for each entry of the histories.
    pub fn new(all: &Interactions, is_held: &[bool], split: Split, context: &Context) -> Self {
        let part = |user: usize, side: bool| {
            let entries = all.histories.row(user).entries().zip(&is_held[all.histories.span(user)]);
            entries.filter(move |&(_, &is_held)| is_held == side).map(|(entry, _)| entry)
        };
        let times = all.times.iter().zip(is_held).filter(|&(_, &is_held)| !is_held);
        let training = Interactions {
            histories: (0..all.users()).map(|user| part(user, false)).collect(),
            times: times.map(|(&time, _)| time).collect(),
            ..*all
        };
        let users = sample_users(judged_users(all, is_held), context);
        let held = users.iter().map(|&user| part(user, true)).collect();
        Self { split, training, users: users.into_iter().map(|user| user as u32).collect(), held }
    }

    /// `new_items` has a row for each of `users`, with items that `all` does not give them.
    pub fn of_dataset(
        all: &Interactions,
        (users, new_items): (Vec<u32>, SparseRows),
        context: &Context,
    ) -> Self {
        let picked = sample_users((0..users.len()).collect(), context);
        let held = picked.iter().map(|&at| new_items.row(at).entries()).collect();
        let users = picked.into_iter().map(|at| users[at]).collect();
        Self { split: Split::Dataset, training: all.clone(), users, held }
    }

    pub fn cases(&self) -> Vec<Case<'_>> {
        let case =
            |(&user, held)| Case { history: self.training.histories.row(user as usize), held };
        self.users.iter().zip(self.held.iter()).map(case).collect()
    }
}

/// Those who have both held items and others.
fn judged_users(all: &Interactions, is_held: &[bool]) -> Vec<usize> {
    let has_both = |&user: &usize| {
        let own = &is_held[all.histories.span(user)];
        own.contains(&true) && own.contains(&false)
    };
    (0..all.users()).filter(has_both).collect()
}

/// How many random holdouts so many users get.
pub fn repeats_for(users: usize) -> usize {
    ENOUGH_USERS.div_ceil(users).min(MOST_REPEATS)
}

/// As many of `users` as a score needs, in their order.
pub fn sample_users(users: Vec<usize>, context: &Context) -> Vec<usize> {
    if users.len() <= MOST_USERS {
        return users;
    }
    let mut picked = index::sample(&mut context.rng(u64::MAX), users.len(), MOST_USERS).into_vec();
    picked.sort_unstable();
    picked.into_iter().map(|at| users[at]).collect()
}
