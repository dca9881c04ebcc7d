//! Classical decomposition: a centred moving average, and each phase's mean departure from it.

use super::series::{mean, tail};

/// Entry i is the sum of the first i values.
pub fn running_sums(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut sum = 0.0;
    let sums = values.into_iter().map(|value| {
        sum += value;
        sum
    });
    [0.0].into_iter().chain(sums).collect()
}

/// The mean of `width` values around each one, from position `width / 2` to as far from the end.
/// An even width takes half of each outer value.
pub fn centred_means(values: &[f64], width: usize) -> Vec<f64> {
    let (sums, even) = (running_sums(values.iter().copied()), 1 - width % 2);
    let window = |first: usize| sums[first + width] - sums[first];
    let firsts = 0..values.len().saturating_sub(width / 2 * 2);
    firsts.map(|first| (window(first) + window(first + even)) / (2 * width) as f64).collect()
}

/// [`centred_means`] for every position, continued along their slope to both ends.
pub fn trend(values: &[f64], width: usize) -> Vec<f64> {
    let (means, half) = (centred_means(values, width), width / 2);
    let Some(last) = means.len().checked_sub(1) else {
        return vec![mean(values.iter().copied()); values.len()];
    };
    let reach = width.min(last);
    let slope = |from: usize| (means[from + reach] - means[from]) / width as f64;
    let (opening, closing) = (slope(0), slope(last - reach));
    let before = (0..half).map(|at| means[0] - opening * (half - at) as f64);
    let after = (1..=half).map(|ahead| means[last] + closing * ahead as f64);
    before.chain(means.iter().copied()).chain(after).collect()
}

/// The intercept and slope of the least-squares line over positions 0, 1, ….
pub fn line(values: &[f64]) -> [f64; 2] {
    let (count, centre) = (values.len() as f64, (values.len() as f64 - 1.0) / 2.0);
    let level = mean(values.iter().copied());
    let moment: f64 =
        values.iter().zip(0..).map(|(y, t)| (f64::from(t) - centre) * (y - level)).sum();
    let slope = if count < 2.0 { 0.0 } else { 12.0 * moment / (count * (count * count - 1.0)) };
    [level - slope * centre, slope]
}

/// A season's effect in each phase, where phase 0 is that of the first value.
pub struct Indices {
    /// Factors that average 1, or terms that average 0.
    pub effects: Vec<f64>,
    is_multiplicative: bool,
    /// The share of the effects' variance that is beyond what noise would give them.
    reliability: f64,
}

impl Indices {
    /// `values` hold at least two seasons, and are positive if the effects multiply.
    pub fn of(values: &[f64], season: usize, is_multiplicative: bool) -> Self {
        let (mut sums, mut counts, mut squares) = (vec![0.0; season], vec![0.0; season], 0.0);
        let (means, half) = (centred_means(values, season), season / 2);
        for ((value, level), phase) in
            values[half..].iter().zip(&means).zip((0..season).cycle().skip(half))
        {
            let departure = if is_multiplicative { value / level } else { value - level };
            sums[phase] += departure;
            counts[phase] += 1.0;
            squares += departure * departure;
        }
        let mut effects = Vec::from_iter(sums.iter().zip(&counts).map(|(sum, count)| sum / count));
        let centre = mean(effects.iter().copied());
        // An analysis of variance: the variance between phases, and that within them.
        let explained: f64 = sums.iter().zip(&effects).map(|(sum, effect)| sum * effect).sum();
        let within = (squares - explained).max(0.0) / (means.len() - season).max(1) as f64;
        let spread = effects.iter().zip(&counts).map(|(effect, n)| n * (effect - centre).powi(2));
        let between = spread.sum::<f64>() / (season - 1) as f64;
        for effect in &mut effects {
            *effect = if is_multiplicative { *effect / centre } else { *effect - centre };
        }
        let reliability = if between > within { 1.0 - within / between } else { 0.0 };
        Self { effects, is_multiplicative, reliability }
    }

    /// With the effects drawn towards none by as much as they may be noise.
    #[must_use]
    pub fn shrunk(mut self) -> Self {
        let none = f64::from(self.is_multiplicative);
        self.effects.iter_mut().for_each(|it| *it = none + self.reliability * (*it - none));
        self
    }

    pub fn remove(&self, values: &[f64]) -> Vec<f64> {
        let pairs = values.iter().zip(self.effects.iter().cycle());
        pairs
            .map(|(y, effect)| if self.is_multiplicative { y / effect } else { y - effect })
            .collect()
    }

    pub fn restore(&self, position: usize, value: f64) -> f64 {
        let effect = self.effects[position % self.effects.len()];
        if self.is_multiplicative { value * effect } else { value + effect }
    }
}

/// The autocorrelations at lags 1 to `most`; all 0 for a constant.
pub fn autocorrelations(values: &[f64], most: usize) -> Vec<f64> {
    let level = mean(values.iter().copied());
    let centred = Vec::from_iter(values.iter().map(|value| value - level));
    let product = |lag: usize| -> f64 {
        centred.iter().zip(centred.get(lag..).unwrap_or_default()).map(|(a, b)| a * b).sum()
    };
    let variance = product(0).max(f64::MIN_POSITIVE);
    (1..=most).map(|lag| product(lag) / variance).collect()
}

/// The lag at which the changes of these series repeat most clearly, if they do at any.
pub fn detect_season<'a>(all: impl Iterator<Item = &'a [f64]>) -> Option<usize> {
    const LONGEST: usize = 400;
    const MOST_VALUES: usize = 3000;
    let (mut sums, mut weights) = ([0.0; LONGEST], [0.0; LONGEST]);
    for values in all {
        let pairs = tail(values, MOST_VALUES).windows(2).map(|two| two[1] - two[0]);
        let changes =
            Vec::from_iter(pairs.map(|change| if change.is_nan() { 0.0 } else { change }));
        let correlations = autocorrelations(&changes, LONGEST.min(changes.len() / 2));
        for (at, correlation) in correlations.into_iter().enumerate() {
            sums[at] += correlation * changes.len() as f64;
            weights[at] += changes.len() as f64;
        }
    }
    let at = |lag: usize| sums[lag - 1] / weights[lag - 1].max(1.0);
    // A smooth series is alike at all short lags, so a season must rise again after a dip.
    let rise = |lag: usize| at(lag).min(at(lag) - (1..lag).map(at).fold(1.0, f64::min));
    let is_clear = |&lag: &usize| rise(lag) > (3.5 / weights[lag - 1].sqrt()).clamp(0.15, 0.5);
    let clear = Vec::from_iter((2..=LONGEST).filter(is_clear));
    let best = clear.iter().copied().max_by(|&a, &b| rise(a).total_cmp(&rise(b)))?;
    clear.into_iter().find(|&lag| best.is_multiple_of(lag) && rise(lag) > 0.7 * rise(best))
}
