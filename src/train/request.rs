//! A training request, as users send it.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::{Map, Value};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, OneOfBuilder, RefOr, Schema, Type},
};

use crate::{
    features::Scaling,
    learn::{Direction, Loss},
    model::{
        AlgorithmName, Task,
        forecast::{Aggregate, Fill},
    },
    problem::{Problem, require},
    table::ColumnType,
};

/// What to train, and how. Only `dataset` and, for most algorithms, `target` are needed.
///
/// A new version takes `task`, `loss` with its `quantile`, `power` and `exposure`, `monotone`,
/// `positive`, `share`, and `costs` or `threshold` from the name's default version, unless they are stated.
/// `null` clears one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = JobRequest, example = json!({"dataset": "houses", "target": "price", "model": "price"}))]
pub struct Request {
    /// A dataset's id, or its name for the newest of that name.
    pub dataset: String,
    /// The model's name; by default `DATASET-TARGET` or `DATASET-ALGORITHM`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub promote: Option<Promote>,
    /// Free text, which the new version carries too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notes: Option<String>,
    /// Words that lists of jobs, models and versions can be filtered by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    /// The column to predict, or for the task `anomaly` one that marks known cases. For the task
    /// `recommend` it holds ratings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// For the task `anomaly`: the share of the training rows to flag. By default it is 0.01, or
    /// what the known cases advise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
    /// For the task `recommend`: the column that says who viewed, bought or rated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// For the task `recommend`: the column that says what they viewed, bought or rated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// The column that says when each row happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// For a forecast: the columns that tell its series apart. By default they are worked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub series: Option<Vec<String>>,
    /// For a forecast: how many periods ahead it is trained and backtested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub horizon: Option<usize>,
    /// For a forecast: the length of a period, such as `day`, `business_day`, `week`, `month` or
    /// `15 minutes`. By default it is that of the rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// For a forecast: the seasons' lengths in periods. By default they follow from the step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seasons: Option<Vec<f64>>,
    /// For a forecast: columns whose coming values are known, such as a planned promotion.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_ahead: Option<Vec<String>>,
    /// For a forecast: how several rows in one period are joined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aggregate: Option<Aggregate>,
    /// For a forecast: what a period without rows is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fill: Option<Fill>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_transform: Option<TargetTransform>,
    /// What a regression minimises: by default `squared`, or `poisson` with an `exposure`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loss: Option<LossName>,
    /// For the loss `quantile`: the share of targets that are to lie below their prediction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quantile: Option<f64>,
    /// For the loss `tweedie`: the variance grows with this power of the mean; 1.5 by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub power: Option<f64>,
    /// A column such as the years insured. The prediction is the exposure times a rate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exposure: Option<String>,
    /// Number columns along which predictions may only rise or only fall, such as `{"age": "down"}`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub monotone: Option<IndexMap<String, Direction>>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "algorithm")]
    pub algorithm: Option<AlgorithmName>,
    /// How much work `auto` may do; `normal` by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    /// The algorithm's parameters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub params: Option<Map<String, Value>>,
    /// The columns to learn from; by default every usable one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub features: Option<Vec<String>>,
    /// Columns to leave out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exclude: Option<Vec<String>>,
    /// Types that replace those that the columns were read with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub types: Option<IndexMap<String, ColumnType>>,
    /// New features by name, such as `{"area": "width * depth"}`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub derive: Option<IndexMap<String, String>>,
    /// Adds all products of the number features up to this degree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub degree: Option<u32>,
    /// Lets each number act as a curve of up to this many straight pieces. Trees need none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub knots: Option<u32>,
    /// Adds the features that the rows show to help: formulas of two numbers, pairs of categories,
    /// whole numbers as codes, and parts of words. `auto` tries it unless it is stated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generate: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scaling: Option<Scaling>,
    /// A column that says how many times each row counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weights: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class_weights: Option<ClassWeights>,
    /// The positive one of two classes: by default yes, true or 1, else the rarer. For the task
    /// `anomaly`, the target's value or list of values that marks a case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub positive: Option<Value>,
    /// The probability from which the positive class is predicted; 0.5 by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    /// What each kind of mistake costs. It sets `threshold`, for the least expected cost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costs: Option<Costs>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validation: Option<Validation>,
    /// Values to try for parameters, `degree`, `knots`, `generate` and `scaling`, in every
    /// combination. A clustering takes values for `k`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub search: Option<IndexMap<String, Vec<Value>>>,
    /// Also fits on growing shares of the rows, to show whether more data would help.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub learning_curve: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// Ends the job with the best model so far after about this many seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_limit_s: Option<f64>,
    /// The fields that were taken from the name's default version. The service fills it in, and
    /// disregards what is sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(read_only)]
    pub inherited: Vec<String>,
}

/// The refusal of an unknown name lists only those that a request may have.
fn algorithm<'de, D: Deserializer<'de>>(source: D) -> Result<Option<AlgorithmName>, D::Error> {
    let read = |name: String| {
        AlgorithmName::deserialize(Value::from(&*name)).map_err(|_| {
            let known = Vec::from_iter(AlgorithmName::ALL.iter().map(|name| format!("`{name}`")));
            mismatch(
                format_args!("unknown variant `{name}`"),
                format!("one of {}", known.join(", ")),
            )
        })
    };
    Option::deserialize(source)?.map(read).transpose()
}

