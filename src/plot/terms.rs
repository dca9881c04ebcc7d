//! Which columns and terms matter to a model.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde_json::Value;

use super::{
    Pending, Subject,
    figure::{Axis, Figure, Layer, Mark, Series},
    ready,
    spacing::{extent, padded},
};
use crate::{
    features::Scaling,
    learn::TermKind,
    model::{Model, class_name},
    prose,
    table::ColumnType,
    train::{Coefficient, TargetTransform},
};

const MOST_ROWS: usize = 16;

fn left_out(total: usize) -> String {
    if total > MOST_ROWS {
        format!(" Only the {MOST_ROWS} largest are shown.")
    } else {
        String::new()
    }
}

pub(super) fn importance(subject: Subject<'_>) -> Option<Pending<'_>> {
    let all = &subject.trained?.report.importance;
    all.get(1)?;
    let shown = &all[..all.len().min(MOST_ROWS)];
    let bars =
        shown.iter().enumerate().map(|(row, column)| (100.0 * column.importance, row as f64));
    ready(Figure::new(
        format!(
            "How much the predictions change when a column is shuffled, in either direction. Its effect shows which way it acts.{}",
            left_out(all.len())
        ),
        Axis::linear("share of the change (%)"),
        Axis::of_categories("", shown.iter().map(|column| column.column.clone()).collect()),
        vec![Mark::Bars(bars.collect()).in_group(0)],
    ))
}

/// On the scaled features, where terms can be compared. In the data's units, one axis cannot show
/// a price per square foot beside a price per bedroom.
pub(super) fn coefficients(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let mut terms: Vec<&Coefficient> =
        trained.report.coefficients.iter().filter(|c| c.term != "(intercept)").collect();
    // The class that the others are compared with has only zeros.
    let is_reference = |class: &&Value| {
        let mut own = terms.iter().filter(|term| term.class.as_ref() == Some(class)).peekable();
        own.peek().is_some() && own.all(|term| term.estimate == 0.0)
    };
    let classes = trained.model.classes();
    let reference = classes.first().filter(|_| classes.len() > 2).filter(is_reference);
    terms.retain(|term| reference.is_none() || term.class.as_ref() != reference);
    let total = terms.len();
    terms.first()?;
    terms.sort_by(|a, b| b.scaled.theta.abs().total_cmp(&a.scaled.theta.abs()));
    terms.truncate(MOST_ROWS);

    let mut by_class: BTreeMap<Option<usize>, Vec<(&Coefficient, f64)>> = BTreeMap::new();
    for (row, term) in terms.iter().enumerate() {
        let class = classes.iter().position(|class| Some(class) == term.class.as_ref());
        by_class.entry(class.filter(|_| classes.len() > 2)).or_default().push((term, row as f64));
    }
    let line = Mark::Guide(Series::from_iter([(0.0, -0.5), (0.0, terms.len() as f64 - 0.5)]));
    let mut layers = vec![line.in_grey()];
    for (class, rows) in &by_class {
        layers.extend(intervals(rows).map(|mark| mark.in_group(class.unwrap_or(0))));
        let points =
            Mark::Points(rows.iter().map(|(term, row)| (term.scaled.theta, *row)).collect());
        let label = class.map(|class| class_name(&classes[class]).into_owned());
        layers.push(Layer { label, ..points.in_group(class.unwrap_or(0)) });
    }

    let ends = |term: &&Coefficient| {
        [term.ci_low, Some(term.estimate), term.ci_high].map(|end| Some(end? * term.scaled.scale))
    };
    let range = padded(extent(terms.iter().flat_map(ends).flatten().chain([0.0]))?, 0.05);
    let target = trained.model.target()?;
    let score = if trained.report.settings.algorithm.about()?.aims_at_labels {
        "margin"
    } else {
        "log-odds"
    };
    let effect = match (trained.model.goal.classes(), &trained.report.positive) {
        (Some(_), Some(positive)) => {
            format!("change in the {score} of {target} = {}", class_name(positive))
        }
        (Some(_), None) => match reference {
            Some(class) => format!("change in the {score} against {}", class_name(class)),
            None => format!("change in the class's {score}"),
        },
        (None, _) if trained.report.settings.target_transform == Some(TargetTransform::Log) => {
            format!("change in log {target}")
        }
        (None, _) => format!("change in {}", trained.label(target)),
    };
    let step = match trained.report.settings.scaling.unwrap_or_default() {
        Scaling::Standard => "one standard deviation",
        Scaling::Range => "one whole range",
        Scaling::None => "one unit",
    };
    let dense = &trained.model.members[0].features.terms;
    let cause = |coefficient: &&Coefficient| {
        let name = &coefficient.term;
        match dense.iter().find(|term| term.name == *name).map(|term| term.kind) {
            Some(TermKind::Number | TermKind::Product) => format!("{step} more"),
            _ if is_word(trained.model, name) => "a word at its full weight".to_owned(),
            _ => "having a level".to_owned(),
        }
    };
    let causes = Vec::from_iter(terms.iter().map(cause).collect::<IndexSet<_>>()).join(", or of ");
    let is_shown = |sign: &str| {
        terms.iter().any(|term| is_word(trained.model, &term.term) && term.term.contains(sign))
    };
    let signs =
        [("#", " # stands for a digit."), (" & ", " & joins words that stand near each other.")];
    let key = String::from_iter(signs.iter().filter(|sign| is_shown(sign.0)).map(|sign| sign.1));
    let with =
        if terms.iter().any(|term| term.ci_low.is_some()) { ", with 95% intervals" } else { "" };
    ready(Figure::new(
        format!(
            "The effect of {causes}{with}.{key}{}{}",
            against(trained.model, &terms),
            left_out(total)
        ),
        Axis::linear(effect).within(range),
        Axis::of_categories("", terms.iter().map(|term| term.term.clone()).collect()),
        layers,
    ))
}

/// The sentence that names the levels from which those among `terms` are measured.
fn against(model: &Model, terms: &[&Coefficient]) -> String {
    let references = model.members[0].features.reference_levels(&model.inputs);
    let named = terms.iter().filter_map(|term| references.get(&term.term).cloned());
    match Vec::from_iter(named.collect::<IndexSet<_>>()) {
        named if named.is_empty() => String::new(),
        named => format!(" Levels are measured from {}.", prose::list(&named)),
    }
}

/// A word's term starts with the name of a text column, and a level's with that of its category.
fn is_word(model: &Model, term: &str) -> bool {
    let own = model.inputs.iter().filter(|input| term.starts_with(&input.name));
    own.max_by_key(|input| input.name.len()).is_some_and(|input| input.kind == ColumnType::Text)
}

fn intervals(rows: &[(&Coefficient, f64)]) -> Option<Mark> {
    let (y, (low, high)): (Vec<f64>, _) = rows
        .iter()
        .filter_map(|(term, row)| {
            Some((*row, (term.ci_low? * term.scaled.scale, term.ci_high? * term.scaled.scale)))
        })
        .unzip();
    (!y.is_empty()).then_some(Mark::Intervals { y, low, high })
}
