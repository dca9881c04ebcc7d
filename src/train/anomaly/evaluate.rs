//! A stored model on rows with known cases: alone, or against a new version.

use super::{
    marks::{self, Mark},
    metrics::{self, BEYOND_CHANCE, beats_chance, counts},
};
use crate::{
    compute::{Context, Rows},
    features::Frame,
    model::{AnomalyModel, Goal, Model, PredictOptions},
    problem::{Code, Problem, Result, Warning},
    prose,
    table::{ColumnType, Input},
    train::{
        compare::{Comparison, UnseenRows},
        examples::{DescribedTable, Truth},
        prepared::Inputs,
        report::Scores,
        review::Trained,
        scoring::{DriftCounter, ReadParts, Verdict, VerdictCode},
        task_job::Assessment,
    },
};

/// Of more scores of one kind, every second, fourth, … is kept.
const MOST_KEPT_SCORES: usize = 1 << 21;
/// Two versions are compared on at least so many cases.
const LEAST_CASES: usize = 5;
/// A fall of the ROC area matters from the first size on. A model holds if the second is ruled out.
const NOTABLE_FALL: f64 = 0.03;
const RULED_OUT_FALL: f64 = 0.2;

fn own(model: &Model) -> Result<&AnomalyModel> {
    match &model.goal {
        Goal::Anomaly(own) => Ok(own),
        _ => Err(Problem::internal("The model does not find anomalies.")),
    }
}

pub fn inputs(model: &Model) -> Vec<Input> {
    let target =
        model.target().map(|name| Input { name: name.to_owned(), kind: ColumnType::Category });
    model.inputs.iter().cloned().chain(target).collect()
}

/// The scores of one kind of row, in bounded memory.
#[derive(Default)]
struct KeptScores {
    rows: usize,
    halvings: u32,
    scores: Vec<f64>,
}

