//! The words behind a text's contribution: how far the explained quantity falls without each.
//!
//! Asking the whole model works alike for every algorithm and for blends, and names only words that
//! the caller sent.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::{Model, explain::log_odds};
use crate::{
    compute::{Context, Rows},
    features::{Frame, words_of},
    problem::Result,
    table::{Strings, Table, Values},
};

/// The most words that are named for one cell.
pub(super) const MOST_NAMED_WORDS: usize = 10;
/// A long text is tried without only its most telling words: as many as make this many pieces to
/// read, but at least the second number.
const MOST_PIECES: usize = 200_000;
const LEAST_TRIED_WORDS: usize = 20;

/// By text column, the words that matter most, each with what it adds.
pub type Words = IndexMap<String, IndexMap<String, f64>>;

impl Model {
    /// One entry for each row, or none if the model reads no text. `classes` has the class that
    /// each row's explanation is of, and is ignored for a regression.
    pub(super) fn explain_words(
        &self,
        (frame, rows): (&Frame<'_>, &Rows<'_>),
        classes: impl Iterator<Item = usize>,
        context: &Context,
    ) -> Result<Vec<Words>> {
        let columns = frame.table().columns.iter().enumerate();
        let texts: Vec<_> = columns
            .filter_map(|(input, column)| match &column.values {
                Values::Strings(cells) => Some((input, cells)),
                _ => None,
            })
            .collect();
        let of_row = |(row, class): (usize, usize)| {
            let of_text = |&(input, cells): &(usize, &Strings)| {
                let place = (frame.table(), row, input);
                let words = self.words_in(cells.get(row), place, class, context)?;
                Ok((self.inputs[input].name.clone(), words))
            };
            texts.iter().map(of_text).collect()
        };
        rows.iter().zip(classes).filter(|_| !texts.is_empty()).map(of_row).collect()
    }

    fn words_in(
        &self,
        text: &str,
        (table, row, input): (&Table, usize, usize),
        class: usize,
        context: &Context,
    ) -> Result<IndexMap<String, f64>> {
        let text = text.to_lowercase();
        let pieces: Vec<&str> = words_of(&text).collect();
        let words = self.telling_words(&pieces, input);
        // The last copy of the row is whole.
        let copies = table.pick(&vec![row as u32; words.len() + 1]);
        let mut frame = Frame::new(Cow::Owned(copies), &self.inputs, context)?;
        frame.muted = words.iter().map(|&word| (input, word.to_owned())).collect();
        let outputs = self.outputs(&frame, &Rows::Run(0..frame.rows()), context)?;
        let quantity = |variant: usize| match self.goal.classes() {
            Some(_) => log_odds(&outputs.row(variant).to_vec(), class),
            None => outputs[(variant, 0)],
        };
        let whole = quantity(words.len());
        let added = words.iter().enumerate().map(|(at, &word)| (word, whole - quantity(at)));
        let mut added: Vec<_> = added.filter(|(_, amount)| amount.is_normal()).collect();
        added.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let named = added.into_iter().take(MOST_NAMED_WORDS);
        Ok(named.map(|(word, amount)| (word.to_owned(), amount)).collect())
    }

    /// The distinct `pieces` that some member reads, those of the highest TF-IDF first.
    fn telling_words<'t>(&self, pieces: &[&'t str], input: usize) -> Vec<&'t str> {
        let texts = self.members.iter().flat_map(|member| &member.features.texts);
        let texts: Vec<_> = texts.filter(|text| text.inputs.contains(&input)).collect();
        let mut weights: IndexMap<&str, f32> = IndexMap::new();
        for &piece in pieces {
            if let Some(idf) = texts.iter().find_map(|text| text.idf_of(piece)) {
                *weights.entry(piece).or_default() += idf;
            }
        }
        weights.sort_by(|_, a, _, b| b.total_cmp(a));
        let most = (MOST_PIECES / pieces.len().max(1)).max(LEAST_TRIED_WORDS);
        weights.into_keys().take(most).collect()
    }
}
