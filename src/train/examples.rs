//! A table's rows with their targets and weights, ready to be fitted on or scored.

use foldhash::HashMap;
use ndarray::{Array2, ArrayView2, CowArray, Ix2, ShapeBuilder};
use serde_json::Value;

use super::request::LossName;
use crate::{
    compute::{Context, Rows},
    features::{Exposure, Frame, Labels, Moments, NO_CLASS, Targets},
    learn::Loss,
    model::{Goal, class_name},
    problem::{Code, Problem, Result, Warning},
    table::{
        Chunked, Column, ColumnType, Description, Input, Profile, Table, Values, is_gap_marker,
        level_key,
    },
};

#[derive(Clone, Copy)]
pub struct DescribedTable<'a> {
    pub table: &'a Table,
    pub description: &'a Description,
}

pub struct Examples {
    pub frame: Frame<'static>,
    pub labels: Labels,
    /// The rows that have a target and a weight above 0, unless all do.
    usable: Option<Vec<u32>>,
    /// Rows that are left out although they have a target, ascending.
    set_aside: Vec<u32>,
    pub warnings: Vec<Warning>,
}

pub fn numbers(column: &Column) -> Result<Chunked<f64>> {
    match column.cast(ColumnType::Number)?.values {
        Values::Numbers(cells) => Ok(cells),
        _ => Err(Problem::internal("A cast to numbers gave none.")),
    }
}

pub fn codes(column: &Column) -> Result<(Chunked<u32>, std::sync::Arc<[String]>)> {
    match column.cast(ColumnType::Category)?.values {
        Values::Codes { codes, levels } => Ok((codes, levels)),
        _ => Err(Problem::internal("A cast to levels gave none.")),
    }
}

impl Examples {
    /// A dataset's rows without targets. `profiles` are those of the `inputs`.
    pub fn for_training<'a>(
        table: &Table,
        (inputs, profiles): (&[Input], impl Iterator<Item = &'a Profile>),
        weight_column: Option<&str>,
        context: &Context,
    ) -> Result<Self> {
        let mut frame = Frame::select(table, inputs, context)?;
        let known = |(input, profile): (&Input, &Profile)| {
            profiled_moments(profile, table.rows).filter(|_| input.kind == profile.kind)
        };
        frame.known = inputs.iter().zip(profiles).map(known).collect();
        let weights = weight_column.map(|name| weights(table.column(name)?)).transpose()?;
        let labels = Labels { weights, ..Labels::default() };
        Ok(Self { frame, labels, usable: None, set_aside: Vec::new(), warnings: Vec::new() })
    }

    /// Adds the targets of the column `profile`, and leaves out the rows that cannot be learnt from.
    pub fn label(&mut self, targets: Targets, profile: Option<&Profile>) -> Result<()> {
        // A column that is cast to numbers may gain gaps.
        let is_cast = |profile: &Profile| {
            matches!(targets, Targets::Numbers(_)) && profile.kind != ColumnType::Number
        };
        let has_gaps = profile.is_some_and(|profile| profile.missing > 0 || is_cast(profile));
        self.labels.targets = targets;
        let all = self.frame.rows();
        let labelled = if has_gaps || self.labels.weights.is_some() || self.has_set_aside() {
            self.pick_usable()
        } else {
            all
        };
        let target = profile.map(|profile| &*profile.name);
        self.warnings.extend(check_targets(target, all, [labelled, self.rows().len()])?);
        Ok(())
    }

    /// Rows to score a model on. A class that it does not know gets the position after its last.
    pub fn for_scoring(
        table: &Table,
        inputs: &[Input],
        goal: &Goal,
        context: &Context,
    ) -> Result<Self> {
        let mut examples = Self::of_batch(table, inputs, goal, context)?;
        let left_out = check_targets(goal.target(), table.rows, [examples.rows().len(); 2])?;
        examples.warnings.splice(..0, left_out);
        Ok(examples)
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
        let mut examples = Self {
            frame,
            labels,
            usable: None,
            set_aside: Vec::new(),
            warnings: Vec::from_iter(unknown),
        };
        examples.pick_usable();
        examples.suit(goal)?;
        Ok(examples)
    }

    /// Leaves these rows out from now on.
    pub fn set_aside(&mut self, mut rows: Vec<u32>) {
        rows.sort_unstable();
        self.set_aside = rows;
        self.pick_usable();
    }

    pub fn has_set_aside(&self) -> bool {
        !self.set_aside.is_empty()
    }

