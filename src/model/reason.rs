//! An explanation that also says in words why a row has its answer.

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{AnswerColumn, Entry};
use crate::table::Input;

/// A column that makes a row strange.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reason {
    /// An input, or a feature that is derived from some.
    pub column: String,
    /// The row's own; `null` for a gap. A long text is cut short.
    pub value: Value,
    /// `[low, high]` for a number or a date, or a list of levels. It is left out where the value is
    /// odd only in combination, and for a key that may not read the report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usual: Option<Value>,
    /// All of that in a sentence.
    pub message: String,
}

/// Why some rows have their answers.
pub struct Explained {
    /// Rows × (inputs + 1): what each input adds, and then the base.
    pub contributions: Array2<f64>,
    pub reasons: Vec<Vec<Reason>>,
}

impl Explained {
    pub(super) fn empty(inputs: &[Input]) -> Self {
        Self { contributions: Array2::zeros((0, inputs.len() + 1)), reasons: Vec::new() }
    }

    pub(super) fn into_column(self, inputs: &[Input]) -> AnswerColumn<'_> {
        let entry = Entry::Reasons(inputs);
        let column = AnswerColumn::new("explanations", "contribution", entry, self.contributions);
        AnswerColumn { reasons: self.reasons, ..column }
    }
}
