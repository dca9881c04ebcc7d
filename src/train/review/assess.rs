//! A model's scores on its training rows and on held-out ones.

use ndarray::{Array2, Axis};

use super::{
    assemble::{HeldOutRows, Trained},
    chance::{self, Chance},
};
use crate::{
    compute::{Context, Point, Rows},
    learn::Loss,
    model::{Conformal, Goal, Member},
    problem::{Code, Problem, Result},
    train::{
        examples::Truth,
        prepared::PreparedJob,
        report::{Report, Scores},
        request::Method,
        sample::{PLOTTED_ROWS, sample},
        scoring::{score, score_baseline},
    },
};

/// Training scores are measured on as many rows as take about this many nanoseconds to predict,
/// within these bounds. A table of up to five times as many, and up to `SMALL_TABLE`, is scored whole.
const SCORING_WORK: usize = 25_000_000;
const SCORED_ROWS: (usize, usize) = (500, 50_000);
const SMALL_TABLE: usize = 5000;

/// The predictions of held-out rows.
#[derive(Default)]
pub struct HeldOut {
    /// `None` when the final model itself is to predict the validation dataset.
    pub outputs: Option<Array2<f64>>,
    pub history: Vec<Point>,
}

/// Returns the truth and the outputs that were scored.
pub fn score_training(
    job: &PreparedJob<'_>,
    trained: &mut Trained,
    exact_loss: Option<f64>,
    context: &Context,
) -> Result<(Truth, Array2<f64>)> {
    let (examples, model) = (&job.examples, &trained.model);
    let affordable = SCORING_WORK / model.members.iter().map(Member::work_per_row).sum::<usize>();
    let is_whole = examples.rows().len() <= SMALL_TABLE.min(5 * affordable);
    let most = if is_whole { SMALL_TABLE } else { affordable.clamp(SCORED_ROWS.0, SCORED_ROWS.1) };
    let rows = sample(&examples.rows(), most, context);
    let rows =
        if rows.len() == examples.rows().len() { examples.rows() } else { Rows::Picked(&rows) };
    let (truth, outputs) = (examples.truth(&rows), model.outputs(&examples.frame, &rows, context)?);
    if outputs.iter().any(|output| !output.is_finite()) {
        let detail = "The model's predictions of its own rows overflow. Use larger units, or a \
                      lower `learning_rate`.";
        return Err(Problem::new(Code::Diverged, detail));
    }
    trained.report.metrics.train = score_and_plot(trained, &truth, &outputs, context);
    trained.report.metrics.baseline = Some(score_baseline(&job.goal, &truth));
    if let Some(loss) = exact_loss {
        use_exact_loss(&mut trained.report, &job.goal, loss);
    }
    Ok((truth, outputs))
}

/// A linear fit knows its loss over all rows, also where the other scores come from a sample.
fn use_exact_loss(report: &mut Report, goal: &Goal, loss: f64) {
    let Report { metrics, statistics, rows, .. } = report;
    let train = &mut metrics.train;
    match goal {
        Goal::Regression { loss: Loss::Squared, never_negative: false, .. } => {
            let rmse = if train.rows < *rows { Some((2.0 * loss).sqrt()) } else { train.rmse };
            let rescaled = train.r2.zip(rmse.zip(train.rmse)).map(|(r2, (all, sampled))| {
                if sampled > 0.0 { 1.0 - (1.0 - r2) * (all / sampled).powi(2) } else { r2 }
            });
            train.r2 = statistics.as_ref().and_then(|statistics| statistics.r2).or(rescaled);
            (train.rmse, train.loss) = (rmse, rmse);
        }
        Goal::Classification { .. } if train.rows < *rows => {
            (train.log_loss, train.loss) = (Some(loss), Some(loss));
        }
        _ => {}
    }
}

/// Also gives a regression its intervals. Returns how much of the score could be chance.
pub fn score_held_out(
    job: &PreparedJob<'_>,
    trained: &mut Trained,
    held_out: HeldOut,
    context: &Context,
) -> Result<Option<Chance>> {
    let (examples, rows) = job.held_out(0);
    let predict = || trained.model.outputs(&examples.frame, &rows, context);
    let (all_outputs, all_rows) = (held_out.outputs.map_or_else(predict, Ok)?, job.held_out_rows());
    let splitter = job.splitter.as_ref().filter(|_| job.validation.is_none());
    let has_known_id =
        |&at: &usize| splitter.is_some_and(|by| by.grouping.has_known_id(all_rows[at] as usize));
    let (mut known, mut positions): (Vec<usize>, Vec<usize>) =
        (0..all_rows.len()).partition(has_known_id);
    if positions.is_empty() {
        positions = std::mem::take(&mut known);
    }
    let all_truth = job.held_out_truth();
    let at = |positions: Vec<usize>| HeldOutRows {
        is_second_dataset: job.validation.is_some(),
        rows: positions.iter().map(|&at| all_rows[at]).collect(),
        truth: all_truth.select(&positions),
        outputs: all_outputs.select(Axis(0), &positions),
        positions,
    };
    let (rows, known) = (at(positions), (!known.is_empty()).then(|| at(known)));
    let HeldOutRows { truth, outputs, .. } = &rows;
    if let Goal::Regression { conformal, .. } = &mut trained.model.goal {
        *conformal = Conformal::fit(&truth.targets, &outputs.column(0).to_vec());
    }
    let (scheme, mut chance) = (&job.plan.scheme, None);
    if scheme.is_reported {
        let scores = score_and_plot(trained, truth, outputs, context);
        let baseline = rows.same_rows(&job.held_out_baseline());
        chance = job.goal.loss().map(|loss| chance::measure(job, loss, &rows, &baseline));
        let Trained { report, evidence, .. } = trained;
        report.metrics.validation = Some(scores);
        report.metrics.baseline = Some(score(&job.goal, truth, baseline.view()).0);
        report.metrics.known_ids =
            known.as_ref().map(|rows| score(&job.goal, &rows.truth, rows.outputs.view()).0);
        report.metrics.unweighted = examples.labels.weights.is_some().then(|| {
            let alike = Truth { weights: vec![1.0; truth.targets.len()], ..truth.clone() };
            score(&job.goal, &alike, outputs.view()).0
        });
        let has_chosen = scheme.method == Method::Dataset && !report.leaderboard.is_empty();
        let has_ids = job.plan.profiles().any(|column| job.plan.available.is_repeated_id(column));
        report.validation = Some(scheme.describe(job.folds(), has_chosen, has_ids));
        (evidence.held_out, evidence.validation_history) = (true, held_out.history);
    }
    (trained.held_out, trained.of_known_ids) = (Some(rows), known);
    Ok(chance)
}

/// Scores these outputs, and makes them the ones that plots show.
fn score_and_plot(
    Trained { model, evidence, .. }: &mut Trained,
    truth: &Truth,
    outputs: &Array2<f64>,
    context: &Context,
) -> Scores {
    let scores;
    (scores, evidence.curves) = score(&model.goal, truth, outputs.view());
    if outputs.ncols() == 1 {
        let rows = sample(&Rows::Run(0..outputs.nrows()), PLOTTED_ROWS, context);
        evidence.actual = rows.iter().map(|&row| truth.targets[row as usize]).collect();
        evidence.predicted = rows.iter().map(|&row| outputs[(row as usize, 0)]).collect();
    }
    scores
}
