//! From a table to a model of what is usual in it.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use ndarray::Array1;
use rayon::prelude::*;

use super::{
    choice::{Choice, FOLDS, Judged, Weighting},
    features, listing,
    marks::{self, Mark},
    metrics,
    plan::{AnomalyPlan, check_rows},
};
use crate::{
    compute::{Context, Rows},
    features::Encoded,
    learn::{Block, Blocks, anomaly::Detector},
    model::{AnomalyModel, Distribution, Goal, Model, Percentiles, Task},
    problem::{Result, Warning},
    train::{
        examples::Examples,
        prepared::Inputs,
        report::{AnomalyReport, Evidence, KnownCases, Report, Validated},
        request::Method,
        review::{HeldOutRows, Trained},
        sample::{self, PLOTTED_ROWS},
    },
};

/// The stream of the job's seed that the sample is drawn from. Trees take the first ones.
const SAMPLE_STREAM: u64 = 1 << 32;
/// Rows that are scored even when time has run out.
const LEAST_SCORED_ROWS: usize = 4096;

pub fn train(Inputs { request, dataset, .. }: Inputs<'_>, context: &Context) -> Result<Trained> {
    context.set_stage("preparing");
    let plan = AnomalyPlan::new(request, dataset.description)?;
    let (inputs, read_as) = (&plan.columns.inputs, &dataset.description.read_as);
    let examples = Examples::for_training(dataset.table, (inputs, plan.profiles()), None, context)?;
    let (mut case_marks, mut row_marks) = (None, Vec::new());
    if let Some(target) = plan.target {
        let column = dataset.table.column(&target.name)?;
        row_marks = marks::read(case_marks.insert(marks::decide(request, column)?), column)?.0;
    }
    let (has_cases, rows) = (row_marks.contains(&Mark::Case), Rows::Run(0..dataset.table.rows));
    let (sample, not_cases) = draw_sample(rows.len(), plan.sample_rows(), &row_marks, context);
    check_rows(not_cases)?;
    let (features, space, block) =
        features::fit(&examples, (&plan.columns, read_as), (&rows, &sample), context)?;

    context.check()?;
    context.set_stage("fitting");
    let (roles, methods): (Vec<_>, Vec<_>) =
        plan.methods(space.width(), has_cases).into_iter().unzip();
    let (mut detector, fits) = Detector::fit(space, (&block, not_cases), &methods, context)?;
    drop(block);

    context.set_stage("scoring");
    let (scored, table) =
        score_rows(&detector, &Encoded::new(&features, &examples.frame), &context.part(0.05..0.9))?;

    context.set_stage("reporting");
    let mark_of = |position: usize| row_marks.get(scored[position] as usize).copied();
    let count = |mark| (0..scored.len()).filter(|&at| mark_of(at) == Some(mark)).count();
    let (cases, ordinary) = (count(Mark::Case), count(Mark::Ordinary));
    let unmarked_are_ordinary = marks::counts_unmarked(cases, ordinary);
    let can_judge = cases > 0 && cases < scored.len();
    let weightings = Weighting::all(&roles, &table, can_judge);
    drop(table);
    let judged = can_judge.then(|| {
        let is_judged = |&at: &usize| unmarked_are_ordinary || mark_of(at) != Some(Mark::Unmarked);
        Judged::new(
            &weightings,
            (0..scored.len()).filter(is_judged).map(|at| (at, mark_of(at) == Some(Mark::Case))),
        )
    });
    let choice = judged
        .as_ref()
        .map_or(Choice::by_default(request.share), |it| it.choose(None, request.share));
    let chosen = &weightings[choice.weighting];
    let threshold = chosen.threshold(choice.share);
    let flagged = chosen.above(threshold);
    detector.rescale(&chosen.member_scales);

    let mut report = Report {
        task: Task::Anomaly,
        target: request.target.clone(),
        rows: dataset.table.rows,
        converged: true,
        warnings: plan.warnings.clone(),
        ..Report::default()
    };
    report.warnings.extend(features.undefined_formulas(&examples.frame));
    listing::describe_fits(&fits, &chosen.parts, &mut report, context);
    (report.metrics.train.rows, report.metrics.train.flagged) =
        (scored.len(), Some(flagged as f64 / scored.len() as f64));
    let (mut evidence, mut held_out) = (Evidence::default(), None);
    if let Some(judged) = &judged {
        let scores = Vec::from_iter(judged.positions.iter().map(|&at| chosen.scores[at]));
        report.metrics.train =
            metrics::measure(&judged.truth, &scores, |at| scores[at] > threshold).0;
        report.leaderboard = listing::leaderboard(&fits, &weightings, judged, choice.weighting);
        if request.validation.as_ref().is_none_or(|given| given.method != Some(Method::None)) {
            held_out = Some(validate(judged, (&scored, request.share), &mut report, &mut evidence));
        }
    }
    let known_cases = case_marks.as_ref().map(|marks| KnownCases {
        rows: cases,
        values: marks.anomalous.clone(),
        positive: request.positive.clone(),
        unmarked_are_ordinary,
    });
    let mut summary = AnomalyReport {
        share: choice.share,
        share_from: choice.share_from,
        threshold,
        flagged,
        reference_rows: detector.reference_rows(),
        known_cases,
        ..AnomalyReport::default()
    };
    let percentiles = Percentiles::new(&chosen.sorted, flagged);
    let own = AnomalyModel { features, detector, percentiles, threshold, marks: case_marks };
    let training =
        listing::ScoredRows { dataset, frame: &examples.frame, rows: &scored, marks: &row_marks };
    evidence.strangest = training.strangest((&own, inputs), chosen, context)?;
    listing::summarise(&evidence.strangest, &mut summary);
    report.warnings.extend(warnings(&report, &summary, scored.len()));
    report.anomaly = Some(summary);

    let mut model = Model::of_task(inputs.clone(), read_as, Goal::Anomaly(Arc::new(own)));
    let few = sample::sample(&rows, PLOTTED_ROWS, context);
    let distribution =
        |input| Distribution::fit(&examples.frame, input, &rows, &Rows::Picked(&few));
    model.distributions = (0..inputs.len()).into_par_iter().map(distribution).collect();
    Ok(Trained { held_out, ..Trained::new(model, report, evidence) })
}

