//! The `fitd` format of `docs/model-format.md`: a model and its report as one JSON file.

use memchr::memchr2;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Report, Scores};
use crate::{
    model::{AlgorithmName, Model, Task},
    problem::{Code, Problem, Result},
    table::MAX_NESTING,
    train::request::LossName,
};

/// A value of two bytes takes up to a hundred in memory. A file may have this many, and one more
/// for each `BYTES_PER_VALUE` of its length.
const FREE_VALUES: usize = 1 << 22;
const BYTES_PER_VALUE: usize = 16;
/// What a list or an object allocates, in values.
const VALUES_PER_BRACKET: usize = 4;
/// Above any search. Plots compare trials with each other.
const MOST_TRIALS: usize = 2000;
/// Lists of models repeat the settings, so they may be no larger than a request can make them.
const MOST_SETTINGS_BYTES: usize = 16 << 20;
/// A parser's complaint quotes what it was given.
const MOST_QUOTED: usize = 400;

#[derive(Serialize, Deserialize, ToSchema)]
enum FileSignature {
    #[serde(rename = "fitd")]
    Fitd,
}

/// A model in the `fitd` format. It holds no training rows beyond what predicting needs.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelFile {
    #[schema(inline)]
    format: FileSignature,
    /// Its name where it was exported.
    pub name: String,
    /// All that predicting needs, with its own `format_version`.
    #[schema(value_type = Object)]
    pub model: Model,
    pub report: Report,
}

impl ModelFile {
    pub fn new(name: String, model: Model, report: Report) -> Self {
        Self { format: FileSignature::Fitd, name, model, report }
    }

    /// A model of very many short values is followed by spaces, so that [`Self::read`] takes it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut json =
            serde_json::to_vec(self).expect("a model and its report have only string keys");
        let least = measure(&json).values.saturating_sub(FREE_VALUES) * BYTES_PER_VALUE;
        json.resize(json.len().max(least), b' ');
        json
    }

    /// The file is untrusted. `model` checks itself, and the report must describe that model.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let read = || {
            check_size(bytes)?;
            let mut file = Self::parse(bytes)?;
            file.report.metrics.fill_in_losses();
            match file.fault_in_report() {
                Some(field) => Err(format!("`report.{field}` does not fit the model")),
                None => Ok(file),
            }
        };
        read().map_err(|why: String| {
            let why: String = why.chars().take(MOST_QUOTED).collect();
            Problem::new(
                Code::UnreadableFile,
                format!("The file is not a valid fitd model: {why}."),
            )
        })
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let mut json = serde_json::Deserializer::from_slice(bytes);
        let file =
            serde_path_to_error::deserialize(&mut json).map_err(|error| error.to_string())?;
        json.end().map(|()| file).map_err(|error| error.to_string())
    }

    fn fault_in_report(&self) -> Option<&'static str> {
        let Self { model, report, .. } = self;
        let (algorithm, classes) = (report.settings.algorithm, model.classes());
        let learners = || model.members.iter().map(|member| &member.learner);
        let positive = model.goal.classes().and_then(|all| Some((all.positive?, all.threshold)));
        let inputs = report.inputs.iter().map(|input| (&input.name, input.kind));
        let is_by_class = |length: usize| length == 0 || length == classes.len();
        let fits_classes = |scores: &Scores| {
            is_by_class(scores.per_class.len())
                && is_by_class(scores.confusion.len())
                && scores.confusion.iter().all(|row| row.len() == classes.len())
        };
        let stated_loss = (report.loss.unwrap_or(LossName::Squared), report.quantile, report.power);
        let own_loss = model.goal.loss().filter(|loss| loss.classes().is_none());
        let metrics = &report.metrics;
        let scores = [
            Some(&metrics.train),
            metrics.validation.as_ref(),
            metrics.known_ids.as_ref(),
            metrics.unweighted.as_ref(),
            metrics.baseline.as_ref(),
        ];
        let settings_bytes = serde_json::to_vec(&report.settings).map_or(0, |json| json.len());
        let demands = [
            ("task", report.task == model.task()),
            ("target", report.target.as_deref() == model.target()),
            (
                "exposure",
                report.exposure.as_ref() == model.goal.exposure().map(|at| &model.inputs[at].name),
            ),
            ("loss", stated_loss == own_loss.map_or((LossName::Squared, None, None), LossName::of)),
            ("classes", report.classes.as_deref().unwrap_or_default() == classes),
            ("positive", report.positive.as_ref() == positive.map(|(at, _)| &classes[at])),
            ("threshold", report.threshold == positive.map(|(_, threshold)| threshold)),
            ("costs", report.costs.is_none_or(|costs| positive.is_some() && costs.check().is_ok())),
            ("inputs", inputs.eq(model.inputs.iter().map(|input| (&input.name, input.kind)))),
            (
                "algorithm",
                algorithm == AlgorithmName::Blend && model.members.len() > 1
                    || learners().all(|learner| learner.name() == algorithm),
            ),
            ("params", settings_bytes <= MOST_SETTINGS_BYTES),
            ("metrics", scores.into_iter().flatten().all(fits_classes)),
            ("members", model.members.is_empty() || report.members.len() <= model.members.len()),
            ("forecast", report.forecast.is_some() == (report.task == Task::Forecast)),
            ("anomaly", report.anomaly.is_some() == (report.task == Task::Anomaly)),
            ("components", learners().all(|learner| report.components.len() <= learner.outputs())),
            ("importance", report.importance.len() <= model.inputs.len()),
            ("leaderboard", report.leaderboard.len() <= MOST_TRIALS),
            ("learning_curve", report.learning_curve.len() <= MOST_TRIALS),
        ];
        demands.into_iter().find(|(_, holds)| !holds).map(|(field, _)| field)
    }
}

fn check_size(json: &[u8]) -> Result<(), String> {
    let (size, most) = (measure(json), FREE_VALUES + json.len() / BYTES_PER_VALUE);
    if size.depth > MAX_NESTING {
        return Err(format!("it nests more than {MAX_NESTING} deep"));
    }
    if size.values > most {
        return Err(format!("it has more than the {most} JSON values that its length allows"));
    }
    Ok(())
}

struct JsonSize {
    values: usize,
    depth: usize,
}

/// Counts without parsing, and so without allocating.
fn measure(mut json: &[u8]) -> JsonSize {
    let (mut values, mut depth, mut deepest) = (0, 0_usize, 0);
    while let Some(byte) = json.split_off_first() {
        match byte {
            b',' => values += 1,
            b'[' | b'{' => (values, depth) = (values + VALUES_PER_BRACKET, depth + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => json = after_string(json),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    JsonSize { values, depth: deepest }
}

/// What follows the closing quote.
fn after_string(mut json: &[u8]) -> &[u8] {
    while let Some(at) = memchr2(b'"', b'\\', json) {
        if json[at] == b'"' {
            return &json[at + 1..];
        }
        json = json.get(at + 2..).unwrap_or_default();
    }
    &[]
}
