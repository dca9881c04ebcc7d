//! The numbers that fill most JSON tables, read in one vector and without a branch on their digits.

/// The number that starts at `at` and where it ends, if it has under 16 bytes and no exponent, and
/// is not near either end of the text. All others are left to the general parser.
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
#[inline(always)]
pub fn number_at(text: &[u8], at: usize) -> Option<(f64, usize)> {
    use std::arch::x86_64::*;

    const POWERS_OF_TEN: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    /// For each count, a mask of the last so many bytes.
    static LAST: [u128; 17] = {
        let (mut masks, mut count) = ([0; 17], 1);
        while count <= 16 {
            masks[count] = u128::MAX << (8 * (16 - count));
            count += 1;
        }
        masks
    };
    let last = |count: usize| bytemuck::cast::<_, __m128i>(LAST[count]);
    // From 16 bytes before the number to 16 after its start.
    let window: &[u8; 32] = text.get(at.checked_sub(16)?..)?.first_chunk()?;
    let load = |from: usize| bytemuck::pod_read_unaligned::<__m128i>(&window[from..from + 16]);
    // SAFETY: these intrinsics touch no memory and need only SSE2, which the `cfg` above ensures.
    unsafe {
        let each = |byte: u8| _mm_set1_epi8(byte as i8);
        let first_of = |found| (_mm_movemask_epi8(found) | 1 << 16).trailing_zeros() as usize;
        // Adding moves `-./0123456789` to the lowest signed bytes, so one comparison finds the end.
        let moved = _mm_add_epi8(load(16), each(0x80 - b'-'));
        let length = first_of(_mm_cmpgt_epi8(moved, each(0x80 + b'9' - b'-')));
        if length > 15 || window[16 + length] | 0x20 == b'e' {
            return None;
        }
        let point = first_of(_mm_cmpeq_epi8(load(16), each(b'.')));
        let (is_negative, has_point) = (window[16] == b'-', point < length);
        let decimals = length.saturating_sub(point + 1);
        let count = length.checked_sub(usize::from(is_negative) + usize::from(has_point))?;
        // The number ends in the last byte, and the digits before the point close up over it.
        let (ending, stay) = (load(length), last(if has_point { decimals } else { 16 }));
        let shifted = _mm_andnot_si128(stay, _mm_slli_si128::<1>(ending));
        let closed = _mm_or_si128(_mm_and_si128(stay, ending), shifted);
        let digits = _mm_and_si128(_mm_sub_epi8(closed, each(b'0')), last(count));
        if count == 0 || _mm_movemask_epi8(_mm_adds_epu8(digits, each(0x80 - 10))) != 0 {
            return None;
        }
        let pairs = _mm_srli_epi16::<8>(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)));
        let fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
        let eights =
            _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10_000));
        let eights = _mm_cvtsi128_si64(eights);
        let whole = (eights & 0xffff_ffff) * 100_000_000 + (eights >> 32);
        // Both operands are exact, so the quotient is correctly rounded.
        let divisor = POWERS_OF_TEN[decimals].to_bits() | u64::from(is_negative) << 63;
        Some((whole as f64 / f64::from_bits(divisor), at + length))
    }
}

#[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
pub fn number_at(_: &[u8], _: usize) -> Option<(f64, usize)> {
    None
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn agrees_with_the_standard_library_on_whatever_it_takes() {
        let mut random = crate::compute::Context::new(1).rng(0);
        let mut taken = 0;
        for _ in 0..100_000 {
            let length = random.random_range(0..18);
            let byte = |_| char::from(b"01234567890123456789--../e"[random.random_range(0..26)]);
            let number: String = (0..length).map(byte).collect();
            let text = format!("{:9>16}{number},{:9>16}", "", "");
            if let Some((value, end)) = number_at(text.as_bytes(), 16) {
                assert_eq!(
                    (Ok(value.to_bits()), end),
                    (number.parse().map(f64::to_bits), 16 + length)
                );
                taken += 1;
            }
        }
        assert!(taken > 10_000 || !cfg!(target_arch = "x86_64"));
    }
}
