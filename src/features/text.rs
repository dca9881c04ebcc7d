//! Text as TF-IDF: (1 + ln count) × (1 + ln((1 + rows) / (1 + rows with the token))), each row of
//! unit length. Linear models take it sparse; the others take its truncated SVD.

use std::{cmp::Reverse, sync::OnceLock};

use foldhash::HashMap;

use super::{
    Encoding, Frame,
    near_pairs::{self, for_each_near_pair},
    ngrams::for_each_ngram,
    tokens::{has_word, is_word},
};
use crate::{
    compute::Rows,
    learn::Packed,
    table::{ColumnType, Input},
};

pub(super) const MOST_TOKENS: usize = 100_000;
/// A projection holds a row of numbers for each token, so it gets fewer.
const MOST_PROJECTED_TOKENS: usize = 20_000;
/// On fewer rows, a word that occurs once is all that there is to learn from.
const SINGLE_WORDS_BELOW: usize = 200;
/// The most parts of words, and the most near pairs.
const MOST_GENERATED: usize = 20_000;
/// A row with more different words than this, on average, would have thousands of those, and has
/// enough whole words to go by.
const MOST_WORDS_TO_GENERATE: f64 = 30.0;
/// Near pairs are counted in about this many rows, since most of them occur only once.
const ROWS_FOR_NEAR_PAIRS: usize = 20_000;

#[derive(Clone, Debug)]
pub struct Text {
    /// The columns whose tokens are counted together.
    pub inputs: Vec<usize>,
    pub tokens: Vec<String>,
    /// How many of the last tokens are parts of words. They have a unit length of their own.
    pub ngrams: usize,
    pub idf: Packed<f32>,
    /// The number of dense features; 0 when the text stays sparse.
    pub dimensions: usize,
    /// Tokens × dimensions. Projected rows are brought to unit length again.
    pub projection: Packed<f32>,
    pub(crate) positions: OnceLock<Positions>,
}

/// Where things are in [`Text::tokens`].
#[derive(Clone, Debug)]
pub(crate) struct Positions {
    of_token: HashMap<String, u32>,
    /// By the positions of its words, the lower first.
    of_near_pair: HashMap<[u32; 2], u32>,
}

/// For each entry of a column's dictionary, the positions of the tokens that it counts towards.
pub(super) struct TokenPositions {
    positions: Vec<u32>,
    /// Where each entry's positions start, and last where they all end.
    starts: Vec<usize>,
    /// Each entry's own position, if it is one of the text's words.
    words: Vec<Option<u32>>,
}

impl TokenPositions {
    /// The positions of a row's words, in the row's order.
    fn words_of(&self, ids: &[u32]) -> Vec<u32> {
        ids.iter().filter_map(|&id| self.words[id as usize]).collect()
    }
}

impl Text {
    /// Chooses the tokens. The text is sparse until a projection is set.
    pub(super) fn fit(
        frame: &Frame<'_>,
        inputs: Vec<usize>,
        rows: &Rows<'_>,
        encoding: Encoding,
    ) -> Self {
        let mut rows_with: HashMap<&str, usize> = HashMap::default();
        for tokens in inputs.iter().map(|&input| frame.tokens(input)) {
            for (token, count) in tokens.dictionary.iter().zip(tokens.rows_with_each(rows)) {
                let plain = is_word(token);
                let least = if plain && rows.len() < SINGLE_WORDS_BELOW { 1 } else { 2 };
                if count >= least && (plain || encoding != Encoding::Distance) {
                    let total = rows_with.entry(token).or_default();
                    *total = rows.len().min(*total + count);
                }
            }
        }
        let mut kept: Vec<(&str, usize)> = rows_with.into_iter().collect();
        kept.sort_unstable_by_key(|&(token, count)| (Reverse(count), token));
        kept.truncate(if encoding == Encoding::Linear {
            MOST_TOKENS
        } else {
            MOST_PROJECTED_TOKENS
        });
        // Without the 1, words such as "the" have no say in a distance, and no list of them is needed.
        let least = if encoding == Encoding::Distance { 0.0 } else { 1.0 };
        let idf = |count: usize| least + log_inverse_share(count, rows.len());
        Self {
            inputs,
            idf: kept.iter().map(|&(_, count)| idf(count)).collect(),
            tokens: kept.into_iter().map(|(token, _)| token.to_owned()).collect(),
            ngrams: 0,
            dimensions: 0,
            projection: Packed::default(),
            positions: OnceLock::new(),
        }
    }

