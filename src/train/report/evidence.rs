//! The numbers that plots are drawn from. They hold training rows, so they are stored beside the
//! model and never exported.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::BacktestPath;
use super::StrangeRow;
use crate::{
    compute::Point,
    learn::{Matrix, Packed, Term},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// Sampled training rows, one entry per input of a model with a target. Format 1 has none
    /// beyond three inputs.
    pub inputs: Vec<Cells>,
    /// The same rows' targets, if there are such rows: numbers, or positions in the model's classes.
    pub targets: Packed<f64>,
    /// Sampled rows as the solver saw them: for clusters and ICA, and for linear and logistic
    /// models of few terms.
    pub design: Option<DesignSample>,
    /// Whether `actual`, `predicted` and `curves` come from rows that the fit had not seen.
    pub held_out: bool,
    /// A regression's sampled targets, and its predictions of them.
    pub actual: Packed<f64>,
    pub predicted: Packed<f64>,
    /// For the positive one of two classes, or else for each class against the rest.
    pub curves: Vec<ClassCurves>,
    /// Training and validation cost of the chosen settings on the first fold.
    pub validation_history: Vec<Point>,
    /// When `learning_rate` is searched: the first fold's costs for each leaderboard entry.
    pub trial_histories: Vec<Vec<Point>>,
    /// Of a forecast's largest series.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub backtests: Vec<BacktestPath>,
    /// For anomalies: the strangest training rows, the strangest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub strangest: Vec<StrangeRow>,
}

/// One input's sampled cells.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cells {
    /// Numbers or times; a gap is NaN.
    Numbers(Packed<f64>),
    /// A category's levels; a gap is empty.
    Levels(Vec<String>),
    /// Text is not kept.
    Text,
}

/// Dense, scaled features of sampled rows, with the targets and weights that the solver saw.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DesignSample {
    pub terms: Vec<Term>,
    /// Rows × terms, row by row.
    pub cells: Packed<f64>,
    pub targets: Packed<f64>,
    pub weights: Packed<f64>,
    /// The rows that these stand for. A penalty λ/2m has this m.
    pub of_rows: usize,
}

impl DesignSample {
    /// Rows × terms.
    pub fn view(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.targets.len(), self.terms.len()), &self.cells)
            .expect("there is a cell for each row and term")
    }

    /// The rows as a source of blocks.
    pub fn matrix(&self) -> Matrix {
        let mut matrix = Matrix::new(self.view(), self.targets.to_vec());
        matrix.terms.clone_from(&self.terms);
        matrix.weights.clone_from(&self.weights);
        matrix
    }
}

/// Thinned curves of one class against the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClassCurves {
    /// A position in the model's classes.
    pub class: usize,
    /// (false positive rate, true positive rate)
    pub roc: Vec<[f64; 2]>,
    /// (recall, precision)
    pub precision_recall: Vec<[f64; 2]>,
    /// The threshold that gives each point of `precision_recall`, and each of `roc` after its
    /// origin. Format 1 kept none.
    #[serde(default)]
    pub thresholds: Vec<f64>,
    /// (mean probability, observed share) in bins of equal count.
    pub calibration: Vec<[f64; 2]>,
}
