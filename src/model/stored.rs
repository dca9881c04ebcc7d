//! A model: all that predicting needs, and its stored form.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::Value;

use super::{Classes, Distribution, Goal, InputSummary, Learner, Task};
use crate::{
    features::{Features, Layout, Response, are_distinct},
    learn::linear::Link,
    problem::{Code, Problem, Result},
    table::{Input, MAX_COLUMNS, MAX_NAME_BYTES, ReadAs},
};

/// The version of the stored form. A change that old files do not survive raises it and adds a
/// migration.
const FORMAT_VERSION: u32 = 1;

const MOST_MEMBERS: usize = 64;
/// As many as the longest URL can declare.
const MOST_GAP_VALUES: usize = 1 << 15;

/// A deserialised model has been checked in full, so it may come from an untrusted file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Model {
    pub format_version: FormatVersion,
    pub inputs: Vec<Input>,
    /// How the training file was read; it settles what is ambiguous in a file to be scored.
    pub read_as: ReadAs,
    pub goal: Goal,
    /// The model's outputs are the weighted sum of theirs. Only a blend has several.
    pub members: Vec<Member>,
    /// One per input.
    pub distributions: Vec<Distribution>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub weight: f64,
    pub features: Features,
    pub response: Response,
    pub learner: Learner,
}

/// Written first, so that a newer file is refused for its version and not for its fields.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
pub struct FormatVersion;

impl From<FormatVersion> for u32 {
    fn from(_: FormatVersion) -> Self {
        FORMAT_VERSION
    }
}

impl TryFrom<u32> for FormatVersion {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        (version == FORMAT_VERSION).then_some(Self).ok_or_else(|| {
            format!("its format version is {version}, but this fitd reads {FORMAT_VERSION}")
        })
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let model = Self::deserialize(deserializer)?;
        model.check().map_err(D::Error::custom)?;
        Ok(model)
    }
}

impl Model {
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a model has only string keys")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|error| {
            Problem::new(Code::UnreadableFile, format!("The model cannot be read: {error}."))
        })
    }

    pub fn task(&self) -> Task {
        self.goal.task()
    }

    pub fn target(&self) -> Option<&str> {
        self.goal.target()
    }

    /// Empty unless the model classifies.
    pub fn classes(&self) -> &[Value] {
        self.goal.classes().map_or(&[], |classes| &classes.values)
    }

    pub fn input_summaries(&self) -> Vec<InputSummary> {
        self.distributions
            .iter()
            .zip(&self.inputs)
            .map(|(shape, input)| shape.summary(input))
            .collect()
    }

    /// Checks that the parts fit together, and that none is larger than training can make it, so
    /// that nothing done with the model panics or runs away.
    fn check(&self) -> Result<(), String> {
        let demand = |holds: bool, fault: &str| holds.then_some(()).ok_or_else(|| fault.to_owned());
        let names = || self.inputs.iter().map(|input| &*input.name).chain(self.target());
        demand(
            (1..=MAX_COLUMNS).contains(&self.inputs.len()),
            "it has no inputs, or more than a table can",
        )?;
        demand(
            names().all(is_column_name),
            "an input or the target has a name that no column can",
        )?;
        demand(are_distinct(names()), "two of its inputs and target have the same name")?;
        demand(self.read_as.missing.len() <= MOST_GAP_VALUES, "`read_as.missing` is too long")?;
        let mut distributions = self.distributions.iter().enumerate();
        demand(
            distributions.len() == self.inputs.len()
                && distributions.all(|(at, shape)| shape.is_valid(at, &self.inputs)),
            "its distributions do not fit its inputs",
        )?;
        demand(self.goal.classes().is_none_or(Classes::is_valid), "its classes are not valid")?;
        if let Goal::Regression { conformal: Some(conformal), .. } = &self.goal {
            demand(conformal.is_valid(), "its intervals are not valid")?;
        }
        demand(self.has_valid_weights(), "its members' number or weights are not valid")?;
        for member in &self.members {
            demand(member.features.is_valid(&self.inputs), "its features are not valid")?;
            let checked = member.learner.check(member.features.shape());
            checked.map_err(|problem| problem.detail.trim_end_matches('.').to_owned())?;
            demand(self.is_answered_by(member), "a member does not answer its goal")?;
            demand(member.reads_its_features(), "a member's features do not suit its learner")?;
        }
        Ok(())
    }

    fn has_valid_weights(&self) -> bool {
        let weights = || self.members.iter().map(|member| member.weight);
        if !self.task().has_target() {
            return weights().eq([1.0]);
        }
        self.members.len() <= MOST_MEMBERS
            && weights().all(|weight| weight > 0.0)
            && (weights().sum::<f64>() - 1.0).abs() < 1e-9
    }

    fn is_answered_by(&self, member: &Member) -> bool {
        let (task, classes) = (self.task(), self.classes().len());
        let has_the_task =
            member.learner.name().task().map_or(task.has_target(), |own| own == task);
        let responds = match member.response {
            Response::Same => true,
            Response::Log { .. } => task == Task::Regression,
            Response::Swapped => classes == 2,
        };
        let has_outputs = match &member.learner {
            Learner::Linear(line) => line.link == Link::Identity,
            Learner::Logistic(line) => {
                member.learner.outputs() == classes && (line.link == Link::Logit) == (classes == 2)
            }
            Learner::NeuralNetwork(network) => network.classes == classes,
            Learner::Boosting(trees) => trees.classes == classes && trees.log_odds == (classes > 0),
            Learner::Forest(trees) => trees.classes == classes && !trees.log_odds,
            Learner::Svm(svm) => svm.classes == classes,
            Learner::Kmeans(_)
            | Learner::GaussianMixture(_)
            | Learner::Ica(_)
            | Learner::Pca(_) => true,
        };
        has_the_task && responds && has_outputs
    }
}

impl Member {
    /// Only trees can be given NaN, and only linear boundaries read sparse features.
    fn reads_its_features(&self) -> bool {
        let Features { numbers, categories, .. } = &self.features;
        let has_nan = numbers.iter().any(|number| number.fill.is_none())
            || categories.iter().any(|category| category.layout == Layout::Codes);
        let has_sparse = self.features.shape().sparse > 0;
        match self.learner {
            Learner::Boosting(_) | Learner::Forest(_) => !has_sparse,
            Learner::Linear(_) | Learner::Logistic(_) | Learner::Svm(_) => !has_nan,
            _ => !has_nan && !has_sparse,
        }
    }
}

/// A repeated name has a suffix beyond the limit.
fn is_column_name(name: &str) -> bool {
    (1..=2 * MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control)
}
