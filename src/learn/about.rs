//! What an algorithm says of itself, whatever its parameters.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug)]
pub struct About {
    /// Its name in a heading.
    pub title: &'static str,
    /// A sentence that helps a user to choose.
    pub summary: &'static str,
    pub tasks: &'static [Task],
    pub advice: Option<Advice>,
    /// Whether it fits its training rows almost exactly by design, so that doing so is no fault.
    pub memorises: bool,
    /// Whether it aims at the right class and not at probabilities, and so is judged by its errors.
    pub aims_at_labels: bool,
    /// The plot for which a sample of its rows is stored.
    pub plot: Option<RowPlot>,
    /// Whether it can be given NaN, and whether it can be given sparse features.
    pub reads_gaps: bool,
    pub reads_sparse: bool,
    /// Whether it fits a number under any loss, and not only the squared one.
    pub fits_any_loss: bool,
    /// Whether it keeps to its terms' directions.
    pub can_be_monotone: bool,
}

impl About {
    /// For regression and classification, with no advice, no plot and only dense numbers.
    pub const USUAL: Self = Self {
        title: "",
        summary: "",
        tasks: &[Task::Regression, Task::Classification],
        advice: None,
        memorises: false,
        aims_at_labels: false,
        plot: None,
        reads_gaps: false,
        reads_sparse: false,
        fits_any_loss: false,
        can_be_monotone: false,
    };
}

/// Sentences that tell a user which parameters to change.
#[derive(Clone, Copy, Debug)]
pub struct Advice {
    pub if_underfit: &'static str,
    pub if_overfit: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowPlot {
    /// The cost as a function of the parameters.
    Cost,
    Clusters,
    /// Each component along the rows.
    Signals,
}

/// The form of input that a family of algorithms needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Indicators without the reference level; text and many-levelled categories stay sparse.
    Linear,
    /// Indicators for every level; text through a truncated SVD.
    Dense,
    /// Like `Dense`, balanced so that no column outweighs the others in a distance.
    Distance,
    /// Unscaled numbers with their gaps, and categories as codes.
    Tree,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    #[default]
    Regression,
    Classification,
    Clustering,
    Decomposition,
    Forecast,
    Anomaly,
    Recommend,
}

impl Task {
    pub fn has_target(self) -> bool {
        match self {
            Self::Regression | Self::Classification | Self::Forecast => true,
            Self::Clustering | Self::Decomposition | Self::Anomaly | Self::Recommend => false,
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
