//! The mean distance from a row to the nearest of some reference rows.
//!
//! A reference row at distance 0 is taken to be the row itself, and is passed over. So a training
//! row has the score that it would have as a new one, and the same score when it is sent again.

use std::sync::OnceLock;

use ndarray::{Array1, ArrayViewMut2, s};
use rayon::prelude::*;

use super::whitening::{MOST_WHITENED, Whitening};
use crate::{
    compute::{Context, Point},
    learn::{
        About, Block, Task,
        kernels::squared_distances,
        parameters::{Allowed::*, parameters},
    },
    problem::{Problem, Result},
};

/// Many neighbours reach beyond a group of strange rows that lie together.
const REFERENCES_PER_NEIGHBOUR: usize = 10;
/// A broken relation shows against the few closest rows.
const NEIGHBOURS_IF_DECORRELATED: usize = 5;
/// The covariance leaves out the strangest row in this many, which would hide behind it.
const ROWS_PER_LEFT_OUT: usize = 10;
/// Rows whose distances are held at once, and rows that make one task of a fit.
const ROWS_AT_ONCE: usize = 4;
const ROWS_PER_TASK: usize = 256;

parameters! {
    /// Scores a row by its mean distance from the nearest reference rows.
    pub struct NearestNeighbours {
        /// By default a tenth of the reference rows, or 5 with `decorrelate`. A group of strange rows
        /// is found if it has fewer reference rows than this.
        neighbours: usize, allow Between(1, 20_000);
        /// How many training rows the model keeps, drawn at random. The time to score grows with it.
        reference_rows: usize = 1000, allow Between(2, 20_000);
        /// Allows for how the columns vary together, to find odd combinations of usual values.
        decorrelate: bool = false;
    }
}

#[derive(Debug)]
pub struct Neighbours {
    pub count: usize,
    pub decorrelates: bool,
    /// The reference rows, if it does.
    pub(crate) whitened: OnceLock<Block>,
}

/// What rows are measured against.
#[derive(Clone, Copy)]
pub(super) struct Reference<'a> {
    pub rows: &'a Block,
    pub whitening: Option<&'a Whitening>,
}

impl NearestNeighbours {
    pub const ABOUT: About = About {
        title: "Nearest neighbours",
        summary: "Finds rows that are far from the rows most like them.",
        tasks: &[Task::Anomaly],
        ..About::USUAL
    };

    /// The history is of how far rows are from the nearest reference row, as those are added.
    pub(super) fn fit(
        &self,
        sample: &Block,
        reference: Reference<'_>,
    ) -> Result<(Neighbours, Self, Vec<Point>)> {
        let references = reference.rows.rows();
        let many = (references / REFERENCES_PER_NEIGHBOUR).max(1);
        let usual = if self.decorrelate() { many.min(NEIGHBOURS_IF_DECORRELATED) } else { many };
        let count = self.neighbours.unwrap_or(usual);
        if count >= references {
            let allowed = format!("fewer than the {references} reference rows");
            return Err(Problem::invalid("params.neighbours", count, allowed));
        }
        if self.decorrelate() && reference.whitening.is_none() {
            let allowed =
                format!("false for more than {MOST_WHITENED} columns and levels, as here");
            return Err(Problem::invalid("params.decorrelate", true, allowed));
        }
        let fitted =
            Neighbours { count, decorrelates: self.decorrelate(), whitened: OnceLock::new() };
        let history =
            fitted.in_own_space(sample, reference, |[rows, others]| history(rows, others));
        let used = Self {
            neighbours: Some(count),
            reference_rows: Some(references),
            ..self.with_defaults()
        };
        Ok((fitted, used, history))
    }
}

/// Gives `take` each of these rows' squared distances from all of `reference`.
fn each_row(
    [block, reference]: [&Block; 2],
    rows: std::ops::Range<usize>,
    mut take: impl FnMut(usize, &mut [f64]),
) {
    let (stride, mut points) = (reference.stride(), Vec::new());
    let mut distances = vec![0.0; ROWS_AT_ONCE.min(rows.len()) * stride];
    for first in rows.clone().step_by(ROWS_AT_ONCE) {
        let run = first..rows.end.min(first + ROWS_AT_ONCE);
        points.clear();
        points.extend(
            run.clone().flat_map(|row| block.cells()[row..].iter().step_by(block.stride())),
        );
        squared_distances(reference, &points, &mut distances);
        for (row, distances) in run.zip(distances.chunks_exact_mut(stride)) {
            take(row, &mut distances[..reference.rows()]);
        }
    }
}

