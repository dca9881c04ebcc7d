//! A model: all that predicting needs, and its stored form.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::Value;

use super::{Distribution, Goal, InputSummary, Learner, Task};
use crate::{
    features::{Features, Response},
    problem::{Code, Problem, Result},
    table::{Input, ReadAs},
};

/// The version of the stored form. A change that old files do not survive raises it and adds a
/// migration.
const FORMAT_VERSION: u32 = 1;

/// A deserialised model has been checked in full, so it may come from an untrusted file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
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

    pub fn inputs(&self) -> &[Input] {
        &self.inputs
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

    /// Checks that the parts fit together, so that nothing done with the model panics.
    fn check(&self) -> Result<(), String> {
        let demand = |holds: bool, part: &str| {
            holds.then_some(()).ok_or_else(|| format!("its {part} are not valid"))
        };
        let names: foldhash::HashSet<&str> = self.inputs.iter().map(|input| &*input.name).collect();
        let is_target = |target| names.contains(target);
        demand(!names.is_empty() && names.len() == self.inputs.len(), "inputs")?;
        demand(!self.target().is_some_and(is_target), "inputs")?;
        let mut distributions = self.distributions.iter().enumerate();
        demand(distributions.len() == self.inputs.len(), "distributions")?;
        demand(distributions.all(|(at, shape)| shape.is_valid(at, &self.inputs)), "distributions")?;
        if let Some(classes) = self.goal.classes() {
            let count = classes.values.len();
            let has_sides =
                classes.positive.map_or(count > 2, |positive| count == 2 && positive < 2);
            let is_cell =
                |class: &Value| class.is_string() || class.is_number() || class.is_boolean();
            demand(
                has_sides && classes.shares.len() == count && classes.values.iter().all(is_cell),
                "classes",
            )?;
        }
        if let Goal::Regression { conformal: Some(conformal), .. } = &self.goal {
            demand(conformal.is_valid(), "intervals")?;
        }
        let most_members = if self.task().has_target() { 64 } else { 1 };
        demand((1..=most_members).contains(&self.members.len()), "members")?;
        for member in &self.members {
            demand(member.features.is_valid(&self.inputs), "features")?;
            member.learner.check(member.features.shape()).map_err(|problem| problem.detail)?;
            demand(self.suits(member), "members")?;
        }
        Ok(())
    }

    fn suits(&self, member: &Member) -> bool {
        let (task, outputs) = (self.task(), member.learner.outputs());
        let answers_the_task =
            member.learner.name().task().map_or(task.has_target(), |own| own == task);
        let responds = match member.response {
            Response::Same => true,
            Response::Log { .. } => task == Task::Regression,
            Response::Swapped => self.classes().len() == 2,
        };
        let has_outputs =
            if task.has_target() { outputs == self.goal.baseline().len() } else { outputs > 0 };
        answers_the_task && responds && has_outputs && member.weight > 0.0
    }
}
