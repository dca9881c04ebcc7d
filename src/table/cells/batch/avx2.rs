//! Plain numbers, four to a vector. Reading one is a long chain of steps that each wait for the
//! last, so the work is cut into short loops over a batch, none with a branch on the digits.
//!
//! With numbers read one by one, the benchmark's `json-1000` takes 1.7 times the processor time,
//! and `upload` 1.25 times.

use std::{arch::x86_64::*, hint::cold_path};

use bytemuck::{Zeroable, cast, pod_read_unaligned};

use super::{Counts, TextRange};
use crate::table::cells::plain::EXACT_DIGITS;

/// A cell is read in a window of this many bytes, which ends where it does.
const WINDOW: usize = 16;
/// A longer cell is read without so many last digits, which are then joined to it.
const TAIL: usize = 8;

// What a byte adds to the summary of its cell. A mark also adds its place, counted from the end.
const PLACE: i64 = 31;
const MINUS: i64 = 32;
const MARK: i64 = 128;
/// Two marks reach this, as does any byte that has no place in a number.
const FAULT: i64 = 255;

/// What is known of four cells, each in a lane of 64 bits.
#[derive(Clone, Copy, Zeroable)]
pub struct FourCells {
    /// The bytes of cells 0 and 2, and of cells 1 and 3. After `take_apart` they hold only digits.
    windows: [__m256i; 2],
    /// How much of its window a cell fills.
    length: __m256i,
    summary: __m256i,
    /// The window's digits as one whole number.
    digits: __m256d,
    /// This and `tail` are set only if the batch has a cell longer than a window.
    is_long: __m256i,
    tail: __m256i,
}

/// Reads `spans` into `values`, with as many of `work`. See [`super::NumberBatch::parse`].
#[target_feature(enable = "avx2,fma")]
pub fn parse<const AS_CELLS: bool>(
    text: &[u8],
    spans: &[[TextRange; 4]],
    mark: u8,
    work: &mut [FourCells],
    values: &mut [[f64; 4]],
) -> Counts {
    let longest = spans.iter().fold(each(0), |most, spans| _mm256_max_epu32(most, lengths(spans)));
    if _mm256_movemask_epi8(above(longest, WINDOW as i64)) == 0 {
        parse_with::<AS_CELLS, false>(text, spans, mark, work, values)
    } else {
        parse_with::<AS_CELLS, true>(text, spans, mark, work, values)
    }
}

#[target_feature(enable = "avx2,fma")]
#[inline]
fn parse_with<const AS_CELLS: bool, const HAS_LONG: bool>(
    text: &[u8],
    spans: &[[TextRange; 4]],
    mark: u8,
    work: &mut [FourCells],
    values: &mut [[f64; 4]],
) -> Counts {
    for (four, spans) in work.iter_mut().zip(spans) {
        four.load::<HAS_LONG>(text, spans);
        four.take_apart(mark);
    }
    for four in &mut *work {
        four.add_up();
    }
    let mut counts = [each(0); 3];
    for (four, values) in work.iter().zip(values) {
        *values = cast(four.finish::<AS_CELLS, HAS_LONG>(&mut counts));
    }
    let [read, marked, ambiguous] =
        cast::<_, [[u64; 4]; 3]>(counts).map(|[a, b, c, d]| a + b + c + d);
    Counts { read, marked, ambiguous }
}

