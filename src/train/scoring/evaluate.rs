//! Scoring a stored model on new rows, and finding the columns that have drifted since training.

use foldhash::HashMap;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ChiSquared, ContinuousCDF};
use utoipa::ToSchema;

use super::{
    Confusion, Errors,
    histograms::{Edges, Histograms},
};
use crate::{
    compute::Context,
    learn::Loss,
    model::{Model, PredictOptions},
    problem::{Code, Problem, Result, Warning},
    table::{Column, ColumnType, Input, Table},
    train::{
        examples::{Examples, Truth, check_targets},
        report::Scores,
    },
};

/// A classifier's outputs are needed twice. Up to so many are kept, and more are predicted again.
const MOST_KEPT_OUTPUTS: usize = 1 << 22;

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
    let by_name: HashMap<&str, &Column> =
        table.columns.iter().map(|column| (&*column.name, column)).collect();
    let pick = |input: Input| {
        let column =
            by_name.get(&*input.name).map_or_else(|| table.column(&input.name), |c| Ok(c))?;
        match input.kind {
            // How text is read as numbers or dates depends on all of its rows.
            ColumnType::Number | ColumnType::Datetime => column.cast(input.kind),
            _ => Ok(column.clone()),
        }
    };
    let columns = evaluation_inputs(model)?.into_iter().map(pick).collect::<Result<_>>()?;
    let table = Table { rows: table.rows, columns };
    evaluate_parts(model, context, &mut |take| take(&table))
}

/// Hands on the same rows, in parts, each time that it is called.
type ReadParts<'a> = dyn FnMut(&mut dyn FnMut(&Table) -> Result<()>) -> Result<()> + 'a;

/// As [`evaluate`], in memory that does not grow with the rows.
pub fn evaluate_parts(
    model: &Model,
    context: &Context,
    read: &mut ReadParts<'_>,
) -> Result<Evaluation> {
    let batch = model.batch_rows(&PredictOptions::default());
    let mut pass = |visit: &mut dyn FnMut(&Examples, Truth, Array2<f64>)| {
        read(&mut |table| {
            table.parts(batch).try_for_each(|part| {
                let examples = Examples::of_batch(&part, &model.inputs, &model.goal, context)?;
                let outputs = model.outputs(&examples.frame, &examples.rows(), context)?;
                visit(&examples, examples.truth(&examples.rows()), outputs);
                context.check()
            })
        })
    };
    // The model and the baseline are scored alike.
    let mut scorers = [(); 2].map(|()| Scorer::new(model, context));
    let add = |scorers: &mut [Scorer<'_>; 2], truth: &Truth, outputs: &Array2<f64>| {
        scorers[0].add(truth, outputs.view());
        scorers[1].add(truth, truth.baseline(model.goal.baseline()).view());
    };
    let (mut rows, mut labelled, mut warnings) = (0, 0, Vec::new());
    let (mut bins, mut kept) = (vec![Vec::new(); model.inputs.len()], Some(Vec::new()));
    pass(&mut |examples, truth, outputs| {
        (rows, labelled) = (rows + examples.frame.rows(), labelled + truth.targets.len());
        Warning::add_new(&mut warnings, model.warnings(&examples.frame, true));
        Warning::add_new(&mut warnings, examples.warnings.clone());
        count_bins(model, examples, &mut bins);
        add(&mut scorers, &truth, &outputs);
        kept.take_if(|_| labelled * (model.width() + 2) > MOST_KEPT_OUTPUTS);
        if let Some(kept) = &mut kept {
            kept.push((truth, outputs));
        }
    })?;
    warnings.extend(check_targets(model.target(), rows, [labelled; 2])?);
    let mut scorers = scorers.map(Scorer::after_first_pass);
    match kept {
        _ if matches!(scorers[0], Scorer::Numbers(_)) => {}
        Some(kept) => kept.iter().for_each(|(truth, outputs)| add(&mut scorers, truth, outputs)),
        None => pass(&mut |_, truth, outputs| add(&mut scorers, &truth, &outputs))?,
    }

    let of_input = |(position, bins): (usize, &Vec<[f64; 2]>)| {
        let shares: Vec<_> = bins.iter().map(|&[then, now]| [then, now / rows as f64]).collect();
        drift(&model.inputs[position].name, &shares, [model.distributions[position].rows, rows])
    };
    let mut drift: Vec<Drift> = bins.par_iter().enumerate().map(of_input).collect();
    drift.sort_by(|a, b| b.drifted.cmp(&a.drifted).then(b.psi.total_cmp(&a.psi)));
    let [metrics, baseline] = scorers.map(Scorer::scores);
    Ok(Evaluation { metrics, baseline, drift, warnings })
}

/// Adds a batch to each input's bins, which have their share in training and their rows now.
fn count_bins(model: &Model, examples: &Examples, bins: &mut [Vec<[f64; 2]>]) {
    bins.par_iter_mut().enumerate().for_each(|(input, bins)| {
        let shares = model.distributions[input].compare(&examples.frame, input);
        bins.resize(shares.len(), [0.0; 2]);
        for (bin, [then, now]) in bins.iter_mut().zip(shares) {
            *bin = [then, bin[1] + (now * examples.frame.rows() as f64).round()];
        }
    });
}

/// Scores rows that come in batches. Classes need a second pass over them.
enum Scorer<'a> {
    Numbers(Errors),
    Classes(Confusion<'a>, Edges),
    Ranks(Confusion<'a>, Histograms),
}

impl<'a> Scorer<'a> {
    fn new(model: &'a Model, context: &Context) -> Self {
        match model.goal.classes() {
            Some(classes) => {
                Self::Classes(Confusion::new(classes), Edges::new(model.width(), context.rng(0)))
            }
            None => Self::Numbers(Errors::new(model.goal.loss().unwrap_or(Loss::Squared))),
        }
    }

    fn add(&mut self, truth: &Truth, outputs: ArrayView2<'_, f64>) {
        match self {
            Self::Numbers(errors) => errors.add(truth, outputs.column(0)),
            Self::Classes(confusion, edges) => {
                confusion.add(truth, outputs);
                edges.add(&truth.targets, outputs);
            }
            Self::Ranks(_, histograms) => histograms.add(&truth.targets, outputs),
        }
    }

    fn after_first_pass(self) -> Self {
        match self {
            Self::Classes(confusion, edges) => Self::Ranks(confusion, edges.into_histograms()),
            other => other,
        }
    }

    fn scores(self) -> Scores {
        match self {
            Self::Numbers(errors) => errors.scores(),
            Self::Classes(..) => unreachable!("the first pass has ended"),
            Self::Ranks(confusion, histograms) => {
                confusion.scores(|class| histograms.ranking(class)).0
            }
        }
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
