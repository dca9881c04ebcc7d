//! The rounds of boosting, and when to stop.

use rand::{Rng as _, RngExt, seq::index};
use rayon::prelude::*;

use super::{
    Boosting, Settings,
    gaps::Steering,
    groups::Band,
    scores::Scores,
    search::{EveryFeature, Pool},
};
use crate::{
    compute::{Context, Point, Rng},
    learn::{
        Fit, Training,
        trees::{
            Ensemble, grow::Grower, histogram::Cell, limits::fraction_of, prepare::Data, tree::Tree,
        },
    },
    problem::Result,
};

/// What fits on the same rows and bins have in common.
pub struct Prepared {
    data: Data,
    bands: Vec<Band>,
}

/// The buffers for growing one tree at a time. With many classes, each thread has its own.
#[derive(Default)]
struct Workshop {
    grower: Grower,
    cells: Vec<Cell>,
    pool: Pool,
}

impl Prepared {
    pub fn new(data: Training<'_>, bins: usize, context: &Context) -> Result<Self> {
        let data = Data::new(data, bins, context)?;
        Ok(Self { bands: Band::all(&data), data })
    }

    pub(super) fn boost(&self, settings: Settings, context: &Context) -> Result<Fit<Boosting>> {
        let data = &self.data;
        let base = data.loss.link().invert(&data.train.prior(data.loss));
        let mut scores = Scores::new(&data.train, data.loss, &base);
        let watched = data
            .watched
            .as_ref()
            .filter(|_| settings.patience.is_some() || context.keeps_history());
        let mut watched = watched.map(|rows| Scores::new(rows, data.loss, &base));
        let share = base.len().div_ceil(rayon::current_num_threads());
        let mut workshops: Vec<_> = base.chunks(share).map(|_| Workshop::default()).collect();
        let mut steering: Vec<_> = base.iter().map(|_| Steering::new(data.axes.len())).collect();
        let (mut trees, mut history) = (Vec::new(), Vec::new());
        let (mut kept, mut least_loss, mut converged) = (0, f64::INFINITY, true);
        for round in 0..=settings.trees {
            let newest = &trees[round.saturating_sub(1) * base.len()..];
            let cost = data.cost(scores.advance(newest));
            let loss = watched.as_mut().map(|watched| watched.advance(newest));
            let validation_cost = loss.map(|loss| data.cost(loss));
            history.push(Point { validation_cost, ..Point::new(round, cost) });
            context.record(history[round].clone());
            context.advance(round as f64 / settings.trees as f64);
            match settings.patience.zip(loss) {
                Some((patience, loss)) if round > 1 && loss >= least_loss => {
                    if round - kept >= patience {
                        break;
                    }
                }
                _ => (kept, least_loss) = (round, loss.unwrap_or_default()),
            }
            if round == settings.trees || (round > 0 && context.is_out_of_time()) {
                converged = round == settings.trees;
                break;
            }
            let grow_some =
                |(index, (workshop, steering)): (usize, (&mut Workshop, &mut [Steering]))| {
                    let grow = |(score, steering): (usize, &mut Steering)| {
                        let mut rng = context.rng((round * base.len() + score) as u64);
                        let multipliers = scores.quantise(score, &mut workshop.cells);
                        self.grow(workshop, (&settings, multipliers), steering, &mut rng, context)
                    };
                    (index * share..).zip(steering).map(grow).collect::<Result<Vec<Tree>>>()
                };
            let tasks = workshops.par_iter_mut().zip(steering.par_chunks_mut(share)).enumerate();
            trees.extend(tasks.map(grow_some).collect::<Result<Vec<_>>>()?.into_iter().flatten());
        }
        if kept + 1 < history.len() {
            // The history is that of the model, so it ends with the last round that is kept.
            history[..=kept].iter().for_each(|point| context.record(point.clone()));
            trees.truncate(kept * base.len());
        }
        let base = base.iter().map(|base| data.centre + data.unit * base).collect();
        let fitted = Ensemble::new(data, data.loss.link(), (base, data.unit), trees);
        let (params, cost) = (settings.params(kept), history[kept].cost);
        Ok(Fit { fitted, params, converged, iterations: kept, cost, warnings: Vec::new() })
    }

    fn grow(
        &self,
        Workshop { grower, cells, pool }: &mut Workshop,
        (settings, multipliers): (&Settings, [f64; 2]),
        steering: &mut Steering,
        rng: &mut Rng,
        context: &Context,
    ) -> Result<Tree> {
        context.check()?;
        draw_rows(&mut grower.rows, cells.len(), settings.row_fraction, rng);
        let allowed = &self.draw_features(settings.feature_fraction, rng);
        let (data, bands, gapless) = (&self.data, &self.bands[..], Vec::new());
        let mut search =
            EveryFeature { data, bands, settings, cells, multipliers, allowed, pool, gapless };
        let mut tree = grower.grow(&mut search, settings.limits, context)?;
        steering.steer(&mut tree, &search.gapless);
        Ok(tree)
    }

    fn draw_features(&self, fraction: f64, rng: &mut Rng) -> Vec<bool> {
        let mut allowed = vec![fraction == 1.0; self.data.axes.len()];
        if fraction < 1.0 {
            let groups = self.bands.iter().flat_map(|band| &band.groups);
            let usable: Vec<usize> = groups.flat_map(|group| &group.features).copied().collect();
            let drawn = index::sample(rng, usable.len(), fraction_of(usable.len(), fraction));
            drawn.into_iter().for_each(|place| allowed[usable[place]] = true);
        }
        allowed
    }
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
