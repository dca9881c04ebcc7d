//! Fitted features and fitted parameters: predict, explain, save, export.

mod anomaly;
mod answer;
mod answer_table;
mod check;
mod conformal;
mod distribution;
mod explain;
mod exposure;
pub mod forecast;
mod format;
mod goal;
mod importance;
mod learner;
mod memory;
mod mixer;
mod onnx;
mod predict;
mod ranges;
mod reason;
mod recommend;
mod reply;
mod task_model;
mod words;
mod work;

pub use crate::learn::Task;
pub use anomaly::{AnomalyModel, CaseMarks, Percentiles};
pub use answer::{AnswerColumn, Entry, Predictions};
pub use answer_table::{TypedAnswer, headings, numbered_apart};
pub use conformal::Conformal;
pub use distribution::{Distribution, InputSummary};
pub use format::FORMAT_VERSION;
pub use goal::{Classes, Goal, MOST_CLASSES, class_name, most_likely, sharpen};
pub use learner::{AlgorithmName, Fitted, Learner, Params};
pub use predict::{PredictOptions, TakeAnswer};
pub use ranges::{InputRange, Ranges, round_outwards};
pub use reason::{Explained, Reason};
pub use recommend::{IdList, ListRequest, RecommendModel, Recommendation};
pub use reply::{PredictionReply, write_list};
use serde_json::Value;
pub use task_model::TaskModel;
pub use work::QUICK_WORK;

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
    /// The model's outputs are the weighted sum of theirs. Only a blend has several, and a
    /// [`TaskModel`] has none.
    pub members: Vec<Member>,
    /// One per input. A [`TaskModel`] may have none.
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
    /// The model of a goal that holds a [`TaskModel`].
    pub fn of_task(inputs: Vec<Input>, read_as: &ReadAs, goal: Goal) -> Self {
        let (members, distributions, ranges) = Default::default();
        Self { inputs, read_as: Self::kept_read_as(read_as), goal, members, distributions, ranges }
    }

    /// An export that is passed on should not name the other sheets of a workbook.
    pub fn kept_read_as(read_as: &ReadAs) -> ReadAs {
        let (sheets, hidden_sheets) = Default::default();
        ReadAs { sheets, hidden_sheets, ..read_as.clone() }
    }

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
        let summary = |(at, input): (usize, &Input)| match self.distributions.get(at) {
            Some(distribution) => distribution.summary(input),
            None => {
                let (name, kind) = (input.name.clone(), input.kind);
                InputSummary { name, kind, typical: None, levels: Vec::new() }
            }
        };
        self.inputs.iter().enumerate().map(summary).collect()
    }
}
