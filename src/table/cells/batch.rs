//! Plain numbers, many at a time. Parsing one is a long chain of steps that each wait for the last,
//! so several go side by side in a vector. The loops are short and have no branches,
//! for the compiler to vectorise.

use crate::table::vectorised::vectorised;

pub const BATCH: usize = 64;
const PLAIN: u64 = 1;
const NEGATIVE: u64 = 1 << 63;
const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// Cells of text, each as little-endian words from both of its ends.
pub struct NumberBatch {
    start: [u64; BATCH],
    /// The eight bytes before `tail`.
    head: [u64; BATCH],
    tail: [u64; BATCH],
    length: [u64; BATCH],
    /// The digits and the mark of each tail, and then of each head.
    words: [[u64; BATCH]; 4],
    /// `NEGATIVE`, `PLAIN`, and above that whether the cell could be a number such as `12,345`.
    flags: [u64; BATCH],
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
        let [start, head, tail, length, flags] = [[0; BATCH]; 5];
        Self { start, head, tail, length, words: [[0; BATCH]; 4], flags }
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
    pub fn parse(&mut self, mark: u8, values: &mut [f64; BATCH]) -> Marks {
        vectorised(
            #[inline(always)]
            || {
                let mut sizes = 0;
                for index in 0..BATCH {
                    sizes |= self.size(index).1.wrapping_add(7);
                }
                if sizes < 16 {
                    self.numbers::<2>(mark.into(), values)
                } else {
                    self.numbers::<4>(mark.into(), values)
                }
            },
        )
    }

    /// The length of a cell's sign, and of the rest.
    #[inline(always)]
    fn size(&self, index: usize) -> (u64, u64) {
        let sign = u64::from(self.start[index] & 0xff == u64::from(b'-'));
        (sign, self.length[index].wrapping_sub(sign))
    }

    /// If no cell reaches into its head, two of the four `WORDS` are zero, and are passed over.
    #[inline(always)]
    fn numbers<const WORDS: usize>(&mut self, mark: u64, values: &mut [f64; BATCH]) -> Marks {
        for index in 0..BATCH {
            self.take_apart::<WORDS>(index, mark);
        }
        add_up_digits(self.words[..WORDS].as_flattened_mut());
        let mut marks = Marks::default();
        for (index, value) in values.iter_mut().enumerate() {
            let whole = |word: usize| {
                let head =
                    if WORDS > 2 { u64::from(self.words[word + 2][index] as u32) } else { 0 };
                // AVX2 cannot convert integers, but one below 2^52 is the fraction of a float.
                const BIAS: f64 = (1u64 << 52) as f64;
                f64::from_bits((head * 100_000_000 + self.words[word][index]) | BIAS.to_bits())
                    - BIAS
            };
            // A 1 in the mark's place is the power of ten to divide by. Both are exact.
            let (digits, scale, flags) = (whole(0), whole(1), self.flags[index]);
            let size = digits / if scale > 1.0 { scale } else { 1.0 };
            let is_plain = flags & PLAIN != 0;
            *value =
                if is_plain { f64::from_bits(size.to_bits() | flags & NEGATIVE) } else { f64::NAN };
            marks.marked += flags & PLAIN & u64::from(scale > 1.0);
            marks.ambiguous += flags >> 1 & flags & PLAIN & u64::from(scale == 1000.0);
        }
        marks
    }

    #[inline(always)]
    fn take_apart<const WORDS: usize>(&mut self, index: usize, mark: u64) {
        let (sign, size) = self.size(index);
        let lead = self.start[index] >> (8 * sign);
        // Bytes before the cell become leading zeros.
        let last = |bytes: u64| if bytes < 8 { !(u64::MAX >> (8 * bytes)) } else { u64::MAX };
        let tail = Word::new(self.tail[index], last(size), mark);
        let head = Word::new(
            self.head[index],
            if WORDS > 2 && size > 8 { last(size - 8) } else { 0 },
            mark,
        );

        // The digits before the mark close up over it.
        let before_in_head = if tail.mark == 0 { head.before_mark() } else { u64::MAX };
        let carried = (head.digits & before_in_head) >> 56;
        let words = [
            tail.closed(tail.before_mark()) | carried,
            tail.mark,
            head.closed(before_in_head),
            head.mark,
        ];
        for (row, word) in self.words[..WORDS].iter_mut().zip(words) {
            row[index] = word;
        }

        let starts_with_zero = lead & 0xff == u64::from(b'0');
        let is_plain = (size.wrapping_sub(1) < 15 + u64::from(head.mark | tail.mark != 0))
            & (head.is_valid & tail.is_valid)
            & ((head.mark == 0) | (tail.mark == 0))
            & ((lead & 0xff != mark) & (tail.mark >> 56 == 0))
            & !(starts_with_zero & (size > 1) & (lead >> 8 & 0xff != mark));
        let may_be_grouped = (size < 8) & !starts_with_zero;
        self.flags[index] = sign << 63 | u64::from(may_be_grouped) << 1 | u64::from(is_plain);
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

/// Turns each word of eight digits, the leading one in its lowest byte, into their number.
#[inline(always)]
fn add_up_digits(words: &mut [u64]) {
    for pair in bytemuck::cast_slice_mut::<u64, u16>(words) {
        *pair = pair.wrapping_mul(10 << 8 | 1) >> 8;
    }
    for four in bytemuck::cast_slice_mut::<u64, u32>(words) {
        *four = four.wrapping_mul(100 << 16 | 1) >> 16;
    }
    for eight in words {
        *eight = u64::from(*eight as u32) * 10_000 + (*eight >> 32);
    }
}
