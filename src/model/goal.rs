//! What a model's outputs mean.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use super::{AnomalyModel, Conformal, RecommendModel, Task, TaskModel, forecast::Forecaster};
use crate::{features::are_distinct, learn::Loss};

pub const MOST_CLASSES: u64 = 1000;

#[derive(Clone, Debug)]
pub enum Goal {
    Regression {
        target: String,
        loss: Loss,
        /// The position of the input that multiplies the members' outputs, which are then rates.
        exposure: Option<usize>,
        /// The best constant under the loss, which is the baseline's prediction or rate.
        constant: f64,
        /// Whether predictions and intervals stop at 0.
        never_negative: bool,
        /// From held-out rows. Least squares has exact intervals instead.
        conformal: Option<Conformal>,
    },
    Classification {
        target: String,
        classes: Classes,
    },
    Clustering,
    Decomposition,
    Forecast(Arc<Forecaster>),
    Anomaly(Arc<AnomalyModel>),
    Recommend(Arc<RecommendModel>),
}

#[derive(Clone, Debug, Default)]
pub struct Classes {
    /// As they stood in the data, sorted.
    pub values: Vec<Value>,
    /// Their shares of the training rows, which are the baseline's probabilities.
    pub shares: Vec<f64>,
    /// Set when there are two.
    pub positive: Option<usize>,
    /// The probability from which the positive class is predicted.
    pub threshold: f64,
    /// The power that calibrates the members' mean probabilities; above 1 it makes them surer.
    pub sharpness: Option<f64>,
    pub(super) spellings: OnceLock<Vec<Spelling>>,
}

/// A class's JSON, made once since every reply repeats it.
#[derive(Clone, Debug)]
pub(super) struct Spelling {
    pub value: String,
    pub key: String,
}

/// A class as text: a key of `probabilities`, or a cell.
pub fn class_name(class: &Value) -> Cow<'_, str> {
    class.as_str().map_or_else(|| class.to_string().into(), Cow::Borrowed)
}

impl Classes {
    pub fn new(
        values: Vec<Value>,
        shares: Vec<f64>,
        positive: Option<usize>,
        threshold: f64,
    ) -> Self {
        Self { values, shares, positive, threshold, sharpness: None, spellings: OnceLock::new() }
    }

    /// The position of the class that these probabilities predict.
    #[inline]
    pub fn decide(&self, probabilities: &[f64], threshold: f64) -> usize {
        match self.positive {
            Some(positive) if probabilities[positive] >= threshold => positive,
            Some(positive) => 1 - positive,
            None => most_likely(probabilities),
        }
    }

    /// Turns the members' mean probabilities for one row into the model's.
    #[inline]
    pub fn calibrate(&self, probabilities: &mut [f64]) {
        self.sharpness.into_iter().for_each(|power| sharpen(probabilities, power));
    }

    pub(super) fn is_valid(&self) -> bool {
        let count = self.values.len();
        let is_cell = |class: &Value| class.is_string() || class.is_number() || class.is_boolean();
        self.positive.map_or(count > 2, |positive| count == 2 && positive < 2)
            && self.values.iter().all(is_cell)
            && are_distinct(self.values.iter().map(class_name))
            && self.shares.len() == count
            && self.sharpness.is_none_or(|power| (0.1..=10.0).contains(&power))
            && self.shares.iter().chain([&self.threshold]).all(|p| (0.0..=1.0).contains(p))
    }

    pub(super) fn spellings(&self) -> &[Spelling] {
        let spell = |class: &Value| Spelling {
            value: class.to_string(),
            key: format!("{}:", Value::from(class_name(class))),
        };
        self.spellings.get_or_init(|| self.values.iter().map(spell).collect())
    }
}

/// Raises probabilities to a power, and makes them add up to 1 again.
pub fn sharpen(probabilities: &mut [f64], power: f64) {
    probabilities.iter_mut().for_each(|p| *p = p.powf(power));
    let total: f64 = probabilities.iter().sum();
    probabilities.iter_mut().for_each(|p| *p /= total);
}

/// The first of the largest.
pub fn most_likely(probabilities: &[f64]) -> usize {
    let better = |best: usize, next: usize| {
        if probabilities[next] > probabilities[best] { next } else { best }
    };
    (1..probabilities.len()).fold(0, better)
}

impl Goal {
    pub fn task(&self) -> Task {
        match self {
            Self::Regression { .. } => Task::Regression,
            Self::Classification { .. } => Task::Classification,
            Self::Clustering => Task::Clustering,
            Self::Decomposition => Task::Decomposition,
            Self::Forecast(_) => Task::Forecast,
            Self::Anomaly(_) => Task::Anomaly,
            Self::Recommend(_) => Task::Recommend,
        }
    }

    /// The task's own model, which answers in place of members.
    #[inline]
    pub fn task_model(&self) -> Option<&dyn TaskModel> {
        match self {
            Self::Forecast(own) => Some(&**own),
            Self::Anomaly(own) => Some(&**own),
            Self::Recommend(own) => Some(&**own),
            _ => None,
        }
    }

    pub fn recommender(&self) -> Option<&RecommendModel> {
        if let Self::Recommend(own) = self { Some(own) } else { None }
    }

    pub fn target(&self) -> Option<&str> {
        match self {
            Self::Regression { target, .. } | Self::Classification { target, .. } => Some(target),
            _ => self.task_model()?.target(),
        }
    }

    /// What the members were fitted and are judged by; `None` without a target or members.
    pub fn loss(&self) -> Option<Loss> {
        match self {
            Self::Regression { loss, .. } => Some(*loss),
            Self::Classification { classes, .. } => Some(Loss::log(classes.values.len())),
            _ => None,
        }
    }

    pub fn classes(&self) -> Option<&Classes> {
        if let Self::Classification { classes, .. } = self { Some(classes) } else { None }
    }

    /// The outputs of a model that ignores the features, before any exposure; empty without a target.
    pub fn baseline(&self) -> &[f64] {
        match self {
            Self::Regression { constant, .. } => std::slice::from_ref(constant),
            Self::Classification { classes, .. } => &classes.shares,
            _ => &[],
        }
    }

    /// Raises a prediction or an interval's end to 0 if the target is never negative.
    #[inline]
    pub fn floor(&self, value: f64) -> f64 {
        let never_negative = matches!(self, Self::Regression { never_negative: true, .. });
        if never_negative && value < 0.0 { 0.0 } else { value }
    }
}
