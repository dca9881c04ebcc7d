//! Two words that stand near each other, in either order. They let a linear model see that "card"
//! and "lost" belong together in "I lost my new card" as in "my card is lost".

use foldhash::HashMap;

/// Joins a near pair's words in its token. No other token has it, as no word is `&`.
const JOINT: &str = " & ";
/// A word is paired with this many after it.
const REACH: usize = 8;

/// Calls `visit` with each near pair of a row's `words`, the lower position first.
pub(super) fn for_each_near_pair(words: &[u32], mut visit: impl FnMut([u32; 2])) {
    for (at, &first) in words.iter().enumerate() {
        let seconds = words[at + 1..].iter().take(REACH).filter(|&&second| second != first);
        seconds.for_each(|&second| visit([first.min(second), first.max(second)]));
    }
}

pub(super) fn token_of(first: &str, second: &str) -> String {
    [first, JOINT, second].concat()
}

/// A near pair's two words, if the token is one.
pub(super) fn words_in(token: &str) -> Option<(&str, &str)> {
    token.split_once(JOINT)
}

/// The position of each near pair among `tokens`, by the `positions` of its words.
pub(super) fn index(tokens: &[String], positions: &HashMap<String, u32>) -> HashMap<[u32; 2], u32> {
    let words_of = |token: &str| {
        let (first, second) = words_in(token)?;
        let (first, second) = (*positions.get(first)?, *positions.get(second)?);
        Some([first.min(second), first.max(second)])
    };
    tokens.iter().zip(0..).filter_map(|(token, at)| Some((words_of(token)?, at))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(words: &[u32]) -> Vec<[u32; 2]> {
        let mut found = Vec::new();
        for_each_near_pair(words, |pair| found.push(pair));
        found
    }

    #[test]
    fn order_does_not_matter_and_a_word_is_not_its_own_partner() {
        assert_eq!(pairs(&[7, 3, 7]), [[3, 7], [3, 7]]);
    }

    #[test]
    fn words_further_apart_are_no_pair() {
        let found = pairs(&Vec::from_iter(0..10));
        assert!(found.contains(&[0, 8]) && !found.contains(&[0, 9]));
    }
}
