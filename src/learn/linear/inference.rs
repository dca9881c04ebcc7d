//! A model's coefficients in the data's units, with the errors of classical theory.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::{
    design::{Design, Shift},
    least_squares::{self, Solved},
    moments::Covariances,
    objective::MeanLoss,
    rank::Redundancy,
    statistics::{finite, least_squares_statistics, logistic_statistics},
    summary::FeatureSummary,
    warnings,
};
use crate::{
    compute::Context,
    learn::{
        Blocks, ExactIntervals, FeatureCoefficient, Inference, Link, Loss, Statistics, Term,
        intervals::student_quantile,
        kernels::Cholesky,
        loss::Family,
        optimise::{Iterate, Penalty},
    },
    problem::{Result, Warning},
};

/// The level of the confidence intervals.
const LEVEL: f64 = 0.95;

/// Exact prediction intervals store a square matrix, for at most this many terms.
const MOST_TERMS_WITH_INTERVALS: usize = 500;

/// With three or more classes, standard errors are left out past this much rows × parameters²,
/// where they would take longer than the fit.
pub(super) const MOST_MULTICLASS_WORK: f64 = 3e10;

/// What a fit leaves behind for [`Self::infer`].
#[derive(Debug)]
pub(crate) struct FitRecord {
    /// θ as the solver has it, on the shifted features.
    pub(super) theta: Vec<f64>,
    /// ∇J, shaped like the model's θ.
    pub(super) gradient: Array2<f64>,
    /// The model's scores that were fitted.
    pub(super) columns: Vec<usize>,
    pub(super) loss: Loss,
    /// It does not include the penalty.
    pub(super) mean_loss: f64,
    pub(super) summary: FeatureSummary,
    pub(super) intercept: bool,
    pub(super) shift: Shift,
    pub(super) log_weights: f64,
    /// `None` unless θ is the maximum-likelihood estimate, which classical theory needs.
    pub(super) redundancy: Option<Redundancy>,
    pub(super) solved: Option<Solved>,
    pub(super) hessian: Option<Array2<f64>>,
    /// The penalty on the features that were held back from separating the classes.
    pub(super) penalty: Penalty,
}

impl FitRecord {
    /// The coefficients of a model with this `theta`, and for unpenalised least squares its exact
    /// intervals. It passes over `rows` only if the fit left too little.
    pub fn infer(
        &self,
        theta: ArrayView2<'_, f64>,
        rows: &dyn Blocks,
        context: &Context,
    ) -> Result<(Inference, Option<ExactIntervals>)> {
        let loss = self.loss;
        let mut design = Design::new(rows, loss, self.intercept, self.shift.clone());
        if loss.scores() > 1 {
            design.classes.clone_from(&self.columns);
        }
        let is_deviance = loss.link() != Link::OneVsAll;
        let mut found =
            Inference { loss: is_deviance.then_some(self.mean_loss), ..Inference::default() };
        // Variances of the scaled slopes and of the intercept in the data's units; NaN if unknown.
        let (mut variances, mut intervals) = (Array2::from_elem(theta.dim(), f64::NAN), None);
        if let Some(redundancy) = &self.redundancy {
            let (summary, rank) = (&self.summary, redundancy.kept.len());
            found.statistics = Some(match loss.family() {
                Family::Squared => {
                    intervals = self.least_squares_errors(&design, &mut variances, context)?;
                    least_squares_statistics(
                        &design,
                        summary,
                        self.mean_loss,
                        rank,
                        self.log_weights,
                    )
                }
                Family::Tweedie { .. } => {
                    let (statistics, warning) =
                        self.log_link_errors(&design, rank, &mut variances, context)?;
                    found.warnings.extend(warning);
                    statistics
                }
                Family::Pinball { .. } => unreachable!("a quantile has no classical theory"),
                Family::Classes => {
                    found.warnings.extend(self.logistic_errors(
                        &design,
                        &mut variances,
                        context,
                    )?);
                    logistic_statistics(&design, summary, self.mean_loss, rank)
                }
            });
            let undetermined = redundancy.undetermined(design.shape.dense);
            let is_bound =
                |j: usize| design.terms()[j].direction.is_some() && self.theta[1 + j] == 0.0;
            let is_held =
                |j: usize| self.penalty.l2[(1 + j) * self.columns.len()] > 0.0 || is_bound(j);
            for feature in (0..undetermined.len()).filter(|&j| undetermined[j] || is_held(j)) {
                variances.row_mut(1 + feature).fill(f64::NAN);
            }
            if !redundancy.determines(&self.mean_from_zero(design.terms())) {
                variances.row_mut(0).fill(f64::NAN);
            }
        }

        let freedom = found.statistics.as_ref().map_or(0, |statistics| statistics.df_residual);
        let student = StudentsT::new(0.0, 1.0, freedom as f64).ok();
        let student = student.filter(|_| loss.is_quadratic());
        let reach = match student {
            Some(_) => student_quantile(freedom as f64, LEVEL),
            None => Normal::standard().inverse_cdf(0.5 + LEVEL / 2.0),
        };
        let tail =
            |t: f64| student.map_or_else(|| Normal::standard().sf(t), |student| student.sf(t));
        for &score in &self.columns {
            let class = (loss.scores() > 1).then_some(score);
            let mut all = FeatureCoefficient::all(theta.column(score), class, design.terms());
            for (row, one) in all.iter_mut().enumerate() {
                if let Some(Solved::Precise(solved)) = &self.solved {
                    one.estimate = solved.estimates[row];
                }
                one.scaled.gradient = Some(self.gradient[[row, score]]);
                one.std_error = finite(variances[[row, score]].sqrt() / one.scaled.scale.abs());
                let ratio = one.std_error.map(|error| (one.estimate / error).abs());
                let ratio = ratio.filter(|t| !t.is_nan());
                one.p_value = ratio.map(|t| if t < 1e150 { 2.0 * tail(t) } else { 0.0 });
                one.ci_low = one.std_error.map(|error| one.estimate - reach * error);
                one.ci_high = one.std_error.map(|error| one.estimate + reach * error);
            }
            found.coefficients.append(&mut all);
        }
        // Features that are centred imply a constant in the data's units, fitted or not.
        let is_zero = |one: &FeatureCoefficient| one.feature.is_some() || one.estimate == 0.0;
        if !self.intercept && found.coefficients.iter().all(is_zero) {
            found.coefficients.retain(|one| one.feature.is_some());
        }
        Ok((found, intervals))
    }

