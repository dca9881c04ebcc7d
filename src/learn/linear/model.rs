//! A fitted linear or logistic model: predictions, intervals and explanations.

use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2, ArrayViewMut3, Axis, aview1, s};

use super::{inference::FitRecord, scores::write_scores};
use crate::{
    compute::Context,
    learn::{Block, Blocks, ExactIntervals, Inference, Link, Loss, Packed, Predictor, Shape},
    problem::{Code, Problem, Result},
};

/// Each score is θ₀ + Σ θⱼxⱼ over a block's features.
#[derive(Clone, Debug)]
pub struct LinearModel {
    pub link: Link,
    /// One, or one per class.
    pub scores: usize,
    /// See [`Self::theta`].
    pub theta: Packed<f64>,
    /// Each feature's weighted mean over the training rows.
    pub means: Packed<f64>,
    /// Set by [`Self::infer`] for unpenalised least squares.
    pub spread: Option<ExactIntervals>,
    /// What the fit found on its way, for [`Self::infer`].
    pub(crate) record: Option<Arc<FitRecord>>,
}

impl LinearModel {
    /// (1 + features) × scores, on the scaled features. The first row holds the intercepts.
    pub fn theta(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((1 + self.means.len(), self.scores), &self.theta)
            .expect("checked on load")
    }

    fn fitted_loss(&self) -> Loss {
        match self.link {
            Link::Identity => Loss::Squared,
            Link::Logit => Loss::Logistic,
            Link::Softmax => Loss::Softmax { classes: self.scores },
            Link::OneVsAll => Loss::OneVsAll { classes: self.scores },
        }
    }
}

impl Predictor for LinearModel {
    fn loss(&self) -> Option<Loss> {
        Some(self.fitted_loss())
    }

    fn heap_bytes(&self) -> usize {
        let spread =
            self.spread.as_ref().map_or(0, |spread| spread.centre.bytes() + spread.root.bytes());
        self.theta.bytes() + self.means.bytes() + spread
    }

    fn predict(&self, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
        if block.rows() == 0 {
            return;
        }
        let mut scores = vec![0.0; self.scores * block.stride()];
        write_scores(&self.theta, self.scores, block, &mut scores);
        for (output, scores) in (self.outputs() - self.scores..).zip(scores.chunks(block.stride()))
        {
            out.column_mut(output).assign(&aview1(&scores[..block.rows()]));
        }
        self.link.predict(out);
    }

    fn check(&self, shape: Shape) -> Result<()> {
        // Two classes always have the one score of `Link::Logit`.
        let is_valid = self.scores == self.fitted_loss().scores()
            && (self.scores > 2
                || self.fitted_loss().classes().is_none_or(|_| self.link == Link::Logit))
            && self.means.len() == shape.width()
            && Some(self.theta.len()) == self.scores.checked_mul(1 + shape.width())
            && self.theta.iter().chain(self.means.iter()).all(|value| value.is_finite())
            && self.spread.as_ref().is_none_or(|spread| spread.is_valid(shape));
        let detail = "The coefficients are not finite, or do not match the model's features.";
        if is_valid { Ok(()) } else { Err(Problem::new(Code::InvalidValue, detail)) }
    }

    fn infer(&mut self, rows: &dyn Blocks, context: &Context) -> Result<Option<Inference>> {
        let record = self.record.take().ok_or_else(|| Problem::internal("the fit is not fresh"))?;
        let (inference, intervals) = record.infer(self.theta(), rows, context)?;
        self.spread = intervals;
        Ok(Some(inference))
    }

    fn forget_exact_intervals(&mut self) {
        self.spread = None;
    }

    fn exact_intervals(&self) -> Option<&ExactIntervals> {
        self.spread.as_ref()
    }

    /// A feature contributes θⱼ(xⱼ − meanⱼ), and the base is the score of the mean row.
    fn explain(
        &self,
        block: &Block,
        groups: &[usize],
        mut out: ArrayViewMut3<'_, f64>,
        _: &Context,
    ) -> bool {
        let (base, dense) = (out.len_of(Axis(2)) - 1, block.width());
        for (theta, mut out) in self.theta().columns().into_iter().zip(out.axis_iter_mut(Axis(1))) {
            let slopes = theta.slice(s![1..]);
            // A row lists only its sparse features that are not zero; the rest share this part.
            let mut shared = vec![0.0; base + 1];
            shared[base] = theta[0] + slopes.dot(&aview1(&self.means));
            for feature in dense..slopes.len() {
                shared[groups[feature]] -= slopes[feature] * self.means[feature];
            }
            for (row, mut out) in out.outer_iter_mut().enumerate() {
                out += &aview1(&shared);
                for feature in 0..dense {
                    let offset = block.column(feature)[row] - self.means[feature];
                    out[groups[feature]] += slopes[feature] * offset;
                }
                let (indices, values) = block.sparse.row(row);
                for (&index, value) in indices.iter().zip(values) {
                    let feature = dense + index as usize;
                    out[groups[feature]] += slopes[feature] * value;
                }
            }
        }
        true
    }
}
