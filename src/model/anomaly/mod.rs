//! A model that finds unusual rows: their scores, their places among training's, and the reasons.

mod percentiles;
mod reasons;

use std::{ops::Range, sync::LazyLock};

use ndarray::Array2;
pub use percentiles::Percentiles;
use rayon::prelude::*;

use self::reasons::RowToExplain;
use super::{AnswerColumn, Classes, Entry, Explained, PredictOptions, TaskModel};
use crate::{
    compute::{Context, Rows},
    features::{Encoded, Features, Frame, Layout, Source},
    learn::{Blocks, Subset, anomaly::Detector, map_blocks},
    problem::{Result, Warning},
    table::Input,
};

/// Flags are written as these classes, so that every format gives them its own type for a boolean.
static FLAGS: LazyLock<Classes> =
    LazyLock::new(|| Classes::new(vec![false.into(), true.into()], Vec::new(), None, 0.0));

#[derive(Debug)]
pub struct AnomalyModel {
    /// Numbers with their gaps, a text's being the rarity of its words, and then categories as codes.
    pub features: Features,
    pub detector: Detector,
    pub percentiles: Percentiles,
    /// A row is flagged if its score is above this.
    pub threshold: f64,
    pub marks: Option<CaseMarks>,
}

/// How a column marks known cases.
#[derive(Clone, Debug, Default)]
pub struct CaseMarks {
    pub target: String,
    /// Its values that stand for an anomaly, and those that stand for an ordinary row.
    pub anomalous: Vec<String>,
    pub ordinary: Vec<String>,
}

impl AnomalyModel {
    /// Rows × 1.
    pub fn scores(
        &self,
        frame: &Frame<'_>,
        rows: &Rows<'_>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let source = Encoded::new(&self.features, frame);
        let rows = Subset { source: &source, rows: rows.clone() };
        map_blocks(&rows, context, 1, &|block, out| self.detector.score(block, out))
    }

    pub fn flags(&self, score: f64) -> bool {
        score > self.threshold
    }

    /// Only rows at the positions that `needs_reasons` picks get any. They tell what is usual only
    /// if `shows_usual`, since that is a fact about the training rows.
    pub fn explain_some(
        &self,
        (inputs, frame, rows): (&[Input], &Frame<'_>, &Rows<'_>),
        needs_reasons: impl Fn(usize) -> bool + Sync,
        shows_usual: bool,
        context: &Context,
    ) -> Result<Explained> {
        let (source, groups) = (Encoded::new(&self.features, frame), self.features.groups());
        let (picked, width) =
            (Subset { source: &source, rows: rows.clone() }, groups.of_feature.len());
        let parts = map_blocks(&picked, context, width + 1, &|block, out| {
            self.detector.explain(block, out)
        })?;
        let mut contributions = Array2::zeros((rows.len(), inputs.len() + 1));
        contributions.column_mut(inputs.len()).assign(&parts.column(width));
        for (&group, part) in groups.of_feature.iter().zip(parts.columns()) {
            let sources = &groups.inputs[group];
            for &input in sources {
                contributions.column_mut(input).scaled_add((sources.len() as f64).recip(), &part);
            }
        }
        let reasons_of = |position: usize| {
            context.check()?;
            if !needs_reasons(position) {
                return Ok(Vec::new());
            }
            let (row, features) =
                (rows.get(position), picked.block(&Rows::Run(position..position + 1)));
            let subject = RowToExplain {
                model: self,
                inputs,
                frame,
                row,
                features,
                groups: &groups,
                shows_usual,
            };
            Ok(subject.reasons(parts.row(position)))
        };
        let reasons = (0..rows.len()).into_par_iter().map(reasons_of).collect::<Result<_>>()?;
        Ok(Explained { contributions, reasons })
    }

    fn columns(&self, scores: Array2<f64>) -> Vec<AnswerColumn<'_>> {
        let flags = scores.mapv(|score| f64::from(self.flags(score)));
        let percentiles = scores.mapv(|score| self.percentiles.of(score));
        let beside = |name, heading, values| AnswerColumn {
            tensor: Some(name),
            is_optional: true,
            ..AnswerColumn::new(name, heading, Entry::Number, values)
        };
        vec![
            AnswerColumn::predictions(Entry::Class(&FLAGS), flags),
            beside("scores", "score", scores),
            beside("percentiles", "percentile", percentiles),
        ]
    }
}

impl TaskModel for AnomalyModel {
    fn target(&self) -> Option<&str> {
        self.marks.as_ref().map(|marks| &*marks.target)
    }

    fn gives_explanations(&self) -> bool {
        true
    }

    fn empty_answer(&self, _: &PredictOptions) -> Vec<AnswerColumn<'_>> {
        self.columns(Array2::zeros((0, 1)))
    }

    fn answer(
        &self,
        _: &[Input],
        frame: &Frame<'_>,
        rows: Range<usize>,
        _: &PredictOptions,
        context: &Context,
    ) -> Result<Vec<AnswerColumn<'_>>> {
        Ok(self.columns(self.scores(frame, &Rows::Run(rows), context)?))
    }

    fn explain(
        &self,
        rows: (&[Input], &Frame<'_>, &Rows<'_>),
        flags: &[f64],
        shows_usual: bool,
        context: &Context,
    ) -> Result<Explained> {
        self.explain_some(rows, |position| flags[position] > 0.0, shows_usual, context)
    }

    /// A new level or a value far out is what the model looks for, and no cause for a warning.
    fn warnings(&self, inputs: &[Input], frame: &Frame<'_>, _: bool) -> Vec<Warning> {
        let mut warnings = self.features.warnings(frame, inputs);
        warnings.retain(|warning| warning.code != "unseen_level");
        warnings
    }

    fn check(&self, inputs: &[Input]) -> Result<(), String> {
        let Features { numbers, categories, terms, .. } = &self.features;
        let are_plain = self.features.is_valid(inputs)
            && self.features.shape().sparse == 0
            && categories.iter().all(|category| category.layout == Layout::Codes)
            && terms.len() == numbers.len() + categories.len();
        let demands = [
            (are_plain, "its features are not valid"),
            (self.detector.is_valid(terms.len()), "its detector does not fit its features"),
            (self.percentiles.is_valid(), "its percentiles are not valid"),
        ];
        demands
            .into_iter()
            .try_for_each(|(holds, fault)| holds.then_some(()).ok_or(fault.to_owned()))
    }

    fn heap_bytes(&self) -> usize {
        let knots = 2 * self.percentiles.scores.bytes();
        super::memory::features_bytes(&self.features) + self.detector.heap_bytes() + knots
    }

    fn work_per_row(&self) -> usize {
        const PER_TEXT: usize = 3000;
        let texts = self.features.numbers.iter().filter(|it| matches!(it.source, Source::Words(_)));
        self.detector.work_per_row() + PER_TEXT * texts.count()
    }
}