    /// Gives a short text the commonest near pairs and parts of its words.
    pub(super) fn generate(&mut self, frame: &Frame<'_>, rows: &Rows<'_>) {
        if self.words_with_shares().map(|(_, share)| share).sum::<f64>() <= MOST_WORDS_TO_GENERATE {
            let most = MOST_GENERATED.min(4 * rows.len());
            self.add_near_pairs(frame, rows, most);
            self.add_ngrams(most);
            self.positions.take();
        }
    }

    fn add_near_pairs(&mut self, frame: &Frame<'_>, rows: &Rows<'_>, most: usize) {
        let step = rows.len().div_ceil(ROWS_FOR_NEAR_PAIRS);
        let bound = self.bind(frame);
        // For each pair: its count of rows, and the last row counted.
        let mut counts: HashMap<[u32; 2], (usize, usize)> = HashMap::default();
        for row in rows.iter().step_by(step) {
            for (&input, bound) in self.inputs.iter().zip(&bound) {
                for_each_near_pair(&bound.words_of(frame.tokens(input).row(row)), |pair| {
                    let (count, last) = counts.entry(pair).or_insert((1, row));
                    (*count, *last) = (*count + usize::from(*last != row), row);
                });
            }
        }
        let counts = counts.into_iter().map(|(pair, (count, _))| (Reverse(count), pair));
        let mut kept = Vec::from_iter(counts.filter(|(count, _)| count.0 > 1));
        kept.sort_unstable();
        kept.truncate(most);
        let counted = rows.len().div_ceil(step);
        self.idf.extend(kept.iter().map(|(count, _)| 1.0 + log_inverse_share(count.0, counted)));
        for (_, pair) in kept {
            let [first, second] = pair.map(|word| &self.tokens[word as usize]);
            self.tokens.push(near_pairs::token_of(first, second));
        }
    }

    /// A part's rows are taken to be the sum of its words'.
    fn add_ngrams(&mut self, most: usize) {
        let mut shares: HashMap<String, f64> = HashMap::default();
        for (word, share) in self.words_with_shares() {
            for_each_ngram(word, |token| *shares.entry(token.to_owned()).or_default() += share);
        }
        let mut kept = Vec::from_iter(shares);
        kept.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        kept.truncate(most);
        self.ngrams = kept.len();
        self.idf.extend(kept.iter().map(|(_, share)| 1.0 - share.min(1.0).ln() as f32));
        self.tokens.extend(kept.into_iter().map(|(token, _)| token));
    }

    pub fn sparse(&self) -> usize {
        if self.dimensions == 0 { self.tokens.len() } else { 0 }
    }

    /// The columns' names, joined by `+`.
    pub(super) fn name(&self, inputs: &[Input]) -> String {
        self.inputs.iter().map(|&input| &*inputs[input].name).collect::<Vec<_>>().join("+")
    }

    pub(super) fn is_valid(&self, inputs: &[Input]) -> bool {
        let is_text =
            |&at: &usize| inputs.get(at).is_some_and(|input| input.kind == ColumnType::Text);
        self.inputs.iter().all(is_text)
            && !self.inputs.is_empty()
            && self.idf.len() == self.tokens.len()
            && self.ngrams <= self.tokens.len()
            && self.tokens.len().checked_mul(self.dimensions) == Some(self.projection.len())
            && self.dimensions <= self.tokens.len()
            && self.idf.iter().chain(self.projection.iter()).all(|value| value.is_finite())
    }

    fn positions(&self) -> &Positions {
        self.positions.get_or_init(|| {
            let of_token = self.tokens.iter().cloned().zip(0..).collect();
            Positions { of_near_pair: near_pairs::index(&self.tokens, &of_token), of_token }
        })
    }

    fn position_of(&self, token: &str) -> Option<u32> {
        self.positions().of_token.get(token).copied()
    }

    /// `None` for a token that it does not count.
    pub fn idf_of(&self, token: &str) -> Option<f32> {
        self.position_of(token).map(|position| self.idf[position as usize])
    }

    /// A supervised model's plain words, the commonest first, each with about the share of the
    /// training rows that have it.
    pub fn words_with_shares(&self) -> impl Iterator<Item = (&str, f64)> {
        let words = self.tokens.iter().zip(self.idf.iter()).filter(|(token, _)| is_word(token));
        words.map(|(word, &idf)| (&**word, (1.0 - f64::from(idf)).exp().min(1.0)))
    }

