//! Finding cells that stand so far from the rest of their column that they look like slips.
//!
//! A heavy tail has large gaps too, so a gap is judged by the tail below it. The logarithms of the
//! largest distances from the median are spaced like an exponential distribution's: the gap below
//! the k-th is about the tail's own scale over k (Hill, 1975).

use rayon::prelude::*;

use crate::table::{Chunked, Column, Profile, Values};

/// More cells than this are a code for something, and not isolated.
const MOST_SLIPS: usize = 3;
/// The distances from which the tail's scale is taken.
const TAIL: usize = 20;
/// A slip's gap is this many times that scale, which chance gives about once in 1,000 columns. The
/// more columns a table has, the more it takes.
const SCALES: f64 = 8.0;
/// It is also at least this many times as far from the median as the next cell.
const LEAST_RATIO: f64 = 6.0;
const MEDIAN_ROWS: usize = 2000;

#[derive(Clone, Debug)]
pub struct Slip {
    pub column: String,
    /// Counted from 0.
    pub row: u32,
}

pub fn find_slips(columns: &[(&Column, &Profile)]) -> Vec<Slip> {
    let scales = SCALES + (columns.len() as f64).ln();
    let of_column = |&(column, profile): &(&Column, &Profile)| {
        let rows = match &column.values {
            Values::Numbers(cells) if reaches_far(profile, cells.len()) => {
                isolated_rows(cells, scales)
            }
            _ => Vec::new(),
        };
        rows.into_iter().map(|row| Slip { column: profile.name.clone(), row }).collect::<Vec<_>>()
    };
    columns.par_iter().flat_map(of_column).collect()
}

/// Spares most columns a pass. Among n cells, k slips are up to √(n / k) deviations from the mean.
fn reaches_far(profile: &Profile, rows: usize) -> bool {
    let (Some(min), Some(mean), Some(max)) = (profile.min, profile.mean, profile.max) else {
        return false;
    };
    let cells = rows - profile.missing as usize;
    let deviations = (0.7 * (cells as f64 / MOST_SLIPS as f64).sqrt()).min(8.0);
    profile.sd.is_none_or(|sd| (max - mean).max(mean - min) > deviations * sd)
}

fn isolated_rows(cells: &Chunked<f64>, scales: f64) -> Vec<u32> {
    let sample = (0..cells.len()).step_by(cells.len().div_ceil(MEDIAN_ROWS));
    let mut sample: Vec<f64> = sample.map(|row| cells.get(row)).filter(|x| !x.is_nan()).collect();
    sample.sort_unstable_by(f64::total_cmp);
    let Some(&median) = sample.get(sample.len() / 2) else { return Vec::new() };
    // The largest distances and their rows, descending.
    let mut largest = vec![(0.0, 0); MOST_SLIPS + TAIL + 1];
    for (row, cell) in cells.iter().enumerate() {
        let distance = (cell - median).abs();
        if distance > largest[MOST_SLIPS + TAIL].0 {
            largest.pop();
            let place = largest.partition_point(|other| other.0 >= distance);
            largest.insert(place, (distance, row as u32));
        }
    }
    let logs: Vec<f64> = largest.iter().map(|(distance, _)| distance.ln()).collect();
    let stand_apart = |&count: &usize| {
        let (gap, tail) = (logs[count - 1] - logs[count], &logs[count..=count + TAIL]);
        let scale = tail.iter().map(|log| log - tail[TAIL]).sum::<f64>() / TAIL as f64;
        gap > LEAST_RATIO.ln() && gap > scales * scale
    };
    let count = (1..=MOST_SLIPS).rev().find(stand_apart).unwrap_or(0);
    largest[..count].iter().map(|&(_, row)| row).collect()
}
