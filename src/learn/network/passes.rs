//! The loss of some rows and its gradient: forward and backward passes in single precision.

use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};
use pulp::Simd;
use rayon::prelude::*;

use super::{
    Activation,
    layout::{Floats, Layout, Place, zeros},
    objective::Objective,
};
use crate::{
    compute::{Context, Rows},
    learn::{
        gathered::Gathered,
        kernels::{Lanes, dispatch, matmul_f32},
    },
    problem::Result,
};

/// Rows go through the layers at most this many at a time, to stay in the cache.
const PIECE: usize = 128;
const MOST_SHARDS: usize = 8;
/// Rows × parameters below which a shard is not worth handing to another thread.
const LEAST_SHARD_WORK: usize = 2_000_000;

/// All the memory that passes need. A batch is cut into shards by its size and the network's,
/// never by the number of threads, so sums have the same order everywhere.
pub struct Passes {
    shards: Vec<Shard>,
    /// One for each shard. Their sum is the gradient.
    pub gradients: Vec<Floats>,
}

/// Each matrix has a padded row for each row of a piece.
struct Shard {
    /// The features, then each layer's outputs. On the way back, the loss's gradient by a
    /// layer's sums replaces its outputs.
    values: Vec<Floats>,
    /// The activation's slope at each hidden unit.
    slopes: Vec<Floats>,
    loss: Result<f64>,
}

impl Passes {
    pub fn new(layout: &Layout, batch: usize) -> Self {
        let outputs = || layout.places.iter().map(|place| zeros(PIECE * place.stride));
        let shard = |_| Shard {
            values: [zeros(PIECE * layout.places[0].inputs)].into_iter().chain(outputs()).collect(),
            slopes: outputs().take(layout.places.len() - 1).collect(),
            loss: Ok(0.0),
        };
        let count = shard_count(layout, batch);
        Self {
            shards: (0..count).map(shard).collect(),
            gradients: vec![zeros(layout.len()); count],
        }
    }

    pub fn memory(layout: &Layout, batch: usize) -> u64 {
        let row: usize = layout.places.iter().map(|place| place.inputs + 2 * place.stride).sum();
        (4 * shard_count(layout, batch) * (layout.len() + PIECE * row)) as u64
    }

    /// Σ weight × loss over `rows`. With a `scale`, `gradients` become that multiple of its
    /// gradient.
    pub fn run(
        &mut self,
        objective: &Objective,
        theta: &[f32],
        (data, rows): (&Gathered, Rows<'_>),
        scale: Option<f64>,
        context: &Context,
    ) -> Result<f64> {
        let count = self.shards.len();
        let run_shard = |(index, (shard, gradient)): (usize, (&mut Shard, &mut Floats))| {
            let (start, end) = (rows.len() * index / count, rows.len() * (index + 1) / count);
            if start == end {
                gradient.fill(0.0);
            }
            shard.loss = (start..end).step_by(PIECE).try_fold(0.0, |total, first| {
                context.check()?;
                let piece = rows.slice(first..end.min(first + PIECE));
                shard.forward(objective, theta, data, &piece);
                let outputs = shard.values.last_mut().expect("there is an output layer");
                let loss = objective.compare(outputs, (data, &piece), scale.unwrap_or(0.0));
                if scale.is_some() {
                    shard.backward(&objective.layout, theta, piece.len(), gradient, first > start);
                }
                Ok(total + loss)
            });
        };
        if count == 1 {
            run_shard((0, (&mut self.shards[0], &mut self.gradients[0])));
        } else {
            self.shards.par_iter_mut().zip(&mut self.gradients).enumerate().for_each(run_shard);
        }
        self.shards.iter().map(|shard| shard.loss.clone()).sum()
    }
}

/// A power of two, so that the usual numbers of cores share the shards evenly.
fn shard_count(layout: &Layout, batch: usize) -> usize {
    let worthwhile = (batch.saturating_mul(layout.len()) / LEAST_SHARD_WORK).min(batch / 32);
    1 << worthwhile.clamp(1, MOST_SHARDS).ilog2()
}

impl Shard {
    fn forward(&mut self, objective: &Objective, theta: &[f32], data: &Gathered, rows: &Rows<'_>) {
        let width = data.shape.dense;
        for (position, row) in rows.iter().enumerate() {
            self.values[0][position * width..][..width].copy_from_slice(&data.row(row)[..width]);
        }
        for (layer, place) in objective.layout.places.iter().enumerate() {
            let [inputs, sums] =
                self.values.get_disjoint_mut([layer, layer + 1]).expect("in range");
            let inputs = view(inputs, rows.len(), place.inputs, inputs.len() / PIECE);
            let sums = &mut sums[..rows.len() * place.stride];
            let biases = &theta[place.biases.clone()];
            let out = view_mut(sums, rows.len(), place.outputs, place.stride);
            matmul_f32(out, false, inputs, weights(place, theta), 1.0);
            if let Some(slopes) = self.slopes.get_mut(layer) {
                dispatch!(activate(objective.activation, biases, sums, slopes));
            } else {
                for sums in sums.chunks_exact_mut(place.stride) {
                    sums.iter_mut().zip(biases).for_each(|(sum, bias)| *sum += bias);
                }
            }
        }
    }

