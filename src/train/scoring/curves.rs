//! How well one class's probability ranks the rows: ROC, precision-recall and calibration.

use ndarray::ArrayView1;

use crate::train::{examples::Truth, report::ClassCurves, request::Costs};

const MOST_POINTS: usize = 200;
const CALIBRATION_BINS: usize = 10;
/// The likelihood-ratio statistic from which rows overrule a threshold. It is well above the usual
/// 3.84, since the best of many thresholds is tested.
const DECISIVE: f64 = 10.0;

/// The weights of the class's rows and of the others at each distinct probability, descending.
pub struct Ranking {
    class: usize,
    steps: Vec<CurveStep>,
    positives: f64,
    negatives: f64,
}

#[derive(Clone, Copy)]
struct CurveStep {
    probability: f64,
    positives: f64,
    negatives: f64,
}

/// Sorts the largest probability first, since the bits of positive floats sort as they do.
pub fn rank_key(probability: f64) -> u64 {
    !probability.abs().to_bits()
}

impl Ranking {
    pub fn new(class: usize, truth: &Truth, probabilities: ArrayView1<'_, f64>) -> Self {
        // A weight's sign marks whether the row is of the class.
        let signed = truth
            .targets
            .iter()
            .zip(&truth.weights)
            .map(|(&y, &w)| if y as usize == class { w } else { -w });
        let mut rows: Vec<(u64, f64)> =
            probabilities.iter().map(|&p| rank_key(p)).zip(signed).collect();
        rows.sort_unstable_by_key(|row| row.0);
        let step = |tied: &[(u64, f64)]| CurveStep {
            probability: f64::from_bits(!tied[0].0),
            positives: tied.iter().map(|row| row.1.max(0.0)).sum(),
            negatives: tied.iter().map(|row| (-row.1).max(0.0)).sum(),
        };
        Self::of_steps(class, rows.chunk_by(|a, b| a.0 == b.0).map(step).collect())
    }

    /// From the other rows and the class's own in each bin. It has areas, but no calibration.
    pub fn of_counts(class: usize, counts: &[[u32; 2]]) -> Self {
        let step = |&[others, own]: &[u32; 2]| CurveStep {
            probability: f64::NAN,
            positives: own.into(),
            negatives: others.into(),
        };
        Self::of_steps(class, counts.iter().filter(|&&bin| bin != [0; 2]).map(step).collect())
    }

    fn of_steps(class: usize, steps: Vec<CurveStep>) -> Self {
        let positives = steps.iter().map(|step| step.positives).sum();
        let negatives = steps.iter().map(|step| step.negatives).sum();
        Self { class, steps, positives, negatives }
    }

    /// Each step, with the true and false positives down to and including it.
    fn running(&self) -> impl Iterator<Item = (CurveStep, f64, f64)> {
        self.steps.iter().scan((0.0, 0.0), |(found, mistaken), &step| {
            (*found, *mistaken) = (*found + step.positives, *mistaken + step.negatives);
            Some((step, *found, *mistaken))
        })
    }

    /// The chance that a row of the class outranks another row; ties count half. NaN without both.
    pub fn auc(&self) -> f64 {
        let wins: f64 = self
            .running()
            .map(|(step, found, _)| step.negatives * (found - step.positives / 2.0))
            .sum();
        wins / (self.positives * self.negatives)
    }

    /// Σ precision × rise in recall.
    pub fn average_precision(&self) -> f64 {
        let sum: f64 = self
            .running()
            .map(|(step, found, mistaken)| step.positives * found / (found + mistaken))
            .sum();
        sum / self.positives
    }

    /// The threshold at which these rows cost least, if the rows between it and `expected` show
    /// beyond chance that they are on the wrong side of `expected`. Otherwise it is `expected`.
    pub fn cheapest_threshold(&self, costs: Costs, expected: f64, rows_per_weight: f64) -> f64 {
        // A cut is a threshold, with the true and false positives that it gives.
        let lower = self.steps.iter().map(|step| step.probability).chain([0.0]);
        let passed = self.running().map(|(step, found, wrong)| (step.probability, found, wrong));
        let cuts = std::iter::once((1.0, 0.0, 0.0)).chain(passed).zip(lower);
        let cuts = cuts.filter(|&((above, ..), below)| above > below || above == 0.0);
        let cuts = cuts.map(|((above, found, wrong), below)| (above.midpoint(below), found, wrong));
        let cost = |&(_, found, wrong): &(f64, f64, f64)| {
            wrong * costs.false_positive - found * costs.false_negative
        };
        let Some((cheapest, found, wrong)) = cuts.min_by(|a, b| cost(a).total_cmp(&cost(b))) else {
            return expected;
        };
        let flagged = self.running().take_while(|(step, ..)| step.probability >= expected).last();
        let (found_then, wrong_then) =
            flagged.map_or((0.0, 0.0), |(_, found, wrong)| (found, wrong));
        // G = 2 Σ observed ln(observed / expected), against the share at which both cost the same.
        let (own, others) = ((found - found_then).abs(), (wrong - wrong_then).abs());
        let term = |observed: f64, share: f64| {
            if observed > 0.0 { observed * (observed / (own + others) / share).ln() } else { 0.0 }
        };
        let share = costs.break_even();
        let statistic = 2.0 * rows_per_weight * (term(own, share) + term(others, 1.0 - share));
        if statistic > DECISIVE { cheapest } else { expected }
    }

    /// `None` unless there are rows of the class and of others.
    pub fn curves(&self) -> Option<ClassCurves> {
        (self.positives > 0.0 && self.negatives > 0.0).then_some(())?;
        let mut curves =
            ClassCurves { class: self.class, roc: vec![[0.0, 0.0]], ..ClassCurves::default() };
        let (mut walked, mut bins) = (0.0, [[0.0; 3]; CALIBRATION_BINS]);
        for (position, (step, found, mistaken)) in self.running().enumerate() {
            let (recall, fallout) = (found / self.positives, mistaken / self.negatives);
            // The ROC curve is a staircase of length 2; points are kept at even distances along it.
            if position == 0
                || position + 1 == self.steps.len()
                || recall + fallout - walked >= 2.0 / MOST_POINTS as f64
            {
                curves.roc.push([fallout, recall]);
                curves.precision_recall.push([recall, found / (found + mistaken)]);
                curves.thresholds.push(step.probability);
                walked = recall + fallout;
            }
            let weight = step.positives + step.negatives;
            let place = (found + mistaken - weight / 2.0) / (self.positives + self.negatives);
            let [total, expected, observed] =
                &mut bins[((place * CALIBRATION_BINS as f64) as usize).min(CALIBRATION_BINS - 1)];
            (*total, *expected, *observed) = (
                *total + weight,
                *expected + weight * step.probability,
                *observed + step.positives,
            );
        }
        let filled = bins.into_iter().rev().filter(|bin| bin[0] > 0.0);
        curves.calibration = filled
            .map(|[total, expected, observed]| [expected / total, observed / total])
            .collect();
        Some(curves)
    }
}
