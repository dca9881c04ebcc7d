//! The columns whose values have changed since training.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ChiSquared, ContinuousCDF};
use utoipa::ToSchema;

use crate::{features::Frame, model::Model};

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
        drift(&input.name, &shares, [distribution.rows, rows])
    }));
    drift.sort_by(|a, b| b.drifted.cmp(&a.drifted).then(b.psi.total_cmp(&a.psi)));
    drift
}

/// PSI = Σ (q − p) ln(q / p) over the bins' shares then and now.
fn drift(column: &str, shares: &[[f64; 2]], rows: [usize; 2]) -> Drift {
    let [then, now] = rows.map(|rows| rows.max(1) as f64);
    let shares: Vec<[f64; 2]> = shares.iter().copied().filter(|[p, q]| p + q > 0.0).collect();
    // Half a row of the smaller sample in every bin keeps an empty one finite.
    let least = 0.5 / then.min(now);
    let psi: f64 = shares.iter().map(|[p, q]| (q - p) * ((q + least) / (p + least)).ln()).sum();
    // Without drift, PSI / (1/n + 1/m) is about χ² with one degree fewer than there are bins.
    let chance = ChiSquared::new(shares.len() as f64 - 1.0).ok().filter(|_| psi > NOTABLE_PSI);
    let chance = chance.map_or(1.0, |chance| chance.sf(psi / (1.0 / then + 1.0 / now)));
    Drift {
        column: column.to_owned(),
        psi: if psi.is_finite() { psi } else { 0.0 },
        drifted: chance < CHANCE,
        chance,
    }
}
