//! Refusing a `monotone` that the served model could not keep to.

use super::Plan;
use crate::{
    learn::Loss,
    model::AlgorithmName,
    problem::{Code, Problem, Result},
    table::ColumnType,
};

pub fn check(plan: &Plan<'_>) -> Result<()> {
    let (request, algorithm) = (plan.request, plan.request.algorithm());
    let Some(directions) = request.monotone.as_ref().filter(|_| plan.is_monotone()) else {
        return Ok(());
    };
    let refusal = |detail: String| Problem::new(Code::InvalidField, detail).in_field("monotone");
    if plan.rules.loss().map(Loss::scores) != Some(1) {
        let detail = "`monotone` needs one prediction that can rise or fall: a number, or the \
                      probability of the positive one of two classes.";
        return Err(refusal(detail.to_owned()));
    }
    if algorithm.about().is_some_and(|about| !about.can_be_monotone) {
        let task = plan.rules.task();
        let others = AlgorithmName::listed(|it| it.can_be_monotone && it.tasks.contains(&task));
        return Err(refusal(format!(
            "`{algorithm}` cannot keep to `monotone`, since nothing in its fit holds a column's \
             effect to one direction. Choose {others}."
        )));
    }
    if plan.candidates.iter().any(|candidate| candidate.degree > 1) {
        let detail = "`monotone` cannot go with a `degree` above 1, since powers and products \
                      can turn a column's effect round. Use `boosting` for a curve.";
        return Err(refusal(detail.to_owned()));
    }
    if plan.candidates.iter().any(|candidate| candidate.knots > 0 || candidate.generates) {
        let detail = "`monotone` cannot go with `knots` or `generate`, whose features can turn a \
                      column's effect round. Use `boosting` for a curve.";
        return Err(refusal(detail.to_owned()));
    }
    for name in directions.keys() {
        let column = plan.available.find(name, "monotone")?;
        let input = plan.columns.inputs.iter().position(|input| input.name == *name);
        let mut formulas = plan.columns.derived.iter();
        let formula = formulas.find(|(_, it)| it.inputs().any(|used| Some(used) == input));
        let fault = if request.target.as_ref() == Some(name) {
            "is the target".to_owned()
        } else if request.exposure.as_ref() == Some(name) {
            "is the exposure, to which predictions are in proportion".to_owned()
        } else if plan.available.type_of(column) != ColumnType::Number {
            "does not hold numbers. If its values are numbers, say so with `types`".to_owned()
        } else if let Some((formula, _)) = formula {
            format!("also acts through the formula `{formula}`, which could turn its effect round")
        } else {
            continue;
        };
        return Err(refusal(format!("`monotone` names `{name}`, which {fault}.")).in_column(name));
    }
    Ok(())
}
