//! A table's rows with their targets and weights, ready to be fitted on or scored.

use foldhash::HashMap;
use serde_json::Value;

use super::{ClassWeights, Dataset, plan::Plan};
use crate::{
    compute::{Context, Rows},
    features::{Frame, Labels, Moments, NO_CLASS, Targets, sort_levels},
    model::{AlgorithmName, Classes, Goal, Task, class_name},
    problem::{Code, Problem, Result, Warning, did_you_mean},
    table::{Chunked, Column, ColumnType, Format, Input, Profile, Table, Values, level_key},
};

pub(super) struct Sheet {
    pub frame: Frame<'static>,
    pub labels: Labels,
    /// The rows that have a target and a weight above 0, unless all do.
    usable: Option<Vec<u32>>,
    pub warnings: Vec<Warning>,
}

pub(super) fn numbers(column: &Column) -> Result<Chunked<f64>> {
    match column.cast(ColumnType::Number)?.values {
        Values::Numbers(cells) => Ok(cells),
        _ => Err(Problem::internal("A cast to numbers gave none.")),
    }
}

pub(super) fn codes(column: &Column) -> Result<(Chunked<u32>, std::sync::Arc<[String]>)> {
    match column.cast(ColumnType::Category)?.values {
        Values::Codes { codes, levels } => Ok((codes, levels)),
        _ => Err(Problem::internal("A cast to levels gave none.")),
    }
}

impl Sheet {
    /// The training rows, and what a model of them is for.
    pub fn for_training(
        plan: &Plan<'_>,
        dataset: Dataset<'_>,
        context: &Context,
    ) -> Result<(Self, Goal)> {
        let table = dataset.table;
        let mut frame = Frame::select(table, &plan.columns.inputs, context)?;
        let known = |(input, profile): (&Input, &Profile)| {
            measured(profile, table.rows).filter(|_| input.kind == profile.kind)
        };
        frame.known = plan.columns.inputs.iter().zip(plan.profiles()).map(known).collect();
        let mut labels = Labels::default();
        if let Some(name) = &plan.request.weights {
            labels.weights = Some(weights(table.column(name)?)?);
        }
        let Some(profile) = plan.target else {
            let goal =
                if plan.task == Task::Clustering { Goal::Clustering } else { Goal::Decomposition };
            return Ok((Self::new(frame, labels, None, true)?, goal));
        };
        let (column, target) = (table.column(&profile.name)?, profile.name.to_string());
        if plan.task == Task::Regression {
            labels.targets = Targets::Numbers(numbers(column)?);
            let is_whole = profile.missing == 0 && profile.kind == ColumnType::Number;
            let sheet = Self::new(frame, labels, Some(&target), is_whole)?;
            let known = measured(profile, table.rows).filter(|_| !sheet.labels.is_weighted());
            let moments = known.unwrap_or_else(|| sheet.target_moments(&sheet.rows()));
            let never_negative =
                moments.min >= 0.0 && plan.request.algorithm() != AlgorithmName::Linear;
            return Ok((
                sheet,
                Goal::Regression { target, mean: moments.mean(), never_negative, conformal: None },
            ));
        }
        let (codes, levels) = codes(column)?;
        let mut sorted = levels.to_vec();
        sort_levels(&mut sorted, |level| level);
        let values = class_values(sorted, profile, dataset);
        labels.targets = Targets::Classes(class_positions(&codes, &levels, &values));
        let mut sheet = Self::new(frame, labels, Some(&target), profile.missing == 0)?;
        let classes = sheet.settle_classes(plan, values)?;
        Ok((sheet, Goal::Classification { target, classes }))
    }

