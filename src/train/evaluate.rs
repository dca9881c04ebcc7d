//! Scoring a stored model on new rows, and finding the columns that have drifted since training.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ChiSquared, ContinuousCDF};
use utoipa::ToSchema;

use super::{Scores, metrics, sheet::Sheet};
use crate::{
    compute::Context,
    model::{Distribution, Model},
    problem::{Code, Problem, Result, Warning},
    table::{ColumnType, Input, Table},
};

/// A column has drifted when its index is above this, and chance would give one as large less
/// often than this.
const NOTABLE_PSI: f64 = 0.1;
const CHANCE: f64 = 1e-4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Evaluation {
    pub metrics: Scores,
    /// The scores of the training mean or class shares on the same rows.
    pub baseline: Scores,
    /// Every input, those that drifted first and the largest change first.
    pub drift: Vec<Drift>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    pub column: String,
    /// The population stability index over deciles or levels, and gaps. Text is compared by length.
    pub psi: f64,
    /// Whether the change is both notable and beyond chance for this many rows.
    pub drifted: bool,
}

/// The columns that [`evaluate`] needs: the model's inputs, and then its target.
pub fn evaluation_inputs(model: &Model) -> Result<Vec<Input>> {
    let Some(target) = model.target() else {
        let detail = format!("A model for {} has no target to be scored against.", model.task());
        return Err(Problem::new(Code::UnsuitableData, detail));
    };
    let kind = if model.classes().is_empty() { ColumnType::Number } else { ColumnType::Category };
    Ok(model.inputs.iter().cloned().chain([Input { name: target.to_owned(), kind }]).collect())
}

/// Finds its columns in `table` by name.
pub fn evaluate(model: &Model, table: &Table, context: &Context) -> Result<Evaluation> {
    evaluation_inputs(model)?;
    let sheet = Sheet::for_scoring(table, &model.inputs, &model.goal, context)?;
    let truth = sheet.truth(&sheet.rows());
    let outputs = model.outputs(&sheet.frame, &sheet.rows(), context)?;
    let of_input = |(position, (input, distribution)): (usize, (&Input, &Distribution))| {
        let shares = distribution.compare(&sheet.frame, position);
        drift(&input.name, &shares, [distribution.rows, table.rows])
    };
    let inputs = model.inputs.par_iter().zip(&model.distributions).enumerate();
    let mut drift: Vec<Drift> = inputs.map(of_input).collect();
    drift.sort_by(|a, b| b.drifted.cmp(&a.drifted).then(b.psi.total_cmp(&a.psi)));
    Ok(Evaluation {
        metrics: metrics::score(&model.goal, &truth, outputs.view()).0,
        baseline: metrics::score_baseline(&model.goal, &truth),
        drift,
        warnings: [model.warnings(&sheet.frame), sheet.warnings].concat(),
    })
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
