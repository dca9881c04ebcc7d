//! The kinds of job, and the requests of those that make a dataset.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sqlx::any::AnyRow;
use utoipa::ToSchema;

use super::{
    ModelRef,
    database::variant,
    documents::{Document, json},
};
use crate::{
    fields,
    model::PredictOptions,
    problem::{Code, Problem, Result},
    table::ReadOptions,
    train::Request,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    #[default]
    Train,
    Import,
    Score,
}

/// What a job is asked to do.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Work {
    #[schema(value_type = Request)]
    Train(Arc<Request>),
    #[schema(value_type = ImportRequest)]
    Import(Arc<ImportRequest>),
    #[schema(value_type = ScoreRequest)]
    Score(Arc<ScoreRequest>),
}

impl Work {
    pub(super) fn read(row: &AnyRow) -> Result<Self> {
        Ok(match variant(row, "kind")? {
            JobKind::Train => Self::Train(Arc::new(json(row, "request")?)),
            JobKind::Import => Self::Import(Arc::new(json(row, "request")?)),
            JobKind::Score => Self::Score(Arc::new(json(row, "request")?)),
        })
    }

    pub fn kind(&self) -> JobKind {
        match self {
            Self::Train(_) => JobKind::Train,
            Self::Import(_) => JobKind::Import,
            Self::Score(_) => JobKind::Score,
        }
    }

    /// The name of the model that it trains or uses.
    pub(super) fn model(&self) -> Option<&str> {
        match self {
            Self::Train(request) => request.model.as_deref(),
            Self::Import(_) => None,
            Self::Score(request) => Some(ModelRef::parse(&request.model).name),
        }
    }

    /// The ids of the dataset that it reads, and of the one that it validates on.
    pub(super) fn datasets(&self) -> [Option<&str>; 2] {
        match self {
            Self::Train(request) => [Some(&request.dataset), request.validation_dataset()],
            Self::Import(_) => [None, None],
            Self::Score(request) => [Some(&request.dataset), None],
        }
    }
}

/// Where a table is to be fetched: at a `url`, from a `source` by `query` or `path`, or among a
/// `model`'s kept rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"source": "dwh", "query": "SELECT * FROM sales", "name": "sales"}))]
pub struct ImportRequest {
    /// An `http` or `https` URL on a public address, or on a host that the operator allows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// One of the names that `GET /v1/sources` lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// For a database: one `SELECT` statement.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// For a bucket: a file below the source's prefix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// A model whose kept rows, with their outcomes, are to be the table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// By default that of the dataset it extends, or else of the schedule, the file or the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A dataset whose rows come first, and whose column types apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extends: Option<String>,
    /// With `extends`: a column by which new rows replace old ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The reading options of an upload, such as `{"timezone": "Europe/Berlin"}`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = HashMap<String, Value>)]
    pub options: Map<String, Value>,
}

impl Document for ImportRequest {}

/// Where an import's table comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin<'a> {
    Url(&'a str),
    Query { source: &'a str, query: &'a str },
    Path { source: &'a str, path: &'a str },
    KeptRows { model: &'a str },
}

impl ImportRequest {
    pub fn origin(&self) -> Result<Origin<'_>> {
        let given = [&self.url, &self.source, &self.query, &self.path].map(Option::as_deref);
        let field = match given {
            [None, None, None, None] if let Some(model) = &self.model => {
                return Ok(Origin::KeptRows { model });
            }
            _ if self.model.is_some() => "model",
            [Some(url), None, None, None] => return Ok(Origin::Url(url)),
            [None, Some(source), Some(query), None] => return Ok(Origin::Query { source, query }),
            [None, Some(source), None, Some(path)] => return Ok(Origin::Path { source, path }),
            [None, None, None, None] | [Some(_), ..] => "url",
            [None, None, ..] => "source",
            [None, Some(_), ..] => "query",
        };
        let detail =
            "An import takes a `url`, a `source` with a `query` or a `path`, or a `model`.";
        Err(Problem::new(Code::InvalidField, detail).in_field(field))
    }
}

/// Reads the `options` of a request. What an upload's query has as JSON text may here be JSON.
pub fn read_options(options: &Map<String, Value>) -> Result<ReadOptions> {
    let as_parameter = |(name, value): (&String, &Value)| match value {
        Value::Array(_) | Value::Object(_) => (name.clone(), value.to_string().into()),
        Value::Number(_) if name == "sheet" || name == "missing" => {
            (name.clone(), value.to_string().into())
        }
        _ => (name.clone(), value.clone()),
    };
    fields::parse(Value::Object(options.iter().map(as_parameter).collect()), "options")
}

/// How a schedule predicts its imported rows into a dataset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Scoring {
    /// A model's `ref`. By default it is the job's model, at the version that `default` then means.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The new dataset's name; by default `DATASET-scored`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// As for `predict`, like `explain`, `threshold` and `top`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intervals: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explain: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub top: Option<usize>,
}

impl Scoring {
    pub fn predict_options(&self) -> PredictOptions {
        let &Self { intervals, explain, threshold, top, .. } = self;
        PredictOptions {
            intervals,
            explain,
            threshold,
            top,
            shows_ranges: true,
            ..Default::default()
        }
    }
}

/// The request of a job that predicts the rows of an imported file into a dataset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ScoreRequest {
    /// The id of the imported dataset.
    pub dataset: String,
    pub model: String,
    /// The name of the dataset to make.
    pub name: String,
    /// As the schedule states it.
    pub score: Scoring,
    /// The options that the file was imported with.
    #[schema(value_type = HashMap<String, Value>)]
    pub options: Map<String, Value>,
}

impl Document for ScoreRequest {}
