//! EASE (Steck, 2019): a ridge regression of each item on all the others, in closed form.
//!
//! With P = (XᵀX + λI)⁻¹, the weight of item j for item i is −Pⱼᵢ / Pᵢᵢ. Time grows with the cube
//! of the items and memory with their square, so only the commonest take part.

use ndarray::{Array2, ArrayViewMut2, s};
use rayon::prelude::*;

use super::{Ending, NO_ID, SparseRows, sparse_rows::keep_strongest};
use crate::{
    compute::Context,
    learn::kernels::{Cholesky, matmul, mirror_lower},
    problem::{Problem, Result},
};

/// The rows that are eliminated in one step of the inversion, and that one thread updates.
const BAND: usize = 192;

/// Each item's `kept` strongest links, among the `most_items` commonest items. The cost is the
/// penalised squared error for each entry, before any link is dropped.
pub fn links(
    (strengths, items): (&SparseRows, usize),
    lambda: f64,
    [most_items, kept]: [usize; 2],
    context: &Context,
) -> Result<(SparseRows, Ending)> {
    let chosen = commonest(strengths, items, most_items);
    let mut places = vec![NO_ID; items];
    (0..).zip(&chosen).for_each(|(place, &item)| places[item as usize] = place);
    let mut matrix = gram(strengths, &places, chosen.len(), context)?;
    let entries = strengths.entries().max(1) as f64;
    let ending = Ending::of(1, matrix.diag().sum() / entries, context, || {
        matrix.diag_mut().mapv_inplace(|square| square + lambda);
        invert_negated(&mut matrix, context)?;
        Ok(matrix.diag().iter().map(|own| -own.recip() - lambda).sum::<f64>() / entries)
    })?;
    let diagonal = matrix.diag().to_vec();
    let links_from = |&place: &u32| {
        if place == NO_ID {
            return Vec::new();
        }
        let weights =
            matrix.row(place as usize).into_iter().zip(&diagonal).map(|(p, own)| (-p / own) as f32);
        let others = chosen.iter().copied().zip(weights);
        let mut links: Vec<_> = others
            .filter(|&(item, weight)| item != chosen[place as usize] && weight.is_normal())
            .collect();
        keep_strongest(&mut links, kept);
        links.shrink_to_fit();
        links
    };
    Ok((places.par_iter().map(links_from).collect::<Vec<_>>().into_iter().collect(), ending))
}

fn commonest(strengths: &SparseRows, items: usize, most: usize) -> Vec<u32> {
    let mut counts = vec![0.0; items];
    strengths.indices.iter().for_each(|&item| counts[item as usize] += 1.0);
    let mut counted: Vec<_> = (0..).zip(counts).filter(|&(_, count)| count > 0.0).collect();
    keep_strongest(&mut counted, most);
    counted.into_iter().map(|(item, _)| item).collect()
}

/// The lower triangle of XᵀX, where item i is column `places[i]` of X.
fn gram(
    strengths: &SparseRows,
    places: &[u32],
    size: usize,
    context: &Context,
) -> Result<Array2<f64>> {
    let placed = strengths.iter().map(|row| {
        let entries = row.entries().map(|(item, strength)| (places[item as usize], strength));
        entries.filter(|&(place, _)| place != NO_ID)
    });
    let by_item = placed.collect::<SparseRows>().transposed(size);
    let by_user = by_item.transposed(strengths.rows());
    let mut cells = vec![0.0; size * size];
    let rows = cells.par_chunks_mut(size.max(1)).with_max_len(16).enumerate();
    rows.try_for_each(|(item, sums)| {
        for (user, strength) in by_item.row(item).entries() {
            let earlier = by_user
                .row(user as usize)
                .entries()
                .take_while(|&(other, _)| other as usize <= item);
            earlier
                .for_each(|(other, theirs)| sums[other as usize] += f64::from(strength * theirs));
        }
        context.check()
    })?;
    Ok(Array2::from_shape_vec((size, size), cells).expect("the matrix is square"))
}

/// Replaces the lower triangle of a positive definite A by all of −A⁻¹, with the sweep operator on
/// bands of rows. Unlike one call to a library, this works in place, on all threads, and can be
/// cancelled.
fn invert_negated(matrix: &mut Array2<f64>, context: &Context) -> Result<()> {
    let size = matrix.nrows();
    for start in (0..size).step_by(BAND) {
        let end = size.min(start + BAND);
        let mut panel = matrix.slice(s![.., start..end]).to_owned();
        panel.slice_mut(s![..start, ..]).assign(&matrix.slice(s![start..end, ..start]).t());
        let pivot = Cholesky::new(panel.slice(s![start..end, ..])).ok_or_else(|| {
            Problem::invalid("params.lambda", "too small for these items", "larger")
        })?;
        let (pivot, mut solved) = (pivot.inverse(), Array2::zeros(panel.dim()));
        matmul(solved.view_mut(), false, panel.view(), pivot.view(), 1.0);
        let cells = matrix.as_slice_mut().expect("the layout is standard");
        let bands = cells.par_chunks_mut(BAND * size).with_max_len(1).enumerate();
        bands.try_for_each(|(band, cells)| {
            let (first, rows) = (band * BAND, cells.len() / size);
            let mut own = ArrayViewMut2::from_shape((rows, size), cells).expect("whole rows");
            if first == start {
                own.slice_mut(s![.., ..start]).assign(&solved.slice(s![..start, ..]).t());
                own.slice_mut(s![.., start..end]).assign(&-&pivot);
            } else {
                let (left, right) = (
                    solved.slice(s![first..first + rows, ..]),
                    panel.slice(s![..first + rows, ..]),
                );
                matmul(own.slice_mut(s![.., ..first + rows]), true, left, right.t(), -1.0);
                if first > start {
                    own.slice_mut(s![.., start..end]).assign(&left);
                }
            }
            context.check()
        })?;
        context.advance(end as f64 / size as f64);
    }
    mirror_lower(matrix.view_mut());
    Ok(())
}
