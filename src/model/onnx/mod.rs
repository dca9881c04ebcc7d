//! A model as an ONNX file: one graph from the raw named columns to the predictions.
//!
//! `docs/export.md` describes its inputs and outputs.

mod features;
mod graph;
mod learners;
mod proto;
mod trees;

use prost::Message;
use serde_json::{Value, json};

use self::{
    features::GraphInputs,
    graph::{Graph, ML_DOMAIN, Tensor},
    proto::{Constant, Element, OperatorSet, Property},
};
use super::{Classes, Goal, Learner, Member, Model, class_name};
use crate::{
    features::Response,
    problem::{Code, Problem, Result},
    table::{ColumnType, Input},
};

/// Old enough for any runtime since 2022, and the first to give trees thresholds in doubles.
const IR_VERSION: i64 = 8;
const OPERATOR_SETS: [(&str, i64); 2] = [("", 17), (ML_DOMAIN, 3)];

impl Model {
    /// `name` becomes the graph's.
    pub fn to_onnx(&self, name: &str) -> Result<Vec<u8>> {
        if self.goal.task_model().is_some() {
            let detail = format!(
                "A model for {} has no form in ONNX. Export it in the format `fitd`.",
                self.task()
            );
            return Err(Problem::new(Code::UnsuitableData, detail).in_field("format"));
        }
        refuse_text_and_dates(&self.inputs)?;
        let graph = Graph::new(name, &self.inputs);
        let columns = GraphInputs::new(&graph, self)?;
        let mut total = weighted_outputs(&graph, &columns, &self.members[0])?;
        for member in &self.members[1..] {
            total = total + weighted_outputs(&graph, &columns, member)?;
        }
        if let Some(power) = self.goal.classes().and_then(|classes| classes.sharpness) {
            total = total.with("Pow", graph.row(&[power]));
            total = total / total.reduce("ReduceL1");
        }
        if let Goal::Regression { never_negative: true, .. } = self.goal {
            total = total.at_least(0.0);
        }
        if let Some(input) = self.goal.exposure() {
            total = total * columns.exposure(input);
        }
        self.write_answers(total);
        let operator_set =
            |(domain, version): (&str, i64)| OperatorSet { domain: domain.to_owned(), version };
        let file = proto::Model {
            ir_version: IR_VERSION,
            producer_name: env!("CARGO_PKG_NAME").to_owned(),
            producer_version: env!("CARGO_PKG_VERSION").to_owned(),
            graph: graph.into_bytes()?,
            opset_import: OPERATOR_SETS.map(operator_set).into(),
            metadata_props: self.properties(),
        };
        Ok(file.encode_to_vec())
    }

    /// Names the graph's outputs like the lists of a reply.
    fn write_answers(&self, outputs: Tensor<'_>) {
        let (graph, learner) = (outputs.graph, &self.members[0].learner);
        let predictions = |list, element| graph.output("predictions", list, element, None);
        let probabilities =
            |rows, count| graph.output("probabilities", rows, Element::Double, Some(count));
        match (&self.goal, learner) {
            (Goal::Regression { .. }, _) => {
                predictions(outputs.into_list(), Element::Double);
            }
            (Goal::Classification { classes, .. }, _) => {
                let (values, element) = class_values(&classes.values);
                let decided = graph.constant(values).with("Gather", decide(classes, outputs));
                predictions(decided, element);
                probabilities(outputs, classes.values.len());
            }
            (Goal::Clustering, Learner::GaussianMixture(mixture)) => {
                let memberships = outputs.columns(0..mixture.k());
                predictions(memberships.position("ArgMax"), Element::Int64);
                probabilities(memberships, mixture.k());
                let log_density = outputs.columns([mixture.k()]).into_list();
                graph.output("log_density", log_density, Element::Double, None);
            }
            (Goal::Clustering, _) => predictions(outputs.position("ArgMin"), Element::Int64),
            (Goal::Forecast(_) | Goal::Anomaly(_) | Goal::Recommend(_), _) => {
                unreachable!("it has no form in ONNX")
            }
            (Goal::Decomposition, _) => {
                graph.output("predictions", outputs, Element::Double, Some(learner.outputs()));
            }
        }
    }

