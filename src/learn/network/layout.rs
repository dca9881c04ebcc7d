//! Where each layer's numbers lie in the one vector that training updates.

use std::ops::Range;

use super::DenseLayer;

/// Rows of weights and of activations are padded to a multiple of the widest register.
pub const PADDING: usize = 16;

/// One layer's place.
#[derive(Clone, Debug)]
pub struct LayerRanges {
    pub inputs: usize,
    pub outputs: usize,
    /// `outputs`, padded.
    pub stride: usize,
    /// Inputs × stride.
    pub weights: Range<usize>,
    pub biases: Range<usize>,
}

/// All weights come first and all biases after them, so that the penalty covers one run.
#[derive(Clone, Debug)]
pub struct ParameterLayout {
    /// The hidden layers, then the output layer.
    pub places: Vec<LayerRanges>,
}

impl ParameterLayout {
    pub fn new(features: usize, hidden: &[usize], outputs: usize) -> Self {
        let sizes = [&[features], hidden, &[outputs]].concat();
        let padded = |units: usize| units.next_multiple_of(PADDING);
        let mut weights = 0..0;
        let first_bias = sizes.windows(2).map(|pair| pair[0] * padded(pair[1])).sum();
        let mut biases = first_bias..first_bias;
        let place = |pair: &[usize]| {
            let (inputs, outputs, stride) = (pair[0], pair[1], padded(pair[1]));
            weights = weights.end..weights.end + inputs * stride;
            biases = biases.end..biases.end + stride;
            LayerRanges {
                inputs,
                outputs,
                stride,
                weights: weights.clone(),
                biases: biases.clone(),
            }
        };
        Self { places: sizes.windows(2).map(place).collect() }
    }

    pub fn output(&self) -> &LayerRanges {
        self.places.last().expect("there is always an output layer")
    }

    pub fn weights(&self) -> Range<usize> {
        0..self.output().weights.end
    }

    pub fn len(&self) -> usize {
        self.output().biases.end
    }

    /// The layers as a model stores them.
    pub fn layers(&self, theta: &[f32]) -> Vec<DenseLayer> {
        let layer = |place: &LayerRanges| {
            let weights = &theta[place.weights.clone()];
            let of_unit = |unit| weights.iter().skip(unit).step_by(place.stride);
            let biases = &theta[place.biases.clone()][..place.outputs];
            DenseLayer {
                weights: (0..place.outputs).flat_map(of_unit).map(|&w| f64::from(w)).collect(),
                biases: biases.iter().map(|&bias| f64::from(bias)).collect(),
            }
        };
        self.places.iter().map(layer).collect()
    }
}
