//! The table of algorithms. A new one is a line in it, and an arm in each match that concerns it.

use ndarray::{ArrayViewMut2, ArrayViewMut3};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{AlgorithmName, Member};
use crate::{
    compute::Context,
    features::{Encoding, Source},
    fields,
    learn::{
        Algorithm, Block, Fit, Predictor, Shape, Training, Variations,
        decomposition::{Ica, Pca},
        kmeans::KMeans,
        linear::{self, Linear, Logistic},
        mixture::Mixture,
        network::Network,
        svm::{Boundary, Kernel, Svm},
        trees::{Boosting, Forest},
    },
    problem::{Problem, Result, Warning},
};

/// The outcome of one fit of any algorithm; see [`Fit`].
pub struct Fitted {
    pub learner: Learner,
    pub params: Params,
    pub converged: bool,
    pub iterations: usize,
    pub cost: f64,
    pub warnings: Vec<Warning>,
}

macro_rules! algorithms {
    ($($name:ident = $params:ty,)*) => {
        /// Any algorithm's parameters; see [`Algorithm`].
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(tag = "algorithm", content = "params", rename_all = "snake_case")]
        pub enum Params {
            $($name($params),)*
        }

        /// Any algorithm's fitted parameters; see [`Predictor`].
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Learner {
            $($name(<$params as Algorithm>::Fitted),)*
        }

        impl Params {
            /// Reads and checks a request's `params`.
            pub fn parse(algorithm: AlgorithmName, params: Value) -> Result<Self> {
                match algorithm {
                    $(AlgorithmName::$name => {
                        let params: $params = fields::parse(params, "params")?;
                        params.check().map(|()| Self::$name(params))
                    })*
                    _ => Err(Problem::internal(format!("`{algorithm}` has no parameters."))),
                }
            }

            pub fn name(&self) -> AlgorithmName {
                match self { $(Self::$name(_) => AlgorithmName::$name,)* }
            }

            pub fn memory(&self, shape: Shape, classes: usize) -> u64 {
                match self { $(Self::$name(params) => params.memory(shape, classes),)* }
            }

            pub fn cache_memory(&self, shape: Shape) -> u64 {
                match self { $(Self::$name(params) => params.cache_memory(shape),)* }
            }

            /// All the candidates are of one algorithm.
            pub fn fit_each(candidates: &[(Self, Context)], data: Training<'_>) -> Vec<Result<Fitted>> {
                match candidates.first() {
                    $(Some((Self::$name(_), _)) => {
                        let own = |(params, context): &(Self, Context)| match params {
                            Self::$name(params) => (params.clone(), context.clone()),
                            _ => unreachable!("the candidates are of one algorithm"),
                        };
                        let fits = <$params>::fit_each(&candidates.iter().map(own).collect::<Vec<_>>(), data);
                        fits.into_iter().map(|fit| Ok(erase(fit?, Learner::$name, Self::$name))).collect()
                    })*
                    None => Vec::new(),
                }
            }
        }

        impl Learner {
            pub fn name(&self) -> AlgorithmName {
                match self { $(Self::$name(_) => AlgorithmName::$name,)* }
            }

            pub fn outputs(&self) -> usize {
                match self { $(Self::$name(fitted) => fitted.outputs(),)* }
            }

            pub fn predict(&self, block: &Block, out: ArrayViewMut2<'_, f64>) {
                match self { $(Self::$name(fitted) => fitted.predict(block, out),)* }
            }

            pub(super) fn variations(&self, own: &Block, other: &Block) -> Option<Variations<'_>> {
                match self { $(Self::$name(fitted) => fitted.variations(own, other),)* }
            }

            pub(super) fn check(&self, shape: Shape) -> Result<()> {
                match self { $(Self::$name(fitted) => fitted.check(shape),)* }
            }

            pub(super) fn explain(&self, block: &Block, groups: &[usize], out: ArrayViewMut3<'_, f64>) -> bool {
                match self { $(Self::$name(fitted) => fitted.explain(block, groups, out),)* }
            }
        }
    };
}

algorithms! {
    Linear = Linear,
    Logistic = Logistic,
    NeuralNetwork = Network,
    Boosting = Boosting,
    Forest = Forest,
    Svm = Svm,
    Kmeans = KMeans,
    GaussianMixture = Mixture,
    Ica = Ica,
    Pca = Pca,
}

fn erase<A: Algorithm>(
    fit: Fit<A>,
    learner: fn(A::Fitted) -> Learner,
    params: fn(A) -> Params,
) -> Fitted {
    let Fit { converged, iterations, cost, warnings, .. } = fit;
    Fitted {
        learner: learner(fit.fitted),
        params: params(fit.params),
        converged,
        iterations,
        cost,
        warnings,
    }
}

