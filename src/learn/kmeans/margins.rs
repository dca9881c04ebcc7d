//! Hamerly's bound: a row keeps its cluster while the centres have moved less than its margin.
//! Without it the benchmark's `kmeans-categories` takes 1.5 times as long.

use std::ops::Range;

use pulp::Simd;

use super::nearest::{Assignment, is_clear};

impl Assignment {
    /// Takes what was `found` for some rows of the block that starts at `first`. Returns their
    /// labels until now, and the places among them of those that have changed.
    pub fn update(&mut self, rows: &[u32], first: usize, found: &Self) -> (Vec<u16>, Vec<usize>) {
        let news = rows.iter().zip(&found.labels).zip(&found.margins);
        let update = |((&row, &label), &margin): ((&u32, &u16), &f32)| {
            self.margins[row as usize - first] = margin;
            std::mem::replace(&mut self.labels[row as usize - first], label)
        };
        let before: Vec<u16> = news.map(update).collect();
        // A branch on each row would often be mispredicted.
        let (mut moved, mut count) = (vec![0; rows.len()], 0);
        for (place, (old, new)) in before.iter().zip(&found.labels).enumerate() {
            moved[count] = place;
            count += usize::from(old != new);
        }
        moved.truncate(count);
        (before, moved)
    }
}

/// Scales the margins of `rows` by `kept` and takes the drifts off. Returns the rows that have none
/// left. Neither loop branches on a row, since that would be a coin toss.
#[inline(always)]
pub fn narrow_margins(
    _: impl Simd,
    known: &mut Assignment,
    rows: Range<usize>,
    kept: f32,
    drifts: &[f32],
) -> Vec<u32> {
    let margins = &mut known.margins[..rows.len()];
    let last = drifts.len().checked_sub(1).expect("there is a cluster");
    for (margin, &label) in margins.iter_mut().zip(&known.labels) {
        *margin = *margin * kept - drifts[last.min(label.into())];
    }
    let (mut doubtful, mut count) = (vec![0; rows.len()], 0);
    for (row, &margin) in rows.zip(&*margins) {
        doubtful[count] = row as u32;
        count += usize::from(!is_clear(margin));
    }
    doubtful.truncate(count);
    doubtful
}

/// The most by which the margin of each cluster's rows can have shrunk: by the triangle
/// inequality, its own centre's shift and the largest of the others'.
pub fn drifts(shifts: &[f64], unit: f64) -> Vec<f32> {
    let (largest, second) = shifts
        .iter()
        .fold((0.0_f64, 0.0_f64), |(a, b), &shift| (a.max(shift), b.max(a.min(shift))));
    let other = |shift: f64| if shift == largest { second } else { largest };
    shifts.iter().map(|&shift| ((shift + other(shift)) * unit) as f32).collect()
}
