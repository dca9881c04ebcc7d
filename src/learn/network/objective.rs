//! What the outputs are compared with, and where training starts.

use pulp::Simd;
use rand::RngExt;

use super::{
    Activation,
    layout::{PADDING, ParameterLayout},
};
use crate::{
    compute::Rng,
    learn::{
        Loss,
        aligned::{Aligned, zeros},
        gathered::Gathered,
        kernels::dispatch,
        loss::{LossBatch, differentiate_row},
    },
};

/// The shape of the network and of its loss.
pub struct NetworkLoss {
    pub layout: ParameterLayout,
    pub activation: Activation,
    /// Each class has a score of its own, also when there are two.
    pub loss: Loss,
    /// For a number: the score that an output of 1 stands for, and the loss that counts as 1.
    pub score_unit: f64,
    pub loss_unit: f64,
}

impl NetworkLoss {
    /// Random hidden layers under an output layer that ignores them, so that training starts
    /// from the mean or from the shares of the classes.
    pub fn start(&self, data: &Gathered, rng: &mut Rng) -> Aligned<f32> {
        let mut theta = zeros(self.layout.len());
        for place in &self.layout.places[..self.layout.places.len() - 1] {
            let reach = (3.0 * self.activation.gain() / place.inputs.max(1) as f64).sqrt() as f32;
            let mut draw = |row: &mut [f32], reach: f32| {
                row[..place.outputs].fill_with(|| reach * (2.0 * rng.random::<f32>() - 1.0));
            };
            for row in theta[place.weights.clone()].chunks_exact_mut(place.stride) {
                draw(row, reach);
            }
            // Without biases, the bends of all units would pass through one point.
            draw(&mut theta[place.biases.clone()], reach);
        }
        let biases = &mut theta[self.layout.output().biases.clone()];
        let constant = self.loss.best_constant(&data.targets, &data.weights);
        let scores = match self.loss.classes() {
            Some(_) => constant.iter().map(|share| share.max(1e-9).ln()).collect(),
            None => vec![self.loss.scores_for(&constant)[0] / self.score_unit],
        };
        biases.iter_mut().zip(scores).for_each(|(bias, score)| *bias = score as f32);
        theta
    }

    /// The mean loss at [`Self::start`].
    pub fn starting_loss(&self, data: &Gathered) -> f64 {
        let constant = self.loss.best_constant(&data.targets, &data.weights);
        let rows = data.targets.iter().zip(&data.weights);
        let deviance: f64 =
            rows.map(|(&y, weight)| weight * self.loss.deviance(&constant, y)).sum();
        deviance / 2.0 / self.loss_unit / data.total_weight()
    }

    /// Returns Σ weight × loss, and replaces the outputs by `scale` times its gradient by them.
    /// `labels` has each row's target and weight.
    pub fn compare(&self, outputs: &mut [f32], labels: &[[f64; 2]], scale: f64) -> f64 {
        let stride = self.layout.output().stride;
        if let Some(classes) = self.loss.classes() {
            return dispatch!(compare_classes(
                outputs.chunks_exact_mut(stride),
                classes,
                labels,
                scale
            ));
        }
        let padded = labels.len().next_multiple_of(PADDING);
        let [mut targets, mut weights, mut scores, mut curvatures] =
            [(); 4].map(|()| vec![0.0; padded]);
        for (row, &[target, weight]) in labels.iter().enumerate() {
            (targets[row], weights[row]) = (target, weight);
            scores[row] = f64::from(outputs[row * stride]) * self.score_unit;
        }
        let batch = LossBatch {
            targets: &targets,
            weights: &weights,
            scores: &mut scores,
            curvatures: &mut curvatures,
        };
        let total = self.loss.differentiate(&[0], batch) / self.loss_unit;
        let scale = scale * self.score_unit / self.loss_unit;
        (0..labels.len()).for_each(|row| outputs[row * stride] = (scores[row] * scale) as f32);
        total
    }
}

#[inline(always)]
fn compare_classes<'a>(
    simd: impl Simd,
    rows: impl Iterator<Item = &'a mut [f32]>,
    classes: usize,
    labels: &[[f64; 2]],
    scale: f64,
) -> f64 {
    let mut total = 0.0;
    for (&[class, weight], scores) in labels.iter().zip(rows) {
        let loss = differentiate_row(simd, scores, (classes, class as usize), weight * scale);
        total += weight * f64::from(loss);
    }
    total
}
