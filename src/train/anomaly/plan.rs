//! Checking a request for unusual rows against a dataset's description.

use crate::{
    features::Columns,
    learn::anomaly::{MOST_WHITENED, MethodParams, NearestNeighbours, Space},
    model::{AlgorithmName, Task},
    problem::{Code, Problem, Result, Warning, require},
    table::{ColumnType, Description, Profile},
    train::{
        columns::DatasetColumns,
        plan::Outline,
        request::{Method, Request, Validation},
        task_job::parse_params,
    },
};

/// Fewer rows do not show what is usual.
const LEAST_ROWS: usize = 10;
const MOST_MARKS: u64 = 100;
/// What is usual is measured on a sample of about so many coordinates, within these many rows.
const SAMPLE_CELLS: usize = 1 << 22;
const SAMPLE_ROWS: (usize, usize) = (2048, 16_384);
/// The most coordinates of a time, with its month, weekday and hour.
const TIME_COORDINATES: usize = 56;

pub struct AnomalyPlan<'a> {
    pub request: &'a Request,
    pub available: DatasetColumns<'a>,
    pub columns: Columns,
    pub target: Option<&'a Profile>,
    /// The request's algorithm, unless it leaves that to `auto`.
    named: Option<MethodParams>,
    pub warnings: Vec<Warning>,
}

/// What `auto` fits. Distances from many neighbours find groups of strange rows and values far out,
/// and decorrelated distances from a few find odd combinations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Named,
    Wide,
    Decorrelated,
    Forest,
}

impl<'a> AnomalyPlan<'a> {
    pub fn new(request: &'a Request, dataset: &'a Description) -> Result<Self> {
        let allowed = "above 0 and at most 0.5, such as 0.01 for one row in a hundred";
        require("share", request.share, allowed, |share| share > 0.0 && share <= 0.5)?;
        check_validation(request)?;
        let available = DatasetColumns::new(request, dataset)?;
        let target =
            request.target.as_ref().map(|name| available.find(name, "target")).transpose()?;
        match target {
            Some(target) => check_target(target, dataset)?,
            None if request.positive.is_some() => {
                let detail = "`positive` needs a `target`: the column that marks known cases.";
                return Err(Problem::new(Code::InvalidField, detail).in_field("positive"));
            }
            None => {}
        }
        check_rows(dataset.rows as usize)?;
        let (columns, warnings) = available.choose(None)?;
        let named = match request.algorithm() {
            AlgorithmName::IsolationForest => {
                Some(MethodParams::IsolationForest(parse_params(request)?))
            }
            AlgorithmName::NearestNeighbours => {
                Some(MethodParams::NearestNeighbours(parse_params(request)?))
            }
            _ => None,
        };
        Ok(Self { request, available, columns, target, named, warnings })
    }

    /// The profiles of the model's inputs, in order.
    pub fn profiles(&self) -> impl Iterator<Item = &'a Profile> {
        self.columns
            .inputs
            .iter()
            .filter_map(|input| self.available.find(&input.name, "features").ok())
    }

    /// What is fitted in a space of this width. Without known cases to show that the forest helps,
    /// it more often does harm.
    pub fn methods(&self, width: usize, has_cases: bool) -> Vec<(Role, MethodParams)> {
        if let Some(named) = &self.named {
            return vec![(Role::Named, named.clone())];
        }
        let neighbours = |decorrelate| {
            let params = NearestNeighbours { decorrelate: Some(decorrelate), ..Default::default() };
            MethodParams::NearestNeighbours(params)
        };
        let mut methods = vec![(Role::Wide, neighbours(false))];
        methods.extend((width <= MOST_WHITENED).then(|| (Role::Decorrelated, neighbours(true))));
        methods.extend(
            has_cases.then(|| (Role::Forest, MethodParams::IsolationForest(Default::default()))),
        );
        methods
    }

    pub fn sample_rows(&self) -> usize {
        let wanted = self.named.as_ref().map_or(0, MethodParams::sample_rows);
        (SAMPLE_CELLS / self.most_coordinates()).clamp(SAMPLE_ROWS.0, SAMPLE_ROWS.1).max(wanted)
    }

    fn most_coordinates(&self) -> usize {
        let by_level = usize::from(self.columns.of_type(ColumnType::Category).next().is_some());
        let of_input = |(kind, profile): (ColumnType, &Profile)| match kind {
            ColumnType::Number | ColumnType::Text => {
                1 + by_level + usize::from(profile.missing > 0)
            }
            ColumnType::Category => {
                Space::most_coordinates(profile.distinct.map_or(usize::MAX, |n| n as usize + 1))
            }
            ColumnType::Datetime => TIME_COORDINATES,
        };
        let kinds = self.columns.inputs.iter().map(|input| input.kind);
        kinds.zip(self.profiles()).map(of_input).sum::<usize>()
            + (2 + by_level) * self.columns.derived.len()
    }

    pub fn outline(&self, threads: usize) -> Outline {
        const FIXED_BYTES: usize = 48 << 20;
        const BYTES_PER_TEXT_CELL: usize = 600;
        /// A row's scores, in order and sorted, for one candidate and for all that cases compare.
        const BYTES_PER_ROW: [usize; 2] = [64, 240];
        /// The forms that the sample, and each thread's block, take at once.
        const COPIES: usize = 6;
        const BLOCK_ROWS: usize = 2064;
        let (rows, width) = (self.available.description.rows as usize, self.most_coordinates());
        let held = rows.min(self.sample_rows()) + threads * rows.min(BLOCK_ROWS);
        let texts = self.columns.of_type(ColumnType::Text).count() * BYTES_PER_TEXT_CELL;
        let per_row = BYTES_PER_ROW[usize::from(self.target.is_some())] + texts;
        let cells = COPIES * (held * width + width.min(MOST_WHITENED).pow(2));
        let memory = (FIXED_BYTES + rows * per_row + 8 * cells) as u64;
        let (task, target) = (Task::Anomaly, self.request.target.clone());
        Outline { task, is_provisional: false, target, memory, least_memory: memory }
    }
}

pub fn check_rows(rows: usize) -> Result<()> {
    if rows >= LEAST_ROWS {
        return Ok(());
    }
    let detail = format!(
        "To learn what is usual takes at least {LEAST_ROWS} rows that are not known cases, and there \
         are {rows}."
    );
    Err(Problem::new(Code::UnsuitableData, detail))
}

fn check_target(target: &Profile, dataset: &Description) -> Result<()> {
    let values = target.distinct.unwrap_or(dataset.rows - target.missing);
    if values <= MOST_MARKS && target.kind != ColumnType::Datetime {
        return Ok(());
    }
    let detail = format!(
        "The target `{}` has {values} different values. Here a `target` only marks known cases, as \
         with 1 or `fraud`. To find unusual rows without any, leave it out.",
        target.name
    );
    Err(Problem::new(Code::UnsuitableData, detail).in_field("target").in_column(&*target.name))
}

fn check_validation(request: &Request) -> Result<()> {
    let Some(given) = &request.validation else { return Ok(()) };
    let method = given.method.filter(|method| matches!(method, Method::Auto | Method::None));
    if *given == (Validation { method, ..Validation::default() }) {
        return Ok(());
    }
    let detail = "For the task `anomaly`, `validation` takes only the method `auto` or `none`. Known \
                  cases are held out in turn; to check the model on other rows, evaluate it on them.";
    Err(Problem::new(Code::InvalidField, detail).in_field("validation"))
}
