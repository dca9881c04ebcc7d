//! The heart of ICA: turning whitened rows until each is as far from a Gaussian as it can be.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use ndarray::{Array1, Array2, ArrayView2};
use pulp::Simd;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{axes::product, with_projected};
use crate::{
    compute::{Context, Point},
    learn::{
        Block, Blocks, fold_blocks,
        kernels::{Lanes, add_products, dispatch, sum, thin_svd},
        survey::{Sample, Survey, least_of},
    },
    problem::Result,
};

/// E ln cosh y for a standard normal y.
const GAUSSIAN_CONTRAST: f64 = 0.374_567_207_491_438;
/// The standard deviation of ln cosh y − 0.3029 y² for a standard normal y, which is the noise that
/// one row adds to the contrast of a whitened Gaussian.
const CONTRAST_NOISE: f64 = 0.08;
const MOST_ITERATIONS: usize = 200;
/// The fit has converged when the next step would turn no pair of sources by more radians.
const TOLERANCE: f64 = 1e-4;

fn random_rotation(count: usize, restart: usize, context: &Context) -> Result<Array2<f64>> {
    let mut rng = context.rng(1 + restart as u64);
    nearest_rotation(Array2::from_shape_simple_fn((count, count), || rng.sample(StandardNormal)))
}

fn nearest_rotation(matrix: Array2<f64>) -> Result<Array2<f64>> {
    let svd = thin_svd(matrix.view())?;
    Ok(product(svd.u.view(), svd.v.t()))
}

/// The rotation that turns each of these pairs by 45°.
fn half_turns(count: usize, pairs: &[(usize, usize)]) -> Array2<f64> {
    let mut rotation = Array2::eye(count);
    for &(i, j) in pairs {
        for (place, sign) in [([i, i], 1.0), ([i, j], 1.0), ([j, i], -1.0), ([j, j], 1.0)] {
            rotation[place] = sign * FRAC_1_SQRT_2;
        }
    }
    rotation
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    /// Near enough to compare one start with another.
    Trial,
    Thorough,
    /// From a sample's optimum, which has already been checked for mixed pairs.
    Polish,
}

/// Rows as `whitening` × (x − `means`), which are uncorrelated with variance 1.
#[derive(Clone, Copy)]
pub struct Whitened<'a> {
    pub data: &'a dyn Blocks,
    pub means: &'a [f64],
    pub whitening: ArrayView2<'a, f64>,
}

/// The sources that one rotation gives.
pub struct State {
    pub rotation: Array2<f64>,
    /// E ln cosh y − E ln cosh ν: below 0 for heavy tails, above for light ones.
    pub excess: Array1<f64>,
    /// The standard error of a Gaussian's excess.
    noise: f64,
    pub cost: f64,
    /// Antisymmetric: the angle by which Newton's method would turn each pair.
    angles: Array2<f64>,
}

impl State {
    pub fn is_gaussian(&self, source: usize) -> bool {
        self.excess[source].abs() < 4.0 * self.noise
    }
}

pub struct Outcome {
    pub state: State,
    pub iterations: usize,
    pub converged: bool,
}

/// Weighted sums over rows.
struct Sums {
    weight: f64,
    /// Of ln cosh yᵢ, and of its second derivative 1 − tanh² yᵢ.
    contrasts: Array2<f64>,
    /// Of tanh yᵢ × yⱼ.
    products: Array2<f64>,
}

