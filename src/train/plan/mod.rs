//! Checking a request against a dataset's description, before any row is read.

mod auto;
mod candidate;
mod clusters;
mod monotone;
mod scheme;
mod types;
mod work;

pub use candidate::Candidate;
pub use scheme::ValidationScheme;
pub use work::{expected as expected_work, lengthened};

use super::{
    columns::DatasetColumns,
    inspect::RowFacts,
    request::{Effort, Method, Request},
    tasks::{self, TaskRules},
};
use crate::{
    features::{Columns, Encoding, MOST_PRODUCTS, Recipe},
    learn::{Loss, Shape},
    model::{AlgorithmName, Task},
    problem::{Code, Problem, Result, Warning, require},
    table::{ColumnType, Description, Profile},
};

/// Trials on up to this many rows run side by side, since one alone cannot keep the cores busy.
pub const MOST_ROWS_SIDE_BY_SIDE: usize = 100_000;

/// In a fold of more rows than this, those that early stopping watches are hardly missed.
const MOST_ROWS_TO_REFIT_IN_FOLDS: usize = 5000;

/// What the service needs to know of a job before it runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    pub task: Task,
    /// Whether the rows may yet show another task; see [`Inputs::outline`](super::Inputs::outline).
    pub is_provisional: bool,
    pub target: Option<String>,
    /// An upper estimate of the bytes that the job allocates.
    pub memory: u64,
    /// The same, in a frugal context.
    pub least_memory: u64,
}

/// Refuses whatever can be refused without a pass over the rows.
pub fn check(
    request: &Request,
    dataset: &Description,
    validation: Option<&Description>,
    threads: usize,
) -> Result<Outline> {
    Ok(Plan::new(request, dataset, validation, &RowFacts::default())?.outline(threads))
}

pub fn check_time_limit(request: &Request) -> Result<()> {
    let allowed = "above 0 and at most 10000000";
    require("time_limit_s", request.time_limit_s, allowed, |s| s > 0.0 && s <= 1e7)
}

pub struct Plan<'a> {
    pub request: &'a Request,
    pub available: DatasetColumns<'a>,
    pub rules: Box<dyn TaskRules + 'a>,
    pub columns: Columns,
    pub scheme: ValidationScheme,
    pub candidates: Vec<Candidate>,
    pub warnings: Vec<Warning>,
}

impl<'a> Plan<'a> {
    pub fn new(
        request: &'a Request,
        dataset: &'a Description,
        validation: Option<&Description>,
        facts: &RowFacts,
    ) -> Result<Self> {
        check_time_limit(request)?;
        let available = DatasetColumns::new(request, dataset)?;
        let rules = tasks::decide(request, &available, facts)?;
        if let Some(name) = &request.weights {
            let weights = available.find(name, "weights")?;
            if available.type_of(weights) != ColumnType::Number || request.weights == request.target
            {
                let allowed = "a number column other than the target";
                return Err(
                    Problem::invalid("weights", format!("`{name}`"), allowed).in_column(name)
                );
            }
        }
        let scheme = ValidationScheme::new(request, &available, rules.task(), facts)?;
        let (columns, mut warnings) = available.choose(scheme.unused_group())?;
        warnings.extend(tasks::explain_guess(request, &*rules, facts));
        if let Some(validation) = validation {
            let other = DatasetColumns::without_types(request, validation);
            for name in columns.inputs.iter().map(|input| &input.name).chain(&request.target) {
                other.find(name, "validation.dataset").map_err(|problem| Problem {
                    detail: format!("The validation dataset lacks a column. {problem}"),
                    ..problem
                })?;
            }
        }
        let mut plan =
            Self { request, available, rules, columns, scheme, candidates: Vec::new(), warnings };
        plan.candidates = plan.list_candidates()?;
        monotone::check(&plan)?;
        types::check(&plan)?;
        Ok(plan)
    }

    pub fn outline(&self, threads: usize) -> Outline {
        let [memory, least_memory] = [false, true].map(|is_frugal| self.memory(threads, is_frugal));
        let (task, target) = (self.rules.task(), self.rules.target());
        let is_provisional = self.request.task.or(self.request.algorithm().task()).is_none()
            && task == Task::Regression
            && target.is_some_and(|column| column.whole && column.distinct.is_some());
        Outline { task, is_provisional, target: self.request.target.clone(), memory, least_memory }
    }

    pub fn is_auto(&self) -> bool {
        self.request.algorithm() == AlgorithmName::Auto
    }

    pub fn effort(&self) -> Effort {
        self.request.effort.unwrap_or_default()
    }

    /// Whether a fold's fit that has stopped early is made again on all the fold's rows.
    pub fn refits_in_folds(&self) -> bool {
        let most = match self.effort() {
            Effort::Quick => 0,
            Effort::Normal if self.is_auto() => MOST_ROWS_TO_REFIT_IN_FOLDS / 5,
            Effort::Normal | Effort::Best => MOST_ROWS_TO_REFIT_IN_FOLDS,
        };
        4 * self.rows() <= 5 * most
    }

