//! Fitting target encodings: an additive model of the target, with a shrunken effect for each level.
//!
//! The effects are net of the other columns. The same model shows which whole numbers are codes, and
//! which pairs of categories act together: their levels differ in what it leaves unexplained.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    Category, Features, Frame, Labels, Layout, LevelCounts, Response, Source, TargetEncoding,
    Targets,
    backfit::{LevelEffects, RowLevels},
    category::MOST_LEVELS,
    number::bin,
    target_encoding::{FOLDS, MOST_PAIRS, MOST_WIDTH, OutOfFold, fold_of},
};
use crate::{
    compute::{Context, Rows},
    learn::Block,
    problem::Result,
};

/// Rounds of backfitting. More would change the effects by less than their own noise.
const SWEEPS: usize = 4;
/// The most bins that a number is adjusted for in, and the rows that their edges come from.
const MOST_BINS: usize = 64;
const SAMPLED_ROWS: usize = 2048;
/// The most numbers that are tried as codes, and the most categories whose pairs are tried.
const MOST_CODES: usize = 16;
const MOST_PAIRED: usize = 10;
/// With fewer values or pairs, a tree or a network finds the effect of each by itself.
const LEAST_LEVELS: usize = 32;
/// A pair may have a level for each row, and its effects must stay small beside the table.
const MOST_PAIR_LEVELS: usize = 100_000;
/// The standard errors by which levels must differ. Chance passes it once in some hundred tries.
const LEAST_EVIDENCE: f64 = 3.0;
/// Among many classes, levels are judged by this many.
const JUDGED_CLASSES: usize = 3;

/// Encodes `categories`, net of each other and of the columns that `others` has. If it `generates`,
/// it adds the codes and pairs that earn it, and each level's count as a last feature.
pub(super) fn fit_encodings(
    (categories, generates): (Vec<Category>, bool),
    others: &Features,
    (frame, rows): (&Frame<'_>, &Rows<'_>),
    (labels, response): (&Labels, Response),
    context: &Context,
) -> Result<Vec<TargetEncoding>> {
    let is_encoded = |other: &&Category| categories.iter().any(|own| own.input == other.input);
    let plain: Vec<&Category> = others.categories.iter().filter(|it| !is_encoded(it)).collect();
    let numbers = others.numbers.iter().filter(|_| generates);
    let codes = numbers.filter_map(|number| as_codes(&number.source, frame, rows));
    let codes: Vec<TargetEncoding> = codes.take(MOST_CODES).map(TargetEncoding::of).collect();
    if categories.is_empty() && codes.is_empty() && !(generates && plain.len() > 1) {
        return Ok(Vec::new());
    }
    let numbers = others.numbers.par_iter().map(|number| binned(&number.source, frame, rows));
    let slots_of = |&other: &&Category| levels(&TargetEncoding::of(other.clone()), frame, rows);
    let (targets, weights) = targets_and_weights(labels, response, rows);
    let mut model = AdditiveModel {
        plain: numbers.chain(plain.par_iter().map(slots_of)).collect(),
        encoded: Vec::new(),
        folds: rows.iter().map(|row| fold_of(row, context.seed()) as u8).collect(),
        weights,
    };
    let classes = matches!(labels.targets, Targets::Classes(_)).then(|| labels.classes_among(rows));
    let width = classes.filter(|&count| count > 2).map_or(1, |count| count.min(MOST_WIDTH));
    let aim = |feature| aim_of(feature, &targets, classes);
    let mut encodings: Vec<_> = categories.into_iter().map(TargetEncoding::of).collect();
    model.encoded = encodings.par_iter().map(|own| levels(own, frame, rows)).collect();
    let mut pairs = Vec::new();
    if generates {
        let aims: Vec<Vec<f64>> = (0..width.min(JUDGED_CLASSES)).map(aim).collect();
        let sure = model.convincing(codes.clone(), &aims, (frame, rows), context)?;
        model.encoded.extend(sure.iter().map(|own| levels(own, frame, rows)));
        encodings.extend(sure);
        // Numbers that did not convince as codes come last, since they may act only in a pair.
        let known = Vec::from_iter(encodings.iter().map(|own| &own.category).chain(plain));
        let is_new = |code: &&Category| known.iter().all(|own| own.input != code.input);
        let doubtful = codes.iter().map(|own| &own.category).filter(is_new);
        let singles = known.iter().copied().chain(doubtful).filter(|own| own.part.is_none());
        let singles: Vec<_> = singles.take(MOST_PAIRED).collect();
        let places =
            (0..singles.len()).into_par_iter().flat_map_iter(|b| (0..b).map(move |a| (a, b)));
        let pair = |(a, b): (usize, usize)| {
            context.check().ok()?;
            TargetEncoding::of_pair(singles[a], singles[b], (frame, rows))
        };
        let suits =
            |pair: &TargetEncoding| (LEAST_LEVELS..=MOST_PAIR_LEVELS).contains(&pair.slots());
        let tried = places.filter_map(pair).filter(suits).collect();
        context.check()?;
        pairs = model.convincing(tried, &aims, (frame, rows), context)?;
    }
    let features_of = |model: &AdditiveModel, encodings: &mut [TargetEncoding]| -> Result<()> {
        let fit = |feature| model.fit(aim(feature), context);
        let mut by_feature: Vec<_> = (0..width).into_par_iter().map(fit).collect::<Result<_>>()?;
        by_feature.extend(generates.then(|| model.counts()));
        fill_in(encodings, &by_feature, context.seed());
        Ok(())
    };
    if !encodings.is_empty() {
        features_of(&model, &mut encodings)?;
    }
    // Pairs overlap so much that their net effects would each say little, so each is fitted alone.
    pairs.par_chunks_mut(1).try_for_each(|pair| {
        let (encoded, weights) = (vec![levels(&pair[0], frame, rows)], model.weights.clone());
        let alone =
            AdditiveModel { plain: Vec::new(), encoded, folds: model.folds.clone(), weights };
        features_of(&alone, pair)
    })?;
    encodings.extend(pairs);
    Ok(encodings)
}