    /// Writes the gradient by the parameters, or with `add` adds it.
    fn backward(
        &mut self,
        layout: &Layout,
        theta: &[f32],
        rows: usize,
        out: &mut [f32],
        add: bool,
    ) {
        for (layer, place) in layout.places.iter().enumerate().rev() {
            let [inputs, errors] =
                self.values.get_disjoint_mut([layer, layer + 1]).expect("in range");
            let (stride, errors) = (inputs.len() / PIECE, &mut errors[..rows * place.stride]);
            let by_bias = &mut out[place.biases.clone()];
            if !add {
                by_bias.fill(0.0);
            }
            let slopes = self.slopes.get(layer).map(|slopes| &slopes[..]);
            dispatch!(pass_back(slopes, errors, by_bias));
            let errors = view(errors, rows, place.outputs, place.stride);
            let by_weight = &mut out[place.weights.clone()];
            let by_weight = view_mut(by_weight, place.inputs, place.outputs, place.stride);
            matmul_f32(by_weight, add, view(inputs, rows, place.inputs, stride).t(), errors, 1.0);
            if layer > 0 {
                let by_input = view_mut(inputs, rows, place.inputs, stride);
                matmul_f32(by_input, false, errors, weights(place, theta).t(), 1.0);
            }
        }
    }
}

/// Adds the biases to each row of sums, and applies the activation.
#[inline(always)]
fn activate<S: Simd>(
    simd: S,
    activation: Activation,
    biases: &[f32],
    sums: &mut [f32],
    slopes: &mut [f32],
) {
    let (biases, _) = S::as_simd_f32s(biases);
    let ((sums, _), (slopes, _)) = (S::as_mut_simd_f32s(sums), S::as_mut_simd_f32s(slopes));
    for (sums, slopes) in
        sums.chunks_exact_mut(biases.len()).zip(slopes.chunks_exact_mut(biases.len()))
    {
        for ((sum, slope), &bias) in sums.iter_mut().zip(slopes).zip(biases) {
            let at = activation.at(Lanes::<f32, S>::new(simd, simd.add_f32s(*sum, bias)));
            (*sum, *slope) = (at.0.vector, at.1.vector);
        }
    }
}

/// Takes each row of `errors` back through the activation, if any, and adds it to `by_bias`.
#[inline(always)]
fn pass_back<S: Simd>(simd: S, slopes: Option<&[f32]>, errors: &mut [f32], by_bias: &mut [f32]) {
    let ((errors, _), (by_bias, _)) = (S::as_mut_simd_f32s(errors), S::as_mut_simd_f32s(by_bias));
    let (slopes, width) = (slopes.map(|slopes| S::as_simd_f32s(slopes).0), by_bias.len());
    for (column, total) in by_bias.iter_mut().enumerate() {
        let mut sum = *total;
        for at in (column..errors.len()).step_by(width) {
            if let Some(slopes) = slopes {
                errors[at] = simd.mul_f32s(errors[at], slopes[at]);
            }
            sum = simd.add_f32s(sum, errors[at]);
        }
        *total = sum;
    }
}

fn weights<'a>(place: &Place, theta: &'a [f32]) -> ArrayView2<'a, f32> {
    view(&theta[place.weights.clone()], place.inputs, place.outputs, place.stride)
}

fn view(cells: &[f32], rows: usize, columns: usize, stride: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((rows, columns).strides((stride, 1)), cells).expect("the rows fit")
}

fn view_mut(
    cells: &mut [f32],
    rows: usize,
    columns: usize,
    stride: usize,
) -> ArrayViewMut2<'_, f32> {
    ArrayViewMut2::from_shape((rows, columns).strides((stride, 1)), cells).expect("the rows fit")
}
