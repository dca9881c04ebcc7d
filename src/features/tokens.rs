//! Cutting text into the words, word pairs and symbols that TF-IDF counts.

use indexmap::IndexSet;
use rayon::prelude::*;
use unicode_segmentation::UnicodeSegmentation;

use super::near_pairs;
use crate::{
    compute::{Context, Rows},
    problem::Result,
    table::Strings,
};

/// Rows cut by one thread at a time, and how many such stretches are held before merging.
const STRETCH: usize = 1024;
const STRETCHES_AT_ONCE: usize = 32;
/// Longer runs of letters are hashes or encoded data, not words.
const LONGEST_WORD: usize = 64;

/// Each row of a text column as positions in a dictionary.
#[derive(Default)]
pub(super) struct Tokens {
    pub dictionary: IndexSet<Box<str>, foldhash::fast::RandomState>,
    ids: Vec<u32>,
    ends: Vec<usize>,
}

/// Chinese and Japanese write no spaces. Each character is a token, and a pair is a word.
fn is_unspaced(token: &str) -> bool {
    token.starts_with(|first| matches!(first, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'))
}

/// Whether a token is a plain word, as opposed to a pair, a number or a symbol.
pub(super) fn is_word(token: &str) -> bool {
    token.starts_with(char::is_alphabetic) && !token.contains(' ')
}

/// Whether a token is this word, or a pair that has it.
pub(super) fn has_word(token: &str, word: &str) -> bool {
    let is_part = match near_pairs::words_in(token) {
        Some((first, second)) => first == word || second == word,
        None => token.split(' ').any(|part| part == word),
    };
    is_part || is_unspaced(word) && token.contains(word)
}

/// A text's words, numbers and symbols.
pub fn words_of(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split_word_bounds().filter(|piece| !piece.trim_start().is_empty());
    pieces.filter(|piece| piece.len() <= LONGEST_WORD)
}

impl Tokens {
    pub fn of(cells: &Strings, context: &Context) -> Result<Self> {
        let cut = |start: usize| {
            let mut tokens = Self::default();
            for row in start..cells.len().min(start + STRETCH) {
                context.check()?;
                tokens.add_row(cells.get(row));
            }
            Ok(tokens)
        };
        let mut all = cut(0)?;
        let starts: Vec<usize> = (STRETCH..cells.len()).step_by(STRETCH).collect();
        for starts in starts.chunks(STRETCHES_AT_ONCE) {
            let parts: Vec<Self> =
                starts.par_iter().map(|&start| cut(start)).collect::<Result<_>>()?;
            parts.into_iter().for_each(|part| all.append(part));
        }
        Ok(all)
    }

    /// A row's tokens, with repeats.
    pub fn row(&self, row: usize) -> &[u32] {
        &self.ids[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    /// For each entry of the dictionary, how many of these rows have it.
    pub fn rows_with_each(&self, rows: &Rows<'_>) -> impl Iterator<Item = usize> + use<> {
        // For each token: its count of rows, and the last row counted.
        let mut counts = vec![(0, usize::MAX); self.dictionary.len()];
        for row in rows.iter() {
            for &id in self.row(row) {
                let (count, last) = counts[id as usize];
                counts[id as usize] = (count + usize::from(last != row), row);
            }
        }
        counts.into_iter().map(|(count, _)| count)
    }

    fn add_row(&mut self, text: &str) {
        let text = text.to_lowercase();
        let (mut previous, mut joined) = (None, String::new());
        for piece in words_of(&text) {
            self.add(piece);
            if piece.bytes().any(|byte| byte.is_ascii_digit()) {
                // Most numbers occur once, but their shapes recur: prices, years, phone numbers.
                joined.clear();
                joined.extend(piece.chars().map(|c| if c.is_ascii_digit() { '#' } else { c }));
                self.add(&joined);
            }
            let word = piece.starts_with(char::is_alphabetic).then_some(piece);
            if let (Some(first), Some(second)) = (previous, word) {
                let space = if is_unspaced(first) && is_unspaced(second) { "" } else { " " };
                joined.clear();
                joined.extend([first, space, second]);
                self.add(&joined);
            }
            previous = word;
        }
        self.ends.push(self.ids.len());
    }

    fn add(&mut self, token: &str) {
        let known = self.dictionary.get_index_of(token);
        self.ids.push(known.unwrap_or_else(|| self.dictionary.insert_full(token.into()).0) as u32);
    }

    fn append(&mut self, other: Self) {
        let place = |token| self.dictionary.insert_full(token).0 as u32;
        let places: Vec<u32> = other.dictionary.into_iter().map(place).collect();
        self.ends.extend(other.ends.iter().map(|end| end + self.ids.len()));
        self.ids.extend(other.ids.iter().map(|&id| places[id as usize]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_row(cells: &[&str]) -> Vec<String> {
        let tokens = Tokens::of(&cells.iter().collect(), &Context::new(0)).unwrap();
        let ids = tokens.row(cells.len() - 1).iter();
        ids.map(|&id| tokens.dictionary[id as usize].to_string()).collect()
    }

    #[test]
    fn finds_words_pairs_symbols_and_the_shapes_of_numbers() {
        assert_eq!(last_row(&["Not GOOD, £25"]), ["not", "good", "not good", ",", "£", "25", "##"]);
    }

    #[test]
    fn a_near_pair_has_its_two_words_and_not_the_sign_between_them() {
        let pair = near_pairs::token_of("card", "lost");
        assert_eq!(["card", "lost", "&"].map(|word| has_word(&pair, word)), [true, true, false]);
    }

    #[test]
    fn pairs_chinese_characters() {
        assert_eq!(last_row(&["很好吃"]), ["很", "好", "很好", "吃", "好吃"]);
    }

    #[test]
    fn a_row_does_not_depend_on_the_rows_before_it() {
        let mut cells = vec!["some other words"; 3 * STRETCH];
        cells.push("other news");
        assert_eq!(last_row(&cells), last_row(&["other news"]));
    }
}
