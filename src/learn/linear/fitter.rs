//! One set of rows, prepared once for any number of penalties and solvers.

use std::cell::OnceCell;

use ndarray::{Array1, ArrayViewMut2, s};

use super::{
    design::Design,
    moments::Covariances,
    rank::{Factorisation, Redundancy},
    summary::FeatureSummary,
};
use crate::{
    compute::Context,
    learn::{Blocks, Loss, Shape, loss::Family, monotone, optimise::Penalty},
    problem::Result,
};

/// A fold whose targets are all 0 is taken to have this mean.
const LEAST_MEAN: f64 = 1e-150;

pub(super) struct LinearFitter<'a> {
    pub design: Design<'a>,
    pub summary: FeatureSummary,
    moments: OnceCell<Covariances>,
    sample: OnceCell<Option<Box<Self>>>,
    redundancy: OnceCell<Redundancy>,
}

/// Whether a matrix with a row and a column for each dense feature is worth making.
pub(super) fn suits_gram(shape: Shape) -> bool {
    shape.dense <= 200 || shape.dense <= shape.rows.min(4000)
}

fn get_or_make<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}

impl<'a> LinearFitter<'a> {
    pub fn new(design: Design<'a>, context: &Context) -> Result<Self> {
        let shape = design.shape;
        let (summary, moments) =
            if design.loss.is_quadratic() && shape.sparse == 0 && suits_gram(shape) {
                let moments = Covariances::new(&design, context)?;
                (FeatureSummary::from_moments(&moments, shape.rows), OnceCell::from(moments))
            } else {
                design.keep();
                (FeatureSummary::new(&design, context)?, OnceCell::new())
            };
        let (sample, redundancy) = (OnceCell::new(), OnceCell::new());
        Ok(Self { design, summary, moments, sample, redundancy })
    }

    pub fn subset(&self, rows: Vec<u32>, context: &Context) -> Result<Self> {
        Self::new(self.design.subset(rows), context)
    }

    pub fn loss(&self) -> Loss {
        self.design.loss
    }

    pub fn scores(&self) -> usize {
        self.design.scores()
    }

    pub fn suits_gram(&self) -> bool {
        suits_gram(self.design.shape)
    }

    /// Whether [`Self::moments`] is affordable and covers every feature.
    pub fn has_full_gram(&self) -> bool {
        self.design.shape.sparse == 0 && self.suits_gram()
    }

    pub fn zeros(&self) -> Vec<f64> {
        vec![0.0; (1 + self.design.shape.width()) * self.scores()]
    }

    /// Where a solver starts when nothing better is known. Under a log link or a pinball loss, zeros
    /// could be any number of steps from the targets, so the intercept starts at their mean.
    pub fn start(&self) -> Vec<f64> {
        let (mut theta, mean) = (self.zeros(), self.summary.target_mean);
        theta[0] = match self.loss().family() {
            Family::Tweedie { .. } if self.design.intercept => mean.max(LEAST_MEAN).ln(),
            Family::Pinball { .. } if self.design.intercept => mean,
            _ => 0.0,
        };
        theta
    }

    /// The mean loss at [`Self::start`], under a log link.
    pub fn null_loss(&self) -> f64 {
        self.summary.null_deviance(self.loss(), self.design.intercept) / 2.0
    }

    /// The penalty on a slope that stands for a prior of precision 1, under a log link or for classes.
    pub fn unit_prior(&self) -> f64 {
        self.magnitude() / self.summary.rows as f64
    }

    pub fn moments(&self, context: &Context) -> Result<&Covariances> {
        get_or_make(&self.moments, || Covariances::new(&self.design, context))
    }

    /// Every sixteenth run of rows, if that leaves enough for a rough fit.
    pub fn sample(&self, context: &Context) -> Result<Option<&Self>> {
        let make = || {
            let shape = self.design.shape;
            let enough = (10 * (1 + shape.width()) * self.scores()).max(1000);
            if shape.rows / 16 < enough {
                return Ok(None);
            }
            let runs = (0..shape.rows as u32).step_by(16 * 64);
            let rows = runs.flat_map(|first| first..(first + 64).min(shape.rows as u32));
            let sample = self.subset(rows.collect(), context)?;
            let is_like = sample.summary.present_classes() == self.summary.present_classes();
            Ok(is_like.then(|| Box::new(sample)))
        };
        Ok(get_or_make(&self.sample, make)?.as_deref())
    }

