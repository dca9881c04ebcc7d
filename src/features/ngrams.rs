//! Runs of two to five letters within a word. They let a model recognise a word that is misspelt,
//! inflected or part of a compound.

/// Starts each n-gram's token, which no word, pair or number does.
const MARK: char = '~';
const LENGTHS: std::ops::RangeInclusive<usize> = 2..=5;

/// Calls `visit` with the token of each n-gram of `word`. Its ends count as the letters `<` and `>`.
pub(super) fn for_each_ngram(word: &str, mut visit: impl FnMut(&str)) {
    let letters: Vec<char> = std::iter::once('<').chain(word.chars()).chain(['>']).collect();
    let mut token = String::new();
    for run in LENGTHS.flat_map(|length| letters.windows(length)) {
        token.clear();
        token.extend([MARK].iter().chain(run));
        visit(&token);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn marks_the_ends_of_a_word() {
        let mut found = Vec::new();
        super::for_each_ngram("für", |token| found.push(token.to_owned()));
        assert_eq!(
            found,
            ["~<f", "~fü", "~ür", "~r>", "~<fü", "~für", "~ür>", "~<für", "~für>", "~<für>"]
        );
    }
}
