//! The maximum likelihood of one form of exponential smoothing, by Gauss–Newton steps.
//!
//! Both likelihoods are sums of squares, once relative errors are multiplied by the geometric mean
//! of the forecasts. One run of the filter gives all seven derivatives by finite differences, and
//! a second tries eight lengths of the step.

use std::array;

use super::{
    Season, Trend,
    filter::{Eight, Filter, LANES},
};
use crate::learn::forecast::{
    seasonal::{Indices, line},
    series::mean,
};

/// A point is α, β / α, γ / (1 − α), φ, the first level and trend, and how far the first season is
/// that of the opening cycles and not that of the whole series.
type Point = [f64; LANES - 1];

const DIFFERENCE: f64 = 1e-6;
const LENGTHS: Eight = [4.0, 2.0, 1.0, 0.5, 0.25, 0.1, 0.03, 0.005];
const MOST_STEPS: usize = 25;
/// The search ends when twice the log-likelihood rises by less.
const TOLERANCE: f64 = 0.02;

#[derive(Clone, Copy)]
pub struct Form {
    pub is_relative: bool,
    pub trend: Trend,
    pub season: Season,
    /// α, β, γ and φ, where they are stated.
    pub stated: [Option<f64>; 4],
}

/// Guesses of the states before the first value.
pub struct Start {
    /// The seasonal effects over the whole series, and over its opening cycles.
    seasons: [Vec<f64>; 2],
    /// The level and trend of the adjusted series, likewise.
    lines: [[f64; 2]; 2],
    levels: [f64; 2],
}

impl Start {
    pub fn new(values: &[f64], season: Season, length: usize) -> Self {
        const OPENING_CYCLES: usize = 3;
        const OPENING_VALUES: usize = 10;
        let (adjusted, seasons) = match season {
            Season::None => (values.to_vec(), [vec![0.0], vec![0.0]]),
            _ => {
                let opening = &values[..values.len().min(OPENING_CYCLES * length)];
                let [whole, opening] = [values, opening]
                    .map(|part| Indices::of(part, length, season == Season::Multiplicative));
                let whole = whole.shrunk();
                (whole.remove(values), [whole.effects, opening.effects])
            }
        };
        let parts = [&adjusted[..], &adjusted[..adjusted.len().min(OPENING_VALUES)]];
        let lines = parts.map(line).map(|[first, slope]| [first - slope, slope]);
        Self { seasons, lines, levels: parts.map(|part| mean(part.iter().copied())) }
    }
}

/// The states after the last value.
pub struct Fitted {
    pub alpha: f64,
    phi: f64,
    pub level: f64,
    trend: f64,
    /// From the phase of the first forecast on.
    season: Vec<f64>,
    multiplies: bool,
    /// Akaike's criterion, corrected for small samples.
    pub aicc: f64,
}

impl Fitted {
    pub fn forecasts(&self) -> impl Iterator<Item = f64> {
        let (mut level, mut trend) = (self.level, self.trend);
        self.season.iter().cycle().map(move |season| {
            trend *= self.phi;
            level += trend;
            if self.multiplies { level * season } else { level + season }
        })
    }
}

impl Form {
    /// The numbers that are estimated, with the variance.
    pub fn size(&self, season: usize) -> usize {
        let of_trend = match self.trend {
            Trend::None => 0,
            Trend::Additive => 2,
            Trend::Damped => 3,
        };
        3 + of_trend + if self.season == Season::None { 0 } else { season }
    }

    fn bounds(&self) -> [[f64; 2]; LANES - 1] {
        let (has_trend, has_season) = (self.trend != Trend::None, self.season != Season::None);
        let only_if = |is_used: bool, range: [f64; 2]| if is_used { range } else { [0.0; 2] };
        let (share, any) = ([1e-4, 0.9999], [f64::NEG_INFINITY, f64::INFINITY]);
        let phi = if self.trend == Trend::Damped { [0.8, 0.98] } else { [1.0; 2] };
        let [alpha, beta, gamma, stated_phi] = self.stated.map(|it| it.map(|value| [value; 2]));
        [
            alpha.unwrap_or(share),
            only_if(has_trend, beta.unwrap_or(share)),
            only_if(has_season, gamma.unwrap_or(share)),
            stated_phi.filter(|_| self.trend == Trend::Damped).unwrap_or(phi),
            any,
            only_if(has_trend, any),
            only_if(has_season, [0.0, 1.0]),
        ]
    }