impl Whitened<'_> {
    /// Compares starts on a sample. A small table goes back to the winning start, so that its
    /// history shows the whole descent; a large one carries on from its sample's optimum.
    pub fn separate(self, survey: &Survey, context: &Context) -> Result<Outcome> {
        let (shape, count) = (self.data.shape(), self.whitening.nrows());
        let sample = Sample::draw(self.data, survey, Sample::size(shape), context)?;
        let small = Whitened { data: &sample.rows, ..self };
        let work = sample.block.rows() * count * (shape.dense + 64);
        let restarts = (5_000_000 / work).clamp(1, 4);
        if sample.is_whole && restarts == 1 {
            return small.turn(random_rotation(count, 0, context)?, Effort::Thorough, context);
        }
        let attempt = |restart| {
            let start = random_rotation(count, restart, context)?;
            Ok((start.clone(), small.turn(start, Effort::Trial, &context.quiet())?))
        };
        let (first, last) = least_of(restarts, context, attempt, |(_, last)| last.state.cost)?;
        match sample.is_whole {
            true => small.turn(first, Effort::Thorough, context),
            false => self.turn(last.state.rotation, Effort::Polish, context),
        }
    }

    /// FastICA's step for all sources at once, shortened whenever it would raise the cost. That
    /// ends the cycles into which the plain step falls on few rows.
    fn turn(self, rotation: Array2<f64>, effort: Effort, context: &Context) -> Result<Outcome> {
        let tolerance = if effort == Effort::Trial { 30.0 * TOLERANCE } else { TOLERANCE };
        let least_gain = if effort == Effort::Polish { 0.1 } else { 0.01 };
        let mut state = self.evaluate(rotation, context)?;
        context.record(Point::new(0, state.cost));
        let (mut iterations, mut length, mut gain) = (0, 1.0_f64, f64::INFINITY);
        loop {
            // Turning Gaussians among themselves only fits noise. But a mixture of many sources
            // can look Gaussian too, so they are left alone only once the cost has levelled off.
            let is_level = gain < least_gain * state.noise * state.excess.len() as f64;
            let is_idle = |i, j| is_level && state.is_gaussian(i) && state.is_gaussian(j);
            let angles = state.angles.indexed_iter().filter(|((i, j), _)| !is_idle(*i, *j));
            let widest = angles.fold(0.0_f64, |widest, (_, angle)| widest.max(angle.abs()));
            let converged = length * widest <= tolerance;
            let is_over = iterations == MOST_ITERATIONS || context.is_out_of_time();
            let step = if is_over || (converged && effort == Effort::Polish) {
                None
            } else if converged {
                self.escape(&state, context)?
            } else {
                Some(nearest_rotation(
                    &state.angles * length + Array2::<f64>::eye(state.excess.len()),
                )?)
            };
            let Some(step) = step else { return Ok(Outcome { state, iterations, converged }) };
            let next = self.evaluate(product(step.view(), state.rotation.view()), context)?;
            if next.cost < state.cost {
                gain = state.cost - next.cost;
                length = if converged { 1.0 } else { (2.0 * length).min(1.0) };
                (state, iterations) = (next, iterations + 1);
                context.record(Point::new(iterations, state.cost));
                context.advance(iterations as f64 / MOST_ITERATIONS as f64);
            } else {
                length /= 4.0;
            }
        }
    }

    /// Newton's method also rests where two sources are mixed half and half. This tries every pair
    /// turned by 45°, as many at once as share no source, and returns the first turns that help.
    fn escape(self, state: &State, context: &Context) -> Result<Option<Array2<f64>>> {
        let count = state.excess.len();
        for round in 0..count {
            let pairs = (0..count).map(|i| (i, (round + count - i) % count)).filter(|(i, j)| i < j);
            let mut pairs: Vec<(usize, usize)> = pairs.collect();
            let turned = product(half_turns(count, &pairs).view(), state.rotation.view());
            let tried = self.evaluate(turned, context)?;
            let gain = |source: usize| tried.excess[source].abs() - state.excess[source].abs();
            pairs.retain(|&(i, j)| gain(i) + gain(j) > state.noise);
            if !pairs.is_empty() {
                return Ok(Some(half_turns(count, &pairs)));
            }
        }
        Ok(None)
    }

    fn evaluate(self, rotation: Array2<f64>, context: &Context) -> Result<State> {
        let (count, unmixing) = (rotation.nrows(), product(rotation.view(), self.whitening));
        let start = || Sums {
            weight: 0.0,
            contrasts: Array2::zeros((count, 2)),
            products: Array2::zeros((count, count)),
        };
        let step = |sums: &mut Sums, block: &Block, _| {
            with_projected(block, self.means, unmixing.view(), |sources| {
                Block::with_spare(|slopes| {
                    slopes.reset(block.rows(), count);
                    dispatch!(add_contrasts(sources, block.weights(), slopes.cells_mut(), sums));
                    add_products(
                        slopes.cells(),
                        sources.cells(),
                        block.stride(),
                        sums.products.view_mut(),
                    );
                });
            });
        };
        let sums = fold_blocks(self.data, context, start, step, |ours, theirs| {
            ours.weight += theirs.weight;
            ours.contrasts += &theirs.contrasts;
            ours.products += &theirs.products;
        })?;
        let (contrasts, products) = (sums.contrasts / sums.weight, sums.products / sums.weight);
        let excess = &contrasts.column(0) - GAUSSIAN_CONTRAST;
        let curvatures = (&products.diag() - &contrasts.column(1)).abs();
        let slope = |i: usize, j: usize| excess[i].signum() * products[[i, j]];
        let angles = Array2::from_shape_fn((count, count), |(i, j)| {
            ((slope(i, j) - slope(j, i)) / (curvatures[i] + curvatures[j] + 1e-6)).clamp(-1.0, 1.0)
        });
        let noise = CONTRAST_NOISE / (self.data.shape().rows as f64).sqrt();
        Ok(State { rotation, noise, cost: -excess.abs().sum(), excess, angles })
    }
}

/// Adds a block's weight and contrasts to `sums`, and writes w tanh y to `slopes`.
#[inline(always)]
fn add_contrasts<S: Simd>(
    simd: S,
    sources: &Block,
    weights: &[f64],
    slopes: &mut [f64],
    sums: &mut Sums,
) {
    let (lanes, zero) = (S::F64_LANES, Lanes::<f64, S>::splat(simd, 0.0));
    let weight = sum(weights);
    sums.weight += weight;
    for (source, slopes) in slopes.chunks_exact_mut(sources.stride()).enumerate() {
        let (mut contrast, mut squares) = (zero, zero);
        let rows = sources.column(source).chunks_exact(lanes).zip(weights.chunks_exact(lanes));
        for ((y, w), slope) in rows.zip(slopes.chunks_exact_mut(lanes)) {
            let (y, w) = (Lanes::<f64, S>::load(simd, y), Lanes::load(simd, w));
            // With e = exp(−2|y|): ln cosh y = |y| + ln(1 + e) − ln 2, |tanh y| = (1 − e) / (1 + e).
            let e = (y.abs() * -2.0).exp();
            let size = (zero.constant(1.0) - e) / (e + 1.0);
            contrast = (y.abs() + e.ln_1p()).mul_add(w, contrast);
            squares = (size * w).mul_add(size, squares);
            (y.if_less(zero, -size, size) * w).store(slope);
        }
        sums.contrasts[[source, 0]] += contrast.total() - LN_2 * weight;
        sums.contrasts[[source, 1]] += weight - squares.total();
    }
}
