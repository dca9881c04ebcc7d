//! A fitted linear or logistic model: predictions, intervals and explanations.

use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2, ArrayViewMut3, Axis, aview1, s};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{inference::Study, scores::write_scores};
use crate::{
    learn::{
        Block, Link, Loss, Packed, Predictor, Shape,
        kernels::{Lookahead, add_combinations},
    },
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
    pub spread: Option<Spread>,
    /// What the fit found on its way, for [`Self::infer`].
    pub(crate) study: Option<Arc<Study>>,
}

/// The error of a new row's prediction is Student's t, scaled by √(variance + |R(x − centre)|²).
#[derive(Clone, Debug)]
pub struct Spread {
    pub degrees_of_freedom: usize,
    pub variance: f64,
    pub centre: Packed<f64>,
    /// R, row by row, with one column per feature.
    pub root: Packed<f64>,
}

impl Spread {
    /// The multiple of [`Self::errors`] that gives half of an interval; `level` is between 0 and 1.
    pub fn multiplier(&self, level: f64) -> f64 {
        student_quantile(self.degrees_of_freedom as f64, level)
    }

    /// The standard error of each row's prediction, with the noise of a new observation.
    pub fn errors(&self, block: &Block) -> Vec<f64> {
        let (width, stride) = (self.centre.len(), block.stride());
        let mut variances = vec![self.variance; block.rows()];
        if width > 0 && stride > 0 {
            let mut centred = block.cells().to_vec();
            for (column, centre) in centred.chunks_mut(stride).zip(self.centre.iter()) {
                column.iter_mut().for_each(|x| *x -= centre);
            }
            let rank = self.root.len() / width;
            let root = ArrayView2::from_shape((rank, width), &self.root).expect("checked on load");
            let mut rotated = vec![0.0; rank * stride];
            add_combinations(&centred, stride, root, &mut rotated);
            for column in rotated.chunks(stride) {
                variances.iter_mut().zip(column).for_each(|(variance, x)| *variance += x * x);
            }
        }
        variances.into_iter().map(f64::sqrt).collect()
    }

    fn is_valid(&self, shape: Shape) -> bool {
        shape.sparse == 0
            && self.degrees_of_freedom > 0
            && (0.0..f64::INFINITY).contains(&self.variance)
            && self.centre.len() == shape.dense
            && self.root.len().is_multiple_of(shape.dense)
            && self.root.len() <= shape.dense * shape.dense
            && self.centre.iter().chain(self.root.iter()).all(|value| value.is_finite())
    }
}

/// The t with P(|T| ≤ t) = `level`.
pub(super) fn student_quantile(freedom: f64, level: f64) -> f64 {
    // Beyond this the quantile is the normal one to seven digits, and the library's search stalls.
    let student = StudentsT::new(0.0, 1.0, freedom.min(1e7)).expect("the freedom is positive");
    student.inverse_cdf(0.5 + level / 2.0)
}

impl LinearModel {
    /// (1 + features) × scores, on the scaled features. The first row holds the intercepts.
    pub fn theta(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((1 + self.means.len(), self.scores), &self.theta)
            .expect("checked on load")
    }

    /// J on the training rows without its penalty, from the fit's own passes: half the mean squared
    /// error, or the mean log loss (for one-vs-all, the sum of each class's). `None` once the model
    /// has been stored, or [`Self::infer`] has run.
    pub fn training_loss(&self) -> Option<f64> {
        self.study.as_ref().map(|study| study.loss)
    }

    pub(super) fn fitted_loss(&self) -> Loss {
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
        write_scores(&self.theta, self.scores, block, &mut scores, &mut Lookahead::default());
        for (output, scores) in (self.outputs() - self.scores..).zip(scores.chunks(block.stride()))
        {
            out.column_mut(output).assign(&aview1(&scores[..block.rows()]));
        }
        self.link.predict(&block.offsets, out);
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

    /// A feature contributes θⱼ(xⱼ − meanⱼ), and the base is the score of the mean row.
    fn explain(&self, block: &Block, groups: &[usize], mut out: ArrayViewMut3<'_, f64>) -> bool {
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
