//! What k-means and mixtures have in common: the number of clusters, their starting centres, and
//! their order.

use std::{collections::BTreeSet, ops::RangeInclusive};

use crate::{
    learn::{Blocks, survey::LARGEST_VALUE},
    problem::{Code, Problem, Result, require},
};

/// Labels are stored in two bytes, and a sample holds several rows for each cluster.
pub const MOST_CLUSTERS: usize = 4096;

/// `k` is chosen on a sample, which is too small to judge more clusters than this.
const MOST_LISTED_CLUSTERS: usize = 100;

/// Refuses a list to choose `k` from that is of no use. `stated` is a `k` that is already settled.
pub fn check_choices(choices: Option<&[usize]>, stated: Option<usize>) -> Result<()> {
    let Some(choices) = choices else { return Ok(()) };
    let field = "params.k_choices";
    if stated.is_some() {
        return Err(Problem::invalid(field, "given", "left out when `k` or `initial` is given"));
    }
    if choices.is_empty() {
        return Err(Problem::invalid(field, "empty", "a list of numbers"));
    }
    let allowed = format!("from 1 to {MOST_LISTED_CLUSTERS}");
    let is_allowed = |k| (1..=MOST_LISTED_CLUSTERS).contains(&k);
    choices.iter().try_for_each(|&k| require(field, Some(k), &allowed, is_allowed))
}

/// The numbers of clusters to try, ascending: the `choices`, or else the `usual` ones.
pub fn counts_to_try(choices: Option<&[usize]>, usual: RangeInclusive<usize>) -> Vec<usize> {
    let Some(choices) = choices else { return usual.collect() };
    BTreeSet::from_iter(choices.iter().copied()).into_iter().collect()
}

/// Refuses more clusters than rows.
pub fn check_count(k: Option<usize>, choices: Option<&[usize]>, rows: usize) -> Result<()> {
    let allowed = format!("at most the number of rows, {rows}");
    require("params.k", k, &allowed, |k| k <= rows)?;
    let most = choices.and_then(|choices| choices.iter().copied().max());
    require("params.k_choices", most, &allowed, |k| k <= rows)
}

/// Refuses starting centres that contradict `k` or `restarts`.
pub fn check_initial(
    initial: &[Vec<f64>],
    k: Option<usize>,
    restarts: Option<usize>,
) -> Result<()> {
    if !(1..=MOST_CLUSTERS).contains(&initial.len()) {
        let given = format!("a list of {} centres", initial.len());
        return Err(Problem::invalid(
            "params.initial",
            given,
            format!("a list of from 1 to {MOST_CLUSTERS}"),
        ));
    }
    let centres = format!("{}, the number of centres in `initial`", initial.len());
    require("params.k", k, &centres, |k| k == initial.len())?;
    require("params.restarts", restarts, "1 when `initial` is given", |n| n == 1)
}

/// `initial` on the scaled features.
pub fn scaled_initial(initial: Option<&[Vec<f64>]>, data: &dyn Blocks) -> Result<Option<Vec<f64>>> {
    let terms = data.terms();
    let Some(initial) = initial else { return Ok(None) };
    let mut centres = Vec::new();
    for (position, centre) in initial.iter().enumerate() {
        let field = format!("params.initial[{position}]");
        if centre.len() != terms.len() {
            let mut names: Vec<&str> = terms.iter().take(12).map(|term| &*term.name).collect();
            names.extend((terms.len() > names.len()).then_some("…"));
            let allowed = format!("a list of {}, for {}", terms.len(), names.join(", "));
            return Err(Problem::invalid(&field, format!("a list of {}", centre.len()), allowed));
        }
        for (value, term) in centre.iter().zip(terms) {
            let scaled = (value - term.centre) / term.scale;
            if scaled.abs() > LARGEST_VALUE {
                let allowed = format!("nearer to the values of `{}`", term.name);
                return Err(Problem::invalid(&field, format!("{value:e}"), allowed));
            }
            centres.push(scaled);
        }
    }
    Ok(Some(centres))
}

pub fn too_few_distinct_rows(k: usize, distinct: usize) -> Problem {
    let detail =
        format!("`params.k` is {k}, but must be at most the number of distinct rows, {distinct}.");
    Problem::new(Code::UnsuitableData, detail).in_field("params.k")
}

/// Cluster numbers from the largest to the smallest; equals go by their centres.
pub fn order_by_size(sizes: &[f64], centres: &[f64]) -> Vec<usize> {
    let centres: Vec<&[f64]> = centres.chunks_exact(centres.len() / sizes.len()).collect();
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by(|&a, &b| {
        let by_centre = centres[a].iter().zip(centres[b]).map(|(x, y)| x.total_cmp(y));
        by_centre.fold(sizes[b].total_cmp(&sizes[a]), std::cmp::Ordering::then)
    });
    order
}

/// The equal parts of `values`, one per cluster, in a new order.
pub fn reordered<T: Copy>(values: &[T], order: &[usize]) -> Vec<T> {
    let length = values.len() / order.len();
    order.iter().flat_map(|&part| &values[part * length..][..length]).copied().collect()
}
