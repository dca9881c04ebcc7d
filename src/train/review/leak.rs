//! Finding columns that give the target away: those that follow from it, and so are not known
//! before it is. A column that merely explains nearly all of the target is none.

use ndarray::{Array1, Array2, Axis, aview1};
use rayon::prelude::*;

use super::{
    assemble::HeldOutRows,
    wording::{finding, in_words},
};
use crate::{
    compute::{Context, Rows},
    learn::Loss,
    problem::Result,
    table::{ColumnType, Values},
    train::{
        fit::cross_validate,
        inspect::cell_keys,
        plan::Candidate,
        prepared::PreparedJob,
        report::{Finding, Report},
        sample::sample,
        scoring::{Metric, score},
    },
};

/// A model that removes this share of the error is suspected, with up to this many columns that
/// have this share of the importance. Its loss must be this many times larger without them.
const SUSPICIOUS_SKILL: f64 = 0.95;
const MOST_SUSPECTS: usize = 3;
const SUSPECTS_SHARE: f64 = 0.97;
const LEAK_RATIO: f64 = 3.0;
/// No measurement is so exact: the target is then a formula of the suspects.
const EXACT_SKILL: f64 = 0.99999;
/// Markers are looked for in about this many cells, within these bounds on the rows.
const MARKER_CELLS: usize = 400_000;
const MARKER_ROWS: (usize, usize) = (500, 20_000);
/// A marker is wrong on at most this share of the rarer side, which has at least this many rows.
const MARKER_ERRORS: f64 = 0.12;
const LEAST_MARKED_ROWS: usize = 10;

/// Validates `candidate` again without the suspects, and reports them if that confirms it.
pub fn find(
    job: &PreparedJob<'_>,
    (report, loss): (&Report, Loss),
    (candidate, held_out): (&Candidate, &HeldOutRows),
    importance: &[f64],
    context: &Context,
) -> Result<Option<Finding>> {
    let (Some(with), Some(baseline)) = (&report.metrics.validation, &report.metrics.baseline)
    else {
        return Ok(None);
    };
    let metric = Metric::of(loss);
    let skill = metric.skill(with, baseline);
    let is_suspicious = skill > SUSPICIOUS_SKILL || with.accuracy == Some(1.0) && skill > 0.5;
    let markers = markers(job, context);
    let is_marked = !markers.is_empty();
    let suspects = match dominant(importance).filter(|_| is_suspicious) {
        _ if is_marked => markers,
        Some(dominant)
            if dominant.len() == 1 || skill > EXACT_SKILL || loss.classes().is_none() =>
        {
            dominant
        }
        _ => return Ok(None),
    };
    let rest = job.plan.columns.without(&suspects);
    if rest.used.is_empty() && rest.derived.is_empty() {
        return Ok(None);
    }
    context.set_stage("checking for leaks");
    let result = cross_validate(job, std::slice::from_ref(candidate), &suspects, None, context)?;
    let Ok(outputs) = &result[0].outputs else { return Ok(None) };
    let outputs = held_out.same_rows(outputs).mapv_into(|output| job.goal.floor(output));
    let without = score(&job.goal, &held_out.truth, outputs.view()).0;
    let is_leak = if is_marked {
        without.loss() > with.loss()
    } else {
        without.loss() > LEAK_RATIO * with.loss()
            && (skill > EXACT_SKILL
                || loss.classes().is_some()
                || follows_the_target(job, suspects[0], held_out, &outputs, skill))
    };
    let exclude: Vec<String> = suspects.iter().map(|&at| report.inputs[at].name.clone()).collect();
    let names = exclude.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" and ");
    let (them, they_are) = if exclude.len() > 1 { ("them", "they are") } else { ("it", "it is") };
    let message = format!(
        "The target may be given away by {names}: the model has {} with {them}, and {} without. If \
         {they_are} not known when you predict, train again with \"exclude\": {}.",
        in_words(metric, with),
        in_words(metric, &without),
        serde_json::Value::from(exclude.clone())
    );
    Ok(is_leak.then(|| Finding {
        column: exclude.first().cloned(),
        exclude,
        score_without: Some(without),
        ..finding("leak", message)
    }))
}

/// The few inputs that a model leans on, the most important first, if it has others.
fn dominant(importance: &[f64]) -> Option<Vec<usize>> {
    let mut ranked: Vec<usize> = (0..importance.len()).collect();
    ranked.sort_by(|&a, &b| importance[b].total_cmp(&importance[a]));
    let covers = |count: &usize| {
        ranked[..*count].iter().map(|&input| importance[input]).sum::<f64>() >= SUSPECTS_SHARE
    };
    let count = (1..=MOST_SUSPECTS.min(ranked.len() - 1)).find(covers)?;
    Some(ranked[..count].to_vec())
}

