//! The minimum of a convex function of one number.

use std::ops::Range;

/// Where within `bounds` a rising `slope` is within `tolerance` of 0, or the bound nearest to
/// that. `slope` also returns its own derivative, for Newton's method from `start`.
pub fn minimise(
    mut bounds: Range<f64>,
    start: f64,
    tolerance: f64,
    slope: impl Fn(f64) -> (f64, f64),
) -> f64 {
    let mut at = start;
    for _ in 0..100 {
        let (value, derivative) = slope(at);
        *if value < 0.0 { &mut bounds.start } else { &mut bounds.end } = at;
        if value.abs() <= tolerance || bounds.end - bounds.start <= 1e-9 * at {
            break;
        }
        at -= value / derivative;
        if !(bounds.start < at && at < bounds.end) {
            // The bounds may be many orders of magnitude apart.
            at = (bounds.start * bounds.end).sqrt().max(bounds.end / 16.0);
        }
    }
    at
}
