//! Adam (Kingma and Ba), with a running average of the weights that it visits.

use pulp::Simd;
use rayon::prelude::*;

use crate::learn::{
    aligned::{Aligned, zeros},
    kernels::{Lanes, dispatch, dot},
};

const MOMENTUM: f64 = 0.9;
const SQUARE_MOMENTUM: f64 = 0.99;
const EPSILON: f64 = 1e-8;
/// Step t has a weight of about t⁸ in the average, which so covers the last fifth of any run.
const RECENCY: f64 = 8.0;
/// The weights of a unit that never fires decay without end. Below this they become 0, because
/// arithmetic on subnormal numbers is many times slower.
const NEGLIGIBLE: f64 = 1e-15;
/// Parameters in one thread's share of a step.
const CHUNK: usize = 8192;

pub struct Adam {
    pub theta: Aligned<f32>,
    /// Nearer the optimum than `theta`, which the noise of each batch throws about.
    pub average: Aligned<f32>,
    means: Aligned<f32>,
    squares: Aligned<f32>,
    steps: f64,
    learning_rate: f64,
    /// The penalty's gradient is `decay × θ` on the first `penalised` parameters.
    decay: f64,
    penalised: usize,
}

/// What one step has in common for all parameters.
#[derive(Clone, Copy)]
struct Update<'a> {
    gradients: &'a [Aligned<f32>],
    rate: f64,
    averaging: f64,
    decay: f64,
    penalised: usize,
}

impl Adam {
    pub fn new(theta: Aligned<f32>, learning_rate: f64, decay: f64, penalised: usize) -> Self {
        let (means, squares, average) = (zeros(theta.len()), zeros(theta.len()), theta.clone());
        Self { theta, average, means, squares, steps: 0.0, learning_rate, decay, penalised }
    }

    /// The penalty's part of the cost.
    pub fn penalty(&self) -> f64 {
        let weights = &self.theta[..self.penalised];
        self.decay / 2.0 * f64::from(dot(weights, weights))
    }

    /// Steps against the sum of `gradients`, on several threads if several made them.
    pub fn step(&mut self, gradients: &[Aligned<f32>]) {
        self.steps += 1.0;
        let unbiased =
            (1.0 - SQUARE_MOMENTUM.powf(self.steps)).sqrt() / (1.0 - MOMENTUM.powf(self.steps));
        let step = Update {
            gradients,
            rate: self.learning_rate * unbiased,
            averaging: (RECENCY + 1.0) / (RECENCY + self.steps),
            decay: self.decay,
            penalised: self.penalised,
        };
        let state = [&mut self.theta, &mut self.average, &mut self.means, &mut self.squares];
        if gradients.len() == 1 {
            return dispatch!(update(step, 0, state.map(|values| &mut values[..])));
        }
        let [theta, average, means, squares] = state.map(|values| values.par_chunks_mut(CHUNK));
        (theta, average, means, squares).into_par_iter().enumerate().for_each(|(chunk, state)| {
            dispatch!(update(step, chunk * CHUNK, state.into()));
        });
    }
}

/// Updates the parameters from `first` on.
#[inline(always)]
fn update<S: Simd>(simd: S, step: Update<'_>, first: usize, state: [&mut [f32]; 4]) {
    let [theta, average, means, squares] = state;
    for at in (0..theta.len()).step_by(S::F32_LANES) {
        let weight = Lanes::<f32, S>::load(simd, &theta[at..]);
        let mut gradient = weight * if first + at < step.penalised { step.decay } else { 0.0 };
        for part in step.gradients {
            gradient = gradient + Lanes::load(simd, &part[first + at..]);
        }
        let gradient = flush(gradient);
        let mean = flush(towards(Lanes::load(simd, &means[at..]), gradient, 1.0 - MOMENTUM));
        let square = gradient.mul_add(gradient, weight.constant(EPSILON * EPSILON));
        let square = towards(Lanes::load(simd, &squares[at..]), square, 1.0 - SQUARE_MOMENTUM);
        let size = Lanes::new(simd, simd.sqrt_f32s(square.vector));
        let weight = flush(weight - mean * step.rate / size);
        weight.store(&mut theta[at..]);
        flush(towards(Lanes::load(simd, &average[at..]), weight, step.averaging))
            .store(&mut average[at..]);
        mean.store(&mut means[at..]);
        square.store(&mut squares[at..]);
    }
}

#[inline(always)]
fn towards<S: Simd>(from: Lanes<f32, S>, to: Lanes<f32, S>, share: f64) -> Lanes<f32, S> {
    (to - from).mul_add(from.constant(share), from)
}

#[inline(always)]
fn flush<S: Simd>(value: Lanes<f32, S>) -> Lanes<f32, S> {
    value.abs().if_less(value.constant(NEGLIGIBLE), value.constant(0.0), value)
}
