//! Finds the fields of regular text, 64 bytes at a time: text in which each quote opens a field,
//! closes one, or is doubled inside one. It stops at anything else, and leaves that to `split`.
//!
//! With `split` alone, the benchmark's `upload-categories` takes 2.2 times the processor time, and
//! `upload` 1.14 times.

use crate::table::vectorised::{bits, write_positions};

/// Masks for 64 bytes of text, with a bit for each byte.
#[derive(Clone, Copy)]
pub struct BlockMasks {
    pub start: usize,
    /// Separators and line ends outside quotes. `\r\n` is one, at its `\r`.
    pub breaks: u64,
    pub line_ends: u64,
    /// Doubled quotes, and line ends inside quotes.
    pub escapes: u64,
}

/// Calls `visit` with each whole block until that gives false, or one is irregular.
#[inline(always)]
pub fn scan(text: &[u8], separator: u8, mut visit: impl FnMut(BlockMasks) -> bool) {
    // The previous block's masks, whose top bits carry over. The text starts as if after a break.
    let (mut inside, mut breaks, mut closing, mut returns) = (0u64, u64::MAX, 0, 0);
    let after = |now: u64, before: u64| now << 1 | before >> 63;
    for (index, bytes) in text.as_chunks::<64>().0.iter().enumerate() {
        let find = |wanted: u8| bits(bytes, |byte| byte == wanted);
        let before = (breaks, closing, returns);
        let (quotes, feeds) = (find(b'"'), find(b'\n'));
        returns = find(b'\r');
        let mut line_ends = feeds | returns;
        let mut escapes = 0;
        (breaks, closing) = (find(separator) | line_ends, 0);
        if quotes | (inside | before.1) >> 63 != 0 {
            // Each bit becomes the parity of the quotes up to it.
            let parity = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, step| bits ^ bits << step);
            inside = parity ^ (inside >> 63).wrapping_neg();
            (breaks, closing) = (breaks & !inside, quotes & !inside);
            let (opening, after_closing) = (quotes & inside, after(closing, before.1));
            let misplaced = opening & !(after(breaks, before.0) | after_closing);
            if misplaced | after_closing & !(breaks | quotes) != 0 {
                return;
            }
            escapes = opening & after_closing | line_ends & inside;
            line_ends &= !inside;
        }
        let counted = !(feeds & after(returns, before.2));
        let (start, breaks, line_ends) = (64 * index, breaks & counted, line_ends & counted);
        if !visit(BlockMasks { start, breaks, line_ends, escapes }) {
            return;
        }
    }
}

/// Where the row after the line end at `end` starts.
#[inline(always)]
pub fn next_row(text: &[u8], end: usize) -> usize {
    end + 1 + usize::from(text.get(end..end + 2) == Some(b"\r\n"))
}

/// Calls `visit` with where each row's fields end, until that gives false or the text is no longer
/// regular. For a row with escapes, or without `width` fields, it gives only the row's end and
/// false.
#[inline(always)]
pub fn rows(text: &[u8], separator: u8, width: usize, mut visit: impl FnMut(&[u32], bool) -> bool) {
    let mut ends = vec![0; width + 72];
    let (mut count, mut is_plain) = (0, true);
    scan(
        text,
        separator,
        #[inline(always)]
        |BlockMasks { start, mut breaks, mut line_ends, mut escapes }| loop {
            let in_row = line_ends ^ line_ends.wrapping_sub(1);
            is_plain &= (count < width) & (escapes & in_row == 0);
            count = count.min(width);
            count += write_positions(start as u32, breaks & in_row, &mut ends[count..]);
            if line_ends == 0 {
                return true;
            }
            is_plain &= count == width;
            if !visit(&ends[if is_plain { 0 } else { count - 1 }..count], is_plain) {
                return false;
            }
            (count, is_plain) = (0, true);
            (breaks, line_ends, escapes) =
                (breaks & !in_row, line_ends & !in_row, escapes & !in_row);
        },
    );
}