impl Request {
    pub fn algorithm(&self) -> AlgorithmName {
        self.algorithm.unwrap_or(AlgorithmName::Auto)
    }

    /// Whether a target of whole numbers is looked at, to choose the task or to question one that
    /// was only inherited.
    pub(super) fn leaves_the_task_open(&self) -> bool {
        self.algorithm().task().is_none() && (self.task.is_none() || self.inherits("task"))
    }

    /// Whether this field was taken from the name's default version.
    pub fn inherits(&self, field: &str) -> bool {
        self.inherited.iter().any(|taken| taken == field)
    }

    /// The reference of the validation dataset, which the service resolves to an id.
    pub fn validation_dataset(&self) -> Option<&str> {
        self.validation.as_ref()?.dataset.as_deref()
    }
}

/// Whether the alias `default` moves to the new version: `true`, `false` or `"if_better"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promote {
    Never,
    Always,
    IfBetter,
}

impl Serialize for Promote {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::IfBetter => serializer.serialize_str("if_better"),
            _ => serializer.serialize_bool(*self == Self::Always),
        }
    }
}

impl<'de> Deserialize<'de> for Promote {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Bool(true) => Ok(Self::Always),
            Value::Bool(false) => Ok(Self::Never),
            word if word == "if_better" => Ok(Self::IfBetter),
            other => Err(mismatch(&other, "true, false or \"if_better\"")),
        }
    }
}

impl ToSchema for Promote {}

impl PartialSchema for Promote {
    fn schema() -> RefOr<Schema> {
        word_or("if_better", ObjectBuilder::new().schema_type(Type::Boolean))
    }
}

/// What a two-class model's mistakes cost, in any one unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Costs {
    /// For predicting the positive class of a row that is not of it.
    pub false_positive: f64,
    /// For missing a row of the positive class.
    pub false_negative: f64,
}

impl Costs {
    /// The true chance of the positive class at which both decisions cost the same.
    pub fn break_even(self) -> f64 {
        self.false_positive / (self.false_positive + self.false_negative)
    }

    pub fn check(self) -> Result<(), Problem> {
        let is_valid = |cost: f64| (1e-100..=1e100).contains(&cost);
        let allowed = "above 0 and at most 1e100";
        require("costs.false_positive", Some(self.false_positive), allowed, is_valid)?;
        require("costs.false_negative", Some(self.false_negative), allowed, is_valid)
    }
}

/// How much a row of each class counts.
#[derive(Clone, Debug, PartialEq)]
pub enum ClassWeights {
    /// Every class has the same total weight.
    Balanced,
    /// By class; one that is not listed has weight 1.
    Stated(IndexMap<String, f64>),
}

impl Serialize for ClassWeights {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Balanced => serializer.serialize_str("balanced"),
            Self::Stated(weights) => weights.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for ClassWeights {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            word if word == "balanced" => Ok(Self::Balanced),
            other => IndexMap::deserialize(&other)
                .map(Self::Stated)
                .map_err(|_| mismatch(&other, "\"balanced\" or a number for each class")),
        }
    }
}

impl ToSchema for ClassWeights {}

impl PartialSchema for ClassWeights {
    fn schema() -> RefOr<Schema> {
        let weight = ObjectBuilder::new().schema_type(Type::Number);
        word_or("balanced", ObjectBuilder::new().additional_properties(Some(weight)))
    }
}

fn mismatch<E: Error>(given: impl fmt::Display, expected: impl fmt::Display) -> E {
    E::custom(format_args!("{given}, expected {expected}"))
}

fn word_or(word: &str, other: ObjectBuilder) -> RefOr<Schema> {
    let word = ObjectBuilder::new().schema_type(Type::String).enum_values(Some([word]));
    OneOfBuilder::new().item(other).item(word).into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    Quick,
    #[default]
    Normal,
    Best,
}

/// Predictions and metrics stay in the target's units either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TargetTransform {
    None,
    Log,
}

/// The losses of a regression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Loss)]
pub enum LossName {
    Squared,
    Absolute,
    Quantile,
    Poisson,
    Gamma,
    Tweedie,
}

impl LossName {
    /// A regression's loss as a request gives it: `loss`, `quantile` and `power`.
    pub fn of(loss: Loss) -> (Self, Option<f64>, Option<f64>) {
        match loss {
            Loss::Squared => (Self::Squared, None, None),
            Loss::Absolute => (Self::Absolute, None, None),
            Loss::Quantile { level } => (Self::Quantile, Some(level), None),
            Loss::Poisson => (Self::Poisson, None, None),
            Loss::Gamma => (Self::Gamma, None, None),
            Loss::Tweedie { power } => (Self::Tweedie, None, Some(power)),
            Loss::Logistic | Loss::Softmax { .. } | Loss::OneVsAll { .. } => {
                unreachable!("only a regression's loss has a name")
            }
        }
    }
}

impl fmt::Display for LossName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// How the score is measured on rows that a fit has not seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Validation {
    /// By default it follows from the other fields, or else from the table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// The share of rows in a holdout; 0.2 by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fraction: Option<f64>,
    /// 5 by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folds: Option<usize>,
    /// A second dataset, which never joins the fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset: Option<String>,
    /// Rows with the same value in this column stay in one fold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group_by: Option<String>,
    /// Rows are predicted only from those before them in this column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ValidationMethod)]
pub enum Method {
    Auto,
    None,
    Holdout,
    Kfold,
    Dataset,
    /// In a forecast's report. A request cannot name it.
    Backtest,
}
