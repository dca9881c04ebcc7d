//! Predictions as tensors.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    model::{Answers, Learner, Model, Predictions, Task, class_name},
    table::Datatype,
};

const PREDICT: &str = "predict";
const PREDICT_PROBA: &str = "predict_proba";

/// The protocol allows no lists or objects among parameters, so these stand as JSON in a string.
#[derive(Clone, Default, Serialize, ToSchema)]
pub struct OutputParameters {
    /// The MLServer codec that reads the tensor.
    #[serde(skip_serializing_if = "Option::is_none")]
    content_type: Option<&'static str>,
    /// Of `predict_proba`: the class of each column, as a JSON array in a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    classes: Option<String>,
    /// How many of the bytes after the JSON are this output's data.
    #[serde(skip_serializing_if = "Option::is_none")]
    binary_data_size: Option<usize>,
}

/// What is known of a tensor before any rows are.
#[derive(Clone)]
pub struct Signature {
    pub name: Cow<'static, str>,
    pub datatype: Datatype,
    pub width: usize,
    pub parameters: OutputParameters,
}

impl Signature {
    pub fn new(name: impl Into<Cow<'static, str>>, datatype: Datatype, width: usize) -> Self {
        let content_type = Some(if datatype == Datatype::Bytes { "str" } else { "np" });
        let parameters = OutputParameters { content_type, ..OutputParameters::default() };
        Self { name: name.into(), datatype, width, parameters }
    }

    /// `predict`, and then `predict_proba` if the model has probabilities.
    pub fn of_outputs(model: &Model) -> impl Iterator<Item = Self> {
        let (datatype, width) = match model.task() {
            Task::Regression => (Datatype::Fp64, 1),
            Task::Classification => (datatype_of(model.classes()), 1),
            Task::Clustering => (Datatype::Int64, 1),
            Task::Decomposition => (Datatype::Fp64, model.width()),
        };
        let probabilities = std::iter::once_with(|| match model.members[0].learner {
            // A mixture's last output is its density.
            Learner::GaussianMixture(_) => {
                Some(Self::new(PREDICT_PROBA, Datatype::Fp64, model.width() - 1))
            }
            _ if model.task() == Task::Classification => {
                let mut signature = Self::new(PREDICT_PROBA, Datatype::Fp64, model.width());
                signature.parameters.classes = serde_json::to_string(model.classes()).ok();
                Some(signature)
            }
            _ => None,
        });
        std::iter::once(Self::new(PREDICT, datatype, width)).chain(probabilities.flatten())
    }
}

fn datatype_of(classes: &[Value]) -> Datatype {
    let all = |test: fn(&Value) -> bool| classes.iter().all(test);
    if all(Value::is_i64) {
        Datatype::Int64
    } else if all(Value::is_number) {
        Datatype::Fp64
    } else if all(Value::is_boolean) {
        Datatype::Bool
    } else {
        Datatype::Bytes
    }
}

/// A tensor's elements, row by row.
#[derive(Serialize)]
#[serde(untagged)]
enum Elements<'a> {
    Numbers(Cow<'a, [f64]>),
    Whole(Vec<i64>),
    Flags(Vec<bool>),
    Labels(Vec<Cow<'a, str>>),
}

impl<'a> Elements<'a> {
    fn of(signature: &Signature, predictions: &'a Predictions<'_>) -> Self {
        let matrix = |rows: &'a ndarray::Array2<f64>| {
            Self::Numbers(rows.as_slice().expect("the layout is standard").into())
        };
        match (&predictions.probabilities, &predictions.values) {
            (Some(rows), _) if signature.name == PREDICT_PROBA => matrix(rows),
            (_, Answers::Components(rows)) => matrix(rows),
            (_, Answers::Numbers(values)) => Self::Numbers(values.into()),
            (_, Answers::Clusters(clusters)) => {
                Self::Whole(clusters.iter().map(|&k| k.into()).collect())
            }
            (_, Answers::Classes(decided)) => {
                let classes = predictions.model.classes();
                let decided = decided.iter().map(|&class| &classes[class as usize]);
                match signature.datatype {
                    Datatype::Int64 => Self::Whole(decided.filter_map(Value::as_i64).collect()),
                    Datatype::Fp64 => Self::Numbers(decided.filter_map(Value::as_f64).collect()),
                    Datatype::Bool => Self::Flags(decided.filter_map(Value::as_bool).collect()),
                    _ => Self::Labels(decided.map(class_name).collect()),
                }
            }
        }
    }

    fn write_binary(&self, out: &mut Vec<u8>) {
        match self {
            Self::Numbers(values) => out.extend(values.iter().flat_map(|x| x.to_le_bytes())),
            Self::Whole(values) => out.extend(values.iter().flat_map(|x| x.to_le_bytes())),
            Self::Flags(values) => out.extend(values.iter().map(|&flag| u8::from(flag))),
            Self::Labels(labels) => {
                for label in labels {
                    out.extend((label.len() as u32).to_le_bytes());
                    out.extend(label.as_bytes());
                }
            }
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct OutputTensor<'a> {
    #[schema(value_type = String)]
    name: Cow<'static, str>,
    datatype: Datatype,
    #[schema(value_type = Vec<usize>)]
    shape: [usize; 2],
    parameters: OutputParameters,
    /// Row by row. Absent if the tensor follows the JSON as bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Value>>)]
    data: Option<Elements<'a>>,
}

impl<'a> OutputTensor<'a> {
    pub fn new(signature: Signature, rows: usize, predictions: &'a Predictions<'_>) -> Self {
        let data = Some(Elements::of(&signature, predictions));
        let Signature { name, datatype, width, parameters } = signature;
        Self { name, datatype, shape: [rows, width], parameters, data }
    }

    /// One tensor for each column, named `predict_1`, `predict_2` and so on, if it has several.
    pub fn into_columns(self) -> Vec<Self> {
        let (Some(Elements::Numbers(values)), [rows, width @ (2..)]) = (&self.data, self.shape)
        else {
            return vec![self];
        };
        let column = |column: usize| Self {
            name: format!("{}_{}", self.name, column + 1).into(),
            datatype: self.datatype,
            shape: [rows, 1],
            parameters: self.parameters.clone(),
            data: Some(Elements::Numbers(
                values.iter().skip(column).step_by(width).copied().collect(),
            )),
        };
        (0..width).map(column).collect()
    }

    /// Moves the data to the end of `binary`.
    pub fn move_data_to(&mut self, binary: &mut Vec<u8>) {
        let before = binary.len();
        if let Some(data) = self.data.take() {
            data.write_binary(binary);
        }
        self.parameters.binary_data_size = Some(binary.len() - before);
    }
}
