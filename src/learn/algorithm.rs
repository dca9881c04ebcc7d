//! What every algorithm offers, so that validation, search, storage and serving are written once.

use std::fmt::Debug;

use ndarray::{ArrayViewMut2, ArrayViewMut3};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    About, Block, Blocks, Clusters, Components, Encoding, ExactIntervals, Inference, Link, Loss,
    Parameter, Parameters, Shape,
};
use crate::{
    compute::Context,
    problem::{Problem, Result, Warning},
};

/// The rows that a fit learns from.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    pub rows: &'a dyn Blocks,
    /// `None` when there is no target. A forest and an SVM have objectives of their own, and take
    /// only the classes from it.
    pub loss: Option<Loss>,
    /// Rows that never join the fit. They give the history's `validation_cost`, and an algorithm
    /// that was asked to stop early stops by them.
    pub watched: Option<&'a dyn Blocks>,
}

impl Training<'_> {
    /// The loss, for an algorithm that needs a target.
    pub(super) fn required_loss(&self) -> Result<Loss> {
        self.loss.ok_or_else(|| Problem::internal("the algorithm needs a target"))
    }
}

/// An algorithm's parameters as a request gives them, and the way from them to a model.
pub trait Algorithm:
    Parameters + Clone + Default + Serialize + DeserializeOwned + Send + Sync
{
    type Fitted: Predictor + Clone;

    const ABOUT: About;

    /// Those that users are offered.
    fn parameters() -> Vec<Parameter> {
        Self::describe()
    }

    /// Refuses values that no data could make valid.
    fn check(&self) -> Result<()> {
        self.check_ranges()
    }

    /// Refuses more rows than it can take.
    fn check_rows(&self, _rows: usize) -> Result<()> {
        Ok(())
    }

    /// Refuses parameters that cannot fit this loss, or cannot keep to directions.
    fn check_loss(&self, _loss: Loss, _is_monotone: bool) -> Result<()> {
        Ok(())
    }

    fn encoding(&self) -> Encoding;

    /// Without an intercept, features must not be centred.
    fn has_intercept(&self) -> bool {
        true
    }

    /// Whether a fit wants watched rows to choose its length by.
    fn stops_early(&self) -> bool {
        false
    }

    /// Whether a model from an untrusted file could be this algorithm's, where several share a type.
    fn could_make(_fitted: &Self::Fitted) -> bool {
        true
    }

    /// About the multiplications that predicting a row of `dense` features takes.
    fn products_per_row(fitted: &Self::Fitted, dense: usize) -> usize {
        dense * fitted.outputs()
    }

    /// An upper estimate of the bytes that `fit` allocates on the current thread pool.
    fn memory(&self, shape: Shape, loss: Option<Loss>) -> u64;

    /// The part of [`Self::memory`] that a frugal context does without. The result is the same.
    fn cache_memory(&self, _shape: Shape) -> u64 {
        0
    }

    /// The result depends only on the parameters, the data and the seed, never on thread count.
    fn fit(&self, data: Training<'_>, context: &Context) -> Result<Fit<Self>>;

    /// Fits every candidate on the same rows, in order. Algorithms override it to share work.
    fn fit_each(candidates: &[(Self, Context)], data: Training<'_>) -> Vec<Result<Fit<Self>>> {
        candidates.iter().map(|(params, context)| params.fit(data, context)).collect()
    }
}

/// The outcome of one fit.
pub struct Fit<A: Algorithm> {
    pub fitted: A::Fitted,
    /// The values really used, with every default and every automatic choice filled in. After an
    /// early stop they give the best length, so that fitting with them needs no watched rows.
    pub params: A,
    pub converged: bool,
    pub iterations: usize,
    /// The objective at the end; the last point of the history.
    pub cost: f64,
    pub warnings: Vec<Warning>,
}

/// Fitted parameters. They hold no NaN or infinity, which a stored model has no form for.
pub trait Predictor: Debug + Send + Sync {
    /// The loss that says what its outputs are; `None` without a target. For a number it is the
    /// squared one, whichever was fitted.
    fn loss(&self) -> Option<Loss> {
        None
    }

    /// How the scores of [`Self::explain`] become the outputs.
    fn link(&self) -> Link {
        self.loss().map_or(Link::Identity, Loss::link)
    }

    /// Numbers per row: one for regression, a probability per class for classification.
    fn outputs(&self) -> usize {
        self.loss().map_or(1, Loss::outputs)
    }

    /// The memory that it holds once it has predicted.
    fn heap_bytes(&self) -> usize;

    /// Writes `out`, shaped rows × outputs, on the calling thread. A row's result does not depend
    /// on the rows around it.
    fn predict(&self, block: &Block, out: ArrayViewMut2<'_, f64>);

    /// Checks parameters from an untrusted file, so that `predict` and `explain` on blocks of
    /// this width neither panic nor hang. `shape.rows` means nothing here.
    fn check(&self, shape: Shape) -> Result<()>;

    /// Adds exact contributions to the zeroed `out`, shaped rows × scores × (groups + 1), and
    /// returns true; or returns false if the algorithm has no exact method.
    ///
    /// Feature `j` (dense ones first) counts towards `groups[j]`, and the last place is the base.
    /// There is one score for regression and for two classes (class 1's), else one per class.
    /// A score's contributions add up to the prediction, or to its log-odds where the algorithm
    /// works in those. Once `context` is cancelled, `out` may be left unfinished.
    fn explain(
        &self,
        _block: &Block,
        _groups: &[usize],
        _out: ArrayViewMut3<'_, f64>,
        _context: &Context,
    ) -> bool {
        false
    }

    /// The coefficients, if it has any. Call it once, on a model fresh from its fit on `rows`.
    fn infer(&mut self, _rows: &dyn Blocks, _context: &Context) -> Result<Option<Inference>> {
        Ok(None)
    }

    fn exact_intervals(&self) -> Option<&ExactIntervals> {
        None
    }

    /// For rows that are not independent draws, of which such intervals would cover too few.
    fn forget_exact_intervals(&mut self) {}

    fn clusters(&self) -> Option<Clusters<'_>> {
        None
    }

    fn components(&self) -> Option<Components<'_>> {
        None
    }
}
