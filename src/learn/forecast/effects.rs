//! What the columns that are known ahead do to one series, such as a promotion's lift.
//!
//! The level and the season are taken out of the target and of each column alike, and a ridge
//! regression relates what is left.

use ndarray::Array2;

use super::{
    Setup,
    seasonal::{Indices, trend},
    series::{mean, quantile},
};
use crate::learn::kernels::{Cholesky, dot};

/// Effects are estimated from at most this many of the latest periods.
const MOST_PERIODS: usize = 20_000;
const MOST_LEVELS: usize = 16;
/// A number gets a bend at each of these quantiles, if there are this many periods for each.
const BENDS: [f64; 3] = [0.5, 0.85, 0.15];
const PERIODS_PER_BEND: usize = 150;

#[derive(Clone, Copy)]
enum Shape {
    /// The number, kept within the range that the history has and as much again.
    Linear([f64; 2]),
    /// How far it lies above a bend, up to the same limit.
    Above([f64; 2]),
    Level(f64),
}

struct Term {
    column: usize,
    shape: Shape,
    /// Its mean over the history, which a gap counts as.
    centre: f64,
    slope: f64,
}

impl Term {
    fn of(&self, cell: f64) -> f64 {
        let value = match self.shape {
            _ if cell.is_nan() => return 0.0,
            Shape::Linear([low, high]) | Shape::Above([low, high]) => cell.max(low).min(high),
            Shape::Level(code) => f64::from(cell == code),
        };
        value - self.centre
    }
}

#[derive(Default)]
pub struct Effects {
    terms: Vec<Term>,
    /// Whether the sum of the terms is the logarithm of a factor. Otherwise it is added.
    multiplies: bool,
}

impl Effects {
    /// `values` have their gaps filled, and `is_observed` tells them apart.
    pub fn fit(
        values: &[f64],
        is_observed: &[bool],
        (known, typical): (&[Vec<f64>], &[Option<f64>]),
        setup: &Setup,
    ) -> Self {
        if known.is_empty() {
            return Self::default();
        }
        let first = values.len().saturating_sub(MOST_PERIODS);
        let (values, is_observed) = (&values[first..], &is_observed[first..]);
        let cells = |column: usize| {
            let own = known[column].iter().copied().chain(std::iter::repeat(f64::NAN));
            own.skip(first).take(values.len())
        };
        let mut terms = Vec::new();
        let columns = setup.known_levels.iter().enumerate();
        for (column, &levels) in columns.filter(|&(column, _)| typical[column].is_some()) {
            let mut seen = Vec::from_iter(cells(column).filter(|cell| !cell.is_nan()));
            for shape in shapes(&mut seen, levels) {
                let term = Term { column, shape, centre: 0.0, slope: 0.0 };
                terms.push(Term { centre: mean(seen.iter().map(|&cell| term.of(cell))), ..term });
            }
        }
        let multiplies = values.iter().all(|&value| value > 0.0);
        let irregular = |cells: Vec<f64>| {
            let mut rest = irregular_part(cells, setup);
            rest.iter_mut().zip(is_observed).for_each(|(value, &is)| *value *= f64::from(is));
            rest
        };
        let target =
            irregular(values.iter().map(|&y| if multiplies { y.ln() } else { y }).collect());
        let of_term =
            |term: &Term| irregular(cells(term.column).map(|cell| term.of(cell)).collect());
        let sizes =
            terms.iter().map(|term| cells(term.column).map(|cell| term.of(cell).powi(2)).sum());
        let slopes =
            ridge(&Vec::from_iter(terms.iter().map(of_term)), &Vec::from_iter(sizes), &target);
        terms.iter_mut().zip(slopes).for_each(|(term, slope)| term.slope = slope);
        Self { terms, multiplies }
    }

    /// `cell` gives a column's cell in the period.
    fn total(&self, cell: impl Fn(usize) -> f64) -> f64 {
        self.terms.iter().map(|term| term.slope * term.of(cell(term.column))).sum()
    }

    /// The value that a period would have had with typical cells.
    pub fn remove(&self, value: f64, cell: impl Fn(usize) -> f64) -> f64 {
        if self.multiplies { value / self.total(cell).exp() } else { value - self.total(cell) }
    }

    pub fn restore(&self, value: f64, cells: &[f64]) -> f64 {
        let total = self.total(|column| cells[column]);
        if self.multiplies { value * total.exp() } else { value + total }
    }
}

fn shapes(seen: &mut [f64], levels: usize) -> Vec<Shape> {
    if seen.is_empty() {
        return Vec::new();
    }
    if levels > 0 {
        let codes = (0..levels.min(MOST_LEVELS)).map(|code| code as f64);
        return codes.filter(|code| seen.contains(code)).map(Shape::Level).collect();
    }
    let [low, high] = [0.0, 1.0].map(|share| quantile(seen, share));
    let limits = [low - (high - low), high + (high - low)];
    let shares = BENDS.iter().take(seen.len() / PERIODS_PER_BEND);
    let bends = shares.map(|&share| quantile(seen, share)).filter(|&at| low < at && at < high);
    bends.map(|bend| Shape::Above([bend, limits[1]])).chain([Shape::Linear(limits)]).collect()
}

/// What is left without the level and the longest season that has been seen often enough.
fn irregular_part(mut values: Vec<f64>, setup: &Setup) -> Vec<f64> {
    const LEAST_WINDOW: usize = 13;
    let lengths = setup.seasons.iter().map(|length| length.round() as usize);
    // A year of days is no whole number of weeks, but a week is one of days.
    let nested = lengths.filter(|&length| length.is_multiple_of(setup.season()));
    let season = nested.filter(|&length| values.len() >= 3 * length).max().unwrap_or(1);
    if season > 1 {
        values = Indices::of(&values, season, false).remove(&values);
    }
    let level = trend(&values, LEAST_WINDOW.next_multiple_of(season) * 2);
    values.iter().zip(level).map(|(value, level)| value - level).collect()
}

/// The slopes, shrunk together by as much as their fit may be chance. `sizes` are the columns' sums
/// of squares before the level and season were taken out, so one that those explain gets no slope.
fn ridge(columns: &[Vec<f64>], sizes: &[f64], target: &[f64]) -> Vec<f64> {
    let (width, rows) = (columns.len(), target.len() as f64);
    let gram = Array2::from_shape_fn((width, width), |(row, column)| match row.cmp(&column) {
        std::cmp::Ordering::Less => 0.0,
        std::cmp::Ordering::Equal => {
            dot(&columns[row], &columns[row]) + 0.3 * sizes[row] / rows + 1e-200
        }
        std::cmp::Ordering::Greater => dot(&columns[row], &columns[column]),
    });
    let moments = Array2::from_shape_fn((width, 1), |(row, _)| dot(&columns[row], target));
    let Some(factors) = Cholesky::new(gram.view()).filter(|_| width > 0) else {
        return vec![0.0; width];
    };
    let mut slopes = moments.clone();
    factors.solve(slopes.view_mut());
    let explained = (&slopes * &moments).sum();
    let noise = (dot(target, target) - explained).max(0.0) / (rows - width as f64).max(1.0);
    let kept = 1.0 - width as f64 * noise / explained;
    slopes.iter().map(|slope| if kept > 0.0 { kept * slope } else { 0.0 }).collect()
}
