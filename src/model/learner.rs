//! The table of algorithms. A new one is a line in it, and an arm in each match that concerns it.

use ndarray::{ArrayViewMut2, ArrayViewMut3};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::AlgorithmName;
use crate::{
    compute::Context,
    features::Encoding,
    fields,
    learn::{
        Algorithm, Block, Fit, Link, Loss, Predictor, Shape, Training,
        decomposition::{Ica, Pca},
        kmeans::KMeans,
        linear::{Linear, Logistic},
        mixture::Mixture,
        network::Network,
        svm::{Kernel, Svm},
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
        #[derive(Clone, Debug)]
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

            pub fn memory(&self, shape: Shape, loss: Option<Loss>) -> u64 {
                match self { $(Self::$name(params) => params.memory(shape, loss),)* }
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

            pub fn loss(&self) -> Option<Loss> {
                match self { $(Self::$name(fitted) => fitted.loss(),)* }
            }

            pub(super) fn link(&self) -> Link {
                match self { $(Self::$name(fitted) => fitted.link(),)* }
            }

            pub fn outputs(&self) -> usize {
                match self { $(Self::$name(fitted) => fitted.outputs(),)* }
            }

            pub(super) fn heap_bytes(&self) -> usize {
                match self { $(Self::$name(fitted) => fitted.heap_bytes(),)* }
            }

            pub fn predict(&self, block: &Block, out: ArrayViewMut2<'_, f64>) {
                match self { $(Self::$name(fitted) => fitted.predict(block, out),)* }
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
