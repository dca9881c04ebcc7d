//! How much memory a loaded model holds, by which the cache of models is bounded.

use super::{Model, distribution::Bins};
use crate::features::{Category, Features, Source};

/// The least that the allocator hands out, and what it rounds up to.
const GRAIN: usize = 16;

impl Model {
    /// Includes the look-up tables that the first prediction builds.
    pub fn memory_bytes(&self) -> u64 {
        let members = self.members.iter().map(|member| {
            size_of_val(member) + features_bytes(&member.features) + member.learner.heap_bytes()
        });
        let distributions = self.distributions.iter().map(|distribution| {
            let bins = match &distribution.bins {
                Bins::Deciles { shares, .. } => 2 * size_of_val(&shares[..]),
                Bins::Levels(category) => category_bytes(category),
            };
            size_of_val(distribution) + bins
        });
        // The reader of rows keeps each input's name in a few spellings, as replies do each class.
        let inputs = self.inputs.iter().map(|input| 5 * text_bytes(&input.name));
        let classes = self.classes().iter().map(|class| 4 * text_bytes(&class.to_string()));
        let own = self.goal.task_model().map(|own| own.heap_bytes());
        let parts = members.chain(own).chain(distributions).chain(inputs).chain(classes);
        (size_of::<Self>() + size_of_val(&self.ranges.inputs[..]) + parts.sum::<usize>()) as u64
    }
}

pub(super) fn features_bytes(features: &Features) -> usize {
    let numbers = features.numbers.iter().map(|number| match &number.source {
        Source::Formula(formula) => size_of_val(number) + size_of_val(&formula.0[..]),
        Source::Input(_) | Source::Time(..) => size_of_val(number),
        Source::Words(own) => size_of_val(number) + indexed_bytes(&own.words),
    });
    let texts = features.texts.iter().map(|text| {
        let numbers = size_of_val(&text.idf[..]) + size_of_val(&text.projection[..]);
        // Any token may be a near pair, which is also indexed by its words.
        indexed_bytes(&text.tokens) + text.tokens.len() * size_of::<([u32; 2], u32)>() + numbers
    });
    let terms = features
        .terms
        .iter()
        .map(|term| size_of_val(term) + text_bytes(&term.name) + text_bytes(&term.column));
    let encodings = features.target_encodings.iter().map(|one| {
        let keys = one.pairing.as_ref().map_or(0, |pairing| pairing.keys.bytes());
        one.categories().map(category_bytes).sum::<usize>() + keys + one.effects.bytes()
    });
    numbers
        .chain(encodings)
        .chain(texts)
        .chain(terms)
        .chain(features.categories.iter().map(category_bytes))
        .sum()
}

fn category_bytes(category: &Category) -> usize {
    size_of_val(category) + indexed_bytes(&category.levels) + size_of_val(&category.shares[..])
}

/// A list of words, and a hash table of their copies that may be half empty.
fn indexed_bytes(words: &[String]) -> usize {
    words.iter().map(|word| 2 * text_bytes(word) + size_of::<(String, u32)>()).sum()
}

fn text_bytes(text: &str) -> usize {
    size_of::<String>() + text.len().next_multiple_of(GRAIN)
}
