//! From scores to probabilities.

use ndarray::ArrayViewMut2;

/// Replaces each row of finite scores by its softmax.
pub(super) fn softmax(mut scores: ArrayViewMut2<'_, f64>) {
    for mut row in scores.rows_mut() {
        let best = row.fold(f64::MIN, |best, &score| best.max(score));
        row.mapv_inplace(|score| (score - best).exp());
        let total: f64 = row.iter().sum();
        row.mapv_inplace(|odds| odds / total);
    }
}
