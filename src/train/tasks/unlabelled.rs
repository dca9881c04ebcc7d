//! Words that stand for a gap in a column of classes, as R and databases write one. Learnt as a
//! class, they would be predicted for real rows.

use crate::table::{Profile, is_gap_marker};

const REGIONS: [&str; 7] = ["apac", "apj", "asia", "emea", "europe", "latam", "row"];
const NOT_CODES: [&str; 4] = ["NA", "NG", "NO", "OK"];

/// Whether `other` shows that this spelling of `NA` is North America, Namibia or sodium: it is a
/// region, or two letters in the same cases.
fn is_of_a_kind(marker: &str, other: &str) -> bool {
    let case = |letter: u8| letter.is_ascii_alphabetic().then(|| letter.is_ascii_uppercase());
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(other));
    is_among(&REGIONS)
        || other.bytes().map(case).eq(marker.bytes().map(case)) && !is_among(&NOT_CODES)
}

/// The target's profile with its gap markers counted as gaps, and those markers. `None` if it has
/// none, or if they are more likely to be classes.
pub fn without_gap_markers(target: &Profile) -> Option<(Profile, Vec<String>)> {
    let is_name = |marker: &str| {
        marker.eq_ignore_ascii_case("NA")
            && target.levels.iter().any(|other| is_of_a_kind(marker, &other.value))
    };
    let is_gap = |level: &str| is_gap_marker(level) && !is_name(level);
    let (gaps, levels): (Vec<_>, Vec<_>) =
        target.levels.iter().cloned().partition(|level| is_gap(&level.value));
    let distinct = target.distinct.map(|values| values - gaps.len() as u64);
    // With one class left, the marker is what that class is told from.
    if gaps.is_empty() || distinct.is_some_and(|classes| classes < 2) {
        return None;
    }
    let missing = target.missing + gaps.iter().map(|level| level.count).sum::<u64>();
    let markers = gaps.into_iter().map(|level| level.value).collect();
    Some((Profile { missing, distinct, levels, ..target.clone() }, markers))
}
