//! A category as numbers: each level's shrunken effect on the target.
//!
//! Trees and networks cannot learn a level from a few rows, but they can learn from this. The
//! effects are net of the other columns. A training row is given the effect that the rows of the
//! other folds show, since one that held its own target would look better than it is.

use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{
    Category, Features, Frame, Labels, Response, Source, Targets,
    backfit::{LevelEffects, RowLevels},
    category::UNSEEN,
};
use crate::{
    compute::{Context, Rows},
    learn::{Block, Packed},
    problem::Result,
    table::Input,
};

const FOLDS: usize = 5;
/// Rounds of backfitting. More would change the effects by less than their own noise.
const SWEEPS: usize = 4;
/// The most bins that a number is adjusted for in, and the rows that their edges come from.
const MOST_BINS: usize = 64;
const ROWS_FOR_EDGES: usize = 2048;
/// The most features that one category becomes. More classes than this share them.
pub(super) const MOST_WIDTH: usize = 16;

#[derive(Clone, Debug)]
pub struct TargetEncoding {
    /// Gives a cell its slot, and has no features of its own.
    pub category: Category,
    /// Slots × features. Over the training rows, each feature has a mean square of 1, or is 0.
    pub effects: Packed<f32>,
    /// Folds × slots × features: the effects without each fold's rows. They are not stored.
    pub(crate) out_of_fold: Vec<f32>,
}

fn fold_of(row: usize) -> usize {
    (xxh3_64(&(row as u64).to_le_bytes()) % FOLDS as u64) as usize
}

impl TargetEncoding {
    /// Encodes `categories`, net of each other and of the columns that `others` has.
    pub(super) fn fit_all(
        categories: Vec<Category>,
        others: &Features,
        (frame, rows): (&Frame<'_>, &Rows<'_>),
        (labels, response): (&Labels, Response),
        context: &Context,
    ) -> Result<Vec<Self>> {
        if categories.is_empty() {
            return Ok(Vec::new());
        }
        let is_encoded = |input| categories.iter().any(|category| category.input == input);
        let plain = others.categories.par_iter().filter(|other| !is_encoded(other.input));
        let numbers = others.numbers.par_iter().map(|number| binned(&number.source, frame, rows));
        let (targets, weights) = targets_and_weights(labels, response, rows);
        let model = AdditiveModel {
            plain: numbers.chain(plain.map(|other| levels(other, frame, rows))).collect(),
            encoded: categories.par_iter().map(|own| levels(own, frame, rows)).collect(),
            folds: rows.iter().map(|row| fold_of(row) as u8).collect(),
            weights,
        };
        let classes = match labels.targets {
            Targets::Classes(_) => targets.iter().map(|&class| class as usize + 1).max(),
            Targets::Numbers(_) | Targets::None => None,
        };
        let width = classes.filter(|&count| count > 2).map_or(1, |count| count.min(MOST_WIDTH));
        let fit = |feature| model.fit(aim_of(feature, &targets, classes), context);
        let by_feature: Vec<_> = (0..width).into_par_iter().map(fit).collect::<Result<_>>()?;
        let assemble = |(at, category): (usize, Category)| {
            let cells = 0..(1 + FOLDS) * category.slots();
            let tables = || by_feature.iter().map(move |tables| &tables[at]);
            let mut effects: Vec<f32> =
                cells.flat_map(|cell| tables().map(move |table| table[cell])).collect();
            let out_of_fold = effects.split_off(category.slots() * width);
            Self { category, effects: effects.into(), out_of_fold }
        };
        Ok(categories.into_iter().enumerate().map(assemble).collect())
    }

    /// The number of its features.
    pub fn width(&self) -> usize {
        self.effects.len() / self.category.slots()
    }

    pub(super) fn is_valid(&self, inputs: &[Input]) -> bool {
        self.category.is_valid(inputs)
            && self.category.slots() > 0
            && self.width() > 0
            && self.effects.len() == self.width() * self.category.slots()
            && self.effects.iter().all(|effect| effect.is_finite())
    }

    /// Writes one of its features for rows in these `slots`. Given the `training_rows` that they
    /// are, it writes their out-of-fold effects.
    pub(super) fn write(
        &self,
        feature: usize,
        slots: &[u32],
        training_rows: Option<&Rows<'_>>,
        out: &mut [f64],
    ) {
        let width = self.width();
        for (position, (out, &slot)) in out.iter_mut().zip(slots).enumerate() {
            let cell = || slot as usize * width + feature;
            *out = f64::from(match training_rows {
                _ if slot == UNSEEN => 0.0,
                Some(rows) => {
                    self.out_of_fold[fold_of(rows.get(position)) * self.effects.len() + cell()]
                }
                None => self.effects[cell()],
            });
        }
    }
}

/// As a solver sees them.
fn targets_and_weights(
    labels: &Labels,
    response: Response,
    rows: &Rows<'_>,
) -> (Vec<f64>, Vec<f64>) {
    let mut block = Block::default();
    block.reset(rows.len(), 0);
    labels.write(response, rows, &mut block);
    (block.target()[..rows.len()].to_vec(), block.weights()[..rows.len()].to_vec())
}