    /// `values` are about 1 in size. `None` if no parameters give them a likelihood.
    pub fn fit(&self, values: &[f64], start: &Start, filter: &mut Filter) -> Option<Fitted> {
        let (bounds, count) = (self.bounds(), values.len() as f64);
        let within =
            |point: Point| array::from_fn(|at| point[at].clamp(bounds[at][0], bounds[at][1]));
        let best_of = |points: [Point; LANES], filter: &mut Filter| {
            self.run(&points, values, start, filter);
            let losses = (0..LANES).map(|at| (filter.squares[at] * filter.unit[at].powi(2), at));
            let (loss, lane) =
                losses.filter(|(loss, _)| loss.is_finite()).min_by(|a, b| a.0.total_cmp(&b.0))?;
            Some((loss, points[lane]))
        };
        let (mut loss, mut point) = best_of(self.first_points(start).map(within), filter)?;
        for _ in 0..MOST_STEPS {
            let mut nudged = [point; LANES];
            (0..LANES - 1).for_each(|at| nudged[at + 1][at] += DIFFERENCE);
            self.run(&nudged, values, start, filter);
            let step = newton_step(&filter.products_of_differences(), &point, &bounds);
            let tried =
                LENGTHS.map(|length| within(array::from_fn(|at| point[at] + length * step[at])));
            let Some(next) = best_of(tried, filter).filter(|next| next.0 < loss) else { break };
            let gain = count * (loss - next.0) / loss;
            (loss, point) = next;
            if gain < TOLERANCE {
                break;
            }
        }
        self.run(&[point; LANES], values, start, filter);
        let mut season = Vec::from_iter(filter.season.iter().map(|lanes| lanes[0]));
        season.rotate_left(values.len() % filter.season.len());
        let size = self.size(season.len()) as f64;
        // Below this, a loss is only rounding, and the smaller form should win.
        let deviance = count * (loss / count).max(1e-20).ln();
        Some(Fitted {
            alpha: point[0],
            phi: point[3],
            level: filter.level[0],
            trend: filter.trend[0],
            season,
            multiplies: self.season == Season::Multiplicative,
            aicc: deviance + 2.0 * size * count / (count - size - 1.0).max(0.5),
        })
    }

    /// The likelihood often has a peak at each end of α, so the search starts from the best of these.
    fn first_points(&self, start: &Start) -> [Point; LANES] {
        let smoothing = [
            [0.0, 0.0, 0.0],
            [0.05, 0.02, 0.05],
            [0.15, 0.1, 0.2],
            [0.3, 0.01, 0.0],
            [0.4, 0.2, 0.3],
            [0.6, 0.02, 0.1],
            [0.8, 0.4, 0.3],
            [0.95, 0.02, 0.0],
        ];
        smoothing.map(|[alpha, beta, gamma]| {
            let part = usize::from(alpha > 0.1);
            let [level, trend] = match self.trend {
                Trend::None => [start.levels[part], 0.0],
                _ if beta < 0.05 => [start.lines[part][0], start.lines[0][1]],
                _ => start.lines[part],
            };
            [alpha, beta, gamma, 0.97, level, trend, 3.0 * gamma]
        })
    }

    fn run(&self, points: &[Point; LANES], values: &[f64], start: &Start, filter: &mut Filter) {
        let column = |at: usize| points.map(|point| point[at]);
        let [_, states_beta, states_gamma, _] = self.stated.map(|value| value.is_some());
        let has_trend = f64::from(self.trend != Trend::None);
        let has_season = f64::from(self.season != Season::None);
        filter.alpha = column(0);
        filter.beta = points.map(|it| has_trend * it[1] * if states_beta { 1.0 } else { it[0] });
        filter.gamma =
            points.map(|it| has_season * it[2] * if states_gamma { 1.0 } else { 1.0 - it[0] });
        (filter.phi, filter.level, filter.trend) = (column(3), column(4), column(5));
        let ([whole, opening], shares) = (&start.seasons, column(6));
        let mixed = whole.iter().zip(opening).map(|(a, b)| shares.map(|share| a + share * (b - a)));
        filter.season.clear();
        filter.season.extend(mixed);
        filter.run(values, self.is_relative, self.season == Season::Multiplicative);
    }
}

/// Solves JᵀJ d = −Jᵀr for the coordinates that are free to move downhill.
fn newton_step(products: &[Eight; LANES], point: &Point, bounds: &[[f64; 2]; LANES - 1]) -> Point {
    let (mut free, mut count) = ([0; LANES], 0);
    for (at, &[low, high]) in bounds.iter().enumerate() {
        let can_move = if products[0][at + 1] > 0.0 { point[at] > low } else { point[at] < high };
        if can_move && products[at + 1][at + 1] > 0.0 {
            (free[count], count) = (at + 1, count + 1);
        }
    }
    // Gauss–Jordan elimination, where column 0 is the right-hand side.
    let (free, mut rows) = (&free[..count], *products);
    free.iter().for_each(|&at| rows[at][at] *= 1.0 + 1e-6);
    for &pivot in free {
        let (inverse, own) = (1.0 / rows[pivot][pivot], rows[pivot]);
        for &other in free.iter().filter(|&&other| other != pivot) {
            let factor = rows[other][pivot] * inverse;
            rows[other] = array::from_fn(|at| rows[other][at] - factor * own[at]);
        }
    }
    let mut step = Point::default();
    free.iter().for_each(|&at| step[at - 1] = -DIFFERENCE * rows[at][0] / rows[at][at]);
    step
}