    pub fn is_monotone(&self) -> bool {
        self.request.monotone.as_ref().is_some_and(|directions| !directions.is_empty())
    }

    pub fn rows(&self) -> usize {
        self.available.description.rows as usize
    }

    /// The profiles of the model's inputs, in order.
    pub fn profiles(&self) -> impl Iterator<Item = &'a Profile> {
        self.columns
            .inputs
            .iter()
            .filter_map(|input| self.available.find(&input.name, "features").ok())
    }

    fn list_candidates(&self) -> Result<Vec<Candidate>> {
        let Request { params, search, .. } = self.request;
        let candidates = if self.is_auto() {
            let has_params = params.as_ref().is_some_and(|params| !params.is_empty());
            if let Some(field) =
                has_params.then_some("params").or(search.as_ref().map(|_| "search"))
            {
                let detail = format!(
                    "`{field}` needs a named `algorithm`; `auto` chooses its own settings."
                );
                return Err(Problem::new(Code::InvalidField, detail).in_field(field));
            }
            auto::candidates(self)?
        } else if self.request.effort.is_some() {
            let detail =
                "`effort` is for the algorithm `auto`. A named one does what its `params` say.";
            return Err(Problem::new(Code::InvalidField, detail).in_field("effort"));
        } else if search.is_some() && self.rules.task() == Task::Clustering {
            vec![clusters::candidate(self.request, self.rows())?]
        } else {
            Candidate::grid(self.request)?
        };
        if search.is_some() && candidates.len() > 1 && self.scheme.method == Method::None {
            let allowed = "another method, because `search` chooses by validation";
            return Err(Problem::invalid("validation.method", "`none`", allowed));
        }
        candidates.iter().try_for_each(|candidate| candidate.params.check_rows(self.rows()))?;
        if let Some(loss) = self.rules.loss() {
            candidates.iter().try_for_each(|it| it.params.check_loss(loss, self.is_monotone()))?;
        }
        let degree = candidates.iter().map(|candidate| candidate.degree).max().unwrap_or(1);
        let products = self.columns.products(degree);
        if products > MOST_PRODUCTS as f64 {
            let allowed = format!(
                "low enough to add at most {MOST_PRODUCTS} terms, not {products:.0}; or choose fewer `features`"
            );
            return Err(Problem::invalid("degree", degree, allowed));
        }
        Ok(candidates)
    }

    /// An upper estimate of the blocks that a candidate would be fitted on.
    pub fn shape_of(&self, candidate: &Candidate) -> Shape {
        let (rows, scores) = (self.rows(), self.rules.loss().map_or(1, Loss::scores));
        let recipe @ Recipe { encoding, degree, .. } = candidate.recipe();
        let mut shape = Shape {
            rows,
            dense: self.columns.products(degree) as usize
                + 2 * self.columns.derived.len()
                + recipe.most_added(&self.columns, scores),
            sparse: 0,
        };
        for (input, profile) in self.columns.inputs.iter().zip(self.profiles()) {
            let levels = profile.distinct.map_or(rows, |count| count as usize);
            let (dense, sparse) = encoding.most_features(input.kind, [levels, rows, scores]);
            shape.dense += dense + usize::from(profile.missing > 0 && encoding != Encoding::Tree);
            shape.sparse += sparse;
        }
        shape
    }

    fn memory(&self, threads: usize, is_frugal: bool) -> u64 {
        // Classes, the lists of rows in folds and the keys that place them there.
        const BYTES_PER_ROW: usize = 12;
        const BYTES_PER_TEXT_CELL: usize = 600;
        const FIXED_BYTES: usize = 16 << 20;
        let fit = |c: &Candidate| {
            let shape = self.shape_of(c);
            let spared = if is_frugal { c.params.cache_memory(shape) } else { 0 };
            c.params.memory(shape, self.rules.loss()) - spared
        };
        let fits = self.candidates.iter().map(fit).max().unwrap_or(0);
        let validates = self.scheme.method != Method::None;
        let at_once = if validates && self.rows() <= MOST_ROWS_SIDE_BY_SIDE { threads } else { 1 };
        let held = self.scheme.held_rows(self.rows())
            * (self.candidates.len() + 4)
            * self.rules.loss().map_or(1, Loss::outputs)
            * 8;
        let texts = self.columns.of_type(ColumnType::Text).count() * BYTES_PER_TEXT_CELL;
        // Without a target, there is at most a list of the rows that have a weight.
        let per_row = if self.rules.target().is_some() { BYTES_PER_ROW } else { 4 };
        let own = FIXED_BYTES + held + self.rows() * (per_row + texts);
        fits.saturating_mul(at_once as u64).saturating_add(own as u64)
    }
}
