//! The parameters that a request gives to `linear` and `logistic`.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::Value;

use utoipa::{
    PartialSchema, ToSchema,
    openapi::{RefOr, Schema},
};

use crate::{
    learn::{
        Loss, Parameter, Parameters,
        parameters::{Allowed::*, parameters},
    },
    problem::{Problem, Result, require},
};

parameters! {
    /// Minimises J = mean loss + λ((1 − r) Σθ² / 2 + r Σ|θ|) / m, where m is the rows' total weight.
    pub struct Linear {
        /// `auto` takes gradient descent if `learning_rate` or `batch_size` is given, else the quickest.
        solver: Solver = Solver::Auto;
        /// The size of a step of gradient descent, α. By default a safe one is found.
        learning_rate: f64, allow Positive;
        /// The default depends on the solver.
        max_iterations: usize, label "Most iterations", allow Between(0, 100_000_000);
        /// More makes a simpler model, and `auto` chooses it by validation. The default is 0 where
        /// that has an answer.
        lambda: Lambda, label "Penalty λ";
        /// 0 is ridge, 1 is lasso.
        l1_ratio: f64 = 0.0, label "L1 share", allow Between(0, 1);
        /// Rows for each step of gradient descent; by default all.
        batch_size: usize, allow AtLeast(1);
        /// Stops when the cost is expected to fall by no more than this share. 0 runs every iteration.
        tolerance: f64, allow Between(0, 1);
        /// On the scaled features, the intercept first, and one class after another. By default zeros,
        /// but under a `loss` other than `squared` the intercept starts at the mean target.
        initial: Vec<f64>, label "Starting θ";
        /// Whether to fit a constant term, which is never penalised.
        intercept: bool = true;
        /// How three or more classes are told apart.
        multiclass: Multiclass = Multiclass::Softmax, label "Many classes";
    }
}

/// [`Linear`] under the name that it has for classes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Logistic(pub Linear);

impl Parameters for Logistic {
    fn describe() -> Vec<Parameter> {
        Linear::describe()
    }

    fn check_ranges(&self) -> Result<()> {
        self.0.check_ranges()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Solver {
    Auto,
    NormalEquation,
    GradientDescent,
    Newton,
    Lbfgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Multiclass {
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

impl PartialSchema for Lambda {
    fn schema() -> RefOr<Schema> {
        let either = serde_json::json!({"oneOf": [{"type": "number"}, {"type": "string", "enum": ["auto"]}]});
        serde_json::from_value(either).expect("it is a schema")
    }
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
        match Value::deserialize(deserializer)? {
            word if word == "auto" => Ok(Self::Auto),
            other => other.as_f64().map(Self::Value).ok_or_else(|| {
                D::Error::custom(format_args!("{other}, expected a number or \"auto\""))
            }),
        }
    }
}

impl Linear {
    pub(super) fn check_values(&self) -> Result<()> {
        self.check_ranges()?;
        let lambda = self.lambda.and_then(Lambda::value);
        require("params.lambda", lambda, "0 or more, or \"auto\"", |it| AtLeast(0).contains(it))?;
        let solver = self.solver();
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
        match self.solver() {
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
}
