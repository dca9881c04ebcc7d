//! Which way each column acts: its partial dependence, as a curve and a sentence.
//!
//! A point is the mean prediction of sampled rows that all have the column set to one value.

mod background;
mod grid;
mod summary;

use std::borrow::Cow;

use ndarray::{Array1, Array2, Axis as ArrayAxis};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use self::{
    background::Background,
    grid::{MOST_POINTS, TriedValues},
};
use super::{
    Pending, Subject, TrainedRef,
    figure::{Axis, Figure, Mark, Scale},
};
use crate::{
    compute::{Context, Rows},
    features::Frame,
    model::{Member, class_name},
    problem::{Code, Problem, Result},
    prose::short,
    table::ColumnType,
};

/// The most columns that are listed. Any other has its plot.
const MOST_COLUMNS: usize = 200;
/// Rows are chosen so that all curves take about this many nanoseconds, but at least these.
const WORK: usize = 500_000_000;
const LEAST_ROWS: usize = 16;
/// Of a text's words, those with the highest and the lowest predictions are kept.
const WORDS_AT_EACH_END: usize = 8;

/// How the prediction depends on one column.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Effect {
    pub column: String,
    /// One sentence.
    pub summary: String,
    /// The class whose probability `prediction` is: the positive one of two, or else the one that
    /// the column moves most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<Value>,
    /// Numbers and dates ascend. Levels and words go from the highest prediction to the lowest.
    pub points: Vec<EffectPoint>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct EffectPoint {
    /// A number, a date, a level (`null` for a gap) or a word.
    pub value: Value,
    /// The mean prediction when every row has this value.
    pub prediction: f64,
    /// The share of the training rows that are near this number, or have this level or word.
    pub share: f64,
    /// Where a number or a date lies on its axis.
    #[serde(skip)]
    place: f64,
}

impl EffectPoint {
    fn label(&self) -> String {
        match &self.value {
            Value::Null => "(missing)".to_owned(),
            Value::Number(_) => short(self.place, 3),
            value => class_name(value).into_owned(),
        }
    }
}

impl Subject<'_> {
    /// Each input's effect, the most important first.
    pub fn effects(self, context: &Context) -> Result<Vec<Effect>> {
        let Some(trained) = self.trained.filter(|trained| trained.model.target().is_some()) else {
            let detail = match self.of_task {
                Some(_) => "Only a model that predicts from a row's features has effects.",
                None => "Only a model with a target has effects.",
            };
            return Err(Problem::new(Code::NotFound, detail));
        };
        let (background, inputs) = (trained.background(), trained.inputs_by_importance());
        let listed = inputs.into_par_iter().take(MOST_COLUMNS);
        listed.map(|input| trained.effect(input, &background, context)).collect()
    }
}

