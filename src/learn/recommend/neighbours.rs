//! Each item's nearest items, by the users that they share. Unlike EASE, it takes any number of items.
//!
//! The weight between two items is Σ sᵢsⱼ / √n over their common users, who each have n items, divided
//! by the roots of both items' total strengths. That is RP³β with both exponents a half.

use rayon::prelude::*;

use super::{SparseRows, recommender::fading, sparse_rows::keep_strongest};
use crate::{compute::Context, problem::Result};

/// Items count as shared only within so many places of each other in a history. So a user with
/// very many items costs time in proportion to them, and not to their square.
const WINDOW: usize = 250;
/// After so many half-lives a pair counts for nothing.
const HALF_LIVES: f64 = 8.0;
/// Items are handed to threads in at most this many parts, each with a table of sums.
const PARTS: usize = 512;

/// With a `half_life`, items that came further apart in a history count for less.
pub fn links(
    (strengths, items): (&SparseRows, usize),
    half_life: Option<f64>,
    kept: usize,
    context: &Context,
) -> Result<SparseRows> {
    // The value is the item's place in the user's history, in the bits of a float.
    let by_item = strengths.transposed_with(items, |place, _| f32::from_bits(place as u32));
    let window =
        half_life.map_or(WINDOW, |places| WINDOW.min((HALF_LIVES * places).ceil() as usize));
    let closeness =
        Vec::from_iter((0..=2 * window).map(|at| fading(half_life, at.abs_diff(window))));
    let mut totals = vec![0.0_f32; items];
    let entries = strengths.indices.iter().zip(strengths.values.iter());
    entries.for_each(|(&item, strength)| totals[item as usize] += strength);
    let scales = Vec::from_iter(totals.iter().map(|total| total.sqrt().recip()));

    let links_from = |item: usize, sums: &mut [f32]| {
        let mut links = Vec::new();
        for (user, place) in by_item.row(item).entries() {
            let (history, place) = (strengths.row(user as usize), place.to_bits() as usize);
            let weight = history.values[place] / (history.len() as f32).sqrt();
            let near = place.saturating_sub(window)..history.len().min(place + window + 1);
            let others = history.indices[near.clone()].iter().zip(&history.values[near.clone()]);
            for ((&other, strength), closeness) in
                others.zip(&closeness[window + near.start - place..])
            {
                let sum = &mut sums[other as usize];
                if *sum == 0.0 {
                    links.push((other, 0.0));
                }
                *sum += weight * strength * closeness;
            }
        }
        for (other, weight) in &mut links {
            *weight =
                std::mem::take(&mut sums[*other as usize]) * scales[item] * scales[*other as usize];
        }
        links.retain(|&(other, weight)| other as usize != item && weight.is_normal());
        keep_strongest(&mut links, kept);
        links
    };
    let per_part = items.div_ceil(PARTS).max(1);
    let part = |first: usize| {
        let mut sums = vec![0.0; items];
        let own = first..items.min(first + per_part);
        own.map(|item| context.check().map(|()| links_from(item, &mut sums))).collect()
    };
    let parts = (0..items).into_par_iter().step_by(per_part).with_max_len(1).map(part);
    parts.collect::<Result<Vec<SparseRows>>>().map(SparseRows::stacked)
}
