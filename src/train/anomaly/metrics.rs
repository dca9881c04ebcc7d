//! How well scores find known cases.

use ndarray::ArrayView1;

use crate::train::{
    examples::Truth,
    report::{ClassCurves, Scores},
    scoring::Ranking,
};

/// A normal deviate that chance exceeds once in a hundred times.
pub const BEYOND_CHANCE: f64 = 2.326;

/// `truth` has 1 for a case. No score may be negative.
pub fn measure(
    truth: &Truth,
    scores: &[f64],
    is_flagged: impl Fn(usize) -> bool,
) -> (Scores, Option<ClassCurves>) {
    let [mut rows, mut cases, mut flagged, mut found] = [0.0; 4];
    for (at, (is_case, weight)) in truth.targets.iter().zip(&truth.weights).enumerate() {
        let if_flagged = weight * f64::from(is_flagged(at));
        (rows, cases) = (rows + weight, cases + weight * is_case);
        (flagged, found) = (flagged + if_flagged, found + if_flagged * is_case);
    }
    let ranking = Ranking::new(1, truth, ArrayView1::from(scores));
    let scores = Scores {
        rows: rows.round() as usize,
        loss: Some(1.0 - ranking.auc()),
        auc: Some(ranking.auc()),
        pr_auc: Some(ranking.average_precision()),
        precision: Some(found / flagged),
        recall: Some(found / cases),
        f1: Some(2.0 * found / (cases + flagged)),
        flagged: Some(flagged / rows),
        cases: Some(cases.round()),
        ..Scores::default()
    };
    (scores, ranking.curves())
}

/// What flags at random would give on the same rows.
pub fn of_chance(scores: &Scores) -> Scores {
    let Scores { rows, cases, flagged, .. } = *scores;
    let share = cases.map(|cases| cases / rows as f64);
    let (loss, auc) = (Some(0.5), Some(0.5));
    Scores {
        rows,
        loss,
        auc,
        pr_auc: share,
        precision: share,
        recall: flagged,
        ..Scores::default()
    }
}

/// The standard deviation of the ROC area of scores that are only noise.
pub fn noise_in_area(cases: f64, others: f64) -> f64 {
    ((cases + others + 1.0) / (12.0 * cases * others)).sqrt()
}

/// The cases and the other rows that these scores are from.
pub fn counts(scores: &Scores) -> [f64; 2] {
    let cases = scores.cases.unwrap_or_default();
    [cases, scores.rows as f64 - cases]
}

pub fn beats_chance(area: f64, [cases, others]: [f64; 2]) -> bool {
    area - 0.5 > BEYOND_CHANCE * noise_in_area(cases, others)
}