impl TrainedRef<'_> {
    fn inputs_by_importance(self) -> Vec<usize> {
        let columns = self.report.importance.iter().map(|entry| &*entry.column);
        let ranks: foldhash::HashMap<&str, usize> = columns.zip(0..).collect();
        let mut inputs: Vec<usize> = (0..self.model.inputs.len()).collect();
        // An exposure only multiplies the prediction.
        inputs.retain(|&input| {
            Some(input) != self.model.goal.exposure() || self.model.inputs.len() == 1
        });
        inputs
            .sort_by_key(|&at| ranks.get(&*self.model.inputs[at].name).map_or(usize::MAX, |r| *r));
        inputs
    }

    /// How many rows each point can afford to average over.
    fn affordable_rows(self) -> usize {
        let per_row = self.model.inputs.len() + self.model.width();
        let per_row = per_row + self.model.members.iter().map(Member::work_per_row).sum::<usize>();
        let points = MOST_POINTS * self.model.inputs.len().min(MOST_COLUMNS);
        (WORK / (points * per_row)).max(LEAST_ROWS)
    }

    fn effect(self, input: usize, background: &Background, context: &Context) -> Result<Effect> {
        let (model, column) = (self.model, &self.model.inputs[input]);
        let TriedValues { mut points, cells } = TriedValues::new(model, input, &background.sample);
        // A text has many words to try, and so fewer rows for each.
        let most = (self.affordable_rows() * MOST_POINTS).div_ceil(points.len().max(MOST_POINTS));
        let mut table = background.sample.pick(&background::spread(background.sample.rows, most));
        let mut means = Array2::zeros((points.len(), model.width()));
        let mut spreads = Array1::<f64>::zeros(model.width());
        for (at, mut mean) in means.rows_mut().into_iter().enumerate() {
            table.columns[input].values = cells(at, table.rows);
            let frame = Frame::new(Cow::Borrowed(&table), &model.inputs, context)?;
            let outputs = model.outputs(&frame, &Rows::Run(0..table.rows), context)?;
            mean.assign(&(&outputs / table.rows as f64).sum_axis(ArrayAxis(0)));
            spreads.scaled_add(1.0 / points.len() as f64, &outputs.std_axis(ArrayAxis(0), 0.0));
        }
        let swing = |output: &usize| summary::swing(means.column(*output).iter().copied());
        let most_moved = (0..model.width()).max_by(|a, b| swing(a).total_cmp(&swing(b)));
        let classes = model.goal.classes();
        let output = classes.and_then(|all| all.positive).or(most_moved).unwrap_or_default();
        points.iter_mut().zip(means.column(output)).for_each(|(point, &x)| point.prediction = x);
        points.retain(|point| point.prediction.is_finite());
        if matches!(column.kind, ColumnType::Category | ColumnType::Text) {
            points.sort_by(|a, b| b.prediction.total_cmp(&a.prediction));
        }
        if column.kind == ColumnType::Text && points.len() > 2 * WORDS_AT_EACH_END {
            points.drain(WORDS_AT_EACH_END..points.len() - WORDS_AT_EACH_END);
        }
        let class = classes.map(|all| all.values[output].clone());
        let mut effect =
            Effect { column: column.name.clone(), summary: String::new(), class, points };
        let target = model.target().unwrap_or_default();
        effect.summary = summary::sentence(&effect, column.kind, target, spreads[output]);
        Ok(effect)
    }
}

pub(super) fn effect(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let (inputs, target) = (&trained.model.inputs, trained.model.target()?);
    Some(Box::new(move || {
        let names = || inputs.iter().map(|input| &*input.name);
        let input = match subject.column {
            Some(name) => names()
                .position(|known| known == name)
                .ok_or_else(|| Problem::unknown_column(name, names()).in_field("column"))?,
            None => trained.inputs_by_importance()[0],
        };
        let background = trained.background();
        let Effect { column, summary, class, points } =
            trained.effect(input, &background, &Context::new(0))?;
        let prediction = Axis::linear(match class {
            Some(class) => format!("probability that {target} is {}", class_name(&class)),
            None => format!("predicted {}", trained.label(target)),
        });
        let rows =
            if background.is_made_up { "rows made up like training's" } else { "training rows" };
        let caption = format!(
            "{} Each point is the mean prediction for {rows} that are given that value.",
            summary.replace('`', "")
        );
        let along = |scale| {
            let curve = points.iter().map(|point| (point.place, point.prediction)).collect();
            (Axis::new(trained.label(&column), scale), prediction.clone(), Mark::Steps(curve))
        };
        let (x, y, mark) = match inputs[input].kind {
            ColumnType::Number => along(Scale::Linear),
            ColumnType::Datetime => along(Scale::Time),
            ColumnType::Category | ColumnType::Text => {
                let rows = points.iter().zip(0..).map(|(at, row)| (at.prediction, f64::from(row)));
                let names = points.iter().map(EffectPoint::label).collect();
                (prediction, Axis::of_categories(column, names), Mark::Points(rows.collect()))
            }
        };
        Ok(Figure::new(caption, x, y, vec![mark.in_group(0)]))
    }))
}
