//! A model's scores on some rows, as users see them.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

macro_rules! scores {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// A figure that does not apply is left out; one that is undefined is `null`.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
        pub struct Scores {
            /// The rows that were scored.
            pub rows: usize,
            $(
                $(#[$doc])*
                #[serde(default, skip_serializing_if = "Option::is_none")]
                #[serde(deserialize_with = "null_as_nan")]
                pub $name: Option<f64>,
            )*
            /// Counts of rows: one list per actual class, by predicted class.
            #[serde(default, skip_serializing_if = "Vec::is_empty")]
            pub confusion: Vec<Vec<u64>>,
            #[serde(default, skip_serializing_if = "Vec::is_empty")]
            pub per_class: Vec<ClassScores>,
        }
    };
}

scores! {
    /// What the model was fitted and is judged by: the RMSE, mean absolute error, mean pinball loss,
    /// mean deviance or log loss. For anomalies it is 1 less `auc`, and for recommendations without
    /// ratings 1 less `ndcg`.
    loss,
    rmse,
    mae,
    r2,
    /// For forecasts, and then also `loss`: each series' mean absolute error over that of repeating
    /// the last season in its history, averaged over the series.
    mase,
    /// The weighted error: the sum of the absolute errors over that of the absolute values.
    wape,
    /// The same with the errors' signs. Above 0, the forecasts were too high.
    bias,
    /// The share of the values that lay within their 90% interval.
    within_interval,
    accuracy,
    /// The mean of the classes' recalls.
    balanced_accuracy,
    log_loss,
    /// The area under the ROC curve. Like `pr_auc`, `precision`, `recall` and `f1`, it is the
    /// positive class's, or the mean over more than two classes.
    auc,
    /// The area under the precision-recall curve, as average precision.
    pr_auc,
    /// For recommendations: the discounted gain of a user's top ten, over the best possible one.
    /// `precision` and `recall` are then those of the top ten too.
    ndcg,
    /// The share of users whose top ten has a held-out item.
    hit_rate,
    /// The share of the items that are in some user's top ten.
    coverage,
    precision,
    recall,
    f1,
    /// For anomalies: the share of the rows that are flagged, and the number of known cases.
    flagged,
    cases,
    /// With `costs`: what the mistakes cost for each row, on average.
    expected_cost,
    /// The sum of squared distances to the centres, on the scaled features.
    inertia,
    /// The sum over all rows, in the data's units.
    log_likelihood,
    /// The share of the scaled features' variance that the components keep.
    explained_variance_ratio,
}

/// An undefined figure is NaN here and `null` in JSON, and must stay so when read back.
fn null_as_nan<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    Ok(Option::deserialize(deserializer)?.or(Some(f64::NAN)))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClassScores {
    pub class: Value,
    pub rows: u64,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
    pub auc: Option<f64>,
    pub pr_auc: Option<f64>,
}
