//! Fitted features and fitted parameters: predict, explain, save, export.

mod answer;
mod check;
mod conformal;
mod distribution;
mod explain;
mod exposure;
mod format;
mod goal;
mod importance;
mod learner;
mod memory;
mod mixer;
mod onnx;
mod predict;
mod ranges;
mod reply;
mod words;
mod work;

pub use crate::learn::Task;
pub use answer::{AnswerColumn, Entry, Predictions};
pub use conformal::Conformal;
pub use distribution::{Distribution, InputSummary};
pub use format::FORMAT_VERSION;
pub use goal::{Classes, Goal, MOST_CLASSES, class_name, most_likely};
pub use learner::{AlgorithmName, Fitted, Learner, Params};
pub use predict::PredictOptions;
pub use ranges::{InputRange, Ranges, round_outwards};
pub use reply::{PredictionReply, write_list};
use serde_json::Value;

use crate::{
    features::{Features, Response},
    table::{Input, ReadAs},
};

/// All that predicting needs. Its stored form is in `format`.
#[derive(Clone, Debug)]
pub struct Model {
    pub inputs: Vec<Input>,
    /// How the training file was read; it settles what is ambiguous in a file to be scored.
    pub read_as: ReadAs,
    pub goal: Goal,
    /// The model's outputs are the weighted sum of theirs. Only a blend has several.
    pub members: Vec<Member>,
    /// One per input.
    pub distributions: Vec<Distribution>,
    pub ranges: Ranges,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub weight: f64,
    pub features: Features,
    pub response: Response,
    pub learner: Learner,
}

impl Model {
    pub fn task(&self) -> Task {
        self.goal.task()
    }

    pub fn target(&self) -> Option<&str> {
        self.goal.target()
    }

    /// Empty unless the model classifies.
    pub fn classes(&self) -> &[Value] {
        self.goal.classes().map_or(&[], |classes| &classes.values)
    }

    pub fn input_summaries(&self) -> Vec<InputSummary> {
        let pairs = self.distributions.iter().zip(&self.inputs);
        pairs.map(|(distribution, input)| distribution.summary(input)).collect()
    }
}
