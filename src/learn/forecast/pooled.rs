//! Models that learn from all series at once: a linear one for each stretch of the horizon, and
//! boosted trees on what it leaves.

use ndarray::{Array2, ArrayView2, Axis, s};
use rand::RngExt;
use rayon::prelude::*;

use super::{
    Setup,
    history::History,
    lags::{LIMIT, Lags, Units, widths},
    series::quantile,
};
use crate::{
    compute::{Context, Rows},
    learn::{
        Algorithm, Blocks, Loss, Matrix, Predictor, Shape, Training,
        linear::{Lambda, Linear, LinearModel},
        map_blocks,
        trees::{Boosting, Ensemble},
    },
    problem::Result,
};

/// An example is a series, an origin and a step. About one is drawn for each value, within these.
const EXAMPLES: [usize; 2] = [30_000, 400_000];
/// Each stretch of the horizon has at least this many for each feature.
const EXAMPLES_PER_FEATURE: usize = 60;

const EXAMPLES_PER_TREE: usize = 1200;
/// These two are for one example of each value, and grow with how often a value is drawn.
const PENALTY: f64 = 3.0;
const VALUES_PER_LEAF: f64 = 40.0;

#[derive(Clone, Debug, Default)]
pub struct Pooled {
    /// The first step of each linear model. Without examples there are none.
    pub first_steps: Vec<usize>,
    pub linear: Vec<LinearModel>,
    /// They read the features and then the linear output, and add to that.
    pub trees: Option<Ensemble>,
}

/// Rows of features, with a last column for the linear output, in the order of their steps.
struct Examples {
    features: Array2<f64>,
    targets: Vec<f64>,
    steps: Vec<usize>,
    /// How many examples there are for each value that is a target.
    repeats: f64,
}