    /// What a program needs to make sense of the outputs.
    fn properties(&self) -> Vec<Property> {
        let classes = self.goal.classes().map(|classes| json!(classes.values).to_string());
        let properties = [
            ("task", Some(self.task().to_string())),
            ("target", self.target().map(str::to_owned)),
            ("classes", classes),
        ];
        let property = |(key, value): (&str, _)| Some(Property { key: key.into(), value: value? });
        properties.into_iter().filter_map(property).collect()
    }
}

fn refuse_text_and_dates(inputs: &[Input]) -> Result<()> {
    const MOST_NAMED: usize = 20;
    let mut refused = inputs.iter().filter_map(|input| match input.kind {
        ColumnType::Text => Some((&input.name, "text")),
        ColumnType::Datetime => Some((&input.name, "dates")),
        ColumnType::Number | ColumnType::Category => None,
    });
    let Some((first, _)) = refused.clone().next() else { return Ok(()) };
    let named = refused.by_ref().take(MOST_NAMED).map(|(name, kind)| format!("`{name}` ({kind})"));
    let named = named.collect::<Vec<_>>().join(", ");
    let more = if refused.next().is_some() { " and more" } else { "" };
    let detail = format!(
        "ONNX has no form for the features that are made from {named}{more}. Train without such \
         columns (`exclude`), or export with `format=fitd`."
    );
    Err(Problem::new(Code::UnsuitableData, detail).in_field("format").in_column(first))
}

/// A member's part of the model's outputs.
fn weighted_outputs<'g>(
    graph: &'g Graph<'g>,
    columns: &GraphInputs<'g>,
    member: &Member,
) -> Result<Tensor<'g>> {
    let outputs = learners::outputs(graph, member, &columns.encode(&member.features)?)?;
    let outputs = match member.response {
        Response::Same => outputs,
        Response::Log { shift, ceiling, factor } => {
            at_most(outputs.apply("Exp") * factor - shift, ceiling)
        }
        Response::LogLink { ceiling } => at_most(outputs.apply("Exp"), ceiling),
        Response::Swapped => outputs.columns([1, 0]),
    };
    graph.check_room(0)?;
    Ok(if member.weight == 1.0 { outputs } else { outputs * member.weight })
}

fn at_most(values: Tensor<'_>, ceiling: Option<f64>) -> Tensor<'_> {
    ceiling.map_or(values, |ceiling| values.at_most(ceiling))
}

/// A list of positions in the classes; see [`Classes::decide`].
fn decide<'g>(classes: &Classes, probabilities: Tensor<'g>) -> Tensor<'g> {
    let Some(positive) = classes.positive else { return probabilities.position("ArgMax") };
    let threshold = probabilities.graph.row(&[classes.threshold]);
    let is_second = if positive == 1 { "GreaterOrEqual" } else { "Less" };
    probabilities.columns([positive]).with(is_second, threshold).cast(Element::Int64).into_list()
}

/// The classes in the narrowest type that holds them all as they stood in the data.
fn class_values(classes: &[Value]) -> (Constant, Element) {
    fn all<T: bytemuck::NoUninit>(
        classes: &[Value],
        element: Element,
        read: fn(&Value) -> Option<T>,
    ) -> Option<(Constant, Element)> {
        let values: Vec<T> = classes.iter().map(read).collect::<Option<_>>()?;
        Some((Constant::list(element, &values), element))
    }
    let names = || classes.iter().map(|class| class_name(class).into_owned()).collect();
    all(classes, Element::Int64, Value::as_i64)
        .or_else(|| all(classes, Element::Double, Value::as_f64))
        .or_else(|| all(classes, Element::Bool, Value::as_bool))
        .unwrap_or_else(|| (Constant::strings(names()), Element::String))
}
