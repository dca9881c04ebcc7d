//! Scoring a stored model on new rows.

use foldhash::HashMap;
use ndarray::{Array2, ArrayView2};

use super::{
    Confusion, Errors,
    drift::{Drift, DriftCounter},
    histograms::{Edges, Histograms},
    verdict::RowLosses,
};
use crate::{
    compute::Context,
    features::Frame,
    learn::Loss,
    model::{Classes, Model, PredictOptions},
    problem::{Code, Problem, Result, Warning},
    table::{Column, ColumnType, Input, Table},
    train::{
        examples::{Examples, Truth, check_targets},
        report::Scores,
        request::Costs,
    },
};

/// A classifier's outputs are needed twice. Up to so many are kept, and more are predicted again.
const MOST_KEPT_OUTPUTS: usize = 1 << 22;

#[derive(Clone, Debug)]
pub struct Evaluation {
    pub metrics: Scores,
    /// The scores of the training mean or class shares on the same rows.
    pub baseline: Scores,
    pub drift: Vec<Drift>,
    pub warnings: Vec<Warning>,
    pub(super) row_losses: RowLosses,
}

/// How a two-class model's decisions are made and priced.
#[derive(Clone, Copy, Debug, Default)]
pub struct DecisionRule {
    /// In place of the model's own.
    pub threshold: Option<f64>,
    pub costs: Option<Costs>,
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
    evaluate_parts(model, DecisionRule::default(), context, &mut |take| take(&table))
}

/// Hands on the same rows, in parts, each time that it is called.
pub type ReadParts<'a> = dyn FnMut(&mut dyn FnMut(&Table) -> Result<()>) -> Result<()> + 'a;

/// As [`evaluate`], in memory that does not grow with the rows.
pub fn evaluate_parts(
    model: &Model,
    decision: DecisionRule,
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
    // The model and the baseline are scored alike, but with costs the baseline takes the cheaper of the two decisions.
    let thresholds =
        [decision.threshold, decision.costs.map(Costs::break_even).or(decision.threshold)];
    let classes = thresholds.map(|threshold| {
        let mut classes = model.goal.classes()?.clone();
        classes.threshold = threshold.unwrap_or(classes.threshold);
        Some(classes)
    });
    let loss = model.goal.loss().ok_or_else(|| Problem::internal("The model has no target."))?;
    let mut scorers =
        classes.each_ref().map(|it| Scorer::new(loss, it.as_ref(), decision.costs, context));
    let add = |scorers: &mut [Scorer<'_>; 2], truth: &Truth, outputs: &Array2<f64>| {
        scorers[0].add(truth, outputs.view());
        scorers[1].add(truth, truth.baseline(model.goal.baseline()).view());
    };
    let (mut labelled, mut warnings, mut kept) = (0, Vec::new(), Some(Vec::new()));
    let (mut drift, mut row_losses) = (DriftCounter::new(model), RowLosses::default());
    pass(&mut |examples, truth, outputs| {
        labelled += truth.targets.len();
        Warning::add_new(&mut warnings, model.warnings(&examples.frame, true));
        Warning::add_new(&mut warnings, examples.warnings.clone());
        drift.add(&examples.frame);
        let constant = truth.baseline(model.goal.baseline());
        row_losses.add(loss, &truth, [outputs.view(), constant.view()]);
        add(&mut scorers, &truth, &outputs);
        kept.take_if(|_| labelled * (model.width() + 2) > MOST_KEPT_OUTPUTS);
        if let Some(kept) = &mut kept {
            kept.push((truth, outputs));
        }
    })?;
    if let Some(target) = model.target().filter(|_| labelled == 0) {
        let detail = format!("No row has a `{target}`.");
        return Err(Problem::new(Code::UnsuitableData, detail).in_column(target));
    }
    warnings.extend(check_targets(model.target(), drift.rows, [labelled; 2])?);
    let mut scorers = scorers.map(Scorer::after_first_pass);
    match kept {
        _ if matches!(scorers[0], Scorer::Numbers(_)) => {}
        Some(kept) => kept.iter().for_each(|(truth, outputs)| add(&mut scorers, truth, outputs)),
        None => pass(&mut |_, truth, outputs| add(&mut scorers, &truth, &outputs))?,
    }
    let [metrics, baseline] = scorers.map(Scorer::scores);
    Ok(Evaluation { metrics, baseline, drift: drift.finish(), warnings, row_losses })
}

/// The drift alone, of parts that need have only the model's inputs.
pub fn drift_of_parts(
    model: &Model,
    context: &Context,
    read: &mut ReadParts<'_>,
) -> Result<(Vec<Drift>, Vec<Warning>)> {
    let (mut drift, mut warnings) = (DriftCounter::new(model), Vec::new());
    read(&mut |table| {
        let frame = Frame::select(table, &model.inputs, context)?;
        Warning::add_new(&mut warnings, model.warnings(&frame, true));
        if table.rows > 0 {
            drift.add(&frame);
        }
        context.check()
    })?;
    if drift.rows == 0 {
        return Err(Problem::new(Code::UnsuitableData, "There are no rows to evaluate."));
    }
    Ok((drift.finish(), warnings))
}

/// Scores rows that come in batches. Classes need a second pass over them.
enum Scorer<'a> {
    Numbers(Errors),
    Classes(Confusion<'a>, Edges),
    Ranks(Confusion<'a>, Histograms),
}

impl<'a> Scorer<'a> {
    fn new(
        loss: Loss,
        classes: Option<&'a Classes>,
        costs: Option<Costs>,
        context: &Context,
    ) -> Self {
        match classes {
            Some(classes) => Self::Classes(
                Confusion::new(classes).with_costs(costs),
                Edges::new(classes.values.len(), context.rng(0)),
            ),
            None => Self::Numbers(Errors::new(loss)),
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
