//! The public names of algorithms and tasks.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Algorithm)]
pub enum AlgorithmName {
    /// In a request: picks among the supervised algorithms by validation.
    #[default]
    Auto,
    Linear,
    Logistic,
    NeuralNetwork,
    Boosting,
    Forest,
    Svm,
    Kmeans,
    GaussianMixture,
    Ica,
    Pca,
    /// In a model: a weighted mean of `members`, as `auto` makes it.
    Blend,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    #[default]
    Regression,
    Classification,
    Clustering,
    Decomposition,
}

impl AlgorithmName {
    /// The task, where the algorithm has only one.
    pub fn task(self) -> Option<Task> {
        match self {
            Self::Linear => Some(Task::Regression),
            Self::Logistic | Self::Svm => Some(Task::Classification),
            Self::Kmeans | Self::GaussianMixture => Some(Task::Clustering),
            Self::Ica | Self::Pca => Some(Task::Decomposition),
            Self::Auto | Self::NeuralNetwork | Self::Boosting | Self::Forest | Self::Blend => None,
        }
    }
}

impl Task {
    pub fn has_target(self) -> bool {
        matches!(self, Self::Regression | Self::Classification)
    }
}

impl fmt::Display for AlgorithmName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