/// What one feature's effects are effects on: the target, or being in a class. Where classes
/// outnumber the features, each feature stands for another random half of them.
fn aim_of(feature: usize, targets: &[f64], classes: Option<usize>) -> Vec<f64> {
    // In this unit, squares cannot overflow.
    let unit = targets.iter().fold(f64::MIN_POSITIVE, |most, target| most.max(target.abs()));
    let aim = |&target: &f64| match classes {
        None | Some(..=2) => target / unit,
        Some(..=MOST_WIDTH) => f64::from(target as usize == feature),
        Some(_) => (xxh3_64_with_seed(&target.to_le_bytes(), feature as u64) & 1) as f64,
    };
    targets.iter().map(aim).collect()
}

/// A number as bins of about equal size, and one for its gaps.
fn binned(source: &Source, frame: &Frame<'_>, rows: &Rows<'_>) -> RowLevels<u8> {
    let mut values = vec![0.0; rows.len()];
    source.read(frame, rows, &mut values, |value| value);
    let sample = values.iter().step_by(rows.len().div_ceil(ROWS_FOR_EDGES));
    let mut sample: Vec<f64> = sample.copied().filter(|value| !value.is_nan()).collect();
    sample.sort_unstable_by(f64::total_cmp);
    let bins = (rows.len().isqrt() / 2).clamp(2, MOST_BINS);
    let edges: Vec<f64> =
        (0..bins).filter_map(|bin| sample.get(bin * sample.len() / bins).copied()).collect();
    let bin = |&value: &f64| {
        edges.partition_point(|&edge| edge < value) as u8 + u8::from(!value.is_nan())
    };
    RowLevels { of_row: values.iter().map(bin).collect(), levels: bins + 2 }
}

/// A category's slots, and one more for the cells that have none.
fn levels<L: TryFrom<u32> + Default>(
    category: &Category,
    frame: &Frame<'_>,
    rows: &Rows<'_>,
) -> RowLevels<L> {
    let mut slots = vec![0; rows.len()];
    category.read(frame, &category.bind(frame), rows, &mut slots);
    let level = |slot: u32| L::try_from(slot.min(category.slots() as u32)).unwrap_or_default();
    RowLevels { of_row: slots.into_iter().map(level).collect(), levels: category.slots() + 1 }
}

struct AdditiveModel {
    /// These have so few levels that a row's own target hardly shows in their effects.
    plain: Vec<RowLevels<u8>>,
    encoded: Vec<RowLevels<u32>>,
    folds: Vec<u8>,
    weights: Vec<f64>,
}

impl AdditiveModel {
    /// For each encoded factor, its slots' effects: from all rows, and then without each fold.
    fn fit(&self, mut residuals: Vec<f64>, context: &Context) -> Result<Vec<Vec<f32>>> {
        let mean = residuals.iter().sum::<f64>() / residuals.len() as f64;
        residuals.iter_mut().for_each(|residual| *residual -= mean);
        let mut plain: Vec<_> = self.plain.iter().map(|factor| factor.no_effects(0.0)).collect();
        let mut whole: Vec<_> = self.encoded.iter().map(|factor| factor.no_effects(0.0)).collect();
        for _ in 0..SWEEPS {
            for (factor, effects) in self.plain.iter().zip(&mut plain) {
                factor.refit(effects, (&mut residuals, &self.weights), true);
                context.check()?;
            }
            for (factor, effects) in self.encoded.iter().zip(&mut whole) {
                factor.refit(effects, (&mut residuals, &self.weights), true);
                context.check()?;
            }
        }
        for (factor, effects) in self.encoded.iter().zip(&whole) {
            let rows = factor.rows().zip(&mut residuals);
            rows.for_each(|(level, residual)| *residual += effects.of_level[level]);
        }
        let without = |fold| self.fit_without(fold, &whole, residuals.clone(), context);
        let parts: Vec<_> = (0..FOLDS as u8).into_par_iter().map(without).collect::<Result<_>>()?;
        let table = |(at, factor): (usize, &RowLevels<u32>)| {
            let squares: f64 = factor.rows().map(|level| whole[at].of_level[level].powi(2)).sum();
            let size = (squares / residuals.len() as f64).sqrt();
            let inverse = if size > 1e-12 { size.recip() } else { 0.0 };
            let fits = std::iter::once(&whole).chain(&parts);
            let cells = fits.flat_map(|fit| &fit[at].of_level[..factor.levels - 1]);
            cells.map(|effect| (effect * inverse) as f32).collect()
        };
        Ok(self.encoded.iter().enumerate().map(table).collect())
    }

    /// `residuals` are what the plain factors leave. The fit starts from nothing, because the
    /// `whole` one has seen the fold.
    fn fit_without(
        &self,
        fold: u8,
        whole: &[LevelEffects],
        mut residuals: Vec<f64>,
        context: &Context,
    ) -> Result<Vec<LevelEffects>> {
        let rows = self.weights.iter().zip(&self.folds);
        let weights: Vec<f64> =
            rows.map(|(weight, &own)| weight * f64::from(own != fold)).collect();
        let factors = self.encoded.iter().zip(whole);
        let mut fits: Vec<_> =
            factors.map(|(factor, fit)| factor.no_effects(fit.penalty)).collect();
        for _ in 0..SWEEPS.min(self.encoded.len() * self.encoded.len()) {
            for (factor, effects) in self.encoded.iter().zip(&mut fits) {
                factor.refit(effects, (&mut residuals, &weights), false);
                context.check()?;
            }
        }
        Ok(fits)
    }
}