/// `by_feature` has a table for each encoding: its slots' values, and then those without each fold.
fn fill_in(encodings: &mut [TargetEncoding], by_feature: &[Vec<Vec<f32>>], seed: u64) {
    for (at, encoding) in encodings.iter_mut().enumerate() {
        let tables = || by_feature.iter().map(move |tables| &tables[at]);
        let cells = 0..(1 + FOLDS) * encoding.slots();
        let mut effects: Vec<f32> =
            cells.flat_map(|cell| tables().map(move |table| table[cell])).collect();
        let by_fold = effects.split_off(encoding.slots() * by_feature.len());
        encoding.out_of_fold = OutOfFold { seed, effects: by_fold };
        encoding.effects = effects.into();
    }
}

/// A column of many whole numbers that repeat, as a category.
fn as_codes(source: &Source, frame: &Frame<'_>, rows: &Rows<'_>) -> Option<Category> {
    let &Source::Input(input) = source else { return None };
    let sample = source.sorted_sample(frame, rows, SAMPLED_ROWS);
    let values = sample.chunk_by(|a, b| a == b).count();
    let could_be = (LEAST_LEVELS..sample.len() * 9 / 10).contains(&values)
        && sample.iter().all(|&value| f64::from(value as u32) == value);
    let counts = could_be.then(|| LevelCounts::new(frame, (input, None), rows))?;
    Some(counts.keep(1, MOST_LEVELS, Layout::Sparse)).filter(|own| own.whole_numbers().is_some())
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
    let bins = (rows.len().isqrt() / 2).clamp(2, MOST_BINS);
    let sample = source.sorted_sample(frame, rows, SAMPLED_ROWS);
    RowLevels { of_row: bin(&values, &sample, bins), levels: bins + 2 }
}

/// An encoding's slots, and one more for the cells that have none.
fn levels<L: TryFrom<u32> + Default>(
    encoding: &TargetEncoding,
    frame: &Frame<'_>,
    rows: &Rows<'_>,
) -> RowLevels<L> {
    let mut slots = vec![0; rows.len()];
    encoding.read(frame, &encoding.bind(frame), rows, &mut slots);
    let level = |slot: u32| L::try_from(slot.min(encoding.slots() as u32)).unwrap_or_default();
    RowLevels { of_row: slots.into_iter().map(level).collect(), levels: encoding.slots() + 1 }
}

