//! A table's rows with their targets and weights, ready to be fitted on or scored.

use super::{Dataset, classes, plan::Plan};
use crate::{
    compute::{Context, Rows},
    features::{Frame, Labels, Moments, NO_CLASS, Targets},
    model::{AlgorithmName, Goal, Task},
    problem::{Code, Problem, Result, Warning},
    table::{Chunked, Column, ColumnType, Input, Profile, Table, Values},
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
        let values = classes::values(&levels, profile, dataset);
        labels.targets = Targets::Classes(classes::positions(&codes, &levels, &values));
        let mut sheet = Self::new(frame, labels, Some(&target), profile.missing == 0)?;
        let shares = sheet.class_shares(&sheet.rows(), values.len());
        let (classes, weights) = classes::settle(plan.request, values, shares)?;
        sheet.labels.class_weights = weights;
        Ok((sheet, Goal::Classification { target, classes }))
    }

    /// Rows to score a model on. A class that it does not know gets the position after its last.
    pub fn for_scoring(
        table: &Table,
        inputs: &[Input],
        goal: &Goal,
        context: &Context,
    ) -> Result<Self> {
        let mut sheet = Self::of_batch(table, inputs, goal, context)?;
        let left_out = check_targets(goal.target(), table.rows, [sheet.rows().len(); 2])?;
        sheet.warnings.splice(..0, left_out);
        Ok(sheet)
    }

    /// As [`Self::for_scoring`], for some of a table's rows. None of them need have a target.
    pub fn of_batch(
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
                    let positions = classes::positions(&codes, &levels, &classes.values);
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
        let mut sheet = Self { frame, labels, usable: None, warnings: Vec::from_iter(unknown) };
        sheet.pick_usable();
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
        let all = sheet.frame.rows();
        let labelled =
            if is_whole && sheet.labels.weights.is_none() { all } else { sheet.pick_usable() };
        sheet.warnings.extend(check_targets(target, all, [labelled, sheet.rows().len()])?);
        Ok(sheet)
    }

    /// Leaves out the rows without a target or a weight, and gives how many have a target.
    fn pick_usable(&mut self) -> usize {
        let (all, Labels { targets, weights, .. }) = (self.frame.rows(), &self.labels);
        let has_target = |&row: &usize| match targets {
            Targets::None => true,
            Targets::Numbers(cells) => !cells.get(row).is_nan(),
            Targets::Classes(cells) => cells.get(row) != NO_CLASS,
        };
        let mut labelled = 0;
        let counts = |&row: &usize| weights.as_ref().is_none_or(|cells| cells.get(row) > 0.0);
        let usable = (0..all).filter(has_target).inspect(|_| labelled += 1).filter(counts);
        self.usable =
            Some(usable.map(|row| row as u32).collect::<Vec<_>>()).filter(|rows| rows.len() < all);
        labelled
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
}

/// Refuses rows of which none is usable, and warns of those without a target.
pub(super) fn check_targets(
    target: Option<&str>,
    rows: usize,
    [labelled, usable]: [usize; 2],
) -> Result<Option<Warning>> {
    if usable == 0 {
        let detail = "No row has both a target and a weight above 0.";
        return Err(Problem::new(Code::UnsuitableData, detail));
    }
    Ok(target.filter(|_| labelled < rows).map(|target| {
        let message =
            format!("{} of {rows} rows have no `{target}`, and are left out.", rows - labelled);
        Warning::new("rows_without_target", message).in_column(target)
    }))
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
