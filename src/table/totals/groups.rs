//! Ways to split the rows into groups, each followed by its total, as one column suggests them.

use std::ops::Range;

use super::{
    label::TotalLabel,
    traversal::{NumberColumn, TOLERANCE, Traversal},
};

/// How deep totals may nest.
const LEVELS: usize = 4;

pub struct Total {
    pub at: usize,
    /// The rows that it adds up. It is empty for a total that is no evidence by itself, such as
    /// a total of subtotals.
    pub group: Range<usize>,
    pub label: TotalLabel,
}

pub fn proposals<'a>(
    traversal: Traversal<'a>,
    lead: &'a NumberColumn,
) -> impl Iterator<Item = Vec<Total>> {
    // Small numbers add up by accident within a group, which a required label rules out.
    let with_subtotals = [TotalLabel::Word, TotalLabel::Blank, TotalLabel::None]
        .into_iter()
        .flat_map(move |label| {
            [subtotals(traversal, lead, 0, label), subtotals_below_total(traversal, lead, label)]
        });
    std::iter::once(lone_total(traversal, lead)).chain(with_subtotals).flatten()
}

/// The last row as the total of all others.
fn lone_total(traversal: Traversal<'_>, lead: &NumberColumn) -> Option<Vec<Total>> {
    let at = traversal.rows - 1;
    let (value, label) = (traversal.value(lead, at), || TotalLabel::of(traversal, at, at - 1));
    let adds_up = (lead.sum - 2.0 * value).abs() < TOLERANCE * value.abs();
    adds_up.then(|| vec![Total { at, group: 0..at, label: label() }])
}

/// Subtotals below their groups, and the total of all groups in the first row.
fn subtotals_below_total(
    traversal: Traversal<'_>,
    lead: &NumberColumn,
    least: TotalLabel,
) -> Option<Vec<Total>> {
    let mut totals = subtotals(traversal, lead, 1, least)?;
    let is_total = |&at: &usize| totals.binary_search_by_key(&at, |total| total.at).is_ok();
    let sum =
        (1..traversal.rows).filter(|at| !is_total(at)).map(|at| traversal.addend(lead, at)).sum();
    totals.push(Total { at: 0, group: 0..0, label: TotalLabel::None });
    is_rounded_sum(traversal.value(lead, 0), sum, traversal.rows, lead).then_some(totals)
}

/// Reads on from `start`, and ends a group at each row that is its sum and has at least the label
/// `least`. Every row must be in a group, unless words mark the totals.
fn subtotals(
    traversal: Traversal<'_>,
    lead: &NumberColumn,
    start: usize,
    least: TotalLabel,
) -> Option<Vec<Total>> {
    let mut totals = Vec::new();
    // `sums[k]` adds the ordinary rows since the last total of level k or above.
    let mut sums = [0.0; LEVELS];
    // A total directly after another is of a higher level.
    let (mut first, mut lowest_level, mut last_ordinary) = (start, LEVELS, start);
    // The row after the last that said `Total`, which may be a large item without a subtotal, and
    // the largest value since.
    let (mut largest, mut after_word) = (0.0f64, start);
    for at in start..traversal.rows {
        let (value, label) =
            (traversal.value(lead, at), || TotalLabel::of(traversal, at, last_ordinary));
        let count = |level| at - if level == 0 { first } else { start };
        let is_sum = |&level: &usize| is_rounded_sum(value, sums[level], count(level), lead);
        let is_credible = |&level: &usize| match label() {
            TotalLabel::Word => true,
            label => label >= least && value != 0.0 && (count(level) > 1 || is_copy(traversal, at)),
        };
        let mut found = (lowest_level..LEVELS).find(is_sum).filter(is_credible);
        let mut group = if found == Some(0) { first..at } else { 0..0 };
        // A report may end in further totals, of parts of its rows or of rows that it does not
        // show.
        let says_total = |at| TotalLabel::of(traversal, at, last_ordinary) == TotalLabel::Word;
        if found.is_none()
            && at == first
            && !totals.is_empty()
            && (at..traversal.rows).all(says_total)
        {
            totals.extend((at..traversal.rows).map(|at| Total {
                at,
                group: 0..0,
                label: TotalLabel::Word,
            }));
            return Some(totals);
        }
        // Only a row that stands out has its label read, since that is slow.
        if found.is_none()
            && least == TotalLabel::Word
            && value.abs() > 1.1 * largest
            && says_total(at)
        {
            found = is_sum_of_last(traversal, lead, after_word..at).then_some(0);
            (group, largest, after_word) = (0..0, 0.0, at + 1);
        } else if at > after_word {
            largest = largest.max(value.abs());
        }
        if let Some(level) = found {
            totals.push(Total { at, group, label: label() });
            sums[..=level].fill(0.0);
            (first, lowest_level, largest, after_word) = (at + 1, level + 1, 0.0, at + 1);
            continue;
        }
        let addend = traversal.addend(lead, at);
        sums = sums.map(|sum| sum + addend);
        (lowest_level, last_ordinary) = (0, at);
        // No row of the column is large enough to end this group.
        if sums[0].abs() > 4.0 * lead.largest {
            return None;
        }
    }
    // Below labelled totals there may be an average, or a last group without its subtotal.
    let is_rest_allowed =
        least == TotalLabel::Word && (totals.len() > 1 || traversal.rows - first <= 3);
    (!totals.is_empty() && (first == traversal.rows || is_rest_allowed)).then_some(totals)
}

/// Whether `value` is the `sum` of `count` values, but for their rounding.
fn is_rounded_sum(value: f64, sum: f64, count: usize, column: &NumberColumn) -> bool {
    let error = (value - sum).abs();
    error <= TOLERANCE * sum.abs()
        && error <= column.step * (count as f64).sqrt() + 1e-6 * sum.abs()
}

/// Whether the row has no other numbers than the row before it, as the total of one row does.
fn is_copy(traversal: Traversal<'_>, at: usize) -> bool {
    traversal.numbers.iter().all(|column| {
        let value = traversal.value(column, at);
        value.is_nan() || value == traversal.value(column, at - 1)
    })
}

/// Whether the row after `rows` is the sum of the last few of them. That is so where a group before
/// it has no subtotal, or a wrong one.
fn is_sum_of_last(traversal: Traversal<'_>, lead: &NumberColumn, rows: Range<usize>) -> bool {
    let (value, mut sum) = (traversal.value(lead, rows.end), 0.0);
    rows.rev().zip(1..).any(|(at, count)| {
        sum += traversal.addend(lead, at);
        is_rounded_sum(value, sum, count, lead)
    })
}