impl FourCells {
    #[target_feature(enable = "avx2")]
    #[inline]
    fn load<const HAS_LONG: bool>(&mut self, text: &[u8], spans: &[TextRange; 4]) {
        let ending = |lane: usize| -> &[u8; WINDOW + TAIL] {
            let end = spans[lane].end as usize;
            text.get(end.wrapping_sub(WINDOW + TAIL)..end)
                .and_then(<[u8]>::first_chunk)
                .unwrap_or_else(|| {
                    // These are no digits, so a cell this near the text's start is declined.
                    cold_path();
                    &[0; _]
                })
        };
        let endings = [ending(0), ending(1), ending(2), ending(3)];
        let window = |lane: usize| {
            let is_long = HAS_LONG && spans[lane].end - spans[lane].start > WINDOW as u32;
            pod_read_unaligned(&endings[lane][if is_long { 0 } else { TAIL }..][..WINDOW])
        };
        self.windows =
            [_mm256_set_m128i(window(2), window(0)), _mm256_set_m128i(window(3), window(1))];
        self.length = lengths(spans);
        if HAS_LONG {
            let tail = |lane: usize| pod_read_unaligned(&endings[lane][WINDOW..]);
            self.is_long = above(self.length, WINDOW as i64);
            self.length =
                _mm256_sub_epi64(self.length, _mm256_and_si256(self.is_long, each(TAIL as i64)));
            self.tail = _mm256_set_epi64x(tail(3), tail(2), tail(1), tail(0));
        }
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn take_apart(&mut self, mark: u8) {
        let mut sum_up = |half: usize| {
            let length = spread(self.length, half);
            // Bytes before the cell become leading zeros.
            let bytes = _mm256_xor_si256(self.windows[half], each_byte(b'0'));
            let bytes = _mm256_andnot_si256(_mm256_cmpgt_epi8(places(), length), bytes);
            let is = |byte: u8| _mm256_cmpeq_epi8(bytes, each_byte(byte ^ b'0'));
            let (marks, minus) =
                (is(mark), _mm256_and_si256(is(b'-'), _mm256_cmpeq_epi8(places(), length)));
            let digits = _mm256_andnot_si256(_mm256_or_si256(marks, minus), bytes);
            self.windows[half] = digits;
            let strays = _mm256_cmpgt_epi8(_mm256_min_epu8(digits, each_byte(10)), each_byte(9));
            let marks = _mm256_and_si256(marks, _mm256_or_si256(places(), each_byte(MARK as u8)));
            let minus = _mm256_and_si256(minus, each_byte(MINUS as u8));
            _mm256_sad_epu8(_mm256_or_si256(_mm256_or_si256(strays, marks), minus), each(0))
        };
        let (even, odd) = (sum_up(0), sum_up(1));
        self.summary =
            _mm256_add_epi64(_mm256_unpacklo_epi64(even, odd), _mm256_unpackhi_epi64(even, odd));
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn add_up(&mut self) {
        // The digits before the mark close up over it. Without a mark this is 255, and all stay.
        let decimals = _mm256_sub_epi8(_mm256_and_si256(self.summary, each(PLACE)), each_byte(1));
        let fours = |half: usize| {
            let digits = self.windows[half];
            let stays =
                _mm256_cmpeq_epi8(_mm256_min_epu8(places(), spread(decimals, half)), places());
            add_up_fours(_mm256_blendv_epi8(_mm256_slli_si256::<1>(digits), digits, stays))
        };
        let fours = _mm256_packus_epi32(fours(0), fours(1));
        self.digits =
            join_halves(_mm256_madd_epi16(fours, _mm256_set1_epi32(1 << 16 | 10_000)), 100_000_000);
    }

    /// The values, or NaN. Adds to the lanes of each of the [`Counts`].
    #[target_feature(enable = "avx2,fma")]
    #[inline]
    fn finish<const AS_CELLS: bool, const HAS_LONG: bool>(
        &self,
        counts: &mut [__m256i; 3],
    ) -> __m256d {
        let (minus, has_mark) =
            (_mm256_and_si256(self.summary, each(MINUS)), above(self.summary, MARK));
        let place = _mm256_and_si256(self.summary, each(PLACE));
        // A lane that is true is -1.
        let decimals = _mm256_add_epi64(place, has_mark);
        let unsigned =
            _mm256_sub_epi64(self.length, _mm256_srli_epi64::<{ MINUS.ilog2() as i32 }>(minus));
        let (whole, count) =
            (_mm256_sub_epi64(unsigned, place), _mm256_add_epi64(unsigned, has_mark));
        let is_inexact = above(count, EXACT_DIGITS as i64);
        let mut faults = _mm256_or_si256(
            _mm256_or_si256(above(self.summary, FAULT - 1), is_inexact),
            equal(whole, 0),
        );
        let mut has_three_decimals = equal(decimals, 3);
        let mut ends_in_mark = equal(place, 1);
        let size = if HAS_LONG {
            let (size, fits) = self.join_tail(power_of_ten(decimals));
            let misfits = _mm256_andnot_si256(_mm256_and_si256(fits, has_mark), self.is_long);
            faults = _mm256_or_si256(faults, misfits);
            has_three_decimals = _mm256_andnot_si256(self.is_long, has_three_decimals);
            ends_in_mark = _mm256_andnot_si256(self.is_long, ends_in_mark);
            size
        } else {
            // Both operands are exact, so the quotient is correctly rounded.
            _mm256_div_pd(self.digits, power_of_ten(decimals))
        };
        if AS_CELLS {
            let least = power_of_ten(_mm256_sub_epi64(count, each(1)));
            let starts_with_zero = cast(_mm256_cmp_pd::<_CMP_LT_OQ>(self.digits, least));
            let is_code = _mm256_and_si256(starts_with_zero, above(whole, 1));
            faults = _mm256_or_si256(faults, _mm256_or_si256(is_code, ends_in_mark));
            let is_no_group = _mm256_or_si256(starts_with_zero, above(whole, 3));
            let is_ambiguous = _mm256_andnot_si256(is_no_group, has_three_decimals);
            counts[1] = _mm256_sub_epi64(counts[1], _mm256_andnot_si256(faults, has_mark));
            counts[2] = _mm256_sub_epi64(counts[2], _mm256_andnot_si256(faults, is_ambiguous));
        }
        counts[0] = _mm256_sub_epi64(counts[0], _mm256_andnot_si256(faults, each(-1)));
        // A float with all its bits set is NaN.
        let sign = _mm256_slli_epi64::<{ 63 - MINUS.ilog2() as i32 }>(minus);
        _mm256_or_pd(size, cast(_mm256_or_si256(faults, sign)))
    }

    /// The absolute values of cells with their tails joined on, and whether each is surely exact.
    #[target_feature(enable = "avx2,fma")]
    #[inline]
    fn join_tail(&self, scale: __m256d) -> (__m256d, __m256i) {
        let tail = _mm256_and_si256(_mm256_xor_si256(self.tail, each_byte(b'0')), self.is_long);
        let shift = _mm256_blendv_pd(_mm256_set1_pd(1.0), _mm256_set1_pd(1e8), cast(self.is_long));
        let low = join_halves(add_up_fours(tail), 10_000);
        let (size, is_sure) = quotient(self.digits, shift, low, _mm256_mul_pd(scale, shift));
        let are_digits = equal(_mm256_subs_epu8(tail, each_byte(9)), 0);
        let is_too_long = above(self.length, WINDOW as i64);
        (size, _mm256_andnot_si256(is_too_long, _mm256_and_si256(are_digits, is_sure)))
    }
}

#[target_feature(enable = "avx2")]
#[inline]
fn lengths(spans: &[TextRange; 4]) -> __m256i {
    let spans = cast(*spans);
    _mm256_srli_epi64::<32>(_mm256_sub_epi32(spans, _mm256_slli_epi64::<32>(spans)))
}

#[inline(always)]
fn each(value: i64) -> __m256i {
    cast([value; 4])
}

#[inline(always)]
fn each_byte(byte: u8) -> __m256i {
    cast([byte; 32])
}

/// Each byte's place in its window, counted from the end, for the two windows of a vector.
#[inline(always)]
fn places() -> __m256i {
    cast([[16u8, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]; 2])
}

#[target_feature(enable = "avx2")]
#[inline]
fn above(lanes: __m256i, limit: i64) -> __m256i {
    _mm256_cmpgt_epi64(lanes, each(limit))
}

#[target_feature(enable = "avx2")]
#[inline]
fn equal(lanes: __m256i, value: i64) -> __m256i {
    _mm256_cmpeq_epi64(lanes, each(value))
}

/// Gives every byte of a pair of windows the low byte of its cell's lane.
#[target_feature(enable = "avx2")]
#[inline]
fn spread(lanes: __m256i, half: usize) -> __m256i {
    _mm256_shuffle_epi8(lanes, each_byte(8 * half as u8))
}

/// Turns each four digits, the leading one in the lowest byte, into their number.
#[target_feature(enable = "avx2")]
#[inline]
fn add_up_fours(digits: __m256i) -> __m256i {
    let pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100))
}

