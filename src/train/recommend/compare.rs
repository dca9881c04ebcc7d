//! Comparing a new recommender with the current one, on interactions that neither has learnt from.

use foldhash::HashSet;
use rand::seq::SliceRandom;

use super::{evaluate::scores, log::Log, settings::JobSettings};
use crate::{
    compute::Context,
    learn::recommend::{Case, Holdout, Row, SparseRows, Split, measure},
    model::RecommendModel,
    problem::{Code, Problem, Result},
    table::Cell,
    train::{Comparison, Inputs},
};

/// Fewer interactions than this say too little.
const LEAST_ROWS: usize = 30;

/// The current version's numbers for the users and items of the new one's log.
struct Translation<'a> {
    log: &'a Log,
    current: &'a RecommendModel,
    items: Vec<Option<u32>>,
}

impl Translation<'_> {
    fn item(&self, item: u32) -> Option<u32> {
        self.items.get(item as usize).copied().flatten()
    }

    /// For each of these items of a user, whether the current version lacks the pair.
    fn are_new(&self, user: u32, row: Row<'_>) -> Vec<bool> {
        let known = self.current.users.find(Cell::Text(self.log.users.name(user)));
        let had = HashSet::from_iter(self.current.history(known).indices);
        row.indices
            .iter()
            .map(|&item| self.item(item).is_none_or(|item| !had.contains(&item)))
            .collect()
    }

    /// Holds out half of each user's new items, so that the new version still learns from the rest.
    fn holdout(&self, context: &Context) -> Holdout {
        let (all, mut rng, mut is_held) = (&self.log.interactions, context.rng(0), Vec::new());
        for (user, history) in (0..).zip(all.histories.iter()) {
            let mut own = self.are_new(user, history);
            let mut new = Vec::from_iter((0..own.len()).filter(|&at| own[at]));
            if !all.has_times() {
                new.shuffle(&mut rng);
            }
            // An odd one is held for every other user.
            let kept = (new.len() + user as usize % 2) / 2;
            new[..kept].iter().for_each(|&at| own[at] = false);
            if !own.contains(&false) {
                own.fill(false);
            }
            is_held.extend(own);
        }
        Holdout::new(
            all,
            &is_held,
            if all.has_times() { Split::LatestOfEachUser } else { Split::Random },
            context,
        )
    }
}

pub fn compare(
    inputs: Inputs<'_>,
    [new, current]: [&RecommendModel; 2],
    context: &Context,
) -> Result<Comparison> {
    let settings = JobSettings::of(inputs)?;
    let log = Log::read(&settings, inputs.dataset.table, context)?;
    let items = log.items.names().map(|name| current.items.find(Cell::Text(name))).collect();
    let translation = Translation { log: &log, current, items };
    let holdout = match inputs.validation {
        Some(other) => log.against(&settings, other.table, context)?,
        None => translation.holdout(context),
    };
    let (mut held, mut their_held, mut their_histories) =
        <(SparseRows, SparseRows, SparseRows)>::default();
    for (&user, case) in holdout.users.iter().zip(holdout.cases()) {
        let entries = case.held.entries().zip(translation.are_new(user, case.held));
        let entries = entries.filter(|&(_, is_new)| is_new).map(|(entry, _)| entry);
        let entries = Vec::from_iter(entries);
        let unknown = current.items.count() as u32;
        their_held.push(
            entries.iter().map(|&(item, value)| (translation.item(item).unwrap_or(unknown), value)),
        );
        held.push(entries);
        their_histories.push(
            case.history
                .entries()
                .filter_map(|(item, value)| Some((translation.item(item)?, value))),
        );
    }
    if held.entries() < LEAST_ROWS {
        let detail = format!(
            "Only {} of the held-out interactions are new to it, and {LEAST_ROWS} are needed. Add rows, \
             or give a `validation.dataset` that neither has seen.",
            held.entries()
        );
        return Err(Problem::new(Code::UnsuitableData, detail));
    }
    let refitted = match (&new.plan, inputs.validation) {
        (Some(plan), None) => Some(plan.fit(&holdout.training, context)?.0),
        _ => None,
    };
    let case = |(history, held)| Case { history, held };
    let histories = holdout.users.iter().map(|&user| holdout.training.histories.row(user as usize));
    let ours = Vec::from_iter(histories.zip(held.iter()).map(case));
    let theirs = Vec::from_iter(their_histories.iter().zip(their_held.iter()).map(case));
    let loss =
        |model, cases| measure(model, cases, context).map(|measured| scores(&measured).loss());
    Ok(Comparison {
        rows: held.entries(),
        new: loss(refitted.as_ref().unwrap_or(&new.recommender), &ours)?,
        current: loss(&current.recommender, &theirs)?,
    })
}
