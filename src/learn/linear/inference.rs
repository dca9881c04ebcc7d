//! A model's coefficients in the data's units, with the errors of classical theory.

use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use utoipa::ToSchema;

use super::{
    LinearModel, Spread,
    design::{Design, Shift},
    least_squares::{self, Solved},
    model::student_quantile,
    moments::Moments,
    objective::MeanLoss,
    rank::Redundancy,
    statistics::{Statistics, finite},
    survey::Survey,
};
use crate::{
    compute::Context,
    learn::{
        Blocks, Loss, Term,
        kernels::Cholesky,
        optimise::{Penalty, State},
    },
    problem::{Problem, Result, Warning},
};

/// The level of the confidence intervals.
const LEVEL: f64 = 0.95;

/// Exact prediction intervals store a square matrix, for at most this many terms.
const MOST_TERMS_WITH_INTERVALS: usize = 500;

/// With three or more classes, standard errors are left out past this much rows × parameters²,
/// where they would take longer than the fit.
pub(super) const MOST_MULTICLASS_WORK: f64 = 3e10;

/// What a fit leaves behind for [`LinearModel::infer`].
#[derive(Debug)]
pub(crate) struct Study {
    /// As the solver has it.
    pub(super) theta: Vec<f64>,
    /// ∇J, shaped like the model's θ.
    pub(super) gradient: Array2<f64>,
    /// The model's scores that were fitted.
    pub(super) columns: Vec<usize>,
    /// The mean loss, without the penalty.
    pub(super) loss: f64,
    pub(super) survey: Survey,
    pub(super) intercept: bool,
    pub(super) shift: Shift,
    pub(super) log_weights: f64,
    /// `None` unless θ is the maximum-likelihood estimate, which classical theory needs.
    pub(super) redundancy: Option<Redundancy>,
    pub(super) solved: Option<Solved>,
    pub(super) hessian: Option<Array2<f64>>,
    /// On the features that were held back from separating the classes.
    pub(super) penalty: Penalty,
}

#[derive(Clone, Debug)]
pub struct Inference {
    /// For each score in turn, the intercept and then every feature.
    pub coefficients: Vec<Coefficient>,
    /// For unpenalised fits that converged.
    pub statistics: Option<Statistics>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Coefficient {
    /// Dense features first, then sparse ones; `None` for the intercept.
    pub feature: Option<usize>,
    /// With three or more classes.
    pub class: Option<usize>,
    /// In the data's units, like the rest but `scaled`.
    pub estimate: f64,
    pub std_error: Option<f64>,
    pub p_value: Option<f64>,
    /// The 95% confidence interval.
    pub ci_low: Option<f64>,
    pub ci_high: Option<f64>,
    pub scaled: Scaled,
}

/// A coefficient as the solver saw it, on the feature (value − centre) / scale.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Scaled {
    pub theta: f64,
    /// The derivative of the cost by `theta`. An SVM's cost has a corner there, and so has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gradient: Option<f64>,
    pub centre: f64,
    pub scale: f64,
}

/// A feature's centre and scale. Sparse features have no term, and are not scaled.
fn scaling(terms: &[Term], feature: usize) -> (f64, f64) {
    terms.get(feature).map_or((0.0, 1.0), |term| (term.centre, term.scale))
}