impl Pooled {
    pub fn fit(
        histories: &[&History<'_>],
        setup: &Setup,
        (linear, boosting): (&Linear, Option<&Boosting>),
        context: &Context,
    ) -> Result<Self> {
        let Examples { mut features, mut targets, steps, repeats } =
            draw(histories, setup, context);
        let (mut pooled, [narrow, wide]) = (Self::default(), widths(setup));
        if targets.len() < 4 {
            return Ok(pooled);
        }
        // The median of intermittent demand is 0, which is no use to a planner.
        let zeros = histories.iter().filter(|history| history.is_intermittent).count();
        let wants_mean = 10 * zeros > histories.len();
        let (mut first, least) = (0, EXAMPLES_PER_FEATURE * narrow);
        while first < steps.len() {
            let through = (steps[first] * 3 / 2).max(steps[steps.len().min(first + least) - 1]);
            let end = steps.partition_point(|&step| step <= through);
            let end = if steps.len() - end < least { steps.len() } else { end };
            let rows =
                Matrix::new(features.slice(s![first..end, ..narrow]), targets[first..end].to_vec());
            let lambda = linear.lambda.or(Some(Lambda::Value(PENALTY * repeats)));
            let (model, outputs) =
                fit_linear(&Linear { lambda, ..linear.clone() }, rows, wants_mean, context)?;
            for (row, output) in (first..end).zip(outputs) {
                (features[(row, wide)], targets[row]) = (output, targets[row] - output);
            }
            pooled.first_steps.push(if first == 0 { 0 } else { steps[first] });
            pooled.linear.push(model);
            first = end;
        }
        if let Some(stated) = boosting {
            let params = Boosting {
                trees: stated.trees.or(Some((targets.len() / EXAMPLES_PER_TREE).clamp(100, 300))),
                early_stopping: Some(false),
                bins: stated.bins.or(Some(64)),
                min_rows_per_leaf: stated
                    .min_rows_per_leaf
                    .or(Some((VALUES_PER_LEAF * repeats) as usize)),
                ..stated.clone()
            };
            let loss = if wants_mean { Loss::Squared } else { Loss::Absolute };
            let rows = Matrix::new(features.view(), targets);
            drop(features);
            let data = Training { rows: &rows, loss: Some(loss), watched: None };
            pooled.trees = Some(params.fit(data, context)?.fitted);
        }
        Ok(pooled)
    }

    /// The linear and the boosted forecast of each step, given with its known cells. The effects
    /// that the history was rid of are not in them.
    pub fn forecast<'k>(
        &self,
        history: &History<'_>,
        setup: &Setup,
        steps: impl Iterator<Item = (usize, &'k [f64])>,
    ) -> Vec<[f64; 2]> {
        let (lags, [narrow, wide], mut cells) =
            (Lags::new(history, setup), widths(setup), Vec::new());
        let (mut units, mut outputs) = (Vec::new(), Vec::new());
        for (step, known) in steps {
            units.push(lags.write(history.values.len(), step, known, &mut cells));
            let stretch = self.first_steps.partition_point(|&first| first <= step).checked_sub(1);
            let row = &cells[cells.len() - wide..][..narrow];
            let output = stretch.map_or(0.0, |at| linear_output(&self.linear[at], row));
            cells.push(output);
            outputs.push(output);
        }
        let mut more = Array2::zeros((units.len(), 1));
        if let Some(trees) = self.trees.as_ref().filter(|_| !units.is_empty()) {
            let rows =
                ArrayView2::from_shape((units.len(), wide + 1), &cells).expect("rows are whole");
            let block = Matrix::new(rows, Vec::new()).block(&Rows::Run(0..units.len()));
            trees.predict(&block, more.view_mut());
        }
        let both = units.into_iter().zip(outputs).zip(more);
        both.map(|((Units { base, scale }, own), more)| {
            [own, own + more].map(|it| base + scale * it.clamp(-LIMIT, LIMIT))
        })
        .collect()
    }

    /// Whether models from an untrusted file fit these features.
    pub fn is_valid(&self, setup: &Setup) -> bool {
        let [narrow, wide] = widths(setup);
        let fits = |model: &dyn Predictor, dense| {
            model.check(Shape { rows: 0, dense, sparse: 0 }).is_ok() && model.outputs() == 1
        };
        self.first_steps.len() == self.linear.len()
            && self.first_steps.is_sorted()
            && self.linear.iter().all(|model| fits(model, narrow))
            && self.trees.as_ref().is_none_or(|trees| fits(trees, wide + 1))
    }

    /// An upper estimate of the bytes that a fit on so many values allocates.
    pub fn memory(setup: &Setup, values: usize) -> usize {
        3 * size_of::<f64>() * (widths(setup)[1] + 4) * values.clamp(EXAMPLES[0], EXAMPLES[1])
    }

    pub fn heap_bytes(&self) -> usize {
        let trees = self.trees.iter().map(Predictor::heap_bytes);
        self.linear.iter().map(Predictor::heap_bytes).chain(trees).sum()
    }
}

fn linear_output(model: &LinearModel, row: &[f64]) -> f64 {
    model.theta[0] + model.theta[1..].iter().zip(row).map(|(slope, x)| slope * x).sum::<f64>()
}

/// Least squares, reweighted twice so that a few large errors count no more than under Huber's loss.
fn fit_linear(
    params: &Linear,
    mut rows: Matrix,
    wants_mean: bool,
    context: &Context,
) -> Result<(LinearModel, Vec<f64>)> {
    let mut errors = rows.target.clone();
    for round in (0..3).rev() {
        if !wants_mean {
            let usual =
                quantile(&mut Vec::from_iter(errors.iter().map(|it| it.abs())), 0.5).max(1e-3);
            rows.weights = errors.iter().map(|error| usual / error.abs().max(usual)).collect();
        }
        let data = Training { rows: &rows, loss: Some(Loss::Squared), watched: None };
        let model = params.fit(data, context)?.fitted;
        let outputs = map_blocks(&rows, context, 1, &|block, out| model.predict(block, out))?;
        if wants_mean || round == 0 {
            return Ok((model, outputs.into_iter().collect()));
        }
        errors = rows.target.iter().zip(outputs).map(|(target, output)| target - output).collect();
    }
    unreachable!("the last round returns")
}

/// Later targets are drawn more often, since the future is more like them.
fn draw(histories: &[&History<'_>], setup: &Setup, context: &Context) -> Examples {
    let values: usize = histories.iter().map(|history| history.values.len()).sum();
    let wanted = values.clamp(EXAMPLES[0], EXAMPLES[1]).min(values * setup.horizon);
    let (repeats, width) = (wanted as f64 / values.max(1) as f64, widths(setup)[1] + 1);
    let of_series = |(number, history): (usize, &&History<'_>)| {
        let (count, mut random) = (history.values.len(), context.rng(number as u64));
        let shortest = (setup.season() + 1).min(count / 2).max(2);
        let draws = if count > shortest {
            (repeats * count as f64 + random.random::<f64>()) as usize
        } else {
            0
        };
        let (lags, mut labels) = (Lags::new(history, setup), Vec::new());
        let mut cells = Vec::with_capacity(draws * width);
        for _ in 0..draws {
            let step = random.random_range(0..setup.horizon.min(count - shortest));
            let first = shortest + step;
            let at = first + ((count - first) as f64 * random.random::<f64>().sqrt()) as usize;
            if history.is_observed[at] && history.is_observed[at - step - 1] {
                let known =
                    Vec::from_iter(history.series.known_at(history.series.start + at as i64));
                let Units { base, scale } = lags.write(at - step, step, &known, &mut cells);
                let target = if scale > 0.0 { (history.values[at] - base) / scale } else { 0.0 };
                cells.push(0.0);
                labels.push((step, target.clamp(-LIMIT, LIMIT)));
            }
        }
        (cells, labels)
    };
    let parts: Vec<_> = histories.par_iter().enumerate().map(of_series).collect();
    let mut rows = Vec::from_iter(
        parts.iter().flat_map(|(cells, labels)| labels.iter().zip(cells.chunks_exact(width))),
    );
    rows.sort_by_key(|((step, _), _)| *step);
    let mut features = Array2::zeros((rows.len(), width));
    for (mut row, (_, cells)) in features.axis_iter_mut(Axis(0)).zip(&rows) {
        row.as_slice_mut().expect("the layout is standard").copy_from_slice(cells);
    }
    let (steps, targets) = rows.iter().map(|&(&label, _)| label).unzip();
    Examples { features, targets, steps, repeats: repeats.max(1.0) }
}