impl Params {
    pub fn encoding(&self) -> Encoding {
        match self {
            Self::Linear(_) | Self::Logistic(_) => Encoding::Linear,
            Self::Svm(svm) if matches!(svm.kernel(), Kernel::Linear) => Encoding::Linear,
            Self::Svm(_) | Self::NeuralNetwork(_) => Encoding::Dense,
            Self::Boosting(_) | Self::Forest(_) => Encoding::Tree,
            Self::Kmeans(_) | Self::GaussianMixture(_) | Self::Ica(_) | Self::Pca(_) => {
                Encoding::Distance
            }
        }
    }

    pub fn has_intercept(&self) -> bool {
        match self {
            Self::Linear(params) => params.has_intercept(),
            Self::Logistic(params) => params.has_intercept(),
            _ => true,
        }
    }

    /// Whether a fit wants watched rows to choose its length by.
    pub fn stops_early(&self) -> bool {
        match self {
            Self::NeuralNetwork(params) => params.stops_early(),
            Self::Boosting(params) => params.stops_early(),
            _ => false,
        }
    }

    /// Refuses more rows than the algorithm can take.
    pub fn check_rows(&self, rows: usize) -> Result<()> {
        if let Self::Svm(svm) = self { svm.check_rows(rows) } else { Ok(()) }
    }

    /// As a request would give them.
    pub fn to_map(&self) -> Map<String, Value> {
        match serde_json::to_value(self).map(|mut tagged| tagged["params"].take()) {
            Ok(Value::Object(params)) => params,
            _ => unreachable!("parameters are a struct"),
        }
    }
}

/// How the scores that are explained become a learner's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    /// They are the outputs; of two classes, the second's probability.
    Same,
    /// The sigmoid of one score, or the softmax of several.
    Logit,
    /// Each score's sigmoid, divided by their sum.
    OneVsAll,
}

impl Link {
    pub fn apply(self, scores: &[f64], outputs: &mut [f64]) {
        let sigmoid = |score: f64| 1.0 / (1.0 + (-score).exp());
        match (self, scores, outputs) {
            (_, &[score], [value]) => *value = score,
            (Self::Same, &[p], outputs) => outputs.copy_from_slice(&[1.0 - p, p]),
            (_, &[score], outputs) => outputs.copy_from_slice(&[sigmoid(-score), sigmoid(score)]),
            (Self::Same, scores, outputs) => outputs.copy_from_slice(scores),
            (_, scores, outputs) => {
                let largest = scores.iter().copied().fold(f64::MIN, f64::max);
                for (output, &score) in outputs.iter_mut().zip(scores) {
                    *output =
                        if self == Self::Logit { (score - largest).exp() } else { sigmoid(score) };
                }
                let total = outputs.iter().sum::<f64>().max(f64::MIN_POSITIVE);
                outputs.iter_mut().for_each(|output| *output /= total);
            }
        }
    }
}

impl Learner {
    pub(super) fn link(&self) -> Link {
        match self {
            Self::Forest(_) => Link::Same,
            Self::Logistic(fitted) if fitted.link == linear::Link::OneVsAll => Link::OneVsAll,
            _ => Link::Logit,
        }
    }
}

impl Member {
    /// Roughly the nanoseconds that one row's prediction takes in a batch.
    pub fn work_per_row(&self) -> usize {
        const PRODUCTS_PER_NANOSECOND: usize = 8;
        const PER_TEXT: usize = 3000;
        const PER_STEP: usize = 10;
        let (dense, outputs) = (self.features.terms.len(), self.learner.outputs());
        let products = match &self.learner {
            Learner::NeuralNetwork(network) => {
                network.layers.iter().map(|layer| layer.weights.len()).sum()
            }
            Learner::Svm(svm) => match &svm.boundary {
                Boundary::Gaussian(kernel) => kernel.support.len() + 16 * kernel.coefficients.len(),
                Boundary::Linear(_) => dense * outputs,
            },
            Learner::Boosting(trees) => 40 * trees.tree_count(),
            Learner::Forest(trees) => 300 * trees.tree_count(),
            Learner::Kmeans(kmeans) => kmeans.centres.len(),
            Learner::GaussianMixture(_) => dense * dense * outputs,
            Learner::Linear(_) | Learner::Logistic(_) | Learner::Ica(_) | Learner::Pca(_) => {
                dense * outputs
            }
        };
        let steps = self.features.numbers.iter().map(|number| match &number.source {
            Source::Formula(formula) => PER_STEP * formula.0.len(),
            _ => 0,
        });
        10 + dense
            + steps.sum::<usize>()
            + PER_TEXT * self.features.texts.len()
            + products / PRODUCTS_PER_NANOSECOND
    }
}