/// The first half of each lane times `shift`, plus the second.
#[target_feature(enable = "avx2")]
#[inline]
fn join_halves(lanes: __m256i, shift: i64) -> __m256d {
    let sum =
        _mm256_add_epi64(_mm256_mul_epu32(lanes, each(shift)), _mm256_srli_epi64::<32>(lanes));
    // AVX2 cannot convert integers, but one below 2^52 is the fraction of a float.
    let bias = _mm256_set1_pd((1u64 << 52) as f64);
    _mm256_sub_pd(_mm256_or_pd(cast(sum), bias), bias)
}

/// 10^exponent, for exponents up to 15. The powers up to 10^7 fit in the upper 32 bits of a float,
/// so one vector holds their table.
#[target_feature(enable = "avx2")]
#[inline]
fn power_of_ten(exponent: __m256i) -> __m256d {
    let halves =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7f64].map(|power| (power.to_bits() >> 32) as u32);
    let low = _mm256_slli_epi64::<32>(_mm256_permutevar8x32_epi32(cast(halves), exponent));
    let is_high = cast(_mm256_slli_epi64::<60>(exponent));
    _mm256_mul_pd(cast(low), _mm256_blendv_pd(_mm256_set1_pd(1.0), _mm256_set1_pd(1e8), is_high))
}

/// `(high × shift + low) / scale` of exact operands, and whether it is surely the nearest float.
/// The dividend is held exactly in two floats, and the remainder corrects a first quotient. That
/// correction is good to 15 digits, so only a number all but halfway between two floats is in
/// doubt.
#[target_feature(enable = "avx2,fma")]
#[inline]
fn quotient(high: __m256d, shift: __m256d, low: __m256d, scale: __m256d) -> (__m256d, __m256i) {
    const DOUBT: f64 = 1e-12;
    let product = _mm256_mul_pd(high, shift);
    let sum = _mm256_add_pd(product, low);
    let lost = _mm256_sub_pd(low, _mm256_sub_pd(sum, product));
    let lost = _mm256_add_pd(_mm256_fmsub_pd(high, shift, product), lost);
    let rough = _mm256_div_pd(sum, scale);
    let correction = _mm256_div_pd(_mm256_add_pd(_mm256_fnmadd_pd(rough, scale, sum), lost), scale);
    let corrected = |by: f64| _mm256_fmadd_pd(correction, _mm256_set1_pd(by), rough);
    let is_sure = _mm256_cmp_pd::<_CMP_EQ_OQ>(corrected(1.0 + DOUBT), corrected(1.0 - DOUBT));
    (corrected(1.0), cast(is_sure))
}
