//! Which columns a model learns from, and with which types.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::request::Request;
use crate::{
    features::{Columns, Expression, MOST_FORMULAS, SECONDS_PER_DAY, Step},
    model::Task,
    problem::{Code, Problem, Result, Warning},
    table::{ColumnType, Description, Input, Profile, Unused, is_named_like_id},
};

/// A dataset's columns as a request sees them.
pub struct DatasetColumns<'a> {
    request: &'a Request,
    pub description: &'a Description,
    by_name: HashMap<&'a str, &'a Profile>,
}

impl<'a> DatasetColumns<'a> {
    pub fn new(request: &'a Request, description: &'a Description) -> Result<Self> {
        let available = Self::without_types(request, description);
        for name in request.types.iter().flat_map(IndexMap::keys) {
            available.find(name, "types")?;
        }
        Ok(available)
    }

    /// For a second dataset, which need not have every column of `types`.
    pub fn without_types(request: &'a Request, description: &'a Description) -> Self {
        let by_name = description.columns.iter().map(|column| (&*column.name, column)).collect();
        Self { request, description, by_name }
    }

    /// The column that the request's `field` names.
    pub fn find(&self, name: &str, field: &str) -> Result<&'a Profile> {
        let names = self.description.columns.iter().map(|column| &*column.name);
        let found = self.by_name.get(name).copied();
        found.ok_or_else(|| Problem::unknown_column(name, names).in_field(field))
    }

    pub fn stated_type(&self, column: &Profile) -> Option<ColumnType> {
        self.request.types.as_ref()?.get(&*column.name).copied()
    }

    pub fn type_of(&self, column: &Profile) -> ColumnType {
        let own = if self.is_repeated_id(column) { ColumnType::Category } else { column.kind };
        self.stated_type(column).unwrap_or(own)
    }

    /// Whether the column has ids that repeat, such as a film's, and the task can tell ids apart.
    pub fn is_repeated_id(&self, column: &Profile) -> bool {
        let Request { target, weights, exposure, monotone, derive, .. } = self.request;
        let name = &column.name;
        let is_a_number = || {
            [target, weights, exposure].iter().any(|field| field.as_ref() == Some(name))
                || monotone.as_ref().is_some_and(|columns| columns.contains_key(name))
                || derive.iter().flatten().any(|(_, formula)| names_column(formula, name))
        };
        (target.is_some()
            || self.request.task.or(self.request.algorithm().task()) == Some(Task::Anomaly))
            && column.unused.is_none()
            && (column.kind == ColumnType::Category
                || column.kind == ColumnType::Number && column.whole)
            && column
                .distinct
                .is_none_or(|ids| 2 < ids && ids < self.description.rows - column.missing)
            && is_named_like_id(name)
            && !is_a_number()
    }

    /// The columns that the request offers to learn from, with their positions.
    pub fn offered(&self) -> impl Iterator<Item = (usize, &'a Profile)> {
        let Request { target, features, exclude, .. } = self.request;
        let listed: HashSet<&String> = features.iter().chain(exclude).flatten().collect();
        self.description.columns.iter().enumerate().filter(move |(_, column)| {
            target.as_ref() != Some(&column.name)
                && column.unused.is_none()
                && listed.contains(&column.name) == features.is_some()
        })
    }

    /// The model's columns, and a warning for each that is left out unasked.
    pub fn choose(&self, group_by: Option<&str>) -> Result<(Columns, Vec<Warning>)> {
        let Request { features, exclude, derive, target, weights, exposure, .. } = self.request;
        if features.is_some() && exclude.is_some() {
            let detail = "Give either `features` or `exclude`, not both.";
            return Err(Problem::new(Code::InvalidField, detail).in_field("exclude"));
        }
        let is_derived =
            |name: &&String| derive.as_ref().is_some_and(|all| all.contains_key(*name));
        let mut warnings = Vec::new();
        let mut chosen: IndexMap<&str, &Profile> = IndexMap::new();
        if let Some(features) = features {
            for name in features
                .iter()
                .filter(|&name| !is_derived(&name) && exposure.as_ref() != Some(name))
            {
                chosen.insert(name, self.feature(name, "features")?);
            }
        } else {
            let mut skipped: HashSet<&str> =
                [target, weights, exposure].into_iter().flatten().map(|name| &**name).collect();
            for name in exclude.iter().flatten() {
                skipped.insert(&self.find(name, "exclude")?.name);
            }
            let rest =
                self.description.columns.iter().filter(|column| !skipped.contains(&*column.name));
            let (mut usable, mut unused): (Vec<_>, Vec<_>) =
                rest.partition(|column| self.reason_to_skip(column, group_by).is_none());
            if usable.is_empty() && derive.is_none() {
                // A count such as 1, 2, 3, … is no id when there is nothing else to learn from.
                let is_count = |c: &mut &Profile| {
                    c.kind == ColumnType::Number && c.unused == Some(Unused::Identifier)
                };
                usable.extend(unused.extract_if(.., is_count));
            }
            chosen.extend(usable.into_iter().map(|column| (&*column.name, column)));
            warnings.extend(unused.into_iter().filter_map(|column| {
                let reason = self.reason_to_skip(column, group_by)?;
                let message = format!(
                    "`{}` is left out: {reason}. Name it in `features` to use it.",
                    column.name
                );
                Some(Warning::new("unused_column", message).in_column(&*column.name))
            }));
        }
        let used = (0..chosen.len()).collect();
        let derived = self.formulas(&mut chosen)?;
        if chosen.is_empty() {
            let reasons: Vec<&str> =
                warnings.iter().take(5).map(|warning| &*warning.message).collect();
            let detail = format!("There is no column to learn from. {}", reasons.join(" "));
            return Err(Problem::new(Code::UnsuitableData, detail.trim_end()).in_field("features"));
        }
        // The exposure is an input but no feature, so that predictions are in proportion to it.
        if let Some(name) = exposure {
            chosen.insert(name, self.find(name, "exposure")?);
        }
        let input =
            |column: &&Profile| Input { name: column.name.to_string(), kind: self.type_of(column) };
        Ok((Columns { inputs: chosen.values().map(input).collect(), used, derived }, warnings))
    }

    fn reason_to_skip(&self, column: &Profile, group_by: Option<&str>) -> Option<&'static str> {
        match column.unused.filter(|_| self.stated_type(column).is_none()) {
            Some(Unused::Identifier) => Some("it identifies rows"),
            Some(Unused::Constant) => Some("it has one value"),
            Some(Unused::Empty) => Some("it is empty"),
            None => (group_by == Some(&column.name)).then_some("it groups the rows for validation"),
        }
    }

    fn feature(&self, name: &str, field: &str) -> Result<&'a Profile> {
        if self.request.target.as_deref() == Some(name) {
            let detail = format!("`{name}` is the target, so features cannot be made from it.");
            return Err(Problem::new(Code::InvalidField, detail).in_field(field).in_column(name));
        }
        self.find(name, field)
    }

    /// Parses `derive`, and adds the columns that it reads to `inputs`. A formula may use earlier ones.
    fn formulas(
        &self,
        inputs: &mut IndexMap<&'a str, &'a Profile>,
    ) -> Result<Vec<(String, Expression)>> {
        let mut formulas: IndexMap<String, Expression> = IndexMap::new();
        for (name, text) in self.request.derive.iter().flatten() {
            let field = format!("derive.{name}");
            if name.trim().is_empty() || self.by_name.contains_key(&**name) {
                return Err(Problem::invalid(
                    &field,
                    "not a new name",
                    "named unlike every column",
                ));
            }
            if formulas.len() == MOST_FORMULAS {
                return Err(Problem::invalid(
                    "derive",
                    "too long",
                    format!("at most {MOST_FORMULAS} formulas"),
                ));
            }
            let mut resolve = |name: &str| {
                if let Some(earlier) = formulas.get(name) {
                    return Ok(earlier.clone());
                }
                let column = self.feature(name, &field)?;
                let input = Step::Input(inputs.insert_full(&column.name, column).0);
                match self.type_of(column) {
                    ColumnType::Number => Ok(Expression(vec![input])),
                    ColumnType::Datetime => {
                        Ok(Expression(vec![input, Step::Constant(SECONDS_PER_DAY), Step::Divide]))
                    }
                    _ => {
                        let detail = format!(
                            "A formula needs numbers or dates, but `{name}` holds neither."
                        );
                        Err(Problem::new(Code::InvalidField, detail).in_column(name))
                    }
                }
            };
            let formula = Expression::parse(text, &mut resolve)
                .map_err(|problem| problem.in_field(&field))?;
            let used = formula.inputs().map(|input| inputs[input]);
            let times = used.filter(|column| column.kind == ColumnType::Datetime);
            self.description
                .read_as
                .check_one_clock(times.map(|column| &*column.name))
                .map_err(|problem| problem.in_field(&field))?;
            if formula.inputs().next().is_none() {
                return Err(Problem::invalid(&field, "a constant", "a formula that uses a column"));
            }
            formulas.insert(name.clone(), formula);
        }
        Ok(formulas.into_iter().collect())
    }
}

/// Whether `name` stands in the formula on its own, and not as part of a longer name.
fn names_column(formula: &str, name: &str) -> bool {
    let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
    formula.match_indices(name).any(|(at, _)| {
        !formula[..at].ends_with(is_part) && !formula[at + name.len()..].starts_with(is_part)
    })
}
