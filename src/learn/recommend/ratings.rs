//! Predicting ratings by alternating least squares.
//!
//! A standardised rating is the product of a user's vector and an item's:
//!
//! | | 0 | 1 | Then | Then | Last |
//! |---|---|---|---|---|---|
//! | User | bias | 1 | own traits | weights of items' traits | factors |
//! | Item | 1 | bias | weights of users' traits | own traits | factors |
//!
//! Traits come from who rated what, whatever the rating: a small factorisation of that, and the
//! number of ratings. They are fixed beforehand. What people choose to rate says much of what they
//! like, and it is known even of those with few ratings.

use std::ops::Range;

use rayon::prelude::*;

use super::{
    Factorisation, Factors, Interactions, ItemFactors, Row, Size, SparseRows,
    factorisation::Ending,
    params::rounded,
    row_solver::{RowSolver, Weighting},
};
use crate::{
    compute::Context,
    learn::{Packed, kernels::dot},
    problem::Result,
};

const TRAIT_FACTORS: usize = 14;
const TRAITS: usize = TRAIT_FACTORS + 1;
const USER_TRAITS: Range<usize> = 2..2 + TRAITS;
const ITEM_TRAITS: Range<usize> = 2 + TRAITS..2 + 2 * TRAITS;
const FIRST_FACTOR: usize = ITEM_TRAITS.end;
/// A bias is shrunk as if by this many more ratings at the mean.
const BIAS_PENALTY: f64 = 4.0;
/// Added to a count of ratings before its root scales a penalty, so that few ratings keep some.
const PRIOR_COUNT: f64 = 10.0;
const RATINGS: Weighting = Weighting { weight: [1.0, 0.0], target: [0.0, 1.0] };

/// What the training ratings were like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RatingScale {
    pub mean: f64,
    pub sd: f64,
    pub range: [f64; 2],
}

impl RatingScale {
    pub(super) fn of(ratings: &[f32]) -> Self {
        let (all, count) =
            (|| ratings.iter().map(|&it| f64::from(it)), ratings.len().max(1) as f64);
        let range = [all().reduce(f64::min), all().reduce(f64::max)].map(|end| end.unwrap_or(0.0));
        let mean = (all().sum::<f64>() / count).clamp(range[0], range[1]);
        let sd = (all().map(|rating| (rating - mean).powi(2)).sum::<f64>() / count).sqrt();
        Self { mean, sd: if sd > 0.0 { sd } else { 1.0 }, range }
    }

    pub fn likes(self, rating: f32) -> bool {
        f64::from(rating) >= self.mean
    }

    /// The rating that an item in a basket is taken to have.
    pub fn of_a_liked_item(self) -> f32 {
        (self.mean + self.sd).min(self.range[1]) as f32
    }

