//! Parts a node's rows between its children.

use super::tree::Rule;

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
                1 => sift(rows, spare, |row| goes_right(bins[row])),
                _ => sift(rows, spare, |row| goes_right(bins[row * stride])),
            }
        }
        Rule::Among(set) => {
            let words: [u64; 4] = bytemuck::cast(set);
            let goes_right = |bin: u8| words[usize::from(bin / 64)] >> (bin % 64) & 1 == 1;
            sift(rows, spare, |row| goes_right(bins[row * stride]))
        }
    }
}

/// Each row is written to both sides and kept by one, so there is no branch to mispredict.
#[inline(always)]
fn sift(rows: &mut [u32], spare: &mut [u32], goes_right: impl Fn(usize) -> bool) -> usize {
    let mut right = 0;
    for at in 0..rows.len() {
        let row = rows[at];
        (rows[at - right], spare[right]) = (row, row);
        right += usize::from(goes_right(row as usize));
    }
    let left = rows.len() - right;
    rows[left..].copy_from_slice(&spare[..right]);
    left
}
