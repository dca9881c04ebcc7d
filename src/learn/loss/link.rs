//! How scores become predictions.

use ndarray::ArrayViewMut2;

use crate::learn::kernels::{exp, sigmoid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// The scores are the predictions. With two classes, the one score is class 1's probability.
    Identity,
    /// The one score is the log-odds of class 1.
    Logit,
    /// The probabilities are the softmax of the scores.
    Softmax,
    /// The probabilities are the sigmoids of the scores, divided by their sum.
    OneVsAll,
}

impl Link {
    /// Turns scores into predictions in place. `out` is rows × outputs, with the scores in its
    /// last columns.
    pub fn predict(self, mut out: ArrayViewMut2<'_, f64>) {
        let outputs = out.ncols();
        match out.as_slice_mut() {
            Some(cells) => self.apply(cells, outputs),
            None => {
                let mut cells: Vec<f64> = out.iter().copied().collect();
                self.apply(&mut cells, outputs);
                out.iter_mut().zip(cells).for_each(|(out, cell)| *out = cell);
            }
        }
    }

    /// [`Self::predict`] for rows of `outputs` numbers that lie one after another.
    pub fn apply(self, cells: &mut [f64], outputs: usize) {
        // Absurd inputs overflow, and must still give probabilities.
        let finite = |score: f64| if score.is_nan() { 0.0 } else { score.clamp(-1e300, 1e300) };
        match self {
            Self::Identity if outputs == 2 => {
                cells.as_chunks_mut().0.iter_mut().for_each(|[no, yes]| *no = 1.0 - *yes);
            }
            Self::Identity => {}
            Self::Logit => {
                for [no, yes] in cells.as_chunks_mut().0 {
                    (*no, *yes) = (-finite(*yes), finite(*yes));
                }
                sigmoid(cells);
            }
            Self::Softmax => softmax(cells, outputs, finite),
            // The softmax of the log-sigmoids stays defined when every sigmoid underflows.
            Self::OneVsAll => softmax(cells, outputs, |score| {
                finite(score).min(0.0) - (-finite(score).abs()).exp().ln_1p()
            }),
        }
    }

    /// The scores that predict these outputs.
    pub fn invert(self, outputs: &[f64]) -> Vec<f64> {
        match self {
            Self::Identity => outputs[usize::from(outputs.len() == 2)..].to_vec(),
            Self::Logit => vec![outputs[1].ln() - outputs[0].ln()],
            Self::Softmax => outputs.iter().map(|p| p.ln()).collect(),
            Self::OneVsAll => outputs.iter().map(|p| (p / (1.0 - p)).ln()).collect(),
        }
    }
}

fn softmax(cells: &mut [f64], classes: usize, log_odds: impl Fn(f64) -> f64) {
    for row in cells.chunks_exact_mut(classes) {
        row.iter_mut().for_each(|score| *score = log_odds(*score));
        let largest = row.iter().copied().fold(f64::MIN, f64::max);
        row.iter_mut().for_each(|score| *score -= largest);
    }
    exp(cells);
    for row in cells.chunks_exact_mut(classes) {
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|odds| *odds /= total);
    }
}
