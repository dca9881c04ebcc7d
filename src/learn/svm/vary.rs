//! The Gaussian kernel's margins when a few features change, in single precision.
//!
//! Moving a feature from u to v multiplies a support vector's term by exp(u² − v² + 2(v − u)s),
//! where s is the support vector's own value. Among many features each is so small that three
//! terms of the exponential's series serve, and their sums over the support are matrix products.

use ndarray::ArrayViewMut2;
use pulp::Simd;

use super::{
    Expansion,
    panels::{GROUP, PANEL, Panels},
};
use crate::learn::{
    Block,
    aligned::zeros,
    kernels::{
        dispatch, dot, exp,
        product::{Left, Start, product},
    },
};

/// With fewer features most exponents are too large for the series.
const LEAST_FEATURES_FOR_SERIES: usize = 400;
/// Each machine has products of its own, where all share the exponentials.
const MOST_MACHINES_FOR_SERIES: usize = 10;
/// The series is within 2e-5 of the exponential up to here.
const MOST_EXPONENT: f32 = 0.05;

pub struct Moves<'a> {
    support: &'a [f32],
    /// Machines × support vectors.
    coefficients: Vec<f32>,
    width: usize,
    /// Rows × features: the rows' own values, and the others that they may take.
    own: Vec<f32>,
    other: Vec<f32>,
    /// By row and support vector, the logarithm of the kernel.
    exponents: Vec<Vec<f32>>,
    /// Rows × machines: the sums of the terms before any move.
    sums: Vec<f32>,
    series: Option<Series>,
}

struct Series {
    /// Σ term × s and Σ term × s², as features × `stride`. Each row is laid out like `sums`.
    moments: [Vec<f32>; 2],
    stride: usize,
    /// By feature, the largest |s|.
    reaches: Vec<f32>,
}

impl<'a> Moves<'a> {
    /// `expansion` has at least one support vector.
    pub fn new(expansion: &'a Expansion, own: &Block, other: &Block) -> Self {
        let (width, support) = (own.width(), &expansion.support[..]);
        let (own, other) = (expansion.rescaled(own), expansion.rescaled(other));
        let coefficients: Vec<f32> = expansion.coefficients.iter().map(|&it| it as f32).collect();
        let (exponents, count) = (exponents(&own, support, width), support.len() / width);
        let mut kernels = exponents.clone();
        kernels.iter_mut().for_each(|row| exp(row));
        // Each row with each machine.
        let pairs: Vec<[&[f32]; 2]> = (kernels.iter())
            .flat_map(|row| coefficients.chunks_exact(count).map(move |own| [&row[..], own]))
            .collect();
        let sums = pairs.iter().map(|[row, machine]| dot(machine, row)).collect();
        let series = (width >= LEAST_FEATURES_FOR_SERIES
            && coefficients.len() <= MOST_MACHINES_FOR_SERIES * count)
            .then(|| Series::new(support, width, &pairs));
        Self { support, coefficients, width, own, other, exponents, sums, series }
    }

    /// Adds the margins, rows × machines, of rows that take these features from the others.
    pub fn add_margins(&self, features: &[usize], mut out: ArrayViewMut2<'_, f64>) {
        let (machines, count) = (out.ncols(), self.support.len() / self.width);
        let (mut columns, mut values) = (vec![Vec::new(); features.len()], Vec::new());
        for (row, mut out) in out.outer_iter_mut().enumerate() {
            let ends = |feature: usize| {
                (self.own[row * self.width + feature], self.other[row * self.width + feature])
            };
            let sums = (row * machines..).zip(&self.sums[row * machines..]).zip(&mut out);
            if features.iter().all(|&feature| ends(feature).0 == ends(feature).1) {
                sums.for_each(|((_, &sum), out)| *out += f64::from(sum));
                continue;
            }
            if let (Some(series), &[feature]) = (&self.series, features)
                && let (from, to) = ends(feature)
                && let slope = 2.0 * (to - from)
                && slope.abs() * series.reaches[feature] <= MOST_EXPONENT
            {
                let factor = (f64::from(from).powi(2) - f64::from(to).powi(2)).min(80.0).exp();
                for ((at, &sum), out) in sums {
                    let [first, second] =
                        series.moments.each_ref().map(|all| all[feature * series.stride + at]);
                    *out += factor * f64::from(sum + slope * (first + slope * second / 2.0));
                }
                continue;
            }
            values.clone_from(&self.exponents[row]);
            for (&feature, column) in features.iter().zip(&mut columns) {
                let (from, to) = ends(feature);
                if from != to {
                    if column.is_empty() {
                        column.extend(self.support[feature..].iter().step_by(self.width));
                    }
                    dispatch!(move_point((from, to), column, &mut values));
                }
            }
            exp(&mut values);
            for (out, own) in out.iter_mut().zip(self.coefficients.chunks_exact(count)) {
                *out += f64::from(dot(own, &values));
            }
        }
    }
}

/// The rows make the panels, since they are fewer than the support vectors.
fn exponents(rows: &[f32], support: &[f32], width: usize) -> Vec<Vec<f32>> {
    let panels = Panels::<f32>::new(width, rows.chunks_exact(width));
    let (mut all, mut room) = (vec![Vec::new(); rows.len() / width], zeros(GROUP * PANEL));
    for some in support.chunks(GROUP * width) {
        for points in panels.points(some.chunks_exact(width)).groups() {
            for (panel, rows) in all.chunks_mut(PANEL).enumerate() {
                let found = panels.exponents(panel, points, &mut room);
                for (at, row) in rows.iter_mut().enumerate() {
                    row.extend(found.iter().map(|values| values[at]));
                }
            }
        }
    }
    all
}

impl Series {
    /// Each of `pairs` has the two factors of each support vector's term.
    fn new(support: &[f32], width: usize, pairs: &[[&[f32]; 2]]) -> Self {
        let stride = pairs.len().next_multiple_of(Block::LANES);
        let mut moments = [(); 2].map(|()| vec![0.0; width * stride]);
        let (mut reaches, mut terms) = (vec![0.0_f32; width], zeros(GROUP * stride));
        for (group, some) in support.chunks(GROUP * width).enumerate() {
            let vectors = some.chunks_exact(width).zip(terms.chunks_exact_mut(stride));
            for (at, (vector, terms)) in (group * GROUP..).zip(vectors) {
                terms.iter_mut().zip(pairs).for_each(|(term, [a, b])| *term = a[at] * b[at]);
                reaches.iter_mut().zip(vector).for_each(|(reach, s)| *reach = reach.max(s.abs()));
            }
            let squares: Vec<f32> = some.iter().map(|s| s * s).collect();
            for (powers, out) in [some, &squares].into_iter().zip(&mut moments) {
                let left = Left::new(powers, (some.len() / width, width), width).transposed();
                product(left, (&terms, stride), Start::Output, out);
            }
        }
        Self { moments, stride, reaches }
    }
}

/// Changes a point's exponents as one of its features moves. `column` is that of the support.
#[inline(always)]
fn move_point(_: impl Simd, (from, to): (f32, f32), column: &[f32], exponents: &mut [f32]) {
    for (exponent, support) in exponents.iter_mut().zip(column) {
        let moved = *exponent + (from - to) * (from + to - 2.0 * support);
        *exponent = if moved < 0.0 { moved } else { 0.0 };
    }
}
