//! The columns whose values have changed since training.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ChiSquared, ContinuousCDF};
use utoipa::ToSchema;

use crate::{
    features::Frame,
    model::Model,
    table::{ColumnType, Input},
};

/// A column has drifted when its index is above this, and chance would give one as large less
/// often than this.
pub const NOTABLE_PSI: f64 = 0.1;
const CHANCE: f64 = 1e-4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    pub column: String,
    /// The population stability index over deciles or levels, and gaps. Text is compared by length.
    pub psi: f64,
    /// Whether the change is both notable and beyond chance for this many rows.
    pub drifted: bool,
    /// How often chance would give a change as large; 1 unless it is notable.
    #[serde(skip)]
    pub chance: f64,
}

/// Counts rows that come in batches.
pub struct DriftCounter<'a> {
    model: &'a Model,
    /// For each input, the rows in each of its bins.
    bins: Vec<Vec<u64>>,
    pub rows: usize,
}

impl<'a> DriftCounter<'a> {
    pub fn new(model: &'a Model) -> Self {
        let bins = model.distributions.iter().map(|it| vec![0; it.bin_count()]).collect();
        Self { model, bins, rows: 0 }
    }

    pub fn add(&mut self, frame: &Frame<'_>) {
        self.rows += frame.rows();
        self.bins.par_iter_mut().enumerate().for_each(|(input, bins)| {
            self.model.distributions[input].count(&frame.table().columns[input].values, bins);
        });
    }

    pub fn finish(self) -> Vec<Drift> {
        measure_drift(self.model, &self.bins, self.rows)
    }
}

/// Every input, those that drifted first and the largest change first. `bins` has each one's counts of
/// so many `rows`.
pub fn measure_drift(model: &Model, bins: &[impl AsRef<[u64]>], rows: usize) -> Vec<Drift> {
    let inputs = model.inputs.iter().zip(&model.distributions).zip(bins);
    let mut drift = Vec::from_iter(inputs.map(|((input, distribution), bins)| {
        let pairs = distribution.training_shares().zip(bins.as_ref());
        let shares = Vec::from_iter(pairs.map(|(then, &now)| [then, now as f64 / rows as f64]));
        drift(input, &shares, [distribution.rows, rows])
    }));
    drift.sort_by(|a, b| b.drifted.cmp(&a.drifted).then(b.psi.total_cmp(&a.psi)));
    drift
}

fn drift(input: &Input, shares: &[[f64; 2]], rows: [usize; 2]) -> Drift {
    let [then, now] = rows.map(|rows| rows.max(1) as f64);
    let mut shares: Vec<[f64; 2]> = shares.iter().copied().filter(|[p, q]| p + q > 0.0).collect();
    // Half a row of the smaller sample in every bin keeps an empty one finite.
    let least = 0.5 / then.min(now);
    let psi = stability_index(&shares, least);
    let mut chance = 1.0;
    if psi > NOTABLE_PSI {
        if input.kind == ColumnType::Category {
            shares = with_rare_levels_pooled(shares, then);
        }
        // Without drift, PSI / (1/n + 1/m) is about χ² with one degree fewer than there are bins.
        let statistic = stability_index(&shares, least) / (1.0 / then + 1.0 / now);
        chance = ChiSquared::new(shares.len() as f64 - 1.0).map_or(1.0, |law| law.sf(statistic));
    }
    let psi = if psi.is_finite() { psi } else { 0.0 };
    Drift { column: input.name.clone(), psi, drifted: chance < CHANCE, chance }
}

/// PSI = Σ (q − p) ln(q / p) over the bins' shares then and now.
fn stability_index(shares: &[[f64; 2]], least: f64) -> f64 {
    shares.iter().map(|[p, q]| (q - p) * ((q + least) / (p + least)).ln()).sum()
}

/// Where training met many levels only once or twice, it missed others like them. New rows then have
/// unseen levels without any change, so those are tested together with the rare ones.
fn with_rare_levels_pooled(shares: Vec<[f64; 2]>, training_rows: f64) -> Vec<[f64; 2]> {
    let (rare, mut common): (Vec<_>, Vec<_>) =
        shares.into_iter().partition(|[p, _]| p * training_rows < 2.5);
    common.extend(rare.into_iter().reduce(|[p, q], [more_p, more_q]| [p + more_p, q + more_q]));
    common
}
