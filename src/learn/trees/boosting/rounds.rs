//! The rounds of boosting, and when to stop.

use rand::{Rng as _, RngExt, seq::index};
use rayon::prelude::*;

use super::{
    Boosting, gaps::GapRouter, groups::FeatureGroup, monotone::pool_leaves, scores::RunningScores,
    search::EveryFeature, symmetric,
};
use crate::{
    compute::{Context, Point, Rng},
    learn::{
        Algorithm, Fit,
        trees::{
            Ensemble, grow::Grower, histogram::GradientPair, limits::fraction_of,
            prepare::TrainingBins, tree::Tree,
        },
    },
    problem::Result,
};

/// The buffers for growing one tree at a time. With many classes, each thread has its own.
#[derive(Default)]
struct Buffers {
    grower: Grower,
    cells: Vec<GradientPair>,
}

pub fn boost(params: &Boosting, data: &TrainingBins, context: &Context) -> Result<Fit<Boosting>> {
    let stops_early = params.stops_early() && data.watched.is_some();
    let (groups, rounds) = (&FeatureGroup::all(data)[..], params.rounds(stops_early));
    let base = data.loss.scores_for(&data.train.prior(data.loss));
    let mut scores = RunningScores::new(&data.train, data.loss, &base);
    let watched = data.watched.as_ref().filter(|_| stops_early || context.keeps_history());
    let mut watched = watched.map(|rows| RunningScores::new(rows, data.loss, &base));
    let share = base.len().div_ceil(rayon::current_num_threads());
    let mut all_buffers: Vec<_> = base.chunks(share).map(|_| Buffers::default()).collect();
    let mut router: Vec<_> = base.iter().map(|_| GapRouter::new(data.axes.len())).collect();
    let (mut trees, mut history) = (Vec::new(), Vec::new());
    let (mut kept, mut least_loss, mut converged) = (0, f64::INFINITY, true);
    for round in 0..=rounds {
        let newest = &trees[round.saturating_sub(1) * base.len()..];
        let cost = data.cost(scores.advance(newest));
        let loss = watched.as_mut().map(|watched| watched.advance(newest));
        let validation_cost = loss.map(|loss| data.cost(loss));
        history.push(Point { validation_cost, ..Point::new(round, cost) });
        context.record(history[round].clone());
        context.advance(round as f64 / rounds as f64);
        match loss.filter(|_| stops_early) {
            Some(loss) if round > 1 && loss >= least_loss => {
                if round - kept >= params.patience() {
                    break;
                }
            }
            _ => (kept, least_loss) = (round, loss.unwrap_or_default()),
        }
        if round == rounds || (round > 0 && context.is_out_of_time()) {
            converged = round == rounds;
            break;
        }
        let grow_some = |(index, (buffers, router)): (usize, (&mut Buffers, &mut [GapRouter]))| {
            let grow = |(score, router): (usize, &mut GapRouter)| {
                context.check()?;
                let mut rng = context.rng((round * base.len() + score) as u64);
                let multipliers = scores.quantise(score, &mut buffers.cells);
                let Buffers { grower, cells } = &mut *buffers;
                draw_rows(&mut grower.rows, cells.len(), params.row_fraction(), &mut rng);
                let allowed = &draw_features(data, groups, params.feature_fraction(), &mut rng);
                let mut search =
                    EveryFeature::new(params, data, groups, &scores, (cells, multipliers), allowed);
                search.seed = params.random_splits().then(|| rng.next_u64());
                let mut tree = match params.symmetric_depth(cells.len()) {
                    Some(depth) => {
                        symmetric::grow(&mut search, &mut grower.rows, depth, (&mut rng, context))
                    }
                    None => grower.grow(&mut search, params.limits(cells.len()), context),
                }?;
                pool_leaves(&mut tree, &search.ordered, &search.leaf_hessians);
                router.route_gaps(&mut tree, &search.gapless);
                Ok(tree)
            };
            (index * share..).zip(router).map(grow).collect::<Result<Vec<Tree>>>()
        };
        let tasks = all_buffers.par_iter_mut().zip(router.par_chunks_mut(share)).enumerate();
        trees.extend(tasks.map(grow_some).collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }
    if kept + 1 < history.len() {
        // The history is that of the model, so it ends with the last round that is kept.
        history[..=kept].iter().for_each(|point| context.record(point.clone()));
        trees.truncate(kept * base.len());
    }
    let base = base.iter().map(|base| data.centre + data.unit * base).collect();
    let fitted = Ensemble::new(data, data.loss.link(), (base, data.unit), trees);
    let (params, cost) = (params.used(data, kept), history[kept].cost);
    Ok(Fit { fitted, params, converged, iterations: kept, cost, warnings: Vec::new() })
}

fn draw_features(
    data: &TrainingBins,
    groups: &[FeatureGroup],
    fraction: f64,
    rng: &mut Rng,
) -> Vec<bool> {
    let mut allowed = vec![fraction == 1.0; data.axes.len()];
    if fraction < 1.0 {
        let usable: Vec<usize> = groups.iter().flat_map(|group| &group.features).copied().collect();
        let drawn = index::sample(rng, usable.len(), fraction_of(usable.len(), fraction));
        drawn.into_iter().for_each(|place| allowed[usable[place]] = true);
    }
    allowed
}

/// Takes each of `count` rows with the chance `fraction`, and at least one.
fn draw_rows(rows: &mut Vec<u32>, count: usize, fraction: f64, rng: &mut Rng) {
    rows.clear();
    rows.extend(0..count as u32);
    if fraction < 1.0 {
        let (limit, mut taken) = ((fraction * f64::from(u32::MAX)) as u32, 0);
        for row in 0..count as u32 {
            rows[taken] = row;
            taken += usize::from(rng.next_u32() <= limit);
        }
        if taken == 0 {
            rows[0] = rng.random_range(0..count as u32);
        }
        rows.truncate(taken.max(1));
    }
}
