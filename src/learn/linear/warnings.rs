//! The warnings of a linear or logistic fit.

use super::{Solver, options::SolverOptions, separation::HOLDING_LAMBDA};
use crate::{
    learn::{Loss, Term, TermKind},
    problem::Warning,
    prose,
};

/// Why λ was chosen by validation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    Asked,
    Lasso,
    Sparse,
    Levels,
    FewRows,
    Separable,
}

/// Up to five names, then a count of the rest.
fn list(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    let mut names: Vec<String> = names.map(|name| format!("`{}`", name.as_ref())).collect();
    if names.len() > 6 {
        let rest = names.split_off(5).len();
        names.push(format!("{rest} more"));
    }
    prose::list(&names)
}

fn names(terms: &[Term], features: &[usize]) -> String {
    list(features.iter().map(|&feature| &terms[feature].name))
}

fn in_first_column(warning: Warning, terms: &[Term], features: &[usize]) -> Warning {
    Warning { column: features.first().map(|&feature| terms[feature].column.clone()), ..warning }
}

pub(super) fn lambda_chosen(reason: Reason, lambda: f64) -> Option<Warning> {
    let cause = match reason {
        Reason::Asked | Reason::Separable => return None,
        Reason::Lasso => "`l1_ratio` has no effect without a penalty",
        Reason::Sparse => "Text and categories with very many levels need a penalty",
        Reason::Levels => "A category has many levels with few rows each",
        Reason::FewRows => "There are more terms than rows",
    };
    let message = format!("{cause}, so `lambda` was set to {lambda:?} by validation.");
    Some(Warning::new("lambda_chosen", message))
}

/// `lambda` is the penalty that was chosen in answer, or 0.
pub(super) fn separated(terms: &[Term], features: &[usize], loss: Loss, lambda: f64) -> Warning {
    let by = match features {
        [] => String::new(),
        _ => format!(", mostly by {}", names(terms, features)),
    };
    let remedy = if lambda > 0.0 {
        format!("`lambda` was set to {lambda:?} by validation.")
    } else {
        "These are the ones at which the fit stopped; set `lambda` to \"auto\".".to_owned()
    };
    let cause = match loss.classes() {
        Some(_) => "Some rows' classes can be told apart without an error",
        None => "Some rows whose target is 0 can be told from all the others",
    };
    let message =
        format!("{cause}{by}, so without a penalty the coefficients grow for ever. {remedy}");
    in_first_column(Warning::new("separation", message), terms, features)
}

/// One warning for each column; `features` ascend.
pub(super) fn held_back(terms: &[Term], features: &[usize], loss: Loss) -> Vec<Warning> {
    let (cause, penalty) = match loss.classes() {
        Some(_) => ("Some class never occurs", format!("A penalty of {HOLDING_LAMBDA}")),
        None => ("The target is always 0", "A slight penalty".to_owned()),
    };
    let warning = |features: &[usize]| {
        let message = format!(
            "{cause} with a certain value or the gaps of `{}`, which would make a \
             coefficient grow for ever. {penalty} holds back {}, so there is \
             no p-value there.",
            terms[features[0]].column,
            names(terms, features),
        );
        in_first_column(Warning::new("separation", message), terms, features)
    };
    features.chunk_by(|&a, &b| terms[a].column == terms[b].column).map(warning).collect()
}

pub(super) fn redundant(terms: &[Term], features: &[usize]) -> Option<Warning> {
    // Levels and gaps that coincide are no reason to lose the rest of their columns.
    let is_number = |&feature: &usize| terms[feature].kind == TermKind::Number;
    let advice = match features.iter().any(is_number) {
        true => " If a column only repeats others, leave it out with `exclude`.",
        false => "",
    };
    let message = format!(
        "The terms {} are redundant: one follows from the others, so the data cannot tell their \
         effects apart. That does no harm to predictions. They have the smallest coefficients that \
         fit, and no p-values.{advice}",
        names(terms, features),
    );
    let warning = Warning::new("redundant_columns", message);
    (!features.is_empty()).then(|| in_first_column(warning, terms, features))
}

pub(super) fn not_converged(run: &SolverOptions, iterations: usize) -> Warning {
    let remedy = match run.solver {
        _ if iterations < run.max_iterations => "Allow more time, or set `lambda` above 0",
        Solver::GradientDescent => {
            "Raise `max_iterations`, change `learning_rate`, scale the features, or use another \
             `solver`"
        }
        _ => "Raise `max_iterations` or `lambda`",
    };
    let message =
        format!("The fit stopped after {iterations} iterations, short of the minimum. {remedy}.");
    Warning::new("not_converged", message)
}

/// A slope that rests on the bound of its sign.
pub(super) fn held_level(term: &Term) -> Warning {
    let message = format!(
        "In these rows `{}` does not act the way that `monotone` says, so its coefficient is 0.",
        term.name
    );
    Warning::new("monotone_level", message).in_column(&term.column)
}

/// Targets that scatter far more than Poisson counts, by more than chance.
pub(super) fn overdispersed(dispersion: f64, freedom: usize) -> Option<Warning> {
    let message = format!(
        "The targets vary {dispersion:.1} times as much as Poisson counts would, so the standard \
         errors are about {:.1} times too small. The loss `tweedie` with `power` 1 has the same \
         estimates, and errors that allow for it.",
        dispersion.sqrt()
    );
    let chance = 1.0 + 3.0 * (2.0 / freedom as f64).sqrt();
    (dispersion > chance.max(1.5)).then(|| Warning::new("overdispersion", message))
}
