//! Settings to be tried: the request's own, or every combination of its `search`.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    compute::{Context, Rows},
    features::{Columns, Encoding, Features, MOST_KNOTS, Recipe, Response, Scaling, Source},
    fields,
    learn::Direction,
    model::{AlgorithmName, Params, Task},
    problem::{Code, Problem, Result, require},
    train::{
        examples::Examples,
        report::FitSettings,
        request::{Request, TargetTransform},
    },
};

const MOST_COMBINATIONS: usize = 1000;
const MOST_DEGREE: u32 = 30;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    pub params: Params,
    pub degree: u32,
    pub knots: u32,
    pub generates: bool,
    pub scaling: Scaling,
    pub log_target: bool,
    /// Inputs of the model that this candidate does without.
    pub excluded: Vec<String>,
    /// See [`Recipe`].
    pub flags_as_levels: bool,
    pub monotone: IndexMap<String, Direction>,
    /// What tells it from the other candidates, for the leaderboard.
    pub label: Map<String, Value>,
}

impl Candidate {
    /// The request's features and transform, with these parameters. `label` overrides them.
    pub fn new(
        request: &Request,
        algorithm: AlgorithmName,
        label: Map<String, Value>,
    ) -> Result<Self> {
        let mut params = request.params.clone().unwrap_or_default();
        let mut degree = request.degree.unwrap_or(1);
        let mut knots = request.knots.unwrap_or(0);
        let mut generates = request.generate.unwrap_or(false);
        let mut scaling = request.scaling.unwrap_or_default();
        let mut transform = request.target_transform;
        let mut excluded = Vec::new();
        for (name, value) in &label {
            match name.as_str() {
                "degree" => degree = fields::parse(value, "degree")?,
                "knots" => knots = fields::parse(value, "knots")?,
                "generate" => generates = fields::parse(value, "generate")?,
                "scaling" => scaling = fields::parse(value, "scaling")?,
                "target_transform" if request.search.is_none() => {
                    transform = fields::parse(value, name)?
                }
                "exclude" if request.search.is_none() => excluded = fields::parse(value, name)?,
                _ => drop(params.insert(name.clone(), value.clone())),
            }
        }
        let allowed = format!("from 1 to {MOST_DEGREE}");
        require("degree", Some(degree), &allowed, |degree| (1..=MOST_DEGREE).contains(&degree))?;
        let allowed = format!("0, or from 2 to {MOST_KNOTS}");
        require("knots", Some(knots), &allowed, |knots| knots != 1 && knots <= MOST_KNOTS)?;
        let params = Params::parse(algorithm, Value::Object(params))?;
        Ok(Self {
            params,
            degree,
            knots,
            generates,
            scaling,
            log_target: transform == Some(TargetTransform::Log),
            excluded,
            flags_as_levels: request.scaling.is_none()
                && algorithm.task() == Some(Task::Clustering),
            monotone: request.monotone.clone().unwrap_or_default(),
            label,
        })
    }

    /// Every combination of the request's `search`, the last name changing fastest.
    pub fn grid(request: &Request) -> Result<Vec<Self>> {
        let mut labels = vec![Map::new()];
        for (name, values) in request.search.iter().flatten() {
            if values.is_empty() {
                let field = format!("search.{name}");
                return Err(Problem::invalid(&field, "empty", "a list of values to try"));
            }
            let combinations = labels.len().saturating_mul(values.len());
            if combinations > MOST_COMBINATIONS {
                let given = format!("at least {combinations} combinations");
                return Err(Problem::invalid(
                    "search",
                    given,
                    format!("at most {MOST_COMBINATIONS}"),
                ));
            }
            let with = |label: &Map<String, Value>, value: &Value| {
                label.clone().into_iter().chain([(name.clone(), value.clone())]).collect()
            };
            labels = labels
                .iter()
                .flat_map(|label| values.iter().map(|value| with(label, value)))
                .collect();
        }
        let candidate = |label| {
            Self::new(request, request.algorithm(), label).map_err(|p| blame_search(request, p))
        };
        labels.into_iter().map(candidate).collect()
    }

    /// Its features, as `rows` of `examples` give them.
    pub fn features(
        &self,
        (examples, response): (&Examples, Response),
        columns: &Columns,
        rows: &Rows<'_>,
        context: &Context,
    ) -> Result<Features> {
        let inputs = 0..columns.inputs.len();
        let excluded: Vec<usize> =
            inputs.filter(|&at| self.excluded.contains(&columns.inputs[at].name)).collect();
        let columns = columns.without(&excluded);
        let mut features = Features::fit(
            (&examples.frame, &examples.labels, response),
            &columns,
            self.recipe(),
            rows,
            context,
        )?;
        for (number, term) in features.numbers.iter().zip(&mut features.terms) {
            if let Source::Input(input) = number.source {
                term.direction = self.monotone.get(&columns.inputs[input].name).copied();
            }
        }
        Ok(features)
    }

    pub fn recipe(&self) -> Recipe {
        Recipe {
            encoding: self.params.encoding(),
            degree: self.degree,
            knots: self.knots,
            generates: self.generates,
            scaling: self.scaling,
            centred: self.params.has_intercept(),
            flags_as_levels: self.flags_as_levels,
        }
    }

    /// Whether its coefficients are those of the columns themselves.
    pub fn is_plain_linear(&self) -> bool {
        self.params.encoding() == Encoding::Linear
            && (self.degree, self.knots, self.generates) == (1, 0, false)
    }

    /// Whether the two can be fitted together, on one set of features.
    pub fn shares_work_with(&self, other: &Self) -> bool {
        let key = |c: &Self| (c.params.name(), c.recipe(), c.log_target, c.params.stops_early());
        key(self) == key(other) && self.excluded == other.excluded
    }

    /// The candidate as a report shows it, with the parameters that a fit really used.
    pub fn settings(&self, used: &Params) -> FitSettings {
        FitSettings {
            algorithm: used.name(),
            params: used.to_map(),
            degree: Some(self.degree),
            knots: Some(self.knots).filter(|&knots| knots > 0 && used.encoding() != Encoding::Tree),
            generate: self.generates,
            scaling: (used.encoding() != Encoding::Tree).then_some(self.scaling),
            target_transform: self.log_target.then_some(TargetTransform::Log),
            exclude: self.excluded.clone(),
        }
    }
}

/// Points a problem with a parameter at `search` when that is where its value came from.
fn blame_search(request: &Request, problem: Problem) -> Problem {
    let field = problem.field.clone().unwrap_or_default();
    let name = field.trim_start_matches("params.");
    let name = name.split(['.', '[']).next().unwrap_or(name);
    if !request.search.as_ref().is_some_and(|search| search.contains_key(name)) {
        return problem;
    }
    let searched = format!("search.{name}");
    let detail = problem.detail.replacen(&format!("`{field}`"), &format!("`{searched}`"), 1);
    Problem::new(Code::InvalidField, detail).in_field(searched)
}
