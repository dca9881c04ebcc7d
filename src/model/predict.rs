//! From a table of inputs to predictions: the one path that every route and protocol takes.

use std::{borrow::Cow, ops::Range};

use ndarray::{Array2, ArrayViewMut2, s};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{AnswerColumn, Entry, Explained, Goal, Member, Model, Predictions, goal::most_likely};
use crate::{
    compute::{Context, Rows, cores, training_pool},
    features::{Encoded, Frame},
    learn::{Block, Subset, map_blocks},
    problem::{Code, Problem, Result, Warning, require},
    table::Table,
};

/// The most bytes of answer, and of features, that one batch of rows is made to have.
const BATCH_BYTES: usize = 16 << 20;
/// Work beyond this many nanoseconds would hold up other requests on the threads that all share.
const SHARED_WORK: usize = 50_000_000;
/// Roughly how many predictions an explanation costs.
const EXPLANATION_COST: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PredictOptions {
    /// Adds a regression's prediction intervals at this level, such as 0.95.
    pub intervals: Option<f64>,
    /// Adds each column's contribution to the prediction, or to a class's log-odds. For an
    /// anomaly, it also says in words why the row is strange.
    pub explain: Option<bool>,
    /// The probability from which the positive one of two classes is predicted.
    pub threshold: Option<f64>,
    /// Keeps only this many of the likeliest classes in `probabilities`.
    #[param(minimum = 1)]
    pub top: Option<usize>,
    /// With `false`, an answer in CSV, Parquet or Arrow does not repeat the input's columns.
    pub keep_columns: Option<bool>,
    /// With `false`, the request is left out of the model's monitoring, as a test or a probe should be.
    pub monitor: Option<bool>,
    /// Whether the caller may read the report, and so be told training's ranges.
    #[serde(skip)]
    #[param(ignore)]
    pub shows_ranges: bool,
}

impl PredictOptions {
    pub fn is_monitored(&self) -> bool {
        self.monitor != Some(false)
    }
}