    /// Takes the goal's exposure, and refuses rows that its loss has no value for.
    pub fn suit(&mut self, goal: &Goal) -> Result<()> {
        let (Some(loss), Some(name)) = (goal.loss(), goal.target()) else { return Ok(()) };
        if let (Targets::Numbers(cells), true) = (&self.labels.targets, loss.has_log_link())
            && let Some(row) = self.rows().iter().find(|&row| !loss.allows(cells.get(row)))
        {
            return Err(unsuitable_for(loss, name, cells.get(row)).in_row(row as u64 + 1));
        }
        goal.check_exposure(&self.frame, &self.rows())?;
        let cells = goal.exposure_in(&self.frame).map(|(_, cells)| cells.clone());
        self.labels.exposure = cells.map(|cells| Exposure::new(cells, loss));
        Ok(())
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
        let is_kept = |&row: &usize| self.set_aside.binary_search(&(row as u32)).is_err();
        let usable =
            (0..all).filter(has_target).inspect(|_| labelled += 1).filter(counts).filter(is_kept);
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
            let Truth { targets, weights, .. } =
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

    /// The outputs of a model of `goal` that knows only these rows' targets.
    pub fn baseline(&self, goal: &Goal, rows: &Rows<'_>) -> Vec<f64> {
        match (goal.classes(), goal.loss()) {
            (Some(classes), _) => self.class_shares(rows, classes.values.len()),
            (None, Some(loss)) if loss.level().is_some() || goal.exposure().is_some() => {
                let [rates, weights] = self.rates_and_weights(rows);
                loss.best_constant(&rates, &weights)
            }
            (None, _) => vec![self.target_moments(rows).mean()],
        }
    }

    /// A regression's rows as its solvers see them.
    pub fn rates_and_weights(&self, rows: &Rows<'_>) -> [Vec<f64>; 2] {
        let [mut rates, mut weights] = [(); 2].map(|()| vec![0.0; rows.len()]);
        self.labels.rates_into(rows, &mut rates);
        self.labels.weights_into(rows, &mut weights);
        [rates, weights]
    }

    pub fn truth(&self, rows: &Rows<'_>) -> Truth {
        let mut truth = Truth::new(vec![0.0; rows.len()], vec![1.0; rows.len()]);
        self.labels.targets_into(rows, &mut truth.targets);
        if let Some(weights) = &self.labels.weights {
            weights.map_into(rows, &mut truth.weights, |weight| weight);
        }
        if let Some(exposure) = &self.labels.exposure {
            truth.exposures = rows.iter().map(|row| exposure.cells.get(row)).collect();
        }
        truth
    }
}

/// Refuses rows of which none is usable, and warns of those without a target.
pub fn check_targets(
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
pub struct Truth {
    pub targets: Vec<f64>,
    pub weights: Vec<f64>,
    /// Empty unless the model has an exposure.
    pub exposures: Vec<f64>,
}

impl Truth {
    pub fn new(targets: Vec<f64>, weights: Vec<f64>) -> Self {
        Self { targets, weights, exposures: Vec::new() }
    }

    /// The rows at these positions.
    pub fn select(&self, positions: &[usize]) -> Self {
        let pick = |all: &[f64]| positions.iter().filter_map(|&at| all.get(at).copied()).collect();
        let Self { targets, weights, exposures } = self;
        Self { targets: pick(targets), weights: pick(weights), exposures: pick(exposures) }
    }

    /// Each row's deviance under a model's outputs, and how much more it has under the baseline's.
    pub fn deviances_and_gains(
        &self,
        loss: Loss,
        outputs: [ArrayView2<'_, f64>; 2],
    ) -> [Vec<f64>; 2] {
        let [own, mut gains] = outputs.map(|outputs| {
            let rows =
                outputs.rows().into_iter().map(|row| row.to_slice().expect("a row is contiguous"));
            Vec::from_iter(rows.zip(&self.targets).map(|(row, &target)| loss.deviance(row, target)))
        });
        gains.iter_mut().zip(&own).for_each(|(gain, own)| *gain -= own);
        [own, gains]
    }

    /// These rows' outputs under a baseline with this `constant`, which exposures multiply.
    pub fn baseline<'c>(&self, constant: &'c [f64]) -> CowArray<'c, f64, Ix2> {
        let shape = (self.targets.len(), constant.len());
        if self.exposures.is_empty() {
            let repeated = ArrayView2::from_shape(shape.strides((0, 1)), constant);
            return repeated.expect("a row repeats").into();
        }
        Array2::from_shape_fn(shape, |(row, at)| self.exposures[row] * constant[at]).into()
    }
}

/// The refusal of a `value` of the target that a loss with a log link does not allow.
pub fn unsuitable_for(loss: Loss, target: &str, value: f64) -> Problem {
    let (needs, instead) = match (loss.allows(0.0), value == 0.0) {
        (true, _) => ("0 or more", "`squared`"),
        (false, true) => ("above 0", "`tweedie`, which allows zeros"),
        (false, false) => ("above 0", "`squared`"),
    };
    let detail = format!(
        "The target `{target}` has the value {value}, but the loss `{}` needs every value to be \
         {needs}. Leave out such rows, or train with the `loss` {instead}.",
        LossName::of(loss).0
    );
    Problem::new(Code::UnsuitableData, detail).in_column(target)
}

/// The moments that the upload measured, where they can be trusted.
pub fn profiled_moments(profile: &Profile, rows: usize) -> Option<Moments> {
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

/// Each row's position in `classes`. A level that is none of them gets the one after the last,
/// unless it marks a gap.
pub fn class_positions(codes: &Chunked<u32>, levels: &[String], classes: &[Value]) -> Chunked<u16> {
    let keys = classes.iter().map(|class| level_key(&class_name(class)).into_owned());
    let known: HashMap<String, u16> = keys.zip(0..).collect();
    let position = |level: &String| match known.get(&*level_key(level)) {
        Some(&position) => position,
        None if is_gap_marker(level) => NO_CLASS,
        None => classes.len() as u16,
    };
    let positions: Vec<u16> = levels.iter().map(position).collect();
    let mut cells = vec![0; codes.len()];
    codes.map_into(&Rows::Run(0..codes.len()), &mut cells, |code| {
        positions.get(code as usize).copied().unwrap_or(NO_CLASS)
    });
    cells.into()
}
