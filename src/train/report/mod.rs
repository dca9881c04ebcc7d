//! The public description of a trained model.

mod anomaly;
mod evidence;
mod forecast;
mod model_file;
mod recommend;
mod scores;

pub use anomaly::{AnomalyReport, KnownCases, NamedRow, ShareSource, StrangeRow};
pub use evidence::{Cells, ClassCurves, DesignSample, Evidence};
pub use forecast::{
    BacktestPath, BacktestWindow, ForecastReport, SeriesScores, StepScores, UnusualPeriod,
};
use indexmap::IndexMap;
pub use model_file::ModelFile;
pub use recommend::RecommendReport;
pub use scores::{ClassScores, Scores};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::request::{Costs, LossName, Method, TargetTransform};
use crate::{
    features::Scaling,
    learn::{Direction, Scaled, Statistics},
    model::{AlgorithmName, InputSummary, Task},
    problem::Warning,
};

/// What was fitted and how well it does. Lists that do not apply to the model are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    #[serde(flatten)]
    pub settings: FitSettings,
    pub task: Task,
    pub target: Option<String>,
    /// What a regression was fitted and is judged by. One that does not say has `squared`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loss: Option<LossName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quantile: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub power: Option<f64>,
    /// The input that multiplies the predicted rate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exposure: Option<String>,
    /// The inputs along which predictions only rise or only fall.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub monotone: IndexMap<String, Direction>,
    /// As they stood in the data, in sorted order.
    pub classes: Option<Vec<Value>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub positive: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    /// The power that calibrates the probabilities, after any `coefficients`. Above 1 it makes them surer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sharpness: Option<f64>,
    /// The costs of mistakes that `threshold` was chosen by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costs: Option<Costs>,
    /// The fields that its job took from the name's default version.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inherited: Vec<String>,
    /// The columns that a prediction needs.
    pub inputs: Vec<InputSummary>,
    /// The rows that the model was fitted on.
    pub rows: usize,
    pub converged: bool,
    /// Of a blend, those of all its members.
    pub iterations: usize,
    /// The objective at the end of the final fit. A blend has none, but its members do.
    pub cost: Option<f64>,
    pub metrics: Metrics,
    /// How `metrics.validation` was measured.
    pub validation: Option<Validated>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub coefficients: Vec<Coefficient>,
    /// For a linear model under `poisson`, `gamma` or `tweedie`: the factors whose product is the rate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rating_table: Vec<Factor>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub statistics: Option<Statistics>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<Cluster>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<Component>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub anomaly: Option<AnomalyReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recommend: Option<RecommendReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forecast: Option<ForecastReport>,
    /// The parts of a `blend`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<BlendMember>,
    /// The most important first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub importance: Vec<Importance>,
    /// The best first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaderboard: Vec<LeaderboardEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub learning_curve: Vec<LearningPoint>,
    pub diagnosis: Vec<Finding>,
    pub warnings: Vec<Warning>,
}

/// The settings of one fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Settings)]
pub struct FitSettings {
    pub algorithm: AlgorithmName,
    /// The values really used.
    #[schema(value_type = HashMap<String, Value>)]
    pub params: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub degree: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub knots: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generate: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scaling: Option<Scaling>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_transform: Option<TargetTransform>,
    /// Text columns that `auto` kept from this fit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Metrics {
    /// On the rows of the fit, so they flatter.
    pub train: Scores,
    /// On rows that the fit had not seen; `null` if there were none.
    pub validation: Option<Scores>,
    /// Where `validation` is for new ids, the same on held-out rows of ids that the fit knew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_ids: Option<Scores>,
    /// For a job with `weights`, the same as `validation` with all rows counting alike.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unweighted: Option<Scores>,
    /// Of a model that ignores the features, on the same rows as `validation`, or else as `train`.
    pub baseline: Option<Scores>,
}

impl Metrics {
    /// What later rows are held to. They come without weights.
    pub fn for_later_rows(&self) -> Option<&Scores> {
        self.unweighted.as_ref().or(self.validation.as_ref())
    }

