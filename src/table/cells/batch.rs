//! Plain numbers, many at a time. Parsing one is a long chain of steps that each wait for the last,
//! so several go side by side in a vector. The loop has no branches, for the compiler to vectorise.

use crate::table::vectorised::vectorised;

pub const BATCH: usize = 64;
const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// Cells of text, each as little-endian words from both of its ends.
pub struct NumberBatch {
    start: [u64; BATCH],
    /// The eight bytes before `tail`.
    head: [u64; BATCH],
    tail: [u64; BATCH],
    length: [u64; BATCH],
}

/// How many of the numbers had a decimal mark, and in how many it could separate thousands.
#[derive(Default)]
pub struct Marks {
    pub marked: u64,
    pub ambiguous: u64,
}

impl NumberBatch {
    /// No longer cell is parsed.
    pub const LONGEST: u32 = 17;

    pub fn new() -> Self {
        Self { start: [0; BATCH], head: [0; BATCH], tail: [0; BATCH], length: [0; BATCH] }
    }

    /// Makes `text[start..end]` the cell at `index`.
    #[inline(always)]
    pub fn set(&mut self, index: usize, text: &[u8], start: usize, end: usize) {
        let first = text.get(start..).and_then(<[u8]>::first_chunk::<8>);
        let last = text.get(..end).and_then(<[u8]>::last_chunk::<16>);
        if let (Some(first), Some(last)) = (first, last) {
            let last = u128::from_le_bytes(*last);
            (self.head[index], self.tail[index]) = (last as u64, (last >> 64) as u64);
            self.start[index] = u64::from_le_bytes(*first);
            self.length[index] = end.wrapping_sub(start) as u64;
        } else {
            (self.start[index], self.length[index]) = (0, 0);
        }
    }

    /// Reads the cells into `values` as `parse_plain` would. One that it declines is NaN.
    pub fn parse(&self, mark: u8, values: &mut [f64; BATCH]) -> Marks {
        vectorised(
            #[inline(always)]
            || {
                let mut excess = 0;
                for index in 0..BATCH {
                    excess |= self.size(index).1.saturating_sub(8);
                }
                if excess == 0 {
                    self.numbers::<true>(mark, values)
                } else {
                    self.numbers::<false>(mark, values)
                }
            },
        )
    }

    #[inline(always)]
    fn numbers<const IS_SHORT: bool>(&self, mark: u8, values: &mut [f64; BATCH]) -> Marks {
        let mut marks = Marks::default();
        for (index, value) in values.iter_mut().enumerate() {
            let (number, has_mark, is_ambiguous) = self.number::<IS_SHORT>(index, mark.into());
            *value = number;
            marks.marked += u64::from(has_mark);
            marks.ambiguous += u64::from(is_ambiguous);
        }
        marks
    }

    /// The length of a cell's sign, and of the rest.
    #[inline(always)]
    fn size(&self, index: usize) -> (u64, u64) {
        let sign = u64::from(self.start[index] & 0xff == u64::from(b'-'));
        (sign, self.length[index].wrapping_sub(sign))
    }

    /// If cells are short, their heads are known to be empty, and half the work falls away.
    #[inline(always)]
    fn number<const IS_SHORT: bool>(&self, index: usize, mark: u64) -> (f64, bool, bool) {
        let (sign, size) = self.size(index);
        let lead = self.start[index] >> (8 * sign);
        // Bytes before the cell become leading zeros.
        let last = |bytes: u64| !(u64::MAX.unbounded_shr(8 * bytes as u32));
        let tail = Word::new(self.tail[index], last(size & 31), mark);
        let in_head = if IS_SHORT { 0 } else { last((size & 31).max(8) - 8) };
        let head = Word::new(self.head[index], in_head, mark);

        // The digits before the mark close up over it.
        let before_in_head = if tail.mark == 0 { head.before_mark() } else { u64::MAX };
        let carried = (head.digits & before_in_head) >> 56;
        let digits = whole(head.closed(before_in_head), tail.closed(tail.before_mark()) | carried);
        // A 1 in the mark's place is the power of ten to divide by. Both are exact.
        let scale = whole(head.mark, tail.mark);
        let has_scale = scale > 0.0;
        let value = digits / if has_scale { scale } else { 1.0 };

        let starts_with_zero = lead & 0xff == u64::from(b'0');
        let is_plain = (size.wrapping_sub(1) < 15 + u64::from(has_scale))
            & (head.is_valid & tail.is_valid)
            & ((head.mark == 0) | (tail.mark == 0))
            & ((lead & 0xff != mark) & (scale != 1.0))
            & !(starts_with_zero & (size > 1) & (lead >> 8 & 0xff != mark));
        let is_ambiguous = (scale == 1000.0) & (size < 8) & !starts_with_zero;
        let value = if is_plain { f64::from_bits(value.to_bits() | sign << 63) } else { f64::NAN };
        (value, is_plain & has_scale, is_plain & is_ambiguous)
    }
}

/// Eight bytes of a cell.
#[derive(Clone, Copy)]
struct Word {
    /// With zero for the mark.
    digits: u64,
    /// 1 in the byte of the mark.
    mark: u64,
    is_valid: bool,
}

impl Word {
    #[inline(always)]
    fn new(bytes: u64, in_cell: u64, mark: u64) -> Self {
        let word = (bytes ^ (EACH_BYTE * 0x30)) & in_cell;
        let others = (word.wrapping_add(EACH_BYTE * 0x76) | word) >> 7 & EACH_BYTE;
        let in_others = (others << 8).wrapping_sub(others);
        let strays = (word ^ (EACH_BYTE * (mark ^ 0x30))) & in_others;
        let is_valid = strays | others & others.wrapping_sub(1) == 0;
        Self { digits: word & !in_others, mark: others, is_valid }
    }

    #[inline(always)]
    fn before_mark(self) -> u64 {
        if self.mark == 0 { 0 } else { self.mark - 1 }
    }

    #[inline(always)]
    fn closed(self, before: u64) -> u64 {
        (self.digits & before) << 8 | self.digits & !before
    }
}

/// Sixteen digits as a number, which is exact for up to fifteen.
#[inline(always)]
fn whole(head: u64, tail: u64) -> f64 {
    // Neighbouring digits are added, and then pairs. The lowest byte is the leading digit.
    let pairs = |word: u64| {
        ((word << 3).wrapping_add(word << 1).wrapping_add(word >> 8)) & 0x00ff_00ff_00ff_00ff
    };
    let four = |pairs: u32| pairs.wrapping_mul(100 << 16 | 1) >> 16;
    let eight =
        |pairs: u64| u64::from(four(pairs as u32)) * 10_000 + u64::from(four((pairs >> 32) as u32));
    let digits = eight(pairs(head)) * 100_000_000 + eight(pairs(tail));
    // AVX2 cannot convert integers, but one below 2^52 is the fraction of a float.
    const BIAS: f64 = (1u64 << 52) as f64;
    f64::from_bits(digits | BIAS.to_bits()) - BIAS
}
