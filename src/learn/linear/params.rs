//! The parameters that a request gives to `linear` and `logistic`.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error, Unexpected, Visitor},
};

use crate::{
    learn::Loss,
    problem::{Problem, Result, require},
};

/// Minimises J = mean loss + λ((1 − r) Σθ² / 2 + r Σ|θ|) / m, where m is the rows' total weight.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Linear {
    /// λ. Omitted, it is 0 unless that has no sensible answer; then, as for `"auto"`,
    /// validation chooses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lambda: Option<Lambda>,
    /// r, from 0 (ridge, the default) to 1 (lasso).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l1_ratio: Option<f64>,
    /// Whether to fit θ₀, which is never penalised. The default is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intercept: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub solver: Option<Solver>,
    /// α in θ ← θ − α∇J. Omitted, a safe one is found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub learning_rate: Option<f64>,
    /// Rows in each step of gradient descent; an iteration is then one pass over all rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch_size: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_iterations: Option<usize>,
    /// The fit ends when J is expected to fall by no more than this share. With 0 it runs
    /// exactly `max_iterations`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// The starting θ on the scaled features, intercept first; with three or more classes,
    /// one class after another. The default is zeros.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initial: Option<Vec<f64>>,
    /// How three or more classes are told apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub multiclass: Option<Multiclass>,
}

/// [`Linear`] under the name that it has for classes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Logistic(pub Linear);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Solver {
    /// Gradient descent if `learning_rate` or `batch_size` is given, else the quickest.
    #[default]
    Auto,
    NormalEquation,
    GradientDescent,
    Newton,
    Lbfgs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Multiclass {
    #[default]
    Softmax,
    /// One two-class model for each class. J is the sum of theirs.
    OneVsAll,
}

/// A number, or `"auto"`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lambda {
    Auto,
    Value(f64),
}

impl Lambda {
    pub fn value(self) -> Option<f64> {
        match self {
            Self::Auto => None,
            Self::Value(value) => Some(value),
        }
    }
}

impl Serialize for Lambda {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Auto => serializer.serialize_str("auto"),
            Self::Value(value) => serializer.serialize_f64(value),
        }
    }
}

impl<'de> Deserialize<'de> for Lambda {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LambdaVisitor)
    }
}

struct LambdaVisitor;

impl Visitor<'_> for LambdaVisitor {
    type Value = Lambda;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a number or \"auto\"")
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Lambda, E> {
        Ok(Lambda::Value(value))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Lambda, E> {
        Ok(Lambda::Value(value as f64))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Lambda, E> {
        Ok(Lambda::Value(value as f64))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Lambda, E> {
        match text {
            "auto" => Ok(Lambda::Auto),
            _ => Err(E::invalid_value(Unexpected::Str(text), &self)),
        }
    }
}

impl Linear {
    pub(super) fn check_values(&self) -> Result<()> {
        let within = |most: f64| move |value: f64| (0.0..=most).contains(&value);
        let lambda = self.lambda.and_then(Lambda::value);
        require("params.lambda", lambda, "0 or more, or \"auto\"", within(f64::MAX))?;
        require("params.l1_ratio", self.l1_ratio, "from 0 to 1", within(1.0))?;
        require("params.tolerance", self.tolerance, "from 0 to 1", within(1.0))?;
        let is_positive = |rate: f64| rate > 0.0 && rate.is_finite();
        require("params.learning_rate", self.learning_rate, "above 0", is_positive)?;
        require("params.batch_size", self.batch_size, "at least 1", |size| size >= 1)?;
        let is_bounded = |count| count <= 100_000_000;
        require("params.max_iterations", self.max_iterations, "at most 100000000", is_bounded)?;
        let solver = self.solver.unwrap_or_default();
        if !self.descends() {
            let allowed = "left out unless `solver` is `gradient_descent`";
            require("params.learning_rate", self.learning_rate, allowed, |_| false)?;
            require("params.batch_size", self.batch_size, allowed, |_| false)?;
        }
        if solver == Solver::NormalEquation && self.l1_ratio() > 0.0 {
            let allowed = "another solver when `l1_ratio` is above 0";
            return Err(Problem::invalid("params.solver", "`normal_equation`", allowed));
        }
        Ok(())
    }

    /// The loss that is minimised when the training states this one.
    pub(super) fn loss(&self, stated: Loss) -> Loss {
        match (stated, self.multiclass) {
            (Loss::Softmax { classes }, Some(Multiclass::OneVsAll)) => Loss::OneVsAll { classes },
            _ => stated,
        }
    }

    /// Whether the solver is gradient descent, by name or by its settings.
    pub(super) fn descends(&self) -> bool {
        match self.solver.unwrap_or_default() {
            Solver::Auto => self.learning_rate.is_some() || self.batch_size.is_some(),
            solver => solver == Solver::GradientDescent,
        }
    }

    /// Whether the request is about the steps more than the minimum. Such a fit takes no shortcut
    /// and changes no penalty.
    pub(super) fn is_step_by_step(&self) -> bool {
        self.descends()
            || self.tolerance == Some(0.0)
            || self.max_iterations.is_some_and(|count| count < 20)
    }

    pub(super) fn l1_ratio(&self) -> f64 {
        self.l1_ratio.unwrap_or(0.0)
    }

    pub fn has_intercept(&self) -> bool {
        self.intercept.unwrap_or(true)
    }
}