    /// Format 1 had no `loss` among its scores, since that was always the RMSE or the log loss.
    pub fn fill_in_losses(&mut self) {
        let sets = [Some(&mut self.train), self.validation.as_mut(), self.baseline.as_mut()];
        for scores in sets.into_iter().flatten() {
            scores.loss = scores.loss.or(scores.rmse).or(scores.log_loss);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Validated {
    pub method: Method,
    pub folds: usize,
    /// Whether the score is for new ids or known ones, if the table has ids that repeat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ids: Option<Ids>,
    pub group_by: Option<String>,
    pub order_by: Option<String>,
    /// True when the same rows also chose among settings, so that the score flatters a little.
    pub selection_score: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ids {
    New,
    Known,
}

/// A linear model's coefficient, in the data's units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Coefficient {
    pub term: String,
    /// For a level: the one that it is measured from, such as `Contract=Month-to-month`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<Value>,
    pub estimate: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub std_error: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub p_value: Option<f64>,
    /// The 95% confidence interval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ci_low: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ci_high: Option<f64>,
    pub scaled: Scaled,
}

/// What a level multiplies the rate by, or what each unit of a number does. `(base)` is the rate at
/// the reference levels, with every number 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Factor {
    pub term: String,
    /// `null` if it is too large for a number.
    pub factor: Option<f64>,
    /// The 95% confidence interval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ci_low: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ci_high: Option<f64>,
    /// Whether this is the level that its column's others are measured from.
    pub reference: bool,
}

/// A cluster in the data's units. Its place in the list is its number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cluster {
    pub size: u64,
    /// What sets it apart from the whole table, in one sentence. Format 1 has none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub summary: String,
    /// By column: a number's mean, or a category's commonest level, which may hold well under half.
    #[schema(value_type = HashMap<String, Value>)]
    pub centre: Map<String, Value>,
    /// By category column, up to eight levels, the commonest in the cluster first.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub shares: IndexMap<String, Vec<LevelShare>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    /// Between the numbers of `centre`, in their order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub covariance: Option<Vec<Vec<f64>>>,
    /// The words that mark its text most.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub top_words: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LevelShare {
    pub level: String,
    /// Its share of the cluster's rows, and of the whole table's.
    pub share: f64,
    pub overall: f64,
}

/// A component of PCA or ICA.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Component {
    /// Its share of the scaled features' variance.
    pub explained_variance_ratio: f64,
    /// The weight of each scaled feature in it.
    pub loadings: IndexMap<String, f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BlendMember {
    #[serde(flatten)]
    pub settings: FitSettings,
    pub weight: f64,
    /// Where it is the mean of several fits from different random starts, how many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fits: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iterations: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Importance {
    pub column: String,
    /// The column's share of the change in predictions when each is shuffled. Shares add up to 1.
    pub importance: f64,
}

/// One trial of a search, of `auto`, or of the choice of `k`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LeaderboardEntry {
    pub algorithm: AlgorithmName,
    /// The settings that tell this trial from the others.
    #[schema(value_type = HashMap<String, Value>)]
    pub params: Map<String, Value>,
    /// `succeeded`, `diverged`, `failed`, `dropped` when its first fold was far behind, or `skipped`
    /// when time ran out.
    pub status: String,
    /// What `score` measures, such as `rmse`.
    pub metric: String,
    pub score: Option<f64>,
    /// The score's standard deviation between folds.
    pub spread: Option<f64>,
    pub seconds: Option<f64>,
    /// Whether the model uses this trial's settings.
    pub chosen: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The `loss` of fits on this many rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LearningPoint {
    pub rows: usize,
    pub train: f64,
    pub validation: f64,
}

/// Something to know about the model, in plain words, with what to do next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub code: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// The rows that it is about, counted from 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<u64>,
    /// The columns to leave out of the next request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    /// The validation scores without those columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score_without: Option<Scores>,
}