impl LinearModel {
    /// Call it once, on a model fresh from its fit on `rows`. It passes over them only if the fit
    /// left too little. For unpenalised least squares it also sets [`Self::spread`].
    pub fn infer(&mut self, rows: &dyn Blocks, context: &Context) -> Result<Inference> {
        let study = self.study.take().ok_or_else(|| Problem::internal("the fit is not fresh"))?;
        let loss = self.fitted_loss();
        let mut design = Design::new(rows, loss, study.intercept, study.shift.clone());
        if loss.scores() > 1 {
            design.classes.clone_from(&study.columns);
        }
        let mut estimates = self.estimates(&study, design.terms());
        // Variances of the scaled slopes and of the intercept in the data's units; NaN if unknown.
        let mut variances = Array2::from_elem(estimates.dim(), f64::NAN);
        let (mut statistics, mut warnings) = (None, Vec::new());
        if let Some(redundancy) = &study.redundancy {
            let rank = redundancy.kept.len();
            match loss {
                Loss::Squared => {
                    statistics = Some(study.least_squares_statistics(rank));
                    self.spread = study.least_squares_errors(&design, &mut variances, context)?;
                }
                Loss::Logistic | Loss::Softmax { .. } | Loss::OneVsAll { .. } => {
                    statistics = Some(study.logistic_statistics(loss.link(), rank));
                    warnings.extend(study.logistic_errors(&design, &mut variances, context)?);
                }
            }
            let undetermined = redundancy.undetermined(design.shape.dense);
            let is_held = |j: usize| study.penalty.l2[(1 + j) * study.columns.len()] > 0.0;
            for feature in (0..undetermined.len()).filter(|&j| undetermined[j] || is_held(j)) {
                variances.row_mut(1 + feature).fill(f64::NAN);
            }
            if !redundancy.determines(&study.mean_from_zero(design.terms())) {
                variances.row_mut(0).fill(f64::NAN);
            }
        }
        if let Some(Solved::Precise(solved)) = &study.solved {
            estimates.column_mut(0).assign(&ndarray::aview1(&solved.estimates));
        }

        let freedom = statistics.as_ref().map_or(0, |statistics| statistics.df_residual);
        let student = StudentsT::new(0.0, 1.0, freedom as f64).ok();
        let student = student.filter(|_| loss.classes().is_none());
        let reach = match student {
            Some(_) => student_quantile(freedom as f64, LEVEL),
            None => Normal::standard().inverse_cdf(0.5 + LEVEL / 2.0),
        };
        let tail =
            |t: f64| student.map_or_else(|| Normal::standard().sf(t), |student| student.sf(t));
        let theta = self.theta();
        let coefficient = |row: usize, score: usize| {
            let feature = row.checked_sub(1);
            let (centre, scale) = feature.map_or((0.0, 1.0), |j| scaling(design.terms(), j));
            let estimate = estimates[[row, score]];
            let std_error = finite(variances[[row, score]].sqrt() / scale.abs());
            let ratio = std_error.map(|error| (estimate / error).abs()).filter(|t| !t.is_nan());
            let (theta, gradient) = (theta[[row, score]], study.gradient[[row, score]]);
            Coefficient {
                feature,
                class: (self.scores > 1).then_some(score),
                estimate,
                std_error,
                p_value: ratio.map(|t| if t < 1e150 { 2.0 * tail(t) } else { 0.0 }),
                ci_low: std_error.map(|error| estimate - reach * error),
                ci_high: std_error.map(|error| estimate + reach * error),
                scaled: Scaled { theta, gradient: Some(gradient), centre, scale },
            }
        };
        // Features that are centred imply a constant in the data's units, fitted or not.
        let first = usize::from(!study.intercept && estimates.row(0).iter().all(|&x| x == 0.0));
        let places =
            study.columns.iter().flat_map(|&k| (first..theta.nrows()).map(move |j| (j, k)));
        let coefficients = places.map(|(row, score)| coefficient(row, score)).collect();
        Ok(Inference { coefficients, statistics, warnings })
    }

    /// θ in the data's units.
    fn estimates(&self, study: &Study, terms: &[Term]) -> Array2<f64> {
        let mut estimates = self.theta().to_owned();
        for &score in &study.columns {
            for (feature, term) in terms.iter().enumerate() {
                estimates[[1 + feature, score]] /= term.scale;
                estimates[[0, score]] -= estimates[[1 + feature, score]] * term.centre;
            }
        }
        estimates
    }
}

impl Study {
    /// Each shifted feature's zero, measured from the data's zero in scaled units.
    fn shift_from_zero(&self, terms: &[Term]) -> Array1<f64> {
        terms
            .iter()
            .enumerate()
            .map(|(j, term)| self.shift.of(j) + term.centre / term.scale)
            .collect()
    }

    fn mean_from_zero(&self, terms: &[Term]) -> Array1<f64> {
        self.shift_from_zero(terms) + &self.survey.means
    }

