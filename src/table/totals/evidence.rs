//! How unlikely it is that ordinary rows would add up so. Evidence is counted in bits: ten bits
//! are one chance in a thousand.

use super::{
    groups::Total,
    label::TotalLabel,
    traversal::{NumberColumn, TOLERANCE, Traversal, common_step},
};

const REQUIRED_BITS: f64 = 10.0;
/// Each total could have stood in several places.
const BITS_FOR_POSITION: f64 = 4.0;
/// The first totals of a proposal stand for all.
const MOST_WEIGHED: usize = 100;
/// The leading column alone decides on a group that is longer.
const LONGEST_CROSS_CHECKED: usize = 10_000;

pub fn is_beyond_chance(traversal: Traversal<'_>, lead: &NumberColumn, totals: &[Total]) -> bool {
    let totals: Vec<&Total> =
        totals.iter().filter(|total| !total.group.is_empty()).take(MOST_WEIGHED).collect();
    let is_short = totals.iter().all(|total| total.group.len() <= LONGEST_CROSS_CHECKED);
    let columns = if is_short { traversal.numbers } else { std::slice::from_ref(lead) };
    let by_column: Vec<Vec<Option<f64>>> =
        columns.iter().map(|column| column_bits(traversal, column, &totals)).collect();
    let (mut bits, mut seen) = (0.0, Vec::new());
    for (index, total) in totals.iter().enumerate() {
        let sums = || by_column.iter().filter_map(|column| column[index]);
        // Columns move together, as a cost does with its quantity, so all but the best count half.
        let of_sums = (sums().sum::<f64>() + sums().fold(0.0, f64::max)) / 2.0;
        let value = traversal.value(lead, total.at);
        bits += match (total.label, of_sums > 0.0) {
            (TotalLabel::Word, false) => 0.0,
            (TotalLabel::Word, true) => of_sums + 11.0 - BITS_FOR_POSITION,
            (_, false) => -BITS_FOR_POSITION / 2.0,
            // A design that repeats the doses 5, 95 and 100 is one coincidence, not many.
            (_, true) if seen.contains(&value) => (of_sums - BITS_FOR_POSITION).min(0.0),
            (TotalLabel::Blank, true) => of_sums + 5.0 - BITS_FOR_POSITION,
            (TotalLabel::None, true) => of_sums - BITS_FOR_POSITION,
        };
        seen.push(value);
    }
    let dissenting = by_column.iter().filter(|column| column.contains(&None)).count();
    bits - 3.0 * (1.0 + dissenting as f64).log2() >= REQUIRED_BITS
}

/// The evidence of one column for each total, or `None` where it has a number that is not the sum.
///
/// An ordinary value hits a sum with a chance of about (step + 2 error) / |sum|. That falls
/// further, here as the cube, with the factor by which the sum exceeds every ordinary value.
fn column_bits(
    traversal: Traversal<'_>,
    column: &NumberColumn,
    totals: &[&Total],
) -> Vec<Option<f64>> {
    let addends = |total: &Total| {
        total.group.clone().map(|at| traversal.addend(column, at)).filter(|&addend| addend != 0.0)
    };
    let largest = totals.iter().flat_map(|total| addends(total)).map(f64::abs).fold(0.0, f64::max);
    let bits = |total: &&Total| {
        let (value, sum) = (traversal.value(column, total.at), addends(total).sum::<f64>());
        let error = (value - sum).abs();
        if error > TOLERANCE * sum.abs() {
            return None;
        }
        if value.is_nan()
            || sum == 0.0
            || addends(total).nth(1).is_none()
            || total.label != TotalLabel::Word && continues_series(traversal, column, total.at)
        {
            return Some(0.0);
        }
        let precision = sum.abs().max(largest) / (common_step(addends(total)) + 2.0 * error);
        Some(precision.log2() + 3.0 * (sum.abs() / largest).max(1.0).log2())
    };
    totals.iter().map(bits).collect()
}

/// Whether the value at `at` is simply the next of a series that doubles, rises by equal steps, or
/// grows as Fibonacci's does. In each of these some values are the sums of earlier ones.
fn continues_series(traversal: Traversal<'_>, column: &NumberColumn, at: usize) -> bool {
    let back = |steps| at.checked_sub(steps).map_or(f64::NAN, |at| traversal.value(column, at));
    let [value, first, second, third] = [0, 1, 2, 3].map(back);
    let is_near = |a: f64, b: f64| (a - b).abs() <= TOLERANCE * a.abs();
    is_near(value, 2.0 * first)
        || is_near(value, 2.0 * first - second)
        || is_near(value, first + second) && is_near(first, second + third)
}