/// The mean of the `count` least distances. It reorders `squares`, which must have more.
fn mean_of_nearest(squares: &mut [f64], count: usize) -> f64 {
    // The bits of a float that is not negative sort as it does, and more quickly.
    let (nearest, &mut next, _) =
        bytemuck::cast_slice_mut::<f64, u64>(squares).select_nth_unstable(count);
    let in_place_of_itself = if nearest.contains(&0) { next } else { 0 };
    let distances =
        nearest.iter().chain([&in_place_of_itself]).map(|&bits| f64::from_bits(bits).sqrt());
    distances.sum::<f64>() / count as f64
}

/// The positions of the `count` least of `squares`, which must have more, but for the row itself.
fn nearest(squares: &[f64], count: usize) -> Vec<usize> {
    let itself = squares.iter().position(|&square| square == 0.0);
    let mut others = Vec::from_iter((0..squares.len()).filter(|&at| Some(at) != itself));
    others.select_nth_unstable_by(count - 1, |&a, &b| squares[a].total_cmp(&squares[b]));
    others.truncate(count);
    others
}

fn scores(blocks: [&Block; 2], rows: std::ops::Range<usize>, count: usize) -> Vec<f64> {
    let mut scores = Vec::with_capacity(rows.len());
    each_row(blocks, rows, |_, squares| scores.push(mean_of_nearest(squares, count)));
    scores
}

/// The rows of the sample but for the strangest, by their plain distances from `reference`.
pub(super) fn least_strange(
    sample: &Block,
    reference: &Block,
    context: &Context,
) -> Result<Vec<usize>> {
    let count = (reference.rows() / REFERENCES_PER_NEIGHBOUR).max(1);
    let rows = sample.rows();
    let of_task = |first: usize| {
        context.check()?;
        Ok(scores([sample, reference], first..rows.min(first + ROWS_PER_TASK), count))
    };
    let parts: Vec<_> =
        (0..rows).into_par_iter().step_by(ROWS_PER_TASK).map(of_task).collect::<Result<_>>()?;
    let (scores, mut order) = (parts.concat(), Vec::from_iter(0..rows));
    order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    order.truncate(rows - rows.div_ceil(ROWS_PER_LEFT_OUT));
    Ok(order)
}

/// The sample starts with the reference rows, so its last rows are watched.
fn history(sample: &Block, reference: &Block) -> Vec<Point> {
    let rows = sample.rows().saturating_sub(ROWS_PER_TASK)..sample.rows();
    let mut sums = vec![0.0; reference.rows() + 1];
    each_row([sample, reference], rows.clone(), |row, squares| {
        // Before the first, there is only the row of medians, which is at 0.
        let mut least: f64 = sample.view().row(row).iter().map(|x| x * x).sum();
        sums[0] += least.sqrt();
        for (at, (sum, &square)) in sums[1..].iter_mut().zip(&*squares).enumerate() {
            least = if at == row { least } else { least.min(square) };
            *sum += least.sqrt();
        }
    });
    let point = |(count, sum): (usize, f64)| Point::new(count, sum / rows.len() as f64);
    sums.into_iter().enumerate().map(point).collect()
}

impl Neighbours {
    /// Gives `work` the points and the reference rows, whitened if it decorrelates.
    fn in_own_space<T>(
        &self,
        points: &Block,
        reference: Reference<'_>,
        work: impl FnOnce([&Block; 2]) -> T,
    ) -> T {
        match reference.whitening.filter(|_| self.decorrelates) {
            Some(whitening) => work([
                &whitening.apply(points),
                self.whitened.get_or_init(|| whitening.apply(reference.rows)),
            ]),
            None => work([points, reference.rows]),
        }
    }

    pub(super) fn score(&self, points: &Block, reference: Reference<'_>) -> Vec<f64> {
        self.in_own_space(points, reference, |blocks| scores(blocks, 0..points.rows(), self.count))
    }

    /// Adds to rows × coordinates. With P the precision, a distance d is Σ δᵢ (Pδ)ᵢ / d over the
    /// differences δ, and each coordinate gets its term.
    pub(super) fn explain(
        &self,
        points: &Block,
        reference: Reference<'_>,
        mut out: ArrayViewMut2<'_, f64>,
    ) {
        let precision = reference.whitening.filter(|_| self.decorrelates).map(Whitening::precision);
        self.in_own_space(points, reference, |blocks| {
            let read = s![.., points.width() - blocks[0].width()..];
            let [own, theirs] = [points, reference.rows].map(|block| block.view().slice_move(read));
            let mut out = out.slice_mut(read);
            each_row(blocks, 0..points.rows(), |row, squares| {
                for other in
                    nearest(squares, self.count).into_iter().filter(|&at| squares[at] > 0.0)
                {
                    let apart: Array1<f64> = &own.row(row) - &theirs.row(other);
                    let pull = precision.map(|precision| precision.dot(&apart));
                    let terms = pull.as_ref().unwrap_or(&apart) * &apart;
                    let share = (self.count as f64 * squares[other].sqrt()).recip();
                    out.row_mut(row).scaled_add(share, &terms);
                }
            });
        });
    }
}