    /// Weights are precisions, as in R: their scale changes no error.
    fn least_squares_errors(
        &self,
        design: &Design<'_>,
        variances: &mut Array2<f64>,
        context: &Context,
    ) -> Result<Option<Spread>> {
        let (width, made) = (design.shape.dense, self.solved.is_none());
        let solve = || {
            least_squares::solve(
                design,
                &Moments::new(design, context)?,
                &self.penalty,
                false,
                context,
            )
        };
        let made = made.then(solve).transpose()?.map(|(_, solved)| solved);
        let solved = self.solved.as_ref().or(made.as_ref()).expect("made if absent");
        let root = solved.inverse_root(width);
        let freedom = self.residual_freedom(root.nrows() + usize::from(self.intercept));
        if freedom == 0 {
            return Ok(None);
        }
        // σ² / m, the variance of the fitted mean.
        let unit = 2.0 * self.loss / freedom as f64;
        for (feature, column) in root.columns().into_iter().enumerate() {
            variances[[1 + feature, 0]] = unit * column.dot(&column);
        }
        if self.intercept {
            variances[[0, 0]] = unit
                * match solved {
                    Solved::Precise(solved) => 1.0 + solved.origin_leverage,
                    Solved::Plain(_) => {
                        1.0 + root.dot(&self.mean_from_zero(design.terms())).pow2().sum()
                    }
                };
        }
        let centre = |j| if self.intercept { self.survey.means[j] + self.shift.of(j) } else { 0.0 };
        Ok((width <= MOST_TERMS_WITH_INTERVALS).then(|| Spread {
            degrees_of_freedom: freedom,
            // A new row is taken to have the mean weight.
            variance: unit * (self.survey.rows as f64 + f64::from(self.intercept)),
            centre: (0..width).map(centre).collect(),
            root: root.iter().map(|entry| entry * unit.sqrt()).collect(),
        }))
    }

    /// Wald's errors, from the inverse Hessian. A row of weight 2 counts as two observations.
    fn logistic_errors(
        &self,
        design: &Design<'_>,
        variances: &mut Array2<f64>,
        context: &Context,
    ) -> Result<Option<Warning>> {
        let (scores, length) = (self.columns.len(), self.theta.len());
        let work = (self.survey.rows + length) as f64 * (length * length) as f64;
        let made;
        let hessian = match &self.hessian {
            // It is one tiny step old, so it is made afresh where that takes no time.
            Some(hessian) if work > 1e8 => hessian,
            None if scores > 1 && work > MOST_MULTICLASS_WORK => {
                let message = "With this many classes, terms and rows, standard errors would take \
                               longer than the fit, and were left out.";
                return Ok(Some(Warning::new("no_standard_errors", message)));
            }
            _ => {
                let rows = MeanLoss::new(design, context);
                let mut hessian = Array2::zeros((length, length));
                State::at(self.theta.clone(), &rows, &self.penalty, Some(&mut hessian))?;
                made = hessian;
                &made
            }
        };
        // Softmax is measured from its first class, whose parameters are fixed at zero.
        let fitted = usize::from(design.loss.couples_scores())..scores;
        let kept = self.redundancy.iter().flat_map(|redundancy| &redundancy.kept);
        let rows: Vec<usize> =
            self.intercept.then_some(0).into_iter().chain(kept.map(|j| 1 + j)).collect();
        let free: Vec<usize> =
            fitted.clone().flat_map(|k| rows.iter().map(move |j| j * scores + k)).collect();
        let part = hessian.select(Axis(0), &free).select(Axis(1), &free) * self.survey.weight;
        let Some(cholesky) = Cholesky::new(part.view()) else { return Ok(None) };
        let (covariance, from_zero) = (cholesky.inverse(), self.shift_from_zero(design.terms()));
        for (position, score) in fitted.enumerate() {
            let (first, column) = (position * rows.len(), self.columns[score]);
            let mut at_zero = Array2::zeros((free.len(), 1));
            for (index, &row) in (first..).zip(&rows) {
                variances[[row, column]] = covariance[[index, index]];
                at_zero[[index, 0]] = row.checked_sub(1).map_or(1.0, |j| -from_zero[j]);
            }
            if self.intercept {
                cholesky.solve_lower(at_zero.view_mut());
                variances[[0, column]] = at_zero.pow2().sum();
            }
        }
        Ok(None)
    }
}
