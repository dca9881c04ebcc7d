//! A stored model as plots see it.

use ndarray::Array2;

use super::number;
use crate::{
    compute::Context,
    learn::map_blocks,
    model::{Model, class_name},
    problem::Result,
    train::{DesignSample, Evidence, Report},
};

#[derive(Clone, Copy)]
pub(super) struct TrainedRef<'a> {
    pub model: &'a Model,
    pub report: &'a Report,
    pub evidence: &'a Evidence,
}

impl TrainedRef<'_> {
    /// A column's name, with the unit that stood beside its numbers in the file.
    pub fn label(self, column: &str) -> String {
        match self.model.read_as.units.get(column) {
            Some(unit) if !column.contains(unit.as_str()) => format!("{column} ({unit})"),
            _ => column.to_owned(),
        }
    }

    /// Which rows the scores come from, as a sentence.
    pub fn scored_rows(self) -> &'static str {
        match self.evidence.held_out {
            true => "From held-out rows.",
            false => "From the training rows, which flatter the model.",
        }
    }

    /// A sentence, with a space before it, if `shown` rows are only a sample.
    pub fn sample_note(self, shown: usize) -> String {
        if shown >= self.report.rows {
            return String::new();
        }
        let [shown, rows] = [shown, self.report.rows].map(|count| number::short(count as f64, 1));
        format!(" A sample of {shown} of the {rows} rows is shown.")
    }

    pub fn class_names(self) -> Vec<String> {
        self.model.classes().iter().map(|class| class_name(class).into_owned()).collect()
    }

    /// What the model's algorithm gives for each of the design's rows.
    pub fn outputs(self, design: &DesignSample) -> Result<Array2<f64>> {
        let learner = &self.model.members[0].learner;
        map_blocks(&design.matrix(), &Context::new(0), learner.outputs(), &|block, out| {
            learner.predict(block, out)
        })
    }
}