    /// Rows to score a model on. A class that it does not know gets the position after its last.
    pub fn for_scoring(
        table: &Table,
        inputs: &[Input],
        goal: &Goal,
        context: &Context,
    ) -> Result<Self> {
        let frame = Frame::select(table, inputs, context)?;
        let (mut labels, mut unknown) = (Labels::default(), None);
        if let Some(target) = goal.target() {
            let column = table.column(target)?;
            labels.targets = match goal.classes() {
                None => Targets::Numbers(numbers(column)?),
                Some(classes) => {
                    let (codes, levels) = codes(column)?;
                    let positions = class_positions(&codes, &levels, &classes.values);
                    let row = positions
                        .iter()
                        .position(|class| usize::from(class) == classes.values.len());
                    unknown = row.map(|row| {
                        let class = &levels[codes.get(row) as usize];
                        let message = format!("`{target}` has classes that training did not, such as \"{class}\". Their rows count as errors.");
                        Warning::new("unseen_class", message).in_column(target)
                    });
                    Targets::Classes(positions)
                }
            };
        }
        let mut sheet = Self::new(frame, labels, goal.target(), false)?;
        sheet.warnings.extend(unknown);
        Ok(sheet)
    }

    /// `is_whole` promises that no target is missing, which saves a pass.
    fn new(
        frame: Frame<'static>,
        labels: Labels,
        target: Option<&str>,
        is_whole: bool,
    ) -> Result<Self> {
        let mut sheet = Self { frame, labels, usable: None, warnings: Vec::new() };
        let (all, Labels { targets, weights, .. }) = (sheet.frame.rows(), &sheet.labels);
        if !is_whole || weights.is_some() {
            let has_target = |&row: &usize| match targets {
                Targets::None => true,
                Targets::Numbers(cells) => !cells.get(row).is_nan(),
                Targets::Classes(cells) => cells.get(row) != NO_CLASS,
            };
            let mut labelled = 0;
            let counts = |&row: &usize| weights.as_ref().is_none_or(|cells| cells.get(row) > 0.0);
            let usable = (0..all).filter(has_target).inspect(|_| labelled += 1).filter(counts);
            sheet.usable = Some(usable.map(|row| row as u32).collect::<Vec<_>>())
                .filter(|rows| rows.len() < all);
            if let Some(target) = target.filter(|_| labelled < all) {
                let message = format!(
                    "{} of {all} rows have no `{target}`, and are left out.",
                    all - labelled
                );
                sheet.warnings.push(Warning::new("rows_without_target", message).in_column(target));
            }
        }
        if sheet.rows().is_empty() {
            return Err(Problem::new(
                Code::UnsuitableData,
                "No row has both a target and a weight above 0.",
            ));
        }
        Ok(sheet)
    }

    pub fn rows(&self) -> Rows<'_> {
        self.usable.as_deref().map_or(Rows::Run(0..self.frame.rows()), Rows::Picked)
    }

    /// Visits these rows' targets and row weights, a stretch at a time.
    fn scan(&self, rows: &Rows<'_>, mut visit: impl FnMut(&[f64], &[f64])) {
        const STRETCH: usize = 4096;
        for start in (0..rows.len()).step_by(STRETCH) {
            let Truth { targets, weights } =
                self.truth(&rows.slice(start..rows.len().min(start + STRETCH)));
            visit(&targets, &weights);
        }
    }

    pub fn target_moments(&self, rows: &Rows<'_>) -> Moments {
        let mut total = Moments::default();
        self.scan(rows, |targets, weights| total.merge(Moments::of(targets, weights)));
        total
    }

    /// Each class's share of these rows' weight.
    pub fn class_shares(&self, rows: &Rows<'_>, classes: usize) -> Vec<f64> {
        let mut totals = vec![0.0; classes];
        self.scan(rows, |targets, weights| {
            targets.iter().zip(weights).for_each(|(&class, w)| totals[class as usize] += w)
        });
        let all: f64 = totals.iter().sum();
        totals.into_iter().map(|total| total / all).collect()
    }

    pub fn truth(&self, rows: &Rows<'_>) -> Truth {
        let mut truth = Truth { targets: vec![0.0; rows.len()], weights: vec![1.0; rows.len()] };
        self.labels.targets_into(rows, &mut truth.targets);
        if let Some(weights) = &self.labels.weights {
            weights.map_into(rows, &mut truth.weights, |weight| weight);
        }
        truth
    }

    /// Applies the request's `positive`, `threshold` and `class_weights`.
    fn settle_classes(&mut self, plan: &Plan<'_>, values: Vec<Value>) -> Result<Classes> {
        let shares = self.class_shares(&self.rows(), values.len());
        let present = shares.iter().filter(|&&share| share > 0.0).count();
        if present < 2 {
            let detail = "The rows that have a weight are all of one class, so there is nothing to tell apart.";
            return Err(Problem::new(Code::UnsuitableData, detail).in_field("target"));
        }
        let names: Vec<String> =
            values.iter().map(|class| class_name(class).into_owned()).collect();
        let position =
            |name: &str| names.iter().position(|class| level_key(class) == level_key(name));
        let find = |field: &str, name: &str| {
            position(name).ok_or_else(|| {
                let nearest = did_you_mean(name, names.iter().map(String::as_str));
                Problem::new(
                    Code::InvalidField,
                    format!("`{field}` names \"{name}\", which is not a class.{nearest}"),
                )
                .in_field(field)
            })
        };
        let positive = match &plan.request.positive {
            _ if values.len() != 2 => None,
            Some(class) => Some(find("positive", &class_name(class))?),
            None => {
                let affirmative = ["yes", "y", "true", "1"].into_iter().find_map(position);
                affirmative.or(Some(usize::from(shares[1] <= shares[0])))
            }
        };
        match &plan.request.class_weights {
            None => {}
            Some(ClassWeights::Balanced) => {
                self.labels.class_weights =
                    shares.iter().map(|share| 1.0 / (present as f64 * share)).collect();
            }
            Some(ClassWeights::Stated(weights)) => {
                self.labels.class_weights = vec![1.0; values.len()];
                for (name, &weight) in weights {
                    self.labels.class_weights[find("class_weights", name)?] = weight;
                }
            }
        }
        Ok(Classes::new(values, shares, positive, plan.request.threshold.unwrap_or(0.5)))
    }
}