/// Rows in random order but with the known cases last, and how many come before those.
///
/// As neighbours or in trees, known cases would hide new ones. They do count towards ranges, shares
/// and the covariance, or they would look stranger than other rows only for having been left out.
fn draw_sample(rows: usize, wanted: usize, marks: &[Mark], context: &Context) -> (Vec<u32>, usize) {
    let drawn = rand::seq::index::sample(&mut context.rng(SAMPLE_STREAM), rows, wanted.min(rows));
    let is_case = |row: &u32| marks.get(*row as usize) == Some(&Mark::Case);
    let (cases, others): (Vec<u32>, Vec<u32>) =
        drawn.into_iter().map(|row| row as u32).partition(is_case);
    let count = others.len();
    ([others, cases].concat(), count)
}

/// The rows that were scored, ascending, and rows × methods. Blocks are taken from all over the
/// table in turn, so that those done when time runs out stand for the whole.
fn score_rows(
    detector: &Detector,
    source: &Encoded<'_>,
    context: &Context,
) -> Result<(Vec<u32>, Vec<f64>)> {
    let (shape, done) = (source.shape(), AtomicUsize::new(0));
    let mut order = Vec::from_iter(0..shape.blocks());
    order.sort_unstable_by_key(|index| index.reverse_bits());
    let score = |block: &mut Block, (turn, &index): (usize, &usize)| {
        context.check()?;
        if turn * shape.block_rows() >= LEAST_SCORED_ROWS && context.is_out_of_time() {
            return Ok(None);
        }
        source.fill(&Rows::Run(shape.block(index)), block);
        let scores = detector.member_scores(block);
        context.advance((done.fetch_add(1, Relaxed) + 1) as f64 / shape.blocks() as f64);
        Ok(Some((index, scores)))
    };
    let parts: Vec<_> =
        order.par_iter().enumerate().map_init(Block::default, score).collect::<Result<_>>()?;
    let mut parts = Vec::from_iter(parts.into_iter().flatten());
    parts.sort_unstable_by_key(|(index, _)| *index);
    let rows =
        parts.iter().flat_map(|(index, _)| shape.block(*index)).map(|row| row as u32).collect();
    Ok((rows, parts.into_iter().flat_map(|(_, scores)| scores).collect()))
}

/// Scores each case by the method and threshold that the other folds' cases chose.
fn validate(
    judged: &Judged<'_>,
    (scored, stated_share): (&[u32], Option<f64>),
    report: &mut Report,
    evidence: &mut Evidence,
) -> HeldOutRows {
    let held = judged.out_of_fold(stated_share);
    let (scores, curves) = metrics::measure(&judged.truth, &held.percentiles, |at| held.flags[at]);
    report.diagnosis = vec![listing::diagnosis(&scores)];
    (report.metrics.baseline, report.metrics.validation) =
        (Some(metrics::of_chance(&scores)), Some(scores));
    let (ids, group_by, order_by, selection_score) = Default::default();
    report.validation = Some(Validated {
        method: Method::Kfold,
        folds: FOLDS,
        ids,
        group_by,
        order_by,
        selection_score,
    });
    (evidence.held_out, evidence.curves) = (true, Vec::from_iter(curves));
    HeldOutRows {
        is_second_dataset: false,
        rows: judged.positions.iter().map(|&at| scored[at]).collect(),
        truth: judged.truth.clone(),
        outputs: Array1::from(held.percentiles).insert_axis(ndarray::Axis(1)),
        positions: Vec::new(),
    }
}

fn warnings(report: &Report, summary: &AnomalyReport, scored: usize) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if scored < report.rows {
        let message = format!(
            "`time_limit_s` ran out with {scored} of {} rows scored. The threshold and the list of \
             the strangest rows come from those alone.",
            report.rows
        );
        warnings.push(Warning::new("time_limit", message));
    }
    let (wanted, flagged) = ((summary.share * scored as f64).round().max(1.0), summary.flagged);
    if (flagged as f64 - wanted).abs() > 0.2 * wanted {
        let message = format!(
            "Many rows are alike and have one score, so {flagged} training rows are flagged and not {wanted}."
        );
        warnings.push(Warning::new("tied_scores", message));
    }
    if let Some(target) = report.target.as_ref().filter(|_| report.metrics.train.auc.is_none()) {
        let message = format!(
            "`{target}` marks no row as a known case, so the model is not checked against any."
        );
        warnings.push(Warning::new("no_known_cases", message).in_column(target));
    }
    warnings
}
