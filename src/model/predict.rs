//! From a table of inputs to predictions: the one path that every route and protocol takes.

use std::borrow::Cow;

use ndarray::{Array2, ArrayViewMut2, s};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Goal, Learner, Member, Model, goal::most_likely};
use crate::{
    compute::{Context, Rows},
    features::{Encoded, Frame},
    learn::{Block, Subset, map_blocks},
    problem::{Code, Problem, Result, Warning, require},
    table::Table,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PredictOptions {
    /// Adds a regression's prediction intervals at this level, such as 0.95.
    pub intervals: Option<f64>,
    /// Adds each column's contribution to the prediction, or to a class's log-odds.
    pub explain: Option<bool>,
    /// The probability from which the positive one of two classes is predicted.
    pub threshold: Option<f64>,
}

/// One prediction per row.
#[derive(Clone, Debug, PartialEq)]
pub enum Answers {
    Numbers(Vec<f64>),
    /// Positions in the model's classes.
    Classes(Vec<u32>),
    Clusters(Vec<u32>),
    Components(Array2<f64>),
}

/// Every number is finite, and every array has one row per input row.
#[derive(Clone, Debug)]
pub struct Predictions<'m> {
    pub model: &'m Model,
    pub values: Answers,
    /// By class, or by a mixture's cluster.
    pub probabilities: Option<Array2<f64>>,
    pub intervals: Option<Vec<[f64; 2]>>,
    /// A contribution for each input, and then the base.
    pub explanations: Option<Array2<f64>>,
    pub log_density: Option<Vec<f64>>,
    pub warnings: Vec<Warning>,
}

/// The cells of an array that this module made, row by row.
pub(super) fn cells_of(array: &Array2<f64>) -> &[f64] {
    array.as_slice().expect("the layout is standard")
}

pub(super) fn rows_of(array: &Array2<f64>) -> std::slice::ChunksExact<'_, f64> {
    cells_of(array).chunks_exact(array.ncols())
}

impl Member {
    /// Makes `outputs` numbers for each of `rows` from its encoded features.
    pub(super) fn map(
        &self,
        (frame, rows): (&Frame<'_>, &Rows<'_>),
        outputs: usize,
        context: &Context,
        write: &(dyn Fn(&Block, ArrayViewMut2<'_, f64>) + Sync),
    ) -> Result<Array2<f64>> {
        let encoded = Encoded::new(&self.features, frame);
        map_blocks(&Subset { source: &encoded, rows: rows.clone() }, context, outputs, write)
    }

    /// Rows × outputs, in the target's units and class order, without the weight.
    pub fn outputs(
        &self,
        frame: &Frame<'_>,
        rows: &Rows<'_>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        self.map((frame, rows), self.learner.outputs(), context, &|block, mut out| {
            self.learner.predict(block, out.view_mut());
            self.response.undo_rows(out);
        })
    }
}

impl Model {
    /// Rows × outputs: a regression's value, each class's probability, or what the algorithm gives.
    pub fn outputs(
        &self,
        frame: &Frame<'_>,
        rows: &Rows<'_>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let mut total = self.members[0].outputs(frame, rows, context)?;
        total *= self.members[0].weight;
        for member in &self.members[1..] {
            total.scaled_add(member.weight, &member.outputs(frame, rows, context)?);
        }
        if self.task() == super::Task::Regression {
            total.mapv_inplace(|value| self.goal.floor(value));
        }
        Ok(total)
    }

    /// How many numbers [`Self::outputs`] has for a row.
    pub fn width(&self) -> usize {
        self.members[0].learner.outputs()
    }

    /// Refuses options that this model has no answer to.
    pub fn check_options(&self, options: &PredictOptions) -> Result<()> {
        let refuse = |field: &str, needs: &str| {
            let detail = format!("`{field}` needs {needs}, but this model is for {}.", self.task());
            Err(Problem::new(Code::InvalidField, detail).in_field(field))
        };
        require("intervals", options.intervals, "above 0 and below 1, such as 0.95", |level| {
            level > 0.0 && level < 1.0
        })?;
        require("threshold", options.threshold, "from 0 to 1", |p| (0.0..=1.0).contains(&p))?;
        if options.threshold.is_some() && self.classes().len() != 2 {
            return refuse("threshold", "a model of two classes");
        }
        if options.explain == Some(true) && !self.task().has_target() {
            return refuse("explain", "a model with a target");
        }
        if options.intervals.is_some() && self.task() != super::Task::Regression {
            return refuse("intervals", "a regression model");
        }
        Ok(())
    }

