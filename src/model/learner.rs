//! The table of algorithms. A new one is a line in it, which also gives its public name.

use std::{
    fmt,
    ops::{Deref, DerefMut},
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    compute::Context,
    fields,
    learn::{
        About, Algorithm, Encoding, Fit, Loss, Parameter, Predictor, Shape, Task, Training,
        anomaly::{IsolationForest, NearestNeighbours},
        decomposition::{Ica, Pca},
        forecast::{ExponentialSmoothing, Intermittent, MultiSeasonal, SeasonalNaive, Theta},
        kmeans::KMeans,
        linear::{Linear, Logistic},
        mixture::Mixture,
        network::Network,
        recommend::{Factorisation, ItemSimilarity, Popular},
        svm::Svm,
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
    ($($name:ident = $params:ty,)* ; $($own:ident = $own_params:ty,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        #[schema(as = Algorithm)]
        pub enum AlgorithmName {
            /// In a request: picks among the supervised algorithms by validation.
            #[default]
            Auto,
            $($name,)*
            $($own,)*
            /// In a model: a weighted mean of `members`, as `auto` makes it.
            Blend,
        }

        impl AlgorithmName {
            /// Those that a request may name.
            pub const ALL: &[Self] = &[Self::Auto, $(Self::$name,)* $(Self::$own,)*];

            /// `None` for `auto` and a blend, which are not one algorithm.
            pub fn about(self) -> Option<&'static About> {
                match self {
                    $(Self::$name => Some(&<$params>::ABOUT),)*
                    $(Self::$own => Some(&<$own_params>::ABOUT),)*
                    Self::Auto | Self::Blend => None,
                }
            }

            pub fn parameters(self) -> Vec<Parameter> {
                match self {
                    $(Self::$name => <$params>::parameters(),)*
                    $(Self::$own => <$own_params as crate::learn::Parameters>::describe(),)*
                    Self::Auto | Self::Blend => Vec::new(),
                }
            }
        }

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

            pub fn encoding(&self) -> Encoding {
                match self { $(Self::$name(params) => params.encoding(),)* }
            }

            pub fn has_intercept(&self) -> bool {
                match self { $(Self::$name(params) => params.has_intercept(),)* }
            }

            pub fn stops_early(&self) -> bool {
                match self { $(Self::$name(params) => params.stops_early(),)* }
            }

            pub fn check_rows(&self, rows: usize) -> Result<()> {
                match self { $(Self::$name(params) => params.check_rows(rows),)* }
            }

            pub fn check_loss(&self, loss: Loss, is_monotone: bool) -> Result<()> {
                match self { $(Self::$name(params) => params.check_loss(loss, is_monotone),)* }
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

            pub(super) fn suits_its_algorithm(&self) -> bool {
                match self { $(Self::$name(fitted) => <$params>::could_make(fitted),)* }
            }

            pub(super) fn products_per_row(&self, dense: usize) -> usize {
                match self { $(Self::$name(fitted) => <$params>::products_per_row(fitted, dense),)* }
            }
        }

        impl Deref for Learner {
            type Target = dyn Predictor;

            fn deref(&self) -> &Self::Target {
                match self { $(Self::$name(fitted) => fitted,)* }
            }
        }

        impl DerefMut for Learner {
            fn deref_mut(&mut self) -> &mut Self::Target {
                match self { $(Self::$name(fitted) => fitted,)* }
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
    ;
    // These belong to tasks that run their own job. Each has parameters and a constant `ABOUT`.
    SeasonalNaive = SeasonalNaive,
    ExponentialSmoothing = ExponentialSmoothing,
    Theta = Theta,
    MultiSeasonal = MultiSeasonal,
    Intermittent = Intermittent,
    IsolationForest = IsolationForest,
    NearestNeighbours = NearestNeighbours,
    Factorisation = Factorisation,
    ItemSimilarity = ItemSimilarity,
    Popular = Popular,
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

impl AlgorithmName {
    /// Those that something is true of, and `auto`, as a message lists them.
    pub fn listed(suits: impl Fn(&About) -> bool) -> String {
        let named = Self::ALL.iter().filter(|name| name.about().is_some_and(&suits));
        format!("{} or `auto`", Vec::from_iter(named.map(|name| format!("`{name}`"))).join(", "))
    }

    /// The task, where the algorithm has only one.
    pub fn task(self) -> Option<Task> {
        if let &[task] = self.about()?.tasks { Some(task) } else { None }
    }
}

impl fmt::Display for AlgorithmName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Params {
    /// As a request would give them.
    pub fn to_map(&self) -> Map<String, Value> {
        match serde_json::to_value(self).map(|mut tagged| tagged["params"].take()) {
            Ok(Value::Object(params)) => params,
            _ => unreachable!("parameters are a struct"),
        }
    }
}