    /// Each shifted feature's zero, measured from the data's zero in scaled units.
    fn shift_from_zero(&self, terms: &[Term]) -> Array1<f64> {
        terms
            .iter()
            .enumerate()
            .map(|(j, term)| self.shift.of(j) + term.centre / term.scale)
            .collect()
    }

    fn mean_from_zero(&self, terms: &[Term]) -> Array1<f64> {
        self.shift_from_zero(terms) + &self.summary.means
    }

    /// Weights are precisions, as in R: their scale changes no error.
    fn least_squares_errors(
        &self,
        design: &Design<'_>,
        variances: &mut Array2<f64>,
        context: &Context,
    ) -> Result<Option<ExactIntervals>> {
        let (width, made) = (design.shape.dense, self.solved.is_none());
        let solve = || {
            least_squares::solve(
                design,
                &Covariances::new(design, context)?,
                &self.penalty,
                false,
                context,
            )
        };
        let made = made.then(solve).transpose()?.map(|(_, solved)| solved);
        let solved = self.solved.as_ref().or(made.as_ref()).expect("made if absent");
        let root = solved.inverse_root(width);
        let freedom = self.summary.rows.saturating_sub(root.nrows() + usize::from(self.intercept));
        if freedom == 0 {
            return Ok(None);
        }
        // σ² / m, the variance of the fitted mean.
        let unit = 2.0 * self.mean_loss / freedom as f64;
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
        let centre =
            |j| if self.intercept { self.summary.means[j] + self.shift.of(j) } else { 0.0 };
        Ok((width <= MOST_TERMS_WITH_INTERVALS).then(|| ExactIntervals {
            degrees_of_freedom: freedom,
            // A new row is taken to have the mean weight.
            variance: unit * (self.summary.rows as f64 + f64::from(self.intercept)),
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
        let work = (self.summary.rows + length) as f64 * (length * length) as f64;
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
                Iterate::at(self.theta.clone(), &rows, &self.penalty, Some(&mut hessian))?;
                made = hessian;
                &made
            }
        };
        self.write_variances(design, hessian, variances);
        Ok(None)
    }

    /// Wald's errors from Fisher's information, as in R and statsmodels. Weights are precisions. The
    /// dispersion is Pearson's estimate, but 1 for Poisson counts.
    fn log_link_errors(
        &self,
        design: &Design<'_>,
        rank: usize,
        variances: &mut Array2<f64>,
        context: &Context,
    ) -> Result<(Statistics, Option<Warning>)> {
        let (mut information, pearson) = MeanLoss::new(design, context).information(&self.theta)?;
        information.diag_mut().iter_mut().zip(&self.penalty.l2).for_each(|(own, l2)| *own += l2);
        self.write_variances(design, &information, variances);
        let (summary, is_poisson) = (&self.summary, self.loss == Loss::Poisson);
        let df_residual = summary.rows.saturating_sub(rank + usize::from(self.intercept));
        let dispersion = finite(pearson / df_residual as f64);
        if !is_poisson {
            *variances *= dispersion.unwrap_or(f64::NAN);
        }
        let statistics = Statistics {
            df_model: rank,
            df_residual,
            deviance: finite(2.0 * self.mean_loss * summary.weight),
            null_deviance: finite(
                summary.null_deviance(self.loss, self.intercept) * summary.weight,
            ),
            dispersion,
            ..Statistics::default()
        };
        let assumed = dispersion.filter(|_| is_poisson);
        Ok((statistics, assumed.and_then(|found| warnings::overdispersed(found, df_residual))))
    }

    /// From the inverse of a Hessian of the mean loss. They stay unknown if it has none.
    fn write_variances(
        &self,
        design: &Design<'_>,
        hessian: &Array2<f64>,
        variances: &mut Array2<f64>,
    ) {
        let scores = self.columns.len();
        // Softmax is measured from its first class, whose parameters are fixed at zero.
        let fitted = usize::from(design.loss.couples_scores())..scores;
        let kept = self.redundancy.iter().flat_map(|redundancy| &redundancy.kept);
        let rows: Vec<usize> =
            self.intercept.then_some(0).into_iter().chain(kept.map(|j| 1 + j)).collect();
        let free: Vec<usize> =
            fitted.clone().flat_map(|k| rows.iter().map(move |j| j * scores + k)).collect();
        let part = hessian.select(Axis(0), &free).select(Axis(1), &free) * self.summary.weight;
        let Some(cholesky) = Cholesky::new(part.view()) else { return };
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
    }
}
