//! The columns whose values have changed since training.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ChiSquared, ContinuousCDF};
use utoipa::ToSchema;

use crate::{features::Frame, model::Model};

/// A column has drifted when its index is above this, and chance would give one as large less
/// often than this.
const NOTABLE_PSI: f64 = 0.1;
const CHANCE: f64 = 1e-4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    pub column: String,
    /// The population stability index over deciles or levels, and gaps. Text is compared by length.
    pub psi: f64,
    /// Whether the change is both notable and beyond chance for this many rows.
    pub drifted: bool,
}

/// Counts rows that come in batches.
pub struct DriftCounter<'a> {
    model: &'a Model,
    /// For each input, its bins' shares in training and their rows now.
    bins: Vec<Vec<[f64; 2]>>,
    pub rows: usize,
}

impl<'a> DriftCounter<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, bins: vec![Vec::new(); model.distributions.len()], rows: 0 }
    }

    pub fn add(&mut self, frame: &Frame<'_>) {
        self.rows += frame.rows();
        self.bins.par_iter_mut().enumerate().for_each(|(input, bins)| {
            let shares = self.model.distributions[input].compare(frame, input);
            bins.resize(shares.len(), [0.0; 2]);
            for (bin, [then, now]) in bins.iter_mut().zip(shares) {
                *bin = [then, bin[1] + (now * frame.rows() as f64).round()];
            }
        });
    }

    /// Every input, those that drifted first and the largest change first.
    pub fn finish(self) -> Vec<Drift> {
        let Self { model, bins, rows } = self;
        let of_input = |(input, bins): (usize, &Vec<[f64; 2]>)| {
            let shares = Vec::from_iter(bins.iter().map(|&[then, now]| [then, now / rows as f64]));
            drift(&model.inputs[input].name, &shares, [model.distributions[input].rows, rows])
        };
        let mut drift: Vec<Drift> = bins.par_iter().enumerate().map(of_input).collect();
        drift.sort_by(|a, b| b.drifted.cmp(&a.drifted).then(b.psi.total_cmp(&a.psi)));
        drift
    }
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
    let drifted = chance.is_some_and(|chance| chance.sf(psi / (1.0 / then + 1.0 / now)) < CHANCE);
    Drift { column: column.to_owned(), psi: if psi.is_finite() { psi } else { 0.0 }, drifted }
}
