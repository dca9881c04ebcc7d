//! What features are to be made of, before any row is seen.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Encoding, Expression, Part,
    category::{MOST_DENSE_LEVELS, MOST_LEVELS, may_be_target_encoded},
    formulas::MOST_FOUND,
    knots::MOST_RAMPS,
    target_encoding::{MOST_PAIRS, MOST_WIDTH},
    text::MOST_TOKENS,
};
use crate::table::{ColumnType, Input};

/// How number features are brought to a common size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scaling {
    /// (x − mean) / sample standard deviation
    #[default]
    Standard,
    /// (x − mean) / (max − min)
    Range,
    None,
}

impl Encoding {
    /// The most dense and sparse features that a column of so many levels and rows becomes, for
    /// a model of so many `scores`.
    pub fn most_features(
        self,
        kind: ColumnType,
        [levels, rows, scores]: [usize; 3],
    ) -> (usize, usize) {
        const CALENDAR_TERMS: usize = 44;
        const NEW_TOKENS_PER_ROW: usize = 30;
        let dense_levels = levels.min(MOST_DENSE_LEVELS);
        let effects = if may_be_target_encoded(levels, rows) { scores.min(MOST_WIDTH) } else { 0 };
        match (kind, self) {
            (ColumnType::Number, _) => (1, 0),
            (ColumnType::Datetime, Self::Tree | Self::Distance) => (1 + Part::CYCLES.len(), 0),
            (ColumnType::Datetime, _) => (CALENDAR_TERMS, 0),
            (ColumnType::Category, Self::Linear) if levels > MOST_DENSE_LEVELS => {
                (dense_levels, levels.min(MOST_LEVELS))
            }
            (ColumnType::Category, Self::Linear | Self::Distance) => (dense_levels, 0),
            (ColumnType::Category, Self::Dense) => (dense_levels + effects, 0),
            (ColumnType::Category, Self::Tree) => (1 + effects, 0),
            (ColumnType::Text, Self::Linear) => (0, MOST_TOKENS.min(NEW_TOKENS_PER_ROW * rows)),
            (ColumnType::Text, _) => (self.text_dimensions(), 0),
        }
    }

    /// Dense features per text. Distances separate topics best in few dimensions.
    pub(super) fn text_dimensions(self) -> usize {
        if self == Self::Distance { 16 } else { 64 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    pub encoding: Encoding,
    pub degree: u32,
    /// The ramps that each number also becomes; see [`Knots`](super::Knots).
    pub knots: u32,
    /// Whether to add formulas, codes, pairs of levels, and near pairs and parts of words, where the
    /// rows support them.
    pub generates: bool,
    pub scaling: Scaling,
    /// False for a model without an intercept, which a shift would change.
    pub centred: bool,
    /// Whether a number with two values, such as a sex coded 0 and 1, is scaled by its range.
    /// Standardised, its values would lie at least two units apart, and clusters would follow it.
    pub flags_as_levels: bool,
}

impl Recipe {
    /// The ramps for each of so many numbers. Trees bend by themselves.
    pub(super) fn ramps(self, numbers: usize) -> usize {
        let ramps = (self.knots as usize).min(MOST_RAMPS / numbers.max(1));
        if ramps < 2 || self.encoding == Encoding::Tree { 0 } else { ramps }
    }

    /// About the most dense features that `knots` and generating add, for a model of so many `scores`.
    pub fn most_added(self, columns: &Columns, scores: usize) -> usize {
        let [numbers, categories] =
            [ColumnType::Number, ColumnType::Category].map(|kind| columns.of_type(kind).count());
        let pairs = |count: usize| count * count.saturating_sub(1) / 2;
        let (formulas, encodings) = match (self.generates, self.encoding) {
            (false, _) => (0, 0),
            (true, Encoding::Linear) => (MOST_FOUND.min(pairs(numbers)), 0),
            (true, _) => {
                (MOST_FOUND.min(pairs(numbers)), MOST_PAIRS.min(pairs(categories)).div_ceil(4))
            }
        };
        let numbers = numbers + columns.derived.len() + formulas;
        formulas + numbers * self.ramps(numbers) + encodings * (1 + scores.min(MOST_WIDTH))
    }
}

/// The columns that a model reads, and what it makes of them.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    pub inputs: Vec<Input>,
    /// The positions of the inputs that are features themselves; the rest only feed `derived`.
    pub used: Vec<usize>,
    pub derived: Vec<(String, Expression)>,
}

impl Columns {
    /// The positions of the features of this type.
    pub fn of_type(&self, kind: ColumnType) -> impl Iterator<Item = usize> {
        self.used.iter().copied().filter(move |&input| self.inputs[input].kind == kind)
    }

    /// The number of products that `degree` adds: C(n + degree, degree) − n − 1 for n numbers.
    pub fn products(&self, degree: u32) -> f64 {
        let numbers = self.of_type(ColumnType::Number).chain(self.of_type(ColumnType::Datetime));
        let n = (numbers.count() + self.derived.len()) as f64;
        (1..=degree).map(f64::from).fold(1.0, |count, d| count * (n + d) / d).round() - n - 1.0
    }

    /// These columns without the features that depend on any of `inputs`.
    #[must_use]
    pub fn without(&self, inputs: &[usize]) -> Self {
        let mut rest = self.clone();
        rest.used.retain(|input| !inputs.contains(input));
        rest.derived.retain(|(_, formula)| formula.inputs().all(|input| !inputs.contains(&input)));
        rest
    }
}