/// What is scored against: each row's number or class position, and its weight.
#[derive(Clone, Debug, Default)]
pub(super) struct Truth {
    pub targets: Vec<f64>,
    pub weights: Vec<f64>,
}

fn measured(profile: &Profile, rows: usize) -> Option<Moments> {
    let gaps = profile.missing as usize;
    let moments =
        Moments::known(rows - gaps, gaps, [profile.min?, profile.max?], profile.mean?, profile.sd?);
    (profile.kind == ColumnType::Number && moments.varies() == (moments.sd() > 0.0))
        .then_some(moments)
}

fn weights(column: &Column) -> Result<Chunked<f64>> {
    let cells = numbers(column)?;
    let Some(row) = cells.iter().position(|weight| !(0.0..=1e100).contains(&weight)) else {
        return Ok(cells);
    };
    let given = Some(cells.get(row))
        .filter(|weight| !weight.is_nan())
        .map_or("missing".to_owned(), |w| format!("{w:?}"));
    let detail =
        format!("The weight in row {} is {given}, but must be a number from 0 to 1e100.", row + 1);
    Err(Problem::new(Code::InvalidValue, detail)
        .in_field("weights")
        .in_column(&*column.name)
        .in_row(row as u64 + 1))
}

/// Classes as they stood in the data: numbers stay numbers, and typed files' booleans stay booleans.
fn class_values(levels: Vec<String>, profile: &Profile, dataset: Dataset<'_>) -> Vec<Value> {
    let are_flags =
        dataset.description.read_as.format != Format::Csv && levels == ["false", "true"];
    let is_typed = profile.kind == ColumnType::Number || are_flags;
    let typed = |level: &str| serde_json::from_str(level).ok().filter(|_| is_typed);
    levels.into_iter().map(|level| typed(&level).unwrap_or(Value::String(level))).collect()
}

fn class_positions(codes: &Chunked<u32>, levels: &[String], classes: &[Value]) -> Chunked<u16> {
    let keys = classes.iter().map(|class| level_key(&class_name(class)).into_owned());
    let known: HashMap<String, u16> = keys.zip(0..).collect();
    let position =
        |level: &String| known.get(&*level_key(level)).copied().unwrap_or(classes.len() as u16);
    let positions: Vec<u16> = levels.iter().map(position).collect();
    let mut cells = vec![0; codes.len()];
    codes.map_into(&Rows::Run(0..codes.len()), &mut cells, |code| {
        positions.get(code as usize).copied().unwrap_or(NO_CLASS)
    });
    cells.into()
}
