//! Plain numbers, many at a time: those of a column's cells, and those of JSON.

#[cfg(target_arch = "x86_64")]
mod avx2;

use bytemuck::{Pod, Zeroable};

use super::plain::parse_plain;

pub const BATCH: usize = 64;

/// Where a number stands in its text.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct TextRange {
    start: u32,
    end: u32,
}

/// Numbers that wait to be read.
#[derive(Zeroable)]
pub struct NumberBatch {
    spans: [TextRange; BATCH],
    #[cfg(target_arch = "x86_64")]
    work: [avx2::FourCells; BATCH / 4],
}

/// How many numbers were read, how many had a decimal mark, and in how many it could as well
/// separate thousands.
#[derive(Debug, Default, PartialEq)]
pub struct Counts {
    pub read: u64,
    pub marked: u64,
    pub ambiguous: u64,
}

impl NumberBatch {
    pub fn new() -> Self {
        Self::zeroed()
    }

    /// Makes `text[start..end]` the number at `index`.
    #[inline(always)]
    pub fn set(&mut self, index: usize, start: u32, end: u32) {
        self.spans[index] = TextRange { start, end };
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> (usize, usize) {
        (self.spans[index].start as usize, self.spans[index].end as usize)
    }

    /// Reads the first `count` numbers into `values`. One that is declined is NaN.
    ///
    /// `AS_CELLS` it reads no more than [`parse_plain`] does. Otherwise it may also read `007` and
    /// `7.`, and need not count marks.
    pub fn parse<const AS_CELLS: bool>(
        &mut self,
        count: usize,
        text: &[u8],
        mark: u8,
        values: &mut [f64; BATCH],
    ) -> Counts {
        #[cfg(target_arch = "x86_64")]
        if crate::compute::avx2().is_some() {
            let filled = count.next_multiple_of(4);
            self.spans[count..filled].fill(TextRange::zeroed());
            let (spans, work) = (self.spans[..filled].as_chunks().0, &mut self.work[..filled / 4]);
            // SAFETY: x86-64-v3 has AVX2 and FMA.
            return unsafe {
                avx2::parse::<AS_CELLS>(text, spans, mark, work, values.as_chunks_mut().0)
            };
        }
        self.parse_one_by_one(count, text, mark, values)
    }

    fn parse_one_by_one(&self, count: usize, text: &[u8], mark: u8, values: &mut [f64]) -> Counts {
        let mut counts = Counts::default();
        for (index, value) in values[..count].iter_mut().enumerate() {
            let (start, end) = self.get(index);
            *value = counts.read(text, start, end, mark).unwrap_or(f64::NAN);
        }
        counts
    }
}

impl Counts {
    /// Reads one number, and counts it.
    #[inline(always)]
    pub fn read(&mut self, text: &[u8], start: usize, end: usize, mark: u8) -> Option<f64> {
        let number = parse_plain(text, start, end, mark)?;
        self.read += 1;
        self.marked += u64::from(number.has_mark);
        self.ambiguous += u64::from(number.is_ambiguous);
        Some(number.value)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const PLAIN: &str = "-?(0|[1-9][0-9]{0,5})(\\.[0-9]{1,16})?";
    const ANY: &str = "-?[0-9]{0,17}\\.?[0-9]{0,17}|[0-9]{0,9}[-.e,/:é]{1,2}[0-9.]{0,12}";

    fn batch_of(cells: &[String]) -> (NumberBatch, Vec<u8>) {
        let (mut batch, mut text) = (NumberBatch::new(), vec![b'9'; 30]);
        for (index, cell) in cells.iter().enumerate() {
            batch.set(index, text.len() as u32, (text.len() + cell.len()) as u32);
            text.extend(cell.bytes());
        }
        text.extend([b'9'; 30]);
        (batch, text)
    }

    /// Checks each value against the standard library's, and gives the cells that were read.
    fn read<const AS_CELLS: bool>(cells: &[String]) -> (Vec<String>, Counts) {
        let ((mut batch, text), mut values) = (batch_of(cells), [0.0; BATCH]);
        let counts = batch.parse::<AS_CELLS>(cells.len(), &text, b'.', &mut values);
        let read = || cells.iter().zip(values).filter(|(_, value)| !value.is_nan());
        for (cell, value) in read() {
            assert_eq!(cell.parse().map(f64::to_bits), Ok(value.to_bits()), "{cell}");
        }
        assert_eq!(counts.read, read().count() as u64);
        (read().map(|(cell, _)| cell.clone()).collect(), counts)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn plain_numbers_are_read(cells in prop::collection::vec(PLAIN, 0..=BATCH)) {
            prop_assert_eq!(&read::<true>(&cells).0, &cells);
            prop_assert_eq!(&read::<false>(&cells).0, &cells);
        }

        #[test]
        fn whatever_is_read_is_read_alike_one_by_one(
            cells in prop::collection::vec(prop_oneof![PLAIN, ANY, "[-0-9.]{0,8}"], 0..=BATCH),
        ) {
            read::<false>(&cells);
            let (cells, counts) = read::<true>(&cells);
            let (batch, text) = batch_of(&cells);
            prop_assert_eq!(batch.parse_one_by_one(cells.len(), &text, b'.', &mut [0.0; BATCH]), counts);
        }
    }

    #[test]
    fn a_number_halfway_between_two_floats_is_not_rounded_the_wrong_way() {
        // Floats from 2^46 on are 1/64 apart.
        let near = |digits| format!("70368744177664.{digits}");
        read::<true>(&["00781249", "00781250", "00781251", "02343750"].map(near));
    }
}
