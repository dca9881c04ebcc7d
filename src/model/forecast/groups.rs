//! A table's rows, grouped by series and put in order of time.

use std::{cmp::Ordering, ops::Range};

use foldhash::HashMap;
use rayon::prelude::*;

use crate::table::{Chunked, Column, Values, level_key};

pub struct Groups {
    /// Each series' values in the series columns, where a gap is empty.
    pub keys: Vec<Vec<String>>,
    /// The times and numbers of the rows that have a time, one series after another.
    rows: Vec<(f64, u32)>,
    ranges: Vec<Range<usize>>,
}

/// A category's codes and levels.
pub fn codes(column: &Column) -> (&Chunked<u32>, &[String]) {
    match &column.values {
        Values::Codes { codes, levels } => (codes, levels),
        _ => unreachable!("the column was cast to a category"),
    }
}

pub fn numbers(column: &Column) -> &Chunked<f64> {
    match &column.values {
        Values::Numbers(numbers) => numbers,
        _ => unreachable!("the column was cast to numbers or times"),
    }
}

/// Numbers the combinations of these categories' levels as they first appear. Gives each row's
/// number, and each combination's first row.
pub fn number_combinations<'a>(
    columns: impl IntoIterator<Item = &'a Column>,
    rows: usize,
) -> (Vec<u32>, Vec<u32>) {
    let (mut numbers, mut firsts) = (vec![0; rows], vec![0; rows.min(1)]);
    for column in columns {
        let mut known: HashMap<(u32, u32), u32> = HashMap::default();
        firsts.clear();
        for ((number, code), row) in numbers.iter_mut().zip(codes(column).0.iter()).zip(0..) {
            *number = *known.entry((*number, code)).or_insert_with(|| {
                firsts.push(row);
                firsts.len() as u32 - 1
            });
        }
    }
    (numbers, firsts)
}

pub fn key_of_row(columns: &[Column], row: usize) -> Vec<String> {
    let level = |column| {
        let (codes, levels) = codes(column);
        levels.get(codes.get(row) as usize).cloned().unwrap_or_default()
    };
    columns.iter().map(level).collect()
}

/// What two spellings of one series have in common.
pub fn identity(key: &[String]) -> Vec<String> {
    key.iter().map(|level| level_key(level).into_owned()).collect()
}

/// Numbers come first and by size, so that store 2 is before store 10.
pub fn by_key(a: &[String], b: &[String]) -> Ordering {
    let size = |level: &String| {
        level.parse().ok().filter(|it: &f64| it.is_finite()).unwrap_or(f64::INFINITY)
    };
    let mut orders =
        a.iter().zip(b).map(|(a, b)| size(a).total_cmp(&size(b)).then_with(|| a.cmp(b)));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

impl Groups {
    pub fn new(series: &[Column], time: &Column) -> Self {
        let times = numbers(time);
        let (of_rows, firsts) = number_combinations(series, times.len());
        let timed =
            || of_rows.iter().zip(times.iter().zip(0..)).filter(|(_, (time, _))| !time.is_nan());
        let mut counts = vec![0; firsts.len()];
        timed().for_each(|(&number, _)| counts[number as usize] += 1);
        let keyed = firsts.iter().enumerate().filter(|&(number, _)| counts[number] > 0);
        let mut keyed =
            Vec::from_iter(keyed.map(|(number, &row)| (key_of_row(series, row as usize), number)));
        keyed.par_sort_by(|a, b| by_key(&a.0, &b.0));
        let (mut next, mut total) = (vec![0; firsts.len()], 0);
        let place = |(key, number): (Vec<String>, usize)| {
            (next[number], total) = (total, total + counts[number]);
            (key, next[number]..total)
        };
        let (keys, ranges): (Vec<_>, Vec<_>) = keyed.into_iter().map(place).unzip();
        let mut rows = vec![(0.0, 0); total];
        for (&number, row) in timed() {
            rows[next[number as usize]] = row;
            next[number as usize] += 1;
        }
        let mut rest = &mut rows[..];
        let parts =
            Vec::from_iter(ranges.iter().filter_map(|range| rest.split_off_mut(..range.len())));
        parts.into_par_iter().for_each(|part| part.sort_by(|a, b| a.0.total_cmp(&b.0)));
        Self { keys, rows, ranges }
    }

    /// Each series' times with their rows. Rows of one time keep the table's order.
    pub fn series(&self) -> impl ExactSizeIterator<Item = &[(f64, u32)]> + Clone {
        self.ranges.iter().map(|range| &self.rows[range.clone()])
    }

    pub fn of(&self, series: usize) -> &[(f64, u32)] {
        &self.rows[self.ranges[series].clone()]
    }

    pub fn all(&self) -> &[(f64, u32)] {
        &self.rows
    }

    /// The first and the last time at which `target` has a value.
    pub fn span_of(&self, target: &Chunked<f64>) -> Option<[f64; 2]> {
        let has_value = |(_, row): &&(f64, u32)| !target.get(*row as usize).is_nan();
        let spans = self.series().filter_map(|rows| {
            Some([rows.iter().find(has_value)?.0, rows.iter().rfind(has_value)?.0])
        });
        spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }
}
