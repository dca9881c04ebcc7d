//! A category as numbers: each level's shrunken effect on the target.
//!
//! Trees and networks cannot learn a level from a few rows, but they can learn from this. A training
//! row is given the effect that the rows of the other folds show, since one that held its own target
//! would look better than it is. `additive` fits the effects.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Category, Frame, category::UNSEEN};
use crate::{
    compute::Rows,
    learn::Packed,
    table::{ColumnType, Input},
};

pub(super) const FOLDS: usize = 5;
/// The most effects that one category has. More classes than this share them.
pub(super) const MOST_WIDTH: usize = 16;
pub(super) const MOST_PAIRS: usize = 20;

#[derive(Clone, Debug)]
pub struct TargetEncoding {
    /// Gives a cell its slot, and has no features of its own. Its column may hold whole numbers.
    pub category: Category,
    pub pairing: Option<Pairing>,
    /// Slots × features. Over the training rows, each effect has a mean square of 1, or is 0.
    pub effects: Packed<f32>,
    pub(crate) out_of_fold: OutOfFold,
}

/// What training rows are given. It is not stored.
#[derive(Clone, Debug, Default)]
pub(crate) struct OutOfFold {
    /// The seed of [`fold_of`].
    pub(super) seed: u64,
    /// Folds × slots × features: the effects without each fold's rows.
    pub(super) effects: Vec<f32>,
}

/// A second category. The encoding's slots are then the pairs of levels that training had.
#[derive(Clone, Debug)]
pub struct Pairing {
    pub category: Category,
    /// Ascending: the first category's slot × [`Self::stride`] + this one's.
    pub keys: Packed<u32>,
}

impl Pairing {
    pub fn stride(&self) -> usize {
        self.category.slots() + 1
    }
}

pub(super) fn fold_of(row: usize, seed: u64) -> usize {
    (xxh3_64_with_seed(&(row as u64).to_le_bytes(), seed) % FOLDS as u64) as usize
}

impl TargetEncoding {
    /// Without effects yet.
    pub(super) fn of(category: Category) -> Self {
        Self {
            category,
            pairing: None,
            effects: Packed::default(),
            out_of_fold: OutOfFold::default(),
        }
    }

    /// `None` if the keys would be too large, or if one category all but settles the other.
    pub(super) fn of_pair(
        first: &Category,
        second: &Category,
        (frame, rows): (&Frame<'_>, &Rows<'_>),
    ) -> Option<Self> {
        let pairing = Some(Pairing { category: second.clone(), keys: Packed::default() });
        let mut pair = Some(Self { pairing, ..Self::of(first.clone()) }).filter(Self::keys_fit)?;
        let mut keys = vec![0; rows.len()];
        pair.read_keys(frame, &pair.bind(frame), rows, &mut keys);
        keys.retain(|&key| key != UNSEEN);
        keys.sort_unstable();
        keys.dedup();
        pair.pairing.as_mut()?.keys = keys.into();
        Some(pair).filter(|pair| 10 * pair.slots() > 11 * first.slots().max(second.slots()))
    }

    fn keys_fit(&self) -> bool {
        let keys = self.categories().map(|own| own.slots() as u64 + 1).product::<u64>();
        keys < u64::from(UNSEEN)
    }

    /// The one category, or the two of a pair.
    pub fn categories(&self) -> impl Iterator<Item = &Category> {
        std::iter::once(&self.category).chain(self.pairing.iter().map(|pair| &pair.category))
    }

    pub(super) fn inputs(&self) -> Vec<usize> {
        self.categories().map(|category| category.input).collect()
    }

    pub fn slots(&self) -> usize {
        self.pairing.as_ref().map_or(self.category.slots(), |pair| pair.keys.len())
    }

    /// The number of its features.
    pub fn width(&self) -> usize {
        self.effects.len() / self.slots()
    }

    pub(super) fn is_valid(&self, inputs: &[Input]) -> bool {
        let is_valid = |own: &Category| match inputs.get(own.input).map(|input| input.kind) {
            Some(ColumnType::Number) => own.has_valid_slots() && own.whole_numbers().is_some(),
            _ => own.is_valid(inputs),
        };
        self.categories().all(is_valid)
            && self.keys_fit()
            && self.pairing.iter().all(|pair| pair.keys.is_sorted_by(|a, b| a < b))
            && self.slots() > 0
            && self.width() > 0
            && self.effects.len() == self.width() * self.slots()
            && self.effects.iter().all(|effect| effect.is_finite())
    }

    /// [`Category::bind`] for each of its categories.
    pub(super) fn bind(&self, frame: &Frame<'_>) -> Vec<Vec<u32>> {
        self.categories().map(|category| category.bind(frame)).collect()
    }

    /// Writes each row's slot. `bound` comes from [`Self::bind`].
    pub(super) fn read(
        &self,
        frame: &Frame<'_>,
        bound: &[Vec<u32>],
        rows: &Rows<'_>,
        out: &mut [u32],
    ) {
        self.read_keys(frame, bound, rows, out);
        if let Some(Pairing { keys, .. }) = &self.pairing {
            let slot = |key: &u32| keys.binary_search(key).map_or(UNSEEN, |slot| slot as u32);
            out.iter_mut().for_each(|key| *key = slot(key));
        }
    }

    fn read_keys(&self, frame: &Frame<'_>, bound: &[Vec<u32>], rows: &Rows<'_>, out: &mut [u32]) {
        self.category.read(frame, &bound[0], rows, out);
        let Some(pair) = &self.pairing else { return };
        let mut seconds = vec![0; rows.len()];
        pair.category.read(frame, &bound[1], rows, &mut seconds);
        for (key, second) in out.iter_mut().zip(seconds) {
            let is_unseen = *key == UNSEEN || second == UNSEEN;
            *key = if is_unseen { UNSEEN } else { *key * pair.stride() as u32 + second };
        }
    }

    /// The mean of one of its features over these rows.
    pub(super) fn mean(&self, feature: usize, (frame, rows): (&Frame<'_>, &Rows<'_>)) -> f64 {
        let (mut slots, mut values) = (vec![0; rows.len()], vec![0.0; rows.len()]);
        self.read(frame, &self.bind(frame), rows, &mut slots);
        self.write(feature, &slots, None, &mut values);
        values.iter().sum::<f64>() / rows.len() as f64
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
                    let OutOfFold { seed, effects } = &self.out_of_fold;
                    effects[fold_of(rows.get(position), *seed) * self.effects.len() + cell()]
                }
                None => self.effects[cell()],
            });
        }
    }
}
