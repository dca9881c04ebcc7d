//! Prediction intervals that follow from theory, which least squares has.

use ndarray::ArrayView2;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{Block, Packed, Shape, kernels::add_combinations};

/// The error of a new row's prediction is Student's t, scaled by √(variance + |R(x − centre)|²).
#[derive(Clone, Debug)]
pub struct ExactIntervals {
    pub degrees_of_freedom: usize,
    pub variance: f64,
    pub centre: Packed<f64>,
    /// R, row by row, with one column per feature.
    pub root: Packed<f64>,
}

impl ExactIntervals {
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

    pub(super) fn is_valid(&self, shape: Shape) -> bool {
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
pub fn student_quantile(freedom: f64, level: f64) -> f64 {
    // Beyond this the quantile is the normal one to seven digits, and the library's search stalls.
    let student = StudentsT::new(0.0, 1.0, freedom.min(1e7)).expect("the freedom is positive");
    student.inverse_cdf(0.5 + level / 2.0)
}
