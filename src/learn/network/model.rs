//! A trained network. It predicts in double precision.

use std::{ops::Range, sync::OnceLock};

use ndarray::{ArrayViewMut2, Axis, NdFloat};
use pulp::Simd;

use super::Activation;
use crate::{
    learn::{
        Block, Link, Loss, Packed, Predictor, Rescaling, Shape,
        aligned::{Aligned, zeros},
        kernels::{
            Lanes, dispatch,
            product::{Left, Start, product},
        },
    },
    problem::{Code, Problem, Result},
};

/// With weights up to this size, no input can overflow the deepest network.
pub(super) const MOST_WEIGHT: f64 = 1e12;
/// Rows go through the layers this many at a time, to stay in the cache.
const PIECE: usize = 48;
/// The widest register.
const PADDING: usize = 8;

/// A prediction takes these steps:
///
/// 1. `rescaling` standardises each feature to z.
/// 2. z becomes z / (1 + (z / [`Self::KNEE`])²)^¼, so that outliers grow only as a square root.
/// 3. Each layer computes `weights × input + biases`; all but the last then apply `activation`.
/// 4. The softmax of the outputs gives the probabilities; or for regression, the prediction is
///    `target_centre + target_scale × output`.
#[derive(Clone, Debug, PartialEq)]
pub struct NetworkModel {
    pub rescaling: Rescaling,
    pub layers: Vec<DenseLayer>,
    pub activation: Activation,
    /// 0 for regression. Otherwise each class has an output, also when there are two.
    pub classes: usize,
    pub target_centre: f64,
    pub target_scale: f64,
    /// `layers` as the product reads them, made on first use.
    pub(crate) transposed: OnceLock<Vec<TransposedLayer>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DenseLayer {
    /// Outputs × inputs.
    pub weights: Packed<f64>,
    pub biases: Packed<f64>,
}

/// A layer with its outputs side by side and padded, so that a single row fills the registers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TransposedLayer {
    /// Inputs × padded outputs.
    weights: Aligned<f64>,
    biases: Aligned<f64>,
}

impl TransposedLayer {
    fn new(DenseLayer { weights, biases }: &DenseLayer) -> Self {
        let (inputs, stride) =
            (weights.len() / biases.len(), biases.len().next_multiple_of(PADDING));
        let mut transposed = Self { weights: zeros(inputs * stride), biases: zeros(stride) };
        transposed.biases[..biases.len()].copy_from_slice(biases);
        for (unit, weights) in weights.chunks_exact(inputs).enumerate() {
            let column = transposed.weights[unit..].iter_mut().step_by(stride);
            column.zip(weights).for_each(|(slot, &weight)| *slot = weight);
        }
        transposed
    }

    fn stride(&self) -> usize {
        self.biases.len()
    }

    fn apply(&self, inputs: Left<'_, f64>, sums: &mut [f64]) {
        product(inputs, (&self.weights, self.stride()), Start::Row(&self.biases), sums);
    }
}

impl NetworkModel {
    /// The number of standard deviations at which an input starts to be compressed.
    pub const KNEE: f64 = 3.0;

    fn transposed(&self) -> &[TransposedLayer] {
        self.transposed.get_or_init(|| self.layers.iter().map(TransposedLayer::new).collect())
    }

    /// Writes the first layer's sums for some rows.
    fn first_layer(&self, block: &Block, rows: Range<usize>, sums: &mut [f64]) {
        let (width, count) = (block.width(), rows.len());
        let mut inputs = vec![0.0; width * count];
        self.rescaling.write_columns(block, rows, &mut inputs);
        dispatch!(compress(&mut inputs));
        self.transposed()[0].apply(Left::new(&inputs, (width, count), count).transposed(), sums);
    }
}

/// Step 2 of a prediction. Training takes it in single precision.
#[inline(always)]
pub(super) fn compress<T: NdFloat>(_: impl Simd, values: &mut [T]) {
    let bend = T::from(NetworkModel::KNEE.powi(-2)).expect("it is a float");
    for z in values {
        *z /= (T::one() + *z * *z * bend).sqrt().sqrt();
    }
}

#[inline(always)]
fn activate<S: Simd>(simd: S, activation: Activation, sums: &mut [f64]) {
    for sums in sums.chunks_exact_mut(S::F64_LANES) {
        activation.at(Lanes::load(simd, sums)).0.store(sums);
    }
}

impl Predictor for NetworkModel {
    fn loss(&self) -> Option<Loss> {
        Some(Loss::from_class_count(self.classes))
    }

    fn heap_bytes(&self) -> usize {
        // Each layer is also held transposed, with its outputs padded.
        let layer_bytes = |DenseLayer { weights, biases }: &DenseLayer| {
            weights.bytes()
                + weights.bytes() / biases.len() * biases.len().next_multiple_of(PADDING)
        };
        2 * self.rescaling.centres.bytes() + self.layers.iter().map(layer_bytes).sum::<usize>()
    }

    fn predict(&self, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
        let layers = self.transposed();
        let room =
            layers.iter().map(TransposedLayer::stride).fold(0, usize::max) * PIECE.min(out.nrows());
        let mut cells = zeros(2 * room);
        let (mut sums, mut next) = cells.split_at_mut(room);
        for (piece, mut out) in out.axis_chunks_iter_mut(Axis(0), PIECE).enumerate() {
            let (rows, mut stride) = (out.nrows(), layers[0].stride());
            self.first_layer(
                block,
                piece * PIECE..piece * PIECE + rows,
                &mut sums[..rows * stride],
            );
            for (before, layer) in self.layers.iter().zip(&layers[1..]) {
                dispatch!(activate(self.activation, &mut sums[..rows * stride]));
                layer.apply(Left::new(sums, (rows, before.biases.len()), stride), next);
                (sums, next, stride) = (next, sums, layer.stride());
            }
            for (mut out, sums) in out.outer_iter_mut().zip(sums.chunks_exact(stride)) {
                out.iter_mut().zip(sums).for_each(|(slot, &sum)| *slot = sum);
            }
        }
        if self.outputs() > 1 {
            return Link::Softmax.predict(out);
        }
        let (centre, scale) = (self.target_centre, self.target_scale);
        out.mapv_inplace(|output| (centre + scale * output).clamp(f64::MIN, f64::MAX));
    }

    fn check(&self, shape: Shape) -> Result<()> {
        let outputs =
            self.layers.iter().try_fold(shape.dense, |inputs, DenseLayer { weights, biases }| {
                let fits =
                    !weights.is_empty() && inputs.checked_mul(biases.len()) == Some(weights.len());
                let is_finite = weights.iter().chain(biases.iter()).all(|value| value.is_finite());
                (fits && is_finite).then_some(biases.len())
            });
        let is_sound = !self.layers.is_empty()
            && outputs == Some(self.outputs())
            && shape.sparse == 0
            && self.rescaling.suits(shape.dense)
            && self.target_centre.is_finite()
            && self.target_scale.is_finite();
        let detail = "The network's layers do not fit its inputs and outputs, or are out of range.";
        if is_sound { Ok(()) } else { Err(Problem::new(Code::InvalidField, detail)) }
    }
}
