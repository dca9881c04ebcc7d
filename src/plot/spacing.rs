//! Ranges, and places within them.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The least and the greatest of the finite values.
pub(super) fn extent(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

/// `range` with `share` of its length added at each end. A single value gets room around it.
pub(super) fn padded([low, high]: [f64; 2], share: f64) -> [f64; 2] {
    let size = low.abs().max(high.abs());
    let margin = match high * share - low * share {
        margin if high - low > size * 1e-12 => margin,
        _ if size > 1e-300 => size * 0.1,
        _ => 1.0,
    };
    [(low - margin).max(f64::MIN), (high + margin).min(f64::MAX)]
}

/// `count` evenly spaced values from one end of `range` to the other.
pub(super) fn spaced([low, high]: [f64; 2], count: usize) -> Vec<f64> {
    let share = |index: usize| index as f64 / (count - 1) as f64;
    (0..count).map(|index| low * (1.0 - share(index)) + high * share(index)).collect()
}

/// An offset from −0.35 to 0.35 that looks random, and is the same for a row and a column.
pub(super) fn jitter(row: usize, column: &str) -> f64 {
    0.7 * (xxh3_64_with_seed(column.as_bytes(), row as u64) as f64 / u64::MAX as f64 - 0.5)
}
