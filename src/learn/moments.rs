//! The mean, spread and range of a feature, gathered block by block.

use std::hint::select_unpredictable;

use pulp::Simd;

use super::kernels::dispatch;

/// Sums are kept in units of a power of two near the largest value, so that squares of huge and
/// tiny numbers neither overflow nor vanish.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moments {
    /// The cells that are not gaps.
    pub count: usize,
    pub gaps: usize,
    pub min: f64,
    pub max: f64,
    weight: f64,
    unit: f64,
    /// The weighted mean, and sum of squares around it, in units.
    mean: f64,
    squares: f64,
}

impl Default for Moments {
    fn default() -> Self {
        let (min, max) = (f64::INFINITY, f64::NEG_INFINITY);
        Self { count: 0, gaps: 0, min, max, weight: 0.0, unit: 0.0, mean: 0.0, squares: 0.0 }
    }
}

/// Independent running totals, which let the compiler vectorise a sum.
const LANES: usize = 8;

#[inline(always)]
fn reduce(
    (values, weights): (&[f64], &[f64]),
    start: f64,
    term: impl Fn(f64, f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let mut totals = [start; LANES];
    // An `if` here becomes a branch for each lane, which takes four times as long.
    let add = |total, x: f64, weight| {
        join(total, select_unpredictable(x.is_nan(), start, term(x, weight)))
    };
    let (values, weights) =
        (values.as_chunks::<LANES>(), weights[..values.len()].as_chunks::<LANES>());
    for (values, weights) in values.0.iter().zip(weights.0) {
        for (lane, total) in totals.iter_mut().enumerate() {
            *total = add(*total, values[lane], weights[lane]);
        }
    }
    for ((total, &x), &weight) in totals.iter_mut().zip(values.1).zip(weights.1) {
        *total = add(*total, x, weight);
    }
    totals.into_iter().fold(start, join)
}

fn unit_for(min: f64, max: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    f64::from_bits(min.abs().max(max.abs()).to_bits() & EXPONENT).max(f64::MIN_POSITIVE)
}

impl Moments {
    /// The moments of cells with these weights. NaN is a gap.
    pub fn of(values: &[f64], weights: &[f64]) -> Self {
        #[inline(always)]
        fn kernel(_: impl Simd, values: &[f64], weights: &[f64]) -> Moments {
            Moments::measure(values, weights)
        }
        dispatch!(kernel(values, weights))
    }

    #[inline(always)]
    fn measure(values: &[f64], weights: &[f64]) -> Self {
        let cells = (values, weights);
        let add = |a, b| a + b;
        let count = reduce(cells, 0.0, |_, _| 1.0, add) as usize;
        let gaps = values.len() - count;
        if count == 0 {
            return Self { gaps, ..Self::default() };
        }
        let min = reduce(cells, f64::INFINITY, |x, _| x, |a, b| if b < a { b } else { a });
        let max = reduce(cells, f64::NEG_INFINITY, |x, _| x, |a, b| if b > a { b } else { a });
        let unit = unit_for(min, max);
        let inverse = unit.recip();
        let weight = reduce(cells, 0.0, |_, weight| weight, add);
        let mean = reduce(cells, 0.0, |x, weight| x * inverse * weight, add) / weight;
        let squares = reduce(cells, 0.0, |x, weight| (x * inverse - mean).powi(2) * weight, add);
        Self { count, gaps, min, max, weight, unit, mean, squares }
    }

    /// From an unweighted column's profile.
    pub fn known(count: usize, gaps: usize, [min, max]: [f64; 2], mean: f64, sd: f64) -> Self {
        let (weight, unit) = (count as f64, unit_for(min, max));
        let squares = (sd / unit).powi(2) * (weight - 1.0);
        Self { count, gaps, min, max, weight, unit, mean: mean / unit, squares }
    }

    /// Chan's update for the union of two sets of cells.
    pub fn merge(&mut self, other: Self) {
        self.gaps += other.gaps;
        if other.count == 0 {
            return;
        }
        let unit = self.unit.max(other.unit);
        let (mine, theirs) = (self.unit / unit, other.unit / unit);
        let share = other.weight / (self.weight + other.weight);
        let shift = other.mean * theirs - self.mean * mine;
        self.squares = self.squares * mine * mine
            + other.squares * theirs * theirs
            + shift * shift * self.weight * share;
        self.mean = self.mean * mine + shift * share;
        (self.count, self.weight) = (self.count + other.count, self.weight + other.weight);
        (self.min, self.max, self.unit) = (self.min.min(other.min), self.max.max(other.max), unit);
    }

    pub fn varies(&self) -> bool {
        self.max > self.min
    }

    /// Only then does the variance reach its bound, (max − mean)(mean − min).
    pub fn has_two_values(&self) -> bool {
        let bound = (self.max / self.unit - self.mean) * (self.mean - self.min / self.unit);
        self.varies() && self.squares / self.weight > bound * (1.0 - 1e-9)
    }

    /// The sum of the cells' weights.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// Σ w (x − mean)² / Σ w
    pub fn variance(&self) -> f64 {
        if self.varies() { self.squares / self.weight * self.unit * self.unit } else { 0.0 }
    }

    /// 0 when there are no cells. A constant's mean is exactly that constant.
    pub fn mean(&self) -> f64 {
        if self.count == 0 { 0.0 } else { (self.mean * self.unit).max(self.min).min(self.max) }
    }

    /// The root of the weighted mean of (x − `origin`)², where `origin` is 0 or lies among the cells.
    pub fn root_mean_square(&self, origin: f64) -> f64 {
        let (offset, variance) = ((self.mean() - origin) / self.unit, self.squares / self.weight);
        (offset * offset + if self.varies() { variance } else { 0.0 }).sqrt() * self.unit
    }

    /// The sample standard deviation. A row of weight 2 counts as that row twice.
    pub fn sd(&self) -> f64 {
        let rows = self.weight.max(self.count as f64);
        let variance = self.squares / self.weight * rows / (rows - 1.0);
        if self.varies() { variance.sqrt() * self.unit } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_parts_give_the_whole_at_any_magnitude() {
        for size in [1.0, 1e250, 1e-250] {
            let cells: Vec<f64> =
                (1..=100).map(|n| f64::from(n) * size).chain([f64::NAN]).collect();
            let mut total = Moments::default();
            cells.chunks(17).for_each(|part| total.merge(Moments::of(part, &[1.0; 17])));
            assert_eq!((total.count, total.gaps, total.min), (100, 1, size));
            assert!((total.mean() / size - 50.5).abs() < 1e-12);
            // The sample variance of 1..n is n(n + 1)/12.
            assert!((total.sd() / size - (10_100.0_f64 / 12.0).sqrt()).abs() < 1e-12);
        }
    }

    #[test]
    fn a_weight_repeats_its_row() {
        let weighted = Moments::of(&[1.0, 5.0], &[3.0, 1.0]);
        assert_eq!((weighted.mean(), weighted.sd()), (2.0, 2.0));
    }
}
