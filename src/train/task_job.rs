//! What a task offers when it runs its own job, in place of the steps from `plan` to `review`.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    compare::Comparison,
    examples::DescribedTable,
    plan::Outline,
    prepared::Inputs,
    report::Scores,
    request::Request,
    review::Trained,
    scoring::{self, Drift, ReadParts, Verdict},
};
use crate::{
    compute::Context,
    fields,
    learn::Parameters,
    model::{AlgorithmName, Model, Task},
    problem::{Result, Warning},
    table::{Description, Input},
};

pub trait TaskJob: Sync {
    fn task(&self) -> Task;

    /// The fields of a request that tasks without a job of their own refuse.
    fn own_fields(&self) -> &'static [&'static str];

    /// The fields of those other tasks that it takes too, such as `target`.
    fn shared_fields(&self) -> &'static [&'static str];

    /// Those that a request may name, besides `auto`.
    fn algorithms(&self) -> &'static [AlgorithmName];

    /// Refuses whatever can be refused without a pass over the rows. The request has only fields
    /// and an algorithm that the task takes.
    fn check(
        &self,
        request: &Request,
        dataset: &Description,
        validation: Option<&Description>,
        threads: usize,
    ) -> Result<Outline>;

    /// As [`Self::check`], but with the rows at hand. A worker reserves memory by it.
    fn outline(&self, inputs: Inputs<'_>, threads: usize) -> Result<Outline> {
        let validation = inputs.validation.map(|other| other.description);
        self.check(inputs.request, inputs.dataset.description, validation, threads)
    }

    /// `context` has the request's seed and deadline.
    fn train(&self, inputs: Inputs<'_>, context: &Context) -> Result<Trained>;

    /// Both versions' losses on rows that neither has learnt from. A problem says why there are none.
    fn compare(
        &self,
        inputs: Inputs<'_>,
        trained: &Trained,
        current: &Model,
        learnt_from: Option<DescribedTable<'_>>,
        context: &Context,
    ) -> Result<Comparison>;

    /// Whether `new` knows of later times than `current`, which decides between equal losses.
    fn is_fresher(&self, _new: &Model, _current: &Model) -> bool {
        false
    }

    /// False for a model that has nothing to be scored against.
    fn can_evaluate(&self, _model: &Model) -> bool {
        true
    }

    /// The columns of the tables that [`Self::evaluate`] is given.
    fn evaluation_inputs(&self, model: &Model) -> Result<Vec<Input>> {
        scoring::evaluation_inputs(model)
    }

    /// `validated` are the model's scores on held-out rows, if it has any.
    fn evaluate(
        &self,
        model: &Model,
        validated: Option<&Scores>,
        context: &Context,
        read: &mut ReadParts<'_>,
    ) -> Result<Assessment>;
}

/// How a model does on new rows.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub verdict: Verdict,
    pub metrics: Scores,
    pub baseline: Scores,
    pub drift: Vec<Drift>,
    pub warnings: Vec<Warning>,
}

/// Reads and checks a request's `params`.
pub fn parse_params<P: Parameters + DeserializeOwned>(request: &Request) -> Result<P> {
    let params: P =
        fields::parse(Value::Object(request.params.clone().unwrap_or_default()), "params")?;
    params.check_ranges().map(|()| params)
}
