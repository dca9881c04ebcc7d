//! What the outputs are compared with, and where training starts.

use pulp::Simd;
use rand::RngExt;

use super::{Activation, layout::Layout};
use crate::{
    compute::Rng,
    learn::{
        aligned::{Aligned, zeros},
        gathered::Gathered,
        kernels::{Lanes, dispatch},
    },
};

/// A score further below the best counts as this far, so that no gradient is subnormal.
const WIDEST_GAP: f64 = 30.0;

/// The shape of the network and of its loss.
pub struct Objective {
    pub layout: Layout,
    pub activation: Activation,
    /// 0 for regression.
    pub classes: usize,
}

impl Objective {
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
        for (bias, share) in biases.iter_mut().zip(self.shares(data)) {
            *bias = share.max(1e-9).ln() as f32;
        }
        theta
    }

    /// The mean loss at [`Self::start`].
    pub fn starting_loss(&self, data: &Gathered) -> f64 {
        if self.classes == 0 {
            let squares = data.targets.iter().zip(&data.weights).map(|(y, weight)| weight * y * y);
            return squares.sum::<f64>() / 2.0 / data.total_weight();
        }
        self.shares(data).iter().filter(|&&share| share > 0.0).map(|p| p * p.recip().ln()).sum()
    }

    fn shares(&self, data: &Gathered) -> Vec<f64> {
        let (mut shares, total) = (vec![0.0; self.classes], data.total_weight());
        if self.classes > 0 {
            for (&class, weight) in data.targets.iter().zip(&data.weights) {
                shares[class as usize] += weight / total;
            }
        }
        shares
    }

    /// Returns Σ weight × loss, and replaces the outputs by `scale` times its gradient by them.
    /// `labels` has each row's target and weight.
    pub fn compare(&self, outputs: &mut [f32], labels: &[(f64, f64)], scale: f64) -> f64 {
        dispatch!(compare(self, outputs, labels, scale))
    }
}

#[inline(always)]
fn compare<S: Simd>(
    simd: S,
    objective: &Objective,
    outputs: &mut [f32],
    labels: &[(f64, f64)],
    scale: f64,
) -> f64 {
    let mut total = 0.0;
    for (&(target, weight), outputs) in
        labels.iter().zip(outputs.chunks_exact_mut(objective.layout.output().stride))
    {
        if objective.classes == 0 {
            let error = f64::from(outputs[0]) - target;
            total += weight * error * error / 2.0;
            outputs[0] = (error * weight * scale) as f32;
        } else {
            let classes = (objective.classes, target as usize);
            total += weight * f64::from(log_loss(simd, outputs, classes, weight * scale));
        }
    }
    total
}

/// Replaces a padded row of scores by `scale × (softmax − the class's indicator)`.
#[inline(always)]
fn log_loss<S: Simd>(
    simd: S,
    scores: &mut [f32],
    (classes, class): (usize, usize),
    scale: f64,
) -> f32 {
    const POSITIONS: [f32; 16] =
        [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];
    let (positions, right) = (Lanes::<f32, S>::load(simd, &POSITIONS), scores[class]);
    let (zero, count) = (positions.constant(0.0), positions.constant(classes as f64));
    let starts = (0..classes).step_by(S::F32_LANES);
    let mut best = positions.constant(f64::from(right));
    for at in starts.clone() {
        let score = Lanes::load(simd, &scores[at..]);
        best = best.max((positions + at as f64).if_less(count, score, best));
    }
    let (best, mut sum) = (simd.reduce_max_f32s(best.vector), zero);
    for at in starts.clone() {
        let gap = Lanes::load(simd, &scores[at..]) - f64::from(best);
        let odds = zero.constant(-WIDEST_GAP).max(gap).exp();
        let odds = (positions + at as f64).if_less(count, odds, zero);
        odds.store(&mut scores[at..]);
        sum = sum + odds;
    }
    let sum = sum.total();
    for at in starts {
        (Lanes::load(simd, &scores[at..]) * (scale / f64::from(sum))).store(&mut scores[at..]);
    }
    scores[class] -= scale as f32;
    best - right + sum.ln()
}
