//! Parts a node's rows between its children.

use super::tree::Rule;
use crate::learn::kernels::prefetch;

/// How many rows ahead a forest fetches what it will read. In a large table they lie far apart.
pub const ROWS_AHEAD: usize = 32;

/// Rows below which parting them is not worth a second thread.
const ROWS_PER_TASK: usize = 1 << 14;

/// Puts the rows that go left first, and counts them. Each side keeps its order, but for long
/// stretches that change places if `parallel`.
pub fn partition(
    rows: &mut [u32],
    spare: &mut [u32],
    (bins, stride): (&[u8], usize),
    rule: &Rule,
    parallel: bool,
) -> usize {
    if parallel && rows.len() > ROWS_PER_TASK {
        let half = rows.len() / 2;
        let ((first, second), spare) = (rows.split_at_mut(half), spare.split_at_mut(half));
        // One level of tasks for each doubling of the threads, since each level moves rows again.
        let deeper = rayon::current_num_threads() > 2;
        let (early, late) = rayon::join(
            || partition(first, spare.0, (bins, stride), rule, deeper),
            || partition(second, spare.1, (bins, stride), rule, deeper),
        );
        let misplaced = late.min(half - early);
        first[early..][..misplaced].swap_with_slice(&mut second[late - misplaced..late]);
        return early + late;
    }
    match *rule {
        Rule::Above { last, gap_right } => {
            let low = u8::from(gap_right);
            let goes_right = |bin: u8| bin.wrapping_sub(low) > last - low;
            match stride {
                1 => sift(rows, spare, (bins, 1), goes_right),
                _ => sift(rows, spare, (bins, stride), goes_right),
            }
        }
        Rule::Among(set) => {
            let words: [u64; 4] = bytemuck::cast(set);
            let goes_right = |bin: u8| words[usize::from(bin / 64)] >> (bin % 64) & 1 == 1;
            sift(rows, spare, (bins, stride), goes_right)
        }
    }
}

/// Each row is written to both sides and kept by one, so there is no branch to mispredict.
#[inline(always)]
fn sift(
    rows: &mut [u32],
    spare: &mut [u32],
    (bins, stride): (&[u8], usize),
    goes_right: impl Fn(u8) -> bool,
) -> usize {
    let mut right = 0;
    for at in 0..rows.len() {
        if stride > 1
            && let Some(&later) = rows.get(at + ROWS_AHEAD)
        {
            prefetch(bins, later as usize * stride);
        }
        let row = rows[at];
        (rows[at - right], spare[right]) = (row, row);
        right += usize::from(goes_right(bins[row as usize * stride]));
    }
    let left = rows.len() - right;
    rows[left..].copy_from_slice(&spare[..right]);
    left
}