/// Takes a run of rows with its columns.
pub type TakeAnswer<'a, 'm> = dyn FnMut(Range<usize>, &[AnswerColumn<'m>]) -> Result<()> + 'a;

/// A column of what `pick` makes of each row.
fn per_row(array: &Array2<f64>, pick: impl Fn(&[f64]) -> usize) -> Array2<f64> {
    let rows = array.as_slice().expect("the layout is standard").chunks_exact(array.ncols());
    let picked = rows.map(|row| pick(row) as f64).collect();
    Array2::from_shape_vec((array.nrows(), 1), picked).expect("there is one for each row")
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

    /// Rows × outputs, in the target's units and class order, without the weight or any exposure.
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
        let [first, others @ ..] = &self.members[..] else {
            return Err(Problem::internal(format!("A model for {} has no members.", self.task())));
        };
        let mut total = first.outputs(frame, rows, context)?;
        total *= first.weight;
        for member in others {
            total.scaled_add(member.weight, &member.outputs(frame, rows, context)?);
        }
        if let Some(classes) = self.goal.classes() {
            let rows = total.as_slice_mut().expect("the layout is standard");
            rows.chunks_exact_mut(classes.values.len()).for_each(|row| classes.calibrate(row));
        }
        if self.task() == super::Task::Regression {
            total.mapv_inplace(|value| self.goal.floor(value));
            self.goal.apply_exposure(frame, rows, &mut total);
        }
        Ok(total)
    }

    /// How many numbers [`Self::outputs`] has for a row.
    pub fn width(&self) -> usize {
        self.members.first().map_or(0, |member| member.learner.outputs())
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
        require("top", options.top, "at least 1", |top| top > 0)?;
        let has_probabilities = || {
            let columns = self.empty_answer(&PredictOptions::default());
            columns.iter().any(|column| column.name == "probabilities")
        };
        if options.top.is_some() && !has_probabilities() {
            return refuse("top", "a model that gives probabilities");
        }
        if let Some(own) = self.goal.task_model() {
            if options.explain == Some(true) && !own.gives_explanations() {
                return refuse("explain", "a model that predicts from a row's features");
            }
            if own.gives_intervals() || options.intervals.is_none() {
                return Ok(());
            }
        }
        if options.explain == Some(true) && !self.task().has_target() {
            return refuse("explain", "a model with a target");
        }
        if options.intervals.is_some() && self.task() != super::Task::Regression {
            return refuse("intervals", "a regression model");
        }
        Ok(())
    }

    /// The whole answer at once. `table` holds the model's inputs, in order, as
    /// `table::InputReader` gives them.
    pub fn predict(
        &self,
        table: &Table,
        options: &PredictOptions,
        context: &Context,
    ) -> Result<Predictions<'_>> {
        self.check_options(options)?;
        let frame = Frame::new(Cow::Borrowed(table), &self.inputs, context)?;
        let columns = self.answer(&frame, 0..table.rows, options, context)?;
        Ok(Predictions { columns, warnings: self.warnings(&frame, options.shows_ranges) })
    }

    /// As [`Self::predict`], in memory that does not grow with the answer. `take` gets each run of
    /// rows with its columns: at least one, which may be empty.
    pub fn predict_in_batches<'m>(
        &'m self,
        table: &Table,
        options: &PredictOptions,
        context: &Context,
        take: &mut TakeAnswer<'_, 'm>,
    ) -> Result<Vec<Warning>> {
        self.check_options(options)?;
        let frame = Frame::new(Cow::Borrowed(table), &self.inputs, context)?;
        let batch = if table.rows > 1 { self.batch_rows(options) } else { 1 };
        let cost = if options.explain == Some(true) { EXPLANATION_COST } else { 1 };
        let work = cost * self.work_per_row();
        let is_long = table.rows > 1 && work.saturating_mul(batch.min(table.rows)) > SHARED_WORK;
        let own_threads = is_long.then(|| training_pool(cores())).transpose()?;
        for start in (0..table.rows.max(1)).step_by(batch) {
            let rows = start..table.rows.min(start + batch);
            let answer = || self.answer(&frame, rows.clone(), options, context);
            let columns = match &own_threads {
                Some(pool) => pool.install(answer),
                None => answer(),
            };
            take(rows, &columns?)?;
        }
        Ok(self.warnings(&frame, options.shows_ranges))
    }

    /// How many rows are predicted at a time.
    pub fn batch_rows(&self, options: &PredictOptions) -> usize {
        let features = self.members.iter().map(|member| member.features.terms.len()).max();
        // With `top`, the outputs may be far wider than the answer.
        let numbers = features.unwrap_or(0) + options.top.map_or(0, |_| 2 * self.width());
        (BATCH_BYTES / (self.answer_bytes(options) + 8 * numbers)).max(1)
    }

    /// About the most bytes that the answer to one row takes.
    pub fn answer_bytes(&self, options: &PredictOptions) -> usize {
        self.empty_answer(options).iter().map(AnswerColumn::entry_bytes).sum()
    }

    /// The columns that an answer has, without any rows.
    pub fn empty_answer(&self, options: &PredictOptions) -> Vec<AnswerColumn<'_>> {
        if let Some(own) = self.goal.task_model() {
            let mut columns = own.empty_answer(options);
            if options.explain == Some(true) {
                columns.push(Explained::empty(&self.inputs).into_column(&self.inputs));
            }
            return columns;
        }
        let empty = |width: usize| Array2::zeros((0, width));
        let mut columns = self.columns_of(empty(self.width()), options);
        columns.extend(options.intervals.map(|_| AnswerColumn::intervals(empty(2))));
        if options.explain == Some(true) {
            columns.push(self.explanation_column(empty(self.explanation_width())));
        }
        columns
    }

    fn answer(
        &self,
        frame: &Frame<'_>,
        rows: Range<usize>,
        options: &PredictOptions,
        context: &Context,
    ) -> Result<Vec<AnswerColumn<'_>>> {
        if let Some(own) = self.goal.task_model() {
            let mut columns = own.answer(&self.inputs, frame, rows.clone(), options, context)?;
            if options.explain == Some(true) {
                let rows = (&self.inputs[..], frame, &Rows::Run(rows));
                let explained =
                    own.explain(rows, columns[0].numbers(), options.shows_ranges, context)?;
                columns.push(explained.into_column(&self.inputs));
            }
            return Ok(columns);
        }
        let (first, rows) = (rows.start, Rows::Run(rows));
        self.goal.check_exposure(frame, &rows)?;
        let outputs = finite(self.outputs(frame, &rows, context)?, first)?;
        let intervals = options.intervals.map(|level| -> Result<_> {
            let mut ends = self.intervals((frame, &rows), &outputs, level, context)?;
            self.ranges.widen((frame, &rows), &outputs, &mut ends);
            Ok(ends)
        });
        let mut columns = self.columns_of(outputs, options);
        if let Some(ends) = intervals {
            let ends = finite(ends?, first)?.mapv_into(|end| self.goal.floor(end));
            columns.push(AnswerColumn::intervals(ends));
        }
        if options.explain == Some(true) {
            let parts = self.explain(frame, &rows, columns[0].numbers(), context)?;
            let classes = parts.column(parts.ncols() - 1).mapv(|class| class as usize);
            let column = self.explanation_column(finite(parts, first)?);
            let words = self.explain_words((frame, &rows), classes.into_iter(), context)?;
            columns.push(AnswerColumn { words, ..column });
        }
        Ok(columns)
    }

    /// The columns that the model's task makes of its [`Self::outputs`].
    fn columns_of(&self, outputs: Array2<f64>, options: &PredictOptions) -> Vec<AnswerColumn<'_>> {
        let probabilities = |entry, values| {
            let all = AnswerColumn::probabilities(entry, values);
            if let Some(top) = options.top { all.likeliest(top) } else { all }
        };
        match (&self.goal, &self.members[0].learner) {
            (Goal::Regression { .. }, _) => vec![AnswerColumn::predictions(Entry::Number, outputs)],
            (Goal::Classification { classes, .. }, _) => {
                let threshold = options.threshold.unwrap_or(classes.threshold);
                let decided = per_row(&outputs, |row| classes.decide(row, threshold));
                vec![
                    AnswerColumn::predictions(Entry::Class(classes), decided),
                    probabilities(Entry::ByClass(classes), outputs),
                ]
            }
            (Goal::Clustering, learner)
                if learner.clusters().is_some_and(|found| found.weights.is_some()) =>
            {
                let [memberships, density] = [s![.., ..-1], s![.., -1..]]
                    .map(|part| outputs.slice(part).as_standard_layout().into_owned());
                let density =
                    AnswerColumn::new("log_density", "log_density", Entry::Number, density);
                vec![
                    AnswerColumn::predictions(Entry::Integer, per_row(&memberships, most_likely)),
                    probabilities(Entry::ByInteger, memberships),
                    AnswerColumn { is_optional: true, ..density },
                ]
            }
            (Goal::Clustering, _) => vec![AnswerColumn::predictions(Entry::Integer, outputs)],
            (Goal::Forecast(_) | Goal::Anomaly(_) | Goal::Recommend(_), _) => {
                unreachable!("its own model answers")
            }
            (Goal::Decomposition, _) => {
                let components = AnswerColumn::predictions(Entry::Vector, outputs);
                vec![AnswerColumn { heading: "component", ..components }]
            }
        }
    }

    fn explanation_column(&self, parts: Array2<f64>) -> AnswerColumn<'_> {
        let entry = Entry::Contributions(&self.inputs, self.goal.classes());
        AnswerColumn::new("explanations", "contribution", entry, parts)
    }

    /// What the user should know of how these rows are read.
    pub fn warnings(&self, frame: &Frame<'_>, shows_ranges: bool) -> Vec<Warning> {
        if let Some(own) = self.goal.task_model() {
            return own.warnings(&self.inputs, frame, shows_ranges);
        }
        let mut warnings = Vec::new();
        for member in &self.members {
            warnings.append(&mut member.features.warnings(frame, &self.inputs));
        }
        if warnings.len() > 1 {
            let mut columns = foldhash::HashSet::default();
            warnings.retain(|warning| columns.insert(warning.column.clone()));
        }
        warnings.append(&mut self.out_of_range(frame, shows_ranges));
        warnings
    }

    /// Rows × (low, high).
    fn intervals(
        &self,
        rows: (&Frame<'_>, &Rows<'_>),
        outputs: &Array2<f64>,
        level: f64,
        context: &Context,
    ) -> Result<Array2<f64>> {
        match (&self.goal, self.exact_intervals(rows, level, context)) {
            (_, Some(exact)) => exact,
            (Goal::Regression { conformal: Some(conformal), .. }, None) => {
                let around = conformal.at_level(level);
                Ok(outputs.iter().map(|&prediction| around(prediction)).collect::<Vec<_>>().into())
            }
            _ => {
                let detail = "This model has no held-out errors to make intervals from. Train it \
                              with validation, on enough rows.";
                Err(Problem::new(Code::InvalidField, detail).in_field("intervals"))
            }
        }
    }

    /// The intervals of a plain least-squares fit, if the model is one.
    fn exact_intervals(
        &self,
        rows: (&Frame<'_>, &Rows<'_>),
        level: f64,
        context: &Context,
    ) -> Option<Result<Array2<f64>>> {
        let [member @ Member { learner, weight: 1.0, .. }] = &self.members[..] else {
            return None;
        };
        let spread = learner.exact_intervals()?;
        let multiplier = spread.multiplier(level);
        Some(member.map(rows, 2, context, &|block, mut out| {
            member.learner.predict(block, out.slice_mut(s![.., ..1]));
            for (mut ends, error) in out.rows_mut().into_iter().zip(spread.errors(block)) {
                (ends[0], ends[1]) = (ends[0] - multiplier * error, ends[0] + multiplier * error);
            }
            let response = member.response.for_quantiles();
            out.iter_mut().for_each(|end| response.undo(std::slice::from_mut(end)));
        }))
    }
}

/// JSON has no infinity, and a reply never holds a wrong number in its place.
fn finite(outputs: Array2<f64>, rows_before: usize) -> Result<Array2<f64>> {
    let numbers = outputs.as_slice().expect("the layout is standard");
    let Some(position) = numbers.iter().position(|value| !value.is_finite()) else {
        return Ok(outputs);
    };
    let detail = "A row's values are so far from the training rows that its result overflows.";
    let row = rows_before + position / outputs.ncols() + 1;
    Err(Problem::new(Code::InvalidValue, detail).in_row(row as u64))
}
