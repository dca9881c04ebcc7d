//! Whether the parts of a model from an untrusted file fit together.

use super::{Classes, Goal, Member, Model, Task};
use crate::{
    features::{Features, Layout, Response, are_distinct},
    learn::Loss,
    table::{ColumnType, Input},
};

impl Model {
    /// Nothing that is done with a model that passes can panic.
    pub(super) fn check(&self) -> Result<(), String> {
        let demand = |holds: bool, fault: &str| holds.then_some(()).ok_or_else(|| fault.to_owned());
        let names = || self.inputs.iter().map(|input| &*input.name).chain(self.target());
        demand(!self.inputs.is_empty(), "it has no inputs")?;
        demand(
            names().all(is_column_name),
            "an input or the target has a name that no column can",
        )?;
        demand(are_distinct(names()), "two of its inputs and target have the same name")?;
        let mut distributions = self.distributions.iter().enumerate();
        let own = self.goal.task_model();
        demand(
            (distributions.len() == self.inputs.len() || distributions.len() == 0 && own.is_some())
                && distributions.all(|(at, shape)| shape.is_valid(at, &self.inputs)),
            "its distributions do not fit its inputs",
        )?;
        demand(self.ranges.is_valid(&self.inputs), "its ranges do not fit its inputs")?;
        if let Some(own) = own {
            demand(self.members.is_empty(), "its task has no members")?;
            return own.check(&self.inputs);
        }
        demand(self.goal.classes().is_none_or(Classes::is_valid), "its classes are not valid")?;
        if let Goal::Regression { conformal: Some(conformal), .. } = &self.goal {
            demand(conformal.is_valid(), "its intervals are not valid")?;
        }
        demand(self.goal.loss().is_none_or(Loss::is_valid), "its loss is not valid")?;
        let is_number =
            |at| self.inputs.get(at).is_some_and(|it: &Input| it.kind == ColumnType::Number);
        demand(self.goal.exposure().is_none_or(is_number), "its exposure is not a number input")?;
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
        weights().all(|weight| weight > 0.0) && (weights().sum::<f64>() - 1.0).abs() < 1e-9
    }

    fn is_answered_by(&self, member: &Member) -> bool {
        let (task, classes) = (self.task(), self.classes().len());
        let has_the_task =
            member.learner.name().task().map_or(task.has_target(), |own| own == task);
        let responds = match member.response {
            Response::Same => true,
            Response::Log { factor, .. } => task == Task::Regression && factor > 0.0,
            Response::LogLink { .. } => self.goal.loss().is_some_and(Loss::has_log_link),
            Response::Swapped => classes == 2,
        };
        let has_outputs = member.learner.loss().and_then(Loss::classes)
            == Some(classes).filter(|&count| count > 0);
        has_the_task && responds && has_outputs && member.learner.suits_its_algorithm()
    }
}

impl Member {
    fn reads_its_features(&self) -> bool {
        let Features { numbers, categories, .. } = &self.features;
        let has_nan = numbers.iter().any(|number| number.fill.is_none())
            || categories.iter().any(|category| category.layout == Layout::Codes);
        let has_sparse = self.features.shape().sparse > 0;
        let about = self.learner.name().about();
        about.is_some_and(|about| {
            (about.reads_gaps || !has_nan) && (about.reads_sparse || !has_sparse)
        })
    }
}

fn is_column_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(char::is_control)
}