/// The inputs that have one value, or a gap, just where the target is 0 or is one of two classes:
/// a claim's cost, or the date of a cancellation.
fn markers(job: &PreparedJob<'_>, context: &Context) -> Vec<usize> {
    let (examples, used) = (&job.examples, &job.plan.columns.used);
    let most = (MARKER_CELLS / used.len().max(1)).clamp(MARKER_ROWS.0, MARKER_ROWS.1);
    let rows = sample(&examples.rows(), most, context);
    let rows = Rows::Picked(&rows);
    let is_zero: Vec<bool> = examples.truth(&rows).targets.iter().map(|&y| y == 0.0).collect();
    let zeros = is_zero.iter().filter(|&&is_zero| is_zero).count();
    let rarer = zeros.min(rows.len() - zeros);
    let sides: &[bool] = match job.goal.classes().map(|classes| classes.values.len()) {
        _ if rarer < LEAST_MARKED_ROWS => &[],
        None => &[true],
        Some(2) => &[true, false],
        Some(_) => &[],
    };
    let is_marker = |&&input: &&usize| {
        let column = &examples.frame.table().columns[input];
        sides.iter().any(|&side| {
            let keys = cell_keys(column, &rows);
            let cells = || keys.iter().zip(is_zero.iter().map(|&is_zero| is_zero == side));
            let mark = majority(cells().filter(|cell| cell.1).map(|cell| *cell.0));
            let errors = cells().filter(|&(&key, is_on_side)| (key == mark) != is_on_side).count();
            errors as f64 <= MARKER_ERRORS * rarer as f64
        })
    };
    used.par_iter().filter(is_marker).copied().collect()
}

/// The key that more than half have, if one does (Boyer and Moore, 1991).
fn majority(keys: impl Iterator<Item = u64>) -> u64 {
    let vote = |(leader, lead): (u64, usize), key| match lead {
        0 => (key, 1),
        _ if key == leader => (leader, lead + 1),
        _ => (leader, lead - 1),
    };
    keys.fold((0, 0), vote).0
}

/// If a column is made from the target, the other columns say nothing more of it once the target
/// is known, though they still say something of the target once it is. A cause is the other way
/// round. `others` are the predictions made without it.
fn follows_the_target(
    job: &PreparedJob<'_>,
    suspect: usize,
    held_out: &HeldOutRows,
    others: &Array2<f64>,
    skill: f64,
) -> bool {
    let column = &job.held_out(0).0.frame.table().columns[suspect];
    let suspect: Array1<f64> = match &column.values {
        Values::Numbers(cells) if column.kind == ColumnType::Number => {
            held_out.rows.iter().map(|&row| cells.get(row as usize)).collect()
        }
        _ => held_out.outputs.iter().copied().collect(),
    };
    let filled: Vec<usize> = (0..suspect.len()).filter(|&row| !suspect[row].is_nan()).collect();
    let values = [suspect.view(), aview1(&held_out.truth.targets), others.column(0)]
        .map(|all| all.select(Axis(0), &filled));
    let has_its_unit = (values[0].std(0.0) / values[1].std(0.0)).ln().abs() < 0.3;
    // Ranks straighten a curve, but blur a line.
    let [plain, ranked] =
        [values.clone(), values.each_ref().map(ranks)].map(|all| all.map(unit_vector));
    let is_line = plain[0].dot(&plain[1]).abs() > ranked[0].dot(&ranked[1]).abs();
    let [suspect, target, others] = if is_line { plain } else { ranked };
    // The partial correlation of `others` with `with`, in standard errors.
    let beyond = |with: &Array1<f64>, given: &Array1<f64>| {
        let [others, with] = [&others, with].map(|ranks| ranks - ranks.dot(given) * given);
        let lengths = (others.dot(&others) * with.dot(&with)).sqrt().max(1e-12);
        others.dot(&with) / lengths * (target.len() as f64).sqrt()
    };
    let (forward, backward) = (beyond(&target, &suspect), beyond(&suspect, &target).abs());
    // The closer the column is to the target, the less there is left to tell the two ways by, and
    // the less it takes. A cause can also look like a copy, if the others' own effect happens to
    // cancel what they say of it. But it is seldom in the target's unit as well.
    match skill {
        0.9995.. => backward < 3.0,
        0.995.. => {
            let others_matter = others.dot(&target) > 0.25;
            backward < 3.0 && (has_its_unit && others_matter || forward > backward + 1.0)
        }
        _ => has_its_unit && forward > 2.5 && backward < forward / 2.0,
    }
}

/// Tied values share a rank.
fn ranks(values: &Array1<f64>) -> Array1<f64> {
    let mut sorted: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranks, mut below) = (Array1::zeros(sorted.len()), 0);
    for tied in sorted.chunk_by(|a, b| a.0.total_cmp(&b.0).is_eq()) {
        tied.iter().for_each(|&(_, position)| ranks[position] = (2 * below + tied.len()) as f64);
        below += tied.len();
    }
    ranks
}

/// Centred and scaled to length 1, so that the product of two is their correlation.
fn unit_vector(values: Array1<f64>) -> Array1<f64> {
    let centred = &values - values.mean().unwrap_or(0.0);
    &centred / centred.dot(&centred).sqrt().max(f64::MIN_POSITIVE)
}
