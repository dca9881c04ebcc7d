//! A trained network. It predicts in double precision.

use std::ops::Range;

use aligned_vec::{AVec, ConstAlign};
use ndarray::{ArrayView2, ArrayViewMut2};
use pulp::Simd;
use serde::{Deserialize, Serialize};

use super::{Activation, MOST_HIDDEN_LAYERS, MOST_UNITS};
use crate::{
    learn::{
        Block, Packed, Predictor, Rescaling, Shape,
        kernels::{Lanes, add_combinations, dispatch},
        softmax::softmax,
    },
    problem::{Code, Problem, Result},
};

/// With weights up to this size, no input can overflow the deepest network.
pub(super) const MOST_WEIGHT: f64 = 1e12;
/// Rows go through the layers this many at a time, to stay in the cache.
const PIECE: usize = 2 * Block::LANES;

/// A prediction takes these steps:
///
/// 1. `rescaling` standardises each feature to z.
/// 2. z becomes z / (1 + (z / [`Self::KNEE`])²)^¼, so that outliers grow only as a square root.
/// 3. Each layer computes `weights × input + biases`; all but the last then apply `activation`.
/// 4. The softmax of the outputs gives the probabilities; or for regression, the prediction is
///    `target_centre + target_scale × output`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fitted {
    pub rescaling: Rescaling,
    pub layers: Vec<Layer>,
    pub activation: Activation,
    /// 0 for regression. Otherwise each class has an output, also when there are two.
    pub classes: usize,
    pub target_centre: f64,
    pub target_scale: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    /// Outputs × inputs.
    pub weights: Packed<f64>,
    pub biases: Packed<f64>,
}

impl Fitted {
    /// The number of standard deviations at which an input starts to be compressed.
    pub const KNEE: f64 = 3.0;
}

/// The first two steps of a prediction, for some rows of a block.
pub(super) fn prepare_inputs(by: &Rescaling, block: &Block, rows: Range<usize>, out: &mut [f64]) {
    #[inline(always)]
    fn compress(_: impl Simd, values: &mut [f64]) {
        for z in values {
            *z /= (1.0 + *z * *z * Fitted::KNEE.powi(-2)).sqrt().sqrt();
        }
    }
    by.apply(block, rows, out);
    dispatch!(compress(out));
}

#[inline(always)]
fn activate<S: Simd>(simd: S, activation: Activation, sums: &mut [f64]) {
    for sums in sums.chunks_exact_mut(S::F64_LANES) {
        activation.at(Lanes::load(simd, sums)).0.store(sums);
    }
}

impl Predictor for Fitted {
    fn outputs(&self) -> usize {
        self.classes.max(1)
    }

    fn predict(&self, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
        let widest =
            self.layers.iter().map(|layer| layer.biases.len()).fold(block.width(), usize::max);
        let room = widest * PIECE.min(block.stride());
        let mut cells =
            AVec::<f64, ConstAlign<64>>::from_iter(64, std::iter::repeat_n(0.0, 2 * room));
        let (mut inputs, mut sums) = cells.split_at_mut(room);
        for first in (0..block.rows()).step_by(PIECE) {
            let (stride, mut width) = (PIECE.min(block.stride() - first), block.width());
            prepare_inputs(
                &self.rescaling,
                block,
                first..first + stride,
                &mut inputs[..width * stride],
            );
            for (index, Layer { weights, biases }) in self.layers.iter().enumerate() {
                let weights =
                    ArrayView2::from_shape((biases.len(), width), weights).expect("checked");
                let outputs = &mut sums[..biases.len() * stride];
                outputs
                    .chunks_exact_mut(stride)
                    .zip(biases.iter())
                    .for_each(|(sums, &b)| sums.fill(b));
                add_combinations(&inputs[..width * stride], stride, weights, outputs);
                if index + 1 < self.layers.len() {
                    dispatch!(activate(self.activation, outputs));
                }
                (inputs, sums, width) = (sums, inputs, biases.len());
            }
            for row in first..block.rows().min(first + PIECE) {
                for (output, slot) in out.row_mut(row).iter_mut().enumerate() {
                    *slot = inputs[output * stride + row - first];
                }
            }
        }
        if self.classes > 0 {
            softmax(out);
        } else {
            let (centre, scale) = (self.target_centre, self.target_scale);
            out.mapv_inplace(|output| (centre + scale * output).clamp(f64::MIN, f64::MAX));
        }
    }

    fn check(&self, shape: Shape) -> Result<()> {
        let outputs =
            self.layers.iter().try_fold(shape.dense, |inputs, Layer { weights, biases }| {
                let is_bounded =
                    weights.iter().chain(biases.iter()).all(|w| w.abs() <= MOST_WEIGHT);
                let fits =
                    !weights.is_empty() && inputs.checked_mul(biases.len()) == Some(weights.len());
                (is_bounded && fits && biases.len() <= MOST_UNITS).then_some(biases.len())
            });
        let is_sound = (1..=MOST_HIDDEN_LAYERS + 1).contains(&self.layers.len())
            && outputs == Some(self.outputs())
            && shape.sparse == 0
            && self.rescaling.suits(shape.dense)
            && self.target_centre.is_finite()
            && self.target_scale.is_finite();
        let detail = "The network's layers do not fit its inputs and outputs, or are out of range.";
        if is_sound { Ok(()) } else { Err(Problem::new(Code::InvalidField, detail)) }
    }
}
