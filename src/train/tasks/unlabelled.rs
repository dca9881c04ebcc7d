//! Words that stand for a gap in a column of classes, as R and databases write one. Learnt as a
//! class, they would be predicted for real rows.

use crate::table::{Profile, is_gap_marker};

/// Beside these, or other codes of two capitals, `NA` is North America or Namibia.
const REGIONS: [&str; 7] = ["apac", "apj", "asia", "emea", "europe", "latam", "row"];
const NOT_PLACES: [&str; 4] = ["NA", "NG", "NO", "OK"];

/// The target's profile with its gap markers counted as gaps, and those markers. `None` if it has
/// none, or if they are more likely to be classes.
pub fn without_gap_markers(target: &Profile) -> Option<(Profile, Vec<String>)> {
    let is_place = |level: &str| {
        let is_code = level.len() == 2 && level.bytes().all(|byte| byte.is_ascii_uppercase());
        is_code && !NOT_PLACES.contains(&level) || REGIONS.contains(&&*level.to_lowercase())
    };
    let has_places = target.levels.iter().any(|level| is_place(&level.value));
    let is_gap = |level: &str| is_gap_marker(level) && !(has_places && level == "NA");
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
