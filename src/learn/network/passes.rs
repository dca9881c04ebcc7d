//! The loss of some rows and its gradient: forward and backward passes in single precision.

use pulp::Simd;
use rayon::prelude::*;

use super::{
    Activation,
    layout::{LayerRanges, PADDING, ParameterLayout},
    objective::NetworkLoss,
};
use crate::{
    compute::{Context, Rows},
    learn::{
        aligned::{Aligned, zeros},
        gathered::Gathered,
        kernels::{
            Lanes, dispatch,
            product::{Left, Start, product},
        },
    },
    problem::Result,
};

/// Rows go through the layers at most this many at a time, to stay in the cache.
const PIECE: usize = 128;
const MOST_SHARDS: usize = 8;
/// Rows × parameters below which a shard is not worth handing to another thread.
const LEAST_SHARD_WORK: usize = 2_000_000;
/// Each shard writes a whole gradient, which on fewer rows takes as long as computing it.
const LEAST_SHARD_ROWS: usize = 64;

/// All the memory that passes need. A batch is cut into shards by its size and the network's,
/// never by the number of threads, so sums have the same order everywhere.
pub struct Passes {
    shards: Vec<Shard>,
    /// One for each shard. Their sum is the gradient.
    pub gradients: Vec<Aligned<f32>>,
}

/// Each matrix has a padded row for each row of a piece.
struct Shard {
    /// The features, then each layer's outputs. On the way back, the loss's gradient by a
    /// layer's sums replaces its outputs.
    values: Vec<Aligned<f32>>,
    /// The activation's slope at each hidden unit.
    slopes: Vec<Aligned<f32>>,
    /// Each row's target and weight.
    labels: Vec<[f64; 2]>,
    /// Room for one layer's weights, transposed.
    transposed: Aligned<f32>,
    loss: Result<f64>,
}

impl Passes {
    pub fn new(layout: &ParameterLayout, batch: usize) -> Self {
        let outputs = || layout.places.iter().map(|place| zeros(PIECE * place.stride));
        let transposed =
            layout.places.windows(2).map(|pair| pair[0].stride * pair[1].outputs).max();
        let shard = |_| Shard {
            values: [zeros(PIECE * layout.places[0].inputs)].into_iter().chain(outputs()).collect(),
            slopes: outputs().take(layout.places.len() - 1).collect(),
            labels: Vec::with_capacity(PIECE),
            transposed: zeros(transposed.unwrap_or(0)),
            loss: Ok(0.0),
        };
        let count = shard_count(layout, batch);
        Self {
            shards: (0..count).map(shard).collect(),
            gradients: vec![zeros(layout.len()); count],
        }
    }

    pub fn memory(layout: &ParameterLayout, batch: usize) -> u64 {
        let row: usize = layout.places.iter().map(|place| place.inputs + 2 * place.stride).sum();
        (4 * shard_count(layout, batch) * (2 * layout.len() + PIECE * row)) as u64
    }