    /// The moments, if making them would take no pass.
    pub fn known_moments(&self) -> Option<&Covariances> {
        self.moments.get()
    }

    /// The moments of a sample in which no feature is redundant or constant, else of all rows.
    /// With all rows every time, the benchmark's `logistic` takes 1.2 times as long.
    pub fn typical_moments(&self, context: &Context) -> Result<&Covariances> {
        if self.moments.get().is_none()
            && let Some(sample) = self.sample(context)?
            && sample.redundancy(context)?.kept.len() == self.design.shape.dense
        {
            return sample.typical_moments(context);
        }
        self.moments(context)
    }

    /// Among the dense features.
    pub fn redundancy(&self, context: &Context) -> Result<&Redundancy> {
        get_or_make(&self.redundancy, || {
            let products = self.typical_moments(context)?.feature_products();
            let most_rank = self.design.shape.rows - usize::from(self.design.intercept);
            Ok(Factorisation::new(products.view(), self.design.terms(), most_rank, context)?
                .redundancy)
        })
    }

    /// Removes from θ what changes no score.
    pub fn shorten(&self, theta: &mut [f64], context: &Context) -> Result<()> {
        let redundancy = self.redundancy(context)?;
        let (dense, means) = (self.design.shape.dense, &self.summary.means);
        let mut theta = ArrayViewMut2::from_shape((1 + dense, self.scores()), theta)
            .expect("every feature is dense");
        let spreads = self.summary.spreads(self.design.intercept);
        for mut column in theta.columns_mut() {
            let before = column.slice(s![1..]).to_owned();
            let mut slopes = column.slice_mut(s![1..]);
            slopes.zip_mut_with(&spreads, |slope, &spread| *slope *= f64::from(spread > 0.0));
            redundancy.shorten(slopes.view_mut());
            let moved = (before - slopes).dot(means);
            column[0] += if self.design.intercept { moved } else { 0.0 };
        }
        Ok(())
    }

    /// For each score, the loss's second derivative before any feature is used.
    pub fn curvatures(&self) -> Array1<f64> {
        let share = |class: usize| self.summary.class_weights[class] / self.summary.weight;
        let least = 0.1 / self.summary.rows as f64;
        let curvature = |&class: &usize| match self.loss().family() {
            Family::Squared => 1.0,
            // The density of a normal target at its median.
            Family::Pinball { .. } => 0.4 / self.magnitude().max(LEAST_MEAN),
            Family::Tweedie { power } => self.summary.target_mean.max(LEAST_MEAN).powf(2.0 - power),
            Family::Classes if self.loss().couples_scores() => share(class).max(least),
            Family::Classes => (share(class) * (1.0 - share(class))).max(least),
        };
        self.design.classes.iter().map(curvature).collect()
    }

    /// The size of the loss before any feature is used.
    pub fn magnitude(&self) -> f64 {
        let FeatureSummary { target_mean, target_variance, .. } = self.summary;
        let square = match self.design.intercept && target_variance > 0.0 {
            true => target_variance,
            false => target_variance + (target_mean + self.design.shift.target).powi(2),
        };
        match self.loss().family() {
            Family::Squared => square,
            Family::Pinball { .. } => square.sqrt(),
            // The deviance, since one huge target would rule Pearson's χ².
            Family::Tweedie { .. } => (2.0 * self.null_loss()).max(1e-12 * self.curvatures()[0]),
            Family::Classes => 1.0,
        }
    }

    pub fn penalty(&self, lambda: f64, l1_ratio: f64) -> Penalty {
        let (scores, strength) = (self.scores(), lambda / self.summary.weight);
        let on_slopes = |strength: f64| {
            let mut strengths = self.zeros();
            strengths[scores..].fill(strength);
            strengths
        };
        let mut l2 = on_slopes(strength * (1.0 - l1_ratio));
        if self.lacks_a_class() {
            // Its intercept would fall for ever.
            l2[..scores].fill(0.01 / self.summary.rows as f64);
        }
        let l1 =
            if strength * l1_ratio > 0.0 { on_slopes(strength * l1_ratio) } else { Vec::new() };
        let mut signs = monotone::signs(self.design.terms());
        if !signs.is_empty() {
            signs.insert(0, 0.0);
        }
        Penalty { l2, l1, signs }
    }

    pub fn lacks_a_class(&self) -> bool {
        self.loss().classes().is_some()
            && self.summary.present_classes().len() < self.scores().max(2)
    }
}