    pub(super) fn standardised(self, rating: f64) -> f32 {
        ((rating - self.mean) / self.sd) as f32
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RatingSettings {
    pub factors: usize,
    /// The penalty of the factors, for a row with the mean number of ratings.
    pub lambda: f64,
    /// The penalty of the weights of traits; `None` does without traits.
    pub trait_lambda: Option<f64>,
    pub bias_lambda: f64,
    pub iterations: usize,
}

impl RatingSettings {
    pub(super) fn new(params: &Factorisation, size: Size) -> Self {
        // Factors weaker than λ vanish, and noise in standardised ratings has about this strength.
        let lambda = params.lambda.unwrap_or_else(|| rounded(0.6 * size.noise()));
        Self {
            factors: params.factors.unwrap_or(32),
            lambda,
            trait_lambda: Some(150.0),
            bias_lambda: BIAS_PENALTY,
            iterations: params.iterations(),
        }
    }

    pub(super) fn biases_alone(self) -> Self {
        Self { factors: 0, trait_lambda: None, ..self }
    }

    pub fn is_biases_alone(self) -> bool {
        self.factors == 0 && self.trait_lambda.is_none()
    }

    pub(super) fn width(self) -> usize {
        Factors::width_for(FIRST_FACTOR + self.factors)
    }

    /// By column: a row's penalty is this, times the root of its count for the factors. 0 is fixed.
    fn penalties(self, (bias, weights): (usize, Range<usize>), mean_count: f64) -> Vec<f32> {
        let mut penalties = vec![0.0; self.width()];
        penalties[bias] = self.bias_lambda as f32;
        penalties[weights].fill(self.trait_lambda.unwrap_or(0.0) as f32);
        let per_root = self.lambda / (mean_count + PRIOR_COUNT).sqrt();
        penalties[FIRST_FACTOR..][..self.factors].fill((per_root as f32).max(1e-6));
        penalties
    }
}

#[derive(Clone, Debug)]
pub struct RatingModel {
    pub scale: RatingScale,
    pub items: Factors,
    /// The factorisation of who rated what.
    pub choices: ItemFactors,
    /// The mean of the logarithm of a user's number of ratings.
    pub usual_activity: f64,
    /// A user's, as [`RatingSettings::penalties`] gives them.
    pub penalties: Packed<f32>,
}

/// Standardised ratings with their traits, ready to be fitted with any settings.
pub(super) struct RatingProblem {
    scale: RatingScale,
    by_user: SparseRows,
    by_item: SparseRows,
    choices: ItemFactors,
    user_traits: Factors,
    usual_activity: [f64; 2],
}

impl RatingProblem {
    pub fn new(training: &Interactions, scale: RatingScale, context: &Context) -> Result<Self> {
        let mut by_user = training.histories.clone();
        by_user.values.fill(1.0);
        let params = Factorisation {
            factors: Some(TRAIT_FACTORS),
            iterations: Some(8),
            ..Default::default()
        };
        let (choices, _) = ItemFactors::fit(&params, (&by_user, training.items), &context.quiet())?;
        let pairs = by_user.values.iter_mut().zip(training.histories.values.iter());
        pairs.for_each(|(value, &rating)| *value = scale.standardised(rating.into()));
        let by_item = by_user.transposed(training.items);
        let usual_activity = [&by_user, &by_item].map(|side| {
            let total: f64 = side.iter().map(|row| row.len() as f64 * activity(row.len())).sum();
            total / side.entries().max(1) as f64
        });
        let mut user_traits = Factors::zeros(by_user.rows(), TRAITS);
        let rows = user_traits.cells.par_chunks_mut(Factors::width_for(TRAITS)).enumerate();
        rows.for_each(|(user, traits)| {
            write_user_traits(&choices, by_user.row(user).indices, usual_activity[0], traits);
        });
        context.check()?;
        Ok(Self { scale, by_user, by_item, choices, user_traits, usual_activity })
    }

    pub fn fit(
        &self,
        settings: RatingSettings,
        context: &Context,
    ) -> Result<(RatingModel, Ending)> {
        let Self { by_user, by_item, .. } = self;
        let [mut users, mut items] =
            [by_user, by_item].map(|side| Factors::zeros(side.rows(), settings.width()));
        for (vector, traits) in users.iter_mut().zip(self.user_traits.iter()) {
            vector[1] = 1.0;
            vector[USER_TRAITS].copy_from_slice(&traits[..TRAITS]);
        }
        for ((vector, choice), ratings) in
            items.iter_mut().zip(self.choices.factors.iter()).zip(by_item.iter())
        {
            vector[0] = 1.0;
            write_traits(choice, ratings.len(), self.usual_activity[1], &mut vector[ITEM_TRAITS]);
        }
        items.randomise(FIRST_FACTOR..FIRST_FACTOR + settings.factors, 0.1, context);
        let mean_count = |side: &SparseRows| side.entries() as f64 / side.rows() as f64;
        let of_users = settings.penalties((0, ITEM_TRAITS), mean_count(by_user));
        let of_items = settings.penalties((1, USER_TRAITS), mean_count(by_item));

        let constant: f64 = by_user.values.iter().map(|&rating| f64::from(rating).powi(2)).sum();
        let mean = |objective: f64| (constant + objective) / by_user.entries().max(1) as f64;
        let start = mean(total_penalty(&items, by_item, &of_items, context)?);
        let ending = Ending::of(settings.iterations, start, context, || {
            improve((&mut users, by_user), (&items, by_item), &of_users, context)?;
            let objective = improve((&mut items, by_item), (&users, by_user), &of_items, context)?;
            Ok(mean(objective + total_penalty(&users, by_user, &of_users, context)?))
        })?;
        let model = RatingModel {
            scale: self.scale,
            items,
            choices: self.choices.clone(),
            usual_activity: self.usual_activity[0],
            penalties: of_users.into(),
        };
        Ok((model, ending))
    }
}

impl RatingModel {
    /// The vector of a user who gave these ratings.
    pub(super) fn user_vector(&self, ratings: Row<'_>) -> Vec<f32> {
        let mut vector = vec![0.0; self.items.width];
        vector[1] = 1.0;
        write_user_traits(
            &self.choices,
            ratings.indices,
            self.usual_activity,
            &mut vector[USER_TRAITS],
        );
        let standardised = ratings.values.iter().map(|&it| self.scale.standardised(it.into()));
        let (values, mut squares) = (Vec::from_iter(standardised), vec![0.0; self.items.width]);
        for &item in ratings.indices {
            squares
                .iter_mut()
                .zip(self.items.row(item as usize))
                .for_each(|(sum, y)| *sum += y * y);
        }
        let mut solver = RowSolver::new(&self.items, RATINGS);
        prepare(&self.penalties, ratings.len(), (&squares, 1.0), &mut solver);
        solver.solve(Row { values: &values, ..ratings }, &mut vector);
        vector
    }

    /// An item that training lacked gets the user's bias alone.
    pub(super) fn rating(&self, user: &[f32], item: Option<usize>) -> f64 {
        let standardised = item.map_or(user[0], |item| dot(user, self.items.row(item)));
        let RatingScale { mean, sd, range } = self.scale;
        (mean + sd * f64::from(standardised)).clamp(range[0], range[1])
    }

    pub(super) fn is_valid(&self, items: usize) -> bool {
        let RatingScale { mean, sd, range } = self.scale;
        (range[0]..=range[1]).contains(&mean)
            && sd > 0.0
            && self.items.rows() == items
            && self.items.width >= FIRST_FACTOR
            && self.penalties.len() == self.items.width
            && self.penalties.iter().all(|penalty| (0.0..f32::INFINITY).contains(penalty))
            && self.choices.is_valid(items)
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(self.items.cells()) + self.choices.bytes()
    }
}

fn activity(ratings: usize) -> f64 {
    (ratings as f64).ln_1p()
}

fn write_user_traits(
    choices: &ItemFactors,
    rated: &[u32],
    usual_activity: f64,
    traits: &mut [f32],
) {
    let vector = choices.user_vector(Row { indices: rated, values: &vec![1.0; rated.len()] });
    write_traits(&vector, rated.len(), usual_activity, traits);
}

/// The direction of `vector` says what kind of user or item it is. Its length only repeats the count.
fn write_traits(vector: &[f32], count: usize, usual_activity: f64, traits: &mut [f32]) {
    let length = dot(vector, vector).sqrt();
    if length.is_normal() {
        let factor = (TRAIT_FACTORS as f32).sqrt() / length;
        traits
            .iter_mut()
            .zip(&vector[..TRAIT_FACTORS])
            .for_each(|(out, value)| *out = factor * value);
    }
    if count > 0 {
        traits[TRAIT_FACTORS] = 2.0 * (activity(count) - usual_activity) as f32;
    }
}

fn penalty_growth(count: usize) -> f32 {
    (count as f64 + PRIOR_COUNT).sqrt() as f32
}

/// `squares` times `factor` is about the sum of squares of each column over the row's entries.
fn prepare(
    penalties: &[f32],
    count: usize,
    (squares, factor): (&[f32], f32),
    solver: &mut RowSolver<'_>,
) {
    let growth = penalty_growth(count);
    solver.diagonal.copy_from_slice(penalties);
    solver.diagonal[FIRST_FACTOR..].iter_mut().for_each(|penalty| *penalty *= growth);
    for (inverse, (&penalty, square)) in
        solver.preconditioner.iter_mut().zip(solver.diagonal.iter().zip(squares))
    {
        *inverse = if penalty > 0.0 { (penalty + factor * square).recip() } else { 0.0 };
    }
}

fn improve(
    (own, entries): (&mut Factors, &SparseRows),
    (others, their_entries): (&Factors, &SparseRows),
    penalties: &[f32],
    context: &Context,
) -> Result<f64> {
    let squares = others.mean_squares(their_entries, context)?;
    let prepare_row = |row: Row<'_>, solver: &mut RowSolver<'_>| {
        prepare(penalties, row.len(), (&squares, row.len() as f32), solver);
    };
    own.improve((entries, others), RATINGS, &prepare_row, context)
}

fn total_penalty(
    side: &Factors,
    entries: &SparseRows,
    penalties: &[f32],
    context: &Context,
) -> Result<f64> {
    let plain = side.weighted_squares(|_| 1.0, context)?;
    let grown = side.weighted_squares(|row| penalty_growth(entries.span(row).len()), context)?;
    let squares = plain[..FIRST_FACTOR].iter().chain(&grown[FIRST_FACTOR..]);
    Ok(squares.zip(penalties).map(|(square, &penalty)| square * f64::from(penalty)).sum())
}