    /// One for each input.
    pub(super) fn bind(&self, frame: &Frame<'_>) -> Vec<TokenPositions> {
        let bind = |&input: &usize| {
            let (mut positions, mut starts, mut words) = (Vec::new(), vec![0], Vec::new());
            for token in &frame.tokens(input).dictionary {
                let own = self.position_of(token);
                words.push(own.filter(|_| is_word(token)));
                positions.extend(own);
                self.add_parts_of(token, &mut positions);
                starts.push(positions.len());
            }
            TokenPositions { positions, starts, words }
        };
        self.inputs.iter().map(bind).collect()
    }

    /// Adds the positions of a word's n-grams.
    fn add_parts_of(&self, token: &str, positions: &mut Vec<u32>) {
        if self.ngrams > 0 && is_word(token) {
            for_each_ngram(token, |part| positions.extend(self.position_of(part)));
        }
    }

    /// Replaces `entries` by one row's TF-IDF values, in the order of `tokens`.
    pub(super) fn read(
        &self,
        frame: &Frame<'_>,
        bound: &[TokenPositions],
        row: usize,
        entries: &mut Vec<(u32, f64)>,
    ) {
        entries.clear();
        let near_pairs = &self.positions().of_near_pair;
        for (&input, bound) in self.inputs.iter().zip(bound) {
            let (ids, TokenPositions { positions, starts, .. }) =
                (frame.tokens(input).row(row), bound);
            let found = |&id: &u32| &positions[starts[id as usize]..starts[id as usize + 1]];
            entries.extend(ids.iter().flat_map(found).map(|&token| (token, 1.0)));
            if !near_pairs.is_empty() {
                for_each_near_pair(&bound.words_of(ids), |pair| {
                    entries.extend(near_pairs.get(&pair).map(|&token| (token, 1.0)));
                });
            }
        }
        entries.sort_unstable_by_key(|&(token, _)| token);
        entries.dedup_by(|repeat, first| {
            first.1 += f64::from(repeat.0 == first.0);
            repeat.0 == first.0
        });
        for (token, value) in entries.iter_mut() {
            let count = if *value > 1.0 { 1.0 + value.ln() } else { 1.0 };
            *value = count * f64::from(self.idf[*token as usize]);
        }
        let is_ngram = |token: u32| token as usize >= self.tokens.len() - self.ngrams;
        for part in entries.chunk_by_mut(|a, b| is_ngram(a.0) == is_ngram(b.0)) {
            let inverse = inverse_length(part.iter().map(|&(_, value)| value));
            part.iter_mut().for_each(|(_, value)| *value *= inverse);
        }
    }

    /// Takes the frame's muted word out of a row from [`Self::read`], and says whether there is one.
    /// The other words keep their values, or they would seem to act against it.
    pub(super) fn mute(
        &self,
        frame: &Frame<'_>,
        row: usize,
        entries: &mut Vec<(u32, f64)>,
    ) -> bool {
        let muted = frame.muted.get(row).filter(|(input, _)| self.inputs.contains(input));
        let Some((_, word)) = muted else { return false };
        let mut parts = Vec::new();
        self.add_parts_of(word, &mut parts);
        entries.retain(|(token, _)| {
            !has_word(&self.tokens[*token as usize], word) && !parts.contains(token)
        });
        true
    }

    /// Projects a row from [`Self::read`] onto `dimensions` numbers, and returns the factor that
    /// gives them unit length.
    pub(super) fn project(&self, entries: &[(u32, f64)], out: &mut [f32]) -> f32 {
        out.fill(0.0);
        for &(token, value) in entries {
            let directions =
                &self.projection[token as usize * self.dimensions..][..self.dimensions];
            out.iter_mut().zip(directions).for_each(|(sum, part)| *sum += value as f32 * part);
        }
        inverse_length(out.iter().map(|&value| f64::from(value))) as f32
    }
}

fn log_inverse_share(rows_with: usize, rows: usize) -> f32 {
    ((1 + rows) as f32 / (1 + rows_with) as f32).ln()
}

/// 0 for a row of zeros, which stays as it is.
fn inverse_length(values: impl Iterator<Item = f64>) -> f64 {
    let length = values.map(|value| value * value).sum::<f64>().sqrt();
    if length > 1e-12 { length.recip() } else { 0.0 }
}