    /// Σ weight × loss over `rows`. With a `scale`, `gradients` become that multiple of its
    /// gradient.
    pub fn run(
        &mut self,
        objective: &NetworkLoss,
        theta: &[f32],
        (data, rows): (&Gathered, Rows<'_>),
        scale: Option<f64>,
        context: &Context,
    ) -> Result<f64> {
        let count = self.shards.len();
        let run_shard = |(index, (shard, gradient)): (usize, (&mut Shard, &mut Aligned<f32>))| {
            let (start, end) = (rows.len() * index / count, rows.len() * (index + 1) / count);
            if start == end {
                gradient.fill(0.0);
            }
            shard.loss = (start..end).step_by(PIECE).try_fold(0.0, |total, first| {
                context.check()?;
                shard.load(data, &rows.slice(first..end.min(first + PIECE)));
                shard.forward(objective, theta);
                let outputs = shard.values.last_mut().expect("there is an output layer");
                let loss = objective.compare(outputs, &shard.labels, scale.unwrap_or(0.0));
                if scale.is_some() {
                    let so_far = if first == start { Start::Zero } else { Start::Output };
                    shard.backward(&objective.layout, theta, so_far, gradient);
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
fn shard_count(layout: &ParameterLayout, batch: usize) -> usize {
    let worthwhile =
        (batch.saturating_mul(layout.len()) / LEAST_SHARD_WORK).min(batch / LEAST_SHARD_ROWS);
    1 << worthwhile.clamp(1, MOST_SHARDS).ilog2()
}

impl Shard {
    fn load(&mut self, data: &Gathered, rows: &Rows<'_>) {
        self.labels.clear();
        self.labels.extend(rows.iter().map(|row| [data.targets[row], data.weights[row]]));
        for (features, row) in self.values[0].chunks_exact_mut(data.stride).zip(rows.iter()) {
            features.copy_from_slice(data.row(row));
        }
    }

    fn forward(&mut self, objective: &NetworkLoss, theta: &[f32]) {
        let rows = self.labels.len();
        for (layer, place) in objective.layout.places.iter().enumerate() {
            let [inputs, sums] =
                self.values.get_disjoint_mut([layer, layer + 1]).expect("in range");
            let (weights, biases) = (&theta[place.weights.clone()], &theta[place.biases.clone()]);
            let inputs = left(inputs, rows, place.inputs);
            product(inputs, (weights, place.stride), Start::Row(biases), sums);
            if let Some(slopes) = self.slopes.get_mut(layer) {
                dispatch!(activate(objective.activation, &mut sums[..rows * place.stride], slopes));
            }
        }
    }

    /// Adds the gradient by the parameters to `start`, which is zero or what `out` holds.
    fn backward(
        &mut self,
        layout: &ParameterLayout,
        theta: &[f32],
        start: Start<'_, f32>,
        out: &mut [f32],
    ) {
        let rows = self.labels.len();
        for (layer, place) in layout.places.iter().enumerate().rev() {
            let [inputs, errors] =
                self.values.get_disjoint_mut([layer, layer + 1]).expect("in range");
            if let Some(slopes) = self.slopes.get(layer) {
                dispatch!(multiply(&mut errors[..rows * place.stride], slopes));
            }
            let (ones, right) =
                (Left::new(&[1.0; PIECE], (1, rows), 0), (&errors[..], place.stride));
            product(ones, right, start, &mut out[place.biases.clone()]);
            let by_input = left(inputs, rows, place.inputs).transposed();
            product(by_input, right, start, &mut out[place.weights.clone()]);
            if layer > 0 {
                let width = inputs.len() / PIECE;
                let transposed =
                    transpose(place, &theta[place.weights.clone()], width, &mut self.transposed);
                product(
                    left(errors, rows, place.outputs),
                    (transposed, width),
                    Start::Zero,
                    inputs,
                );
            }
        }
    }
}

fn left(cells: &[f32], rows: usize, columns: usize) -> Left<'_, f32> {
    Left::new(cells, (rows, columns), cells.len() / PIECE)
}

/// A layer's weights as outputs × `width`, padded with zeros.
fn transpose<'a>(
    place: &LayerRanges,
    weights: &[f32],
    width: usize,
    out: &'a mut [f32],
) -> &'a [f32] {
    let out = &mut out[..place.outputs * width];
    for (band, weights) in weights.chunks(PADDING * place.stride).enumerate() {
        for (unit, out) in out.chunks_exact_mut(width).enumerate() {
            let weight = |input| weights.get(input * place.stride + unit).copied().unwrap_or(0.0);
            out[band * PADDING..][..PADDING]
                .copy_from_slice(&std::array::from_fn::<_, PADDING, _>(weight));
        }
    }
    out
}

#[inline(always)]
fn activate<S: Simd>(simd: S, activation: Activation, sums: &mut [f32], slopes: &mut [f32]) {
    for (sum, slope) in S::as_mut_simd_f32s(sums).0.iter_mut().zip(S::as_mut_simd_f32s(slopes).0) {
        let at = activation.at(Lanes::<f32, S>::new(simd, *sum));
        (*sum, *slope) = (at.0.vector, at.1.vector);
    }
}

#[inline(always)]
fn multiply(_: impl Simd, errors: &mut [f32], slopes: &[f32]) {
    errors.iter_mut().zip(slopes).for_each(|(error, slope)| *error *= slope);
}
