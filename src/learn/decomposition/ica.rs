//! Independent component analysis: whiten the features, then turn them until each is as far from a
//! Gaussian as it can be.

use std::f64::consts::LN_2;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use pulp::Simd;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::{
    Fitted, USUAL_COMPONENTS,
    axes::{self, Axes, principal_axes, product},
    check_components, with_projected,
};
use crate::{
    compute::{Context, Point},
    learn::{
        Algorithm, Block, Blocks, Fit, Shape, Training, fold_blocks,
        kernels::{Lanes, add_products, dispatch, sum, thin_svd},
        survey::{Sample, least_of},
    },
    problem::{Code, Problem, Result, Warning},
};

/// E ln cosh y for a standard normal y.
const GAUSSIAN_CONTRAST: f64 = 0.374_567_207_491_438;
/// The standard deviation of ln cosh y − 0.3029 y² for a standard normal y, which is the noise that
/// one row adds to the contrast of a whitened Gaussian.
const CONTRAST_NOISE: f64 = 0.079;
const MOST_ITERATIONS: usize = 200;
/// The fit has converged when the next step would turn no pair of sources by more radians.
const TOLERANCE: f64 = 1e-4;

/// Separates sources that the features are linear mixtures of. The cost is
/// −Σ |E ln cosh yᵢ − E ln cosh ν|, for sources y and a Gaussian ν of variance 1, so that sources
/// with heavier and with lighter tails are both found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ica {
    /// By default as many as there are features that do not repeat others, up to 64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub components: Option<usize>,
}

impl Algorithm for Ica {
    type Fitted = Fitted;

    fn check(&self) -> Result<()> {
        check_components(self.components)
    }

    fn memory(&self, shape: Shape, _classes: usize) -> u64 {
        let count = self.components.unwrap_or(USUAL_COMPONENTS).min(shape.dense) as u64;
        let per_thread = 8 * count * (24 * count + 2 * shape.dense as u64);
        axes::memory(shape, self.components)
            + Sample::memory(shape, Sample::size(shape))
            + rayon::current_num_threads() as u64 * per_thread
    }

    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>> {
        self.check()?;
        let data = data.rows;
        let Axes { survey, factors, variances, vectors, rank, .. } =
            principal_axes(data, self.components, true, &context.quiet())?;
        let count = variances.len();
        if rank < count {
            let detail = format!(
                "`params.components` is {count}, but must be at most {rank}, since the rows vary \
                 in no more directions."
            );
            return Err(Problem::new(Code::UnsuitableData, detail).in_field("params.components"));
        }
        let deviations = Array1::from(variances).mapv(f64::sqrt).insert_axis(Axis(1));
        let whitening = &vectors * &factors / &deviations;
        let colouring = vectors / &factors * &deviations;
        let means = survey.means();
        let sample = Sample::draw(data, &survey, Sample::size(data.shape()), context)?;

        let small = Whitened { data: &sample.rows, means: &means, whitening: whitening.view() };
        let restarts =
            (20_000_000 / (sample.block.rows() * count * (means.len() + 64))).clamp(1, 4);
        let mut start = random_rotation(count, 0, context)?;
        if restarts > 1 || !sample.is_whole {
            let attempt = |restart| {
                let start = random_rotation(count, restart, context)?;
                Ok((start.clone(), small.turn(start, 30.0 * TOLERANCE, &context.quiet())?))
            };
            let (first, last) = least_of(restarts, context, attempt, |(_, last)| last.state.cost)?;
            start = if sample.is_whole { first } else { last.state.rotation };
        }
        let all = if sample.is_whole { small } else { Whitened { data, ..small } };
        let Outcome { state, iterations, converged } = all.turn(start, TOLERANCE, context)?;

        let loadings = product(state.rotation.view(), whitening.view());
        let mixing = product(state.rotation.view(), colouring.view());
        let explained: Vec<f64> = mixing.outer_iter().map(|row| row.pow2().sum()).collect();
        let matrices = [loadings.view(), mixing.view()];
        let total = survey.total_variance();
        let fitted = Fitted::new(means, matrices, &explained, total, survey.weight);
        let warnings = Vec::from_iter(warn_of_gaussians(state.excess.view(), data.shape().rows));
        let params = Self { components: Some(count) };
        Ok(Fit { fitted, params, converged, iterations, cost: state.cost, warnings })
    }
}

/// Any rotation of Gaussian sources is as independent as any other.
fn warn_of_gaussians(excess: ArrayView1<'_, f64>, rows: usize) -> Option<Warning> {
    let noise = CONTRAST_NOISE / (rows as f64).sqrt();
    let gaussian = excess.iter().filter(|excess| excess.abs() < 4.0 * noise).count();
    let message = format!(
        "{gaussian} components look like Gaussian noise, which cannot be separated: each is an \
         arbitrary mixture of those sources."
    );
    (gaussian > 1).then(|| Warning::new("gaussian_components", message))
}

fn random_rotation(count: usize, restart: usize, context: &Context) -> Result<Array2<f64>> {
    let mut rng = context.rng(1 + restart as u64);
    nearest_rotation(Array2::from_shape_simple_fn((count, count), || rng.sample(StandardNormal)))
}

fn nearest_rotation(matrix: Array2<f64>) -> Result<Array2<f64>> {
    let svd = thin_svd(matrix.view())?;
    Ok(product(svd.u.view(), svd.v.t()))
}

/// Rows as `whitening` × (x − `means`), which are uncorrelated with variance 1.
#[derive(Clone, Copy)]
struct Whitened<'a> {
    data: &'a dyn Blocks,
    means: &'a [f64],
    whitening: ArrayView2<'a, f64>,
}

/// The sources that one rotation gives.
struct State {
    rotation: Array2<f64>,
    /// E ln cosh y − E ln cosh ν: below 0 for heavy tails, above for light ones.
    excess: Array1<f64>,
    cost: f64,
    /// Antisymmetric: the angle by which Newton's method would turn each pair.
    angles: Array2<f64>,
}

struct Outcome {
    state: State,
    iterations: usize,
    converged: bool,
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
    /// FastICA's step for all sources at once, shortened whenever it would raise the cost. That
    /// ends the cycles into which the plain step falls on few rows.
    fn turn(self, rotation: Array2<f64>, tolerance: f64, context: &Context) -> Result<Outcome> {
        let mut state = self.evaluate(rotation, context)?;
        context.record(Point::new(0, state.cost));
        let (mut iterations, mut length) = (0, 1.0_f64);
        loop {
            let widest = state.angles.fold(0.0_f64, |widest, angle| widest.max(angle.abs()));
            let converged = length * widest <= tolerance;
            if converged || iterations == MOST_ITERATIONS || context.is_out_of_time() {
                return Ok(Outcome { state, iterations, converged });
            }
            let step = &state.angles * length + Array2::<f64>::eye(state.excess.len());
            let turned = nearest_rotation(product(step.view(), state.rotation.view()))?;
            let next = self.evaluate(turned, context)?;
            if next.cost < state.cost {
                (state, length, iterations) = (next, (2.0 * length).min(1.0), iterations + 1);
                context.record(Point::new(iterations, state.cost));
                context.advance(iterations as f64 / MOST_ITERATIONS as f64);
            } else {
                length /= 4.0;
            }
        }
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
        Ok(State { rotation, cost: -excess.abs().sum(), excess, angles })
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