impl KeptScores {
    fn add(&mut self, score: f64) {
        if self.scores.len() == MOST_KEPT_SCORES {
            self.scores = self.scores.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
        if self.rows.is_multiple_of(1 << self.halvings) {
            self.scores.push(score);
        }
        self.rows += 1;
    }
}

pub fn evaluate(
    model: &Model,
    validated: Option<&Scores>,
    context: &Context,
    read: &mut ReadParts<'_>,
) -> Result<Assessment> {
    let detector = own(model)?;
    let known =
        detector.marks.as_ref().ok_or_else(|| Problem::internal("The model has no target."))?;
    let (target, batch) = (&known.target, model.batch_rows(&PredictOptions::default()));
    let [mut cases, mut ordinary, mut unmarked] = <[KeptScores; 3]>::default();
    let (mut drift, mut warnings) = (DriftCounter::new(model), Vec::new());
    read(&mut |table| {
        table.parts(batch).filter(|part| part.rows > 0).try_for_each(|part| {
            let frame = Frame::select(&part, &model.inputs, context)?;
            let (marks, unknown) = marks::read(known, part.column(target)?)?;
            for (mark, score) in marks.into_iter().zip(detector.scores(&frame, &Rows::Run(0..part.rows), context)?) {
                match mark {
                    Mark::Case => cases.add(score),
                    Mark::Ordinary => ordinary.add(score),
                    Mark::Unmarked => unmarked.add(score),
                }
            }
            let unknown = unknown.map(|value| {
                let message = format!("`{target}` has values that training did not, such as \"{value}\". Their rows count as unmarked.");
                Warning::new("unseen_class", message).in_column(target)
            });
            Warning::add_new(&mut warnings, [model.warnings(&frame, true), Vec::from_iter(unknown)].concat());
            drift.add(&frame);
            Ok(())
        })
    })?;
    if cases.rows + ordinary.rows == 0 && warnings.iter().all(|it| it.code != "unseen_class") {
        return Err(Problem::new(Code::UnsuitableData, format!("No row has a `{target}`."))
            .in_column(target));
    }
    if ordinary.rows > 0 && unmarked.rows > 0 && !marks::counts_unmarked(cases.rows, ordinary.rows)
    {
        let message = format!(
            "{} of {} rows have no `{target}`, and are left out.",
            unmarked.rows, drift.rows
        );
        warnings.push(Warning::new("rows_without_target", message).in_column(target));
        unmarked = KeptScores::default();
    }
    let (mut truth, mut scores) = (Truth::default(), Vec::new());
    for (is_case, kept) in [(1.0, cases), (0.0, ordinary), (0.0, unmarked)] {
        let weight = kept.rows as f64 / kept.scores.len() as f64;
        scores.extend(kept.scores);
        truth.targets.resize(scores.len(), is_case);
        truth.weights.resize(scores.len(), weight);
    }
    let (metrics, _) = metrics::measure(&truth, &scores, |at| detector.flags(scores[at]));
    let (verdict, baseline) = (verdict(&metrics, validated), metrics::of_chance(&metrics));
    Ok(Assessment { verdict, metrics, baseline, drift: drift.finish(), warnings })
}

/// An upper bound of the variance of a ROC area. Half a case on each side keeps it above 0.
fn variance_of_area(scores: &Scores) -> f64 {
    let [cases, others] = counts(scores);
    let fewer = cases.min(others);
    let area = (scores.auc.unwrap_or_default() * fewer + 0.5) / (fewer + 1.0);
    area * (1.0 - area) / fewer
}

pub fn verdict(now: &Scores, validated: Option<&Scores>) -> Verdict {
    let flagged = prose::percent(now.flagged.unwrap_or_default());
    let Some(area) = now.auc.filter(|area| area.is_finite()) else {
        let message = format!(
            "These rows cannot tell whether the model holds, since that takes both known cases and \
             other rows. It flags {flagged} of them."
        );
        return Verdict { code: VerdictCode::Inconclusive, message };
    };
    let then = validated.and_then(|scores| Some((scores.auc?, variance_of_area(scores))));
    let (variance, is_useful) = (variance_of_area(now), beats_chance(area, counts(now)));
    let fall = then.map_or(0.0, |(then, _)| then - area);
    let is_worse = then.is_some_and(|(_, theirs)| {
        fall > NOTABLE_FALL.max(BEYOND_CHANCE * (variance + theirs).sqrt())
    });
    let may_have_fallen = fall + BEYOND_CHANCE * variance.sqrt();
    let (code, opening) = match then {
        _ if is_worse => (VerdictCode::Worse, "The model does worse than it was validated to"),
        _ if !is_useful && area + BEYOND_CHANCE * variance.sqrt() < 0.5 + RULED_OUT_FALL => {
            (VerdictCode::NoBetterThanBaseline, "The model is of no use here")
        }
        None if is_useful => {
            (VerdictCode::NotValidated, "The model finds these cases better than chance")
        }
        Some(_) if is_useful && may_have_fallen < RULED_OUT_FALL => {
            (VerdictCode::Holds, "The model holds")
        }
        _ => (VerdictCode::Inconclusive, "These cases are too few to tell whether the model holds"),
    };
    let against = then.map_or(String::new(), |(then, _)| {
        format!(", against {} in validation", prose::short(then, 3))
    });
    let message = format!(
        "{opening}. Its ROC area on {} known case(s) is {}{against}; chance gives 0.5. It flags {} of \
         the cases, and {flagged} of all {} rows.",
        counts(now)[0],
        prose::short(area, 3),
        prose::percent(now.recall.unwrap_or_default()),
        now.rows,
    );
    Verdict { code, message }
}

/// Each version's loss is 1 less its ROC area.
pub fn compare(
    job: Inputs<'_>,
    trained: &Trained,
    current: &Model,
    learnt_from: Option<DescribedTable<'_>>,
    context: &Context,
) -> Result<Comparison> {
    let refuse = |detail: String| Err(Problem::new(Code::UnsuitableData, detail));
    let Some(held_out) = &trained.held_out else {
        return refuse(
            "Only known cases, which a `target` marks, can show that one is better.".to_owned(),
        );
    };
    let UnseenRows { table, positions, rows } =
        UnseenRows::find(job, held_out, (current, &inputs(current)), learnt_from)?;
    let truth = held_out.truth.select(&positions);
    let cases = truth.targets.iter().sum::<f64>() as usize;
    if cases.min(rows.len() - cases) < LEAST_CASES {
        let others = rows.len() - cases;
        return refuse(format!(
            "{cases} known case(s) and {others} other rows are new to it, and {LEAST_CASES} of each are needed."
        ));
    }
    let frame = Frame::select(&table, &current.inputs, context)?;
    let theirs = Vec::from_iter(own(current)?.scores(&frame, &Rows::Picked(&rows), context)?);
    let ours = Vec::from_iter(positions.iter().map(|&at| held_out.outputs[(at, 0)]));
    let [new, current] =
        [ours, theirs].map(|scores| metrics::measure(&truth, &scores, |_| false).0.loss());
    Ok(Comparison { rows: rows.len(), new, current })
}
