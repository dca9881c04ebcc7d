//! Finding sums, differences, products and ratios of two numbers that say more than they do apart.
//!
//! Small boosted trees are fitted on each half of the rows, and leave errors on the other. A formula
//! of two of the numbers that they use most is kept if those errors vary along it beyond chance.

use ndarray::{Array2, s};
use rayon::prelude::*;

use super::{
    Columns, Encoded, Encoding, Expression, Features, Frame, Labels, Moments, Recipe, Response,
    Source, Step, Targets,
};
use crate::{
    compute::{Context, Rows},
    learn::{Algorithm, Blocks, Loss, Predictor, Subset, Training, trees::Boosting},
    problem::Result,
    table::ColumnType,
};

pub const MOST_FOUND: usize = 12;
/// The numbers whose pairs are tried.
const MOST_PAIRED: usize = 12;
/// The search reads about this many cells, within these bounds on its rows.
const CELLS: usize = 200_000;
const ROWS: (usize, usize) = (100, 6000);
/// With more classes, the trees would take longer than the fit that they serve.
const MOST_CLASSES: usize = 12;
/// Among some hundred formulas, chance seldom gives one this many standard errors.
const LEAST_EVIDENCE: f64 = 4.0;

type Named = (String, Expression);

/// Formulas for `recipe`, the best first.
pub(super) fn search(
    (frame, labels, response): (&Frame<'_>, &Labels, Response),
    columns: &Columns,
    recipe: Recipe,
    all_rows: &Rows<'_>,
    context: &Context,
) -> Result<Vec<Named>> {
    let most = (CELLS / columns.used.len().max(1)).clamp(4 * ROWS.0, ROWS.1);
    let picked = all_rows.iter().step_by(all_rows.len().div_ceil(most));
    let picked: Vec<u32> = picked.map(|row| row as u32).collect();
    let rows = Rows::Picked(&picked);
    let loss = match labels.targets {
        Targets::Classes(_) => Loss::log(labels.classes_among(&rows).max(2)),
        Targets::Numbers(_) => Loss::Squared,
        Targets::None => return Ok(Vec::new()),
    };
    let texts: Vec<usize> = columns.of_type(ColumnType::Text).collect();
    let numbers = columns.of_type(ColumnType::Number).count();
    if rows.len() < ROWS.0 || numbers < 2 || loss.outputs() > MOST_CLASSES {
        return Ok(Vec::new());
    }
    let plain =
        Recipe { encoding: Encoding::Tree, degree: 1, knots: 0, generates: false, ..recipe };
    let features =
        Features::fit((frame, labels, response), &columns.without(&texts), plain, &rows, context)?;
    let encoded = Encoded::new(&features, frame).for_fitting().labelled(labels, response);
    let (errors, uses) = errors_of_trees(&encoded, &picked, loss, context)?;

    let mut ranked: Vec<(usize, usize)> = (features.numbers.iter().zip(uses))
        .filter_map(|(number, uses)| match number.source {
            Source::Input(input) if uses > 0 => Some((input, uses)),
            _ => None,
        })
        .collect();
    ranked.sort_by_key(|&(_, uses)| std::cmp::Reverse(uses));
    let values_of = |source: Source| {
        let mut values = vec![0.0; rows.len()];
        source.read(frame, &rows, &mut values, |value| value);
        values
    };
    let operand = |&(input, _): &(usize, usize)| {
        let least = Source::Input(input).moments(frame, all_rows, labels, context)?.min;
        let (name, values) = (&*columns.inputs[input].name, values_of(Source::Input(input)));
        Ok(Operand { input, name, values, is_positive: least > 0.0 })
    };
    let operands: Vec<_> = ranked.iter().take(MOST_PAIRED).map(operand).collect::<Result<_>>()?;
    let pairs = (0..operands.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
    // A linear model or a network adds and subtracts by itself.
    let adds = recipe.encoding == Encoding::Tree;
    let tried: Vec<Named> =
        pairs.flat_map(|(a, b)| formulas_of(&operands[a], &operands[b], adds)).collect();
    let bins = |(_, formula): &Named| Bins::of(&values_of(Source::Formula(formula.clone())));
    let binned: Vec<Bins> = tried.par_iter().with_min_len(16).map(bins).collect();
    let alone: Vec<Bins> = operands.iter().map(|operand| Bins::of(&operand.values)).collect();
    let is_new = |(name, _): &Named| columns.derived.iter().all(|(taken, _)| taken != name);
    let chosen = choose(&binned, &alone, errors).into_iter().map(|at| tried[at].clone());
    Ok(chosen.filter(is_new).collect())
}

/// Scores × rows of held-out errors, each score's of variance 1; and how often each feature is used.
fn errors_of_trees(
    encoded: &Encoded<'_>,
    rows: &[u32],
    loss: Loss,
    context: &Context,
) -> Result<(Array2<f64>, Vec<usize>)> {
    let (trees, max_leaves) = (Some(50), Some((rows.len() / 200).clamp(4, 12)));
    let params = Boosting { trees, max_leaves, learning_rate: Some(0.15), ..Boosting::default() };
    let (mut errors, mut uses) =
        (Array2::zeros((loss.scores(), rows.len())), vec![0; encoded.shape().dense]);
    let halves: [Vec<u32>; 2] = [0, 1].map(|at| rows[at..].iter().step_by(2).copied().collect());
    for half in 0..2 {
        let other = Subset { source: encoded, rows: Rows::Picked(&halves[1 - half]) };
        let training = Training { rows: &other, loss: Some(loss), watched: None };
        let fitted = params.fit(training, &context.quiet())?.fitted;
        let splits = fitted.trees.iter().flat_map(|tree| tree.split_features());
        splits.for_each(|feature| uses[feature] += 1);
        let block = encoded.block(&Rows::Picked(&halves[half]));
        let mut outputs = Array2::zeros((block.rows(), loss.outputs()));
        fitted.predict(&block, outputs.view_mut());
        for ((score, row), error) in errors.slice_mut(s![.., half..;2]).indexed_iter_mut() {
            let (output, target) = (score + loss.outputs() - loss.scores(), block.target()[row]);
            let truth = loss.classes().map_or(target, |_| f64::from(target as usize == output));
            *error = block.weights()[row] * (truth - outputs[(row, output)]);
        }
    }
    // A few wild errors would make any formula that sets them apart look good.
    for mut errors in errors.rows_mut() {
        for limit in [3.0, f64::INFINITY] {
            let own = Moments::of(&errors.to_vec(), &vec![1.0; rows.len()]);
            let unit = if own.sd().is_normal() { own.sd() } else { f64::INFINITY };
            errors.mapv_inplace(|error| ((error - own.mean()) / unit).clamp(-limit, limit));
        }
    }
    Ok((errors, uses))
}

struct Operand<'a> {
    input: usize,
    name: &'a str,
    values: Vec<f64>,
    is_positive: bool,
}

fn formulas_of(a: &Operand<'_>, b: &Operand<'_>, adds: bool) -> Vec<Named> {
    let of = |a: &Operand<'_>, sign: &str, b: &Operand<'_>, step| {
        let steps = vec![Step::Input(a.input), Step::Input(b.input), step];
        (format!("{} {sign} {}", a.name, b.name), Expression(steps))
    };
    let mut all = vec![of(a, "*", b, Step::Multiply)];
    match (a.is_positive, b.is_positive) {
        (_, true) => all.push(of(a, "/", b, Step::Divide)),
        (true, false) => all.push(of(b, "/", a, Step::Divide)),
        (false, false) => {}
    }
    if adds {
        all.extend([of(a, "-", b, Step::Subtract), of(a, "+", b, Step::Add)]);
        // Numbers in different units are compared after one is brought to the other's spread.
        let spread = |of: &Operand<'_>| Moments::of(&of.values, &vec![1.0; of.values.len()]).sd();
        let factor: f64 = format!("{:.1e}", spread(a) / spread(b)).parse().unwrap_or(0.0);
        if factor.is_normal() && !(0.7..1.4).contains(&factor) {
            for (sign, step) in [("-", Step::Subtract), ("+", Step::Add)] {
                let (name, Expression(mut steps)) = of(a, &format!("{sign} {factor} *"), b, step);
                steps.splice(2..2, [Step::Constant(factor), Step::Multiply]);
                all.push((name, Expression(steps)));
            }
        }
    }
    all
}

/// The positions of the formulas to keep. What one explains is taken off the errors before the next.
fn choose(formulas: &[Bins], alone: &[Bins], mut errors: Array2<f64>) -> Vec<usize> {
    // The trees leave a little of each number's own effect, which no formula should be credited with.
    alone.iter().for_each(|bins| bins.subtract_means(&mut errors));
    let (mut left, mut chosen) = (Vec::from_iter(0..formulas.len()), Vec::new());
    while chosen.len() < MOST_FOUND {
        let rated = left.iter().map(|&at| (at, formulas[at].evidence(&errors)));
        let rated: Vec<_> = rated.filter(|(_, evidence)| *evidence > LEAST_EVIDENCE).collect();
        let Some(&(best, _)) = rated.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
        formulas[best].subtract_means(&mut errors);
        chosen.push(best);
        left = rated.into_iter().map(|(at, _)| at).collect();
    }
    chosen
}

/// Rows in bins of about equal size, and one for gaps.
struct Bins(Vec<u8>);

impl Bins {
    const MOST: usize = 24;

    fn of(values: &[f64]) -> Self {
        let sample = values.iter().step_by(values.len().div_ceil(16 * Self::MOST));
        let mut sample: Vec<f64> = sample.copied().filter(|value| !value.is_nan()).collect();
        sample.sort_unstable_by(f64::total_cmp);
        Self(super::number::bin(values, &sample, (values.len().isqrt() / 3).min(Self::MOST)))
    }

    /// Each bin's count of rows and sum.
    fn totals<'a>(&self, errors: impl IntoIterator<Item = &'a f64>) -> [[f64; 2]; Self::MOST + 2] {
        let mut totals = [[0.0; 2]; Self::MOST + 2];
        for (&bin, error) in self.0.iter().zip(errors) {
            let [count, sum] = &mut totals[usize::from(bin)];
            (*count, *sum) = (*count + 1.0, *sum + error);
        }
        totals
    }

    /// The standard errors by which the bins' mean errors differ more than chance makes them.
    fn evidence(&self, errors: &Array2<f64>) -> f64 {
        let filled = errors.rows().into_iter().flat_map(|errors| self.totals(errors));
        let (squares, count) = filled
            .filter(|[rows, _]| *rows > 0.0)
            .fold((0.0, 0.0), |(squares, count), [rows, sum]| {
                (squares + sum * sum / rows, count + 1.0)
            });
        let freedom: f64 = count - errors.nrows() as f64;
        (squares - freedom) / (2.0 * freedom.max(1.0)).sqrt()
    }

    fn subtract_means(&self, errors: &mut Array2<f64>) {
        for mut errors in errors.rows_mut() {
            let totals = self.totals(&errors);
            for (&bin, error) in self.0.iter().zip(&mut errors) {
                *error -= totals[usize::from(bin)][1] / totals[usize::from(bin)][0];
            }
        }
    }
}