struct AdditiveModel {
    /// These have so few levels that a row's own target hardly shows in their effects.
    plain: Vec<RowLevels<u8>>,
    encoded: Vec<RowLevels<u32>>,
    folds: Vec<u8>,
    weights: Vec<f64>,
}

impl AdditiveModel {
    /// Those of the `tried` encodings that explain what this model does not, the surest first.
    fn convincing(
        &self,
        tried: Vec<TargetEncoding>,
        aims: &[Vec<f64>],
        (frame, rows): (&Frame<'_>, &Rows<'_>),
        context: &Context,
    ) -> Result<Vec<TargetEncoding>> {
        if tried.is_empty() {
            return Ok(tried);
        }
        let left = |aim: &Vec<f64>| {
            let residuals = self.backfit(aim.clone(), context)?.1.into_iter().zip(&self.weights);
            Ok(residuals.map(|(residual, weight)| residual * weight).collect())
        };
        let residuals: Vec<Vec<f64>> = aims.par_iter().map(left).collect::<Result<_>>()?;
        let rate = |encoding: TargetEncoding| {
            let factor: RowLevels<u32> = levels(&encoding, frame, rows);
            let finer = encoding.categories().max_by_key(|own| own.slots());
            let finer = finer.filter(|_| encoding.pairing.is_some());
            let within = finer.map(|own| levels(&TargetEncoding::of(own.clone()), frame, rows));
            let sum: f64 = residuals.iter().map(|own| factor.evidence(within.as_ref(), own)).sum();
            let evidence = sum / (aims.len() as f64).sqrt();
            (evidence > LEAST_EVIDENCE).then_some((evidence, encoding))
        };
        let mut rated: Vec<_> = tried.into_par_iter().filter_map(rate).collect();
        rated.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(rated.into_iter().take(MOST_PAIRS).map(|(_, encoding)| encoding).collect())
    }

    /// The encoded factors' effects on `aim`, and what all the factors leave of it.
    fn backfit(&self, aim: Vec<f64>, context: &Context) -> Result<(Vec<LevelEffects>, Vec<f64>)> {
        let mean = aim.iter().sum::<f64>() / aim.len() as f64;
        let mut residuals: Vec<f64> = aim.into_iter().map(|value| value - mean).collect();
        let mut plain: Vec<_> = self.plain.iter().map(|factor| factor.no_effects(0.0)).collect();
        let mut whole: Vec<_> = self.encoded.iter().map(|factor| factor.no_effects(0.0)).collect();
        for _ in 0..SWEEPS.min((self.plain.len() + self.encoded.len()).pow(2)) {
            for (factor, effects) in self.plain.iter().zip(&mut plain) {
                factor.refit(effects, (&mut residuals, &self.weights), true);
                context.check()?;
            }
            for (factor, effects) in self.encoded.iter().zip(&mut whole) {
                factor.refit(effects, (&mut residuals, &self.weights), true);
                context.check()?;
            }
        }
        Ok((whole, residuals))
    }

    /// For each encoded factor, ln(1 + its slots' rows): of all rows, and then without each fold.
    /// The least is taken off, so that an unseen level's 0 is like the rarest level of training.
    fn counts(&self) -> Vec<Vec<f32>> {
        let table = |factor: &RowLevels<u32>| {
            let mut counts = vec![[0.0_f32; FOLDS]; factor.levels];
            let rows = factor.rows().zip(&self.folds);
            rows.for_each(|(level, &fold)| counts[level][usize::from(fold)] += 1.0);
            let slots =
                || counts[..factor.levels - 1].iter().map(|own| (own.iter().sum::<f32>(), own));
            let scale = FOLDS as f32 / (FOLDS - 1) as f32;
            let without = |fold: usize| slots().map(move |(all, own)| (all - own[fold]) * scale);
            let all = slots().map(|(all, _)| all);
            let logs = Vec::from_iter(all.chain((0..FOLDS).flat_map(without)).map(f32::ln_1p));
            let least = logs.iter().copied().fold(f32::INFINITY, f32::min);
            logs.into_iter().map(|log| log - least).collect()
        };
        self.encoded.iter().map(table).collect()
    }

    /// For each encoded factor, its slots' effects: from all rows, and then without each fold.
    fn fit(&self, aim: Vec<f64>, context: &Context) -> Result<Vec<Vec<f32>>> {
        let (whole, mut residuals) = self.backfit(aim, context)?;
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
