//! The recursion of exponential smoothing, run for eight sets of parameters at once.
//!
//! With q = level + φ × trend, the forecast is μ = q + s or q × s. Its error e = y − μ then moves
//! the level by α e, the trend by β e and the season by γ e. Under a multiplicative season, e is
//! divided by s for the first two and by q for the last.

use pulp::Simd;

use crate::learn::kernels::{Lanes, dispatch};

pub const LANES: usize = 8;

/// A number for each set of parameters.
pub type Eight = [f64; LANES];

#[derive(Clone, Default)]
pub struct Filter {
    pub alpha: Eight,
    pub beta: Eight,
    pub gamma: Eight,
    pub phi: Eight,
    /// The states before the first value, which [`Self::run`] moves to after the last.
    pub level: Eight,
    pub trend: Eight,
    /// By phase. Without a season there is one, of zeros.
    pub season: Vec<Eight>,
    /// Each value's error, or with relative errors e / μ.
    pub errors: Vec<Eight>,
    /// Their sum of squares.
    pub squares: Eight,
    /// With relative errors the geometric mean of μ, which is NaN unless all are positive. Else 1.
    pub unit: Eight,
}

impl Filter {
    pub fn run(&mut self, values: &[f64], is_relative: bool, multiplies: bool) {
        self.errors.resize(values.len(), [0.0; LANES]);
        dispatch!(run_as(self, values, is_relative, multiplies));
    }

    /// The inner products of the columns [r₀, r₁ − r₀, …, r₇ − r₀], where rⱼ is a lane's errors
    /// times its `unit`.
    pub fn products_of_differences(&self) -> [Eight; LANES] {
        dispatch!(products_of_differences(self))
    }
}

#[inline(always)]
fn run_as<S: Simd>(
    simd: S,
    filter: &mut Filter,
    values: &[f64],
    is_relative: bool,
    multiplies: bool,
) {
    for first in (0..LANES).step_by(Lanes::<f64, S>::COUNT) {
        match (is_relative, multiplies) {
            (false, false) => run::<S, false, false>(simd, filter, values, first),
            (false, true) => run::<S, false, true>(simd, filter, values, first),
            (true, false) => run::<S, true, false>(simd, filter, values, first),
            (true, true) => run::<S, true, true>(simd, filter, values, first),
        }
    }
}

/// Runs one register of lanes, from the lane `first` on.
#[inline(always)]
fn run<S: Simd, const IS_RELATIVE: bool, const MULTIPLIES: bool>(
    simd: S,
    filter: &mut Filter,
    values: &[f64],
    first: usize,
) {
    /// A product of this many forecasts of values near 1 stays within a float's range.
    const FACTORS: usize = 32;
    let alpha = Lanes::<f64, S>::load(simd, &filter.alpha[first..]);
    let beta = Lanes::load(simd, &filter.beta[first..]);
    let gamma = Lanes::load(simd, &filter.gamma[first..]);
    let phi = Lanes::load(simd, &filter.phi[first..]);
    let mut level = Lanes::load(simd, &filter.level[first..]);
    let mut trend = Lanes::load(simd, &filter.trend[first..]);
    let (zero, one) = (alpha.constant(0.0), alpha.constant(1.0));
    let (mut squares, mut logs, mut least, mut phase) = (zero, zero, one, 0);
    for (values, errors) in values.chunks(FACTORS).zip(filter.errors.chunks_mut(FACTORS)) {
        let mut product = one;
        for (&value, stored) in values.iter().zip(errors) {
            let slot = &mut filter.season[phase][first..];
            let (value, season) = (one.constant(value), Lanes::load(simd, slot));
            trend = phi * trend;
            level = level + trend;
            let forecast = if MULTIPLIES { level * season } else { level + season };
            let mut error = value - forecast;
            let change = if MULTIPLIES { value / season - level } else { error };
            level = level + alpha * change;
            trend = trend + beta * change;
            let relative = if IS_RELATIVE || MULTIPLIES { error / forecast } else { zero };
            (season + gamma * if MULTIPLIES { season * relative } else { error }).store(slot);
            if IS_RELATIVE {
                (error, product, least) = (relative, product * forecast, least.min(forecast));
            }
            squares = squares + error * error;
            error.store(&mut stored[first..]);
            phase = if phase + 1 == filter.season.len() { 0 } else { phase + 1 };
        }
        if IS_RELATIVE {
            logs = logs + product.ln();
        }
    }
    let unit = if IS_RELATIVE { (logs / values.len() as f64).exp() } else { one };
    zero.if_less(least, unit, zero.constant(f64::NAN)).store(&mut filter.unit[first..]);
    squares.store(&mut filter.squares[first..]);
    level.store(&mut filter.level[first..]);
    trend.store(&mut filter.trend[first..]);
}

#[inline(always)]
fn products_of_differences<S: Simd>(simd: S, filter: &Filter) -> [Eight; LANES] {
    let mut others = [1.0; LANES];
    others[0] = 0.0;
    let mut products = [[0.0; LANES]; LANES];
    for first in (0..LANES).step_by(Lanes::<f64, S>::COUNT) {
        let mut sums = [Lanes::<f64, S>::splat(simd, 0.0); LANES];
        for errors in &filter.errors {
            let (base, mut row) = (errors[0] * filter.unit[0], [0.0; LANES]);
            for lane in 0..LANES {
                row[lane] = errors[lane] * filter.unit[lane] - base * others[lane];
            }
            let part = Lanes::load(simd, &row[first..]);
            for lane in 0..LANES {
                sums[lane] = sums[lane] + part * row[lane];
            }
        }
        for lane in 0..LANES {
            sums[lane].store(&mut products[lane][first..]);
        }
    }
    products
}