    /// `table` holds the model's inputs, in order, as `table::InputReader` gives them.
    pub fn predict(
        &self,
        table: &Table,
        options: &PredictOptions,
        context: &Context,
    ) -> Result<Predictions<'_>> {
        self.check_options(options)?;
        let frame = Frame::new(Cow::Borrowed(table), &self.inputs, context)?;
        let outputs = finite(self.outputs(&frame, &Rows::Run(0..table.rows), context)?)?;
        let intervals =
            options.intervals.map(|level| self.intervals(&frame, &outputs, level, context));
        let (mut probabilities, mut log_density) = (None, None);
        let values = match (&self.goal, &self.members[0].learner) {
            (Goal::Regression { .. }, _) => Answers::Numbers(outputs.into_raw_vec_and_offset().0),
            (Goal::Classification { classes, .. }, _) => {
                let threshold = options.threshold.unwrap_or(classes.threshold);
                let decided = rows_of(probabilities.insert(outputs))
                    .map(|p| classes.decide(p, threshold) as u32);
                Answers::Classes(decided.collect())
            }
            (Goal::Clustering, Learner::GaussianMixture(_)) => {
                log_density = Some(outputs.slice(s![.., -1]).to_vec());
                let memberships = outputs.slice(s![.., ..-1]).as_standard_layout().into_owned();
                let memberships = rows_of(probabilities.insert(memberships));
                Answers::Clusters(memberships.map(|p| most_likely(p) as u32).collect())
            }
            (Goal::Clustering, _) => Answers::Clusters(outputs.iter().map(|&k| k as u32).collect()),
            (Goal::Decomposition, _) => Answers::Components(outputs),
        };
        let explanations = (options.explain == Some(true))
            .then(|| finite(self.explain(&frame, &values, context)?));
        Ok(Predictions {
            model: self,
            values,
            probabilities,
            intervals: intervals.transpose()?,
            explanations: explanations.transpose()?,
            log_density,
            warnings: self.warnings(&frame),
        })
    }

    /// What the user should know of how these rows are read.
    pub fn warnings(&self, frame: &Frame<'_>) -> Vec<Warning> {
        let mut columns = foldhash::HashSet::default();
        let all = self.members.iter().flat_map(|m| m.features.warnings(frame, &self.inputs));
        all.filter(|warning| columns.insert(warning.column.clone())).collect()
    }

    fn intervals(
        &self,
        frame: &Frame<'_>,
        outputs: &Array2<f64>,
        level: f64,
        context: &Context,
    ) -> Result<Vec<[f64; 2]>> {
        let ends = match (&self.goal, self.exact_intervals(frame, level, context)) {
            (_, Some(exact)) => exact?,
            (Goal::Regression { conformal: Some(conformal), .. }, None) => {
                let around = conformal.at_level(level);
                Array2::from(
                    outputs.iter().map(|&prediction| around(prediction)).collect::<Vec<_>>(),
                )
            }
            _ => {
                let detail = "This model has no held-out errors to make intervals from. Train it \
                              with validation, on enough rows.";
                return Err(Problem::new(Code::InvalidField, detail).in_field("intervals"));
            }
        };
        Ok(rows_of(&finite(ends)?).map(|ends| [0, 1].map(|at| self.goal.floor(ends[at]))).collect())
    }

    /// Rows × (low, high), if the model is a plain least-squares fit.
    fn exact_intervals(
        &self,
        frame: &Frame<'_>,
        level: f64,
        context: &Context,
    ) -> Option<Result<Array2<f64>>> {
        let [member @ Member { learner: Learner::Linear(line), weight: 1.0, .. }] =
            &self.members[..]
        else {
            return None;
        };
        let spread = line.spread.as_ref()?;
        let multiplier = spread.multiplier(level);
        Some(member.map((frame, &Rows::Run(0..frame.rows())), 2, context, &|block, mut out| {
            member.learner.predict(block, out.slice_mut(s![.., ..1]));
            for (mut ends, error) in out.rows_mut().into_iter().zip(spread.errors(block)) {
                (ends[0], ends[1]) = (ends[0] - multiplier * error, ends[0] + multiplier * error);
            }
            out.iter_mut().for_each(|end| member.response.undo(std::slice::from_mut(end)));
        }))
    }
}

/// JSON has no infinity, and a reply never holds a wrong number in its place.
fn finite(outputs: Array2<f64>) -> Result<Array2<f64>> {
    let Some(position) = cells_of(&outputs).iter().position(|value| !value.is_finite()) else {
        return Ok(outputs);
    };
    let detail = "A row's values are so far from the training rows that its result overflows.";
    Err(Problem::new(Code::InvalidValue, detail).in_row((position / outputs.ncols()) as u64 + 1))
}
