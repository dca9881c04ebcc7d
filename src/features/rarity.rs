//! A text as one number: how rare its words were in training, from 0 to 1.

use std::cmp::Reverse;

use super::Frame;
use crate::{
    compute::Rows,
    table::{ColumnType, Input},
};

/// A word in so few rows is as rare as a new one. So training rows, which count their own words,
/// measure about as later rows do.
const RAREST_COUNT: usize = 2;
const MOST_WORDS: usize = 20_000;

#[derive(Clone, Debug, PartialEq)]
pub struct WordRarity {
    pub input: usize,
    /// Ascending, each with its rarity. Any other word has 1.
    pub words: Vec<String>,
    pub rarities: Vec<f64>,
    /// No text measures less, since one is not strange for having only common words.
    pub least: f64,
}

/// Pairs of words do not count, and a number counts by its shape.
fn is_counted(token: &str) -> bool {
    !token.bytes().any(|byte| byte == b' ' || byte.is_ascii_digit())
}

impl WordRarity {
    /// From all the rows. `least` becomes the median of the `sample`.
    pub fn fit(frame: &Frame<'_>, input: usize, sample: &[u32]) -> Self {
        let (tokens, rows) = (frame.tokens(input), frame.rows());
        let counts = tokens.rows_with_each(&Rows::Run(0..rows));
        let counted = tokens.dictionary.iter().zip(counts);
        let mut kept =
            Vec::from_iter(counted.filter(|(word, rows)| *rows > RAREST_COUNT && is_counted(word)));
        kept.sort_unstable_by_key(|&(word, count)| (Reverse(count), word));
        kept.truncate(MOST_WORDS);
        kept.sort_unstable();
        let surprise = |count: usize| (rows as f64 / count as f64).ln();
        let mut fitted = Self {
            input,
            words: kept.iter().map(|(word, _)| word.to_string()).collect(),
            rarities: kept.iter().map(|it| surprise(it.1) / surprise(RAREST_COUNT)).collect(),
            least: 0.0,
        };
        let values = sample.iter().map(|&row| fitted.of(frame, row as usize));
        let mut values = Vec::from_iter(values.filter(|value| !value.is_nan()));
        values.sort_unstable_by(f64::total_cmp);
        fitted.least = values.get(values.len() / 2).copied().unwrap_or_default();
        fitted
    }

    /// The mean over a row's words, or NaN if it has none.
    pub(super) fn of(&self, frame: &Frame<'_>, row: usize) -> f64 {
        let (tokens, mut sum, mut count) = (frame.tokens(self.input), 0.0, 0);
        let words = tokens.row(row).iter().map(|&id| &*tokens.dictionary[id as usize]);
        for word in words.filter(|word| is_counted(word)) {
            let known = self.words.binary_search_by(|known| known.as_str().cmp(word));
            (sum, count) = (sum + known.map_or(1.0, |at| self.rarities[at]), count + 1);
        }
        if count == 0 { f64::NAN } else { self.least.max(sum / f64::from(count)) }
    }

    pub(super) fn is_valid(&self, inputs: &[Input]) -> bool {
        inputs.get(self.input).is_some_and(|input| input.kind == ColumnType::Text)
            && self.words.len() == self.rarities.len()
            && self.rarities.iter().chain([&self.least]).all(|it| (0.0..=1.0).contains(it))
    }
}
